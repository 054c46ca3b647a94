//! The steps of `doctor` that touch ROCm. Each runs in a process of its own, since it may crash or
//! hang, and answers with one line of JSON.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;
use libloading::os::unix::Library;
use serde::{Deserialize, Serialize};

use super::probes::{Blocks, Probe, SIZE};
use super::rocm::{self, Agent, Agents, call};
use crate::failure::Failure;
use crate::text;

/// Starts the answer's line: ROCm and other tools write to standard output too.
pub const ANSWER: &str = "omphip-answer ";
/// Names the HIP library to load, when a program decides that.
pub const HIP_VARIABLE: &str = "DOCTOR_HIP_LIBRARY";

/// Makes the library treat this program's allocations from ROCr as an OpenMP runtime's.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static omphip_doctor_allocates_like_openmp: u8 = 1;

#[derive(Subcommand)]
pub enum Task {
    Libraries,
    Gpus,
    /// The OpenMP device of each HIP device
    Numbering,
    Probe {
        probe: Probe,
        openmp_device: usize,
        hip_device: c_int,
        /// Try `hipMalloc` memory instead
        #[arg(long)]
        control: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Libraries {
    pub hip_version: Option<String>,
    pub hip: String,
    pub rocr: String,
    /// What `libhsa-runtime64.so`, the name that LLVM's OpenMP runtime opens, leads to.
    pub unversioned_rocr: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Gpu {
    pub openmp_device: usize,
    pub hip_device: Option<usize>,
    pub architecture: String,
    pub name: String,
    pub pci_address: String,
    pub memory_bytes: u64,
    /// Whether the CPU can reach all of the GPU's memory.
    pub large_bar: bool,
    pub bar_bytes: Option<u64>,
}

pub fn run(task: &Task) -> Result<ExitCode, Failure> {
    // SAFETY: this only says that the crashes expected here leave no core files.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &std::mem::zeroed()) };
    let hip = std::env::var_os(HIP_VARIABLE).map(PathBuf::from);
    let loaded = rocm::load(hip.as_deref());
    match *task {
        // That there is no ROCm is an answer, unlike a crash or a hang.
        Task::Libraries => answer(Ok(loaded.and_then(|()| libraries()))),
        Task::Gpus => answer(loaded.and_then(|()| gpus())),
        Task::Numbering => answer(loaded.and_then(|()| numbering())),
        Task::Probe {
            probe,
            openmp_device,
            hip_device,
            control,
        } => answer(loaded.and_then(|()| try_probe(probe, openmp_device, hip_device, control))),
    }
}

fn answer(result: Result<impl Serialize, String>) -> Result<ExitCode, Failure> {
    let json = serde_json::to_string(&result).map_err(|error| Failure::own(error.to_string()))?;
    text::print(&format!("\n{ANSWER}{json}\n"))?;
    // SAFETY: nothing is left to flush. HIP's own exit may hang after a failed probe.
    unsafe { libc::_exit(0) }
}

fn libraries() -> Result<Libraries, String> {
    let file = |library: &Library, symbol| {
        let path = rocm::file_of(library, symbol).ok_or(format!("no library has {symbol}"));
        path.map(|path| path.to_string_lossy().into_owned())
    };
    let mut version = 0;
    // SAFETY: this is the C signature. Some versions fail without a GPU.
    let known = unsafe { call!(hipRuntimeGetVersion(&mut version => &mut c_int)) };
    let (major, minor, patch) = (
        version / 10_000_000,
        version / 100_000 % 100,
        version % 100_000,
    );
    Ok(Libraries {
        hip_version: known.ok().map(|()| format!("{major}.{minor}.{patch}")),
        hip: file(&Library::this(), "hipRuntimeGetVersion")?,
        rocr: file(&Library::this(), "hsa_agent_get_info")?,
        unversioned_rocr: rocm::open(Path::new("libhsa-runtime64.so"))
            .and_then(|library| file(library, "hsa_agent_get_info"))
            .ok(),
    })
}

fn gpus() -> Result<Vec<Gpu>, String> {
    let agents = Agents::start()?;
    let describe = |(openmp_device, gpu): (usize, &Agent)| {
        let (pool, pci_address) = (gpu.device_pool()?, gpu.pci_address());
        Ok(Gpu {
            openmp_device,
            hip_device: None,
            architecture: gpu.architecture(),
            name: gpu.product(),
            memory_bytes: pool.size(),
            large_bar: agents.cpus.iter().any(|cpu| cpu.can_reach(pool)),
            bar_bytes: bar_size(&pci_address),
            pci_address,
        })
    };
    agents.gpus.iter().enumerate().map(describe).collect()
}

/// The size of the first PCI window of an AMD device, which is the one onto its memory.
fn bar_size(pci_address: &str) -> Option<u64> {
    let read = |name| std::fs::read_to_string(format!("/sys/bus/pci/devices/{pci_address}/{name}"));
    if read("vendor").ok()?.trim() != "0x1002" {
        return None;
    }
    let windows = read("resource").ok()?;
    let mut bounds = (windows.split_whitespace())
        .map(|number| u64::from_str_radix(number.trim_start_matches("0x"), 16).ok());
    let (first, last) = (bounds.next()??, bounds.next()??);
    (last > first).then(|| last - first + 1)
}

/// Asks ROCr who owns a HIP allocation: PCI addresses are ambiguous on partitioned GPUs.
fn numbering() -> Result<Vec<usize>, String> {
    let agents = Agents::start()?;
    let mut count = 0;
    // SAFETY: this is the C signature.
    unsafe { call!(hipGetDeviceCount(&mut count => &mut c_int)) }?;
    let openmp_device = |hip_device| {
        let owner = Agent::owning(rocm::hip_allocate(hip_device, 4096)?)?;
        let position = agents.gpus.iter().position(|gpu| *gpu == owner);
        position.ok_or(format!("HIP device {hip_device} is none of ROCr's GPUs"))
    };
    (0..count).map(openmp_device).collect()
}

fn try_probe(
    probe: Probe,
    openmp_device: usize,
    hip_device: c_int,
    control: bool,
) -> Result<(), String> {
    let agents = Agents::start()?;
    let gpu = agents.gpus.get(openmp_device).ok_or("the GPU has gone")?;
    let tested = match control {
        true => rocm::hip_allocate(hip_device, SIZE)?,
        false => gpu.device_pool()?.allocate(SIZE, &agents.gpus)?,
    };
    let native = rocm::hip_allocate(hip_device, SIZE)?;
    // SAFETY: both blocks have just been allocated with that size.
    unsafe { probe.run(Blocks { tested, native }) }
}
