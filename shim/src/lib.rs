//! The C symbols that `libomphip.so` exports. The logic is in `omp-interop`.

#[macro_use]
mod export;

mod api;
mod interop;
mod openmp;
mod start;
mod table;
