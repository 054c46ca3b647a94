//! The entry points of OpenMP's and OpenACC's constructs, which `OMPHIP_ASYNC=ordered` waits at.
//! Each ends in a jump, so that the runtime still sees the program's arguments and return address.

use omp_interop::base::ids::{OmpDevice, Runtime};
use omp_interop::entry::constructs;

/// Each row gives the runtime, the symbol version, which argument holds the device if one does, and
/// the functions. None of them takes a floating-point argument.
macro_rules! entry_points {
    ($($runtime:ident $version:literal $device:expr => $($name:ident)+;)*) => {$($(
        #[allow(non_snake_case)]
        mod $name {
            use super::*;

            extern "C" fn choose(arguments: &[usize; 6]) -> usize {
                let device: Option<usize> = $device;
                constructs::before(Runtime::$runtime, device.map(|at| OmpDevice(arguments[at] as i32)));
                // SAFETY: the address stays a number.
                #[allow(clippy::useless_transmute)]
                unsafe { next!($name @ $version as usize) }.unwrap_or(missing as *const () as usize)
            }

            #[unsafe(naked)]
            unsafe extern "C" fn enter() {
                std::arch::naked_asm!("lea r11, [rip + {}]", "jmp {}", sym choose, sym jump_to_chosen)
            }
            export!($name @ $version = enter);
        }
    )+)*};
}

extern "C" fn missing() -> i32 {
    -1
}

/// Calls the function in `r11` with the six arguments in registers, and jumps to what it gives.
#[unsafe(naked)]
unsafe extern "C" fn jump_to_chosen() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, rsp",
        "call r11",
        "mov r11, rax",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp r11",
        ".cfi_endproc",
    )
}

entry_points! {
    LLVM "VERS1.0" Some(1) => __tgt_target_kernel_nowait __tgt_target_mapper __tgt_target_teams_mapper
        __tgt_target_data_begin_nowait_mapper __tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper
        __tgt_target_data_update_mapper __tgt_target_data_update_nowait_mapper;
    LLVM "VERS1.0" None => omp_target_memcpy_async omp_target_memcpy_rect omp_target_memcpy_rect_async;
    GCC "GOMP_4.5" Some(0) => GOMP_target_ext GOMP_target_data_ext GOMP_target_update_ext GOMP_target_enter_exit_data;
    GCC "GOMP_4.0" None => GOMP_target_end_data;
    GCC "GOACC_2.0" None => GOACC_data_start GOACC_data_end GOACC_update;
    GCC "GOACC_2.0.1" None => GOACC_parallel_keyed;
    GCC "GOACC_2.0.2" None => GOACC_enter_data GOACC_exit_data;
}

/// GCC's routines have the names of LLVM's.
mod gcc {
    use super::*;

    entry_points! {
        GCC "OMP_4.5" None => omp_target_memcpy_rect;
        GCC "OMP_5.1.1" None => omp_target_memcpy_async omp_target_memcpy_rect_async;
    }
}
