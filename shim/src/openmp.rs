//! The OpenMP and OpenACC routines that the shim wraps. Each runtime has its own symbol version,
//! and so its own wrapper: a process can hold both.

use omp_interop::diag::guarded;
use omp_interop::ids::{Address, OmpDevice, Runtime};
use omp_interop::openmp::{self, Routine, images};
use omp_interop::{park, watch};
use std::ffi::{c_int, c_uint};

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
                openmp::allocated(Runtime::$runtime, Routine::$routine, address, size, device);
                address
            }
            export!($alloc @ $version = allocate);

            unsafe extern "C-unwind" fn free(address: Address $(, $device: OmpDevice)?) {
                type Free = unsafe extern "C-unwind" fn(Address $(, $device: OmpDevice)?);
                // SAFETY: as above.
                unsafe {
                    if openmp::freeing(Routine::$routine, address, None $(.or(Some($device)))?)
                        && let Some(real) = next!($free @ $version as Free)
                    {
                        match Runtime::$runtime {
                            Runtime::Llvm => real(address $(, $device)?),
                            Runtime::Gcc => park::outside_libgomp(|| real(address $(, $device)?)),
                        }
                    }
                }
            }
            export!($free @ $version = free);
        }
    };
}

allocator!(llvm: Llvm, Target, omp_target_alloc, omp_target_free @ "VERS1.0", device);
allocator!(llvm_device: Llvm, LlvmDevice, llvm_omp_target_alloc_device, llvm_omp_target_free_device @ "VERS1.0", device);
allocator!(llvm_host: Llvm, LlvmHost, llvm_omp_target_alloc_host, llvm_omp_target_free_host @ "VERS1.0", device);
allocator!(llvm_shared: Llvm, LlvmShared, llvm_omp_target_alloc_shared, llvm_omp_target_free_shared @ "VERS1.0", device);
allocator!(gcc: Gcc, Target, omp_target_alloc, omp_target_free @ "OMP_4.5", device);
allocator!(openacc: Gcc, OpenAcc, acc_malloc, acc_free @ "OACC_2.0");

/// Wraps a routine into which GCC compiles the end of a mapping.
macro_rules! unmapper {
    ($name:ident($($argument:ident: $type:ty),*) @ $version:literal) => {
        #[allow(non_snake_case)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) {
            // SAFETY: this is the routine's type, and the arguments are the compiler's.
            unsafe {
                if let Some(real) = next!($name @ $version as unsafe extern "C-unwind" fn($($type),*)) {
                    park::outside_libgomp(|| real($($argument),*));
                }
            }
        }
        export!($name @ $version = $name);
    };
}

unmapper!(GOMP_target_end_data() @ "GOMP_4.0");
unmapper!(GOMP_target_enter_exit_data(device: c_int, count: usize, addresses: Address, sizes: Address, kinds: Address, flags: c_uint, depend: Address) @ "GOMP_4.5");

/// Wraps `omp_target_memcpy`, for the checker alone: OpenMP checks no bounds.
macro_rules! copier {
    ($name:ident @ $version:literal) => {
        unsafe extern "C-unwind" fn $name(
            target: Address,
            source: Address,
            size: usize,
            target_offset: usize,
            source_offset: usize,
            to: OmpDevice,
            from: OmpDevice,
        ) -> c_int {
            type Copy = unsafe extern "C-unwind" fn(Address, Address, usize, usize, usize, OmpDevice, OmpDevice) -> c_int;
            if watch::on() {
                let ends = ((target.plus(target_offset), to), (source.plus(source_offset), from));
                guarded(|| watch::omp_copy(ends.0, ends.1, size));
            }
            // SAFETY: this is the routine's type, and the arguments are the program's.
            unsafe {
                let real = next!(omp_target_memcpy @ $version as Copy);
                real.map_or(-1, |real| real(target, source, size, target_offset, source_offset, to, from))
            }
        }
        export!(omp_target_memcpy @ $version = $name);
    };
}

copier!(llvm_copy @ "VERS1.0");
copier!(gcc_copy @ "OMP_4.5");

unsafe extern "C-unwind" fn register_image(image: Address) {
    // SAFETY: this is the routine's type, and the argument is the compiler's.
    unsafe {
        if let Some(real) =
            next!(__tgt_register_lib @ "VERS1.0" as unsafe extern "C-unwind" fn(Address))
        {
            images::register(|| real(image));
        }
    }
}
export!(__tgt_register_lib @ "VERS1.0" = register_image);

unsafe extern "C-unwind" fn unregister_image(image: Address) {
    // SAFETY: this is the routine's type, and the argument is the compiler's.
    unsafe {
        if let Some(real) =
            next!(__tgt_unregister_lib @ "VERS1.0" as unsafe extern "C-unwind" fn(Address))
        {
            images::unregister();
            real(image);
        }
    }
}
export!(__tgt_unregister_lib @ "VERS1.0" = unregister_image);
