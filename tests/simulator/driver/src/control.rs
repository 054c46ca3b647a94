//! The functions of `simgpu.h`: counters, and holding kernels in flight.

use std::ffi::{c_int, c_uint};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::driver::Driver;
use crate::settings::{MAX_GPUS, Settings};

/// In the order of `enum simgpu_counter`.
#[derive(Clone, Copy)]
pub enum Counter {
    Dispatches,
    Barriers,
    SdmaTransfers,
    SdmaPackets,
    BytesRead,
    BytesWritten,
    QueuesCreated,
    VramInUse,
    KernelsHeld,
}

const COUNTERS: usize = Counter::KernelsHeld as usize + 1;
static COUNTS: [[AtomicU64; COUNTERS]; MAX_GPUS] =
    [const { [const { AtomicU64::new(0) }; COUNTERS] }; MAX_GPUS];
/// How many more kernels each GPU is to hold.
static TO_HOLD: [AtomicU64; MAX_GPUS] = [const { AtomicU64::new(0) }; MAX_GPUS];

impl Counter {
    pub fn add(self, gpu: usize, amount: u64) {
        COUNTS[gpu][self as usize].fetch_add(amount, SeqCst);
    }
}

/// Asked once for each kernel, when it reaches the head of its queue.
pub fn hold_this_kernel(gpu: usize) -> bool {
    TO_HOLD[gpu]
        .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1))
        .is_ok()
}

fn selected(gpu: c_int) -> Range<usize> {
    let gpus = Settings::get().gpus;
    match usize::try_from(gpu) {
        Ok(gpu) if gpu < gpus => gpu..gpu + 1,
        _ if gpu == -1 => 0..gpus,
        _ => crate::stop(format_args!(
            "there is no GPU {gpu}: SIMGPU_COUNT is {gpus}"
        )),
    }
}

#[unsafe(no_mangle)]
extern "C" fn simgpu_count(gpu: c_int, counter: c_uint) -> u64 {
    let counter = counter as usize;
    let count = |gpu: usize| match Driver::current() {
        Some(driver) if counter == Counter::VramInUse as usize => {
            driver.machine().memory.vram_in_use(gpu)
        }
        Some(driver) if counter == Counter::KernelsHeld as usize => {
            driver.machine().queues.kernels_held(gpu)
        }
        _ if counter < COUNTERS => COUNTS[gpu][counter].load(SeqCst),
        _ => crate::stop(format_args!("there is no counter {counter}")),
    };
    selected(gpu).map(count).sum()
}

#[unsafe(no_mangle)]
extern "C" fn simgpu_hold_kernels(gpu: c_int, kernels: u64) {
    for gpu in selected(gpu) {
        TO_HOLD[gpu].store(kernels, SeqCst);
    }
}

#[unsafe(no_mangle)]
extern "C" fn simgpu_release_kernels(gpu: c_int) {
    simgpu_hold_kernels(gpu, 0);
    if let Some(driver) = Driver::current() {
        selected(gpu).for_each(|gpu| driver.machine().queues.release_kernels(gpu));
        driver.wake_queues();
    }
}
