//! The shim as a tool of LLVM's OpenMP runtime, which is how it learns of tasks, and of blocks
//! that come from LLVM's cache and return to it.

use crate::checker::order::{Dependence, Step};
use crate::checker::{self, races::step};
use omp_interop::base::ids::{Address, OmpDevice};
use omp_interop::entry::guard;
use omp_interop::hip::Stream;
use omp_interop::loader::{LazySymbol, Search, binding::Next};
use omp_interop::openmp::ompt::{self, GetTaskInfo};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_uint};

/// An `ompt_data_t`: the word that a tool may keep for a task or a team.
type Data = Option<&'static Cell<u64>>;
type LookUp = unsafe extern "C" fn(*const c_char) -> Address;

/// An `ompt_start_tool_result_t`.
#[repr(C)]
pub struct Tool {
    initialize: unsafe extern "C" fn(LookUp, c_int, Data) -> c_int,
    finalize: extern "C" fn(Data),
    data: u64,
}

const BEGIN: c_int = 1;

thread_local! {
    /// The waits with `depend` that this thread is in. The runtime aborts if a tool keeps a word
    /// for one of these and another begins inside it.
    static WAITS: RefCell<Vec<(u64, Vec<Dependence>)>> = const { RefCell::new(Vec::new()) };
    /// The barriers that this thread is in: where each implicit task's word belongs, and the word.
    static BARRIERS: RefCell<Vec<(*const Cell<u64>, u64)>> = const { RefCell::new(Vec::new()) };
    /// The event of a `detach` clause that this thread is now fulfilling for a stream.
    static FULFILLING: Cell<Option<Address>> = const { Cell::new(None) };
}

/// `ompt_start_tool`, which libomp calls once. A tool that it would have found is left to it.
///
/// # Safety
/// The arguments are libomp's.
pub unsafe fn start(version: u32, runtime: Address) -> *const Tool {
    type Start = unsafe extern "C" fn(u32, Address) -> *const Tool;
    static NEXT: Next = Next::new(c"ompt_start_tool", c"VERSION");
    let next = guard::caught(|| NEXT.find()).flatten();
    // SAFETY: this is the function's type, and the caller vouches for the arguments.
    let other =
        next.map(|next| unsafe { std::mem::transmute::<usize, Start>(next)(version, runtime) });
    let tool = other
        .filter(|tool| !tool.is_null())
        .or_else(|| guard::own_work(offer));
    tool.unwrap_or(std::ptr::null())
}

/// The shim's own tool, for a process in which no other has come forward. The runtime takes one
/// tool only, so the shim stays away if it may yet find one in `OMP_TOOL_LIBRARIES`, or load Archer.
fn offer() -> *const Tool {
    // The runtime may write to it, so it cannot be a constant.
    let tool = || {
        Box::leak(Box::new(Tool {
            initialize,
            finalize,
            data: 0,
        }))
    };
    static THREAD_SANITIZER: LazySymbol = LazySymbol::new(c"__tsan_init", Search::First);
    let is_named = std::env::var_os("OMP_TOOL_LIBRARIES").is_some_and(|names| !names.is_empty());
    match checker::is_checking() && !is_named && THREAD_SANITIZER.address().is_none() {
        true => tool(),
        false => std::ptr::null(),
    }
}

pub(crate) fn detach_queued(event: Address, stream: Stream) {
    super::hip_calls::on(stream, |id| Step::DetachQueued(event.0, id));
}

/// Only those who wait for the task learn of the stream's work, if they can be told apart.
pub(crate) fn fulfilling(event: Address, is_llvms: bool) {
    match is_llvms && ompt::reports_tasks() {
        true => FULFILLING.set(Some(event)),
        false => _ = step(Step::DetachFulfilled(event.0, 0)),
    }
}

pub(crate) fn fulfilled() {
    FULFILLING.set(None);
}

unsafe extern "C" fn initialize(look_up: LookUp, _host_device: c_int, _: Data) -> c_int {
    type SetCallback = unsafe extern "C" fn(c_int, *const ()) -> c_int;
    const ALWAYS: c_int = 5;
    // SAFETY: the standard gives these functions their types, and each callback has the type that
    // goes with its number.
    unsafe {
        let find = |name: &CStr| look_up(name.as_ptr());
        let set = std::mem::transmute::<Address, Option<SetCallback>>(find(c"ompt_set_callback"));
        let Some(set) = set else {
            return 0;
        };
        set(34, data_operation as *const ());
        let task_callbacks = [
            (3, parallel_begin as *const ()),
            (4, parallel_end as *const ()),
            (5, task_create as *const ()),
            (6, task_schedule as *const ()),
            (7, implicit_task as *const ()),
            (18, dependences as *const ()),
            (23, sync_region as *const ()),
        ];
        // With a wait unreported, tasks would seem to race.
        if task_callbacks.iter().all(|&(n, f)| set(n, f) == ALWAYS) {
            let get = find(c"ompt_get_task_info");
            ompt::set_task_source(std::mem::transmute::<Address, Option<GetTaskInfo>>(get));
        }
    }
    1
}

extern "C" fn finalize(_: Data) {
    // SAFETY: no function is given.
    unsafe { ompt::set_task_source(None) };
}

fn word(data: Data) -> u64 {
    data.map_or(0, Cell::get)
}

fn keep(data: Data, make: impl FnOnce() -> u64) {
    data.inspect(|data| data.set(guard::own_work(make).unwrap_or(0)));
}

extern "C" fn parallel_begin(_: Data, _: Address, team: Data, _: c_uint, _: c_int, _: Address) {
    keep(team, || step(Step::TeamBegan));
}

