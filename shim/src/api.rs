//! The functions of `omphip.h`, which is generated from this file, comments included.

use std::ffi::{c_char, c_int, c_void};

use omp_interop::api::types::{ApiStatus, AsyncMode, HipStream, PointerInfo};
use omp_interop::api::{self, Out, answer};

/// Gives the version of the loaded library, which may be newer than this header's.
///
/// # Safety
/// Each argument is null, which is refused, or points to a writable `int`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_get_version(
    major: *mut c_int,
    minor: *mut c_int,
    patch: *mut c_int,
) -> ApiStatus {
    answer("omphip_get_version", || {
        // SAFETY: the caller's promise.
        let outs = unsafe {
            [
                Out::new("major", major)?,
                Out::new("minor", minor)?,
                Out::new("patch", patch)?,
            ]
        };
        for (out, part) in outs.into_iter().zip(api::VERSION) {
            out.set(part);
        }
        Ok(())
    })
}

/// Succeeds if omphip is at work in this process. Otherwise the status is `DISABLED`,
/// `NO_RUNTIME` or `INACTIVE`, and `omphip_last_message` gives the cause and the cure.
#[unsafe(no_mangle)]
pub extern "C" fn omphip_check_active() -> ApiStatus {
    defer_to_first_copy!(omphip_check_active());
    answer("omphip_check_active", api::check_active)
}

/// Gives the name of a status, such as "OMPHIP_STATUS_NO_DEVICE". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn omphip_status_name(status: c_int) -> *const c_char {
    api::status_name(status).as_ptr()
}

/// Describes the calling thread's latest failed omphip call; empty if none has failed.
/// The text is the library's, and stays until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn omphip_last_message() -> *const c_char {
    defer_to_first_copy!(omphip_last_message());
    api::last_message()
}

/// For language bindings that check arguments of their own: makes a copy of `message` the
/// calling thread's latest message.
///
/// # Safety
/// `message` is null, which is refused, or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_set_last_message(message: *const c_char) -> ApiStatus {
    defer_to_first_copy!(omphip_set_last_message(message));
    answer("omphip_set_last_message", || {
        // SAFETY: the caller's promise.
        unsafe { api::set_last_message(message) }
    })
}

/// Describes the allocation that holds `pointer`, with the same values on every HIP version.
/// Any address may be asked about: one that neither runtime owns gives success and
/// `OMPHIP_OWNER_NONE`. It adopts nothing.
///
/// # Safety
/// `info` is null, which is refused, or points to a writable `omphip_pointer_info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_query_pointer(
    pointer: *const c_void,
    info: *mut PointerInfo,
) -> ApiStatus {
    defer_to_first_copy!(omphip_query_pointer(pointer, info));
    answer("omphip_query_pointer", || {
        // SAFETY: the caller's promise.
        let info = unsafe { Out::new("info", info) }?;
        info.set(api::query_pointer(pointer)?);
        Ok(())
    })
}

/// Frees an allocation through the routine that pairs with the one that made it, HIP's or
/// OpenMP's. Null succeeds. Mapped arrays, `declare target` variables, registered host memory
/// and interior pointers are refused.
///
/// # Safety
/// Nothing uses the allocation afterwards, queued GPU work included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_free(pointer: *mut c_void) -> ApiStatus {
    defer_to_first_copy!(omphip_free(pointer));
    // SAFETY: the caller's promise.
    answer("omphip_free", || unsafe { api::free(pointer) })
}

/// Makes HIP build its record of the OpenMP allocation that holds `pointer` now, and not at
/// its first use. Memory that HIP already knows succeeds.
#[unsafe(no_mangle)]
pub extern "C" fn omphip_adopt(pointer: *const c_void) -> ApiStatus {
    defer_to_first_copy!(omphip_adopt(pointer));
    answer("omphip_adopt", || api::adopt(pointer))
}

/// Returns to the driver the freed blocks that `OMPHIP_PARK_LIMIT` has kept. It waits for none
/// of the program's work. `bytes`, unless null, receives how much there was.
///
/// # Safety
/// `bytes` is null or points to a writable `size_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_release_parked(bytes: *mut usize) -> ApiStatus {
    defer_to_first_copy!(omphip_release_parked(bytes));
    answer("omphip_release_parked", || {
        let released = api::release_parked()?;
        // SAFETY: the caller's promise.
        if let Ok(bytes) = unsafe { Out::new("bytes", bytes) } {
            bytes.set(released);
        }
        Ok(())
    })
}

