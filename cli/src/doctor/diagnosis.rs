//! Everything that `doctor` learns. These types are also the form of `--json`.

use serde::{Deserialize, Serialize};

use super::linkage::Linkage;
use super::settings::Setting;
use crate::rocm::{HipDevice, Probe};

#[derive(Default, Serialize)]
pub struct Diagnosis {
    pub format: &'static str,
    pub version: u32,
    pub omphip: &'static str,
    pub library: String,
    pub kernel: Option<String>,
    pub amdgpu_driver: Option<String>,
    pub program: Option<Linkage>,
    pub rocm: Option<Libraries>,
    pub gpus: Vec<Gpu>,
    /// Whether each `openmp_device` is the answer of the program's runtime. If not, it is only the
    /// GPU's place in ROCr's list.
    pub openmp_was_asked: bool,
    pub settings: Vec<Setting>,
    pub tried_on_device: Option<usize>,
    pub calls: Vec<Trial>,
    /// Empty unless the GPU can use ordinary host memory.
    pub zero_copy_calls: Vec<Trial>,
    /// Sentences on what may matter to the program and was not tried.
    pub not_tried: Vec<String>,
    pub verdict: Verdict,
    pub explanation: String,
}

impl Diagnosis {
    /// What the numbers of the GPUs are called.
    pub fn device_label(&self) -> &'static str {
        match self.openmp_was_asked {
            true => "OpenMP device",
            false => "GPU",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Libraries {
    pub hip_version: Option<String>,
    pub hip: String,
    pub rocr: String,
    /// What `libhsa-runtime64.so`, the name that LLVM's OpenMP runtime opens, leads to.
    pub unversioned_rocr: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Gpu {
    pub rocr_index: usize,
    /// `None` for a GPU that the program's runtime does not use.
    pub openmp_device: Option<usize>,
    pub hip_device: Option<HipDevice>,
    pub architecture: String,
    pub name: String,
    pub pci_address: String,
    pub memory_bytes: u64,
    /// Whether the CPU can reach all of the GPU's memory.
    pub large_bar: bool,
    pub bar_bytes: Option<u64>,
    pub apu: bool,
    /// Whether kernels can use ordinary host memory, so that OpenMP may map without copying.
    pub zero_copy: bool,
}

#[derive(Serialize)]
pub struct Trial {
    pub name: Probe,
    pub title: &'static str,
    pub without: Outcome,
    pub with: Outcome,
    /// The same call on `hipMalloc` memory, tried only when it failed with omphip.
    pub control: Option<Outcome>,
}

impl Trial {
    /// What fails on HIP's own memory too says nothing about omphip.
    pub fn is_fair(&self) -> bool {
        self.control.as_ref().is_none_or(Outcome::passed)
    }
}

#[derive(Serialize)]
pub struct Outcome {
    pub result: String,
    pub messages: Vec<String>,
}

impl Outcome {
    pub const PASSED: &str = "ok";

    pub fn passed(&self) -> bool {
        self.result == Self::PASSED
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    #[default]
    NoRocm,
    NoGpu,
    Needed,
    NotNeeded,
    NotWorking,
    /// The calls work with omphip, but they say nothing about the given program.
    Unknown,
}

/// A verdict and its explanation.
pub type Conclusion = (Verdict, String);
