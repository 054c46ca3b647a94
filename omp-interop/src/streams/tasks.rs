//! Tasks and dependences in LLVM's host runtime, through the calls that clang itself emits.

use super::detach::{Detach, LIBOMP};
use crate::base::ids::Address;
use crate::entry::guard;
use crate::loader::{LazySymbol, Search};
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;

/// A `kmp_depend_info`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dependence {
    address: Address,
    length: usize,
    kind: u8,
}

impl Dependence {
    /// `depend(inout: *address)`.
    pub fn inout(address: Address) -> Self {
        Self {
            address,
            length: 1,
            kind: 3,
        }
    }
}

/// The start of a `kmp_task_t`, which has room for four more words.
#[repr(C)]
struct Header {
    shared: *mut Work,
    _rest: [usize; 4],
}

type Work = Box<dyn FnOnce()>;
type Entry = unsafe extern "C" fn(i32, *mut Header) -> i32;
type Allocate = unsafe extern "C" fn(Address, i32, i32, usize, usize, Entry) -> *mut Header;
type EventOf = unsafe extern "C" fn(Address, i32, *mut Header) -> Address;
type Submit = unsafe extern "C" fn(
    Address,
    i32,
    *mut Header,
    i32,
    *mut Dependence,
    i32,
    *mut Dependence,
) -> i32;
type Wait = unsafe extern "C" fn(Address, i32, i32, *mut Dependence, i32, *mut Dependence);

const TIED: i32 = 1;
const DETACHABLE: i32 = 1 << 6;

/// The thread that has met a construct. It is of no use on another, and so is not `Send`.
#[derive(Clone, Copy)]
pub struct TaskContext {
    location: Address,
    thread: i32,
    allocate: Allocate,
    event_of: EventOf,
    submit: Submit,
    wait: Wait,
    on_this_thread: PhantomData<*const ()>,
}

impl TaskContext {
    /// `None` without LLVM's host runtime.
    ///
    /// # Safety
    /// These are the first two arguments of a call that clang emitted, and the result is used
    /// only until that call returns.
    pub unsafe fn new(location: Address, thread: i32) -> Option<Self> {
        const fn function(name: &'static CStr) -> LazySymbol {
            LazySymbol::new(name, Search::In(LIBOMP))
        }
        static ALLOCATE: LazySymbol = function(c"__kmpc_omp_task_alloc");
        static EVENT_OF: LazySymbol = function(c"__kmpc_task_allow_completion_event");
        static SUBMIT: LazySymbol = function(c"__kmpc_omp_task_with_deps");
        static WAIT: LazySymbol = function(c"__kmpc_omp_wait_deps");
        // SAFETY: the fields have the functions' types.
        unsafe {
            Some(Self {
                location,
                thread,
                allocate: ALLOCATE.get()?,
                event_of: EVENT_OF.get()?,
                submit: SUBMIT.get()?,
                wait: WAIT.get()?,
                on_this_thread: PhantomData,
            })
        }
    }

    /// Runs other tasks until those that `dependences` name have completed. The runtime merges
    /// the entries that repeat an address, which keeps the list's meaning.
    pub fn wait_for(self, dependences: &mut [Dependence]) {
        let (count, list) = (dependences.len() as i32, dependences.as_mut_ptr());
        // SAFETY: the promise made to `new`, and a list of that length.
        unsafe { (self.wait)(self.location, self.thread, count, list, 0, null_mut()) };
    }

    pub fn task(self) -> Task {
        self.task_with(TIED)
    }

    /// A task that completes only when the event has been fulfilled as well.
    pub fn detached_task(self) -> (Task, Detach) {
        let task = self.task_with(TIED | DETACHABLE);
        // SAFETY: the task is new and detachable, and libomp has made the event.
        let event =
            unsafe { Detach::new((self.event_of)(self.location, self.thread, task.header)) };
        (task, event.expect("libomp has omp_fulfill_event"))
    }

    fn task_with(self, flags: i32) -> Task {
        let (own, shared) = (size_of::<Header>(), size_of::<Work>());
        // SAFETY: the promise made to `new`. The runtime aborts when it has no memory.
        let header =
            unsafe { (self.allocate)(self.location, self.thread, flags, own, shared, run) };
        Task {
            context: self,
            header,
        }
    }
}

/// A child of the encountering task, which waits for it from now on.
#[must_use]
pub struct Task {
    context: TaskContext,
    header: *mut Header,
}

impl Task {
    pub fn submit(self, dependences: &mut [Dependence], work: impl FnOnce() + Send + 'static) {
        let TaskContext {
            location,
            thread,
            submit,
            ..
        } = self.context;
        let (count, list) = (dependences.len() as i32, dependences.as_mut_ptr());
        // SAFETY: the task was allocated with room for `Work`, and is submitted once.
        unsafe {
            (*self.header).shared.write(Box::new(work));
            submit(location, thread, self.header, count, list, 0, null_mut());
        }
    }
}

unsafe extern "C" fn run(_thread: i32, task: *mut Header) -> i32 {
    // SAFETY: `submit` stored the work, and the runtime runs a tied task once.
    guard::caught(unsafe { (*task).shared.read() });
    0
}
