//! The C symbols that `libomphip.so` exports. The logic is in `omp-interop` and `omphip-tools`.

#[macro_use]
mod export;

mod api;
mod constructs;
mod hip_variables;
mod interop;
mod openmp;
mod process;
mod table;
