//! What the library and the command must agree on. Nothing in this crate prints or exits.

#![forbid(unsafe_code)]

pub mod fortran;
pub mod report;
pub mod runtimes;
pub mod settings;
pub mod suppressions;
pub mod text;
pub mod trace;
