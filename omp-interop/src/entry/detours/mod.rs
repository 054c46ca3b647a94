//! The few wrapped calls that are more than adopted and forwarded. Each function takes
//! `forward`, which makes the program's call as it stands.

pub mod devices;
pub mod graphs;
pub mod host_copies;
mod host_nodes;
pub mod memory;
pub mod pinned;
pub mod symbols;

use crate::hip::Status;

pub type Forward<'a> = &'a dyn Fn() -> Status;
