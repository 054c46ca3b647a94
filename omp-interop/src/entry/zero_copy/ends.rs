//! Where the ends of a fill or copy are.

use crate::base::ids::{Address, HipDevice, Place};
use crate::base::system;
use crate::engine::{devices, pins};
use crate::hip::HipScope;
use crate::hip::call::Shape;
use crate::hip::operand::{Operand, Role};
use crate::hip::past::{self, Past, Way};
use crate::hip::transfer::{End, Transfer};
use crate::rocr::{self, pageable, topology};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    Pageable,
    Pinned,
    Gpu(HipDevice),
    /// Also addresses at which there is nothing.
    Other,
}

impl Memory {
    fn at(scope: &HipScope, address: Address) -> Self {
        use topology::Memory::{In, Locked, Unknown};
        match rocr::running().map_or(Unknown, |rocr| rocr.topology.memory_at(address)) {
            In(Place::Gpu(gpu), _) => devices::find(scope, gpu).map_or(Self::Other, Self::Gpu),
            Unknown if !system::is_readable(address) => Self::Other,
            // Pinned memory can have addresses that only a GPU may use.
            _ if !system::is_readable(address) => Self::Gpu(scope.saved_device()),
            Locked(base) if pins::may_be_passing(base) => Self::Pageable,
            Unknown => Self::Pageable,
            In(Place::Host, _) | Locked(_) => Self::Pinned,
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
    pub fn examine(transfer: Option<Transfer>, operands: &[Operand]) -> Option<Self> {
        let is_foreign = |it: &Operand| !it.address.is_null() && pageable::is_foreign(it.address);
        let foreign = [0, 1].map(|index| operands.get(index).copied().filter(is_foreign));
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

    /// Whether a linear copy with these ends was complete on return without omphip.
    pub fn was_complete(&self, way: Way) -> bool {
        let other = match self.pageable {
            [Some(_), Some(_)] => past::End::Pageable,
            _ => past::End::Pinned,
        };
        let copy = past::Transfer {
            shape: Shape::Linear,
            target: past::End::Map,
            source: other,
            bytes: 0,
        };
        Past::here().was_complete(copy, way)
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
