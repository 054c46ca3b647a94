//! The list of loaded modules.

use super::link_map::LinkMap;
use super::lock;
use super::module::Module;
use crate::base::process;
use std::ffi::{CStr, CString, c_int, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// The loaded modules. None of them can be unloaded while this exists.
#[derive(Clone, Copy)]
pub struct Modules<'a>(PhantomData<&'a LinkMap>);

impl<'a> Modules<'a> {
    /// In load order.
    pub fn iter(self) -> impl Iterator<Item = Module<'a>> {
        self.starting_at(Some(LinkMap::executable()))
    }

    fn starting_at(self, first: Option<&'a LinkMap>) -> impl Iterator<Item = Module<'a>> {
        // SAFETY: the next record is that of a loaded module, or null.
        let next = |link: &&'a LinkMap| unsafe { link.next.load(Acquire).as_ref() };
        // SAFETY: the module stays loaded while `self` exists.
        std::iter::successors(first, next).map(|link| unsafe { Module::new(link) })
    }

    /// The module that holds `address`.
    pub fn at(self, address: usize) -> Option<Module<'a>> {
        self.iter().find(|module| module.holds(address))
    }

    /// The first library of this name.
    pub fn named(self, name: &str) -> Option<Module<'a>> {
        self.iter().find(|module| module.is_named(name))
    }

    /// The modules in which the loader looks up the references of `module`, in order. Where that
    /// cannot be read, all modules are taken to be in the global scope.
    pub fn scope_of(self, module: &Module<'_>) -> Vec<Module<'a>> {
        let Some(scope) = module.link().scope() else {
            return self.iter().collect();
        };
        let loaded = |link| self.iter().find(|module| std::ptr::eq(module.link(), link));
        scope.into_iter().filter_map(loaded).collect()
    }

    pub fn global_scope(self) -> Vec<Module<'a>> {
        let executable = self.iter().next();
        executable.map_or_else(Vec::new, |executable| self.scope_of(&executable))
    }
}

