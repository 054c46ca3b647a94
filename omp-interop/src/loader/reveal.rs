//! Shows references that have no version those wrappers that have something to wrap.
//!
//! The wrappers are exported as `name@version`, never as the default `name@@version`. Programs
//! linked against HIP bind to them, while `dlsym` and weak references pass them by. So a probe for
//! HIP, or for a function of a newer HIP, gets the answer that it would get without the shim. Once
//! HIP is in the global scope, such a probe succeeds anyway, and should find the wrapper: each
//! wrapper whose function that HIP has is then made the default version.

use super::elf::HIDDEN;
use super::list::with_modules;
use super::module::Module;
use crate::base::kernel;
use crate::base::process::FirstTime;
use omphip_common::runtimes::HIP;
use std::ffi::CStr;

pub fn reveal_wrappers() {
    static REVEALING: FirstTime = FirstTime::new();
    with_modules(|modules| {
        let hip = modules.named(HIP);
        let hip = hip.filter(|hip| modules.global_scope().contains(hip) && REVEALING.take())?;
        reveal(|name| hip.symbol(name, None).is_some())
    });
}

/// Makes the shim's hidden symbols of these names the default versions.
pub fn reveal(is_wanted: impl Fn(&CStr) -> bool) -> Option<()> {
    with_modules(|modules| {
        let own = modules.iter().find(Module::is_own)?;
        let tables = own.tables();
        let indices: Vec<_> =
            (tables.hidden_symbols().filter(|(name, _)| is_wanted(name))).collect();
        let table = indices.first()?.1 as usize;
        let mut segments = own.segments(libc::PT_LOAD);
        let (segment, _) =
            segments.find(|(span, flags)| span.contains(&table) && *flags == libc::PF_R)?;
        let start = segment.start & !4095;
        // SAFETY: the segment is the shim's own and holds no code, and it stays readable. A look-up
        // on another thread reads the old index or the new one, and both are valid.
        unsafe {
            let protect = |access| kernel::protect(start, segment.end - start, access);
            protect(libc::PROT_READ | libc::PROT_WRITE).then(|| {
                for (_, index) in indices {
                    index.write_volatile(*index & !HIDDEN);
                }
                protect(libc::PROT_READ);
            })
        }
    })
}
