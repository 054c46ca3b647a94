//! HIP's records of OpenMP's blocks, which are allocations from a private pool on each device.
//!
//! To remove one takes a barrier on a private stream, and no wait for the program's work. The
//! stream has the lowest priority, because HIP shares hardware queues only within a priority.

use crate::base::fork_local::{ForkLocal, lock};
use crate::base::gaps::Plugs;
use crate::base::ids::{Address, HipDevice};
use crate::base::thread;
use crate::hip::pool::Pool;
use crate::hip::{HipScope, Status, Stream, ffi};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub struct Records {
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

static RECORDS: ForkLocal<Mutex<Records>> = ForkLocal::new(Mutex::default);

/// Whether the program may have a stream beside the null one.
static HAS_STREAMS: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn note_stream() {
    if !HAS_STREAMS.load(Relaxed) {
        HAS_STREAMS.store(true, Relaxed);
    }
}

pub fn get() -> MutexGuard<'static, Records> {
    lock(&RECORDS)
}

impl Records {
    /// Has HIP allocate `size` bytes for `device`. `own` is the stream of the program's call.
    pub fn allocate(
        &mut self,
        scope: &HipScope,
        device: HipDevice,
        size: usize,
        own: Option<Stream>,
    ) -> Result<Address, Status> {
        // HIP wants a stream. The null one is made to wait for the others whenever it is named, and
        // a private one takes a queue, so each is used only where the call brings none.
        let stream = match own.filter(|stream| !stream.is_capturing()) {
            Some(stream) => stream,
            None if own.is_none() && !HAS_STREAMS.load(Relaxed) => Stream::NULL,
            None => self.stream(scope, device)?,
        };
        let given = self.pool(scope, device)?.allocate(scope, size, stream)?;
        match &mut self.removal {
            Some(removal) if removal.is_freed && removal.base == given => {
                removal.is_freed = false;
                self.pool(scope, device)?.allocate(scope, size, stream)
            }
            _ => Ok(given),
        }
    }

    /// HIP 7 refuses to make a pool while a blocking stream is being captured.
    pub fn make_pools(&mut self, scope: &HipScope) {
        for device in (0..ffi::device_count()).map(HipDevice) {
            let _ = self.pool(scope, device);
        }
    }

    /// The record that is on its way out.
    pub fn in_removal(&self) -> Option<Address> {
        self.removal.map(|removal| removal.base)
    }

    /// There is no other removal.
    pub fn begin_removal(&mut self, base: Address, device: HipDevice) {
        self.removal = Some(Removal {
            base,
            device,
            is_freed: false,
        });
    }

    /// Takes the removal as far as it goes without a wait, and tells whether the record is gone.
    pub fn advance_removal(&mut self, scope: &HipScope) -> Result<bool, Status> {
        let Some(mut removal) = self.removal.take() else {
            return Ok(true);
        };
        let Removal { base, device, .. } = removal;
        if !removal.is_freed {
            scope.set_device(device)?;
            // A GPU can be too full for another queue.
            let stream = self.stream(scope, device).unwrap_or(Stream::NULL);
            match self.pool(scope, device)?.free(scope, base, stream) {
                Err(Status::CAPTURE_UNSUPPORTED) => {}
                freed => removal.is_freed = freed.map(|()| true)?,
            }
        }
        let is_gone = removal.is_freed && self.pool(scope, device)?.trim(scope);
        self.removal = Some(removal).filter(|_| !is_gone);
        Ok(is_gone)
    }

    pub fn trim(&self, scope: &HipScope) {
        self.pools.values().for_each(|pool| _ = pool.trim(scope));
    }

    /// `hipDeviceReset` has destroyed the device's pool and stream.
    pub fn forget(&mut self, device: HipDevice) {
        self.pools.remove(&device);
        self.streams.remove(&device);
        self.removal = self.removal.filter(|removal| removal.device != device);
    }

    fn pool(&mut self, scope: &HipScope, device: HipDevice) -> Result<&Pool, Status> {
        Ok(match self.pools.entry(device) {
            Entry::Occupied(pool) => pool.into_mut(),
            Entry::Vacant(none) => none.insert(Pool::create(scope, device)?),
        })
    }

    fn stream(&mut self, scope: &HipScope, device: HipDevice) -> Result<Stream, Status> {
        Ok(match self.streams.entry(device) {
            Entry::Occupied(stream) => *stream.get(),
            Entry::Vacant(none) => {
                let _plugs = Plugs::everywhere();
                let create = || Stream::create_apart(scope, device);
                *none.insert(thread::setting(|thread| &thread.has_records, true, create)?)
            }
        })
    }
}
