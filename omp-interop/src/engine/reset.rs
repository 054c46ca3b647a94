//! `hipDeviceReset`, which destroys a device's pools and streams, and the records in those pools.

use super::runtimes::{engine, records};
use super::{devices, eager, releaser};
use crate::blocks::{Block, Change, REGISTRY, Stage};
use crate::hip::{self, HipScope, Status, Version, ffi};
use crate::rocr;

/// Makes the program's call with `reset`.
pub fn around(reset: &dyn Fn() -> Status) -> Status {
    super::pins::forget_all_registered();
    let Ok(device) = ffi::current_device() else {
        return reset();
    };
    let is_reset = |block: &Block| devices::recording(block.place) == Some(device);
    if hip::version().is_some_and(Version::reset_may_keep_records)
        && let Ok(scope) = HipScope::begin()
    {
        for block in REGISTRY.select(is_reset) {
            match block.life.stage {
                Stage::Adopted => engine(&scope).remove(&block, Change::Reset),
                Stage::Parked => engine(&scope).remove(&block, Change::Release),
                _ => continue,
            };
        }
    }
    let mut records = records();
    let status = reset();
    if status != Status::SUCCESS {
        return status;
    }
    records.forget(device);
    // HIP has freed most of the memory too, which the hook has seen. A graph can delay that.
    for block in REGISTRY.select(is_reset) {
        if let Some((rocr, block)) = rocr::running().zip(REGISTRY.apply(block.base, Change::Reset))
        {
            rocr.give_back(block);
        }
        releaser::disown(block.base);
    }
    drop(records);
    eager::adopt_again();
    status
}
