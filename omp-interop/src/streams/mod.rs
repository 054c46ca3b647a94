//! HIP streams for `omp interop`, and OpenMP events that streams fulfil.
