//! What `omp requires` says in the program's modules. The files are read only after a GPU fault.

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache};
use omp_interop::loader;
use std::fs::File;

const IS_REQUIREMENT: u8 = 0x10;
const UNIFIED_MEMORY: u8 = 0x8;

/// For each of LLVM's layouts of offload entries: the section, the size of an entry, and where its
/// flags and its data are. The first is that of LLVM 20 and later.
const LAYOUTS: [(&str, usize, usize, usize); 2] = [
    ("llvm_offload_entries", 56, 12, 40),
    ("omp_offloading_entries", 32, 24, 28),
];

pub fn has_unified_memory() -> bool {
    let paths: Vec<_> = loader::with_modules(|modules| {
        modules
            .iter()
            .map(|it| it.path().to_string_lossy().into_owned())
            .collect()
    });
    paths.iter().any(|path| {
        requires_it(if path.is_empty() {
            "/proc/self/exe"
        } else {
            path
        }) == Some(true)
    })
}

fn requires_it(path: &str) -> Option<bool> {
    let file = ReadCache::new(File::open(path).ok()?);
    let sections = FileHeader64::<LittleEndian>::parse(&file)
        .ok()?
        .sections(LittleEndian, &file)
        .ok()?;
    LAYOUTS.into_iter().find_map(|(name, size, flags, data)| {
        let (_, section) = sections.section_by_name(LittleEndian, name.as_bytes())?;
        let mut entries = section.data(LittleEndian, &file).ok()?.chunks_exact(size);
        Some(
            entries.any(|entry| {
                entry[flags] & IS_REQUIREMENT != 0 && entry[data] & UNIFIED_MEMORY != 0
            }),
        )
    })
}
