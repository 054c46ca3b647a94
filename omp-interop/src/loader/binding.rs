//! Which function each wrapper forwards to: the one that its caller would have been bound to
//! without omphip.
//!
//! That depends on the caller when a process has two libgomps or two HIPs, and a wrapper cannot
//! tell who calls it, because a tail call leaves no return address. So each wrapper serves one
//! definition. Once a function has two, every import that the loader has bound to a wrapper is
//! examined once, when its module is initialised or at its first call. If its module's scope has
//! another definition, the import is pointed straight at that one, and its calls no longer reach omphip.

use super::lazy::Cached;
use super::list::{Modules, hears_of_loads, permanent, with_modules};
use super::module::Module;
use crate::base::fork_local::{ForkLocal, lock};
use omphip_common::runtimes::{self, HIP, ROCR};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A function that omphip exports a wrapper for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub name: &'a CStr,
    pub version: &'a CStr,
}

impl Symbol<'_> {
    fn defined_in(self, module: &Module<'_>) -> Option<usize> {
        module.symbol(self.name, Some(self.version))
    }

    /// The first definition in `scope` that the wrapper hides. A module that comes before the
    /// shim is left out: its definition is a wrapper too, which would call the shim again.
    fn hidden_in(self, scope: &[Module<'_>]) -> Option<usize> {
        let (earlier, later) = scope.split_at(scope.iter().position(Module::is_own).unwrap_or(0));
        later.iter().find_map(|module| {
            let is_hidden = || !module.is_omphip() && !earlier.contains(module);
            self.defined_in(module).filter(|_| is_hidden())
        })
    }

    /// For a caller that did not come through an import, such as another library's wrapper.
    fn default_target(self, modules: Modules<'_>, own: &Module<'_>) -> Option<usize> {
        self.hidden_in(&modules.scope_of(own)).or_else(|| {
            modules
                .iter()
                .filter(is_runtime)
                .find_map(|module| self.defined_in(&module))
        })
    }
}

fn is_runtime(module: &Module<'_>) -> bool {
    module.is_named_any(runtimes::openmp_libraries().chain([HIP]))
}

/// Whether the module's definition of a wrapped function would be a wrapper that calls the shim's.
fn comes_before_shim(module: &Module<'_>) -> bool {
    let mut earlier = permanent().take_while(|other| !other.is_own());
    earlier.any(|other| other == *module) && !is_runtime(module)
}

/// Whether this symbol version is a GPU runtime's, under which the shim exports wrappers.
fn is_wrapped(version: &CStr) -> bool {
    let prefixes: [&[u8]; 7] = [
        b"hip_",
        b"VERS",
        b"OMP_4.5",
        b"OMP_5.1.1",
        b"OACC_2.0",
        b"GOMP_4.",
        b"GOACC_2.0",
    ];
    (prefixes.iter()).any(|prefix| version.to_bytes().starts_with(prefix))
}

/// Whether the module may import or define a wrapped function.
fn is_involved(module: &Module<'_>) -> bool {
    let tables = module.tables();
    tables.versions().any(|(_, name)| is_wrapped(name)) && !module.is_omphip()
}

#[derive(Default)]
struct Bindings {
    /// The addresses of the imports that have been examined, and that stay bound to a wrapper.
    examined: BTreeSet<usize>,
    /// The definition that each wrapper serves, by the wrapper's address.
    served: BTreeMap<usize, usize>,
}

/// Locked only inside [`with_modules`].
static BINDINGS: ForkLocal<Mutex<Bindings>> = ForkLocal::new(Mutex::default);

impl Bindings {
    fn served(&self, modules: Modules<'_>, wrapper: usize, symbol: Symbol<'_>) -> Option<usize> {
        let target = *self.served.get(&wrapper)?;
        // Its library may have been unloaded.
        symbol
            .defined_in(&modules.at(target)?)
            .filter(|&found| found == target)
    }

