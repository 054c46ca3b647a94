//! Questions about the modules in the process, answered without calling the dynamic loader.
//!
//! `dlsym`, `dladdr` and `dlopen` take the lock that `dlopen` holds while constructors run, so a
//! wrapped call that used them would hang when a constructor waits for its thread. They also clear
//! `dlerror`, and `dlsym` cannot see a runtime that Python loaded with `RTLD_LOCAL`.

pub mod binding;
pub mod caller;
mod elf;
mod imports;
mod lazy;
mod link_map;
mod list;
mod lock;
mod module;
pub mod reveal;
pub mod stack;

pub use imports::Import;
pub use lazy::{Cached, LazySymbol, Search, forget_cached};
pub use link_map::is_in_a_library;
pub use list::{
    Modules, at, find_map, has_unloaded, hears_of_loads, is_loaded, is_understood, own_path,
    symbol_in, with_modules,
};
pub use lock::{is_locked, is_locked_by_this_thread, keep_loaded};
pub use module::Module;
pub use omphip_common::runtimes::{HIP, ROCR};
