//! HIP's records of OpenMP's blocks, which are allocations from a private pool on each device.
//!
//! To remove one takes a barrier on a private stream, and no wait for the program's work.

use super::runtimes::Runtimes;
use crate::base::ids::{Address, HipDevice};
use crate::hip::{Status, Stream};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

pub struct Records<Pool> {
    pools: BTreeMap<HipDevice, Pool>,
    streams: BTreeMap<HipDevice, Stream>,
    /// At most one at a time, because HIP waits for a pool's earlier frees when memory is short.
    removal: Option<Removal>,
}

/// A record that is on its way out.
#[derive(Clone, Copy)]
struct Removal {
    base: Address,
    device: HipDevice,
    /// False again when the pool has handed the allocation to an adoption.
    is_freed: bool,
}

impl<Pool> Default for Records<Pool> {
    fn default() -> Self {
        let (pools, streams, removal) = Default::default();
        Self {
            pools,
            streams,
            removal,
        }
    }
}

impl<Pool> Records<Pool> {
    /// Has HIP allocate `size` bytes for `device`. `own` is the stream of the program's call.
    pub fn allocate(
        &mut self,
        hip: &impl Runtimes<Pool = Pool>,
        device: HipDevice,
        size: usize,
        own: Option<Stream>,
    ) -> Result<Address, Status> {
        // HIP wants a stream. The null one is made to wait for the others whenever it is named, and
        // a private one takes a queue, so each is used only where the call brings none.
        let stream = match own.filter(|&stream| !hip.is_capturing(stream)) {
            Some(stream) => stream,
            None if own.is_none() && !hip.has_streams() => Stream::NULL,
            None => self.stream(hip, device)?,
        };
        let given = hip.allocate(self.pool(hip, device)?, size, stream)?;
        match &mut self.removal {
            Some(removal) if removal.is_freed && removal.base == given => {
                removal.is_freed = false;
                hip.allocate(self.pool(hip, device)?, size, stream)
            }
            _ => Ok(given),
        }
    }

    /// The record that is on its way out.
    pub fn in_removal(&self) -> Option<Address> {
        self.removal.map(|removal| removal.base)
    }

    /// There is no other removal.
    pub fn begin_removal(&mut self, base: Address, device: HipDevice) {
        let is_freed = false;
        self.removal = Some(Removal {
            base,
            device,
            is_freed,
        });
    }

    /// Takes the removal as far as it goes without a wait, and tells whether the record is gone.
    pub fn advance_removal(&mut self, hip: &impl Runtimes<Pool = Pool>) -> Result<bool, Status> {
        let Some(mut removal) = self.removal.take() else {
            return Ok(true);
        };
        let Removal { base, device, .. } = removal;
        if !removal.is_freed {
            // A GPU can be too full for another queue.
            let stream = self.stream(hip, device).unwrap_or(Stream::NULL);
            match hip.free(self.pool(hip, device)?, base, stream) {
                Err(Status::CAPTURE_UNSUPPORTED) => {}
                freed => removal.is_freed = freed.map(|()| true)?,
            }
        }
        let is_gone = removal.is_freed && hip.trim(self.pool(hip, device)?);
        self.removal = Some(removal).filter(|_| !is_gone);
        Ok(is_gone)
    }

    pub fn trim(&self, hip: &impl Runtimes<Pool = Pool>) {
        self.pools.values().for_each(|pool| _ = hip.trim(pool));
    }

    /// `hipDeviceReset` has destroyed the device's pool and stream.
    pub fn forget(&mut self, device: HipDevice) {
        self.pools.remove(&device);
        self.streams.remove(&device);
        self.removal = self.removal.filter(|removal| removal.device != device);
    }

    /// It is made on first use.
    pub fn pool(
        &mut self,
        hip: &impl Runtimes<Pool = Pool>,
        device: HipDevice,
    ) -> Result<&mut Pool, Status> {
        Ok(match self.pools.entry(device) {
            Entry::Occupied(pool) => pool.into_mut(),
            Entry::Vacant(none) => none.insert(hip.new_pool(device)?),
        })
    }

    fn stream(&mut self, hip: &impl Runtimes, device: HipDevice) -> Result<Stream, Status> {
        Ok(match self.streams.entry(device) {
            Entry::Occupied(stream) => *stream.get(),
            Entry::Vacant(none) => *none.insert(hip.new_stream(device)?),
        })
    }
}
