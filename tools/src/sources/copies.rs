//! ROCr's hooks that show OpenMP's copies: updates, the ends of maps, and `omp_target_memcpy`.

use crate::checker::order::Mode;
use crate::checker::{kernels, races};
use omp_interop::base::footprint::{Footprint, Repeat};
use omp_interop::base::ids::{Address, Runtime};
use omp_interop::entry::guard;
use omp_interop::loader::caller::{self, Caller};
use omp_interop::rocr::ffi::{Handle, HsaStatus};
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

static COPY: NextHook<unsafe extern "C" fn(Address, Address, usize) -> HsaStatus> = NextHook::new();
static ASYNC_COPY: NextHook<AsyncCopy> = NextHook::new();
static ENGINE_COPY: NextHook<EngineCopy> = NextHook::new();
static RECTANGLE_COPY: NextHook<RectangleCopy> = NextHook::new();

/// # Safety
/// As for [`super::queues::hook`].
pub unsafe fn hook(tables: *mut c_void) {
    // SAFETY: the caller's promise. Each hook has its function's type, and forwards every call.
    unsafe {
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

/// Somebody is about to copy between these addresses. HIP's copies are seen in its own calls,
/// except those in a graph.
fn copying(target: (Address, Footprint), source: (Address, Footprint)) {
    guard::own_work(|| {
        let touches = || {
            let ends = [(target, Mode::Write), (source, Mode::Read)].into_iter();
            ends.filter_map(|((address, bytes), mode)| races::touch(address, bytes, mode))
                .collect()
        };
        if kernels::add_to_graph_launch(touches) {
            return;
        }
        // With no return address to go by, this looks at the first frames of the stack.
        let Caller::OpenMp(runtime) = caller::identify(0) else {
            return;
        };
        let touches = touches();
        races::openmp_copy(&touches);
        if runtime == Runtime::GCC {
            kernels::gcc_copy(target.0, source.0, source.1.width);
        }
    });
}

unsafe extern "C" fn copy(target: Address, source: Address, size: usize) -> HsaStatus {
    copying((target, size.into()), (source, size.into()));
    // SAFETY: the arguments are the caller's own.
    unsafe { COPY.get()(target, source, size) }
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
    copying((target, size.into()), (source, size.into()));
    // SAFETY: the arguments are the caller's own.
    unsafe { ASYNC_COPY.get()(target, to, source, from, size, count, after, done) }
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
    copying((target, size.into()), (source, size.into()));
    // SAFETY: the arguments are the caller's own.
    unsafe {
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
    copying(target.part(to, size), source.part(from, size));
    // SAFETY: the arguments are the caller's own.
    unsafe {
        RECTANGLE_COPY.get()(
            target, to, source, from, size, agent, direction, count, after, done,
        )
    }
}
