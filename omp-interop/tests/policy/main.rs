//! Adoption, release, completion and zero-copy maps, against a fake runtime.

mod completion;
mod fake;
mod lives;
mod zero_copy;
