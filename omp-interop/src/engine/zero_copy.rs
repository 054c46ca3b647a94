//! What becomes of a fill or copy on a zero-copy map, whose device pointer is the host's own
//! pageable memory.
//!
//! Nothing tells such a map from other host memory, so the program's word decides: the shim steps
//! in only where a call says that pageable memory is the device's, as a fill does of its target.
//! HIP gets no record of the memory, so nothing is left when the host frees it.
//!
//! To vouch for the pointer is not enough. HIP then moves bytes between host ends with the CPU while
//! the caller waits, fills pitched rows wrongly, and looks a graph's pointers up again at each launch.

use super::completion::Surroundings;
use super::{devices, pins};
use crate::base::ids::{Address, Place};
use crate::base::settings::Async;
use crate::base::system;
use crate::hip::HipScope;
use crate::hip::call::{Shape, Timing};
use crate::hip::operand::{Operand, Role};
use crate::hip::past::{self, Way};
use crate::hip::transfer::{End, Transfer};
use crate::rocr::{self, topology};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Pageable,
    Pinned,
    /// On the current GPU, if it `is_local`.
    Gpu {
        is_local: bool,
    },
    /// Also addresses at which there is nothing.
    Other,
}

impl Memory {
    pub fn at(scope: &HipScope, address: Address) -> Self {
        use topology::Memory::{In, Locked, Unknown};
        match rocr::running().map_or(Unknown, |rocr| pins::memory_at(&rocr.topology, address)) {
            In(Place::Gpu(gpu), _) => {
                devices::find(scope, gpu).map_or(Self::Other, |device| Self::Gpu {
                    is_local: device == scope.saved_device(),
                })
            }
            Unknown if !system::is_readable(address) => Self::Other,
            // Pinned memory can have addresses that only a GPU may use.
            _ if !system::is_readable(address) => Self::Gpu { is_local: true },
            Unknown => Self::Pageable,
            In(Place::Host, _) | Locked(_) => Self::Pinned,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Route {
    /// The CPU can use every end.
    Host(Transfer),
    /// One end is pageable, and the other is on a GPU: the current one, if it `is_local`.
    Gpu { copy: Transfer, is_local: bool },
    /// The other end is an array or a symbol.
    Unknown,
}

/// How a call is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    Unchanged,
    /// As an ordinary copy of pageable memory, which every HIP accepts.
    ByDefault(Transfer, Wait),
    /// The program's own call, with `hipMemcpyDefault`.
    Undirected,
    /// The program's own call, while ROCr's hook vouches for the maps.
    Vouch(Wait),
    /// The CPU moves the bytes, after a wait for the stream.
    CpuAtOnce(Transfer),
    /// The CPU does it when the stream gets there.
    HostFunction(Transfer),
    /// The same for each launch of the graph that is being captured.
    HostNode(Transfer),
}

/// When the caller waits for the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Never,
    Before,
    After,
}

/// A call that has at least one pageable end.
pub struct Ends {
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
    pub fn examine(
        transfer: Option<Transfer>,
        operands: &[Operand],
        memory_at: impl Fn(Address) -> Memory,
    ) -> Option<Self> {
        let is_pageable =
            |it: &Operand| !it.address.is_null() && memory_at(it.address) == Memory::Pageable;
        let pageable = [0, 1].map(|index| operands.get(index).copied().filter(is_pageable));
        pageable.iter().flatten().next()?;
        Some(Self {
            pageable: pageable.map(|operand| Some(operand?.address)),
            maps: pageable.map(|it| it.filter(|it| it.role == Role::Device).map(|it| it.address)),
            has_host_operand: pageable.iter().flatten().any(|it| it.role != Role::Device),
            route: transfer.map_or(Some(Route::Unknown), |transfer| route(transfer, memory_at))?,
        })
    }

    /// `is_busy` tells whether the call's stream has earlier work.
    pub fn plan(
        &self,
        (shape, timing): (Option<Shape>, Timing),
        is_captured: bool,
        is_busy: impl FnOnce() -> bool,
        world: &impl Surroundings,
    ) -> Plan {
        let may_return_first = matches!(timing, Timing::Async(_)) && world.mode() != Async::Block;
        // A copy of pageable memory is done on return, unless that means waiting for earlier work.
        let is_late =
            may_return_first && !self.has_host_operand && (shape == Some(Shape::Fill) || is_busy());
        let is_hips = may_return_first
            && shape == Some(Shape::Linear)
            && timing
                .stream()
                .is_some_and(|stream| world.keeps_the_past(stream))
            && self.has_map()
            && self.was_complete(if is_captured { Way::Chain } else { Way::Stream }, world);
        match self.route {
            // HIP would read a pageable source ahead of the work that writes it.
            Route::Host(copy) | Route::Gpu { copy, .. } if is_hips => {
                match is_late && self.maps[1].is_some() {
                    true => Plan::ByDefault(copy, Wait::Before),
                    false => Plan::ByDefault(copy, Wait::Never),
                }
            }
            Route::Host(transfer) if is_captured && self.is_beyond_graphs() => {
                Plan::HostNode(transfer)
            }
            Route::Host(_) if is_captured => Plan::Unchanged,
            _ if !self.has_map() => Plan::Unchanged,
            Route::Host(transfer) if is_late => Plan::HostFunction(transfer),
            Route::Host(transfer) => Plan::CpuAtOnce(transfer),
            Route::Gpu { copy, .. } if is_captured => Plan::ByDefault(copy, Wait::Never),
            Route::Gpu { is_local: true, .. } if is_late => Plan::Vouch(Wait::Never),
            // HIP would pin the pages of a pitched copy, which the GPU does not need.
            Route::Gpu {
                copy,
                is_local: true,
            } if copy.has_rows() => Plan::Vouch(Wait::After),
            Route::Gpu { copy, .. } => Plan::ByDefault(copy, Wait::After),
            Route::Unknown if is_captured => Plan::Undirected,
            Route::Unknown if is_late => Plan::Vouch(Wait::Never),
            Route::Unknown => Plan::Vouch(Wait::After),
        }
    }

    /// Whether a linear copy with these ends was complete on return without omphip.
    fn was_complete(&self, way: Way, world: &impl Surroundings) -> bool {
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
        world.past().was_complete(copy, way)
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

fn route(transfer: Transfer, memory_at: impl Fn(Address) -> Memory) -> Option<Route> {
    let mut route = Route::Host(transfer);
    for end in transfer.ends() {
        let last = end.last_byte(transfer.size)?;
        match memory_at(end.address) {
            Memory::Gpu { is_local } => {
                route = Route::Gpu {
                    copy: transfer,
                    is_local,
                }
            }
            Memory::Pinned if memory_at(last) == Memory::Pinned => {}
            Memory::Pageable if matches!(memory_at(last), Memory::Pageable | Memory::Pinned) => {}
            _ => return None,
        }
    }
    Some(route)
}