/// Runs `work` while no module can be unloaded. It must not load or unload one itself.
///
/// This holds the lock of `dl_iterate_phdr`, which the loader takes only for the moment in which
/// it changes the list, and never while constructors run. In a child of `fork` glibc leaves
/// that lock held if another thread of the parent had it, and then the list cannot change.
pub fn with_modules<T>(work: impl FnOnce(Modules<'_>) -> T) -> T {
    type Work<'a> = &'a mut dyn FnMut();
    unsafe extern "C" fn first(_: *mut libc::dl_phdr_info, _: usize, work: *mut c_void) -> c_int {
        // SAFETY: `work` is `run` below.
        unsafe { (*work.cast::<Work<'_>>())() };
        1
    }
    let work = AssertUnwindSafe(|| work(Modules(PhantomData)));
    if process::forks() > 0 && lock::is_abandoned() {
        return work();
    }
    let (mut work, mut outcome) = (Some(work), None);
    // A panic must not pass through the C library, which would keep its lock.
    let mut run: Work<'_> = &mut || outcome = work.take().map(catch_unwind);
    // SAFETY: `run` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut run).cast()) };
    let outcome = outcome.expect("the list holds the executable");
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Whether a module has been unloaded since the last time that this was asked.
pub fn has_unloaded() -> bool {
    static UNLOADS: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C" fn first(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: glibc passes a whole structure.
        let unloads = unsafe { (*info).dlpi_subs };
        1 + c_int::from(UNLOADS.swap(unloads, Relaxed) != unloads)
    }
    // SAFETY: the callback ignores its data.
    let ask = || unsafe { libc::dl_iterate_phdr(Some(first), std::ptr::null_mut()) };
    process::forks() > 0 && lock::is_abandoned() || ask() == 2
}

/// Whether each new module's start-up code calls the shim. It calls the program's own
/// `__gmon_start__` instead if there is one, as under `gprof`.
pub fn hears_of_loads() -> bool {
    let executable = permanent().next();
    executable.is_some_and(|executable| executable.symbol(c"__gmon_start__", None).is_none())
}

/// Whether the private things of glibc's that the shim reads have all been found.
pub fn is_understood() -> bool {
    LinkMap::executable().scope().is_some() && !lock::locks().is_empty()
}

/// The modules from the executable to the loader itself. All were loaded at start-up, into the
/// global scope and in this order, and they are never unloaded. So they are read with no lock.
pub(super) fn permanent() -> impl Iterator<Item = Module<'static>> {
    let mut modules = Modules(PhantomData).iter();
    let mut is_over = false;
    std::iter::from_fn(move || {
        let module = (!is_over).then(|| modules.next())??;
        is_over = module.link().is_the_loader();
        Some(module)
    })
}

/// The first answer that `ask` gives, in load order. It must not load or unload a module.
pub fn find_map<T>(mut ask: impl FnMut(&Module<'_>) -> Option<T>) -> Option<T> {
    let mut last = None;
    let answer = permanent().find_map(|module| ask(last.insert(module)));
    answer.or_else(|| {
        with_modules(|modules| {
            let mut later = modules.starting_at(last.map(|last| last.link())).skip(1);
            later.find_map(|module| ask(&module))
        })
    })
}

/// Asks the module that holds `address`.
pub fn at<T>(address: usize, mut ask: impl FnMut(&Module<'_>) -> T) -> Option<T> {
    find_map(|module| module.holds(address).then(|| ask(module)))
}

pub fn is_loaded(name: &str) -> bool {
    find_map(|module| module.is_named(name).then_some(())).is_some()
}

/// The definition of `symbol` in the first library called `name`.
pub fn symbol_in(name: &str, symbol: &CStr) -> Option<usize> {
    find_map(|module| module.is_named(name).then(|| module.symbol(symbol, None)))?
}

pub fn own_path() -> Option<CString> {
    find_map(|module| module.is_own().then(|| module.path().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(path: &CStr, flags: c_int) {
        // SAFETY: the path is a string, and the library is a part of glibc.
        assert!(!unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags) }.is_null());
    }

    #[test]
    fn definitions_are_those_that_the_loader_finds() {
        for name in [c"getpid", c"realpath"] {
            // SAFETY: the names are strings.
            let expected = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
            let first = find_map(|module| module.symbol(name, None));
            assert_eq!(first, Some(expected as usize));
        }
        assert_eq!(symbol_in("libc.", c"hipMemset"), None);
    }

    #[test]
    fn a_library_that_is_opened_through_a_link_keeps_its_name() {
        let libc = find_map(|module| module.is_named("libc.").then(|| module.path().to_owned()));
        let libc = std::path::PathBuf::from(libc.unwrap().into_string().unwrap());
        let link = std::env::temp_dir().join(format!("libalias-{}.so", std::process::id()));
        std::os::unix::fs::symlink(libc.with_file_name("libresolv.so.2"), &link).unwrap();
        open(&CString::new(link.to_str().unwrap()).unwrap(), 0);
        std::fs::remove_file(link).unwrap();
        assert!(is_loaded("libresolv.") && !is_loaded("libalias"));
    }

    #[test]
    fn a_version_selects_its_own_definition() {
        let find = |version| {
            let libc = |module: &Module<'_>| module.is_named("libc.");
            find_map(|module| libc(module).then(|| module.symbol(c"realpath", version))?)
        };
        assert!(find(Some(c"GLIBC_2.2.5")).is_some());
        assert_ne!(find(Some(c"GLIBC_2.2.5")), find(None));
        assert_eq!(find(Some(c"GLIBC_2.3")), find(None));
        assert_eq!(find(Some(c"hip_4.2")), None);
    }

    #[test]
    fn scopes_follow_the_flags_of_dlopen() {
        let sees = |viewer: Option<&str>| {
            with_modules(|modules| {
                let scope = match viewer {
                    Some(name) => modules.scope_of(&modules.named(name).unwrap()),
                    None => modules.global_scope(),
                };
                scope.iter().any(|module| module.is_named("libanl."))
            })
        };
        open(c"libanl.so.1", libc::RTLD_LOCAL);
        assert!(sees(Some("libanl.")) && !sees(None));
        open(c"libanl.so.1", libc::RTLD_GLOBAL);
        assert!(sees(None) && sees(Some("libc.")));
    }
}
