//! Two variables decide whether ROCr offers the shim its tool table.
//!
//! Setting them would race with other threads' `getenv`, and child processes would inherit them.
//! So the environment is left alone, and ROCr's own import of `getenv` is pointed here instead.
//! The one exception is [`open_profiler_gate`].

use super::guard;
use crate::base::published::Published;
use crate::base::settings::{self, Adopt};
use crate::loader::{self, HIP, Module, ROCR};
use omphip_common::runtimes::escaped_for_rocr;
use std::ffi::{CStr, CString, c_char};

/// Unless this is true, AMD's builds skip every tool while a rocprofiler-sdk client is loaded.
const PROFILER_GATE: &CStr = c"HSA_TOOLS_ROCPROFILER_V1_TOOLS";

/// Under a profiler, sets the variable for readers other than ROCr's own `getenv` too. The profiler
/// would set it to 0. Nothing is written once there is a second thread, which might be reading.
pub(super) fn open_profiler_gate() {
    let is_profiler = |module: &Module<'_>| {
        module.is_named("librocprofiler-sdk")
            || module.symbol(c"rocprofiler_configure", None).is_some()
    };
    let gate = std::env::var_os(&*PROFILER_GATE.to_string_lossy());
    let expects_profiler = gate.is_some() || std::env::var_os("ROCP_TOOL_LIBRARIES").is_some();
    let is_needed = || {
        (loader::is_loaded(ROCR) || loader::is_loaded(HIP))
            && (expects_profiler
                || loader::find_map(|module| is_profiler(module).then_some(())).is_some())
    };
    if gate.is_none_or(|value| value != "1")
        && settings::get().adopt != Adopt::Off
        && is_needed()
        && has_one_thread()
    {
        // SAFETY: both are strings, and there is no other thread, nor one that could start another.
        unsafe { libc::setenv(PROFILER_GATE.as_ptr(), c"1".as_ptr(), 1) };
    }
}

fn has_one_thread() -> bool {
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    status
        .split(|&byte| byte == b'\n')
        .any(|line| line == b"Threads:\t1")
}

pub(super) fn redirect(rocr: &Module<'_>) {
    for import in rocr.imports().filter(|import| import.name() == c"getenv") {
        // SAFETY: the function has `getenv`'s type, and the shim is never unloaded.
        unsafe { import.redirect(getenv as unsafe extern "C" fn(_) -> _ as usize) };
    }
}

unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: ROCr passes a string, and `getenv` gives one or null.
    unsafe {
        let value = libc::getenv(name).cast_const();
        let given = (!value.is_null()).then(|| CStr::from_ptr(value));
        let answer = guard::own_work(|| answer(CStr::from_ptr(name), given)).flatten();
        answer.map_or(value, CStr::as_ptr)
    }
}

/// What ROCr is told in place of the `given` value, if anything.
fn answer(name: &CStr, given: Option<&CStr>) -> Option<&'static CStr> {
    match name.to_bytes() {
        _ if settings::get().adopt == Adopt::Off => None,
        _ if name == PROFILER_GATE => Some(c"1"),
        b"HSA_TOOLS_LIB" => tools_with_the_shim(given.unwrap_or_default()),
        _ => None,
    }
}

/// ROCr 5.2 offers its table only to the libraries that this variable names.
fn tools_with_the_shim(given: &CStr) -> Option<&'static CStr> {
    static LIST: Published<CString> = Published::new();
    // This function came with 5.6, the first release after 5.3 that its exports tell apart.
    let finds_tools = loader::symbol_in(ROCR, c"hsa_amd_memory_async_copy_on_engine").is_some();
    if finds_tools || given.to_string_lossy().contains("libomphip") {
        return None;
    }
    // Last, so that the shim is the outermost tool.
    let separator: &[u8] = if given.is_empty() { b"" } else { b" " };
    let own = escaped_for_rocr(loader::own_path()?.as_bytes());
    let list = [given.to_bytes(), separator, &own].concat();
    Some(LIST.set(CString::new(list).ok()?))
}
