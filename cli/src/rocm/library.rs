//! Loads the runtimes, and finds their functions.

use std::env;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use omphip_common::runtimes::{HIP, ROCR};

pub type Pointer = *mut c_void;

/// Calls a C function, found as a linked program finds it: through the global scope, where
/// omphip's wrappers come first. Each argument is followed by its type. Without a return type, the
/// function returns a status, and a failure becomes `Err` with the status's name.
macro_rules! call {
    ($name:ident($($argument:expr => $type:ty),* $(,)?) -> $result:ty) => {
        $crate::rocm::library::function::<unsafe extern "C" fn($($type),*) -> $result>(
            stringify!($name),
        )
        .map(|function| function($($argument),*))
    };
    ($name:ident($($arguments:tt)*)) => {
        $crate::rocm::library::call!($name($($arguments)*) -> std::ffi::c_int)
            .and_then(|status| $crate::rocm::library::checked(stringify!($name), status))
    };
}
pub(super) use call;

/// # Safety
/// `F` must be the type of the C function `name`.
pub unsafe fn function<F: Copy>(name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type, and no library is ever closed here.
    let found = unsafe { Library::this().get::<F>(name.as_bytes()).map(|f| *f) };
    found.map_err(|_| format!("no loaded library has {name}"))
}

pub fn checked(function: &str, status: c_int) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    if !function.starts_with("hip") {
        return Err(format!("{function} failed with status {status:#x}"));
    }
    // SAFETY: this is the C signature, and HIP returns a static string for any value.
    let name = unsafe { CStr::from_ptr(call!(hipGetErrorName(status => c_int) -> *const c_char)?) };
    Err(name.to_string_lossy().into_owned())
}

/// Loads HIP, which brings its ROCr: the given one, or else the one that the loader finds.
pub fn load_hip(given: Option<&Path>) -> Result<(), String> {
    if let Some(path) = given {
        return open(path).map(drop);
    }
    let names = ["", ".7", ".6", ".5"].map(|major| format!("{HIP}.so{major}"));
    let root = env::var_os("ROCM_PATH").map(|root| Path::new(&root).join("lib"));
    let folders = [Some(PathBuf::new()), root, Some("/opt/rocm/lib".into())];
    let candidates =
        (folders.iter().flatten()).flat_map(|folder| names.iter().map(|name| folder.join(name)));
    let mut cause = "libamdhip64.so is not on the loader's path, under ROCM_PATH or in /opt/rocm; \
                     load your site's ROCm module"
        .to_owned();
    for path in candidates {
        match open(&path) {
            Ok(_) => return Ok(()),
            // A HIP that is there but lacks a dependency deserves the loader's own words.
            Err(error) if !error.starts_with(&*path.to_string_lossy()) => cause = error,
            Err(_) => {}
        }
    }
    Err(cause)
}

/// Adds a library to the global scope, for the rest of the process.
pub fn open(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: this runs the library's constructors. It is one of the runtimes that the user's
    // programs load, and it is never closed.
    match unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(std::error::Error::source(&error)
            .map_or_else(|| error.to_string(), ToString::to_string)),
    }
}

/// The real path of the first loaded file that defines `symbol`.
pub fn file_of(symbol: &str) -> Option<PathBuf> {
    file_that_defines(symbol, &Library::this())
}

/// What `libhsa-runtime64.so`, the name that LLVM's OpenMP runtime opens, leads to.
pub fn file_of_unversioned_rocr() -> Option<PathBuf> {
    let library = open(format!("{ROCR}.so").as_ref()).ok()?;
    file_that_defines("hsa_agent_get_info", library)
}

fn file_that_defines(symbol: &str, scope: &Library) -> Option<PathBuf> {
    // SAFETY: the symbol is only used as an address. `info` is plain data, and when `dladdr`
    // succeeds, its file name is a C string that lives as long as the library.
    unsafe {
        let address = *scope.get::<Pointer>(symbol.as_bytes()).ok()?;
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address, &mut info) == 0 {
            return None;
        }
        let name = OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes());
        Path::new(name).canonicalize().ok()
    }
}
