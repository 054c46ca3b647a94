//! Text for a terminal: escaping, sizes and tables.

use std::io::{self, Write};

use crate::failure::Failure;

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut output = io::stdout().lock();
    match output.write_all(text.as_bytes()).and(output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::output(error)),
        _ => Ok(()),
    }
}

pub fn warn(message: &str) {
    warn_lines(&[message.to_owned()]);
}

/// Writes to standard error in one piece, so that the ranks of a job do not mix their lines.
pub fn warn_lines(lines: &[String]) {
    let text: String = lines
        .iter()
        .map(|line| format!("omphip: {}\n", plain(line)))
        .collect();
    // There is nowhere left to tell of a broken standard error.
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn print_lines(lines: &[String]) -> Result<(), Failure> {
    print(&lines.iter().map(|l| plain(l) + "\n").collect::<String>())
}

/// Escapes what a terminal would obey instead of show. Paths and symbols can hold anything.
fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let moves_text = matches!(c, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || moves_text {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

pub fn bytes(count: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match count.checked_ilog2().unwrap_or(0) / 10 {
        0 => format!("{count} B"),
        power => {
            let scaled = count as f64 / (1u64 << (10 * power)) as f64;
            format!("{scaled:.1} {}", UNITS[power as usize])
        }
    }
}

/// "1 block", "2 blocks".
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// Lines up columns. `alignment` has a `<` (left) or `>` (right) for each.
pub fn table<const N: usize>(
    alignment: &[u8; N],
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = [heading.map(str::to_owned)]
        .into_iter()
        .chain(rows.into_iter().map(|row| row.map(|cell| plain(&cell))))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let lengths = rows.iter().map(|row| row[column].chars().count());
        lengths.max().unwrap_or(0).min(200)
    });
    let line = |row: &[String; N]| {
        let cells: [String; N] = std::array::from_fn(|column| match alignment[column] {
            b'>' => format!("{:>1$}", row[column], widths[column]),
            _ => format!("{:<1$}", row[column], widths[column]),
        });
        cells.join("   ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
