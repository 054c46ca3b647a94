//! Everything that the outside calls: the loader, the program through its wrapped calls, and ROCr.
//!
//! Each entry passes through [`guard`], which starts the shim if need be, keeps a process that only
//! forwards away from the layers below, and catches panics.

pub mod constructs;
pub mod detours;
pub mod guard;
pub mod life;
pub mod look_up;
mod modules;
pub mod mpi;
pub mod passing;
mod rocr_environment;
mod rocr_hooks;
pub mod rocr_tool;
pub mod routines;
pub mod sanitizer;
mod start;
pub mod wrapper;
pub mod zero_copy;
