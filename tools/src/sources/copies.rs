//! ROCr's hooks that show OpenMP's copies: updates, the ends of maps, and `omp_target_memcpy`.

use super::queues;
use crate::checker::{self, transfers};
use crate::gpu;
use crate::report::spans;
use omp_interop::base::footprint::{Footprint, Repeat};
use omp_interop::base::ids::Address;
use omp_interop::entry::guard;
use omp_interop::loader::caller::{self, Caller};
use omp_interop::rocr::ffi::{self, Handle, HsaStatus};
use omp_interop::rocr::table::NextHook;
use omp_interop::rocr::table::Position::{Core, Extension};
use std::ffi::c_void;

type AsyncCopy = unsafe extern "C" fn(
    Address,
    Handle,
    Address,
    Handle,
    usize,
    u32,
    Address,
    Handle,
) -> HsaStatus;
type EngineCopy = unsafe extern "C" fn(
    Address,
    Handle,
    Address,
    Handle,
    usize,
    u32,
    Address,
    Handle,
    u32,
    bool,
) -> HsaStatus;
type RectangleCopy = unsafe extern "C" fn(
    &Pitched,
    &[u32; 3],
    &Pitched,
    &[u32; 3],
    &[u32; 3],
    Handle,
    u32,
    u32,
    Address,
    Handle,
) -> HsaStatus;

static SHARE: NextHook<unsafe extern "C" fn(Address, usize, Address) -> HsaStatus> =
    NextHook::new();
static COPY: NextHook<unsafe extern "C" fn(Address, Address, usize) -> HsaStatus> = NextHook::new();
static ASYNC_COPY: NextHook<AsyncCopy> = NextHook::new();
static ENGINE_COPY: NextHook<EngineCopy> = NextHook::new();
static RECTANGLE_COPY: NextHook<RectangleCopy> = NextHook::new();

/// # Safety
/// As for [`super::queues::hook`].
pub unsafe fn hook(tables: *mut c_void) {
    // SAFETY: the caller's promise. Each hook has its function's type, and forwards every call.
    unsafe {
        SHARE.replace(
            tables,
            Extension(&[31, 29]),
            c"hsa_amd_ipc_memory_create",
            share,
        );
        COPY.replace(tables, Core(36), c"hsa_memory_copy", copy);
        ASYNC_COPY.replace(
            tables,
            Extension(&[16]),
            c"hsa_amd_memory_async_copy",
            async_copy,
        );
        let name = c"hsa_amd_memory_async_copy_on_engine";
        ENGINE_COPY.replace(tables, Extension(&[17]), name, engine_copy);
        let name = c"hsa_amd_memory_async_copy_rect";
        RECTANGLE_COPY.replace(tables, Extension(&[41, 39]), name, rectangle_copy);
    }
}

/// Somebody is about to copy between these addresses, and to set `done` unless the call waits. HIP's
/// copies are seen in its own calls. The result is to be held until the copy has been handed over.
///
/// # Safety
/// `done` is zero or a signal.
unsafe fn copying(
    target: (Address, Footprint),
    source: (Address, Footprint),
    done: Handle,
) -> Option<impl Drop> {
    if gpu::is_own_work() {
        return None;
    }
    guard::own_work(|| {
        // With no return address to go by, this looks at the first frames of the stack.
        if let Caller::OpenMp(runtime) = caller::identify(0) {
            let Footprint {
                width,
                rows,
                slices,
                ..
            } = target.1;
            spans::add_bytes(
                width
                    .saturating_mul(rows.count)
                    .saturating_mul(slices.count),
            );
            checker::is_checking().then(|| transfers::openmp_copy(runtime, target, source));
        }
        checker::is_checking().then_some(())?;
        let pass = queues::pass();
        if done != 0 && queues::hears_of_ends() {
            // SAFETY: the signal's end is hooked.
            unsafe { gpu::memory::copy_starts(target.0.0..target.0.plus(target.1.end()).0, done) };
        }
        pass
    })?
}

/// ROCr wants the exact size of the allocation, which for a guarded block is in whole pages.
unsafe extern "C" fn share(base: Address, size: usize, handle: Address) -> HsaStatus {
    let whole = ffi::allocation_at(base).map(|info| info.bytes);
    let size = whole
        .filter(|&whole| Some(whole) == size.checked_next_multiple_of(4096))
        .unwrap_or(size);
    // SAFETY: the arguments are the caller's own, and the allocation has that size.
    unsafe { SHARE.get()(base, size, handle) }
}

unsafe extern "C" fn copy(target: Address, source: Address, size: usize) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    unsafe {
        let _pass = copying((target, size.into()), (source, size.into()), 0);
        COPY.get()(target, source, size)
    }
}

unsafe extern "C" fn async_copy(
    target: Address,
    to: Handle,
    source: Address,
    from: Handle,
    size: usize,
    count: u32,
    after: Address,
    done: Handle,
) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    unsafe {
        let _pass = copying((target, size.into()), (source, size.into()), done);
        ASYNC_COPY.get()(target, to, source, from, size, count, after, done)
    }
}

unsafe extern "C" fn engine_copy(
    target: Address,
    to: Handle,
    source: Address,
    from: Handle,
    size: usize,
    count: u32,
    after: Address,
    done: Handle,
    engine: u32,
    is_forced: bool,
) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    unsafe {
        let _pass = copying((target, size.into()), (source, size.into()), done);
        ENGINE_COPY.get()(
            target, to, source, from, size, count, after, done, engine, is_forced,
        )
    }
}

/// An `hsa_pitched_ptr_t`.
#[repr(C)]
struct Pitched {
    base: Address,
    pitch: usize,
    slice: usize,
}

impl Pitched {
    fn part(&self, corner: &[u32; 3], size: &[u32; 3]) -> (Address, Footprint) {
        let [[x, y, z], [width, rows, slices]] = [corner, size].map(|n| n.map(|n| n as usize));
        let mut bytes = Footprint::rows(self.pitch, width, rows);
        bytes.slices = Repeat {
            count: slices,
            pitch: self.slice,
        };
        (self.base.plus(x + y * self.pitch + z * self.slice), bytes)
    }
}

unsafe extern "C" fn rectangle_copy(
    target: &Pitched,
    to: &[u32; 3],
    source: &Pitched,
    from: &[u32; 3],
    size: &[u32; 3],
    agent: Handle,
    direction: u32,
    count: u32,
    after: Address,
    done: Handle,
) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    unsafe {
        let _pass = copying(target.part(to, size), source.part(from, size), done);
        RECTANGLE_COPY.get()(
            target, to, source, from, size, agent, direction, count, after, done,
        )
    }
}
