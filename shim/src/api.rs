//! The functions of `omphip.h`.