extern "C" fn parallel_end(team: Data, _: Data, _: c_int, _: Address) {
    guard::own_work(|| step(Step::TeamEnded(word(team))));
}

extern "C" fn implicit_task(point: c_int, team: Data, task: Data, _: c_uint, _: c_uint, _: c_int) {
    match point {
        BEGIN => keep(task, || step(Step::ImplicitTaskBegan { team: word(team) })),
        _ => drop(guard::own_work(|| step(Step::TaskCompleted(word(task))))),
    }
}

extern "C" fn task_create(
    parent: Data,
    _: Address,
    task: Data,
    flags: c_int,
    _: c_int,
    _: Address,
) {
    const TARGET: c_int = 8;
    const WAIT: c_int = 16;
    // Before version 20, LLVM marks a target task only as untied.
    const UNTIED: c_int = 1 << 28;
    if flags & WAIT != 0 {
        guard::own_work(|| {
            WAITS.try_with(|waits| waits.borrow_mut().push((word(parent), Vec::new())))
        });
    } else {
        let is_target = flags & (TARGET | UNTIED) != 0;
        keep(task, || {
            step(Step::TaskCreated {
                parent: word(parent),
                is_target,
            })
        });
    }
}

/// An `ompt_dependence_t`.
#[repr(C)]
struct Item {
    address: usize,
    kind: c_int,
}

unsafe extern "C" fn dependences(task: Data, first: *const Item, count: c_int) {
    // SAFETY: the runtime gives this many items.
    let items = (0..count as usize).map(|index| unsafe { &*first.add(index) });
    let dependence = |item: &Item| match (item.kind, item.address) {
        // A doacross loop reports its iterations here too.
        (5 | 6, _) => None,
        (_, 0 | usize::MAX) => Some(Dependence::AllMemory),
        (1, address) => Some(Dependence::In(address)),
        (_, address) => Some(Dependence::Out(address)),
    };
    guard::own_work(|| {
        let list: Vec<_> = items.filter_map(dependence).collect();
        match word(task) {
            _ if list.is_empty() => {}
            0 => {
                let _ =
                    WAITS.try_with(|waits| waits.borrow_mut().last_mut().map(|wait| wait.1 = list));
            }
            task => _ = step(Step::TaskDepends(task, list)),
        }
    });
}

extern "C" fn task_schedule(prior: Data, status: c_int, next: Data) {
    const COMPLETE: c_int = 1;
    const CANCEL: c_int = 3;
    const EARLY_FULFIL: c_int = 5;
    const LATE_FULFIL: c_int = 6;
    const WAIT_COMPLETE: c_int = 8;
    guard::own_work(|| {
        let (prior, next) = (word(prior), word(next));
        if matches!(status, EARLY_FULFIL | LATE_FULFIL | CANCEL) {
            FULFILLING
                .take()
                .map(|event| step(Step::DetachFulfilled(event.0, prior)));
        }
        if matches!(status, COMPLETE | CANCEL | LATE_FULFIL) {
            step(Step::TaskCompleted(prior));
        } else if status == WAIT_COMPLETE
            && let Ok(Some((task, list))) = WAITS.try_with(|waits| waits.borrow_mut().pop())
        {
            step(Step::TaskWaitedFor(task, list));
        }
        step(Step::TaskRuns(next));
    });
}

extern "C" fn sync_region(kind: c_int, point: c_int, _: Data, task: Data, _: Address) {
    const TASKWAIT: c_int = 5;
    const TASKGROUP: c_int = 6;
    const REDUCTION: c_int = 7;
    guard::own_work(|| match (kind, point) {
        (TASKGROUP, BEGIN) => _ = step(Step::GroupBegan(word(task))),
        (TASKWAIT, BEGIN) | (REDUCTION, _) => {}
        (TASKGROUP, _) => _ = step(Step::GroupEnded(word(task))),
        (TASKWAIT, _) => _ = step(Step::TaskWaitedForChildren(word(task))),
        (_, BEGIN) => enter_barrier(task),
        _ => leave_barrier(task),
    });
}

/// At a team's last barrier the runtime copies a worker's word to the place that it uses for waits
/// with `depend`, and aborts at that thread's next one unless the word is zero. Not every release
/// tells that barrier from the others, so the word is set aside in all of them.
fn enter_barrier(task: Data) {
    let Some(task) = task else { return };
    let _ = BARRIERS.try_with(|all| all.borrow_mut().push((task, task.take())));
}

fn leave_barrier(task: Data) {
    let Some(task) = task else { return };
    let Ok(Some((home, id))) = BARRIERS.try_with(|all| all.borrow_mut().pop()) else {
        return;
    };
    step(Step::BarrierEnded(id));
    if std::ptr::eq(task, home) {
        task.set(id);
    } else {
        // This is the copy, so the task is over, and its end will be reported without a word.
        step(Step::TaskCompleted(id));
    }
}

extern "C" fn data_operation(
    point: c_int,
    _: Data,
    _: Data,
    _: Data,
    kind: c_int,
    source: Address,
    _: OmpDevice,
    target: Address,
    device: OmpDevice,
    size: usize,
    _: Address,
) {
    const ALLOCATE: c_int = 1;
    const DELETE: c_int = 4;
    guard::own_work(|| match (kind, point) {
        (ALLOCATE, BEGIN) => ompt::note_block_report(),
        (ALLOCATE, _) => checker::llvm_allocated(target, size, device, source),
        (DELETE, BEGIN) => {
            checker::llvm_freeing(source);
        }
        _ => {}
    });
}
