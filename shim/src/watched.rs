//! LLVM's entry points whose arguments the checker reads.
//! Each ends in a jump, so that LLVM still sees the program's return address.

use omp_interop::base::ids::{Address, OmpDevice, Runtime};
use omp_interop::entry::constructs::before;
use omphip_tools::sources::constructs::{self, Lists, Location, RegionArguments};
use omphip_tools::sources::tool;
use std::ffi::c_char;

unsafe extern "C-unwind" fn run_region(
    location: *const Location,
    device: i64,
    teams: i32,
    threads: i32,
    region: Address,
    arguments: *const RegionArguments,
) -> i32 {
    type Run = unsafe extern "C-unwind" fn(
        *const Location,
        i64,
        i32,
        i32,
        Address,
        *const RegionArguments,
    ) -> i32;
    before(Runtime::LLVM, Some(OmpDevice(device as i32)));
    // SAFETY: this is the function's type, and the arguments are the compiler's.
    unsafe {
        constructs::region(location, device, arguments);
        let real = next!(__tgt_target_kernel @ "VERS1.0" as Run);
        real.map_or(-1, |real| {
            real(location, device, teams, threads, region, arguments)
        })
    }
}
export!(__tgt_target_kernel @ "VERS1.0" = run_region);

unsafe extern "C-unwind" fn begin_maps(
    location: Address,
    device: i64,
    count: u32,
    bases: *const Address,
    starts: *const Address,
    sizes: *const usize,
    types: *const i64,
    names: *const *const c_char,
    mappers: Address,
) {
    type Begin = unsafe extern "C-unwind" fn(
        Address,
        i64,
        u32,
        *const Address,
        *const Address,
        *const usize,
        *const i64,
        *const *const c_char,
        Address,
    );
    before(Runtime::LLVM, Some(OmpDevice(device as i32)));
    // SAFETY: this is the function's type, and the arguments are the compiler's.
    unsafe {
        constructs::mapping(
            count,
            Lists {
                bases,
                starts,
                sizes,
                types,
                names,
            },
        );
        if let Some(real) = next!(__tgt_target_data_begin_mapper @ "VERS1.0" as Begin) {
            real(
                location, device, count, bases, starts, sizes, types, names, mappers,
            );
        }
    }
}
export!(__tgt_target_data_begin_mapper @ "VERS1.0" = begin_maps);

unsafe extern "C" fn start_tool(version: u32, runtime: Address) -> *const tool::Tool {
    // SAFETY: the arguments are libomp's.
    unsafe { tool::start(version, runtime) }
}
export!(ompt_start_tool @ "VERSION" = start_tool);
