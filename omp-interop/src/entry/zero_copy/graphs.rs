//! Graph nodes on zero-copy maps. HIP looks a node's pointers up at every launch, when nobody
//! vouches for them, so the node must be one that works on pageable memory.

use super::ends::{Ends, Route};
use super::{Action, Call};
use crate::entry::detours::{Forward, host_copies};
use crate::entry::wrapper::Operands;
use crate::hip::params::Copy3D;
use crate::hip::{CopyKind, Status};
use std::any::Any;
use std::cell::Cell;
use std::mem::MaybeUninit;

/// # Safety
/// As for [`super::transfer`].
pub(super) unsafe fn node(
    action: Action,
    operands: Operands<'_>,
    call: Call<'_>,
    forward: Forward<'_>,
) -> Status {
    let (Action::Add(_, transfer) | Action::Set(.., transfer)) = action else {
        return forward();
    };
    let ends = Ends::examine(transfer, operands);
    let on_host = ends.as_ref().and_then(|ends| match ends.route {
        Route::Host(transfer) => Some(transfer),
        _ => None,
    });
    let as_hips_node = || match on_host.is_none() && ends.as_ref().is_some_and(Ends::has_map) {
        true => call(Some(&Undirected::new())),
        false => forward(),
    };
    let is_beyond_hip = ends.as_ref().is_some_and(Ends::is_beyond_graphs);
    // SAFETY: the caller vouches for the handles, and the CPU can use the ends of `on_host`.
    unsafe {
        match (action, on_host) {
            (Action::Add((out, graph, after, count), _), Some(transfer)) if is_beyond_hip => {
                host_copies::add_node(out, graph, after, count, transfer)
            }
            (Action::Set(executable, node, _), _) => {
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

/// `argument`, with any direction in it replaced if there is a `request`.
///
/// # Safety
/// An argument that points at a `Copy3D` is null or valid.
#[inline]
pub unsafe fn undirected<T: Any>(mut argument: T, request: Option<&Undirected>) -> T {
    let (any, Some(Undirected(room))): (&mut dyn Any, _) = (&mut argument, request) else {
        return argument;
    };
    if let Some(kind) = any.downcast_mut::<CopyKind>() {
        *kind = CopyKind::DEFAULT;
    } else if let Some(params) = any
        .downcast_mut::<*const Copy3D>()
        .filter(|it| !it.is_null())
    {
        // SAFETY: the caller vouches for the pointer, and the structure is plain data.
        let mut changed = unsafe { params.read() };
        changed.kind = CopyKind::DEFAULT;
        room.set(MaybeUninit::new(changed));
        *params = room.as_ptr().cast();
    }
    argument
}
