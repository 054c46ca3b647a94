//! The shim as a tool of LLVM's OpenMP runtime, which is how it learns of tasks, and of blocks
//! that come from LLVM's cache and return to it.

use crate::checker::order::{Clock, Dependence};
use crate::checker::{self, races::with_order};
use omp_interop::base::fork_local::{Table, table};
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
    /// What a stream had done when it reached the event that this thread is now fulfilling.
    static FULFILLED_AFTER: Cell<Option<Clock>> = const { Cell::new(None) };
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

/// For each event of a `detach` clause that a stream will fulfil, the work that comes before it.
static DETACHED: Table<Address, Clock> = table();

pub(crate) fn detach_queued(event: Address, stream: Stream) {
    DETACHED.insert(event, super::hip_calls::work_on(stream));
}

/// Only those who wait for the task learn of the stream's work, if they can be told apart.
pub(crate) fn fulfilling(event: Address, is_llvms: bool) {
    let work = DETACHED
        .remove(&event)
        .map(|(_, work)| work)
        .unwrap_or_default();
    match is_llvms && ompt::reports_tasks() {
        true => FULFILLED_AFTER.set(Some(work)),
        false => with_order(|order| order.host_waited_for(&work)),
    }
}

pub(crate) fn fulfilled() {
    let _ = FULFILLED_AFTER.try_with(Cell::take);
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
    keep(team, || with_order(|order| order.team_began()));
}

extern "C" fn parallel_end(team: Data, _: Data, _: c_int, _: Address) {
    guard::own_work(|| with_order(|order| order.team_ended(word(team))));
}

extern "C" fn implicit_task(point: c_int, team: Data, task: Data, _: c_uint, _: c_uint, _: c_int) {
    match point {
        BEGIN => keep(task, || {
            with_order(|order| order.implicit_task_began(word(team)))
        }),
        _ => drop(guard::own_work(|| {
            with_order(|order| order.task_completed(word(task)))
        })),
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
            with_order(|order| order.task_created(word(parent), is_target))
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
            task => with_order(|order| order.task_depends(task, list)),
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
        with_order(|order| {
            if let (EARLY_FULFIL | LATE_FULFIL | CANCEL, Ok(Some(work))) =
                (status, FULFILLED_AFTER.try_with(Cell::take))
            {
                order.task_fulfilled_after(prior, &work);
            }
            match status {
                COMPLETE | CANCEL | LATE_FULFIL => order.task_completed(prior),
                WAIT_COMPLETE => {
                    if let Ok(Some((task, list))) = WAITS.try_with(|waits| waits.borrow_mut().pop())
                    {
                        order.task_waited_for(task, &list);
                    }
                }
                _ => {}
            }
            order.task_runs(next);
        });
    });
}

extern "C" fn sync_region(kind: c_int, point: c_int, _: Data, task: Data, _: Address) {
    const TASKWAIT: c_int = 5;
    const TASKGROUP: c_int = 6;
    const REDUCTION: c_int = 7;
    let task = word(task);
    guard::own_work(|| match (kind, point) {
        (TASKGROUP, BEGIN) => with_order(|order| order.task_group_began(task)),
        (_, BEGIN) | (REDUCTION, _) => {}
        (TASKGROUP, _) => with_order(|order| order.task_group_ended(task)),
        (TASKWAIT, _) => with_order(|order| order.task_waited_for_children(task)),
        _ => with_order(|order| order.barrier_ended(task)),
    });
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
