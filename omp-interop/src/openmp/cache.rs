//! Emptying the cache in which LLVM keeps freed blocks. AMD's builds keep blocks of up to 3 GiB.
//!
//! No routine does that. But when ROCr gives LLVM a null pointer, LLVM frees its cache and asks
//! again, and it prints nothing as long as ROCr has reported no error. So the shim asks OpenMP for a
//! size that no cached block has, and ROCr's hook answers first with null and then with a host page.

use super::ffi::Allocation;
use super::numbers;
use crate::base::ids::{Gpu, Place, Runtime};
use crate::base::thread::{self, Flush};
use crate::blocks::REGISTRY;

/// More than any GPU has, and so more than LLVM would keep.
pub const FLUSH_SIZE: usize = (1 << 40) + 1;

/// The running runtimes that may hold freed blocks.
pub fn runtimes() -> impl Iterator<Item = Runtime> {
    Runtime::all()
        .filter(|&runtime| runtime.description().caches_blocks && super::is_alive(runtime))
}

/// Without a cache, LLVM would report the null pointer as a failure.
fn is_turned_off() -> bool {
    let threshold = std::env::var("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD");
    threshold.is_ok_and(|text| text.trim().parse() == Ok(0_u64))
}

/// Has every runtime give ROCr the freed blocks that it keeps on `gpu`.
#[cold]
pub fn flush(gpu: Gpu) {
    let place = Place::Gpu(gpu);
    let flush_one = |runtime: Runtime| {
        // A device without blocks may not have been started.
        let mut blocks = REGISTRY.select(|block| block.runtime == runtime && block.place == place);
        blocks.retain(|block| block.life.is_live() && !block.is_global());
        blocks.first()?;
        let device = numbers::number_of(runtime, place)?;
        let allocate = || Allocation::new(runtime, FLUSH_SIZE, device);
        thread::setting(|thread| &thread.flush, Flush::Asked, allocate).map(drop)
    };
    if !is_turned_off() {
        runtimes().for_each(|runtime| _ = flush_one(runtime));
    }
}
