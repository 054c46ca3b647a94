//! Builds real programs and runs them on real ROCm stacks; see `docs/internals/testing.md`.

mod backtraces;
mod build;
mod cases;
mod comgr_cache;
mod cost;
mod directives;
mod hardware;
mod launch;
mod output;
mod point;
mod process;
pub mod product;
mod stack;
mod stop;
mod suite;
mod summary;
pub mod support;

pub use build::Build;
pub use cases::Ending;
pub use hardware::simulated;
pub use launch::Launch;
pub use output::Output;
pub use point::{Bar, Compiler};
pub use stack::{Stack, Version};
pub use stop::{Result, Stop};
pub use suite::Suite;
