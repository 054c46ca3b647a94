//! The environment variables that matter, and which of them get in the way.

use std::env;

use serde::Serialize;

/// Variables that belong in a bug report, by the start of their names.
const RELEVANT: [&str; 14] = [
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
];

const OWN: [&str; 9] = [
    "ADOPT",
    "ASYNC",
    "CHECK",
    "CHECK_SOCKET",
    "ERROR_EXITCODE",
    "LIBRARY",
    "LOG",
    "PARK_LIMIT",
    "REPORT",
];

#[derive(Serialize)]
pub struct Setting {
    pub name: String,
    pub value: String,
    pub warning: Option<&'static str>,
}

pub fn read() -> Vec<Setting> {
    let mut settings: Vec<_> = env::vars_os()
        .filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            let value = value.to_string_lossy().into_owned();
            let is_relevant = RELEVANT.iter().any(|start| name.starts_with(start));
            is_relevant.then(|| Setting {
                warning: warning(&name, &value.trim().to_lowercase()),
                name,
                value,
            })
        })
        .collect();
    settings.sort_by(|a, b| a.name.cmp(&b.name));
    settings
}

fn warning(name: &str, value: &str) -> Option<&'static str> {
    let is_on = !matches!(value, "" | "0" | "off" | "no" | "false");
    let own = name.strip_prefix("OMPHIP_");
    Some(match (name, value) {
        ("OMPHIP_ADOPT", "off") => "omphip forwards every call and mends nothing",
        ("OMPHIP_ASYNC", "block") => "Async calls on OpenMP memory wait for their stream",
        ("OMP_TARGET_OFFLOAD", "disabled") => "OpenMP runs on the host and has no GPU memory",
        ("HIP_VISIBLE_DEVICES" | "CUDA_VISIBLE_DEVICES" | "GPU_DEVICE_ORDINAL", _) => {
            "hides and renumbers GPUs for HIP but not for OpenMP; ROCR_VISIBLE_DEVICES does both"
        }
        ("HSA_XNACK" | "OMPX_APU_MAPS" | "OMPX_EAGER_ZERO_COPY_MAPS", _) if is_on => {
            "with unified memory a map gives a plain host pointer, which omphip passes through"
        }
        ("HIP_LAUNCH_BLOCKING" | "AMD_SERIALIZE_COPY" | "AMD_SERIALIZE_KERNEL", _) if is_on => {
            "HIP waits for its own work, with or without omphip"
        }
        ("ROCP_TOOL_LIBRARIES", _) if is_on => {
            "under this profiler ROCr offers omphip its table only with \
             HSA_TOOLS_ROCPROFILER_V1_TOOLS=1, which `omphip run` sets"
        }
        ("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "0" | "off" | "no" | "false" | "n" | "f") => {
            "ROCr withholds its table from omphip while a profiler is active; unset it"
        }
        ("LD_PRELOAD", _) if value.contains("libamdhip64") => {
            "libomphip must come before HIP in this list; `omphip run` puts it there"
        }
        _ if own.is_some_and(|own| !OWN.contains(&own)) => "omphip has no such setting",
        _ => return None,
    })
}
