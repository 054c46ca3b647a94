//! Describes one process to start: in which stack, on which GPU, with what preloaded.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempPath;

use crate::hardware::hardware;
use crate::{Bar, Output, Result, Stack, Stop, comgr_cache, cost, process, product};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
#[must_use]
pub struct Launch {
    stack: Option<&'static Stack>,
    launcher: Vec<OsString>,
    words: Vec<OsString>,
    variables: BTreeMap<OsString, OsString>,
    preload_before: Vec<PathBuf>,
    shim: bool,
    preload_after: Vec<PathBuf>,
    gpu: Option<Gpu>,
    directory: PathBuf,
    timeout: Duration,
}

/// What a process asks of the machine. `None` takes whatever is there.
#[derive(Clone, Debug, Default)]
struct Gpu {
    count: Option<u32>,
    bar: Option<Bar>,
    vram_mib: Option<u64>,
    /// The file through which processes share the simulated VRAM.
    vram_ledger: Option<Arc<TempPath>>,
}

impl Launch {
    /// A GPU program, with the shim preloaded, and the simulator unless there is an AMD GPU.
    pub fn new(stack: &'static Stack, program: impl AsRef<OsStr>) -> Self {
        Self {
            shim: true,
            gpu: Some(Gpu::default()),
            ..Self::tool(stack, program)
        }
        .env("OMP_TARGET_OFFLOAD", "mandatory")
    }

    /// A program inside the stack, with nothing preloaded.
    pub fn tool(stack: &'static Stack, program: impl AsRef<OsStr>) -> Self {
        Self {
            stack: Some(stack),
            ..Self::on_host(program)
        }
    }

