//! A loaded module's dynamic tables, read in memory: its symbols, versions and relocations.

use libc::Elf64_Sym;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::null;

const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_SONAME: u64 = 14;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const DT_VERDEF: u64 = 0x6fff_fffc;
const DT_VERNEED: u64 = 0x6fff_fffe;
const STT_GNU_IFUNC: u8 = 10;
const SHN_UNDEF: u16 = 0;

/// The version index of a symbol that has no version.
const UNVERSIONED: u16 = 1;
/// Set in the version index of `name@version`, as opposed to the default `name@@version`.
pub const HIDDEN: u16 = 0x8000;

/// `Elf64_Dyn`.
#[repr(C)]
pub struct DynamicEntry {
    tag: u64,
    value: usize,
}

/// `Elf64_Rela`, with the two halves of `r_info` apart.
#[repr(C)]
pub struct Relocation {
    pub offset: usize,
    pub kind: u32,
    symbol: u32,
    pub addend: isize,
}

/// The start of a GNU hash table. A Bloom filter, the buckets and the chains follow.
#[repr(C)]
struct GnuHash {
    bucket_count: u32,
    first_symbol: u32,
    filter_words: u32,
    filter_shift: u32,
}

/// The start of a System V hash table.
#[repr(C)]
struct SysvHash {
    bucket_count: u32,
    symbol_count: u32,
}

/// `Elf64_Verdef`. Like the two structures below, it links to others by offsets from itself.
#[repr(C)]
struct DefinedVersion {
    revision: u16,
    flags: u16,
    index: u16,
    name_count: u16,
    hash: u32,
    to_name: u32,
    to_next: u32,
}

/// `Elf64_Verneed`.
#[repr(C)]
struct NeededLibrary {
    revision: u16,
    version_count: u16,
    file: u32,
    to_versions: u32,
    to_next: u32,
}

/// `Elf64_Vernaux`.
#[repr(C)]
struct NeededVersion {
    hash: u32,
    flags: u16,
    index: u16,
    name: u32,
    to_next: u32,
}

/// A table that the module lacks is null.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    base: usize,
    strings: *const c_char,
    symbols: *const Elf64_Sym,
    gnu_hash: *const GnuHash,
    sysv_hash: *const SysvHash,
    version_indices: *mut u16,
    defined_versions: *const DefinedVersion,
    needed_libraries: *const NeededLibrary,
    soname: Option<u32>,
    /// Those of data and those of the PLT: the address of each table, and its size in bytes.
    relocations: [(usize, usize); 2],
    /// How many relocations of data come first and name no symbol.
    relative_count: usize,
    module: PhantomData<&'a ()>,
}

/// The elements of a list that is linked by offsets.
///
/// # Safety
/// `first` is null, or the start of such a list that lives for `'a`.
unsafe fn linked<'a, T: 'a>(
    first: *const T,
    to_next: fn(&T) -> u32,
) -> impl Iterator<Item = &'a T> {
    // SAFETY: the caller's promise. An offset of zero ends the list.
    let next = move |&at: &*const T| unsafe {
        let offset = to_next(&*at) as usize;
        (offset != 0).then(|| at.byte_add(offset))
    };
    // SAFETY: as above.
    std::iter::successors((!first.is_null()).then_some(first), next).map(|at| unsafe { &*at })
}

/// The `T` that lies `offset` bytes after `from`, in the same table.
fn after<F, T>(from: &F, offset: usize) -> *const T {
    std::ptr::with_exposed_provenance(std::ptr::from_ref(from).expose_provenance() + offset)
}

