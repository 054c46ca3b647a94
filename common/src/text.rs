//! Makes users' text safe to show on a terminal.

/// Escapes the characters that a terminal would obey instead of show. Paths and symbol names can
/// hold anything.
pub fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || moves_other_text(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Unicode's line separators, and its marks that change the direction of writing.
fn moves_other_text(c: char) -> bool {
    matches!(c, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `most` characters of `text`: its start and its end. Bad input can be megabytes long.
pub fn shortened(text: &str, most: usize) -> String {
    let head = text.char_indices().nth(most / 2);
    let tail = text.char_indices().nth_back(most / 2);
    match head.zip(tail) {
        Some(((head, _), (tail, _))) if head + 3 < tail => {
            format!("{}...{}", &text[..head], &text[tail..])
        }
        _ => text.to_owned(),
    }
}
