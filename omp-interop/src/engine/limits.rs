//! How much may stay parked. This is arithmetic alone, and calls no runtime.

use crate::blocks::Usage;

/// The share of a GPU's memory that may be parked: small, because ranks share GPUs.
const VRAM_SHARE: usize = 32;
/// With less than this share of its memory free, a GPU keeps nothing parked. Other processes, and
/// some of ROCr's own allocations, cannot ask for it back.
const SCARCE_SHARE: usize = 8;
const HOST_LIMIT: usize = 256 << 20;

/// The memory of a place.
#[derive(Clone, Copy)]
pub enum Capacity {
    Host,
    /// `free` is `None` where ROCr cannot tell.
    Gpu {
        total: usize,
        free: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Keep,
    /// Release at the first moment at which that takes no wait.
    ReleaseSoon,
    /// The user's own limit has been passed, so the release is worth a wait.
    ReleaseNow,
}

/// `chosen` is `OMPHIP_PARK_LIMIT`.
pub fn judge(usage: Usage, capacity: Capacity, chosen: Option<usize>) -> Verdict {
    let limit = chosen.unwrap_or(match capacity {
        Capacity::Host => HOST_LIMIT,
        Capacity::Gpu {
            total,
            free: Some(free),
        } if free < total / SCARCE_SHARE => 0,
        Capacity::Gpu { total, .. } => total / VRAM_SHARE,
    });
    if chosen.is_some() && usage.bytes > limit {
        Verdict::ReleaseNow
    } else if usage.held > limit || usage.variables > 0 {
        // Nothing ever reuses the variables of an image that has been unloaded.
        Verdict::ReleaseSoon
    } else {
        Verdict::Keep
    }
}

/// Follows what is parked in one place from one `hipDeviceSynchronize` to the next.
#[derive(Default)]
pub struct Steps {
    last: Usage,
    repeats: u32,
}

impl Steps {
    /// How many like steps make a loop.
    const LOOP: u32 = 8;

    /// Tells whether the program keeps freeing the same small blocks before each of its waits. To
    /// release and adopt them in every step would cost more than their allocation does.
    pub fn is_in_a_loop(&mut self, usage: Usage) -> bool {
        let last = std::mem::replace(&mut self.last, usage);
        let is_repeat = usage.bytes == last.bytes && usage.last_ticket != last.last_ticket;
        self.repeats = match is_repeat && usage.in_large_blocks == 0 {
            true => self.repeats.saturating_add(1),
            false => 0,
        };
        self.repeats >= Self::LOOP
    }
}

/// Whether a request that has failed could succeed without the parked blocks.
pub fn could_fit(size: usize, usage: Usage, capacity: Capacity) -> bool {
    match capacity {
        _ if usage.variables > 0 => true,
        Capacity::Gpu {
            free: Some(free), ..
        } => size <= free + usage.held,
        Capacity::Gpu { total, free: None } => size <= total,
        Capacity::Host => true,
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    const MIB: usize = 1 << 20;

    fn gpu(free_mib: usize) -> Capacity {
        let (total, free) = (4096 * MIB, Some(free_mib * MIB));
        Capacity::Gpu { total, free }
    }

    fn usage(bytes: usize, held: usize) -> Usage {
        Usage {
            bytes,
            held,
            ..Usage::default()
        }
    }

    #[test]
    fn the_default_limit_counts_what_the_driver_holds_and_never_asks_for_a_wait() {
        assert_eq!(judge(usage(128 * MIB, 128 * MIB), gpu(3000), None), Keep);
        assert_eq!(judge(usage(MIB, 130 * MIB), gpu(3000), None), ReleaseSoon);
        assert_eq!(
            judge(usage(2000 * MIB, 2000 * MIB), gpu(2000), None),
            ReleaseSoon
        );
        assert_eq!(
            judge(usage(200 * MIB, 200 * MIB), Capacity::Host, None),
            Keep
        );
    }

    #[test]
    fn nothing_stays_on_a_nearly_full_gpu_or_of_an_unloaded_image() {
        assert_eq!(judge(usage(4096, 2 * MIB), gpu(511), None), ReleaseSoon);
        assert_eq!(judge(usage(0, 0), gpu(0), None), Keep);
        let variable = Usage {
            variables: 1,
            ..usage(4096, 0)
        };
        assert_eq!(judge(variable, gpu(4000), None), ReleaseSoon);
    }

    #[test]
    fn a_chosen_limit_waits_only_for_the_blocks_own_bytes() {
        assert_eq!(
            judge(usage(2 * MIB, 2 * MIB), gpu(4000), Some(MIB)),
            ReleaseNow
        );
        assert_eq!(
            judge(usage(4096, 2 * MIB), gpu(4000), Some(MIB)),
            ReleaseSoon
        );
        assert_eq!(
            judge(usage(900 * MIB, 900 * MIB), gpu(1), Some(1024 * MIB)),
            Keep
        );
    }

    #[test]
    fn a_loop_lasts_while_the_same_small_blocks_are_freed_in_every_step() {
        let mut steps = Steps::default();
        let mut step = |last_ticket, in_large_blocks| {
            steps.is_in_a_loop(Usage {
                last_ticket,
                in_large_blocks,
                ..usage(4096, 2 * MIB)
            })
        };
        assert_eq!((1..=20).position(|ticket| step(ticket, 0)), Some(8));
        assert!(step(10, 0) && !step(10, 0) && !step(11, 0));
        assert!((12..40).all(|ticket| !step(ticket, 4 * MIB)));
    }

    #[test]
    fn a_hopeless_request_is_not_worth_a_wait() {
        assert!(could_fit(150 * MIB, usage(100 * MIB, 100 * MIB), gpu(50)));
        assert!(!could_fit(151 * MIB, usage(100 * MIB, 100 * MIB), gpu(50)));
    }
}
