//! Text for a terminal: messages, the log, sizes and tables. Users' text is escaped on the way.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish};
use log::LevelFilter;
use omphip_common::text::escaped;

use crate::failure::Failure;

/// The command's log has the form of the library's, with which it shares standard error.
pub fn start_log(level: LevelFilter) {
    env_logger::Builder::new()
        .filter_level(level)
        .format(|line, record| {
            let message = escaped(&record.args().to_string());
            writeln!(line, "omphip: [{}] {message}", std::process::id())
        })
        .init();
}

pub fn print(text: &str) -> Result<(), Failure> {
    let mut output = io::stdout().lock();
    unless_unread(output.write_all(text.as_bytes()).and(output.flush()))
}

/// A reader of standard output that has seen enough, such as `head`, is no failure.
pub fn unless_unread(written: io::Result<()>) -> Result<(), Failure> {
    match written {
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
        .map(|line| format!("omphip: {}\n", escaped(line)))
        .collect();
    // There is nowhere left to tell of a broken standard error.
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn print_lines(lines: &[String]) -> Result<(), Failure> {
    print(&lines.iter().map(|l| escaped(l) + "\n").collect::<String>())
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

pub fn seconds(nanoseconds: u64) -> String {
    match nanoseconds as f64 {
        time @ 1e9.. => format!("{:.2} s", time / 1e9),
        time @ 1e6.. => format!("{:.1} ms", time / 1e6),
        time => format!("{:.1} us", time / 1e3),
    }
}

/// On a terminal, shows a bar while the items are gone through.
pub fn with_progress<T>(items: &[T]) -> impl Iterator<Item = &T> {
    let bar = ProgressBar::new(items.len() as u64);
    bar.with_finish(ProgressFinish::AndClear)
        .wrap_iter(items.iter())
}

/// "1 block", "2 blocks".
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

pub fn processes(count: u64) -> String {
    counted(count, "process", "processes")
}

/// Lines up columns. `alignment` has a `<` (left) or `>` (right) for each.
pub fn table<const N: usize>(
    alignment: &[u8; N],
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = [heading.map(str::to_owned)]
        .into_iter()
        .chain(rows.into_iter().map(|row| row.map(|cell| escaped(&cell))))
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
