//! Fills and copies on zero-copy maps, whose device pointer is the host's own pageable memory.
//!
//! Nothing tells such a map from other host memory, so the program's word decides: the shim steps
//! in only where a call says that pageable memory is the device's, as a fill does of its target.
//! HIP gets no record of the memory, so nothing is left when the host frees it.
//!
//! | The call | What happens |
//! |---|---|
//! | is a linear copy that worked without omphip, unless overlap was asked for | It is left to HIP, as a copy of pageable memory. |
//! | has all its ends on the host | The CPU does it, at once or as a host function in the stream. |
//! | is a copy with the GPU's memory that is captured, or is linear and done on return | It is made with `hipMemcpyDefault`. |
//! | is any other | ROCr's hook vouches for the pointer while the call lasts. |
//!
//! Vouching alone is not enough. HIP then moves bytes between host ends with the CPU while the
//! caller waits, fills pitched rows wrongly, and looks a graph's pointers up again at each launch.

mod ends;
mod graphs;

use super::detours::host_copies;
use super::guard;
use crate::base::ids::Address;
use crate::base::settings::{self, Async};
use crate::base::thread;
use crate::engine::completion;
use crate::hip::call::{Decoded, Shape, Timing};
use crate::hip::params::{Copy3D, End3D, Pitched, Triple};
use crate::hip::past::Way;
use crate::hip::transfer::{End, Transfer};
use crate::hip::{self, CopyKind, HipScope, Status, Stream, ffi};
use crate::{loader, rocr};
use ends::{Ends, Route};
pub use graphs::{Argument, Directed, Undirected};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

crate::hip_functions! {
    fn hipLaunchHostFunc(stream: Stream, function: unsafe extern "C" fn(*mut c_void), data: *mut c_void);
    fn hipMemcpy2DAsync(target: Address, target_pitch: usize, source: Address, source_pitch: usize, width: usize, height: usize, kind: CopyKind, stream: Stream);
    fn hipMemcpy3DAsync(copy: &Copy3D, stream: Stream);
    fn hipMemcpyAsync(target: Address, source: Address, bytes: usize, kind: CopyKind, stream: Stream);
}

static IS_ON: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
        && hip::version().is_some_and(hip::Version::supports_zero_copy)
        && !hip::has_two_copies()
}

/// An OpenMP runtime is starting. Without one there are no maps, and HIP is left as it is.
pub(super) fn start() {
    if settings::get().zero_copy && rocr::svm::reaches_everything() && !IS_ON.swap(true, Relaxed) {
        log::debug!("the GPUs reach pageable memory, so maps may be zero-copy");
        // This closes the wrappers' shortcuts, which therefore need no test of their own.
        loader::forget_cached();
    }
}

/// Makes the program's call, as it stands or without its direction.
pub type Make<'a> = &'a dyn Fn(Option<&Undirected>) -> Status;

/// # Safety
/// `call` describes `make`, and the program vouches for its memory and its handles.
pub unsafe fn transfer(call: &Decoded<'_>, make: Make<'_>) -> Status {
    let forward = || make(None);
    // SAFETY: the caller's promise.
    guard::instead_of(forward, |forward| unsafe {
        match call.timing {
            // A batch is left to HIP.
            _ if call.operands.len() > 2 => forward(),
            Timing::Blocking(stream) | Timing::Async(stream) => queue(call, stream, make, forward),
            Timing::InGraph(edit) => graphs::node(call, edit, make, forward),
            Timing::Immediate | Timing::On(_) => forward(),
        }
    })
}

