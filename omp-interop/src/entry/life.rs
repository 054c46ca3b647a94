//! What the loader tells the shim: its own start, and that of every other module.

use super::{guard, modules, start};
use crate::base::process::{self, Phase};
use crate::base::system::KeepErrno;
use crate::loader;
use std::ffi::CStr;

/// The library's constructor.
pub fn construct() {
    guard::own_work(|| ());
}

/// The module that holds `address` has been relocated, and its constructors are about to run. This
/// also happens before the shim's own constructor, and does not start the shim: a constructor that
/// runs in between may still set its variables.
pub fn before_constructors(address: usize) {
    let _errno = KeepErrno::new();
    guard::caught(|| {
        start::watch_for_fork();
        loader::at(address, modules::meet);
    });
}

/// In a second copy of omphip, the function of this name in the copy that does the work.
pub fn in_first_copy(name: &CStr) -> Option<usize> {
    guard::own_work(|| ());
    let is_second = process::phase() == Phase::SecondCopy;
    is_second.then(|| guard::caught(|| loader::symbol_in("libomphip.so", name)))??
}
