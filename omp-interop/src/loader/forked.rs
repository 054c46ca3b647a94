//! The list of modules in a child of `fork`.
//!
//! glibc resets the lock of `dlopen` and `dladdr` there, but not that of `dl_iterate_phdr`, which
//! stays held for ever if another thread of the parent was inside.

use super::Module;
use libc::{Dl_info, Elf64_Ehdr, dl_phdr_info};
use std::ffi::{c_char, c_int, c_void};

/// The public start of `struct link_map`.
#[repr(C)]
struct Link {
    base: u64,
    name: *const c_char,
    dynamic: *const c_void,
    next: *const Link,
}

/// The start of `struct r_debug`.
#[repr(C)]
struct List {
    version: c_int,
    first: *const Link,
}

unsafe extern "C" {
    static _r_debug: List;
}

/// Shows `visit` each module in load order, until it returns true.
pub(super) fn walk(visit: &mut dyn FnMut(&Module<'_>) -> bool) {
    // SAFETY: this is the list that the loader keeps for debuggers, and that lazy binding trusts
    // as much. A module's mapping starts with its ELF header. Zeros are valid in both structures.
    unsafe {
        let mut next = _r_debug.first;
        while let Some(link) = next.as_ref() {
            next = link.next;
            let mut found: Dl_info = std::mem::zeroed();
            if libc::dladdr(link.dynamic, &raw mut found) == 0 {
                continue;
            }
            let header = found.dli_fbase.cast::<Elf64_Ehdr>();
            let info = dl_phdr_info {
                dlpi_addr: link.base,
                dlpi_name: link.name,
                dlpi_phdr: header.byte_add((*header).e_phoff as usize).cast(),
                dlpi_phnum: (*header).e_phnum,
                ..std::mem::zeroed()
            };
            if visit(&Module::new(&info)) {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_the_loader_lists() {
        let describe = |module: &Module<'_>| (module.path.to_owned(), module.span());
        let (mut listed, mut walked) = (Vec::new(), Vec::new());
        crate::loader::find_map(|module| -> Option<()> {
            listed.push(describe(module));
            None
        });
        walk(&mut |module| {
            walked.push(describe(module));
            // Another test may load a library meanwhile.
            walked.len() == listed.len()
        });
        assert!(listed.len() > 2);
        assert_eq!(walked, listed);
    }
}
