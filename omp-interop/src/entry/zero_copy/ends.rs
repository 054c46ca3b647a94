//! Where the ends of a fill or copy are.

use crate::base::ids::{Address, HipDevice};
use crate::base::system;
use crate::entry::wrapper::Operands;
use crate::hip::operand::Role;
use crate::hip::transfer::{End, Transfer};
use crate::hip::{self, HipScope, MemoryType, ffi};
use crate::rocr::pageable;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    Pageable,
    Pinned,
    Gpu(HipDevice),
    /// Also addresses at which there is nothing.
    Other,
}

impl Memory {
    fn at(_: &HipScope, address: Address) -> Self {
        let Some((attributes, version)) = ffi::attributes(address).zip(hip::version()) else {
            return Self::Other;
        };
        match version.memory_type(attributes.memory_type) {
            MemoryType::Device | MemoryType::Managed => Self::Gpu(attributes.device),
            // Pinned memory can have addresses that only a GPU may use.
            MemoryType::Host if !system::is_readable(address) => Self::Gpu(attributes.device),
            _ if !system::is_readable(address) => Self::Other,
            MemoryType::Unregistered if pageable::is_foreign(address) => Self::Pageable,
            MemoryType::Host => Self::Pinned,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Route {
    /// The CPU can use every end.
    Host(Transfer),
    /// One end is pageable, and the other is on a GPU: the current one, if it `is_local`.
    Gpu {
        copy: Transfer,
        source: End,
        is_local: bool,
    },
    /// The other end is an array or a symbol.
    Unknown,
}

/// A call that has at least one pageable end.
pub(super) struct Ends {
    /// The pageable operands that the call says are the device's.
    pub maps: [Option<Address>; 2],
    /// It has another pageable operand, which the program may use again as soon as it returns.
    pub has_host_operand: bool,
    pub route: Route,
    /// The target and the source, where they are pageable.
    pageable: [Option<Address>; 2],
}

impl Ends {
    /// `None` for a call without pageable memory, and for one that is HIP's to refuse.
    pub fn examine(transfer: Option<Transfer>, operands: Operands<'_>) -> Option<Self> {
        let (mut foreign, mut count) = ([None; 2], 0);
        operands(&mut |operand| {
            let is_foreign = !operand.address.is_null() && pageable::is_foreign(operand.address);
            if let Some(slot) = foreign.get_mut(count).filter(|_| is_foreign) {
                *slot = Some(operand);
            }
            count += 1;
        });
        foreign.iter().flatten().next()?;
        let scope = HipScope::begin().ok()?;
        let pageable = foreign
            .map(|operand| operand.filter(|it| Memory::at(&scope, it.address) == Memory::Pageable));
        pageable.iter().flatten().next()?;
        Some(Self {
            pageable: pageable.map(|operand| Some(operand?.address)),
            maps: pageable.map(|it| it.filter(|it| it.role == Role::Device).map(|it| it.address)),
            has_host_operand: pageable.iter().flatten().any(|it| it.role != Role::Device),
            route: transfer.map_or(Some(Route::Unknown), |transfer| route(&scope, transfer))?,
        })
    }

    pub fn has_map(&self) -> bool {
        self.maps != [None; 2]
    }

    /// Whether HIP cannot make a graph node of this call. Between two pageable operands it can do
    /// a copy that names no device, but it ignores the pitches and the offsets.
    pub fn is_beyond_graphs(&self) -> bool {
        let (Route::Host(copy), [Some(target), Some(source)]) = (self.route, self.pageable) else {
            return self.has_map();
        };
        let is_packed = |(end, start): (End, Address)| {
            let bytes = copy.size.volume();
            end.address == start && end.last_byte(copy.size) == Some(start.plus(bytes - 1))
        };
        self.has_map() || !copy.ends().zip([target, source]).all(is_packed)
    }
}

fn route(scope: &HipScope, transfer: Transfer) -> Option<Route> {
    let mut gpu = None;
    for end in transfer.ends() {
        let last = end.last_byte(transfer.size)?;
        match Memory::at(scope, end.address) {
            Memory::Gpu(device) => gpu = Some(device),
            Memory::Pinned if Memory::at(scope, last) == Memory::Pinned => {}
            Memory::Pageable if system::is_readable(last) => {}
            _ => return None,
        }
    }
    Some(match gpu {
        None => Route::Host(transfer),
        Some(device) => Route::Gpu {
            copy: transfer,
            source: transfer.source_end()?,
            is_local: device == scope.saved_device(),
        },
    })
}
