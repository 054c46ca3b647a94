//! Where a kernel's pointers lead, and which of them are mistakes.

use super::super::ledger::{Fate, LedgerEntry, Origin};
use super::super::order::Mode;
use super::super::races::{self, Operation};
use super::super::state::State;
use super::super::{checks, queries, state};
use omp_interop::base::ids::{Address, Gpu, Place, Runtime};
use omphip_common::report::Kind;
use std::ops::Range;

/// No memory is mapped below this address, so smaller words are numbers or null.
const LOWEST_ADDRESS: usize = 1 << 16;

/// How surely a word is a pointer that the kernel will use, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// It is stored in memory that the kernel can read.
    Stored,
    /// It is in a structure, which may also hold host pointers and unset padding.
    InStructure,
    /// It is an argument of a GCC region: a pointer, a number, or a host address for libgomp.
    InTable,
    /// The kernel declares it as a pointer, or it is mapped data of the region's.
    Declared,
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub address: Address,
    /// That of a region's section, where the construct gives one.
    pub length: Option<usize>,
    /// The argument's position, where the program would recognise it.
    pub number: Option<usize>,
    pub mode: Mode,
    pub trust: Trust,
}

/// A pointer into a block, or into a zero-copy map.
pub struct Reach {
    pub pointer: Pointer,
    pub address: usize,
    /// The end of its section or block, or else the next pointer there.
    pub end: usize,
    /// As in a [`super::super::order::Touch`].
    pub block: usize,
    pub place: Place,
    /// The block with the rest of its last page, and where in that the block ends.
    pub pages: Range<usize>,
    pub block_end: usize,
    /// Whether a GPU still has the pages, which it can after the block has been freed.
    pub is_mapped: bool,
    pub is_freed: bool,
    /// GCC puts several variables in one block, and does not show where each ends.
    pub is_packed: bool,
}

/// One for each distinct address that leads anywhere, and the pointers that need a closer look.
pub fn resolve(state: &State, pointers: &[Pointer], gpu: Gpu) -> (Vec<Reach>, Vec<Pointer>) {
    let (mut reaches, mut odd) = (Vec::<Reach>::with_capacity(pointers.len()), Vec::new());
    for &pointer in pointers.iter().filter(|it| it.address.0 >= LOWEST_ADDRESS) {
        if let Some(same) = reaches
            .iter_mut()
            .find(|it| it.address == pointer.address.0)
        {
            same.pointer.trust = same.pointer.trust.max(pointer.trust);
            if pointer.mode != Mode::Read {
                same.pointer.mode = pointer.mode;
            }
            continue;
        }
        let reach = match state.ledger.find(pointer.address) {
            Some(block) if matches!(block.origin, Origin::Placeholder(_)) => None,
            Some(block) => Some(in_block(pointer, block)),
            None => state
                .mirrors
                .zero_copy_map(pointer.address, pointer.length)
                .map(|bytes| in_map(pointer, bytes)),
        };
        let is_plain = reach
            .as_ref()
            .is_some_and(|it| [Place::Host, Place::Gpu(gpu)].contains(&it.place));
        odd.extend((!is_plain && pointer.trust >= Trust::InTable).then_some(pointer));
        reaches.extend(reach.filter(|it| !it.is_freed || pointer.trust > Trust::Stored));
    }
    for index in 0..reaches.len() {
        let Reach { address, block, .. } = reaches[index];
        let above = reaches
            .iter()
            .filter(|it| it.block == block && it.address > address);
        let end = above
            .map(|it| it.address)
            .fold(reaches[index].end, usize::min);
        reaches[index].end = end;
    }
    (reaches, odd)
}

fn in_block(pointer: Pointer, block: &LedgerEntry) -> Reach {
    let fate = block.freed.as_ref().map(|freed| freed.fate);
    Reach {
        pointer,
        address: pointer.address.0,
        end: block.end().0,
        block: block.base.0,
        place: block.place,
        pages: block.base.0..block.pages_end().0,
        block_end: block.end().0,
        is_mapped: fate != Some(Fate::Returned),
        is_freed: fate.is_some() && !block.may_be_reused_unseen(),
        is_packed: block.origin == Origin::Runtime && block.runtime == Some(Runtime::GCC),
    }
}

fn in_map(pointer: Pointer, bytes: Range<usize>) -> Reach {
    Reach {
        pointer,
        address: pointer.address.0,
        end: bytes.end,
        block: 0,
        place: Place::Host,
        block_end: bytes.end,
        pages: bytes,
        is_mapped: true,
        is_freed: false,
        is_packed: false,
    }
}

impl Pointer {
    /// "is given `what`, as argument 2", after the operation.
    pub fn is_given(&self, operation: &Operation, what: &str) -> String {
        let position = self.number.map(|number| format!(", as argument {number}"));
        format!(
            "{} is given {what}{}",
            operation.subject(),
            position.unwrap_or_default()
        )
    }
}

/// Reports a pointer that is wrong whether or not the kernel uses it.
pub fn check(pointer: &Pointer, gpu: Gpu, operation: &Operation) {
    let address = pointer.address;
    let report = |kind, what: &str, cure: &str, block| {
        operation.report(kind, pointer.is_given(operation, what), cure, block)
    };
    match checks::record_in_hook(address) {
        Some(block) if matches!(block.origin, Origin::Placeholder(_)) => {
            let what = "the host's placeholder of a __device__ or __constant__ variable";
            let cure = "pass the address from hipGetSymbolAddress";
            report(Kind::HostAddress, what, cure, Some(block));
        }
        Some(block) if is_out_of_reach(&block, gpu) => {
            let what = format!("a block of {} and runs on GPU {}", block.place, gpu.0);
            let cure = match operation.call {
                races::REGION => "name the block's device in a device clause",
                _ => {
                    "call hipSetDevice for the block's GPU before making streams and handles \
                     (omp_set_default_device does not), or enable peer access"
                }
            };
            report(Kind::WrongDevice, &what, cure, Some(block));
        }
        None => {
            if let Some(copy) = queries::device_copy_of(address)
                && queries::is_unreachable_host_memory(address, gpu)
            {
                let what = format!("{address}, the host copy of mapped data");
                report(
                    Kind::HostAddress,
                    &what,
                    checks::PASS_THE_DEVICE_ADDRESS,
                    checks::record_in_hook(copy),
                );
            }
        }
        Some(_) => {}
    }
}

/// LLVM opens each block to all GPUs, which AMD's build of it does not. So without peer access
/// a block of OpenMP's counts as out of reach, even where the kernel would work.
fn is_out_of_reach(block: &LedgerEntry, gpu: Gpu) -> bool {
    if block.freed.is_some() || [Place::Host, Place::Gpu(gpu)].contains(&block.place) {
        return false;
    }
    let may_be_open = block.origin == Origin::Hip || state::with(|s| s.kernels.has_peer_access);
    !(may_be_open && queries::is_open_to(block.base, gpu))
}
