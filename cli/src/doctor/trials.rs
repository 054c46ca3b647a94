//! Chooses the calls that suit the node and the program, and tries each without and with omphip.

use std::path::PathBuf;

use super::child::Step;
use super::children::Children;
use super::diagnosis::{Diagnosis, Trial};
use crate::failure::Failure;
use crate::preload::Shim;
use crate::rocm::{Memory, Probe};

const ON_DEVICE_MEMORY: [Probe; 9] = [
    Probe::Fill,
    Probe::CopyIn,
    Probe::CopyOut,
    Probe::CopyAcross,
    Probe::AsyncCopy,
    Probe::Attributes,
    Probe::AddressRange,
    Probe::Overrun,
    Probe::Ipc,
];

/// Pointer queries and IPC keep HIP's answers on a zero-copy map, so they are not tried.
const ON_ZERO_COPY_MAPS: [Probe; 7] = [
    Probe::Fill,
    Probe::Fill2D,
    Probe::CopyIn,
    Probe::CopyOut,
    Probe::CopyAcross,
    Probe::Copy2D,
    Probe::AsyncCopy,
];

pub fn try_calls(
    diagnosis: &mut Diagnosis,
    children: &Children,
    shim: &Shim,
    wanted: Option<usize>,
) -> Result<(), Failure> {
    let numbered = (diagnosis.gpus.iter()).filter(|gpu| gpu.openmp_device.is_some());
    let mut candidates = numbered.filter(|gpu| wanted.is_none() || wanted == gpu.openmp_device);
    let first = candidates.clone().next();
    let Some((gpu, hip_device)) = candidates.find_map(|gpu| Some((gpu, gpu.hip_device?))) else {
        let label = diagnosis.device_label();
        return Err(Failure::own(
            match first.and_then(|gpu| gpu.openmp_device) {
                Some(number) => format!("HIP cannot see {label} {number}"),
                None => format!("there is no {label} {}", wanted.unwrap_or(0)),
            },
        ));
    };
    // Open MPI loads UCX at run time, so a program that links only MPI gets the loader's.
    let program = diagnosis.program.as_ref();
    let ucx = program.and_then(|program| {
        let by_mpi = program.mpi_library.as_ref().map(|_| "libucp.so.0");
        program.ucx_library.as_deref().or(by_mpi)
    });
    let trial = |probe: Probe, memory| {
        let step = |memory| Step::Probe {
            probe,
            memory,
            gpu: (gpu.rocr_index, hip_device),
            ucx: PathBuf::from(ucx.unwrap_or_default()),
        };
        let without = children.try_probe(step(memory), None);
        let with = children.try_probe(step(memory), Some(shim));
        let control = || children.try_probe(step(Memory::HipMalloc), None);
        Trial {
            name: probe,
            title: probe.title(),
            control: (!with.passed()).then(control),
            without,
            with,
        }
    };
    let probes = ON_DEVICE_MEMORY.into_iter().chain(ucx.map(|_| Probe::Ucx));
    diagnosis.calls = probes.map(|probe| trial(probe, Memory::OpenMp)).collect();
    if gpu.zero_copy {
        let trials = ON_ZERO_COPY_MAPS.map(|probe| trial(probe, Memory::ZeroCopy));
        diagnosis.zero_copy_calls = trials.into();
    }
    diagnosis.tried_on_device = gpu.openmp_device;
    Ok(())
}
