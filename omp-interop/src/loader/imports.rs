//! The words through which a module calls other modules' functions, mostly in its GOT.

use super::elf::{Relocation, Tables};
use super::module::Module;
use crate::base::kernel;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const R_X86_64_64: u32 = 1;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;
const PAGE: usize = 4096;

pub struct Import<'a> {
    module: Module<'a>,
    tables: Tables<'a>,
    relocation: &'a Relocation,
}

impl<'a> Module<'a> {
    pub fn imports(&self) -> impl Iterator<Item = Import<'a>> + use<'a> {
        let (module, tables) = (*self, self.tables());
        let holds_an_address = |relocation: &&Relocation| {
            matches!(
                relocation.kind,
                R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT
            ) && relocation.addend == 0
                && relocation.offset.is_multiple_of(8)
        };
        let relocations = tables.relocations().filter(holds_an_address);
        relocations.map(move |relocation| Import {
            module,
            tables,
            relocation,
        })
    }
}

impl<'a> Import<'a> {
    /// The symbol's name and version.
    pub fn symbol(&self) -> (&'a CStr, Option<&'a CStr>) {
        // SAFETY: the relocation came from these tables.
        unsafe { self.tables.symbol_of(self.relocation) }
    }

    pub fn name(&self) -> &'a CStr {
        // SAFETY: the relocation came from these tables.
        unsafe { self.tables.name_of(self.relocation) }
    }

    /// The address of the word itself.
    pub fn slot(&self) -> usize {
        self.module.base() + self.relocation.offset
    }

    fn word(&self) -> &'a AtomicUsize {
        // SAFETY: the relocation names an aligned word of the module. Lazy binding writes such
        // words whole too, while other threads jump through them.
        unsafe { AtomicUsize::from_ptr(self.slot() as *mut usize) }
    }

    /// The address that a call goes to.
    pub fn target(&self) -> usize {
        self.word().load(Relaxed)
    }

    /// Whether the loader will look the symbol up only at its first call. Until then the word
    /// points back into the module.
    pub fn is_unbound(&self) -> bool {
        self.relocation.kind == R_X86_64_JUMP_SLOT && self.module.holds(self.target())
    }

    /// Sends the module's calls to `target`. It does nothing where the word cannot be written.
    ///
    /// # Safety
    /// `target` is a function of the symbol's type, which stays loaded as long as the module.
    pub unsafe fn redirect(&self, target: usize) {
        let (slot, page) = (self.slot(), self.slot() / PAGE * PAGE);
        let is_writable = (self.module.segments(libc::PT_LOAD))
            .any(|(span, flags)| span.contains(&slot) && flags & libc::PF_W != 0);
        // The loader protects only the whole pages of this segment.
        let is_protected = (self.module.segments(libc::PT_GNU_RELRO))
            .any(|(span, _)| (span.start / PAGE..span.end / PAGE).contains(&(slot / PAGE)));
        // SAFETY: the page holds only data of the module, and stays readable.
        let protect = |access| unsafe { kernel::protect(page, PAGE, access) };
        if is_writable && (!is_protected || protect(libc::PROT_READ | libc::PROT_WRITE)) {
            self.word().store(target, Relaxed);
            if is_protected {
                protect(libc::PROT_READ);
            }
        }
    }
}
