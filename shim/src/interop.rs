//! The `omp interop` entry points.
