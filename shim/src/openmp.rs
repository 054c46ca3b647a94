//! The OpenMP and OpenACC routines that the shim wraps. Each runtime has its own symbol version,
//! and so its own wrapper: a process can hold both.

use omp_interop::base::ids::{Address, OmpDevice, Runtime};
use omp_interop::entry::routines;
use omp_interop::openmp::Routine;

/// Wraps an allocating routine and its freeing one, which take a device or do not.
macro_rules! allocator {
    ($module:ident: $runtime:ident, $routine:ident, $alloc:ident, $free:ident @ $version:literal $(, $device:ident)?) => {
        mod $module {
            use super::*;

            unsafe extern "C-unwind" fn allocate(size: usize $(, $device: OmpDevice)?) -> Address {
                type Allocate = unsafe extern "C-unwind" fn(usize $(, $device: OmpDevice)?) -> Address;
                // SAFETY: this is the routine's type, and the arguments are the program's.
                let address = unsafe {
                    next!($alloc @ $version as Allocate).map_or(Address::NULL, |real| real(size $(, $device)?))
                };
                let device = None $(.or(Some($device)))?;
                routines::allocated(Runtime::$runtime, Routine::$routine, address, size, device);
                address
            }
            export!($alloc @ $version = allocate);

            unsafe extern "C-unwind" fn free(address: Address $(, $device: OmpDevice)?) {
                type Free = unsafe extern "C-unwind" fn(Address $(, $device: OmpDevice)?);
                // SAFETY: as above.
                unsafe {
                    if routines::freeing(Runtime::$runtime, Routine::$routine, address, None $(.or(Some($device)))?)
                        && let Some(real) = next!($free @ $version as Free)
                    {
                        real(address $(, $device)?);
                    }
                }
            }
            export!($free @ $version = free);
        }
    };
}

allocator!(llvm: LLVM, Target, omp_target_alloc, omp_target_free @ "VERS1.0", device);
allocator!(llvm_device: LLVM, LlvmDevice, llvm_omp_target_alloc_device, llvm_omp_target_free_device @ "VERS1.0", device);
allocator!(llvm_host: LLVM, LlvmHost, llvm_omp_target_alloc_host, llvm_omp_target_free_host @ "VERS1.0", device);
allocator!(llvm_shared: LLVM, LlvmShared, llvm_omp_target_alloc_shared, llvm_omp_target_free_shared @ "VERS1.0", device);
allocator!(gcc: GCC, Target, omp_target_alloc, omp_target_free @ "OMP_4.5", device);
allocator!(openacc: GCC, OpenAcc, acc_malloc, acc_free @ "OACC_2.0");
