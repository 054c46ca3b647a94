//! Writes JSON. A library for it would be loaded into every process for these few lines.

use std::fmt::{self, Display, Formatter, Write};

/// A string. Whatever a terminal might obey is escaped too, so that a report is safe to `cat`.
pub struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for unit in self.0.encode_utf16() {
            match u8::try_from(unit).map(char::from) {
                Ok(c @ ('"' | '\\')) => write!(f, "\\{c}")?,
                Ok(c @ ' '..='~') => f.write_char(c)?,
                _ => write!(f, "\\u{unit:04x}")?,
            }
        }
        f.write_char('"')
    }
}

pub fn optional(value: Option<impl Display>) -> String {
    value.map_or_else(|| "null".into(), |value| value.to_string())
}

pub fn object(members: &[(&str, &dyn Display)]) -> String {
    let members = (members.iter()).map(|(name, value)| format!("{}: {value}", Text(name)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
}

pub fn array(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let escaped = Text("a\"\\\n\x1b[2J\u{9b}é😀").to_string();
        assert_eq!(escaped, r#""a\"\\\u000a\u001b[2J\u009b\u00e9\ud83d\ude00""#);
    }
}
