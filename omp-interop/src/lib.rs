//! Makes HIP keep its own records of the GPU memory that OpenMP owns.
//!
//! [`rocr`] sees OpenMP's blocks and enters them in [`blocks`]. A wrapped HIP call passes
//! through [`call`], which has [`adopt`] make HIP build a record around each block that it
//! names. [`park`] takes the records away again when that is safe.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("omphip supports Linux on x86-64 only");

pub mod adopt;
pub mod api;
pub mod blocks;
pub mod call;
mod completion;
pub mod detours;
pub mod diag;
pub mod hip;
pub mod ids;
pub mod loader;
pub mod openmp;
pub mod park;
pub mod process;
pub mod rocr;
pub mod settings;
pub mod status;
pub mod streams;
pub mod watch;
