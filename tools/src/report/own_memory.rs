//! Tells the blocks that an OpenMP runtime takes for itself from those that the program asked for.
//!
//! The runtimes do not say which is which. A block that is taken for the runtime's here becomes the
//! program's as soon as a wrapped call names it.

use omp_interop::base::ids::{Place, Runtime};
use omp_interop::base::published::Published;
use omp_interop::blocks::Block;
use omp_interop::loader;
use std::ffi::CStr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Program,
    Runtime,
    /// It has the size of LLVM's heap for kernels, of which each GPU has one.
    HeapUnlessSecond,
}

/// Every image holds dozens of the device runtime's variables, and none of those is large.
const LARGEST_OWN_VARIABLE: usize = 4096;

/// The functions of GCC's plug-in that allocate the kernels' heap, stacks and team memory.
const GCC_ALLOCATES_FOR_ITSELF_IN: [&CStr; 5] = [
    c"GOMP_OFFLOAD_init_device",
    c"GOMP_OFFLOAD_load_image",
    c"GOMP_OFFLOAD_unload_image",
    c"GOMP_OFFLOAD_run",
    c"GOMP_OFFLOAD_openacc_exec",
];

/// Must be called on the thread that allocates the block, during the allocation.
pub fn purpose_of(block: &Block) -> Purpose {
    let is_own = match block.runtime {
        _ if block.is_global() => block.size <= LARGEST_OWN_VARIABLE,
        Runtime::GCC => is_inside(&GCC_ALLOCATES_FOR_ITSELF_IN),
        // LLVM stages its copies in pinned memory. The program gets some only from a routine.
        Runtime::LLVM if block.place == Place::Host => true,
        Runtime::LLVM if block.size == llvm_heap_size() => return Purpose::HeapUnlessSecond,
        _ => false,
    };
    if is_own {
        Purpose::Runtime
    } else {
        Purpose::Program
    }
}

fn llvm_heap_size() -> usize {
    static SIZE: Published<usize> = Published::new();
    *SIZE.get_or_init(|| {
        let given = std::env::var("LIBOMPTARGET_HEAP_SIZE").ok();
        given
            .and_then(|size| size.trim().parse().ok())
            .unwrap_or(512 << 20)
    })
}

/// Whether one of these exported functions is on the stack.
fn is_inside(functions: &[&CStr]) -> bool {
    const DEPTH: usize = 32;
    let plugin = Runtime::GCC.description().offload_libraries;
    let extents = loader::find_map(|module| {
        let extents = || {
            functions
                .iter()
                .filter_map(|name| module.extent_of(name))
                .collect()
        };
        module.is_named_any(plugin.iter().copied()).then(extents)
    });
    let extents: Vec<_> = extents.unwrap_or_default();
    let holds = |call: usize| extents.iter().any(|extent| extent.contains(&call));
    loader::stack::find_map(DEPTH, |address| {
        holds(address.wrapping_sub(1)).then_some(())
    })
    .is_some()
}
