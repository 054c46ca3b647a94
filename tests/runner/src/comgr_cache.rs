//! Spares each process the compilation of HIP's own kernels, which takes longer than most cases.
//! HIP 7 keeps them itself. `tests/programs/runner/comgr_cache/cache.cpp` does it for older ones.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::stack::cache_folder;
use crate::{Build, Result, Stack, Version};

const SOURCES: &str = "tests/programs/runner/comgr_cache";
const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

/// The variables that turn the cache on for a GPU program.
pub fn variables(stack: &'static Stack) -> Result<Vec<(&'static str, OsString)>> {
    let mut variables = vec![("AMD_COMGR_CACHE", "1".into())];
    let folder = match debians_comgr(stack).filter(|_| stack.hip < Version(7, 0)) {
        Some(soname) => {
            let folder = build(stack, soname)?;
            variables.push(("LD_LIBRARY_PATH", folder.clone().into()));
            folder
        }
        None => cache_folder().join("comgr").join(&stack.name),
    };
    variables.push(("AMD_COMGR_CACHE_DIR", folder.into()));
    Ok(variables)
}

/// The soname of the stack's comgr, if it has Debian's with its header.
fn debians_comgr(stack: &Stack) -> Option<&'static str> {
    let libraries = stack.root()?.join(LIBRARIES);
    let is_installed = |name: &&str| libraries.join(name).exists();
    let soname = ["libamd_comgr.so.2", "libamd_comgr.so.3"]
        .into_iter()
        .find(is_installed);
    soname.filter(|_| is_installed(&"libamd_comgr.so"))
}

/// A folder that holds the cache's library under comgr's name. It is new whenever the stack is.
fn build(stack: &'static Stack, soname: &str) -> Result<PathBuf> {
    let real = format!("/{LIBRARIES}/{soname}");
    let name_only = Build::new(format!("{SOURCES}/name_only.c"))
        .link([format!("-Wl,-soname,{real}")])
        .on(stack)?;
    let mut library = Build::new(format!("{SOURCES}/cache.cpp"))
        .flags([format!("-DREAL_COMGR=\"{real}\"")])
        .link([format!("-Wl,--version-script={SOURCES}/versions.map")])
        .link(["-Wl,--no-as-needed".into(), name_only.display().to_string()])
        .on(stack)?;
    match symlink(&library, library.with_file_name(soname)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
        _ => library.pop(),
    };
    Ok(library)
}
