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
        fill(|size| match map(size) {
            Some(plug) if plug > floor => {
                plugs.0.push((plug, size));
                true
            }
            below => {
                drop(Self(Vec::from_iter(below.map(|plug| (plug, size)))));
                false
            }
        });
        plugs
    }
}

/// Offers `plug` ever smaller sizes, each for as long as it finds a gap for one.
///
/// Another thread can open a gap of terabytes meanwhile, as it does by dropping its own plugs. That
/// would take hours to fill with pages, so after a long run of one size the next is larger again.
fn fill(mut plug: impl FnMut(usize) -> bool) {
    const LONG_RUN: usize = 64;
    let mut size = DISTANCE / 2;
    while size >= 4096 {
        size = match (0..LONG_RUN).all(|_| plug(size)) {
            true => size * 2,
            false => size / 2,
        };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_gap_that_opens_late_is_filled_in_few_steps() {
        let (mut gaps, mut late, mut steps) = (vec![7 << 12; 300], Some(DISTANCE), 0);
        fill(|size| {
            steps += 1;
            assert!(steps < 5000);
            gaps.extend(late.take_if(|_| size == 4096));
            let gap = gaps.iter_mut().find(|gap| **gap >= size);
            gap.map(|gap| *gap -= size).is_some()
        });
        assert_eq!((late, gaps.iter().sum()), (None, 0_usize));
    }
}
