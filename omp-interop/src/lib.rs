//! Makes HIP keep its own records of the GPU memory that OpenMP owns.
