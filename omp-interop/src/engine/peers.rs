//! Peer access to OpenMP's blocks.
//!
//! When the program enables it, HIP has ROCr map the peer's memory on the current GPU, but only the
//! memory that HIP has records of. A kernel needs no record, only the mapping. So the shim asks
//! ROCr for the same mapping of every block on that GPU, present and future, and adopts none.

use super::devices;
use crate::base::fork_local::{Table, table};
use crate::base::ids::{Address, Gpu, HipDevice, Place};
use crate::blocks::{Block, REGISTRY};
use crate::hip::{HipScope, ffi};
use crate::rocr::{self, ffi::Handle};

/// For each GPU, the agents that have been given access to its memory. HIP never takes a mapping
/// back, not even when peer access is disabled.
static READERS: Table<Gpu, Vec<Handle>> = table();

/// The program has enabled the current device's access to `peer`.
pub fn enable(peer: HipDevice) {
    if let Ok(scope) = HipScope::begin() {
        enable_in(&scope, peer);
    }
}

/// The same for a device's context. HIP's own call does nothing, and succeeds with any argument.
pub fn enable_context(peer: Address) {
    if let Ok(scope) = HipScope::begin() {
        let mut devices = (0..ffi::device_count()).map(HipDevice);
        let peer = devices.find(|&device| ffi::context_of(device) == Ok(peer));
        let is_reachable = |&peer: &HipDevice| ffi::can_access_peer(scope.saved_device(), peer);
        peer.filter(is_reachable)
            .map(|peer| enable_in(&scope, peer));
    }
}

fn enable_in(scope: &HipScope, peer: HipDevice) -> Option<()> {
    let (reader, owner) = (
        devices::gpu_of(scope, scope.saved_device())?,
        devices::gpu_of(scope, peer)?,
    );
    let agent = rocr::running()?.topology.gpu(reader)?.agent;
    let mut readers = READERS.entry(owner).or_default();
    if !readers.contains(&agent) {
        readers.push(agent);
        drop(readers);
        super::follow_blocks();
        let is_wanted = |block: &Block| block.place == Place::Gpu(owner) && block.life.is_live();
        REGISTRY.select(is_wanted).iter().for_each(grant_to_new);
    }
    Some(())
}

/// Gives the enabled peers of its GPU access to `block`.
pub(super) fn grant_to_new(block: &Block) {
    if let (Place::Gpu(gpu), Some(readers), Some(rocr)) =
        (block.place, READERS.existing(), rocr::running())
        && let Some(agents) = readers.get(&gpu).map(|agents| agents.clone())
    {
        rocr.widen_access(block, &agents);
    }
}

/// A grant by someone other than HIP has replaced the access to the memory at `address`.
#[cold]
pub fn restore(address: Address) {
    READERS
        .existing()
        .and_then(|_| REGISTRY.find(address))
        .inspect(grant_to_new);
}
