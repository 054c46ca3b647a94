//! How a call of the C API ends: a status for the caller, and a message kept for its thread.

use super::types::ApiStatus;
use crate::base::system::KeepErrno;
use crate::entry::guard;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::fmt::Display;
use std::ptr::NonNull;

pub struct Failure {
    pub status: ApiStatus,
    pub cause: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl ApiStatus {
    pub fn because(self, cause: impl Display) -> Failure {
        Failure {
            status: self,
            cause: cause.to_string(),
        }
    }
}

pub fn null_argument(name: &str) -> Failure {
    ApiStatus::InvalidArgument.because(format_args!("`{name}` is null"))
}

const MESSAGE_BYTES: usize = 512;

thread_local! {
    /// An array and not a `CString`, so that it still works in a thread's or the process's
    /// destructors.
    static MESSAGE: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
}

fn keep(text: &str) {
    let fitting = (0..=text.len().min(MESSAGE_BYTES - 1)).rfind(|&end| text.is_char_boundary(end));
    let text = &text.as_bytes()[..fitting.unwrap_or(0)];
    let mut message = [0; MESSAGE_BYTES];
    message[..text.len()].copy_from_slice(text);
    MESSAGE.set(message);
}

pub fn last_message() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}

/// # Safety
/// `message` is null or a C string.
pub unsafe fn set_last_message(message: *const c_char) -> Result<()> {
    if message.is_null() {
        return Err(null_argument("message"));
    }
    // SAFETY: the caller's promise. It is copied because it may be the message that it replaces.
    let text = unsafe { CStr::from_ptr(message) }.to_owned();
    keep(&text.to_string_lossy());
    Ok(())
}

/// Runs the body of the C function called `function`.
pub fn answer(function: &str, body: impl FnOnce() -> Result<()>) -> ApiStatus {
    let _errno = KeepErrno::new();
    let body = || {
        guard::panic_if_asked("api");
        body()
    };
    let failure = match guard::caught(body) {
        Some(Ok(())) => return ApiStatus::Success,
        Some(Err(failure)) => failure,
        None => ApiStatus::InternalError.because("a fault in omphip; please report it"),
    };
    keep(&format!("{function}: {}", failure.cause));
    failure.status
}

pub fn status_name(status: c_int) -> &'static CStr {
    const NAMES: [(ApiStatus, &CStr); 11] = [
        (ApiStatus::Success, c"OMPHIP_STATUS_SUCCESS"),
        (
            ApiStatus::InvalidArgument,
            c"OMPHIP_STATUS_INVALID_ARGUMENT",
        ),
        (ApiStatus::Disabled, c"OMPHIP_STATUS_DISABLED"),
        (ApiStatus::NoRuntime, c"OMPHIP_STATUS_NO_RUNTIME"),
        (ApiStatus::Inactive, c"OMPHIP_STATUS_INACTIVE"),
        (ApiStatus::UnknownPointer, c"OMPHIP_STATUS_UNKNOWN_POINTER"),
        (ApiStatus::NotFreeable, c"OMPHIP_STATUS_NOT_FREEABLE"),
        (ApiStatus::NoDevice, c"OMPHIP_STATUS_NO_DEVICE"),
        (ApiStatus::HipError, c"OMPHIP_STATUS_HIP_ERROR"),
        (ApiStatus::NotContiguous, c"OMPHIP_STATUS_NOT_CONTIGUOUS"),
        (ApiStatus::InternalError, c"OMPHIP_STATUS_INTERNAL_ERROR"),
    ];
    let known = NAMES.iter().find(|(known, _)| *known as c_int == status);
    known.map_or(c"unknown omphip status", |(_, name)| name)
}

/// An argument through which a result goes back to C, checked before any work is done.
pub struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// # Safety
    /// `pointer` is null, or can be written for as long as the result lives.
    pub unsafe fn new(name: &str, pointer: *mut T) -> Result<Self> {
        let pointer = NonNull::new(pointer).ok_or_else(|| null_argument(name))?;
        Ok(Self(pointer))
    }

    pub fn set(self, value: T) {
        // SAFETY: the promise made to `new`.
        unsafe { self.0.write_unaligned(value) };
    }
}
