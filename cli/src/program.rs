//! Finds a program as the shell would, and tells whether a library can be preloaded into it.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::elf::{self, Format};
use rustix::fs::{Access, access, getxattr};
use rustix::process::{getgid, getuid};

use crate::failure::Failure;

pub fn find(name: &OsStr) -> Result<PathBuf, Failure> {
    let failure =
        |status, cause: &str| Failure::new(status, format!("{}: {cause}", name.display()));
    let path = Path::new(name);
    if !name.as_bytes().contains(&b'/') {
        let search = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
        return env::split_paths(&search)
            .map(|folder| Path::new(".").join(folder).join(name))
            .find(|path| path.is_file() && access(path, Access::EXEC_OK).is_ok())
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

pub fn own_executable() -> Result<PathBuf, Failure> {
    env::current_exe()
        .map_err(|error| Failure::own(format!("cannot find my own executable: {error}")))
}

/// Whether the name of a file, without its folder, starts with `prefix`.
pub fn is_named(file: impl AsRef<Path>, prefix: &str) -> bool {
    let name = file.as_ref().file_name().unwrap_or_default();
    name.as_bytes().starts_with(prefix.as_bytes())
}

/// Why the loader would not preload anything into this program, and the cure.
pub fn preload_obstacle(path: &Path) -> Option<&'static str> {
    match elf::format(path) {
        Format::NoLoader if !is_loader(path) => Some(
            "is statically linked, so nothing can be preloaded into it; link it dynamically \
             (if it only launches your program, put `omphip run` after it)",
        ),
        Format::Elf32 => Some("is a 32-bit program, and ROCm and omphip are 64-bit"),
        Format::Dynamic { .. } | Format::Other if gains_privileges(path) => Some(
            "is setuid or setgid, or has file capabilities, so the loader ignores LD_PRELOAD; \
             link it with -lomphip (if it only launches your program, put `omphip run` after it)",
        ),
        _ => None,
    }
}

/// `ld.so PROGRAM` honours `LD_PRELOAD`, though it has no loader of its own.
fn is_loader(path: &Path) -> bool {
    is_named(path, "ld-") || is_named(path, "ld.so")
}

fn gains_privileges(path: &Path) -> bool {
    let changes_identity = path.metadata().is_ok_and(|file| {
        (file.mode() & libc::S_ISUID != 0 && file.uid() != getuid().as_raw())
            || (file.mode() & libc::S_ISGID != 0 && file.gid() != getgid().as_raw())
    });
    changes_identity
        || (getuid().as_raw() != 0 && getxattr(path, "security.capability", &mut [0; 64]).is_ok())
}
