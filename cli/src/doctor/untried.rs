//! What may matter to the user's job, and `doctor` could not try.

use std::env;

use super::diagnosis::Diagnosis;
use super::linkage::Linkage;
use crate::rocm::Probe;

pub fn list(diagnosis: &Diagnosis) -> Vec<String> {
    let mut list = match &diagnosis.program {
        None => vec![
            "A program of yours. Name one to have its OpenMP runtime, device numbers and MPI \
             examined."
                .into(),
        ],
        Some(program) => of_program(diagnosis, program),
    };
    let mut gpus = diagnosis.gpus.iter();
    let tried = gpus.find(|gpu| gpu.openmp_device == diagnosis.tried_on_device);
    if tried.is_some_and(|gpu| gpu.apu && !gpu.zero_copy) {
        list.push(
            "Zero-copy maps. This GPU is an APU and XNACK is off; if your job sets HSA_XNACK=1, \
             set it here too."
                .into(),
        );
    }
    if diagnosis.gpus.len() > 1 {
        list.push("The other GPUs, and copies between GPUs. --device chooses another.".into());
    }
    list
}

fn of_program(diagnosis: &Diagnosis, program: &Linkage) -> Vec<String> {
    let mut list = vec!["The program itself, and the libraries that it loads later.".to_owned()];
    if let Some(ucx) = (diagnosis.calls.iter()).find(|trial| trial.name == Probe::Ucx) {
        let library = program
            .mpi_library
            .as_ref()
            .or(program.ucx_library.as_ref());
        let library = library.map_or("MPI", String::as_str);
        list.push(match ucx.is_fair() {
            true => {
                format!("Messages between ranks ({library}). UCX was only asked about a block.")
            }
            false => format!(
                "GPU-aware MPI ({library}). No UCX with ROCm support answered here, and other \
                 transports cannot be asked."
            ),
        });
    }
    // The probes inherit a profiler that the environment names, but not the program's own.
    if let (Some(profiler), None) = (&program.profiler, env::var_os("ROCP_TOOL_LIBRARIES")) {
        list.push(format!(
            "The profiler interface in {profiler}, beside which ROCr may shut other tools out. \
             `omphip run --require` stops the job if omphip is not active."
        ));
    }
    if let Some(sanitizer) = program.sanitizer {
        list.push(format!(
            "The calls under {sanitizer}, which the program is built with. Start it with \
             `omphip run`, which keeps a preloaded sanitizer first."
        ));
    }
    list
}
