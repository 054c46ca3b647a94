//! glibc's record of a loaded module.
//!
//! Only its first fields are public. The module's program headers, and the scopes in which its
//! references are looked up, come later, at offsets that differ between releases of glibc. Their
//! values for the executable are known from other sources, so the offsets are found by searching
//! the executable's record for those values.

use libc::{AT_ENTRY, AT_PHDR, Elf64_Ehdr, Elf64_Phdr, getauxval};
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

/// The public start of `struct link_map`.
#[repr(C)]
pub struct LinkMap {
    pub base: usize,
    pub path: *const c_char,
    pub dynamic: *const c_void,
    pub next: AtomicPtr<LinkMap>,
}

/// `struct r_debug`, which the loader keeps for debuggers.
#[repr(C)]
struct DebugInterface {
    version: c_int,
    executable: *const LinkMap,
    breakpoint: usize,
    state: c_int,
    loader_base: usize,
}

unsafe extern "C" {
    static _r_debug: DebugInterface;
}

/// The private fields from `l_phdr` to `l_searchlist`.
#[repr(C)]
struct Headers {
    first: *const Elf64_Phdr,
    entry: u64,
    count: u16,
    dynamic_count: u16,
    /// For the executable, this is the global scope.
    search_list: SearchList,
}

/// `struct r_scope_elem`: modules in the order in which they are searched.
#[repr(C)]
struct SearchList {
    modules: AtomicPtr<*const LinkMap>,
    count: AtomicU32,
}

/// The private fields from `l_scope_mem` to `l_scope`.
#[repr(C)]
struct Scopes {
    first_few: [*const SearchList; 4],
    capacity: usize,
    /// Ends with null. It points at `first_few` until those are too few.
    all: AtomicPtr<*const SearchList>,
}

/// Records have had from 1000 to 1300 bytes. The loader's own heap goes on after the executable's.
const SEARCHED_BYTES: usize = 1600;
const UNSEARCHED: usize = 0;
const NOT_FOUND: usize = 1;

/// The offset of a `T` in every record: the first at which the executable's has one that `fits`.
fn offset_of<T>(known: &AtomicUsize, fits: impl Fn(&T) -> bool) -> Option<usize> {
    if known.load(Relaxed) == UNSEARCHED {
        let mut offsets = (size_of::<LinkMap>()..SEARCHED_BYTES).step_by(align_of::<T>());
        // SAFETY: the bytes lie in the executable's record, and `T` is only numbers and pointers.
        let found = offsets.find(|&offset| fits(unsafe { LinkMap::executable().field(offset) }));
        known.store(found.unwrap_or(NOT_FOUND), Relaxed);
    }
    Some(known.load(Relaxed)).filter(|&offset| offset != NOT_FOUND)
}

impl LinkMap {
    /// The first of the list. It is never unloaded.
    pub fn executable() -> &'static Self {
        // SAFETY: the loader has set the pointer before any module's code runs.
        unsafe { &*_r_debug.executable }
    }

    pub fn is_the_loader(&self) -> bool {
        // SAFETY: the field is set once, before any module's code runs.
        self.base == unsafe { _r_debug.loader_base }
    }

    /// # Safety
    /// The record has a `T` at `offset`.
    unsafe fn field<T>(&self, offset: usize) -> &T {
        let address = std::ptr::from_ref(self).expose_provenance() + offset;
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::with_exposed_provenance(address) }
    }

    fn private_headers(&self) -> Option<&Headers> {
        static OFFSET: AtomicUsize = AtomicUsize::new(UNSEARCHED);
        let offset = offset_of(&OFFSET, |headers: &Headers| {
            // SAFETY: `getauxval` takes any number.
            let known = unsafe { (getauxval(AT_PHDR), getauxval(AT_ENTRY)) };
            (headers.first as u64, headers.entry) == known
        })?;
        // SAFETY: all records have one layout.
        Some(unsafe { self.field(offset) })
    }

    pub fn program_headers(&self) -> &[Elf64_Phdr] {
        // SAFETY: the loader keeps the headers for as long as the record. Without its fields,
        // the executable's are in the auxiliary vector, and a library starts with its ELF header.
        unsafe {
            let (first, count) = match self.private_headers() {
                Some(headers) => (headers.first, headers.count),
                None if std::ptr::eq(self, Self::executable()) => {
                    (getauxval(AT_PHDR) as _, getauxval(libc::AT_PHNUM) as u16)
                }
                None => {
                    let header = &*(self.base as *const Elf64_Ehdr);
                    ((self.base + header.e_phoff as usize) as _, header.e_phnum)
                }
            };
            match first.is_null() {
                true => &[],
                false => std::slice::from_raw_parts(first, count.into()),
            }
        }
    }

    /// The modules in which this one's references are looked up, in order. `None` if this glibc's
    /// records are not understood. The caller must compare the pointers with the list of loaded
    /// modules before it follows one, because `dlopen` may be changing the scopes.
    pub fn scope(&self) -> Option<Vec<*const Self>> {
        static OFFSET: AtomicUsize = AtomicUsize::new(UNSEARCHED);
        let global = &Self::executable().private_headers()?.search_list;
        let offset = offset_of(&OFFSET, |scopes: &Scopes| {
            std::ptr::eq(scopes.first_few[0], global) && scopes.capacity == scopes.first_few.len()
        })?;
        // SAFETY: all records have one layout. Each search list is a part of a loaded module's
        // record, and has `count` modules.
        unsafe {
            let scopes = &self.field::<Scopes>(offset).all;
            let modules = elements(scopes).flat_map(|list| {
                elements(&(*list).modules).take((*list).count.load(Acquire) as usize)
            });
            Some(modules.collect())
        }
    }
}

/// Whether `address`, which is in some module, is not in the executable. This calls no function,
/// so it also works while the executable, which may define any of them, has not been relocated.
pub fn is_in_a_library(address: usize) -> bool {
    // SAFETY: the pointer is null in an executable's own copy of the variable, until that has been
    // relocated. No module is unloaded before the caller's own has been relocated.
    let Some(executable) = (unsafe { _r_debug.executable.as_ref() }) else {
        return false;
    };
    // SAFETY: as above.
    let next = |link: &&LinkMap| unsafe { link.next.load(Acquire).as_ref() };
    let below = std::iter::successors(Some(executable), next).filter(|link| link.base <= address);
    (below.max_by_key(|link| link.base)).is_some_and(|link| !std::ptr::eq(link, executable))
}

/// The pointers of an array, up to the first null. `dlopen` frees an array that it has replaced by
/// a larger one, so an element counts only if the array is still in use after it has been read.
///
/// # Safety
/// `array` is null or points at an array, and no more elements are taken than that has.
unsafe fn elements<T>(array: &AtomicPtr<*const T>) -> impl Iterator<Item = *const T> {
    (0..).map_while(|index| {
        loop {
            let first = std::ptr::NonNull::new(array.load(Acquire))?;
            // SAFETY: the caller's promise.
            let element = unsafe { first.add(index).read_volatile() };
            if array.load(Acquire) == first.as_ptr() {
                return Some(element).filter(|element| !element.is_null());
            }
        }
    })
}
