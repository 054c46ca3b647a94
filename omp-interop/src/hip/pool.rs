//! Memory pools of the shim's own. HIP can drop the record of a pool's allocation without waiting
//! for the device, which it cannot do for any other kind.

use super::{HipScope, Status, Stream};
use crate::base::ids::{Address, HipDevice};
use std::collections::BTreeSet;
use std::ffi::c_int;

/// `hipMemPoolProps`, with room for the fields that later releases have added.
#[repr(C)]
struct Properties {
    allocation_type: c_int,
    handle_types: c_int,
    location_type: c_int,
    device: HipDevice,
    rest: [u64; 16],
}

crate::hip_functions! {
    fn hipFreeAsync(address: Address, stream: Stream);
    fn hipMallocFromPoolAsync(out: *mut Address, size: usize, pool: Address, stream: Stream);
    fn hipMemPoolCreate(out: *mut Address, properties: &Properties);
    fn hipMemPoolGetAttribute(pool: Address, which: c_int, out: *mut u64);
    fn hipMemPoolTrimTo(pool: Address, bytes_to_keep: usize);
}

/// It lasts until its device is reset, and must be dropped then.
pub struct Pool {
    handle: Address,
    device: HipDevice,
    /// What it has handed out. HIP would free any other memory too, if it were asked to.
    allocations: BTreeSet<Address>,
}

impl Pool {
    pub fn create(_: &HipScope, device: HipDevice) -> Result<Self, Status> {
        const PINNED: c_int = 1;
        const FILE_DESCRIPTOR: c_int = 1;
        const ON_DEVICE: c_int = 1;
        // HIP 7 serves a pool that is not exportable from a virtual heap, and never asks ROCr.
        let properties = Properties {
            allocation_type: PINNED,
            handle_types: FILE_DESCRIPTOR,
            location_type: ON_DEVICE,
            device,
            rest: [0; _],
        };
        let mut pool = Address::NULL;
        // SAFETY: both are live locals, and the properties are at least as long as HIP's.
        unsafe { hipMemPoolCreate(&raw mut pool, &properties) }.ok()?;
        Ok(Self {
            handle: pool,
            device,
            allocations: BTreeSet::new(),
        })
    }

    /// Nothing is queued on `stream`, which HIP only notes. It must not be capturing.
    pub fn allocate(
        &mut self,
        _: &HipScope,
        size: usize,
        stream: Stream,
    ) -> Result<Address, Status> {
        let mut given = Address::NULL;
        // SAFETY: the pool exists, and `given` is a live local.
        unsafe { hipMallocFromPoolAsync(&raw mut given, size, self.handle, stream) }.ok()?;
        // HIP 5 reports a failure only so.
        if given.is_null() {
            return Err(Status::OUT_OF_MEMORY);
        }
        self.allocations.insert(given);
        Ok(given)
    }

    /// Queues one barrier on `stream`. Once that has passed, [`Self::trim`] drops the record.
    pub fn free(
        &mut self,
        scope: &HipScope,
        address: Address,
        stream: Stream,
    ) -> Result<(), Status> {
        self.allocations
            .get(&address)
            .ok_or(Status::INVALID_VALUE)?;
        scope.set_device(self.device)?;
        // SAFETY: the record is the pool's own, and ROCr's hook decides what becomes of the memory.
        unsafe { hipFreeAsync(address, stream) }.ok()?;
        self.allocations.remove(&address);
        Ok(())
    }

    /// Drops the freed allocations whose barriers have passed, and tells whether none is left.
    pub fn trim(&self, _: &HipScope) -> bool {
        const RESERVED: c_int = 5;
        const USED: c_int = 7;
        let (mut reserved, mut used) = (0, 0);
        // SAFETY: the pool exists, and both results are live locals of the attributes' type.
        unsafe {
            hipMemPoolTrimTo(self.handle, 0);
            hipMemPoolGetAttribute(self.handle, RESERVED, &raw mut reserved);
            hipMemPoolGetAttribute(self.handle, USED, &raw mut used);
        }
        reserved == used
    }
}
