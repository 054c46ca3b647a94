//! Generates `omphip.h` from the Rust source of the public API.
