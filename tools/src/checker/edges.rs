//! Makes a kernel's stray accesses show, with no memory beyond what a block has anyway.
//!
//! A block gets pages of its own, so that the GPU faults on either side of them. The rest of its last
//! page is filled with a value that is looked for when it is freed. A small block, which LLVM keeps
//! when it is freed, is then filled with that value too.

use super::finding;
use super::kernels::lessons::key_of;
use super::ledger::LedgerEntry;
use super::races::Operation;
use super::state;
use crate::gpu::memory;
use crate::report::stack;
use omp_interop::base::ids::{Address, Gpu, Place};
use omp_interop::base::published::Published;
use omphip_common::report::Kind;
use std::collections::BTreeMap;

/// It is no number as a `float`, nor twice over as a `double`, so arithmetic passes it on.
pub const POISON: [u8; 4] = 0x7ffd_dead_u32.to_ne_bytes();

const PAGE: usize = 4096;

/// Pages of its own take a mapping of the kernel's, of which a process has about 65,000, and a
/// system call. So only this many blocks have them at a time, and the first few of each site.
const MOST_GUARDED: usize = 4096;
const MOST_OF_A_SITE: u32 = 64;
const LARGEST_POISONED: usize = 64 << 10;

#[derive(Default)]
pub struct Edges {
    of_site: BTreeMap<usize, u32>,
    /// The blocks that have been chosen, by their bases.
    guarded: BTreeMap<Address, Guarded>,
}

struct Guarded {
    gpu: Gpu,
    size: usize,
    is_filled: bool,
}

thread_local! {
    static IS_CHOSEN: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Whether the VRAM that this thread is about to take is to be guarded.
pub fn choose() -> bool {
    // In this mode ROCr 6.4's IPC handle is only an address, so UCX would go on using a freed block's pages.
    static HAS_BARE_HANDLES: Published<bool> = Published::new();
    if *HAS_BARE_HANDLES
        .get_or_init(|| std::env::var_os("HSA_ENABLE_IPC_MODE_LEGACY").is_some_and(|it| it == "0"))
    {
        return false;
    }
    let site = key_of(&stack::capture());
    IS_CHOSEN.set(state::with(|state| {
        let edges = &mut state.edges;
        let count = edges.of_site.entry(site).or_default();
        *count = count.saturating_add(1);
        *count <= MOST_OF_A_SITE && edges.guarded.len() < MOST_GUARDED
    }));
    IS_CHOSEN.get()
}

pub fn allocated(base: Address, size: usize, place: Place) {
    if let (true, Place::Gpu(gpu)) = (IS_CHOSEN.replace(false), place) {
        let rest = base.0 + size..(base.0 + size).next_multiple_of(PAGE);
        let is_filled = !rest.is_empty() && memory::fill(gpu, rest, POISON).is_some();
        state::with(|state| {
            state.edges.guarded.insert(
                base,
                Guarded {
                    gpu,
                    size,
                    is_filled,
                },
            )
        });
    }
}

/// The block is being freed. It `is_kept` if its runtime may leave it with the GPU.
pub fn freeing(base: Address, is_kept: bool) {
    let Some(Guarded {
        gpu,
        size,
        is_filled,
    }) = state::with(|state| state.edges.guarded.remove(&base))
    else {
        return;
    };
    let rest = base.0 + size..(base.0 + size).next_multiple_of(PAGE);
    if is_filled
        && let Some(found) = memory::read(Place::Gpu(gpu), rest.clone())
        && let Some(last) = (rest.zip(found)).rposition(|(at, byte)| byte != POISON[at % 4])
        && let Some(block) = state::with(|state| state.ledger.find(base).cloned())
    {
        let given = state::with(|state| {
            let was_given_it = |address: Address| (base..=block.end()).contains(&address);
            let mut recent = state.kernels.recent.iter();
            Some(
                recent
                    .find(|it| {
                        it.pointers
                            .iter()
                            .any(|pointer| was_given_it(pointer.address))
                    })?
                    .operation
                    .clone(),
            )
        });
        let suspicion = given
            .as_ref()
            .map(|_| "it is the latest that was given the block");
        overrun(
            &given.unwrap_or_else(|| Operation::here("a kernel")),
            block,
            last + 1,
            suspicion,
        );
    }
    if is_kept && size <= LARGEST_POISONED {
        memory::fill(gpu, base.0..base.0 + size, POISON);
    }
}

/// A kernel has written as far as `excess` bytes past the block.
pub fn overrun(operation: &Operation, block: LedgerEntry, excess: usize, suspicion: Option<&str>) {
    excuse(block.base);
    let plural = if excess == 1 { "" } else { "s" };
    let message = format!(
        "{} writes up to {excess} byte{plural} past the end of a block",
        operation.subject()
    );
    let cure = "keep the kernel's indices inside the block, or allocate or map more";
    let mut finding = operation.finding(Kind::OutOfBounds, message, cure, Some(block));
    finding
        .facts
        .extend(suspicion.map(|reason| ("suspected as", reason.into())));
    finding::submit(finding);
}

/// An overrun of the block has been reported, so what it has left is no news.
pub fn excuse(base: Address) {
    state::with(|state| {
        state
            .edges
            .guarded
            .get_mut(&base)
            .map(|it| it.is_filled = false)
    });
}
