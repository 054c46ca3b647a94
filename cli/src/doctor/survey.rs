//! Finds ROCm and the GPUs, and the numbers that HIP and OpenMP give them.

use std::env;
use std::fs::OpenOptions;
use std::io::ErrorKind;

use super::child::{HipsView, Step};
use super::children::Children;
use super::diagnosis::{Conclusion, Diagnosis, Gpu, Verdict};

/// The error concludes that there is nothing to try.
pub fn survey(diagnosis: &mut Diagnosis, children: &Children) -> Result<(), Conclusion> {
    let no_rocm = |cause| (Verdict::NoRocm, format!("No ROCm: {cause}."));
    let no_gpu = |cause| (Verdict::NoGpu, format!("No AMD GPU: {cause}."));
    let broken = |cause| {
        (
            Verdict::NotWorking,
            format!("ROCm does not start: {cause}."),
        )
    };
    let hip_has_none = |cause| (Verdict::NoGpu, format!("HIP can use no GPU: {cause}."));

    let libraries: Result<_, String> = children.ask(Step::Libraries).map_err(broken)?;
    diagnosis.rocm = Some(libraries.map_err(no_rocm)?);
    diagnosis.gpus = match children.ask::<Vec<Gpu>>(Step::Gpus) {
        Ok(gpus) if !gpus.is_empty() => gpus,
        Ok(_) => return Err(no_gpu(why_no_gpu("ROCr lists none".into()))),
        Err(cause) => return Err(no_gpu(why_no_gpu(cause))),
    };
    let views: Vec<HipsView> = children.ask(Step::HipDevices).map_err(hip_has_none)?;
    for view in views {
        if let Some(gpu) = diagnosis.gpus.get_mut(view.rocr_index) {
            gpu.hip_device = Some(view.device);
            (gpu.apu, gpu.zero_copy) = (view.is_apu, view.reaches_pageable_memory);
        }
    }
    ask_openmp(diagnosis, children)
}

fn ask_openmp(diagnosis: &mut Diagnosis, children: &Children) -> Result<(), Conclusion> {
    let offload = (diagnosis.program.as_ref()).and_then(|program| program.offload.clone());
    let Some((runtime, modules)) = offload else {
        return Ok(());
    };
    match children.ask::<Vec<(usize, usize)>>(Step::OpenMpDevices { runtime, modules }) {
        Err(cause) => diagnosis.not_tried.push(format!(
            "The program's OpenMP runtime did not tell its device numbers: {cause}."
        )),
        Ok(devices) => {
            diagnosis.openmp_was_asked = true;
            for gpu in &mut diagnosis.gpus {
                let found = devices.iter().find(|(_, index)| *index == gpu.rocr_index);
                gpu.openmp_device = found.map(|(device, _)| *device);
            }
            if devices.is_empty() {
                let explanation = "The program's OpenMP runtime finds no GPU that it can use. \
                                   Compare the program's offload architecture with the GPUs above.";
                return Err((Verdict::NoGpu, explanation.into()));
            }
        }
    }
    Ok(())
}

fn why_no_gpu(rocr_says: String) -> String {
    let driver = OpenOptions::new().read(true).write(true).open("/dev/kfd");
    match (driver, env::var("ROCR_VISIBLE_DEVICES")) {
        (Err(error), _) if error.kind() == ErrorKind::NotFound => {
            "there is no /dev/kfd; on a cluster, run this on a GPU node".into()
        }
        (Err(error), _) if error.kind() == ErrorKind::PermissionDenied => {
            "you may not open /dev/kfd; ask for a GPU in your job, or join its group".into()
        }
        (_, Ok(visible)) => format!("{rocr_says}, with ROCR_VISIBLE_DEVICES={visible}"),
        _ => rocr_says,
    }
}