/// Chooses when fills and copies return, for all threads and in place of `OMPHIP_ASYNC`.
/// `mode` is an `omphip_async_mode`. Choose it before building graphs.
#[unsafe(no_mangle)]
pub extern "C" fn omphip_set_async_mode(mode: c_int) -> ApiStatus {
    defer_to_first_copy!(omphip_set_async_mode(mode));
    answer("omphip_set_async_mode", || api::set_async_mode(mode))
}

/// Gives the mode that is in force.
///
/// # Safety
/// `mode` is null, which is refused, or points to a writable `omphip_async_mode`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_get_async_mode(mode: *mut AsyncMode) -> ApiStatus {
    defer_to_first_copy!(omphip_get_async_mode(mode));
    answer("omphip_get_async_mode", || {
        // SAFETY: the caller's promise.
        unsafe { Out::new("mode", mode) }?.set(api::async_mode());
        Ok(())
    })
}

/// Gives HIP's number for the GPU that OpenMP calls `openmp_device`.
///
/// # Safety
/// `hip_device` is null, which is refused, or points to a writable `int`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_get_hip_device(
    openmp_device: c_int,
    hip_device: *mut c_int,
) -> ApiStatus {
    defer_to_first_copy!(omphip_get_hip_device(openmp_device, hip_device));
    answer("omphip_get_hip_device", || {
        // SAFETY: the caller's promise.
        let hip_device = unsafe { Out::new("hip_device", hip_device) }?;
        hip_device.set(api::hip_device(openmp_device)?);
        Ok(())
    })
}

/// Gives OpenMP's number for the GPU that HIP calls `hip_device`.
///
/// # Safety
/// `openmp_device` is null, which is refused, or points to a writable `int`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_get_openmp_device(
    hip_device: c_int,
    openmp_device: *mut c_int,
) -> ApiStatus {
    defer_to_first_copy!(omphip_get_openmp_device(hip_device, openmp_device));
    answer("omphip_get_openmp_device", || {
        // SAFETY: the caller's promise.
        let openmp_device = unsafe { Out::new("openmp_device", openmp_device) }?;
        openmp_device.set(api::openmp_device(hip_device)?);
        Ok(())
    })
}

/// Makes a HIP stream on the GPU that OpenMP calls `openmp_device`, with any compiler. HIP's
/// current device stays as it is. `Async` calls on it return as on `hipMalloc` memory. Give
/// the stream back to `omphip_stream_destroy`.
///
/// # Safety
/// `stream` is null, which is refused, or points to a writable `hipStream_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_stream_create(
    openmp_device: c_int,
    stream: *mut *mut HipStream,
) -> ApiStatus {
    defer_to_first_copy!(omphip_stream_create(openmp_device, stream));
    answer("omphip_stream_create", || {
        // SAFETY: the caller's promise.
        let stream = unsafe { Out::new("stream", stream) }?;
        stream.set(api::stream_create(openmp_device)?);
        Ok(())
    })
}

/// Waits for the work on a stream from `omphip_stream_create`, then destroys the stream.
#[unsafe(no_mangle)]
pub extern "C" fn omphip_stream_destroy(stream: *mut HipStream) -> ApiStatus {
    defer_to_first_copy!(omphip_stream_destroy(stream));
    answer("omphip_stream_destroy", || api::stream_destroy(stream))
}

/// Fulfils `event`, the `omp_event_handle_t` of a `detach` clause, when the work that is now
/// on `stream` has ended. It returns at once. Any HIP stream will do, the null stream too,
/// unless it is being captured. After a failure the event is still the caller's to fulfil.
///
/// # Safety
/// `stream` has not been destroyed, and nothing else fulfils `event`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omphip_stream_fulfill_event(
    stream: *mut HipStream,
    event: usize,
) -> ApiStatus {
    defer_to_first_copy!(omphip_stream_fulfill_event(stream, event));
    answer("omphip_stream_fulfill_event", || {
        // SAFETY: the caller's promise.
        unsafe { api::stream_fulfill_event(stream, event) }
    })
}
