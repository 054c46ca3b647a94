use crate::base::fork_local::{ForkLocal, lock};
use crate::base::ids::Address;
use crate::hip;
use crate::rocr::topology::{Memory, Topology};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Sizes, by base.
static REGISTERED: ForkLocal<Mutex<BTreeMap<Address, usize>>> = ForkLocal::new(Mutex::default);

/// After `hipHostRegister`.
pub fn note_registered(base: Address, size: usize) {
    lock(&REGISTERED).insert(base, size);
}

/// After `hipHostUnregister`.
pub fn forget_registered(base: Address) {
    lock(&REGISTERED).remove(&base);
}

/// `hipDeviceReset` drops HIP's records of such memory.
pub fn forget_all_registered() {
    lock(&REGISTERED).clear();
}

/// Where the registered memory that holds this address starts.
pub fn registered_base(address: Address) -> Option<Address> {
    let all = lock(REGISTERED.existing()?);
    let (&base, &size) = all.range(..=address).next_back()?;
    (address.0 - base.0 < size).then_some(base)
}

/// Whether the lock that starts at `base` may be a passing one of HIP's. A runtime that is not told
/// of a lock still copies rightly.
pub fn may_be_passing(base: Address) -> bool {
    hip::has_started() && registered_base(base) != Some(base)
}

/// ROCr's answer, with only the locks that last. A driver with shared virtual memory locks without
/// ROCr's keeping any record.
pub fn memory_at(topology: &Topology, address: Address) -> Memory {
    match topology.memory_at(address) {
        Memory::Locked(base) if may_be_passing(base) => Memory::Unknown,
        Memory::Unknown => registered_base(address).map_or(Memory::Unknown, Memory::Locked),
        memory => memory,
    }
}
