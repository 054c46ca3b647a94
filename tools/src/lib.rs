//! The tools that listen to the core: the checker, the run report and the fault messages.
//!
//! The core never names them. It tells its events to [`listener::hear`], which the shim hands it.
//! The modules are layers, listed here from the top.

// Gives each of the core's events to the tools that want it.
pub mod listener;

// What only the checker needs to see: ROCr's queues and copies, and LLVM's constructs and tasks.
pub mod sources;

// Finds the program's mistakes.
#[forbid(unsafe_code)]
mod checker;

// The run report, and the delivery of findings.
#[forbid(unsafe_code)]
mod report;

// The checker's own use of the GPUs.
mod gpu;
