//! What the shim remembers about the calling thread.

use super::ids::{Address, Place};
use std::cell::Cell;

/// A request for memory, as ROCr's allocation hook sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub place: Place,
    pub size: usize,
}

/// What the allocation hook is to do with HIP's next request on this thread.
#[derive(Clone, Copy)]
pub enum Offer {
    Nothing,
    /// Answer this request with the OpenMP block at this address.
    Block(Request, Address),
    /// Only note where the request goes.
    Probe(Option<Place>),
}

/// How far the emptying of an OpenMP runtime's cache has come; see `openmp::cache`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    NotAsked,
    Asked,
    /// The runtime has had its null pointer, and will ask again.
    Refused,
}

/// It has no destructor, so it also works in the destructors of a thread or of the process.
pub struct Thread {
    pub offer: Cell<Offer>,
    /// The block whose allocation or free is being repeated for an observer to see. The hooks
    /// answer for it, by its base and size, without calling ROCr.
    pub announced: Cell<Option<(Address, usize)>>,
    /// The shim is showing a release to another library's `hipFree`. A wrapped call that arrives
    /// meanwhile is not the program's.
    pub is_announcing: Cell<bool>,
    /// The thread has HIP's records locked, so it cannot wait for a release.
    pub has_records: Cell<bool>,
    /// A wrapper will make room and try again if HIP's allocation fails.
    pub will_retry: Cell<bool>,
    /// The latest request of HIP's that ROCr refused.
    pub refused: Cell<Option<Request>>,
    pub flush: Cell<Flush>,
    /// The wrapped call in progress is the shim's, in place of this one, which HIP would refuse.
    pub stands_in_for: Cell<Option<&'static str>>,
    /// The name of the call whose detour is running.
    pub in_detour_of: Cell<&'static str>,
    /// The zero-copy maps of the wrapped call in progress, which HIP is told that it may use.
    pub vouched: Cell<[Option<Address>; 2]>,
    /// The shim is asking HIP about an address, and HIP must go by its records alone.
    pub hides_rocrs_memory: Cell<bool>,
    /// The program has been seen to call HIP on this thread.
    pub has_called_hip: Cell<bool>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            offer: Cell::new(Offer::Nothing),
            announced: Cell::new(None),
            is_announcing: Cell::new(false),
            has_records: Cell::new(false),
            will_retry: Cell::new(false),
            refused: Cell::new(None),
            flush: Cell::new(Flush::NotAsked),
            stands_in_for: Cell::new(None),
            in_detour_of: Cell::new(""),
            vouched: Cell::new([None; 2]),
            hides_rocrs_memory: Cell::new(false),
            has_called_hip: Cell::new(false),
        }
    };
}

#[inline]
pub fn with<T>(work: impl FnOnce(&Thread) -> T) -> T {
    THREAD.with(work)
}

/// Gives one of the thread's fields another value while `work` runs.
pub fn setting<V: Copy, T>(
    field: fn(&Thread) -> &Cell<V>,
    value: V,
    work: impl FnOnce() -> T,
) -> T {
    struct Restore<V: Copy>(fn(&Thread) -> &Cell<V>, V);
    impl<V: Copy> Drop for Restore<V> {
        fn drop(&mut self) {
            with(|thread| self.0(thread).set(self.1));
        }
    }
    let _restore = Restore(field, with(|thread| field(thread).replace(value)));
    work()
}
