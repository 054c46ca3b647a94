//! A stand-in for AMD's kernel driver and GPU, preloaded under the unmodified ROCm runtimes.
//!
//! [`interpose`] catches the calls that would reach the kernel. [`ioctl`] answers them from the
//! process's [`driver::Driver`], and the thread of [`queues`] runs the packets that they submit.

mod abi;
mod control;
mod driver;
mod events;
mod interpose;
mod ioctl;
mod memory;
mod queues;
mod settings;
mod topology;

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// An `errno` value, as the kernel would return it.
type Errno = libc::c_int;

/// Writes one line to standard error, without the lock that a forked child may find taken.
fn say(message: impl Display) {
    let line = format!("simgpu: {message}\n");
    // SAFETY: the buffer is valid for its length.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// Ends the program: going on would make a test's result meaningless.
fn stop(message: impl Display) -> ! {
    say(message);
    std::process::abort()
}

/// A panic aborts the process, so no lock is ever seen poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The CPU's clock, in nanoseconds.
fn clock() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `now` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
