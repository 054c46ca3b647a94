//! Kernel launches of every runtime, seen as the packet is handed to the GPU.

mod gcc_table;
pub mod lessons;
pub mod links;
mod metadata;
mod pointers;
pub mod regions;
pub mod touches;
pub mod watch;

pub use pointers::Pointer;

use super::order::{Mode, Touch};
use super::races::{self, Operation};
use super::state::State;
use super::{doubts, edges, state};
use crate::report::spans;
use crate::report::stack::{self, Stack};
use lessons::{Lessons, Signature};
use links::Links;
use metadata::Kernel;
use omp_interop::base::ids::{Address, Gpu, Runtime};
use omp_interop::loader::caller::{self, Caller};
use omp_interop::openmp::Entry;
use omphip_common::report::Kind;
use pointers::{Reach, Trust};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use watch::Seen;

/// How many launches are remembered, to name the one that made a GPU fault.
const MOST_RECENT: usize = 64;

/// HIP's own kernels, which do its fills and copies. The calls for those tell their exact ranges.
const BUILT_IN: &str = "__amd_rocclr_";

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
    pub pointers: Vec<Pointer>,
}

#[derive(Default)]
pub struct Kernels {
    /// By the address of the descriptor, which is how a packet names its kernel.
    loaded: BTreeMap<Address, Loaded>,
    /// The first words of GCC's blocks, which are a region's arguments if a kernel gets the block.
    pub gcc_tables: BTreeMap<Address, Vec<usize>>,
    pub recent: VecDeque<Launched>,
    pub lessons: Lessons,
    pub links: Links,
    pub has_peer_access: bool,
}

/// A wrapped HIP call, and what each kernel that it launches has turned out to touch.
struct HipCall {
    /// `None` for a call that is no launch.
    name: Option<&'static str>,
    kernels: Vec<(Operation, Vec<Touch>)>,
}

