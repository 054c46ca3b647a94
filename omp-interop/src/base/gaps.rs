//! Keeping the shim's own mappings out of the program's way.
//!
//! ROCr takes a block's addresses from `mmap`, with 2 MiB to spare for alignment, and the kernel
//! fills the highest gap that fits. A thread's stack or a queue that landed in the spare addresses
//! beside a block would keep the next block of that size from getting its place.

use super::ids::Address;
use super::kernel;

/// Far more than any job maps, so that what lies below is never reached.
const DISTANCE: usize = 1 << 42;

/// While this lasts every gap is taken, so new mappings land far below the others. It holds no memory.
pub struct Plugs(Vec<(Address, usize)>);

impl Plugs {
    /// Does nothing where the process's addresses are limited.
    pub fn everywhere() -> Self {
        let mut plugs = Self(Vec::new());
        let Some(floor) = is_unlimited().then(|| map(DISTANCE)).flatten() else {
            return plugs;
        };
        plugs.0.push((floor, DISTANCE));
        // In the kernel's legacy layout addresses rise, and the loop below would take them all.
        let next = Self(Vec::from_iter(map(DISTANCE).map(|next| (next, DISTANCE))));
        if next.0.first().is_none_or(|&(next, _)| next > floor) {
            return plugs;
        }
        drop(next);
        for size in (12..DISTANCE.ilog2()).rev().map(|bits| 1 << bits) {
            while let Some(plug) = map(size) {
                if plug < floor {
                    drop(Self(vec![(plug, size)]));
                    break;
                }
                plugs.0.push((plug, size));
            }
        }
        plugs
    }
}

impl Drop for Plugs {
    fn drop(&mut self) {
        for &(base, size) in &self.0 {
            // SAFETY: `map` made the mapping, and nothing can have used it.
            unsafe { kernel::unmap(base.0, size) };
        }
    }
}

fn map(size: usize) -> Option<Address> {
    kernel::map(size, libc::PROT_NONE).map(Address)
}

fn is_unlimited() -> bool {
    rustix::process::getrlimit(rustix::process::Resource::As)
        .current
        .is_none()
}
