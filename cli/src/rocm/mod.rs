//! Calls ROCr, HIP, the OpenMP runtimes and UCX, with no header and no link to any of them.
//!
//! Only the child processes of `doctor` use this module, because a faulty runtime may crash or hang.

mod agents;
mod held_stream;
mod hip;
mod library;
mod openmp;
mod probes;
mod ucx;

pub use agents::{describe, topology};
pub use hip::{HipDevice, hip_version};
pub use library::{file_of, file_of_unversioned_rocr, load_hip};
pub use openmp::{llvm_images, openmp_devices};
pub use probes::{Memory, Probe};

/// Makes the library treat this program's allocations from ROCr as an OpenMP runtime's.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static omphip_doctor_allocates_like_openmp: u8 = 1;