impl<'a> Tables<'a> {
    /// # Safety
    /// `dynamic` is null, or the dynamic section of a module at `base` that stays loaded for `'a`.
    pub unsafe fn read(base: usize, dynamic: *const DynamicEntry) -> Self {
        let mut tables = Self {
            base,
            strings: null(),
            symbols: null(),
            gnu_hash: null(),
            sysv_hash: null(),
            version_indices: std::ptr::null_mut(),
            defined_versions: null(),
            needed_libraries: null(),
            soname: None,
            relocations: [(0, 0); 2],
            relative_count: 0,
            module: PhantomData,
        };
        // SAFETY: the section is mapped, and ends with a zero tag.
        let entries =
            (0..).map_while(|index| unsafe { dynamic.as_ref().map(|_| &*dynamic.add(index)) });
        for &DynamicEntry { tag, value } in entries.take_while(|entry| entry.tag != 0) {
            // The loader makes the addresses absolute, except those of versions and the vDSO's.
            let at = if value < base || matches!(tag, DT_VERDEF | DT_VERNEED) {
                base.wrapping_add(value)
            } else {
                value
            };
            match tag {
                DT_STRTAB => tables.strings = at as _,
                DT_SYMTAB => tables.symbols = at as _,
                DT_GNU_HASH => tables.gnu_hash = at as _,
                DT_HASH => tables.sysv_hash = at as _,
                DT_VERSYM => tables.version_indices = at as _,
                DT_VERDEF => tables.defined_versions = at as _,
                DT_VERNEED => tables.needed_libraries = at as _,
                DT_SONAME => tables.soname = Some(value as u32),
                DT_RELA => tables.relocations[0].0 = at,
                DT_RELASZ => tables.relocations[0].1 = value,
                DT_JMPREL => tables.relocations[1].0 = at,
                DT_PLTRELSZ => tables.relocations[1].1 = value,
                DT_RELACOUNT => tables.relative_count = value,
                _ => {}
            }
        }
        tables
    }

