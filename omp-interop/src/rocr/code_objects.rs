//! The variables in an executable's code objects. They are read from the ELF symbol tables,
//! because ROCr's own list leaves out local symbols, which is what `static` and `save` give.

use super::ffi::{self, Handle, HsaStatus, SUCCESS, function};
use crate::base::ids::Address;
use crate::loader::LazySymbol;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, SectionIndex};
use std::ops::Range;

pub struct Variable {
    pub base: Address,
    pub size: usize,
    pub agent: Handle,
}

/// An executable that has just been frozen.
pub struct Frozen(Handle);

impl Frozen {
    /// # Safety
    /// The executable is frozen, and outlives the result.
    pub unsafe fn new(executable: Handle) -> Self {
        Self(executable)
    }

    pub fn handle(&self) -> Handle {
        self.0
    }
}

type Visit = unsafe extern "C" fn(Handle, Handle, *mut Vec<Handle>) -> HsaStatus;

/// The start of the table of ROCr's loader extension.
#[repr(C)]
#[derive(Default)]
struct Loader {
    unused: [usize; 3],
    iterate: Option<unsafe extern "C" fn(Handle, Visit, *mut Vec<Handle>) -> HsaStatus>,
    info: Option<unsafe extern "C" fn(Handle, u32, *mut u64) -> HsaStatus>,
}

/// # Safety
/// The executable has just been frozen, so that its code objects are still in memory.
pub unsafe fn variables(executable: Handle) -> Option<Vec<Variable>> {
    let mut all = Vec::new();
    let add_those_of = |image: &[u8], delta, agent| {
        for bytes in objects_in(image) {
            let (base, size) = (Address(bytes.start).plus(delta), bytes.len());
            all.push(Variable { base, size, agent });
        }
    };
    // SAFETY: the caller's promise.
    unsafe { for_each(executable, add_those_of) }.map(|()| all)
}

/// Shows each code object of an executable: its file's bytes, how far it has been moved from the
/// addresses in them, and its agent.
///
/// # Safety
/// As for [`variables`].
pub unsafe fn for_each(
    executable: Handle,
    mut show: impl FnMut(&[u8], usize, Handle),
) -> Option<()> {
    const LOADER_EXTENSION: u16 = 0x201;
    const AGENT: u32 = 3;
    const IMAGE: u32 = 5;
    const IMAGE_SIZE: u32 = 6;
    const LOAD_DELTA: u32 = 8;
    static EXTENSION: LazySymbol = function(c"hsa_system_get_major_extension_table");
    unsafe extern "C" fn visit(_: Handle, object: Handle, list: *mut Vec<Handle>) -> HsaStatus {
        // SAFETY: `list` is the vector below.
        unsafe { ffi::collect(object, list) }
    }

    let (mut loader, mut objects) = (Loader::default(), Vec::new());
    // SAFETY: these are the functions' types, and ROCr fills no more of the table than its size.
    unsafe {
        let get =
            EXTENSION.get::<unsafe extern "C" fn(u16, u16, usize, *mut Loader) -> HsaStatus>()?;
        get(LOADER_EXTENSION, 1, size_of::<Loader>(), &raw mut loader);
        loader.iterate?(executable, visit, &raw mut objects);
    }
    for object in objects {
        let info = |attribute| {
            let mut value = 0;
            // SAFETY: each attribute asked for has 64 bits.
            let status = unsafe { loader.info?(object, attribute, &raw mut value) };
            (status == SUCCESS).then_some(value)
        };
        let (agent, delta) = (info(AGENT)?, info(LOAD_DELTA)? as usize);
        let (image, size) = (info(IMAGE).filter(|&image| image != 0)?, info(IMAGE_SIZE)?);
        // SAFETY: a code object must outlive the freezing of its executable.
        let image = unsafe { std::slice::from_raw_parts(image as *const u8, size as usize) };
        show(image, delta, agent);
    }
    Some(())
}

/// The addresses of each data object that an ELF image loads. One that is in both symbol tables
/// comes twice. A damaged image has none.
fn objects_in(image: &[u8]) -> Vec<Range<usize>> {
    let endian = LittleEndian;
    let header = FileHeader64::<LittleEndian>::parse(image);
    let sections = header
        .and_then(|header| header.sections(endian, image))
        .unwrap_or_default();
    let tables =
        [elf::SHT_SYMTAB, elf::SHT_DYNSYM].map(|kind| sections.symbols(endian, image, kind));
    let is_loaded = |index: usize| {
        let section = sections.section(SectionIndex(index));
        section.is_ok_and(|section| section.sh_flags(endian).contains(elf::SHF_ALLOC))
    };
    (tables.iter().flatten())
        .flat_map(|table| table.iter())
        .filter(|symbol| symbol.st_type() == elf::STT_OBJECT)
        .filter(|symbol| is_loaded(symbol.st_shndx(endian).0.into()))
        .filter_map(|symbol| {
            let start = symbol.st_value(endian) as usize;
            Some(start..start.checked_add(symbol.st_size(endian) as usize)?)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_object_is_found_and_a_cut_image_is_harmless() {
        static LOCAL: [u8; 1234] = [7; 1234];
        let address = LOCAL.as_ptr() as usize;
        let start = address - crate::loader::at(address, |module| module.base()).unwrap();
        let image = std::fs::read("/proc/self/exe").unwrap();
        assert!(objects_in(&image).contains(&(start..start + 1234)));
        for length in [0, 41, 64, image.len() / 2] {
            assert_eq!(objects_in(&image[..length]), []);
        }
    }
}
