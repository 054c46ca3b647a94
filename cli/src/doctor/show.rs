//! The diagnosis as lines of text.

use std::collections::BTreeSet;

use super::diagnosis::{Diagnosis, Libraries, Trial};
use super::linkage::Linkage;
use super::settings;
use crate::text::{bytes, table};

pub fn lines(diagnosis: &Diagnosis) -> Vec<String> {
    let mut sections = Vec::new();
    sections.extend(diagnosis.program.as_ref().map(program));
    if let (Some(rocm), false) = (&diagnosis.rocm, diagnosis.gpus.is_empty()) {
        sections.push(versions(diagnosis, rocm));
        sections.push(gpus(diagnosis));
        sections.push(warnings(diagnosis, rocm));
    }
    if let Some(device) = diagnosis.tried_on_device {
        let device = format!("{} {device}", diagnosis.device_label());
        sections.push(calls(&diagnosis.calls, &format!("On memory of {device}")));
    }
    if !diagnosis.zero_copy_calls.is_empty() {
        sections.push(calls(&diagnosis.zero_copy_calls, "On a zero-copy map"));
    }
    if !diagnosis.not_tried.is_empty() {
        let items = diagnosis.not_tried.iter().map(|item| format!("  {item}"));
        sections.push(["Not tried:".into()].into_iter().chain(items).collect());
    }
    sections.push(vec![diagnosis.explanation.clone()]);
    sections.join(&String::new())
}

fn field(label: &str, value: &str) -> String {
    format!("{label:<12}{value}")
}

fn program(program: &Linkage) -> Vec<String> {
    let openmp = program.openmp.as_ref().zip(program.openmp_library.as_ref());
    let openmp = openmp.map(|(name, library)| format!("{name} ({library})"));
    let answer = match program.takes_hold {
        Some(true) => "yes",
        Some(false) => "no",
        None => "perhaps",
    };
    let mut lines = vec![
        field("Program", &program.path),
        field("Its OpenMP", openmp.as_deref().unwrap_or("none")),
        field("Its HIP", program.hip_library.as_deref().unwrap_or("none")),
    ];
    let neighbours = [
        ("Its MPI", program.mpi_library.as_deref()),
        ("Its UCX", program.ucx_library.as_deref()),
        ("Profiler", program.profiler.as_deref()),
        ("Sanitizer", program.sanitizer),
    ];
    lines.extend((neighbours.iter()).filter_map(|&(label, found)| Some(field(label, found?))));
    lines.push(field(
        "Takes hold",
        &format!("{answer}: {}", program.explanation),
    ));
    lines
}

fn versions(diagnosis: &Diagnosis, rocm: &Libraries) -> Vec<String> {
    let version_and_file = |label, version: Option<&str>, file: &str| {
        field(label, &format!("{} ({file})", version.unwrap_or("unknown")))
    };
    let rocr_version = rocm.rocr.rsplit_once(".so.").map(|(_, version)| version);
    let mut lines = vec![
        version_and_file("omphip", Some(diagnosis.omphip), &diagnosis.library),
        version_and_file("HIP", rocm.hip_version.as_deref(), &rocm.hip),
        version_and_file("ROCr", rocr_version, &rocm.rocr),
    ];
    lines.extend((diagnosis.amdgpu_driver.as_ref()).map(|version| field("Driver", version)));
    lines
}

fn gpus(diagnosis: &Diagnosis) -> Vec<String> {
    let rows = diagnosis.gpus.iter().map(|gpu| {
        let bar = if gpu.large_bar { "large" } else { "small" };
        let kind = match (gpu.apu, gpu.zero_copy) {
            (true, true) => " (APU, XNACK on)",
            (true, false) => " (APU, XNACK off)",
            (false, true) => " (XNACK on)",
            (false, false) => "",
        };
        [
            (gpu.openmp_device).map_or("unused".into(), |number| number.to_string()),
            (gpu.hip_device).map_or("hidden".into(), |device| device.0.to_string()),
            format!("{} {}{kind}", gpu.architecture, gpu.name),
            bytes(gpu.memory_bytes),
            (gpu.bar_bytes).map_or(bar.into(), |size| format!("{bar} ({})", bytes(size))),
        ]
    });
    let heading = [
        diagnosis.device_label(),
        "HIP device",
        "Model",
        "Memory",
        "BAR",
    ];
    table(b"<<<<<", heading, rows)
}

fn warnings(diagnosis: &Diagnosis, rocm: &Libraries) -> Vec<String> {
    let mut warnings: Vec<_> = (diagnosis.settings.iter())
        .filter_map(|s| Some(format!("  {}={}: {}", s.name, s.value, s.warning.as_ref()?)))
        .collect();
    if settings::zero_copy_is_off() && !diagnosis.zero_copy_calls.is_empty() {
        warnings.push("  OMPHIP_ZERO_COPY is off: omphip leaves zero-copy maps to HIP".into());
    }
    match &rocm.unversioned_rocr {
        Some(other) if *other != rocm.rocr => warnings.push(format!(
            "  libhsa-runtime64.so, which LLVM's OpenMP opens, is {other}: not the ROCr that HIP \
             uses; mend LD_LIBRARY_PATH"
        )),
        _ => {}
    }
    let heading = match warnings.is_empty() {
        true => "No setting gets in the way.",
        false => "Settings that may get in the way:",
    };
    warnings.insert(0, heading.into());
    warnings
}

fn calls(trials: &[Trial], subject: &str) -> Vec<String> {
    let rows = trials.iter().map(|trial| {
        let with = match trial.is_fair() {
            true => trial.with.result.clone(),
            false => format!("{} (hipMalloc memory fails too)", trial.with.result),
        };
        [trial.title.into(), trial.without.result.clone(), with]
    });
    let mut lines = table(b"<<<", [subject, "Without omphip", "With omphip"], rows);
    // The library says why it cannot work, once in each process.
    let messages = trials.iter().flat_map(|trial| &trial.with.messages);
    let own: BTreeSet<_> = messages.filter(|m| m.starts_with("omphip:")).collect();
    lines.extend(own.into_iter().cloned());
    lines
}