    pub fn soname(&self) -> Option<&'a CStr> {
        self.soname.map(|offset| self.string(offset))
    }

    /// The address that a reference to `name`, with or without a version, would be bound to.
    pub fn definition(&self, name: &CStr, version: Option<&CStr>) -> Option<usize> {
        let is_it = |&index: &usize| {
            self.entry(index).st_shndx != SHN_UNDEF
                && self.name(index) == name
                && match (self.version_index(index), version) {
                    (..=UNVERSIONED, _) => true,
                    (found, None) => found & HIDDEN == 0,
                    (_, wanted) => self.version(index) == wanted,
                }
        };
        let symbol = self.entry(self.candidates(name).find(is_it)?);
        let address = self.base.wrapping_add(symbol.st_value as usize);
        if symbol.st_info & 0xf != STT_GNU_IFUNC {
            return Some(address);
        }
        // SAFETY: the value of such a symbol is a function that gives the real address.
        Some(unsafe { std::mem::transmute::<usize, extern "C" fn() -> usize>(address)() })
    }

    /// The version under which the module defines `name`, whether or not that is the default one.
    pub fn version_of(&self, name: &CStr) -> Option<&'a CStr> {
        self.version(self.index_of(name)?)
    }

    /// The addresses of the variable `name`.
    pub fn extent_of(&self, name: &CStr) -> Option<Range<usize>> {
        let symbol = self.entry(self.index_of(name)?);
        let start = self.base + symbol.st_value as usize;
        Some(start..start + symbol.st_size as usize)
    }

    /// Under any version.
    pub fn defines(&self, name: &CStr) -> bool {
        (self.index_of(name)).is_some_and(|index| self.entry(index).st_shndx != SHN_UNDEF)
    }

    fn index_of(&self, name: &CStr) -> Option<usize> {
        self.candidates(name)
            .find(|&index| self.name(index) == name)
    }

    /// The name of each `name@version` that the module defines, and where its version index is.
    pub fn hidden_symbols(&self) -> impl Iterator<Item = (&'a CStr, *mut u16)> {
        let is_hidden = |&index: &usize| self.version_index(index) & HIDDEN != 0;
        let hidden = self.hashed_symbols().filter(is_hidden);
        hidden.map(|index| (self.name(index), self.version_indices.wrapping_add(index)))
    }

    /// The versions that the module defines, and then those that it needs, each with its index.
    pub fn versions(&self) -> impl Iterator<Item = (u16, &'a CStr)> {
        // SAFETY: these are the module's own lists. A defined version's name comes first among
        // its auxiliary entries, each of which starts with the offset of a string.
        unsafe {
            let defined = linked(self.defined_versions, |version| version.to_next)
                .map(|version| (version.index, *after(version, version.to_name as usize)));
            let needed = linked(self.needed_libraries, |library| library.to_next)
                .map(|library| after(library, library.to_versions as usize))
                .flat_map(|first| linked(first, |version: &NeededVersion| version.to_next))
                .map(|version| (version.index, version.name));
            (defined.chain(needed)).map(|(index, name)| (index & !HIDDEN, self.string(name)))
        }
    }

    /// The relocations that can name a symbol.
    pub fn relocations(&self) -> impl Iterator<Item = &'a Relocation> + use<'a> {
        let [data, plt] = self.relocations.map(|(address, bytes)| match bytes {
            0 => &[][..],
            // SAFETY: the dynamic section gives the table's address and size.
            _ => unsafe {
                std::slice::from_raw_parts(address as _, bytes / size_of::<Relocation>())
            },
        });
        data.iter().skip(self.relative_count).chain(plt)
    }

    /// The name and the version of the symbol that one of [`Self::relocations`] names.
    ///
    /// # Safety
    /// `relocation` is this module's.
    pub unsafe fn symbol_of(&self, relocation: &Relocation) -> (&'a CStr, Option<&'a CStr>) {
        let index = relocation.symbol as usize;
        (self.name(index), self.version(index))
    }

    /// # Safety
    /// As for [`Self::symbol_of`].
    pub unsafe fn name_of(&self, relocation: &Relocation) -> &'a CStr {
        self.name(relocation.symbol as usize)
    }

    /// The exported function or variable that holds `address`.
    pub fn name_at(&self, address: usize) -> Option<&'a CStr> {
        let holds_it = |&index: &usize| {
            let symbol = self.entry(index);
            address.wrapping_sub(self.base + symbol.st_value as usize) < symbol.st_size as usize
        };
        self.hashed_symbols()
            .find(holds_it)
            .map(|index| self.name(index))
    }

    /// The name of each symbol that the module defines.
    pub fn names(&self) -> impl Iterator<Item = &'a CStr> {
        self.hashed_symbols().map(|index| self.name(index))
    }

    /// The indices of the symbol table at which `name` can be defined.
    fn candidates(&self, name: &CStr) -> Range<usize> {
        let Some((buckets, _)) = self.gnu_buckets() else {
            return self.hashed_symbols();
        };
        let step = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte.into());
        let hash = name.to_bytes().iter().fold(5381, step) as usize;
        let bucket = hash.checked_rem(buckets.len());
        bucket.map_or(0..0, |bucket| self.chain(buckets[bucket]))
    }

    /// The indices of the symbol table that can hold definitions.
    fn hashed_symbols(&self) -> Range<usize> {
        match self.gnu_buckets() {
            Some((buckets, first)) => {
                let last_chain = self.chain(buckets.iter().copied().max().unwrap_or(0));
                first..last_chain.end
            }
            None => {
                // SAFETY: the pointer is null, or the module's own table.
                0..unsafe { self.sysv_hash.as_ref() }.map_or(0, |hash| hash.symbol_count as usize)
            }
        }
    }

    /// The buckets of the GNU hash table, and the index of the first symbol that it holds.
    fn gnu_buckets(&self) -> Option<(&'a [u32], usize)> {
        // SAFETY: the pointer is null, or the module's own table, whose buckets follow its filter.
        unsafe {
            let hash = self.gnu_hash.as_ref()?;
            let filter_bytes = hash.filter_words as usize * size_of::<u64>();
            let buckets = after(hash, size_of::<GnuHash>() + filter_bytes);
            let buckets = std::slice::from_raw_parts(buckets, hash.bucket_count as usize);
            Some((buckets, hash.first_symbol as usize))
        }
    }

    /// The symbols of one bucket.
    fn chain(&self, bucket: u32) -> Range<usize> {
        let start = bucket as usize;
        let Some((buckets, first)) = self.gnu_buckets().filter(|_| start != 0) else {
            return 0..0;
        };
        let chains = buckets.as_ptr_range().end;
        let mut end = start + 1;
        // SAFETY: each hashed symbol has a word there, whose low bit ends its chain.
        while unsafe { *chains.add(end - 1 - first) } & 1 == 0 {
            end += 1;
        }
        start..end
    }

    fn entry(&self, index: usize) -> &'a Elf64_Sym {
        // SAFETY: indices come from the module's own hash table or relocations.
        unsafe { &*self.symbols.add(index) }
    }

    fn name(&self, index: usize) -> &'a CStr {
        self.string(self.entry(index).st_name)
    }

    fn string(&self, offset: u32) -> &'a CStr {
        // SAFETY: offsets come from the module's own tables.
        unsafe { CStr::from_ptr(self.strings.add(offset as usize)) }
    }

    fn version_index(&self, index: usize) -> u16 {
        if self.version_indices.is_null() {
            return UNVERSIONED;
        }
        // SAFETY: the table has an entry for each symbol.
        unsafe { self.version_indices.add(index).read_volatile() }
    }

    fn version(&self, index: usize) -> Option<&'a CStr> {
        let wanted =
            Some(self.version_index(index) & !HIDDEN).filter(|&found| found > UNVERSIONED)?;
        let found = self.versions().find(|&(index, _)| index == wanted);
        found.map(|(_, name)| name)
    }
}
