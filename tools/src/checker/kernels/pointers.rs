//! Which of a kernel's pointers are mistakes.

use super::super::ledger::{LedgerEntry, Origin};
use super::super::order::{Mode, Touch};
use super::super::races::{self, Operation};
use super::super::{checks, queries, state};
use omp_interop::base::ids::{Address, Gpu, Place};
use omphip_common::report::Kind;

const PAGE: usize = 4096;

/// No memory is mapped below this address, so smaller words are numbers or null.
const LOWEST_ADDRESS: usize = 1 << 16;

/// How surely a word is a pointer that the kernel will use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The kernel declares it as a pointer.
    Declared,
    /// It is an argument of a GCC region: a pointer, a number, or a host address for libgomp.
    InTable,
    /// It is in a structure, which may also hold host pointers and unset padding.
    InStructure,
    /// HIP has given it to a kernel of its own for a fill or copy of unknown length.
    BuiltIn {
        /// Whether it is the first byte that is touched, and not merely in the same block.
        is_exact: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub address: Address,
    /// The argument's position, where the program would recognise it.
    pub number: Option<usize>,
    pub mode: Mode,
    pub trust: Trust,
}

/// Marks the pointers of one of HIP's own kernels. A copy's source comes first.
pub fn as_built_in(pointers: &mut Vec<Pointer>, name: &str) {
    pointers.retain(|pointer| pointer.trust == Trust::Declared);
    // Only these two take the exact address. The others take a block's base and an offset.
    let is_exact = name.ends_with("_copyBuffer") || name.ends_with("_fillBufferAligned");
    let is_exact =
        is_exact && omp_interop::hip::version().is_some_and(|v| v.blits_take_exact_addresses());
    for (index, pointer) in pointers.iter_mut().enumerate() {
        let is_source = name.contains("_copy") == (index == 0);
        pointer.mode = if is_source { Mode::Read } else { Mode::Write };
        (pointer.number, pointer.trust) = (None, Trust::BuiltIn { is_exact });
    }
}

/// Reports the wrong pointers, and gives what the kernel may touch through the others.
pub fn examine(pointers: &[Pointer], gpu: Gpu, operation: &Operation) -> Vec<Touch> {
    let mut touches = Vec::new();
    for pointer in pointers {
        if pointer.address.0 < LOWEST_ADDRESS {
            continue;
        }
        // Blocks often lie side by side, so such an address still counts as touching a live one.
        if super::super::is_checking() && !ends_a_range(pointer.address, pointers) {
            check(pointer, gpu, operation);
        }
        touches.extend(match pointer.trust {
            Trust::BuiltIn { is_exact } => {
                races::touch(pointer.address, usize::from(is_exact).into(), pointer.mode)
            }
            _ => races::kernel_touch(pointer.address, pointer.mode),
        });
    }
    touches
}

/// Whether the address is one past the end of a block into which another argument points.
fn ends_a_range(address: Address, all: &[Pointer]) -> bool {
    state::with(|state| {
        let before = state.ledger.find(Address(address.0 - 1));
        before.is_some_and(|block| {
            let bytes = block.base..block.end();
            block.freed.is_none()
                && bytes.end == address
                && all.iter().any(|other| bytes.contains(&other.address))
        })
    })
}

/// Whether a live block starts just above the address, as when a kernel counts from 1.
fn is_just_below_a_block(address: Address) -> bool {
    let next_page = Address((address.0 + 1).next_multiple_of(PAGE));
    let is_near = next_page.0 - address.0 <= PAGE / 4;
    is_near
        && state::with(|state| {
            let next = state.ledger.find(next_page);
            next.is_some_and(|block| block.freed.is_none() && block.base == next_page)
        })
}

fn check(pointer: &Pointer, gpu: Gpu, operation: &Operation) {
    let address = pointer.address;
    if pointer.trust == Trust::InStructure || address.0 >= usize::MAX - PAGE {
        return;
    }
    let report = |kind, what: &str, cure: &str, block| {
        let position = pointer
            .number
            .map(|number| format!(", as argument {number}"));
        let (who, position) = (operation.subject(), position.unwrap_or_default());
        operation.report(
            kind,
            format!("{who} is given {what}{position}"),
            cure,
            block,
        );
    };
    let is_built_in = matches!(pointer.trust, Trust::BuiltIn { .. });
    match checks::record_in_hook(address) {
        Some(block) if matches!(block.origin, Origin::Placeholder(_)) => {
            let what = "the host's placeholder of a __device__ or __constant__ variable";
            let cure = "pass the address from hipGetSymbolAddress";
            report(Kind::HostAddress, what, cure, Some(block));
        }
        Some(block) if block.freed.is_some() && !is_just_below_a_block(address) => {
            let cure = "free or unmap the block after its last use";
            report(
                Kind::UseAfterFree,
                "a block that has been freed",
                cure,
                Some(block),
            );
        }
        Some(block) if !is_built_in && is_out_of_reach(&block, gpu) => {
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
        None if !is_built_in && queries::is_unreachable_host_memory(address, gpu) => {
            if let Some(copy) = queries::device_copy_of(address) {
                let what = format!("{address}, the host copy of mapped data");
                let block = checks::record_in_hook(copy);
                report(
                    Kind::HostAddress,
                    &what,
                    checks::PASS_THE_DEVICE_ADDRESS,
                    block,
                );
            } else if pointer.trust == Trust::Declared && !is_just_below_a_block(address) {
                let what = format!("{address}, host memory that the GPU cannot reach");
                let cure = "map the data or copy it to the device, and pass the device address";
                report(Kind::HostAddress, &what, cure, None);
            }
        }
        _ => {}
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
