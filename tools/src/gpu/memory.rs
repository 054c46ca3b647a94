//! Reads and writes a GPU's memory with its copy engine, and follows the program's copies there.

use super::rocr;
use super::signal::{self, Signal};
use omp_interop::base::fork_local::{ForkLocal, lock};
use omp_interop::base::ids::{Address, Gpu, Place};
use omp_interop::base::system;
use omp_interop::rocr::ffi::{self, Handle, HsaStatus, SUCCESS};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const STAGE_BYTES: usize = 1 << 20;

/// Pinned memory, with the host's agent.
#[derive(Default)]
struct Stage {
    memory: Option<(Address, Handle)>,
    /// The signal of a copy that did not end in time, and that may still use the memory.
    stuck: Option<Signal>,
}

static STAGE: ForkLocal<Mutex<Stage>> = ForkLocal::new(Mutex::default);

/// The target and the signal of each copy of the program's that may be in flight.
static COPIES: ForkLocal<Mutex<Vec<InFlight>>> = ForkLocal::new(Mutex::default);
type InFlight = (Range<usize>, Handle);
static HAS_COPIES: AtomicBool = AtomicBool::new(false);

pub(super) fn forget() {
    *lock(&STAGE) = Stage::default();
    lock(&COPIES).clear();
}

/// # Safety
/// `signal` exists until [`signal_ends`] is called for it.
pub unsafe fn copy_starts(target: Range<usize>, signal: Handle) {
    let mut copies = lock(&COPIES);
    // SAFETY: as for each earlier call.
    copies.retain(|&(_, signal)| !unsafe { signal::is_done(signal) });
    copies.push((target, signal));
    HAS_COPIES.store(true, Relaxed);
}

/// The signal is about to be destroyed, or set for other work.
#[inline]
pub fn signal_ends(signal: Handle) {
    if HAS_COPIES.load(Relaxed) {
        let mut copies = lock(&COPIES);
        copies.retain(|&(_, its)| its != signal);
        HAS_COPIES.store(!copies.is_empty(), Relaxed);
    }
}

/// The targets of the program's copies that have not ended.
pub fn copies_in_flight() -> Vec<Range<usize>> {
    let mut copies = lock(&COPIES);
    // SAFETY: the promise made to `copy_starts`.
    copies.retain(|&(_, signal)| !unsafe { signal::is_done(signal) });
    copies.iter().map(|(target, _)| target.clone()).collect()
}

/// `None` if that cannot be done now. A GPU's bytes must stay allocated meanwhile, or it faults.
pub fn read(place: Place, bytes: Range<usize>) -> Option<Vec<u8>> {
    let Place::Gpu(gpu) = place else {
        return Some(system::read_memory(Address(bytes.start), bytes.len()))
            .filter(|it| it.len() == bytes.len());
    };
    let (mut stage, mut content) = (lock(&STAGE), Vec::with_capacity(bytes.len()));
    for start in bytes.clone().step_by(STAGE_BYTES) {
        let (host, length) = (stage.ready()?, STAGE_BYTES.min(bytes.end - start));
        stage.copy(host, (Address(start), agent_of(gpu)?), length)?;
        // SAFETY: the copy has just filled these bytes of the stage.
        content.extend_from_slice(unsafe {
            std::slice::from_raw_parts(host.0.as_ptr().cast(), length)
        });
    }
    Some(content)
}

/// Fills bytes that nobody else uses with `word`. It does nothing while a copy of the program's
/// could hold this one up, because it would then land too late.
pub fn fill(gpu: Gpu, bytes: Range<usize>, word: [u8; 4]) -> Option<()> {
    (bytes.len() <= STAGE_BYTES && copies_in_flight().is_empty()).then_some(())?;
    let mut stage = lock(&STAGE);
    let host = stage.ready()?;
    for (offset, address) in bytes.clone().enumerate() {
        // SAFETY: the offset lies inside the stage, which no copy is using.
        unsafe {
            host.0
                .as_ptr()
                .cast::<u8>()
                .add(offset)
                .write(word[address % 4])
        };
    }
    stage.copy((Address(bytes.start), agent_of(gpu)?), host, bytes.len())
}

fn agent_of(gpu: Gpu) -> Option<Handle> {
    Some(omp_interop::rocr::running()?.topology.gpu(gpu)?.agent)
}

impl Stage {
    fn ready(&mut self) -> Option<(Address, Handle)> {
        self.stuck = self.stuck.take().and_then(|signal| signal.finish(false));
        self.memory = self.memory.or_else(allocate);
        self.memory.filter(|_| self.stuck.is_none())
    }

    fn copy(
        &mut self,
        to: (Address, Handle),
        from: (Address, Handle),
        length: usize,
    ) -> Option<()> {
        let signal = Signal::new()?;
        // SAFETY: this is the function's type. Of the host's memory it touches only the stage.
        let status = unsafe {
            rocr!(hsa_amd_memory_async_copy(to.0, to.1, from.0, from.1, length, 0_u32, Address::NULL, signal.handle()) -> HsaStatus)
        };
        (status? == SUCCESS).then_some(())?;
        self.stuck = signal.finish(true);
        self.stuck.is_none().then_some(())
    }
}

fn allocate() -> Option<(Address, Handle)> {
    let rocr = omp_interop::rocr::running()?;
    let (pool, mut base) = (rocr.topology.pool_in(Place::Host)?, Address::NULL);
    let agents: Vec<_> = rocr.topology.gpus.iter().map(|gpu| gpu.agent).collect();
    // SAFETY: `base` is a live local, and the list has as many agents as is said.
    let is_ready = unsafe {
        (rocr.next.pool_allocate)(pool, STAGE_BYTES, 0, &raw mut base) == SUCCESS
            && (rocr.next.allow_access)(
                agents.len() as u32,
                agents.as_ptr(),
                std::ptr::null(),
                base,
            ) == SUCCESS
    };
    is_ready.then(|| Some((base, ffi::allocation_at(base)?.owner)))?
}
