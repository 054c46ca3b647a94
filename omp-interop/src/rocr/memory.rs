//! Giving OpenMP's memory back to ROCr, and letting more GPUs reach it.

use super::Rocr;
use super::ffi::{self, Handle, HsaStatus, SUCCESS};
use crate::base::fork_local::{ForkLocal, Table, table};
use crate::base::ids::{Address, Place};
use crate::base::system::Reservation;
use crate::blocks::{Block, Event, Outcome, REGISTRY, Source, VRAM_PIECE};
use dashmap::Entry;
use std::sync::RwLock;

/// For each executable that OpenMP has destroyed, how many of its variables are still known.
/// HIP may have records of them, so the real destruction waits for the last.
static RETIRED: Table<Handle, usize> = table();

/// The addresses of the evicted blocks, by their bases.
static RESERVATIONS: Table<Address, Reservation> = table();

/// Write-locked between an eviction's free and its reservation.
static ADDRESSES: ForkLocal<RwLock<()>> = ForkLocal::new(RwLock::default);

/// Runs an allocation of ROCr's, which must not get the addresses of a block that is being evicted.
#[inline(always)]
pub fn beside_evictions<T>(allocate: impl FnOnce() -> T) -> T {
    let _addresses = REGISTRY.has_parked().then(|| ADDRESSES.read());
    allocate()
}

impl Rocr {
    /// Returns the memory to ROCr, if the event that gave `block` ended its life.
    pub fn give_back(&self, block: Outcome) -> HsaStatus {
        if !block.life.is_over() {
            return SUCCESS;
        }
        log::info!("released {}", *block);
        match block.source {
            _ if block.life.is_evicted => {
                RESERVATIONS.remove(&block.base);
                SUCCESS
            }
            // SAFETY: ROCr allocated it, and the registry gives out a finished block only once.
            Source::Pool(_) => unsafe { (self.next.pool_free)(block.base) },
            Source::Executable(executable) => self.forget_variable(executable),
        }
    }

    /// Has the executable destroyed once this many of its variables have been given back.
    ///
    /// # Safety
    /// OpenMP has asked for the executable to be destroyed, and it has that many variables.
    pub unsafe fn retire(&self, executable: Handle, variables: usize) {
        RETIRED.entry(executable).or_insert(variables);
    }

    fn forget_variable(&self, executable: Handle) -> HsaStatus {
        let Entry::Occupied(mut left) = RETIRED.entry(executable) else {
            return SUCCESS;
        };
        *left.get_mut() -= 1;
        if *left.get() > 0 {
            return SUCCESS;
        }
        left.remove();
        // SAFETY: OpenMP asked for this, and HIP has no record of anything in the executable.
        unsafe { (self.next.destroy)(executable) }
    }

    /// Frees the memory of a large parked block at once, although HIP still has a record of it. The
    /// addresses are then reserved, so that the record cannot come to describe other memory. Tells
    /// whether they were: another thread's `mmap` can take them between the two steps.
    pub fn evict(&self, block: &Block) -> Option<bool> {
        let block = REGISTRY.apply(block.base, Event::Evict)?;
        log::info!("evicted {}", *block);
        super::observers::announce_free(&block);
        let addresses = ADDRESSES.write();
        // SAFETY: OpenMP has freed the block, and an evicted one is neither reused nor freed again.
        unsafe { (self.next.pool_free)(block.base) };
        let reservation = Reservation::new(block.base, block.size.next_multiple_of(VRAM_PIECE));
        drop(addresses);
        let is_reserved = reservation.is_some();
        if let Some(reservation) = reservation {
            RESERVATIONS.insert(block.base, reservation);
        }
        Some(is_reserved)
    }

    /// Whether a freed allocation's addresses can be reserved, which eviction needs. ROCr can be
    /// set up to keep them for its next allocation. This tries it with host memory.
    pub fn unmaps_what_it_frees(&self) -> bool {
        const SIZE: usize = 2 * VRAM_PIECE;
        let mut base = Address::NULL;
        // SAFETY: `base` is a live local, and the memory is freed before anything has used it.
        let is_freed = self
            .topology
            .pool_in(Place::Host)
            .is_some_and(|pool| unsafe {
                (self.next.pool_allocate)(pool, SIZE, 0, &raw mut base) == SUCCESS
                    && (self.next.pool_free)(base) == SUCCESS
            });
        is_freed && Reservation::new(base, SIZE).is_some()
    }

    /// Lets `agents` reach `block`, beside those that can already. ROCr's own grant would replace
    /// the one before. `None` if ROCr does not know the memory.
    pub fn widen_access(&self, block: &Block, agents: &[Handle]) -> Option<HsaStatus> {
        let (allocation, mut union) = ffi::pointer_info(block.base)?;
        let granted = union.len();
        for agent in agents {
            if !union.contains(agent) {
                union.push(*agent);
            }
        }
        if union.len() == granted {
            return Some(SUCCESS);
        }
        // ROCr takes only the start of an allocation, which a variable is not.
        let base = if block.is_global() {
            allocation.base
        } else {
            block.base
        };
        let (count, no_flags) = (union.len() as u32, std::ptr::null());
        // SAFETY: the list has `count` agents, and ROCr checks them and the address.
        Some(unsafe { (self.next.allow_access)(count, union.as_ptr(), no_flags, base) })
    }
}
