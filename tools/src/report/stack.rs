//! Where in the program something happened, as modules and offsets.

use omp_interop::base::fork_local::{Table, table};
use omp_interop::loader::stack::Memo;
use omp_interop::loader::{self, Module};
use omphip_common::report::Frame;
use omphip_common::runtimes;
use std::cell::RefCell;
use std::sync::Arc;

/// Enough to climb out of any runtime and still hold `MOST_FRAMES` of the program.
const MOST_ADDRESSES: usize = 64;
const MOST_FRAMES: usize = 8;
const MOST_STACKS: usize = 1 << 16;

/// Libraries that make calls for the program: the mistake is their caller's.
const RUNTIMES: [&str; 5] = [
    loader::HIP,
    loader::ROCR,
    "libmpi",
    "libopen_mpi",
    "librocprofiler",
];
const RCCL: &str = "librccl";
const LIBRARIES: [&str; 11] = [
    "libhipblas",
    "libhipfft",
    "libhipfort",
    "libhiprand",
    "libhipsolver",
    "libhipsparse",
    RCCL,
    "librocblas",
    "librocfft",
    "librocsolver",
    "librocsparse",
];
/// Where `main`, threads, constructors and exit handlers are called from.
const SYSTEM: [&str; 4] = ["libc.", "libc-", "libpthread", "ld-"];

/// The program's own frames, innermost first.
#[derive(Debug, Default)]
pub struct Stack {
    pub frames: Vec<Frame>,
    /// Whether it was an OpenMP runtime, and not the program, that called the shim.
    pub is_openmps_own: bool,
    /// The function of a library such as hipBLAS that the program has called.
    pub library_function: Option<String>,
    /// Whether that library is RCCL, or this is a thread of RCCL's.
    pub is_in_rccl: bool,
}

/// Stacks by their return addresses: a loop pays for naming its frames once.
static KNOWN: Table<Box<[usize]>, Arc<Stack>> = table();

enum Owner {
    Shim,
    OpenMp,
    Runtime,
    /// With the address of the call.
    Library(usize),
    System,
    Program(Frame),
}

thread_local! {
    static LATELY: RefCell<Memo<Arc<Stack>>> = const { RefCell::new(Memo::new()) };
}

pub fn capture() -> Arc<Stack> {
    let recalled = LATELY.try_with(|memo| {
        Some(
            memo.try_borrow_mut()
                .ok()?
                .of_this_stack(MOST_ADDRESSES, stack_of),
        )
    });
    (recalled.ok().flatten()).unwrap_or_else(|| Memo::new().of_this_stack(MOST_ADDRESSES, stack_of))
}

fn stack_of(addresses: &[usize]) -> Arc<Stack> {
    if let Some(known) = KNOWN.get(addresses) {
        return known.clone();
    }
    let stack = Arc::new(name_frames(addresses));
    if KNOWN.len() >= MOST_STACKS {
        KNOWN.clear();
    }
    KNOWN.insert(addresses.into(), stack.clone());
    stack
}

fn name_frames(return_addresses: &[usize]) -> Stack {
    let calls = return_addresses.iter().map(|at| at.wrapping_sub(1));
    let mut owners = calls
        .filter_map(|call| loader::at(call, |module| owner(module, call)))
        .filter(|owner| !matches!(owner, Owner::Shim))
        .peekable();
    let is_openmps_own = matches!(owners.peek(), Some(Owner::OpenMp));
    let (mut frames, mut in_library) = (Vec::new(), None);
    for owner in owners.take_while(|owner| !matches!(owner, Owner::System)) {
        match owner {
            Owner::Program(frame) if frames.len() < MOST_FRAMES => {
                frames.push(with_full_path(frame))
            }
            Owner::Library(call) if frames.is_empty() => in_library = Some(call),
            _ => {}
        }
    }
    let name_at = |call| {
        loader::at(call, |module| {
            Some(module.name_at(call)?.to_str().ok()?.to_owned())
        })?
    };
    Stack {
        frames,
        is_openmps_own,
        library_function: in_library.and_then(name_at),
        is_in_rccl: in_library
            .and_then(|call| loader::at(call, |module| module.is_named_any([RCCL])))
            == Some(true),
    }
}

fn owner(module: &Module<'_>, call: usize) -> Owner {
    if module.is_omphip() {
        Owner::Shim
    } else if module.is_named_any(runtimes::openmp_libraries()) {
        Owner::OpenMp
    } else if module.is_named_any(RUNTIMES) {
        Owner::Runtime
    } else if module.is_named_any(LIBRARIES) {
        Owner::Library(call)
    } else if module.is_named_any(SYSTEM) {
        Owner::System
    } else {
        Owner::Program(Frame {
            module: module.path().to_string_lossy().into_owned(),
            build_id: module
                .build_id()
                .map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect()),
            offset: (call - module.base()) as u64,
        })
    }
}

/// The loader has no name for the executable, and knows a library as it was asked for.
fn with_full_path(mut frame: Frame) -> Frame {
    if !frame.module.starts_with('/') {
        let path = match frame.module.as_str() {
            "" => std::env::current_exe(),
            relative => std::fs::canonicalize(relative),
        };
        if let Ok(path) = path {
            frame.module = path.to_string_lossy().into_owned();
        }
    }
    frame
}
