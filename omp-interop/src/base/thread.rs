//! What the shim remembers about the calling thread.

use super::ids::{Address, Place};
use std::cell::Cell;
use std::time::Instant;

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
    /// answer for it without calling ROCr.
    pub announced: Cell<Option<Address>>,
    /// The shim is removing HIP's record of a block. A wrapped call that arrives meanwhile, passed
    /// on by another library's `hipFree`, is not the program's.
    pub is_releasing: Cell<bool>,
    /// A wrapper will try HIP's allocation again if it fails.
    pub will_retry: Cell<bool>,
    /// It will do so after it has made room, so ROCr need not be asked for what cannot fit now.
    pub is_tentative: Cell<bool>,
    /// The latest request of HIP's that ROCr refused.
    pub refused: Cell<Option<Request>>,
    pub flush: Cell<Flush>,
    /// A place, the parked bytes that a free last found it to have room for, and when.
    pub had_room: Cell<Option<(Place, usize, Instant)>>,
    /// The zero-copy maps of the wrapped call in progress, which HIP is told that it may use.
    pub vouched: Cell<[Option<Address>; 2]>,
    /// The program has been seen to call HIP on this thread.
    pub has_called_hip: Cell<bool>,
    /// Whether HIP or ROCr runs its callbacks on this thread, once that is known.
    pub runs_callbacks: Cell<Option<bool>>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            offer: Cell::new(Offer::Nothing),
            announced: Cell::new(None),
            is_releasing: Cell::new(false),
            will_retry: Cell::new(false),
            is_tentative: Cell::new(false),
            refused: Cell::new(None),
            flush: Cell::new(Flush::NotAsked),
            had_room: Cell::new(None),
            vouched: Cell::new([None; 2]),
            has_called_hip: Cell::new(false),
            runs_callbacks: Cell::new(None),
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
