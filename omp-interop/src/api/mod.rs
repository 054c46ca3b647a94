//! The public functions of `omphip.h`.
