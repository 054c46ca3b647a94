//! A loaded module's dynamic symbols, read from its ELF tables in memory.

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};
use std::ffi::{CStr, c_char};
use std::ops::Range;

const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_SONAME: u64 = 14;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_VERDEF: u64 = 0x6fff_fffc;
const STT_GNU_IFUNC: u8 = 10;

/// The version index of a symbol that has no version.
const UNVERSIONED: u16 = 1;
/// Set in the version index of `name@version`, as opposed to the default `name@@version`.
pub const HIDDEN: u16 = 0x8000;

#[repr(C)]
struct Verdef {
    version: u16,
    flags: u16,
    index: u16,
    count: u16,
    hash: u32,
    aux: u32,
    next: u32,
}

/// One loaded module. It exists only while the loader holds the list of modules still.
pub struct Module<'a> {
    pub path: &'a CStr,
    base: usize,
    headers: &'a [Elf64_Phdr],
    strings: *const c_char,
    symbols: *const Elf64_Sym,
    gnu_hash: *const u32,
    hash: *const u32,
    versions: *mut u16,
    definitions: *const Verdef,
    soname: Option<u32>,
}

impl<'a> Module<'a> {
    /// # Safety
    /// `info` is as `dl_iterate_phdr` gives it, and its module stays loaded.
    pub unsafe fn new(info: &'a dl_phdr_info) -> Self {
        let base = info.dlpi_addr as usize;
        // SAFETY: the loader gives this many headers.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let mut module = Self {
            // SAFETY: the loader gives a string, which is empty for the executable.
            path: unsafe { CStr::from_ptr(info.dlpi_name) },
            base,
            headers,
            strings: std::ptr::null(),
            symbols: std::ptr::null(),
            gnu_hash: std::ptr::null(),
            hash: std::ptr::null(),
            versions: std::ptr::null_mut(),
            definitions: std::ptr::null(),
            soname: None,
        };
        for header in headers.iter().filter(|h| h.p_type == libc::PT_DYNAMIC) {
            let first = base.wrapping_add(header.p_vaddr as usize) as *const [u64; 2];
            // SAFETY: the dynamic section is mapped, and ends with a zero tag.
            let entries = (0..).map(|index| unsafe { *first.add(index) });
            for [tag, value] in entries.take_while(|&[tag, _]| tag != 0) {
                // The loader has made some entries absolute, and has left others as offsets.
                let value = value as usize;
                let at = if value < base { base + value } else { value };
                match tag {
                    DT_STRTAB => module.strings = at as _,
                    DT_SYMTAB => module.symbols = at as _,
                    DT_GNU_HASH => module.gnu_hash = at as _,
                    DT_HASH => module.hash = at as _,
                    DT_VERSYM => module.versions = at as _,
                    DT_VERDEF => module.definitions = at as _,
                    DT_SONAME => module.soname = Some(value as u32),
                    _ => {}
                }
            }
        }
        module
    }

    /// Whether its name starts with `prefix`. The soname counts before the file's name, because
    /// libomp is also loaded through links called `libiomp5.so` and `libgomp.so`.
    pub fn is_named(&self, prefix: &str) -> bool {
        let name = self.soname().unwrap_or(self.path);
        let mut parts = name.to_bytes().rsplit(|&byte| byte == b'/');
        parts
            .next()
            .is_some_and(|name| name.starts_with(prefix.as_bytes()))
    }

    pub fn soname(&self) -> Option<&'a CStr> {
        self.soname.map(|offset| self.string(offset))
    }

    /// What was added to the addresses in the file.
    pub fn base(&self) -> usize {
        self.base
    }

    /// The addresses from its first segment to its last.
    pub fn span(&self) -> Range<usize> {
        let mut segments = self.segments().map(|(span, _)| span);
        let first = segments.next().unwrap_or(0..0);
        first.start..segments.last().map_or(first.end, |last| last.end)
    }

    /// Each loaded segment, with its `PF_*` flags.
    pub fn segments(&self) -> impl Iterator<Item = (Range<usize>, u32)> {
        let loaded = self.headers.iter().filter(|h| h.p_type == libc::PT_LOAD);
        loaded.map(|header| {
            let start = self.base.wrapping_add(header.p_vaddr as usize);
            (start..start + header.p_memsz as usize, header.p_flags)
        })
    }

    /// The bytes of each note segment.
    pub fn notes(&self) -> impl Iterator<Item = &'a [u8]> {
        let notes = self.headers.iter().filter(|h| h.p_type == libc::PT_NOTE);
        notes.map(|header| {
            let start = self.base.wrapping_add(header.p_vaddr as usize) as *const u8;
            // SAFETY: a note segment lies inside a loaded one.
            unsafe { std::slice::from_raw_parts(start, header.p_memsz as usize) }
        })
    }

    /// The address of the definition that a reference to `name`, with or without a version,
    /// would be bound to.
    pub fn symbol(&self, name: &CStr, version: Option<&CStr>) -> Option<usize> {
        let index = self.position(name, |index| match (self.version_index(index), version) {
            (..=UNVERSIONED, _) => true,
            (found, None) => found & HIDDEN == 0,
            (found, wanted) => self.version_name(found & !HIDDEN) == wanted,
        })?;
        let symbol = self.entry(index);
        let address = self.base.wrapping_add(symbol.st_value as usize);
        if symbol.st_info & 0xf != STT_GNU_IFUNC {
            return Some(address);
        }
        // SAFETY: the value of such a symbol is a function that gives the real address.
        Some(unsafe { std::mem::transmute::<usize, extern "C" fn() -> usize>(address)() })
    }

    /// The name and the place of the version index of each `name@version` that it defines.
    pub fn hidden_symbols(&self) -> impl Iterator<Item = (&'a CStr, *mut u16)> {
        let hidden = self
            .definitions()
            .filter(|&index| self.version_index(index) & HIDDEN != 0);
        hidden.map(|index| (self.name(index), self.versions.wrapping_add(index)))
    }

    fn position(&self, name: &CStr, accept: impl Fn(usize) -> bool) -> Option<usize> {
        let is_it = |&index: &usize| {
            self.entry(index).st_shndx != 0 && self.name(index) == name && accept(index)
        };
        let Some((buckets, _)) = self.gnu_buckets() else {
            return self.definitions().find(is_it);
        };
        let step = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte.into());
        let hash = name.to_bytes().iter().fold(5381, step) as usize;
        self.chain(buckets[hash.checked_rem(buckets.len())?])
            .find(is_it)
    }

    /// The indices of the symbol table that can hold definitions.
    fn definitions(&self) -> Range<usize> {
        match self.gnu_buckets() {
            Some((buckets, first)) => {
                let last_chain = self.chain(buckets.iter().copied().max().unwrap_or(0));
                first..last_chain.end
            }
            None if self.hash.is_null() => 0..0,
            // SAFETY: the second word of a System V hash table is the number of symbols.
            None => 0..(unsafe { *self.hash.add(1) }) as usize,
        }
    }

    /// The buckets of the GNU hash table, and the index of the first symbol that it holds.
    fn gnu_buckets(&self) -> Option<(&'a [u32], usize)> {
        // SAFETY: the table is four words, a filter of double words, the buckets and the chains.
        unsafe {
            let &[count, first, filter, _] = self.gnu_hash.cast::<[u32; 4]>().as_ref()?;
            let buckets = self.gnu_hash.add(4 + 2 * filter as usize);
            let buckets = std::slice::from_raw_parts(buckets, count as usize);
            Some((buckets, first as usize))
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
        // SAFETY: indices come from the module's own hash table.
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
        if self.versions.is_null() {
            return UNVERSIONED;
        }
        // SAFETY: the table has an entry for each symbol.
        unsafe { self.versions.add(index).read_volatile() }
    }

    fn version_name(&self, index: u16) -> Option<&'a CStr> {
        let mut at = self.definitions;
        // SAFETY: the definitions are a list linked by offsets, each with its name at `aux`.
        unsafe {
            while let Some(definition) = at.as_ref() {
                if definition.index == index {
                    let name = at.byte_add(definition.aux as usize).cast::<u32>();
                    return Some(self.string(*name));
                }
                if definition.next == 0 {
                    break;
                }
                at = at.byte_add(definition.next as usize);
            }
        }
        None
    }
}
