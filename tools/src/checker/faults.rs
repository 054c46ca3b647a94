//! What the address of a GPU memory fault is. This part works when the checker is off too.

use super::finding::{self, Finding};
use super::kernels::{Launched, Pointer};
use super::ledger::LedgerEntry;
use super::races::Operation;
use super::{queries, requirements, state};
use omp_interop::base::fork_local::{ForkLocal, lock};
use omp_interop::base::ids::{Address, Gpu, Place};
use omp_interop::base::messages::say;
use omp_interop::blocks::REGISTRY;
use omp_interop::rocr;
use omphip_common::report::Kind;
use std::collections::VecDeque;
use std::sync::Mutex;

const PAGE: usize = 4096;

/// ROCr rounds large blocks up to 2 MiB, so an overrun can go that far before it faults.
const FARTHEST_OVERRUN: usize = (2 << 20) + PAGE;

/// Smaller blocks are pieces of larger ones, and so seldom fault after they are freed.
const SMALLEST_REMEMBERED: usize = 1 << 20;
const MOST_REMEMBERED: usize = 1024;

#[derive(Clone, Copy)]
struct Allocation {
    base: Address,
    size: usize,
    place: Place,
    is_openmps: bool,
}

/// The latest large allocations, newest first. One that ROCr no longer knows has been freed.
static LARGE: ForkLocal<Mutex<VecDeque<Allocation>>> = ForkLocal::new(Mutex::default);

/// Anyone has allocated from ROCr.
#[inline]
pub fn allocated(base: Address, size: usize, place: Place, is_openmps: bool) {
    #[cold]
    fn remember(allocation: Allocation) {
        let mut large = lock(&LARGE);
        large.truncate(MOST_REMEMBERED - 1);
        large.push_front(allocation);
    }
    if size >= SMALLEST_REMEMBERED {
        remember(Allocation {
            base,
            size,
            place,
            is_openmps,
        });
    }
}

/// A GPU has faulted somewhere in this page, and the runtime is about to abort.
pub fn explain(gpu: Gpu, page: Address) {
    let (what, cure, block) = cause(gpu, page);
    let message = format!("GPU {} touched the page at {page}, which is {what}", gpu.0);
    if !super::is_checking() {
        say!("gpu-fault: {message}");
        say!("  cure          {cure}");
        say!(
            "  Run the program under `omphip run --check` to see the kernel and the source lines."
        );
        return;
    }
    let record = block.and_then(|block| state::with(|s| s.ledger.find(block.base).cloned()));
    // The runtimes are not asked where a page is mapped: a thread that the fault has stopped may
    // hold their locks.
    let record =
        record.or_else(|| state::with(|s| s.ledger.mapped_from(page..page.plus(PAGE)).cloned()));
    finding::submit(with_suspect(gpu, page, message, cure, record));
}

/// What the page is, the cure, and the block that has to do with it.
fn cause(gpu: Gpu, page: Address) -> (String, &'static str, Option<Allocation>) {
    const OVERRUN: &str = "keep the kernel's indices inside the block, or allocate or map more";
    if page.0 < 16 * PAGE {
        let cure = "give the kernel a pointer that is not null; mapping a structure does not map \
                    what its members point to";
        return ("where a null pointer leads".into(), cure, None);
    }
    let locked =
        rocr::ffi::allocation_at(page).filter(|info| rocr::pageable::locked_base(info).is_some());
    if locked.is_some_and(|info| info.base != info.host_base) {
        let cure = "give kernels the address from hipHostGetDevicePointer";
        return (
            "registered host memory, which the GPU has at another address".into(),
            cure,
            None,
        );
    }
    if let Some(block) = live_at(page) {
        return match block.place == Place::Gpu(gpu) || queries::is_open_to(page, gpu) {
            true => {
                let cure = "do not write to constants or code";
                (format!("read-only, in {block}"), cure, Some(block))
            }
            false => {
                let cure = "run the kernel on the block's GPU, or enable peer access";
                (
                    format!("in {block}, closed to GPU {}", gpu.0),
                    cure,
                    Some(block),
                )
            }
        };
    }
    let mut below = (PAGE..=FARTHEST_OVERRUN).step_by(PAGE);
    let overrun = below.find_map(|distance| {
        let block = live_at(Address(page.0.checked_sub(distance)?))?;
        let excess = page.0.saturating_sub(block.base.0 + block.size);
        let what = match excess {
            0..PAGE => format!("just past the end of {block}"),
            _ => format!("{excess} bytes past the end of {block}"),
        };
        Some((distance == PAGE, (what, OVERRUN, Some(block))))
    });
    let above = live_at(page.plus(PAGE)).filter(|block| block.base == page.plus(PAGE));
    let is_host = queries::is_host_memory(page, true);
    match (overrun, freed_at(page).filter(|_| !is_host)) {
        (Some((true, (what, cure, block))), _) => match above {
            // Nothing says where in the page the access was.
            Some(above) => (format!("{what}, and just before {above}"), cure, block),
            None => (what, cure, block),
        },
        (_, Some(block)) => {
            let cure = "free or unmap the block after its last use";
            (
                format!("in {block}, which has been freed"),
                cure,
                Some(block),
            )
        }
        _ if is_host && requirements::has_unified_memory() => {
            let cure = "set HSA_XNACK=1, on a GPU and a kernel that support it, or remove that requirement";
            let what = "host memory: the program requires unified_shared_memory, and XNACK is off";
            (what.into(), cure, None)
        }
        _ if is_host => {
            let cure = "map the data, and give kernels its device address, from use_device_ptr, \
                        use_device_addr or omp_get_mapped_ptr";
            ("host memory that the GPU cannot reach".into(), cure, None)
        }
        _ if above.is_some() => (
            above
                .map(|it| format!("just before {it}"))
                .unwrap_or_default(),
            OVERRUN,
            above,
        ),
        (Some((false, overrun)), _) => overrun,
        (None, None) => {
            let cure = "look for a pointer that was never set or is stale, or a wild index";
            ("neither in nor near any block".into(), cure, None)
        }
    }
}

