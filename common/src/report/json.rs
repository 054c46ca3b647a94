//! Writes JSON as one line of printable ASCII, so that a report is safe to `cat`.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;

/// The line ends with a newline.
pub fn to_json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut line, PrintableAscii))?;
    line.push(b'\n');
    Ok(line)
}

struct PrintableAscii;

impl Formatter for PrintableAscii {
    /// serde_json has already taken quotes, backslashes and codes below 0x20 out of `text`.
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        for unit in text.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ b' '..=b'~') => to.write_all(&[byte])?,
                _ => write!(to, "\\u{unit:04x}")?,
            }
        }
        Ok(())
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, to: &mut W, first: bool) -> io::Result<()> {
        to.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, to: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(to, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        to.write_all(b": ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let text = "a\"\\\n\x1b[2J\x7f\u{9b}é😀";
        let line = to_json_line(&text).unwrap();
        let expected = r#""a\"\\\n\u001b[2J\u007f\u009b\u00e9\ud83d\ude00""#;
        assert_eq!(line.trim_ascii_end(), expected.as_bytes());
        assert_eq!(serde_json::from_slice::<String>(&line).unwrap(), text);
    }
}
