//! Giving OpenMP's memory back to ROCr, and letting more GPUs reach it.

use super::Rocr;
use super::ffi::{self, Handle, HsaStatus, SUCCESS};
use crate::base::fork_local::{Table, table};
use crate::blocks::{Block, Outcome, Source};
use dashmap::Entry;

/// For each executable that OpenMP has destroyed, how many of its variables are still known.
/// HIP may have records of them, so the real destruction waits for the last.
static RETIRED: Table<Handle, usize> = table();

impl Rocr {
    /// Returns the memory to ROCr, if the event that gave `block` ended its life.
    pub fn give_back(&self, block: Outcome) -> HsaStatus {
        if !block.life.is_over() {
            return SUCCESS;
        }
        log::info!("released {}", *block);
        match block.source {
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