/// # Safety
/// As for [`transfer`].
unsafe fn queue(
    call: &Decoded<'_>,
    stream: Stream,
    make: Make<'_>,
    forward: &dyn Fn() -> Status,
) -> Status {
    let Decoded {
        transfer,
        operands,
        timing,
        shape,
        ..
    } = *call;
    let Some(ends) = Ends::examine(transfer, operands) else {
        return forward();
    };
    let is_fill = transfer.is_some_and(|transfer| transfer.source_end().is_none());
    let may_return_first =
        matches!(timing, Timing::Async(..)) && settings::async_mode() != Async::Block;
    let may_be_late = may_return_first && !ends.has_host_operand;
    let Ok((is_captured, is_late)) = HipScope::begin().map(|scope| {
        // A copy of pageable memory is done on return, unless that means waiting for earlier work.
        let is_late = may_be_late && (is_fill || !stream.is_idle(&scope));
        (stream.is_capturing(), is_late)
    }) else {
        return forward();
    };
    let is_hips = may_return_first
        && shape == Some(Shape::Linear)
        && completion::keeps_the_past(stream)
        && ends.has_map()
        && ends.was_complete(if is_captured { Way::Chain } else { Way::Stream });
    let wait = || completion::wait(stream);
    let then_wait = |status: Status| Status::from(status.ok().and_then(|()| wait().ok()));
    // SAFETY: the caller vouches for the memory, and `Route::Host` says that the CPU can use it.
    unsafe {
        match ends.route {
            Route::Host(copy) | Route::Gpu { copy, .. } if is_hips => {
                // HIP would read a pageable source ahead of the work that writes it.
                if is_late && ends.maps[1].is_some() {
                    wait();
                }
                (copy.source_end()).map_or_else(forward, |from| copy_by_default(copy, from, stream))
            }
            Route::Host(transfer) if is_captured => match ends.is_beyond_graphs() {
                true => host_copies::launch_kept(stream, transfer),
                false => forward(),
            },
            _ if !ends.has_map() => forward(),
            Route::Host(transfer) if is_late => launch(stream, transfer),
            Route::Host(transfer) => match wait() {
                Status::SUCCESS => {
                    transfer.run();
                    ffi::set_last_error(Status::SUCCESS)
                }
                error => error,
            },
            Route::Gpu { copy, source, .. } if is_captured => copy_by_default(copy, source, stream),
            Route::Gpu { is_local: true, .. } if is_late => ends.vouching(forward),
            // HIP would pin the pages of a pitched copy, which the GPU does not need.
            Route::Gpu {
                copy,
                is_local: true,
                ..
            } if copy.has_rows() => then_wait(ends.vouching(forward)),
            Route::Gpu { copy, source, .. } => then_wait(copy_by_default(copy, source, stream)),
            Route::Unknown if is_captured => make(Some(&Undirected::new())),
            Route::Unknown if is_late => ends.vouching(forward),
            Route::Unknown => then_wait(ends.vouching(forward)),
        }
    }
}

impl Ends {
    fn vouching(&self, forward: &dyn Fn() -> Status) -> Status {
        thread::setting(|thread| &thread.vouched, self.maps, forward)
    }
}

/// Has the CPU do `transfer` when `stream` gets there.
///
/// # Safety
/// As for [`Transfer::run`], at that time.
unsafe fn launch(stream: Stream, transfer: Transfer) -> Status {
    unsafe extern "C" fn run_once(transfer: *mut c_void) {
        // SAFETY: HIP calls this once, with the box that `launch` gave away.
        unsafe { Box::from_raw(transfer.cast::<Transfer>()).run() }
    }
    let transfer = Box::into_raw(Box::new(transfer));
    // SAFETY: HIP checks the stream, and a call that fails never runs the function.
    unsafe {
        let status = hipLaunchHostFunc(stream, run_once, transfer.cast());
        if status != Status::SUCCESS {
            drop(Box::from_raw(transfer));
        }
        status
    }
}

/// Queues `copy` as an ordinary one of pageable memory, which every HIP accepts.
///
/// # Safety
/// The program has asked for the copy.
unsafe fn copy_by_default(copy: Transfer, source: End, stream: Stream) -> Status {
    let (size, kind) = (copy.size, CopyKind::DEFAULT);
    let end = |end: End| End3D {
        array: Address::NULL,
        at: Triple::default(),
        memory: Pitched {
            address: end.address,
            pitch: end.row_pitch,
            width: end.row_pitch,
            height: (end.slice_pitch / end.row_pitch).max(size.y),
        },
    };
    let (target, source) = (end(copy.target), end(source));
    let (to, from) = (target.memory, source.memory);
    // SAFETY: each call describes the program's copy.
    unsafe {
        match (size.y, size.z) {
            (1, 1) => hipMemcpyAsync(to.address, from.address, size.x, kind, stream),
            (rows, 1) => hipMemcpy2DAsync(
                to.address,
                to.pitch,
                from.address,
                from.pitch,
                size.x,
                rows,
                kind,
                stream,
            ),
            _ => hipMemcpy3DAsync(
                &Copy3D {
                    source,
                    target,
                    size,
                    kind,
                },
                stream,
            ),
        }
    }
}
