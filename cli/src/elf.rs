//! Reads what the command needs from executables and libraries, without loading them.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::elf::FileHeader64;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{Endianness, FileKind, Object, ObjectSection, ObjectSymbol, ReadCache};

type Elf<'file> = ElfFile64<'file, Endianness, &'file ReadCache<File>>;

pub enum Format {
    /// Started by this loader, which is what preloads.
    Dynamic {
        loader: PathBuf,
    },
    /// A static program, or a shared library.
    NoLoader,
    Elf32,
    /// A script, or a file that may be executed but not read.
    Other,
}

pub fn format(path: &Path) -> Format {
    let Some(file) = open(path) else {
        return Format::Other;
    };
    match FileKind::parse(&file) {
        Ok(FileKind::Elf32) => Format::Elf32,
        Ok(FileKind::Elf64) => format_of_elf64(&file).unwrap_or(Format::Other),
        _ => Format::Other,
    }
}

fn format_of_elf64(file: &ReadCache<File>) -> object::Result<Format> {
    let header = FileHeader64::<Endianness>::parse(file)?;
    let endian = header.endian()?;
    for segment in header.program_headers(endian, file)? {
        if let Some(loader) = segment.interpreter(endian, file)? {
            let loader = OsStr::from_bytes(loader).into();
            return Ok(Format::Dynamic { loader });
        }
    }
    Ok(Format::NoLoader)
}

pub fn exports(module: &Path, name: &str) -> bool {
    has_dynamic_symbol(module, |found, is_import| !is_import && found == name)
}

pub fn imports(module: &Path, name: &str) -> bool {
    has_dynamic_symbol(module, |found, is_import| is_import && found == name)
}

pub fn imports_anything(module: &Path) -> bool {
    has_dynamic_symbol(module, |_, is_import| is_import)
}

/// `is_wanted` gets each symbol's name, and whether the module imports it.
fn has_dynamic_symbol(module: &Path, is_wanted: impl Fn(&str, bool) -> bool) -> bool {
    let found = with_elf(module, |elf| {
        (elf.dynamic_symbols())
            .any(|s| s.name().is_ok_and(|name| is_wanted(name, s.is_undefined())))
    });
    found == Some(true)
}

/// The section in which clang puts a module's device images.
pub const LLVM_IMAGES: &str = ".llvm.offloading";

pub fn has_section(module: &Path, name: &str) -> bool {
    with_elf(module, |elf| elf.section_by_name(name).is_some()) == Some(true)
}

pub fn section(module: &Path, name: &str) -> Option<Vec<u8>> {
    with_elf(module, |elf| {
        Some(elf.section_by_name(name)?.data().ok()?.to_vec())
    })?
}

/// What ties a module to its debug information.
pub struct Identity {
    /// In hexadecimal.
    pub build_id: Option<String>,
    /// The file beside the module that its debug information was moved to.
    pub debug_file: Option<PathBuf>,
}

pub fn identity(module: &Path) -> Option<Identity> {
    with_elf(module, |elf| {
        let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect();
        let link = elf.gnu_debuglink().ok().flatten();
        Identity {
            build_id: elf.build_id().ok().flatten().map(hex),
            debug_file: link.map(|(name, _)| module.with_file_name(OsStr::from_bytes(name))),
        }
    })
}

fn with_elf<T>(module: &Path, read: impl FnOnce(&Elf<'_>) -> T) -> Option<T> {
    let file = open(module)?;
    Some(read(&Elf::parse(&file).ok()?))
}

/// A report may name anything as a module, and opening a pipe would wait for ever.
fn open(path: &Path) -> Option<ReadCache<File>> {
    let file = path.is_file().then(|| File::open(path))?;
    Some(ReadCache::new(file.ok()?))
}
