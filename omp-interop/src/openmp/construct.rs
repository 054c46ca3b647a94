//! One call by which a compiler, or the program, has an OpenMP runtime work on a GPU.

use crate::base::ids::{OmpDevice, Runtime};

/// What an entry point is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Region,
    /// The start of `target data`, or `target enter data`. Under GCC, also `target exit data`.
    Map,
    Unmap,
    Update,
    /// `omp_target_memcpy`, and its `async` form.
    Copy,
    RectangleCopy,
    /// `omp_target_associate_ptr`.
    Associate,
}

pub struct Construct<'a> {
    name: &'static str,
    runtime: Runtime,
    entry: Entry,
    device: Option<OmpDevice>,
    arguments: &'a [usize],
}

impl<'a> Construct<'a> {
    /// # Safety
    /// The entry point `name` is being called with these arguments, and they are valid for it.
    pub unsafe fn new(
        name: &'static str,
        runtime: Runtime,
        entry: Entry,
        device: Option<OmpDevice>,
        arguments: &'a [usize],
    ) -> Self {
        Self {
            name,
            runtime,
            entry,
            device,
            arguments,
        }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn kind(&self) -> (Runtime, Entry) {
        (self.runtime, self.entry)
    }

    /// GCC has one entry point for `target enter data` and `target exit data`.
    pub fn exits_data(&self) -> bool {
        self.name == "GOMP_target_enter_exit_data" && self.arguments[5] & 2 != 0
    }

    /// As the compiler gives it, where it does.
    pub fn device(&self) -> Option<OmpDevice> {
        self.device
    }

    pub fn arguments(&self) -> &'a [usize] {
        self.arguments
    }
}