    /// A program outside any stack, with nothing preloaded.
    pub fn on_host(program: impl AsRef<OsStr>) -> Self {
        Self {
            stack: None,
            launcher: Vec::new(),
            words: vec![program.as_ref().to_owned()],
            variables: BTreeMap::new(),
            preload_before: Vec::new(),
            shim: false,
            preload_after: Vec::new(),
            gpu: None,
            directory: product::root().to_owned(),
            timeout: DEFAULT_TIMEOUT,
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words
            .extend(arguments.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Words that go before the program. The launcher gets the variables and preloads too.
    pub fn launcher(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.launcher
            .extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables
            .insert(name.as_ref().to_owned(), value.as_ref().to_owned());
        self
    }

    /// Does not preload the shim. The harness's `shim_is_on()` then says no.
    pub fn without_shim(self) -> Self {
        self.with_linked_shim().env("OMPHIP_TEST_SHIM", "off")
    }

    /// Does not preload the shim, because the program gets it in another way.
    pub fn with_linked_shim(self) -> Self {
        Self {
            shim: false,
            ..self
        }
    }

    /// Preloads a library ahead of the shim.
    pub fn preload_before(mut self, library: impl AsRef<Path>) -> Self {
        self.preload_before.push(library.as_ref().to_owned());
        self
    }

    /// Preloads a library behind the shim.
    pub fn preload_after(mut self, library: impl AsRef<Path>) -> Self {
        self.preload_after.push(library.as_ref().to_owned());
        self
    }

    pub fn bar(mut self, bar: Bar) -> Self {
        self.gpu.get_or_insert_default().bar = Some(bar);
        self
    }

    pub fn gpus(mut self, count: u32) -> Self {
        self.gpu.get_or_insert_default().count = Some(count);
        self
    }

    pub fn vram_mib(mut self, mib: u64) -> Self {
        self.gpu.get_or_insert_default().vram_mib = Some(mib);
        self
    }

    /// Makes all the processes of this launch, and of its later clones, use up each other's VRAM.
    pub fn shared_vram(mut self) -> Result<Self> {
        let ledger = tempfile::NamedTempFile::new()?.into_temp_path();
        self.gpu.get_or_insert_default().vram_ledger = Some(Arc::new(ledger));
        Ok(self)
    }

    /// The working directory; by default the checkout.
    pub fn directory(self, directory: impl AsRef<Path>) -> Self {
        Self {
            directory: directory.as_ref().to_owned(),
            ..self
        }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs it. Any exit status is a result; a time-out is a failure.
    pub fn run(&self) -> Result<Output> {
        self.run_uncharged()
            .inspect(|output| cost::charge_run(output.cpu))
    }

    pub(crate) fn run_uncharged(&self) -> Result<Output> {
        process::run(self.command()?, self.timeout)
    }

    /// The command, for a test that must talk to the process while it runs.
    pub fn command(&self) -> Result<Command> {
        process::forbid_core_dumps();
        let variables = self.all_variables()?;
        let mut words = self.launcher.iter().chain(&self.words);
        let mut command;
        if let Some(stack) = self.stack.filter(|stack| !stack.is_system()) {
            stack.fingerprint()?;
            command = Command::new(product::root().join("tests/stacks/enter"));
            // As arguments, the variables reach the program but not the tools that enter the stack.
            command.arg(&stack.name).args(
                variables
                    .into_iter()
                    .map(|(name, value)| [name, value].join(OsStr::new("="))),
            );
            command.env_remove("LD_LIBRARY_PATH");
        } else {
            command = Command::new(words.next().expect("there is always a program"));
            if let Some(folders) = library_path_without_cargos()? {
                command.env("LD_LIBRARY_PATH", folders);
            }
            command.envs(variables);
        }
        // A GPU program in a packaged stack needs nothing of the shell's, so no stray variable can
        // select or change what it does.
        let is_sealed = self.gpu.is_some() && self.stack.is_some_and(|stack| !stack.is_system());
        let is_withheld = |name: &OsStr| changes_results(name) || is_sealed && !locates_files(name);
        for (name, _) in env::vars_os().filter(|(name, _)| is_withheld(name)) {
            if command.get_envs().all(|(own, _)| own != name) {
                command.env_remove(name);
            }
        }
        command.args(words).current_dir(&self.directory);
        Ok(command)
    }

    fn all_variables(&self) -> Result<BTreeMap<OsString, OsString>> {
        let mut variables = BTreeMap::new();
        let mut preload = self.preload_before.clone();
        if self.shim {
            preload.push(product::shim()?);
        }
        preload.extend_from_slice(&self.preload_after);
        if let Some(gpu) = &self.gpu {
            variables.extend(
                gpu.variables()?
                    .into_iter()
                    .map(|(name, value)| (name.into(), value.into())),
            );
            if let Some(stack) = self.stack {
                let cache = comgr_cache::variables(stack)?.into_iter();
                variables.extend(cache.map(|(name, value)| (name.into(), value)));
            }
            if crate::simulated() {
                preload.push(product::simulator()?);
            }
        }
        if !preload.is_empty() {
            variables.insert("LD_PRELOAD".into(), env::join_paths(preload)?);
        }
        variables.extend(self.variables.clone());
        Ok(variables)
    }
}

/// Cargo adds the folders of the suite's own profile, which can hold another build of the shim.
fn library_path_without_cargos() -> Result<Option<OsString>> {
    let (Some(given), suite) = (env::var_os("LD_LIBRARY_PATH"), env::current_exe()?) else {
        return Ok(None);
    };
    let is_cargos = |folder: &Path| suite.ancestors().skip(1).take(2).any(|own| own == folder);
    Ok(Some(env::join_paths(
        env::split_paths(&given).filter(|folder| !is_cargos(folder)),
    )?))
}

/// Whether a variable is one that `tests/stacks/enter`, or any program, needs to find its files.
fn locates_files(name: &OsStr) -> bool {
    let names = [
        "PATH",
        "HOME",
        "USER",
        "TMPDIR",
        "XDG_CACHE_HOME",
        "OMPHIP_STACK_CACHE",
        "CARGO_TARGET_DIR",
        "CARGO_HOME",
        "RUSTUP_HOME",
    ];
    names.iter().any(|known| name == *known)
}

/// Whether an inherited variable must be kept from every test.
fn changes_results(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let prefixes = [
        "OMPHIP_",
        "SIMGPU_",
        "OMP_",
        "LIBOMPTARGET_",
        "GOMP_",
        "HSA_TOOLS_",
        "HSA_XNACK",
        "OMPX_",
        "LD_PRELOAD",
        "TRIAL",
        // Cargo gave these to the suite, and in a nested build they would look like changes.
        "CARGO_PKG_",
        "CARGO_MANIFEST_",
        "OUT_DIR",
    ];
    let chooses_gpus = name.ends_with("_VISIBLE_DEVICES") && crate::simulated();
    chooses_gpus
        || name != "OMPHIP_STACK_CACHE" && prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl Gpu {
    /// The simulator's settings, or a skip if the physical GPUs are not what is asked for.
    fn variables(&self) -> Result<Vec<(&'static str, String)>> {
        let count = self.count.unwrap_or(1);
        let apu = self.bar == Some(Bar::Apu);
        let bar = if apu { Some(Bar::Large) } else { self.bar };
        let mut variables = Vec::new();
        if apu {
            // LLVM knows an APU by its instruction set, so on gfx906 it must be told.
            variables.extend(["HSA_XNACK", "OMPX_APU_MAPS"].map(|name| (name, "1".into())));
        }
        let Some(hardware) = hardware() else {
            variables.push(("SIMGPU_COUNT", count.to_string()));
            variables.push(("SIMGPU_BAR", bar.unwrap_or(Bar::Small).name().into()));
            variables.extend(apu.then(|| ("SIMGPU_APU", "1".into())));
            variables.extend(
                self.vram_mib
                    .map(|mib| ("SIMGPU_VRAM_MIB", mib.to_string())),
            );
            let ledger = self.vram_ledger.as_ref();
            variables.extend(ledger.map(|path| ("SIMGPU_SHARED_VRAM", path.display().to_string())));
            return Ok(variables);
        };
        if self.vram_mib.is_some() || count == 0 {
            Err(Stop::skipped("needs the simulator"))
        } else if count > hardware.gpus {
            Err(Stop::skipped(format!("needs {count} GPUs")))
        } else if apu && !hardware.apu {
            Err(Stop::skipped("needs an APU"))
        } else if let Some(bar) = bar.filter(|bar| *bar != hardware.bar) {
            Err(Stop::skipped(format!("needs a {} BAR", bar.name())))
        } else {
            variables.push(("SIMGPU_BAR", hardware.bar.name().into()));
            Ok(variables)
        }
    }
}
