//! Makes HIP keep its own records of the GPU memory that OpenMP owns.
//!
//! The modules are layers, listed here from the top. Each imports only from those below it, which
//! `tests/layers.rs` checks.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("omphip supports Linux on x86-64 only");

// The C API.
pub mod api;

// `omp interop`, and OpenMP events that a HIP stream fulfils.
pub mod streams;

// Everything that the outside calls: start-up, wrapped calls and ROCr's hooks.
pub mod entry;

// The policy: what is adopted, parked and released, and when.
#[forbid(unsafe_code)]
pub mod engine;

// What tools are told.
#[forbid(unsafe_code)]
pub mod events;

// Calls into each runtime, behind safe functions. They hold no policy.
pub mod hip;
pub mod mpi;
pub mod openmp;
pub mod rocr;

// The modules of the process, and the registry of OpenMP's memory.
pub mod blocks;
pub mod loader;

pub mod base;
