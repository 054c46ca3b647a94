//! The `init`, `use` and `destroy` clauses of clang's `omp interop`, on a HIP stream.
//!
//! Each function tells whether it has dealt with the clause. If not, the call goes on to LLVM.

use super::detach::{Detach, LIBOMP};
use super::tasks::{Dependence, TaskContext};
use super::{Refusal, scope};
use crate::base::fork_local::{Table, table};
use crate::base::ids::{Address, HipDevice, OmpDevice, Runtime};
use crate::base::messages::{say, say_once};
use crate::base::process;
use crate::engine::devices;
use crate::engine::status::{self, Activity};
use crate::hip::{self, Stream};
use crate::loader;
use crate::openmp;
use std::cell::Cell;

/// What an `omp_interop_t` of the shim's stands for.
#[derive(Clone, Copy)]
pub struct Object {
    pub openmp_device: OmpDevice,
    pub hip_device: HipDevice,
    pub context: Address,
    pub stream: Stream,
}

/// By `omp_interop_t`. That is the stream's own address, which no object of LLVM's can have.
static OBJECTS: Table<Address, Object> = table();

/// `None` for an object that is not the shim's.
pub fn find(handle: Address) -> Option<Object> {
    OBJECTS.get(&handle).map(|object| *object)
}

/// Whether new objects are the shim's to make.
pub fn is_served() -> bool {
    status::get() == Activity::Active && openmp::runtimes().any(|runtime| runtime == Runtime::LLVM)
}

/// What the three clauses have in common.
pub struct Construct<'a> {
    pub context: TaskContext,
    /// The program's variable, which the tasks that run meanwhile may read.
    pub handle: &'a Cell<Address>,
    pub dependences: &'a mut [Dependence],
    pub nowait: bool,
}

/// The interop type is not asked for: clang passes `target, targetsync` on as `target`, so
/// every object needs a stream.
pub fn init(construct: Construct<'_>, device: OmpDevice) -> bool {
    let is_possible = is_served() && getters_reach_the_shim();
    let Some(object) = is_possible
        .then(|| make(openmp::ffi::or_default_device(device)))
        .flatten()
    else {
        return false;
    };
    OBJECTS.insert(object.stream.handle(), object);
    construct.handle.set(object.stream.handle());
    log::debug!(
        "interop stream {} is on HIP device {}",
        object.stream.handle(),
        object.hip_device.0
    );
    order_stream_after_tasks(construct.context, construct.dependences);
    true
}

pub fn use_object(construct: Construct<'_>) -> bool {
    let Some(Object { stream, .. }) = find(construct.handle.get()) else {
        return false;
    };
    order_stream_after_tasks(construct.context, construct.dependences);
    if construct.nowait {
        // The point is marked here and not in the task, which would wait for later work as well.
        // The checker learns of the task when it is submitted, so that comes before its event.
        let (task, event) = construct.context.detached_task();
        task.submit(construct.dependences, || ());
        complete_after(stream, event);
    } else {
        report("use", super::synchronize(stream));
    }
    true
}

pub fn destroy(construct: Construct<'_>) -> bool {
    let Construct {
        context,
        handle,
        dependences,
        nowait,
    } = construct;
    let Some(Object { stream, .. }) = find(handle.get()) else {
        return false;
    };
    // Predecessors may still ask for the object's properties.
    let finish = move || {
        if OBJECTS.remove(&stream.handle()).is_some() {
            // SAFETY: only one thread can have taken the object, which owned the stream.
            report("destroy", unsafe { super::destroy(stream) });
        }
    };
    if nowait {
        // Destroying a stream waits for it, and cannot be done from its callback, so that is a
        // second task. Outside a team libomp counts a plain task as a child only while another
        // is pending, so both are made before the first can complete.
        let (drain, event) = context.detached_task();
        let cleanup = context.task();
        let link = Dependence::inout(stream.handle());
        drain.submit(&mut [&*dependences, &[link]].concat(), move || {
            complete_after(stream, event)
        });
        cleanup.submit(&mut [link], move || {
            // libomp runs a task that nothing waited for at exit, when HIP may be gone.
            if !process::is_exiting() {
                finish();
            }
        });
    } else {
        context.wait_for(dependences);
        finish();
    }
    handle.set(Address::NULL);
    true
}

/// The thread waits even under `nowait`. Stalling the stream instead would deadlock with a
/// predecessor that calls `hipFree`, or that needs this thread while it is in a blocking HIP call.
fn order_stream_after_tasks(context: TaskContext, dependences: &mut [Dependence]) {
    context.wait_for(dependences);
}

/// Fulfils `event` after the work on `stream`, by waiting for it if there is no other way.
fn complete_after(stream: Stream, event: Detach) {
    // SAFETY: the stream's object is live, and the event is new and fulfilled on one path.
    unsafe {
        if process::is_exiting() {
            // HIP's callback thread may be gone, and libomp would wait for ever.
            event.fulfil();
        } else if stream.is_capturing() || event.fulfil_after(stream).is_err() {
            report("nowait", super::synchronize(stream));
            event.fulfil();
        }
    }
}

/// A directive has no status to return.
fn report(clause: &str, result: Result<(), Refusal>) {
    if let Err(refusal) = result {
        say!("omp interop {clause}: {refusal}. Later work is not ordered with the stream.");
    }
}

/// The getters are libomp's and the clauses libomptarget's, so a program can be linked to reach
/// the shim with the clauses alone. LLVM would then be asked about an object that it did not make.
fn getters_reach_the_shim() -> bool {
    let is_first = loader::find_map(|module| {
        let is_own = module.is_own();
        (is_own || module.is_named(LIBOMP)).then_some(is_own)
    });
    if is_first == Some(false) {
        say_once!(
            "omp interop gives no HIP stream, because libomp comes before libomphip in the link \
             order. Put -lomphip first, or preload the library."
        );
    }
    is_first == Some(true)
}

fn make(openmp_device: OmpDevice) -> Option<Object> {
    let gpu = openmp::numbers::gpu_of(Runtime::LLVM, openmp_device)?;
    let number = openmp_device.0;
    let attempt = || -> Result<Option<Object>, Refusal> {
        let scope = scope()?;
        let Some(hip_device) = devices::find(&scope, gpu) else {
            say_once!(
                "omp interop init: HIP cannot see OpenMP device {number}, so the object has no \
                 stream. Add the GPU to HIP_VISIBLE_DEVICES."
            );
            return Ok(None);
        };
        let function = "hipDevicePrimaryCtxRetain";
        let context =
            hip::ffi::context_of(hip_device).map_err(|status| Refusal { function, status })?;
        let stream = super::create(&scope, hip_device)?;
        Ok(Some(Object {
            openmp_device,
            hip_device,
            context,
            stream,
        }))
    };
    attempt().unwrap_or_else(|refusal| {
        say!("omp interop init: {refusal}, so the object for device {number} has no stream.");
        None
    })
}