    /// Examines the imports that have been bound to a wrapper since the last time. Gives the true
    /// target of each, by the wrapper's address.
    fn examine(&mut self, modules: Modules<'_>, own: &Module<'_>) -> BTreeMap<usize, usize> {
        let (shim, mut targets) = (own.span(), BTreeMap::new());
        for module in modules.iter().filter(is_involved) {
            let mut scope = None;
            for import in module.imports() {
                let wrapper = import.target();
                if !shim.contains(&wrapper) || !self.examined.insert(import.slot()) {
                    continue;
                }
                let (name, Some(version)) = import.symbol() else {
                    continue;
                };
                let symbol = Symbol { name, version };
                let scope = scope.get_or_insert_with(|| modules.scope_of(&module));
                let Some(target) = symbol.hidden_in(scope).filter(|_| is_wrapped(version)) else {
                    continue;
                };
                targets.insert(wrapper, target);
                let served = self.served(modules, wrapper, symbol).unwrap_or(target);
                if served == target && !is_in_another_hip(modules, target) {
                    self.served.insert(wrapper, target);
                } else {
                    // SAFETY: the loader would have bound the import to `target` itself.
                    unsafe { import.redirect(target) };
                }
            }
        }
        targets
    }
}

/// Whether `address` is in a HIP other than the first, which is the only one that omphip serves.
pub fn is_in_another_hip(modules: Modules<'_>, address: usize) -> bool {
    let module = modules.at(address);
    module.is_some_and(|module| module.is_named(HIP)) && module != modules.named(HIP)
}

/// Whether some wrapped function has had two definitions, neither of them there from the start.
static IS_AMBIGUOUS: AtomicBool = AtomicBool::new(false);

/// To be called when `module` is initialised, while its scope is still the one that its imports
/// were bound in. Tells whether it is a runtime, or defines a wrapped function.
pub fn note_new(module: &Module<'_>) -> bool {
    // These have only just been looked for, if at all.
    if permanent().any(|other| other == *module) {
        return false;
    }
    with_modules(|modules| {
        let Some(own) = modules.iter().find(Module::is_own) else {
            return false;
        };
        let (ours, its) = (own.tables(), module.tables());
        let mut is_provider = module.is_named_any(runtimes::openmp_libraries().chain([HIP, ROCR]));
        for name in ours.names().filter(|name| its.defines(name)) {
            is_provider = true;
            let has_it = |other: Module<'_>| !other.is_omphip() && other.tables().defines(name);
            if !permanent().any(has_it) && modules.iter().filter(|&it| has_it(it)).nth(1).is_some()
            {
                IS_AMBIGUOUS.store(true, Relaxed);
            }
        }
        let is_ambiguous = IS_AMBIGUOUS.load(Relaxed) && is_involved(module);
        if is_ambiguous {
            let mut bindings = lock(&BINDINGS);
            // An earlier module may have had these addresses.
            let span = module.span();
            bindings.examined.retain(|slot| !span.contains(slot));
            bindings.examine(modules, &own);
        }
        is_provider || is_ambiguous
    })
}

/// Points the imports of `module` that would go straight to the first HIP at the wrappers instead.
/// A module has such imports if it is linked with HIP first, or opened with `RTLD_DEEPBIND`.
pub fn capture_imports(modules: Modules<'_>, module: &Module<'_>) {
    if !is_involved(module) || module.is_named(HIP) {
        return;
    }
    let (Some(own), Some(hip)) = (modules.iter().find(Module::is_own), modules.named(HIP)) else {
        return;
    };
    let mut scope = None;
    let imports = module.imports();
    for import in imports.filter(|import| hip.holds(import.target()) || import.is_unbound()) {
        let (name, version) = import.symbol();
        let mut binds_to_hip = || {
            let scope = scope.get_or_insert_with(|| modules.scope_of(module));
            let defines = |other: &&Module<'_>| other.symbol(name, version).is_some();
            scope.iter().find(defines) == Some(&hip)
        };
        if let Some(symbol) = version.map(|version| Symbol { name, version })
            && let Some(wrapper) = symbol.defined_in(&own)
            && (!import.is_unbound() || binds_to_hip())
            && let mut bindings = lock(&BINDINGS)
            && let served = bindings.served(modules, wrapper, symbol)
            && let Some(target) = served.or_else(|| symbol.default_target(modules, &own))
            && hip.holds(target)
        {
            bindings.examined.insert(import.slot());
            bindings.served.insert(wrapper, target);
            // SAFETY: the wrapper has the function's type, and the shim is never unloaded.
            unsafe { import.redirect(wrapper) };
        }
    }
}

