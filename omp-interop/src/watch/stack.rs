//! Where in the program something happened, as modules and offsets.

use super::state;
use crate::loader::{self, Module, caller};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Enough to climb out of any runtime and still hold `MOST_FRAMES` of the program.
const MOST_ADDRESSES: usize = 48;
const MOST_FRAMES: usize = 8;
const MOST_STACKS: usize = 1 << 16;

const OPENMP: [&str; 5] = [
    "libomp.",
    loader::LLVM_OFFLOAD,
    "libLLVMOffload",
    loader::GOMP,
    loader::GOMP_PLUGIN,
];
/// Libraries that make calls for the program: the mistake is their caller's.
const ROCM: [&str; 14] = [
    loader::HIP,
    loader::ROCR,
    "libhipblas",
    "libhipfft",
    "libhipfort",
    "libhiprand",
    "libhipsolver",
    "libhipsparse",
    "librccl",
    "librocblas",
    "librocfft",
    "librocprofiler",
    "librocsolver",
    "librocsparse",
];
/// Where `main`, threads, constructors and exit handlers are called from.
const SYSTEM: [&str; 4] = ["libc.", "libc-", "libpthread", "ld-"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub module: String,
    pub build_id: Option<String>,
    /// An address in the module's file, inside the call instruction.
    pub offset: usize,
}

/// The program's own frames, innermost first.
#[derive(Debug, Default)]
pub struct Stack {
    pub frames: Vec<Frame>,
    /// Whether it was an OpenMP runtime, and not the program, that called the shim.
    pub is_openmps_own: bool,
}

/// Stacks by their return addresses: a loop pays for naming its frames once.
#[derive(Default)]
pub struct Stacks(BTreeMap<Box<[usize]>, Arc<Stack>>);

enum Owner {
    Shim,
    OpenMp,
    Rocm,
    System,
    Program(Frame),
}

pub fn capture() -> Arc<Stack> {
    let mut addresses = Vec::with_capacity(MOST_ADDRESSES);
    caller::find_in_stack(|address| {
        addresses.push(address);
        (addresses.len() == MOST_ADDRESSES).then_some(())
    });
    if let Some(known) = state::with(|state| state.stacks.0.get(&*addresses).cloned()) {
        return known;
    }
    let stack = Arc::new(name_frames(&addresses));
    state::with(|state| {
        if state.stacks.0.len() == MOST_STACKS {
            state.stacks.0.clear();
        }
        state.stacks.0.insert(addresses.into(), stack.clone());
    });
    stack
}

fn name_frames(return_addresses: &[usize]) -> Stack {
    let calls = return_addresses.iter().map(|at| at.wrapping_sub(1));
    let mut owners = calls
        .filter_map(|call| loader::at(call, |module| owner(module, call)))
        .filter(|owner| !matches!(owner, Owner::Shim))
        .peekable();
    let is_openmps_own = matches!(owners.peek(), Some(Owner::OpenMp));
    let frames = owners
        .take_while(|owner| !matches!(owner, Owner::System))
        .filter_map(|owner| match owner {
            Owner::Program(frame) => Some(with_full_path(frame)),
            _ => None,
        });
    Stack {
        frames: frames.take(MOST_FRAMES).collect(),
        is_openmps_own,
    }
}

fn owner(module: &Module<'_>, call: usize) -> Owner {
    let is_among = |names: &[&str]| names.iter().any(|name| module.is_named(name));
    if loader::is_own(module) {
        Owner::Shim
    } else if is_among(&OPENMP) {
        Owner::OpenMp
    } else if is_among(&ROCM) {
        Owner::Rocm
    } else if is_among(&SYSTEM) {
        Owner::System
    } else {
        Owner::Program(Frame {
            module: module.path.to_string_lossy().into_owned(),
            build_id: module.notes().find_map(build_id),
            offset: call - module.base(),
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

/// Searches one segment of ELF notes. Each is three words, then a name and a value, both padded.
fn build_id(mut notes: &[u8]) -> Option<String> {
    const GNU_BUILD_ID: usize = 3;
    loop {
        let word = |at| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let (name_size, value_size, kind) = (word(0)?, word(4)?, word(8)?);
        let value_at = 12 + name_size.next_multiple_of(4);
        if kind == GNU_BUILD_ID && notes.get(12..12 + name_size)? == b"GNU\0" {
            let value = notes.get(value_at..value_at + value_size)?;
            return Some(value.iter().map(|byte| format!("{byte:02x}")).collect());
        }
        notes = notes.get(value_at + value_size.next_multiple_of(4)..)?;
    }
}
