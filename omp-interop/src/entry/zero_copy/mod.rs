//! Carries out the fills and copies on zero-copy maps, as `engine::zero_copy` plans them.

mod graphs;

use super::detours::host_copies;
use super::guard;
use crate::base::ids::Address;
use crate::base::settings;
use crate::base::thread;
use crate::engine::completion::{self, Here};
use crate::engine::ends;
use crate::engine::zero_copy::{Ends, Memory, Plan, Wait};
use crate::hip::call::{Call, Decoded, Shape, Timing};
use crate::hip::operand::{Operand, Role};
use crate::hip::params::{Copy3D, End3D, Pitched, Triple};
use crate::hip::past;
use crate::hip::transfer::{End, Transfer};
use crate::hip::{self, CopyKind, HipScope, Status, Stream, ffi};
use crate::loader::{self, Cached};
use crate::rocr;
pub use graphs::{Argument, Directed, Undirected};
use omphip_common::runtimes::CRAY;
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

/// For the hot path: whether this fill or copy is known to have no map, and to need no host node.
#[inline(always)]
pub fn leaves_alone<I: IntoIterator<Item = Operand>>(describe: impl Fn() -> Call<I>) -> bool {
    #[inline(never)]
    fn knows_it(call: Call<impl IntoIterator<Item = Operand>>) -> bool {
        let (mut has_known_end, mut may_have_map) = (false, false);
        for operand in call.operands {
            let is_known = ends::recall(operand).is_some();
            has_known_end |= is_known;
            may_have_map |= !is_known && operand.role == Role::Device;
        }
        !may_have_map
            && (has_known_end || call.shape == Some(Shape::Linear))
            && call.timing.stream().is_some()
    }
    !IS_ON.load(Relaxed) || knows_it(describe())
}

/// Cray's runtime does not call ROCr itself, so its start is not seen. The program is calling HIP.
pub(super) fn start_beside_cray() {
    static HAS_LOOKED: Cached = Cached::new();
    HAS_LOOKED.get_or_fill(|| {
        if loader::is_loaded(CRAY) && HipScope::begin().is_ok() {
            start();
        }
        Some(0)
    });
}

/// An OpenMP runtime is starting. Without one there are no maps, and HIP is left as it is.
pub(super) fn start() {
    if settings::get().zero_copy && rocr::svm::reaches_everything() && !IS_ON.swap(true, Relaxed) {
        log::debug!("the GPUs reach pageable memory, so maps may be zero-copy");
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
    let plan = |ends: Ends| {
        let scope = HipScope::begin().ok()?;
        let (is_captured, is_busy) = (stream.is_capturing(), || !stream.is_idle(&scope));
        Some((
            ends.plan((call.shape, call.timing), is_captured, is_busy, &Here),
            ends.maps,
        ))
    };
    let Some((plan, maps)) = ends_of(call).and_then(plan) else {
        return forward();
    };
    let waiting = |wait, work: &dyn Fn() -> Status| {
        let wait_if = |when| {
            if wait == when {
                completion::wait(stream).ok()
            } else {
                Ok(())
            }
        };
        let done = wait_if(Wait::Before).and_then(|()| work().ok());
        Status::from(done.and_then(|()| wait_if(Wait::After)))
    };
    // SAFETY: the caller vouches for the memory, and the CPU is planned only where it can use it.
    unsafe {
        match plan {
            Plan::Unchanged => forward(),
            Plan::ByDefault(copy, wait) => waiting(wait, &|| {
                (copy.source_end()).map_or_else(forward, |from| copy_by_default(copy, from, stream))
            }),
            Plan::Undirected => make(Some(&Undirected::new())),
            Plan::Vouch(wait) => waiting(wait, &|| {
                thread::setting(|thread| &thread.vouched, maps, forward)
            }),
            Plan::CpuAtOnce(transfer) => waiting(Wait::Before, &|| {
                transfer.run();
                ffi::set_last_error(Status::SUCCESS)
            }),
            Plan::HostFunction(transfer) => launch(stream, transfer),
            Plan::HostNode(transfer) => host_copies::capture_node(stream, transfer),
        }
    }
}

fn ends_of(call: &Decoded<'_>) -> Option<Ends> {
    // This also has the hot path remember the memory that is ROCr's.
    let is_foreign = |&it: &Operand| {
        !it.address.is_null()
            && matches!(
                ends::examine(it, None),
                past::End::Map | past::End::Pageable
            )
    };
    (call.operands.iter().filter(|it| is_foreign(it)).count() > 0).then_some(())?;
    let scope = HipScope::begin().ok()?;
    Ends::examine(call.transfer, call.operands, |address| {
        Memory::at(&scope, address)
    })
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
