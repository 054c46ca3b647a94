//! The entry points of OpenMP's and OpenACC's constructs, and of their copying routines.

use omp_interop::base::ids::{Address, Runtime};
use omp_interop::entry::constructs::{self, Row};
use omp_interop::entry::passing::Wrapping;
use omp_interop::loader::binding::Next;
use omp_interop::openmp::Entry;
use omphip_tools::sources::tool;

/// Each row gives the runtime, the symbol version, what the functions are for, which argument holds
/// the device if one does, and the functions. None of them takes a floating-point argument.
macro_rules! entry_points {
    ($($runtime:ident $version:literal $entry:ident $device:expr => $($name:ident)+;)*) => {$($(
        #[allow(non_snake_case)]
        mod $name {
            use super::*;

            static ROW: Wrapping<Row> = Row {
                next: Next::new(omp_interop::c_name!($name), omp_interop::c_name!($version)),
                runtime: Runtime::$runtime,
                entry: Entry::$entry,
                device: $device,
            }
            .wrapped();

            #[unsafe(naked)]
            unsafe extern "C" fn enter() {
                std::arch::naked_asm!("lea r11, [rip + {}]", "jmp {}", sym ROW, sym constructs::enter)
            }
            export!($name @ $version = enter);
        }
    )+)*};
}

entry_points! {
    LLVM "VERS1.0" Region Some(1) => __tgt_target_kernel __tgt_target_kernel_nowait __tgt_target_mapper __tgt_target_teams_mapper;
    LLVM "VERS1.0" Map Some(1) => __tgt_target_data_begin_mapper __tgt_target_data_begin_nowait_mapper;
    LLVM "VERS1.0" Unmap Some(1) => __tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper;
    LLVM "VERS1.0" Update Some(1) => __tgt_target_data_update_mapper __tgt_target_data_update_nowait_mapper;
    LLVM "VERS1.0" Copy None => omp_target_memcpy omp_target_memcpy_async;
    LLVM "VERS1.0" RectangleCopy None => omp_target_memcpy_rect omp_target_memcpy_rect_async;
    LLVM "VERS1.0" Associate Some(4) => omp_target_associate_ptr;
    GCC "GOMP_4.5" Region Some(0) => GOMP_target_ext;
    GCC "GOMP_4.5" Map Some(0) => GOMP_target_data_ext GOMP_target_enter_exit_data;
    GCC "GOMP_4.0" Unmap None => GOMP_target_end_data;
    GCC "GOMP_4.5" Update Some(0) => GOMP_target_update_ext;
    GCC "GOACC_2.0.1" Region None => GOACC_parallel_keyed;
    GCC "GOACC_2.0" Map None => GOACC_data_start;
    GCC "GOACC_2.0.2" Map None => GOACC_enter_data;
    GCC "GOACC_2.0" Unmap None => GOACC_data_end;
    GCC "GOACC_2.0.2" Unmap None => GOACC_exit_data;
    GCC "GOACC_2.0" Update None => GOACC_update;
}

/// GCC's routines have the names of LLVM's.
mod gcc {
    use super::*;

    entry_points! {
        GCC "OMP_4.5" Copy None => omp_target_memcpy;
        GCC "OMP_5.1.1" Copy None => omp_target_memcpy_async;
        GCC "OMP_4.5" RectangleCopy None => omp_target_memcpy_rect;
        GCC "OMP_5.1.1" RectangleCopy None => omp_target_memcpy_rect_async;
        GCC "OMP_4.5" Associate Some(4) => omp_target_associate_ptr;
    }
}

unsafe extern "C" fn start_tool(version: u32, runtime: Address) -> *const tool::Tool {
    // SAFETY: the arguments are libomp's.
    unsafe { tool::start(version, runtime) }
}
export!(ompt_start_tool @ "VERSION" = start_tool);
