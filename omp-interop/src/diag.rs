//! Messages, the log, and the guards that keep the shim's own work from showing.

use log::{LevelFilter, Log, Metadata, Record};
use std::fmt;
use std::io::{Cursor, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Tells the user that something is wrong, whatever `OMPHIP_LOG` says.
#[macro_export]
macro_rules! say {
    ($($text:tt)*) => { $crate::diag::write_line(format_args!($($text)*)) };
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

/// Puts `errno` back when dropped.
pub struct KeepErrno(libc::c_int);

impl KeepErrno {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        // SAFETY: the location is the calling thread's, and always valid.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// Runs work of the shim's own so that neither a panic nor `errno` reaches the C caller.
/// `None` means that it panicked.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = KeepErrno::new();
    contain(work)
}

/// Like [`guarded`], for work that forwards a call and so leaves that call's `errno`.
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
