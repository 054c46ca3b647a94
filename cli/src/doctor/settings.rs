//! The environment variables that matter, and which of them get in the way.

use std::env;

use omphip_common::runtimes;
use omphip_common::settings::{self, ADOPT, Adopt, ZERO_COPY};
use serde::Serialize;

/// Variables that belong in a bug report, by the start of their names.
const RELEVANT: [&str; 18] = [
    "OMPHIP_",
    "HIP_",
    "HSA_",
    "ROCR_",
    "ROCP_",
    "ROCM_PATH",
    "AMD_SERIALIZE_",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "OMP_TARGET_OFFLOAD",
    "OMP_DEFAULT_DEVICE",
    "OMPX_",
    "LIBOMPTARGET_",
    "LD_PRELOAD",
    "UCX_TLS",
    "UCX_MEM",
    "UCX_ROCM_",
    "MPICH_GPU_",
];

/// The starts of the names that omphip's build and tests read. The manual documents them too.
const OF_THE_BUILD: [&str; 6] = [
    "OMPHIP_CARGO",
    "OMPHIP_CONDA_",
    "OMPHIP_DEBIAN_",
    "OMPHIP_GIT_URL",
    "OMPHIP_STACK_",
    "OMPHIP_TEST_",
];

#[derive(Serialize)]
pub struct Setting {
    pub name: String,
    pub value: String,
    pub warning: Option<String>,
}

pub fn read() -> Vec<Setting> {
    let mut settings: Vec<_> = env::vars_os()
        .filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            let value = value.to_string_lossy().into_owned();
            let is_relevant = RELEVANT.iter().any(|start| name.starts_with(start));
            is_relevant.then(|| Setting {
                warning: warning(&name, &value),
                name,
                value,
            })
        })
        .collect();
    settings.sort_by(|a, b| a.name.cmp(&b.name));
    settings
}

fn warning(name: &str, value: &str) -> Option<String> {
    if let Some(expected) = settings::expected_instead_of(name, value) {
        return Some(format!(
            "this value is not understood; set it to {expected}"
        ));
    }
    let is_documented = settings::NAMES.contains(&name)
        || (OF_THE_BUILD.iter()).any(|start| name.starts_with(start));
    let value = value.trim().to_lowercase();
    let is_on = !matches!(&*value, "" | "0" | "off" | "no" | "false");
    let warning = match name {
        "OMP_TARGET_OFFLOAD" if value == "disabled" => {
            "OpenMP runs on the host and has no GPU memory"
        }
        "HIP_VISIBLE_DEVICES" | "CUDA_VISIBLE_DEVICES" | "GPU_DEVICE_ORDINAL" => {
            "hides and renumbers GPUs for HIP but not for OpenMP; ROCR_VISIBLE_DEVICES does both"
        }
        "HIP_LAUNCH_BLOCKING" | "AMD_SERIALIZE_COPY" | "AMD_SERIALIZE_KERNEL" if is_on => {
            "HIP waits for its own work, with or without omphip"
        }
        "LD_PRELOAD" if value.contains(runtimes::HIP) => {
            "libomphip must come before HIP in this list; `omphip run` puts it there"
        }
        _ if name == ADOPT.name && ADOPT.parse(&value) == Some(Adopt::Off) => {
            "omphip forwards every call and mends nothing"
        }
        _ if name.starts_with("OMPHIP_") && !is_documented => "omphip has no such setting",
        _ => return None,
    };
    Some(warning.into())
}

/// Whether the user has turned omphip's support for zero-copy maps off.
pub fn zero_copy_is_off() -> bool {
    ZERO_COPY.read().is_ok_and(|value| value == Some(false))
}
