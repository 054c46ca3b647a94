//! One loaded module: where it lies, and what it is called.

use super::elf::Tables;
use super::link_map::LinkMap;
use libc::Elf64_Phdr;
use std::ffi::CStr;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Module<'a>(&'a LinkMap);

impl PartialEq for Module<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

/// The fixed start of an ELF note. Its name and its value follow, each padded to four bytes.
#[repr(C)]
struct NoteHeader {
    name_size: u32,
    value_size: u32,
    kind: u32,
}

impl<'a> Module<'a> {
    /// # Safety
    /// The module of `link` stays loaded for `'a`.
    pub(super) unsafe fn new(link: &'a LinkMap) -> Self {
        Self(link)
    }

    pub(super) fn link(&self) -> &'a LinkMap {
        self.0
    }

    pub(super) fn tables(&self) -> Tables<'a> {
        // SAFETY: the record gives the dynamic section of a module that stays loaded.
        unsafe { Tables::read(self.0.base, self.0.dynamic.cast()) }
    }

    /// The path by which the module was loaded. The executable's is empty.
    pub fn path(&self) -> &'a CStr {
        // SAFETY: the loader keeps a string there for as long as the record.
        unsafe { CStr::from_ptr(self.0.path) }
    }

    pub fn soname(&self) -> Option<&'a CStr> {
        self.tables().soname()
    }

    /// Whether its name starts with `prefix`. The soname counts before the file's name, because
    /// libomp is also loaded through links called `libiomp5.so` and `libgomp.so`.
    pub fn is_named(&self, prefix: &str) -> bool {
        self.is_named_any([prefix])
    }

    pub fn is_named_any<'p>(&self, prefixes: impl IntoIterator<Item = &'p str>) -> bool {
        let mut prefixes = prefixes.into_iter().map(str::as_bytes);
        if let Some(soname) = self.soname() {
            return prefixes.any(|prefix| soname.to_bytes().starts_with(prefix));
        }
        // ThreadSanitizer cannot see the loader's locks, and would take `strlen` here for a race.
        // SAFETY: the loader keeps a string there for as long as the record.
        let bytes = |from| (from..).map(|at| unsafe { self.0.path.add(at).read_volatile() } as u8);
        let path = bytes(0).take_while(|&byte| byte != 0).enumerate();
        let start = (path.filter(|&(_, byte)| byte == b'/').last()).map_or(0, |(at, _)| at + 1);
        prefixes.any(|prefix| prefix.iter().copied().eq(bytes(start).take(prefix.len())))
    }

    /// Whether this is the module that the code which asks is in.
    pub fn is_own(&self) -> bool {
        self.holds(Self::is_own as fn(&Self) -> bool as usize)
    }

    /// Whether this is omphip's library: the one that asks, or another copy of it.
    pub fn is_omphip(&self) -> bool {
        self.is_named("libomphip.so")
    }

    /// What `dlopen` gives for it.
    pub fn handle(&self) -> *mut std::ffi::c_void {
        std::ptr::from_ref(self.0).cast_mut().cast()
    }

    /// What was added to the addresses in the file.
    pub fn base(&self) -> usize {
        self.0.base
    }

    /// The addresses from its first segment to its last.
    pub fn span(&self) -> Range<usize> {
        let mut segments = self.segments(libc::PT_LOAD).map(|(span, _)| span);
        let first = segments.next().unwrap_or(0..0);
        first.start..segments.last().map_or(first.end, |last| last.end)
    }

    pub fn holds(&self, address: usize) -> bool {
        address >= self.base() && self.span().contains(&address)
    }

    /// Each segment of this `PT_*` kind, with its `PF_*` flags.
    pub(super) fn segments(
        &self,
        kind: u32,
    ) -> impl Iterator<Item = (Range<usize>, u32)> + use<'a> {
        let base = self.base();
        let headers = self.0.program_headers().iter();
        let describe = move |header: &Elf64_Phdr| {
            let start = base.wrapping_add(header.p_vaddr as usize);
            (start..start + header.p_memsz as usize, header.p_flags)
        };
        headers
            .filter(move |header| header.p_type == kind)
            .map(describe)
    }

    /// The definition that a reference to `name`, with or without a version, would be bound to.
    pub fn symbol(&self, name: &CStr, version: Option<&CStr>) -> Option<usize> {
        self.tables().definition(name, version)
    }

    /// The addresses of a function or variable that the module exports.
    pub fn extent_of(&self, name: &CStr) -> Option<Range<usize>> {
        self.tables().extent_of(name)
    }

    pub fn name_at(&self, address: usize) -> Option<&'a CStr> {
        self.tables().name_at(address)
    }

    pub fn build_id(&self) -> Option<&'a [u8]> {
        const GNU_BUILD_ID: u32 = 3;
        self.segments(libc::PT_NOTE).find_map(|(span, _)| {
            // SAFETY: a note segment lies inside a loaded one.
            let mut notes = unsafe { std::slice::from_raw_parts(span.start as _, span.len()) };
            loop {
                let (header, rest): (&[u8], _) = notes.split_at_checked(size_of::<NoteHeader>())?;
                // SAFETY: `header` has the structure's size, and its fields are all numbers.
                let header = unsafe { header.as_ptr().cast::<NoteHeader>().read_unaligned() };
                let padded = |size: u32| (size as usize).next_multiple_of(4);
                let (name, rest) = rest.split_at_checked(padded(header.name_size))?;
                if header.kind == GNU_BUILD_ID && name == b"GNU\0" {
                    return rest.get(..header.value_size as usize);
                }
                notes = rest.get(padded(header.value_size)..)?;
            }
        })
    }
}