thread_local! {
    /// The innermost last: HIP can call one of its own functions from another.
    static HIP_CALLS: RefCell<Vec<HipCall>> = const { RefCell::new(Vec::new()) };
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
    let own = (runtime == Some(Runtime::LLVM)).then(|| metadata::llvms_variables_in(image));
    let own = (own.into_iter().flatten()).map(|at| (Address(at).plus(delta), executable));
    state::with(|state| {
        state.kernels.links.ignored.extend(own);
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
    state::with(|State { kernels, .. }| {
        kernels
            .loaded
            .retain(|_, kernel| kernel.executable != executable);
        kernels.links.ignored.retain(|_, its| *its != executable);
        kernels
            .lessons
            .forget(|kernel| !kernels.loaded.contains_key(kernel));
    });
}

/// The program has enabled peer access between two GPUs.
pub fn peer_access_enabled() {
    state::with(|state| state.kernels.has_peer_access = true);
}

/// Until [`end_hip_call`], the packets of this thread are HIP's. A launch gives its name.
pub fn begin_hip_call(name: Option<&'static str>) {
    let _ = HIP_CALLS.try_with(|calls| {
        calls.borrow_mut().push(HipCall {
            name,
            kernels: Vec::new(),
        })
    });
}

pub fn end_hip_call() -> Vec<(Operation, Vec<Touch>)> {
    let call = HIP_CALLS.try_with(|calls| calls.borrow_mut().pop());
    (call.ok().flatten()).map_or_else(Vec::new, |call| call.kernels)
}

/// The place in the program from which a packet comes.
pub struct Site {
    stack: Arc<Stack>,
    /// The HIP function that launches, unless it is a region.
    call: Option<&'static str>,
    pub wants_a_watch: bool,
}

impl Site {
    pub fn could_not_be_watched(&self) {
        state::with(|state| state.kernels.lessons.failed(lessons::key_of(&self.stack)));
    }
}

/// This thread is about to write a packet. `None` unless that is for a launch or a region.
pub fn site() -> Option<Site> {
    let in_hip = HIP_CALLS.try_with(|calls| calls.borrow().last().map(|call| call.name));
    let call = match in_hip.ok().flatten() {
        Some(name) => Some(name?),
        None if regions::with_current(|it| it.entry == Some(Entry::Region))
            || matches!(caller::identify(0), Caller::OpenMp(_)) =>
        {
            None
        }
        None => return None,
    };
    let stack = stack::capture();
    let wants_a_watch = state::with(|state| state.kernels.lessons.wants_a_watch(&stack));
    Some(Site {
        stack,
        call,
        wants_a_watch,
    })
}

/// One kernel that is about to run.
pub struct Dispatch {
    /// `None` for one of HIP's own kernels.
    operation: Option<Operation>,
    /// `None` too where its site is not known.
    signature: Option<Arc<Signature>>,
    reaches: Vec<Reach>,
}

impl Dispatch {
    pub fn blocks(&self) -> impl Iterator<Item = usize> {
        self.reaches.iter().map(|reach| reach.block)
    }
}

/// This thread is handing a packet to a GPU. If `descriptor` is a kernel's, `read` copies that many
/// bytes of its arguments, which on some GPUs are in VRAM.
pub fn dispatched(
    site: Option<&Site>,
    descriptor: Address,
    geometry: [u32; 5],
    read: impl FnOnce(usize) -> SmallVec<[u8; 256]>,
) -> Option<Dispatch> {
    let (kernel, gpu, runtime) = state::with(|state| {
        (state.kernels.loaded.get(&descriptor)).map(|it| (it.kernel.clone(), it.gpu, it.runtime))
    })?;
    // GCC declares no arguments, and has one.
    let mut arguments = read(if runtime == Some(Runtime::GCC) {
        8
    } else {
        kernel.argument_bytes()
    });
    arguments.resize(arguments.len().next_multiple_of(8), 0);
    let word_at = |offset: usize| {
        let word = arguments[offset..].first_chunk().copied();
        word.map_or(0, usize::from_ne_bytes)
    };
    spans::kernel_is_given(
        kernel
            .slots()
            .iter()
            .map(|slot| Address(word_at(slot.offset))),
    );
    super::is_checking().then_some(())?;
    let mut words = Vec::with_capacity(arguments.len() / 8 + geometry.len() + 1);
    words.extend((0..arguments.len()).step_by(8).map(word_at));
    let declared = kernel.slots().iter().map(|slot| Pointer {
        address: Address(word_at(slot.offset)),
        length: None,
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
    });
    let (mut pointers, mut pragma) = (Vec::from_iter(declared), None);
    if runtime == Some(Runtime::LLVM) {
        (pointers, pragma) = regions::with_current(|it| {
            (
                regions::llvm_pointers(&it.items, &pointers),
                it.pragma.clone(),
            )
        });
    } else if runtime.is_some() {
        let table = Address(words.first().copied().unwrap_or(0));
        words = state::with(|state| state.kernels.gcc_tables.remove(&table)).unwrap_or_default();
        pointers = regions::gcc_pointers(&words);
    } else if kernel.name().starts_with(BUILT_IN) {
        let (reaches, _) = state::with(|state| pointers::resolve(state, &pointers, gpu));
        return Some(Dispatch {
            operation: None,
            signature: None,
            reaches,
        });
    }
    let call = runtime.map_or(
        site.and_then(|site| site.call).unwrap_or("a kernel launch"),
        |_| races::REGION,
    );
    let at = site.map_or_else(stack::capture, |site| site.stack.clone());
    let mut operation = Operation {
        kernel: Some(KernelName(kernel)),
        pragma,
        ..Operation::at(call, at)
    };
    let (reaches, odd) = state::with(|state| {
        let given = pointers.iter().map(|pointer| pointer.address);
        let stored = state
            .kernels
            .links
            .followed(&state.ledger, given, runtime.is_some());
        let (length, number, mode, trust) = (None, None, Mode::MayWrite, Trust::Stored);
        pointers.extend(stored.into_iter().map(|address| Pointer {
            address,
            length,
            number,
            mode,
            trust,
        }));
        let resolved = pointers::resolve(state, &pointers, gpu);
        operation.launch = site.map(|site| {
            let blocks = resolved.0.iter().map(|it| (&it.pages, it.address));
            without_addresses(blocks, &mut words);
            words.extend(
                geometry
                    .map(|size| size as usize)
                    .into_iter()
                    .chain([resolved.0.len()]),
            );
            Arc::new(Signature {
                site: lessons::key_of(&site.stack),
                kernel: descriptor,
                words,
            })
        });
        state.kernels.recent.truncate(MOST_RECENT - 1);
        state.kernels.recent.push_front(Launched {
            gpu,
            operation: operation.clone(),
            pointers,
        });
        resolved
    });
    odd.iter()
        .for_each(|pointer| pointers::check(pointer, gpu, &operation));
    Some(Dispatch {
        signature: operation.launch.clone(),
        operation: Some(operation),
        reaches,
    })
}

/// Counts each address from the first that is in the same block, so that another array gives the
/// same words, and another length does not. `pointers` has each address after its block's pages.
fn without_addresses<'a>(
    pointers: impl Iterator<Item = (&'a Range<usize>, usize)> + Clone,
    words: &mut [usize],
) {
    for word in words {
        if let Some((_, first)) = pointers.clone().find(|(pages, _)| pages.contains(word)) {
            *word = word.wrapping_sub(first);
        }
    }
}

/// The GPU has been given these kernels. If they were watched, they have ended.
pub fn launched(dispatches: Vec<Dispatch>, seen: Option<&Seen>) {
    // Of several kernels, none can be told to have made a change.
    let teaches = dispatches.len() == 1;
    for Dispatch {
        operation,
        signature,
        reaches,
    } in dispatches
    {
        let Some(operation) = operation else { continue };
        let writes = match (seen, &signature) {
            (Some(seen), Some(launch)) => {
                reaches
                    .iter()
                    .for_each(|reach| check_bounds(reach, seen, &operation));
                let changed = seen.writes(&reaches);
                Some(match teaches {
                    true => doubts::learn(launch, changed),
                    false => Arc::new(changed),
                })
            }
            _ => signature
                .and_then(|launch| state::with(|state| state.kernels.lessons.recall(&launch))),
        };
        let touches = touches::of(&reaches, writes.as_deref());
        if operation.call == races::REGION {
            races::openmp_operation(&operation, &touches);
        } else {
            let _ = HIP_CALLS.try_with(|calls| {
                calls
                    .borrow_mut()
                    .last_mut()
                    .map(|it| it.kernels.push((operation, touches)))
            });
        }
    }
}

fn check_bounds(reach: &Reach, seen: &Seen, operation: &Operation) {
    let block = || state::with(|state| state.ledger.find(Address(reach.block)).cloned());
    if reach.is_freed && reach.is_mapped {
        let verb = match seen.written(reach.pages.clone()).next() {
            Some(_) => "writes",
            None if seen.has_poison() => "reads",
            None => return,
        };
        let message = format!(
            "{}, and {verb} it",
            reach
                .pointer
                .is_given(operation, "a block that has been freed")
        );
        operation.report(
            Kind::UseAfterFree,
            message,
            "free or unmap the block after its last use",
            block(),
        );
    } else if let Some(last) = seen.written(reach.block_end..reach.pages.end).last()
        && let Some(block) = block()
    {
        edges::overrun(operation, block, last + 1 - reach.block_end, None);
    }
}

/// Keeps a kernel's name without copying it at each launch.
#[derive(Clone)]
pub struct KernelName(Arc<Kernel>);

impl KernelName {
    pub fn as_str(&self) -> &str {
        self.0.name()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_is_known_by_its_lengths_and_not_by_its_arrays() {
        let words_of = |block: usize, length: usize, number: usize| {
            let (pages, mut words) = (block..block + 0x4000, [block, block + length, number]);
            without_addresses(
                [(&pages, words[0]), (&pages, words[1])].into_iter(),
                &mut words,
            );
            words
        };
        let first = words_of(0x10_0000, 800, 7);
        assert_eq!(first, words_of(0x50_0000, 800, 7));
        assert_ne!(first, words_of(0x10_0000, 808, 7));
        assert_ne!(first, words_of(0x10_0000, 800, 8));
    }
}
