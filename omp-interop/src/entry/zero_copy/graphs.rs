//! Graph nodes on zero-copy maps. HIP looks a node's pointers up at every launch, when nobody
//! vouches for them, so the node must be one that works on pageable memory.

use super::Make;
use crate::base::ids::{Address, HipDevice};
use crate::engine::zero_copy::{Ends, Route};
use crate::entry::detours::{Forward, host_copies};
use crate::hip::call::{Decoded, NodeEdit};
use crate::hip::params::{Copy3D, Dim3, Pitched, Triple};
use crate::hip::{CopyKind, Status, Stream};
use std::cell::Cell;
use std::mem::MaybeUninit;

/// # Safety
/// As for [`super::transfer`].
pub(super) unsafe fn node(
    call: &Decoded<'_>,
    edit: NodeEdit,
    make: Make<'_>,
    forward: Forward<'_>,
) -> Status {
    let ends = super::ends_of(call);
    let on_host = ends.as_ref().and_then(|ends| match ends.route {
        Route::Host(transfer) => Some(transfer),
        _ => None,
    });
    let as_hips_node = || match on_host.is_none() && ends.as_ref().is_some_and(Ends::has_map) {
        true => make(Some(&Undirected::new())),
        false => forward(),
    };
    let is_beyond_hip = ends.as_ref().is_some_and(Ends::is_beyond_graphs);
    // SAFETY: the caller vouches for the handles, and the CPU can use the ends of `on_host`.
    unsafe {
        match (edit, on_host) {
            (NodeEdit::Add(out, graph, after, count), Some(transfer)) if is_beyond_hip => {
                host_copies::add_node(out, graph, after, count, transfer)
            }
            (NodeEdit::Set(executable, node), _) => {
                host_copies::set_node(executable, node, || on_host, &as_hips_node)
            }
            _ => as_hips_node(),
        }
    }
}

/// Asks for a call to be made with `hipMemcpyDefault`, and has room for its changed parameters.
pub struct Undirected(Cell<MaybeUninit<Copy3D>>);

impl Undirected {
    pub(super) fn new() -> Self {
        Self(Cell::new(MaybeUninit::uninit()))
    }
}

/// An argument of a wrapped function. Most are passed on as they are.
pub trait Argument: Copy {
    /// The same without any direction that it holds.
    ///
    /// # Safety
    /// It is valid for its function.
    #[inline(always)]
    unsafe fn undirected(self, _: &Undirected) -> Self {
        self
    }

    /// What it stands for in an `_spt` function.
    #[inline(always)]
    fn per_thread(self) -> Self {
        self
    }
}

impl<T> Argument for *const T {}
impl<T> Argument for *mut T {}

macro_rules! plain_arguments {
    ($($type:ty),*) => {$(impl Argument for $type {})*};
}
plain_arguments!(
    u8, u16, u32, u64, usize, i32, Address, HipDevice, Dim3, Pitched, Triple
);

impl Argument for Stream {
    #[inline(always)]
    fn per_thread(self) -> Self {
        self.or_per_thread()
    }
}

impl Argument for CopyKind {
    unsafe fn undirected(self, _: &Undirected) -> Self {
        Self::DEFAULT
    }
}

/// The parameters of a 3D copy, which hold a direction.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Directed(pub *const Copy3D);

impl Argument for Directed {
    unsafe fn undirected(self, Undirected(room): &Undirected) -> Self {
        if self.0.is_null() {
            return self;
        }
        // SAFETY: the caller vouches for the pointer, and the structure is plain data.
        let mut changed = unsafe { self.0.read() };
        changed.kind = CopyKind::DEFAULT;
        room.set(MaybeUninit::new(changed));
        Self(room.as_ptr().cast())
    }
}
