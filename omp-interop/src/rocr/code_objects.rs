//! The variables in an executable's code objects. They are read from the ELF symbol tables,
//! because ROCr's own list leaves out local symbols, which is what `static` and `save` give.

use super::ffi::{self, Handle, SUCCESS, Status, function};
use crate::ids::Address;
use crate::loader::Real;
use std::ops::Range;

pub struct Variable {
    pub base: Address,
    pub size: usize,
    pub agent: Handle,
}

type Visit = unsafe extern "C" fn(Handle, Handle, *mut Vec<Handle>) -> Status;

/// The start of the table of ROCr's loader extension.
#[repr(C)]
#[derive(Default)]
struct Loader {
    unused: [usize; 3],
    iterate: Option<unsafe extern "C" fn(Handle, Visit, *mut Vec<Handle>) -> Status>,
    info: Option<unsafe extern "C" fn(Handle, u32, *mut u64) -> Status>,
}

/// For an executable that has just been frozen, while its images are still in memory.
pub fn variables(executable: Handle) -> Option<Vec<Variable>> {
    const LOADER_EXTENSION: u16 = 0x201;
    const AGENT: u32 = 3;
    const IMAGE: u32 = 5;
    const IMAGE_SIZE: u32 = 6;
    const LOAD_DELTA: u32 = 8;
    static EXTENSION: Real = function(c"hsa_system_get_major_extension_table");
    unsafe extern "C" fn visit(_: Handle, object: Handle, list: *mut Vec<Handle>) -> Status {
        // SAFETY: `list` is the vector below.
        unsafe { ffi::collect(object, list) }
    }

    let (mut loader, mut objects) = (Loader::default(), Vec::new());
    // SAFETY: these are the functions' types, and ROCr fills no more of the table than its size.
    unsafe {
        let get =
            EXTENSION.get::<unsafe extern "C" fn(u16, u16, usize, *mut Loader) -> Status>()?;
        get(LOADER_EXTENSION, 1, size_of::<Loader>(), &raw mut loader);
        loader.iterate?(executable, visit, &raw mut objects);
    }
    let mut all = Vec::new();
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
        objects_in(image, |bytes| {
            let (base, size) = (Address(bytes.start).plus(delta), bytes.len());
            all.push(Variable { base, size, agent });
        });
    }
    Some(all)
}

/// Reports the addresses of each data object that a little-endian ELF64 image loads. One that is
/// in both symbol tables comes twice.
fn objects_in(image: &[u8], mut report: impl FnMut(Range<usize>)) -> Option<()> {
    const SYMBOL_TABLES: [usize; 2] = [2, 11];
    const LOADED: usize = 2;
    const OBJECT: usize = 1;
    const SYMBOL_SIZE: usize = 24;
    let number = |bytes: &[u8], at: usize, length: usize| {
        let digits = bytes.get(at..)?.get(..length)?.iter().rev();
        Some(digits.fold(0, |value, &byte| value << 8 | usize::from(byte)))
    };
    let headers = image.get(number(image, 40, 8)?..)?.chunks_exact(64);
    let sections: Vec<_> = headers.take(number(image, 60, 2)?).collect();
    for table in &sections {
        if !SYMBOL_TABLES.contains(&number(table, 4, 4)?) {
            continue;
        }
        let symbols = image
            .get(number(table, 24, 8)?..)?
            .get(..number(table, 32, 8)?)?;
        for symbol in symbols.chunks_exact(SYMBOL_SIZE) {
            let section = sections.get(number(symbol, 6, 2)?);
            let flags = section.and_then(|section| number(section, 8, 8));
            if number(symbol, 4, 1)? & 0xf == OBJECT
                && flags.is_some_and(|flags| flags & LOADED != 0)
            {
                let start = number(symbol, 8, 8)?;
                report(start..start.checked_add(number(symbol, 16, 8)?)?);
            }
        }
    }
    Some(())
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
        let mut found = Vec::new();
        objects_in(&image, |bytes| found.push(bytes)).unwrap();
        assert!(found.contains(&(start..start + 1234)));
        for length in [0, 41, 64, image.len() / 2] {
            assert_eq!(objects_in(&image[..length], |_| unreachable!()), None);
        }
    }
}
