//! Finds a program as the shell would, and tells whether a library can be preloaded into it.

use std::env;
use std::ffi::{CString, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache};

use crate::failure::Failure;

pub fn find(name: &OsStr) -> Result<PathBuf, Failure> {
    let failure =
        |status, cause: &str| Failure::new(status, format!("{}: {cause}", name.display()));
    let path = Path::new(name);
    if !name.as_bytes().contains(&b'/') {
        let search = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
        return env::split_paths(&search)
            .map(|folder| Path::new(".").join(folder).join(name))
            .find(|path| path.is_file() && is_executable(path))
            .ok_or_else(|| match path.is_file() {
                true => format!("not found in PATH; did you mean ./{}?", name.display()),
                false => "not found in PATH".to_owned(),
            })
            .map_err(|cause| failure(Failure::NOT_FOUND, &cause));
    }
    match path.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Err(failure(Failure::NOT_FOUND, "no such file"))
        }
        Err(error) => Err(failure(Failure::CANNOT_RUN, &error.to_string())),
        Ok(file) if !file.is_file() => Err(failure(Failure::CANNOT_RUN, "is not a file")),
        Ok(_) => Ok(path.to_owned()),
    }
}

fn is_executable(path: &Path) -> bool {
    CString::new(path.as_os_str().as_bytes())
        // SAFETY: the path is a C string that outlives the call.
        .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::X_OK) } == 0)
}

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
    let Ok(file) = File::open(path).map(ReadCache::new) else {
        return Format::Other;
    };
    match FileKind::parse(&file) {
        Ok(FileKind::Elf32) => Format::Elf32,
        Ok(FileKind::Elf64) => elf_format(&file).unwrap_or(Format::Other),
        _ => Format::Other,
    }
}

fn elf_format(file: &ReadCache<File>) -> object::Result<Format> {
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

/// Why the loader would not preload anything into this program, and the cure.
pub fn preload_obstacle(path: &Path) -> Option<&'static str> {
    match format(path) {
        Format::NoLoader if !is_loader(path) => Some(
            "is statically linked, so nothing can be preloaded into it; link it dynamically \
             (if it only launches your program, put `omphip run` after it)",
        ),
        Format::Elf32 => Some("is a 32-bit program, and ROCm and omphip are 64-bit"),
        Format::Dynamic { .. } | Format::Other if gains_privileges(path) => Some(
            "is setuid or setgid, or has file capabilities, so the loader ignores LD_PRELOAD; link it with -lomphip \
             (if it only launches your program, put `omphip run` after it)",
        ),
        _ => None,
    }
}

/// `ld.so PROGRAM` honours `LD_PRELOAD`, though it has no loader of its own.
fn is_loader(path: &Path) -> bool {
    crate::preload::is_named(path, "ld-") || crate::preload::is_named(path, "ld.so")
}

fn gains_privileges(path: &Path) -> bool {
    // SAFETY: these two calls have no preconditions.
    let (user, group) = unsafe { (libc::getuid(), libc::getgid()) };
    let changes_identity = path.metadata().is_ok_and(|file| {
        (file.mode() & libc::S_ISUID != 0 && file.uid() != user)
            || (file.mode() & libc::S_ISGID != 0 && file.gid() != group)
    });
    changes_identity || (user != 0 && has_capabilities(path))
}

fn has_capabilities(path: &Path) -> bool {
    let name = c"security.capability".as_ptr();
    CString::new(path.as_os_str().as_bytes())
        // SAFETY: both are C strings, and with a size of 0 nothing is written.
        .is_ok_and(|path| unsafe { libc::getxattr(path.as_ptr(), name, null_mut(), 0) } > 0)
}
