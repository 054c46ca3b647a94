//! The host nodes that stand in for fills and copies which HIP cannot put in a graph.
//!
//! Such a node only points to its [`Transfer`]. HIP copies the pointer into clones, parents and
//! executable graphs, and does not tell when the last copy is gone. So each of those holds the
//! transfers that it got, under its handle, until the program changes or destroys it.
//!
//! HIP also reads a host node only when a launch gets there, where it reads a fill or a copy at the
//! launch. So an executable graph with such nodes is changed or destroyed only between launches.

use super::Forward;
use crate::base::fork_local::{Table, lock, table};
use crate::base::ids::Address;
use crate::base::system::KeepErrno;
use crate::engine::completion;
use crate::events;
use crate::hip::transfer::Transfer;
use crate::hip::{Status, Stream, graph};
use std::collections::BTreeMap;
use std::ffi::c_uint;
use std::sync::{Arc, Condvar, Mutex};

crate::hip_functions! {
    fn hipStreamAddCallback(stream: Stream, function: unsafe extern "C" fn(Stream, Status, *const Launches), data: *const Launches, flags: c_uint);
}

/// `hipHostNodeParams`.
#[repr(C)]
pub struct Params {
    pub function: unsafe extern "C" fn(*const Transfer),
    pub data: *const Transfer,
}

impl Params {
    /// The node may run only while something holds `transfer`.
    pub fn of(transfer: &Arc<Transfer>) -> Self {
        unsafe extern "C" fn run(transfer: *const Transfer) {
            // SAFETY: the executable graph holds the transfer until this launch has ended. The
            // program asked for it, on memory that is the host's.
            unsafe { (*transfer).run() }
        }
        Self {
            function: run,
            data: Arc::as_ptr(transfer),
        }
    }
}

pub type Transfers = Vec<Arc<Transfer>>;

#[derive(Default)]
struct Holder {
    /// By the node that has them, or under [`ALL_NODES`].
    transfers: BTreeMap<Address, Transfers>,
    launches: Arc<Launches>,
}

/// The launches of one executable graph that have not ended.
#[derive(Default)]
struct Launches {
    count: Mutex<usize>,
    ended: Condvar,
}

pub const ALL_NODES: Address = Address::NULL;

/// By the handle of a node, of a clone or of an executable graph.
static HOLDERS: Table<Address, Holder> = table();

/// False in a process that has no such node, which is then spared all of this.
pub fn exist() -> bool {
    HOLDERS.existing().is_some_and(|it| !it.is_empty())
}

/// What a copy of `graph` needs. This calls HIP.
pub fn within(graph: Address) -> Transfers {
    let held = |handle| {
        let holder = HOLDERS.get(&handle)?;
        Some(Vec::from_iter(holder.transfers.values().flatten().cloned()))
    };
    let handles = exist().then(|| graph::handles_in(graph));
    (handles.into_iter().flatten().filter_map(held).flatten()).collect()
}

/// `node` of the holder `handle` now has `transfers`, and no others.
pub fn hold(handle: Address, node: Address, transfers: Transfers) {
    if node == ALL_NODES && exist() {
        HOLDERS.remove(&handle);
    }
    if !transfers.is_empty() {
        let mut holder = HOLDERS.entry(handle).or_default();
        holder.transfers.insert(node, transfers);
    }
}

/// Makes a call that gives `transfers` to `node` of the holder `handle`.
pub fn change(
    handle: Address,
    node: Address,
    transfers: Transfers,
    forward: Forward<'_>,
) -> Status {
    wait_for_launches(handle);
    let status = forward();
    if status == Status::SUCCESS {
        hold(handle, node, transfers);
    } else if !transfers.is_empty() {
        // An update that fails has changed the nodes before the bad one.
        let mut holder = HOLDERS.entry(handle).or_default();
        holder.transfers.entry(node).or_default().extend(transfers);
    }
    status
}

/// Makes a call that destroys `handles`.
pub fn destroy(handles: &[Address], forward: Forward<'_>) -> Status {
    if !exist() {
        return forward();
    }
    handles.iter().copied().for_each(wait_for_launches);
    // Once the call has been made, another thread may get the same handles.
    let holders: Vec<_> = handles.iter().filter_map(|it| HOLDERS.remove(it)).collect();
    let status = forward();
    if status != Status::SUCCESS {
        for (handle, holder) in holders {
            HOLDERS.insert(handle, holder);
        }
    }
    status
}

fn launches_of(executable: Address) -> Option<Arc<Launches>> {
    Some(HOLDERS.existing()?.get(&executable)?.launches.clone())
}

fn wait_for_launches(executable: Address) {
    if let Some(launches) = launches_of(executable)
        && *lock(&launches.count) > 0
    {
        let (Launches { count, ended }, _errno) = (&*launches, KeepErrno::new());
        events::waiting(|| drop(ended.wait_while(lock(count), |count| *count > 0)));
    }
}

/// `executable` has been launched on `stream`. Gives the launch's result.
pub fn note_launch(executable: Address, stream: Stream) -> Status {
    unsafe extern "C" fn end(_: Stream, _: Status, launches: *const Launches) {
        // SAFETY: this is called once with each count that `note_launch` gives away.
        let launches = unsafe { Arc::from_raw(launches) };
        *lock(&launches.count) -= 1;
        launches.ended.notify_all();
    }
    let Some(launches) = launches_of(executable) else {
        return Status::SUCCESS;
    };
    completion::unnoticed(|scope| {
        // A callback would break the capture.
        if stream.is_capturing() {
            return Ok(());
        }
        *lock(&launches.count) += 1;
        let launches = Arc::into_raw(launches);
        // SAFETY: HIP has just taken the stream, and a call that fails never runs the function.
        unsafe {
            hipStreamAddCallback(stream, end, launches, 0)
                .ok()
                .or_else(|status| {
                    end(stream, status, launches);
                    stream.wait(scope)
                })
        }
    })
}
