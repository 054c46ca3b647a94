//! The steps of `doctor` that touch ROCm. Each runs in a process of its own, since it may crash or
//! hang. It gets its task as JSON, and answers with one line of JSON.

use std::ffi::c_int;
use std::path::PathBuf;
use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::diagnosis::{Gpu, Libraries};
use crate::failure::Failure;
use crate::rocm::{self, HipDevice, Memory, Probe};
use crate::{elf, os, text};

/// Starts the answer's line: ROCm and other tools write to standard output too.
pub const ANSWER: &str = "omphip-answer ";

#[derive(Serialize, Deserialize)]
pub struct Task {
    /// The HIP library to load, if not the one that the loader finds.
    pub hip: Option<PathBuf>,
    pub step: Step,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Libraries,
    Gpus,
    HipDevices,
    OpenMpDevices {
        runtime: PathBuf,
        /// The modules with device images for LLVM's runtime, in the order in which they start.
        modules: Vec<PathBuf>,
    },
    Probe {
        probe: Probe,
        memory: Memory,
        gpu: (usize, HipDevice),
        ucx: PathBuf,
    },
}

/// The answer to [`Step::HipDevices`] holds one for each of HIP's devices.
#[derive(Serialize, Deserialize)]
pub struct HipsView {
    pub device: HipDevice,
    pub rocr_index: usize,
    pub is_apu: bool,
    pub reaches_pageable_memory: bool,
}

pub fn run_in_child(task: &str) -> Result<ExitCode, Failure> {
    let Task { hip, step } = serde_json::from_str(task).map_err(Failure::own)?;
    // Some probes are expected to crash.
    let (current, maximum) = (Some(0), Some(0));
    let _ = setrlimit(Resource::Core, Rlimit { current, maximum });
    let loaded = rocm::load_hip(hip.as_deref());
    match step {
        // That there is no ROCm is an answer, unlike a crash or a hang.
        Step::Libraries => answer(Ok(loaded.and_then(|()| libraries()))),
        Step::Gpus => answer(loaded.and_then(|()| gpus())),
        Step::HipDevices => answer(loaded.and_then(|()| hip_devices())),
        Step::OpenMpDevices { runtime, modules } => {
            answer(loaded.and_then(|()| openmp_devices(runtime, &modules)))
        }
        Step::Probe {
            probe,
            memory,
            gpu,
            ucx,
        } => answer(loaded.and_then(|()| probe.run(memory, gpu, &ucx))),
    }
}

fn answer(result: Result<impl Serialize, String>) -> Result<ExitCode, Failure> {
    let json = serde_json::to_string(&result).map_err(Failure::own)?;
    text::print(&format!("\n{ANSWER}{json}\n"))?;
    // HIP's own exit may hang after a failed probe.
    os::exit_at_once()
}

fn libraries() -> Result<Libraries, String> {
    let shown = |path: PathBuf| path.to_string_lossy().into_owned();
    let file_of = |symbol| rocm::file_of(symbol).ok_or(format!("no library has {symbol}"));
    Ok(Libraries {
        hip_version: rocm::hip_version(),
        hip: shown(file_of("hipRuntimeGetVersion")?),
        rocr: shown(file_of("hsa_agent_get_info")?),
        unversioned_rocr: rocm::file_of_unversioned_rocr().map(shown),
    })
}

fn gpus() -> Result<Vec<Gpu>, String> {
    let mut gpus = Vec::new();
    for (rocr_index, gpu) in rocm::topology()?.gpus.iter().enumerate() {
        let it = rocm::describe(gpu)?;
        gpus.push(Gpu {
            rocr_index,
            openmp_device: Some(rocr_index),
            architecture: it.architecture,
            name: it.product,
            memory_bytes: it.memory_bytes,
            large_bar: gpu.has_large_bar,
            bar_bytes: bar_size(&it.pci_address),
            pci_address: it.pci_address,
            ..Gpu::default()
        });
    }
    Ok(gpus)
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

fn hip_devices() -> Result<Vec<HipsView>, String> {
    let topology = rocm::topology()?;
    let describe = |device: HipDevice| {
        Ok(HipsView {
            device,
            rocr_index: device.rocr_index(&topology)?,
            is_apu: device.is_apu(),
            reaches_pageable_memory: device.reaches_pageable_memory(),
        })
    };
    HipDevice::all()?.into_iter().map(describe).collect()
}

fn openmp_devices(runtime: PathBuf, modules: &[PathBuf]) -> Result<Vec<(c_int, usize)>, String> {
    let mut images = Vec::new();
    for module in modules {
        let section = elf::section(module, elf::LLVM_IMAGES).unwrap_or_default();
        let found = rocm::llvm_images(section.leak());
        images.extend(found.ok_or("its device images have an unknown format")?);
    }
    rocm::openmp_devices(&runtime, &images, &rocm::topology()?)
}
