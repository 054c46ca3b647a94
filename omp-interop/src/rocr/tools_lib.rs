//! ROCr 5.2 offers its table only to the libraries that `HSA_TOOLS_LIB` names.

use crate::loader::{self, ROCR};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

const VARIABLE: &str = "HSA_TOOLS_LIB";

/// Puts the variable back when dropped.
#[must_use]
pub struct Announcement {
    /// Its earlier value, if it was changed.
    earlier: Option<Option<OsString>>,
}

/// Adds the shim to the variable, unless ROCr has started or is known not to need it.
pub fn announce() -> Announcement {
    // This function came with 5.6, the first release after 5.3 that its exports tell apart.
    let finds_tools = loader::symbol_in(ROCR, c"hsa_amd_memory_async_copy_on_engine").is_some();
    let earlier = env::var_os(VARIABLE);
    let mut list = earlier.clone().unwrap_or_default();
    let is_listed = list.to_string_lossy().contains("libomphip");
    let needed = !finds_tools && !is_listed && !super::is_hooked();
    let Some(path) = loader::own_path().filter(|_| needed) else {
        return Announcement { earlier: None };
    };
    // Last, so that the shim is the outermost tool; quoted, because spaces part the names.
    list.push(if list.is_empty() { "\"" } else { " \"" });
    list.push(OsStr::from_bytes(path.as_bytes()));
    list.push("\"");
    // SAFETY: this runs in constructors, where other threads seldom exist; and glibc never frees
    // a value that `getenv` may have returned.
    unsafe { env::set_var(VARIABLE, list) };
    Announcement {
        earlier: Some(earlier),
    }
}

impl Announcement {
    /// Leaves the variable set, for a ROCr that starts at some unknown time.
    pub fn keep(mut self) {
        self.earlier = None;
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        // SAFETY: as in `announce`.
        unsafe {
            match self.earlier.take() {
                Some(Some(value)) => env::set_var(VARIABLE, value),
                Some(None) => env::remove_var(VARIABLE),
                None => {}
            }
        }
    }
}
