//! When a fill or copy on OpenMP's memory returns: complete, if it was so without omphip or if its
//! name has no `Async`, and otherwise as on `hipMalloc` memory.

use super::graphs::{self, Waits};
use super::{devices, ends};
use crate::base::fork_local::{Table, table};
use crate::base::ids::{Address, HipDevice, Place};
use crate::base::settings::{self, Async};
use crate::blocks::{Block, REGISTRY};
use crate::hip::call::{Shape, Timing};
use crate::hip::operand::{Operand, Role};
use crate::hip::past::{End, Past, Transfer, Way};
use crate::hip::{self, HipScope, Status, Stream, ffi};
use crate::{events, rocr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The live streams from `omphip_stream_create`. No program had them without omphip.
pub static NEVER_WAITING: Table<Address, ()> = table();

static HAS_EARLY_FILLS: AtomicBool = AtomicBool::new(false);

/// For the hot path: whether an `Async` call of this shape on OpenMP's memory may have to wait.
#[inline(always)]
pub fn may_wait(shape: Shape) -> bool {
    match settings::async_mode() {
        Async::Block => true,
        Async::Safe | Async::Ordered => shape != Shape::Fill || !HAS_EARLY_FILLS.load(Relaxed),
        Async::Async | Async::Native => false,
    }
}

/// For the hot path: whether this linear copy is known to have returned early without omphip. Then
/// it did so in a graph too.
#[inline(never)]
pub fn is_known_to_be_early(target: Operand, source: Operand) -> bool {
    let copy = || {
        Some(Transfer {
            shape: Shape::Linear,
            target: ends::recall(target)?,
            source: ends::recall(source)?,
            bytes: target.bytes.width,
        })
    };
    let is_early = |(copy, past): (Transfer, Past)| !past.was_complete(copy, Way::Stream);
    settings::async_mode() != Async::Block && copy().zip(Past::known()).is_some_and(is_early)
}

/// What the rule needs to know. [`Here`] asks the process; unit tests give their own answers.
pub trait Surroundings {
    fn mode(&self) -> Async;
    fn past(&self) -> Past;
    /// `block` is the operand's, if that is adopted.
    fn end(&self, operand: Operand, block: Option<Block>) -> End;
    fn never_waits(&self, stream: Stream) -> bool;

    /// Whether the calls on `stream` wait where they did without omphip.
    fn keeps_the_past(&self, stream: Stream) -> bool {
        match self.mode() {
            Async::Block => true,
            Async::Safe | Async::Ordered => !self.never_waits(stream),
            Async::Async | Async::Native => false,
        }
    }
}

pub struct Here;

impl Surroundings for Here {
    fn mode(&self) -> Async {
        settings::async_mode()
    }

    fn past(&self) -> Past {
        let past = Past::here();
        if !HAS_EARLY_FILLS.load(Relaxed) && !past.has_complete_fills() {
            HAS_EARLY_FILLS.store(true, Relaxed);
        }
        past
    }

    fn end(&self, operand: Operand, block: Option<Block>) -> End {
        ends::examine(operand, block)
    }

    fn never_waits(&self, stream: Stream) -> bool {
        (NEVER_WAITING.existing()).is_some_and(|all| all.contains_key(&stream.handle()))
    }
}

/// The operands of one call, and what follows from them.
#[derive(Default)]
pub struct Touched {
    operands: usize,
    adopted: usize,
    /// The two ends of the latest copy, each with its block if that is adopted.
    ends: [Option<(Operand, Option<Block>)>; 2],
    has_pinned_block: bool,
    has_pageable_source: bool,
    /// For each of [`WAYS`], whether any of them was complete on return.
    was_complete: [bool; 3],
}

const WAYS: [Way; 3] = [Way::Stream, Way::Chain, Way::Fork];

impl Touched {
    /// Each operand comes with its block, if that is adopted, and the target of each copy before its
    /// source. `shape` is `None` for a call that has no past.
    pub fn of(
        shape: Option<Shape>,
        operands: impl IntoIterator<Item = (Operand, Option<Block>)>,
        world: &impl Surroundings,
    ) -> Self {
        let mut touched = Self::default();
        for (operand, adopted) in operands {
            touched.ends[touched.operands % 2] = Some((operand, adopted));
            touched.operands += 1;
            touched.adopted += usize::from(adopted.is_some());
            touched.has_pinned_block |= adopted.is_some_and(|block| block.place == Place::Host);
            if touched.operands.is_multiple_of(2) {
                touched.look_back(shape, world);
            }
        }
        if touched.operands == 1 {
            touched.look_back(shape, world);
        }
        touched
    }

    fn look_back(&mut self, shape: Option<Shape>, world: &impl Surroundings) {
        let has_block = self.ends.iter().flatten().any(|(_, it)| it.is_some());
        let (Some(shape), Some((first, _)), true) = (shape, self.ends[0], has_block) else {
            return;
        };
        let past = world.past();
        let [target, source] = self.ends.map(|end| match end {
            Some((operand, block)) if !operand.address.is_null() => world.end(operand, block),
            _ => End::Device { is_remote: false },
        });
        self.has_pageable_source |= matches!(
            (target, source),
            (End::Block { .. }, End::Pageable | End::Map)
        );
        let transfer = Transfer {
            shape,
            target,
            source: if shape == Shape::Fill { target } else { source },
            bytes: first.extent(),
        };
        for (known, way) in self.was_complete.iter_mut().zip(WAYS) {
            *known |= past.was_complete(transfer, way);
        }
    }

    /// Whether omphip waits for the call's work before it lets the call return.
    pub fn waits(&self, timing: Timing, world: &impl Surroundings) -> bool {
        match timing {
            Timing::Async(stream) => {
                let blocks = self.adopted > 0 && world.mode() == Async::Block;
                blocks || self.was_complete[0] && world.keeps_the_past(stream)
            }
            // HIP takes a pinned block for the device's, and would return sooner than for its own kind.
            Timing::Blocking(_) => {
                self.adopted > 0 && (world.mode() != Async::Native || self.has_pinned_block)
            }
            Timing::Immediate | Timing::On(_) | Timing::InGraph(_) => false,
        }
    }

    /// Whether the stream's earlier work must end before the call. From 6.4 HIP takes a pageable
    /// source at once, where without omphip it first let that work write it.
    pub fn waits_first(&self, stream: Stream, world: &impl Surroundings) -> bool {
        self.has_pageable_source && self.was_complete[0] && world.keeps_the_past(stream)
    }

    /// What follows for a graph that has the call as a node.
    pub fn in_graph(&self) -> Option<Waits> {
        match self.was_complete {
            [_, true, _] => Some(Waits::Always),
            [_, _, true] => Some(Waits::IfForked),
            _ => None,
        }
    }

    fn ends(&self) -> impl Iterator<Item = &(Operand, Option<Block>)> {
        self.ends.iter().flatten()
    }
}

pub fn before(stream: Stream, touched: &Touched) {
    if touched.waits_first(stream, &Here)
        && hip::version().is_some_and(hip::Version::returns_early_where_it_can)
        && let Ok(scope) = HipScope::begin()
        && !stream.is_capturing()
    {
        let _ = events::waiting(|| stream.wait(&scope));
    }
}

/// After an `Async` call that has succeeded. Gives its result.
pub fn after_async(stream: Stream, touched: &Touched) -> Status {
    let (waits, in_graph) = (
        touched.waits(Timing::Async(stream), &Here),
        touched.in_graph(),
    );
    if !waits && in_graph.is_none() {
        return Status::SUCCESS;
    }
    unnoticed(|scope| match stream.captured_graph() {
        Some(graph) => {
            graphs::mark(graph, in_graph);
            Ok(())
        }
        None if waits => events::waiting(|| wait_everywhere(scope, stream, touched)),
        None => Ok(()),
    })
}

/// The same for a call without `Async`.
pub fn after_blocking(stream: Stream, touched: &Touched) -> Status {
    if !touched.waits(Timing::Blocking(stream), &Here) {
        return Status::SUCCESS;
    }
    unnoticed(|scope| match stream.captured_graph() {
        Some(graph) => {
            graphs::mark(graph, touched.in_graph());
            Ok(())
        }
        None if has_host_end(touched) || is_offset_fill(touched) && stream.is_idle(scope) => Ok(()),
        None => wait_everywhere(scope, stream, touched),
    })
}

/// Waits for the work on `stream`, unless that is being captured, and gives the call's result.
pub fn wait(stream: Stream) -> Status {
    unnoticed(|scope| match stream.is_capturing() {
        true => Ok(()),
        false => stream.wait(scope),
    })
}

/// Makes HIP calls of the shim's own after one of the program's, and gives that call's result.
pub fn unnoticed(work: impl FnOnce(&HipScope) -> Result<(), Status>) -> Status {
    let done = HipScope::begin()
        .and_then(|mut scope| work(&scope).inspect_err(|&error| scope.fail_with(error)));
    // HIP 7 keeps the last call's result beside the last error, for `hipExtGetLastError`.
    if done.is_ok() && hip::version().is_some_and(|version| !version.success_clears_last_error()) {
        ffi::set_last_error(Status::SUCCESS);
    }
    done.into()
}

/// The GPU that holds memory which is not OpenMP's.
fn gpu_holding(address: Address) -> Option<Place> {
    (rocr::running()?.topology.place_at(address)).filter(|&place| place != Place::Host)
}

/// HIP completes a blocking copy itself if one end is on the host. It decides that by the kind of
/// copy in some calls and by the pointer in others, so both must say so.
fn has_host_end(touched: &Touched) -> bool {
    touched.operands == 2
        && touched.ends().any(|(end, block)| {
            end.role == Role::Any && block.is_none() && gpu_holding(end.address).is_none()
        })
}

/// HIP completes such a fill itself, unless the program has set `SYNC_MEMOPS` on the block. A query
/// then takes no packet, where an event would.
fn is_offset_fill(touched: &Touched) -> bool {
    touched.operands == 1
        && (touched.ends()).any(|(end, block)| block.is_some_and(|it| it.base != end.address))
}

fn wait_everywhere(scope: &HipScope, stream: Stream, touched: &Touched) -> Result<(), Status> {
    stream.wait(scope)?;
    if touched.operands < 2 || ffi::device_count() == 1 {
        return Ok(());
    }
    // HIP moves a copy on another GPU's memory to that GPU's null stream.
    let own = stream.device(scope);
    let holder = |(_, block): &(Operand, Option<Block>)| devices::recording(block.as_ref()?.place);
    let other = |(end, _): &(Operand, Option<Block>)| match gpu_holding(end.address)? {
        Place::Gpu(gpu) if REGISTRY.find(end.address).is_none() => devices::find(scope, gpu),
        _ => None,
    };
    let devices: Vec<HipDevice> = (touched.ends())
        .filter_map(|end| holder(end).or_else(|| other(end).filter(|_| touched.has_pinned_block)))
        .collect();
    for device in devices.into_iter().filter(|&device| device != own) {
        scope.set_device(device)?;
        Stream::NULL.wait(scope)?;
    }
    Ok(())
}
