//! Kernel launches of every runtime, seen as the packet is handed to the GPU.

mod gcc_table;
mod metadata;
mod pointers;
mod regions;

pub use regions::{Construct, MapItem, gcc_copy, llvm_construct, variable_at};

use super::order::{Mode, Touch};
use super::races::{self, Operation};
use super::state;
use metadata::Kernel;
use omp_interop::base::ids::{Address, Gpu, Runtime};
use pointers::{Pointer, Trust};
use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// How many launches are remembered, to name the one that made a GPU fault.
const MOST_RECENT: usize = 64;

/// HIP's own kernels, which do its fills and copies.
const BUILT_IN: &str = "__amd_rocclr_";

#[derive(Clone)]
struct Loaded {
    kernel: Arc<Kernel>,
    gpu: Gpu,
    /// `None` for a kernel of HIP's, or of another user of ROCr.
    runtime: Option<Runtime>,
    executable: u64,
}

pub struct Launched {
    pub gpu: Gpu,
    pub operation: Operation,
    /// The blocks that it was given, and the pointers that are in none.
    pub addresses: Vec<usize>,
}

#[derive(Default)]
pub struct Kernels {
    /// By the address of the descriptor, which is how a packet names its kernel.
    loaded: HashMap<Address, Loaded>,
    /// The first words of GCC's blocks, which are a region's arguments if a kernel gets the block.
    pub gcc_tables: HashMap<Address, Vec<usize>>,
    pub recent: VecDeque<Launched>,
    pub has_peer_access: bool,
}

/// A wrapped HIP call that launches kernels, and what each of them has turned out to touch.
struct Launch {
    operation: Operation,
    is_graph: bool,
    kernels: Vec<(Operation, Vec<Touch>)>,
}

thread_local! {
    /// The innermost last: HIP can call one of its own launch functions from another.
    static LAUNCH: RefCell<Vec<Launch>> = const { RefCell::new(Vec::new()) };
}

/// A code object has been loaded `delta` bytes from the addresses in its file.
pub fn code_loaded(
    executable: u64,
    image: &[u8],
    delta: usize,
    gpu: Gpu,
    runtime: Option<Runtime>,
) {
    let kernels = metadata::kernels_in(image).unwrap_or_default();
    state::with(|state| {
        for (descriptor, kernel) in kernels {
            let loaded = Loaded {
                kernel: Arc::new(kernel),
                gpu,
                runtime,
                executable,
            };
            (state.kernels.loaded).insert(Address(descriptor).plus(delta), loaded);
        }
    });
}

pub fn code_unloaded(executable: u64) {
    state::with(|state| (state.kernels.loaded).retain(|_, kernel| kernel.executable != executable));
}

/// The program has enabled peer access between two GPUs.
pub fn peer_access_enabled() {
    state::with(|state| state.kernels.has_peer_access = true);
}

/// Until [`end_launch`], the HIP kernels that this thread hands to a GPU belong to this call.
pub fn begin_launch(call: &'static str, is_graph: bool) {
    let launch = Launch {
        operation: Operation::here(call),
        is_graph,
        kernels: Vec::new(),
    };
    let _ = LAUNCH.try_with(|launches| launches.borrow_mut().push(launch));
}

/// Each kernel, with what it may touch.
pub fn end_launch() -> Vec<(Operation, Vec<Touch>)> {
    let launch = LAUNCH.try_with(|launches| launches.borrow_mut().pop());
    (launch.ok().flatten()).map_or_else(Vec::new, |launch| launch.kernels)
}

/// Counts a copy as work of the graph that this thread is launching. False if it launches none.
pub fn add_to_graph_launch(touches: impl FnOnce() -> Vec<Touch>) -> bool {
    let add = |launch: &RefCell<Vec<Launch>>| {
        let mut launch = launch.borrow_mut();
        let graph = launch.last_mut().filter(|launch| launch.is_graph)?;
        graph.kernels.push((graph.operation.clone(), touches()));
        Some(())
    };
    LAUNCH.try_with(add).is_ok_and(|added| added.is_some())
}