pub struct Target {
    pub address: usize,
    /// Whether every later call of the wrapper has this target too, until a module is loaded.
    is_settled: bool,
}

/// The definition that the call which has just reached the wrapper of `symbol` was meant for.
pub fn target(symbol: Symbol<'_>) -> Option<Target> {
    let mut later = permanent().skip_while(|module| !module.is_own());
    // Every caller would have found this one first, whatever is loaded later.
    let permanent =
        later.find_map(|module| symbol.defined_in(&module).filter(|_| !module.is_omphip()));
    if let Some(address) = permanent {
        let is_settled = true;
        return Some(Target {
            address,
            is_settled,
        });
    }
    with_modules(|modules| {
        let own = modules.iter().find(Module::is_own)?;
        if !IS_AMBIGUOUS.load(Relaxed) && hears_of_loads() {
            let mut others = modules.iter().filter(|module| !module.is_omphip());
            let address = others.find_map(|module| {
                (symbol.defined_in(&module)).filter(|_| !comes_before_shim(&module))
            })?;
            let is_settled = true;
            return Some(Target {
                address,
                is_settled,
            });
        }
        let wrapper = symbol.defined_in(&own)?;
        let mut bindings = lock(&BINDINGS);
        let just_bound = bindings.examine(modules, &own).remove(&wrapper);
        let usual = (bindings.served(modules, wrapper, symbol))
            .or_else(|| symbol.default_target(modules, &own));
        let address = just_bound.or(usual)?;
        // Such an import must pass through here at its first call.
        let will_differ = |module: Module<'_>| {
            let mut unbound = module.imports().filter(|import| import.is_unbound());
            unbound.any(|import| import.symbol() == (symbol.name, Some(symbol.version)))
                && symbol
                    .hidden_in(&modules.scope_of(&module))
                    .is_some_and(|own| own != address)
        };
        let is_settled =
            Some(address) == usual && !modules.iter().filter(is_involved).any(will_differ);
        Some(Target {
            address,
            is_settled,
        })
    })
}

/// The definition that one wrapper forwards to.
pub struct Next {
    pub symbol: Symbol<'static>,
    settled: Cached,
}

impl Next {
    pub const fn new(name: &'static CStr, version: &'static CStr) -> Self {
        let (symbol, settled) = (Symbol { name, version }, Cached::new());
        Self { symbol, settled }
    }

    pub fn name(&self) -> &'static str {
        self.symbol.name.to_str().unwrap_or_default()
    }

    pub fn is_hips(&self) -> bool {
        self.symbol.version.to_bytes().starts_with(b"hip_")
    }

    /// The address, if it is known and the same for every caller. This cannot panic.
    #[inline(always)]
    pub fn settled(&self) -> Option<usize> {
        self.settled.get()
    }

    /// `None` while no loaded library defines the function.
    #[cold]
    pub fn find(&self) -> Option<usize> {
        let mut address = None;
        self.settled.fill(|| {
            let target = target(self.symbol)?;
            address = Some(target.address);
            address.filter(|_| target.is_settled)
        });
        address
    }
}

/// The address and the symbol of the shim's wrapper for the function called `name`.
pub fn wrapper_named(name: &CStr) -> Option<(usize, Symbol<'_>)> {
    super::list::find_map(|module| {
        let version = module
            .is_own()
            .then(|| module.tables().version_of(name))??;
        // SAFETY: the string is the shim's own, and the shim is never unloaded.
        let version = unsafe { CStr::from_ptr(version.as_ptr()) };
        let symbol = Symbol { name, version };
        Some((
            symbol.defined_in(module).filter(|_| is_wrapped(version))?,
            symbol,
        ))
    })
}