fn live_at(page: Address) -> Option<Allocation> {
    if let Some(block) = REGISTRY.find(page).filter(|block| block.life.is_live()) {
        return Some(Allocation {
            base: block.base,
            size: block.size,
            place: block.place,
            is_openmps: true,
        });
    }
    let (info, _) = rocr::ffi::pointer_info(page).filter(|(info, _)| info.kind != 0)?;
    Some(Allocation {
        base: info.base,
        size: info.bytes,
        place: rocr::running()?
            .topology
            .gpu_of(info.owner)
            .map_or(Place::Host, Place::Gpu),
        is_openmps: false,
    })
}

fn freed_at(page: Address) -> Option<Allocation> {
    let recorded = super::is_checking().then(|| state::with(|s| s.ledger.find(page).cloned()));
    if let Some(record) = recorded.flatten().filter(|record| record.freed.is_some()) {
        return Some(Allocation {
            base: record.base,
            size: record.size,
            place: record.place,
            is_openmps: record.runtime.is_some(),
        });
    }
    let large = lock(&LARGE);
    let holds_page = |block: &&Allocation| page.0.wrapping_sub(block.base.0) < block.size;
    large.iter().find(holds_page).copied()
}

/// The driver does not say which kernel faulted. The suspect is the latest on that GPU that was
/// given the block or the page, or else the latest of all.
fn with_suspect(
    gpu: Gpu,
    page: Address,
    message: String,
    cure: &str,
    block: Option<LedgerEntry>,
) -> Finding {
    let bytes = block
        .as_ref()
        .map_or(0..0, |block| block.base.0..block.end().0);
    let is_it = |pointer: &&Pointer| {
        bytes.contains(&pointer.address.0) || pointer.address.0 / PAGE == page.0 / PAGE
    };
    let was_given_it = |launch: &&Launched| launch.pointers.iter().any(|pointer| is_it(&pointer));
    let suspect = state::with(|state| {
        let mut on_gpu = state
            .kernels
            .recent
            .iter()
            .filter(|launch| launch.gpu == gpu);
        match on_gpu.clone().find(was_given_it) {
            Some(launch) => {
                let number = launch.pointers.iter().find(is_it)?.number;
                let position = number.map(|number| format!(", as argument {number}"));
                Some((
                    launch.operation.clone(),
                    format!("was given this memory{}", position.unwrap_or_default()),
                ))
            }
            None => Some((on_gpu.next()?.operation.clone(), "was launched".into())),
        }
    });
    let (operation, reason) = suspect.unzip();
    let unknown = || Operation::here("a kernel");
    let mut finding =
        (operation.unwrap_or_else(unknown)).finding(Kind::GpuFault, message, cure, block);
    let reason = reason.map(|reason| format!("it is the latest on this GPU that {reason}"));
    finding
        .facts
        .extend(reason.map(|reason| ("suspected as", reason)));
    finding
}

impl std::fmt::Display for Allocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let owner = if self.is_openmps { "OpenMP's" } else { "a" };
        let Self {
            size, base, place, ..
        } = self;
        write!(f, "{owner} block of {size} bytes at {base} on {place}")
    }
}