/// This thread is handing a packet to a GPU. If `descriptor` is a kernel's, `argument` reads the
/// word at an offset in that kernel's arguments.
pub fn dispatched(descriptor: Address, argument: &dyn Fn(usize) -> usize) {
    let Some(loaded) = state::with(|state| state.kernels.loaded.get(&descriptor).cloned()) else {
        return;
    };
    let declared = || {
        loaded.kernel.slots().iter().map(|slot| Pointer {
            address: Address(argument(slot.offset)),
            number: Some(slot.number),
            mode: if slot.is_read_only {
                Mode::Read
            } else {
                Mode::MayWrite
            },
            trust: if slot.is_pointer {
                Trust::Declared
            } else {
                Trust::InStructure
            },
        })
    };
    match loaded.runtime {
        None => hip_kernel(&loaded, declared().collect()),
        Some(Runtime::LLVM) => {
            let Construct { items, pragma } = regions::take_construct();
            let (pointers, mapped) = regions::llvm_arguments(&items, declared());
            region(&loaded, pragma, &pointers, mapped);
        }
        Some(_) => {
            let pointers = regions::gcc_arguments(Address(argument(0)));
            region(&loaded, None, &pointers, Vec::new());
        }
    }
}

fn region(
    loaded: &Loaded,
    pragma: Option<Arc<str>>,
    pointers: &[Pointer],
    mut touches: Vec<Touch>,
) {
    if super::is_checking() {
        let operation = named(Operation::here(races::REGION), loaded);
        let operation = Operation {
            pragma,
            ..operation
        };
        touches.extend(pointers::examine(pointers, loaded.gpu, &operation));
        remember(loaded, &operation, pointers, &touches);
        races::openmp_operation(&operation, &touches);
    }
}

fn hip_kernel(loaded: &Loaded, mut pointers: Vec<Pointer>) {
    let current = |launch: &Launch| (launch.operation.clone(), launch.is_graph);
    let launch = LAUNCH.try_with(|launch| launch.borrow().last().map(current));
    let launch = launch.ok().flatten();
    let is_built_in = loaded.kernel.name().starts_with(BUILT_IN);
    if is_built_in {
        // Outside a graph, the call that needs this kernel has told its exact ranges.
        if !launch.as_ref().is_some_and(|&(_, is_graph)| is_graph) {
            return;
        }
        pointers::as_built_in(&mut pointers, loaded.kernel.name());
    }
    let operation = match launch {
        Some((operation, _)) => operation,
        None => Operation::here("a kernel launch"),
    };
    let operation = named(operation, loaded);
    let touches = pointers::examine(&pointers, loaded.gpu, &operation);
    remember(loaded, &operation, &pointers, &touches);
    let _ = LAUNCH.try_with(|launch| {
        if let Some(launch) = launch.borrow_mut().last_mut() {
            launch.kernels.push((operation, touches));
        }
    });
}

fn named(operation: Operation, loaded: &Loaded) -> Operation {
    let kernel = Some(KernelName(loaded.kernel.clone()));
    Operation {
        kernel,
        ..operation
    }
}

fn remember(loaded: &Loaded, operation: &Operation, pointers: &[Pointer], touches: &[Touch]) {
    let blocks = touches.iter().map(|touch| touch.block);
    let launched = Launched {
        gpu: loaded.gpu,
        operation: operation.clone(),
        addresses: blocks
            .chain(pointers.iter().map(|given| given.address.0))
            .collect(),
    };
    state::with(|state| {
        state.kernels.recent.truncate(MOST_RECENT - 1);
        state.kernels.recent.push_front(launched);
    });
}

/// Keeps a kernel's name without copying it at each launch.
#[derive(Clone)]
pub struct KernelName(Arc<Kernel>);

impl KernelName {
    pub fn as_str(&self) -> &str {
        self.0.name()
    }
}
