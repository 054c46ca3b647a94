//! Messages and the log.
//!
//! This is not `env_logger`, which locks standard error: a child of `fork` could inherit that lock.

use super::system::KeepErrno;
use log::{LevelFilter, Log, Metadata, Record};
use std::fmt;
use std::io::{Cursor, Write};

/// Tells the user that something is wrong, whatever `OMPHIP_LOG` says.
#[macro_export]
macro_rules! say {
    ($($text:tt)*) => { $crate::base::messages::write_line(format_args!($($text)*)) };
}

/// Like [`say!`], the first time that this line runs.
#[macro_export]
macro_rules! say_once {
    ($($text:tt)*) => {{
        use std::sync::atomic::{AtomicBool, Ordering};
        static SAID: AtomicBool = AtomicBool::new(false);
        if !SAID.swap(true, Ordering::Relaxed) {
            $crate::say!($($text)*);
        }
    }};
}

pub use {say, say_once};

/// Formats on the stack and writes once. With no lock, a child of `fork` can still log, and the
/// lines of threads and ranks do not mix.
pub fn write_line(text: fmt::Arguments<'_>) {
    let mut buffer = [b'\n'; 1024];
    let mut line = Cursor::new(&mut buffer[..1023]);
    // A line that does not fit is cut short.
    let _ = write!(line, "omphip: {text}");
    let length = line.position() as usize + 1;
    let _errno = KeepErrno::new();
    // SAFETY: `length` is at most the size of `buffer`.
    unsafe { libc::write(libc::STDERR_FILENO, buffer.as_ptr().cast(), length) };
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        say!("[{}] {}", std::process::id(), record.args());
    }

    fn flush(&self) {}
}

pub fn start_log(level: LevelFilter) {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(level);
    }
}
