//! The machine's own ROCm, described in the terms of a stack's `.conf` file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{Settings, parse_settings};
use crate::{Result, Stop, simulated};

pub const NAME: &str = "system";

const VERSION_HEADER: &str = "include/hip/hip_version.h";

/// Features, each with a program or a file under ROCm that shows it.
const FEATURES: [(&str, &str); 7] = [
    ("hipblas", "include/hipblas/hipblas.h"),
    ("hipfft", "include/hipfft/hipfft.h"),
    ("rocsolver", "include/rocsolver/rocsolver.h"),
    ("rocsparse", "include/rocsparse/rocsparse.h"),
    ("rocthrust", "include/thrust/rocthrust_version.hpp"),
    ("python", "python3"),
    ("cmake", "cmake"),
];

/// The settings, and a text that changes when HIP or the compiler does.
pub fn describe() -> Result<(Settings, String)> {
    let rocm = find_rocm()?;
    let header = fs::read_to_string(rocm.join(VERSION_HEADER))?;
    let mut settings = parse_settings(&defaults(&rocm, &header));
    if let Some(file) = env::var_os("OMPHIP_TEST_SYSTEM_CONF") {
        let text = fs::read_to_string(&file).map_err(|error| {
            Stop::failed(format!(
                "OMPHIP_TEST_SYSTEM_CONF: {}: {error}",
                file.display()
            ))
        })?;
        settings.extend(parse_settings(&text));
    }
    let clang = &settings["CLANG"];
    let version = Command::new(clang)
        .arg("--version")
        .output()
        .map_err(|error| {
            Stop::failed(format!(
                "cannot run {clang}: {error}; name the compilers in OMPHIP_TEST_SYSTEM_CONF"
            ))
        })?;
    Ok((settings, header + &String::from_utf8_lossy(&version.stdout)))
}

fn find_rocm() -> Result<PathBuf> {
    let candidates = match env::var_os("ROCM_PATH") {
        Some(path) => vec![PathBuf::from(path)],
        None => vec!["/opt/rocm".into(), "/usr".into()],
    };
    let found = candidates
        .iter()
        .find(|rocm| rocm.join(VERSION_HEADER).exists());
    found.cloned().ok_or_else(|| {
        Stop::failed(format!(
            "no {VERSION_HEADER} in {candidates:?}: set ROCM_PATH"
        ))
    })
}

fn defaults(rocm: &Path, header: &str) -> String {
    let version = |part: &str| {
        let definition = format!("#define HIP_VERSION_{part} ");
        header
            .lines()
            .find_map(|line| line.strip_prefix(&definition))
            .unwrap_or("")
            .trim()
    };
    let on_path = |program| {
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|folder| folder.join(program).exists())
    };
    let features = FEATURES
        .iter()
        .filter(|(_, sign)| rocm.join(sign).exists() || on_path(sign));
    let features = features
        .map(|(feature, _)| *feature)
        .collect::<Vec<_>>()
        .join(" ");
    let bundled = rocm.join("llvm/bin/clang");
    let clang = if bundled.exists() {
        bundled.as_path()
    } else {
        Path::new("clang")
    }
    .display();
    let arch = if simulated() { "gfx906" } else { "native" };
    let (major, minor, rocm) = (version("MAJOR"), version("MINOR"), rocm.display());
    format!(
        "HIP_VERSION={major}.{minor}\n\
         CLANG={clang}\n\
         CLANGXX={clang}++\n\
         CLANG_OFFLOAD_FLAGS=-fopenmp --offload-arch={arch} --rocm-path={rocm}\n\
         CLANG_HIP_FLAGS=-x hip --offload-arch={arch} --rocm-path={rocm}\n\
         CLANG_LINK_FLAGS=-Wl,-rpath,{rocm}/llvm/lib\n\
         HIP_CFLAGS=-D__HIP_PLATFORM_AMD__ -idirafter {rocm}/include\n\
         HIP_LIBS=-L{rocm}/lib -Wl,-rpath,{rocm}/lib -lamdhip64\n\
         FEATURES={features}\n"
    )
}
