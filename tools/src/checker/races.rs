//! Operations on blocks, and what to say when two of them race.

use super::finding::{self, Finding};
use super::kernels::KernelName;
use super::kernels::lessons::Signature;
use super::ledger::{LedgerEntry, Origin};
use super::order::{Actor, Id, Known, Mode, Race, Side, Step, StreamId, StreamKind, Touch};
use super::{doubts, messages, state};
use crate::report::stack::{self, Stack};
use crate::report::{spans, trace};
use omp_interop::base::footprint::Footprint;
use omp_interop::base::ids::{Address, Place};
use omp_interop::base::settings::{self, Async};
use omp_interop::entry::{mpi, zero_copy};
use omp_interop::hip::operand::{Operand, Role};
use omp_interop::openmp::ompt;
use omphip_common::report::{Fact, Kind};
use std::sync::Arc;

pub const REGION: &str = "a target region";
pub const COPY: &str = "an OpenMP copy";
const FREE: &str = "OpenMP";

/// Who did something, and where in the program.
#[derive(Clone)]
pub struct Operation {
    /// A function of HIP's or MPI's, or one of OpenMP's operations above.
    pub call: &'static str,
    pub kernel: Option<KernelName>,
    pub launch: Option<Arc<Signature>>,
    /// The file and line of an LLVM region, for which clang leaves the call itself without one.
    pub pragma: Option<Arc<str>>,
    pub stream: Option<StreamId>,
    pub at: Arc<Stack>,
    /// Its thread and its time, if there is a trace.
    pub moment: Option<(i32, u64)>,
    /// An `Async` call for which the default mode waits.
    pub is_completed_by_omphip: bool,
}

/// Operations are equal when they come from one place in the program.
impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.at, &other.at)
    }
}

impl Operation {
    /// An operation that this thread is making now.
    pub fn here(call: &'static str) -> Self {
        Self::at(call, stack::capture())
    }

    pub fn at(call: &'static str, at: Arc<Stack>) -> Self {
        Self {
            call,
            kernel: None,
            launch: None,
            moment: spans::moment(),
            pragma: None,
            stream: None,
            at,
            is_completed_by_omphip: false,
        }
    }

    /// The operation as the subject of a sentence.
    pub fn subject(&self) -> String {
        match (&self.kernel, &self.at.library_function) {
            _ if self.call == REGION => self.call.into(),
            (Some(_), function) => {
                format!("a kernel from {}", function.as_deref().unwrap_or(self.call))
            }
            (None, Some(function)) => format!("{} in {function}", self.call),
            (None, None) => self.call.into(),
        }
    }

    pub fn facts(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        [
            (Fact::FUNCTION, self.at.library_function.clone()),
            (
                Fact::KERNEL,
                self.kernel.as_ref().map(|name| name.as_str().into()),
            ),
            (Fact::PRAGMA, self.pragma.as_deref().map(Into::into)),
            ("stream", self.stream.map(name_of)),
        ]
        .into_iter()
        .filter_map(|(label, text)| Some((label, text?)))
    }

    pub fn finding(
        &self,
        kind: Kind,
        message: String,
        cure: &str,
        block: Option<LedgerEntry>,
    ) -> Finding {
        Finding {
            kind,
            count: 1,
            call: self.call,
            message,
            cure: cure.into(),
            block,
            called_at: Some(self.at.clone()),
            facts: self.facts().collect(),
            other_side: None,
        }
    }

    pub fn report(&self, kind: Kind, message: String, cure: &str, block: Option<LedgerEntry>) {
        finding::submit(self.finding(kind, message, cure, block));
    }
}

/// Tells the model of order about a wait, a task or an event. Gives the team or task that it makes.
pub fn step(step: Step) -> Id {
    state::with(|state| {
        log::trace!(
            "order: {}",
            serde_json::to_string(&step).unwrap_or_default()
        );
        state.order.take(step)
    })
}

/// This thread does something that no target task does.
pub fn runs_host_code() {
    if state::with(|state| state.order.has_target_tasks()) {
        step(Step::TaskRunsHostCode(ompt::current_task()));
    }
}

/// The touch of these bytes, counted from `address`, if that is in a block or a zero-copy map.
pub fn touch(address: Address, bytes: Footprint, mode: Mode) -> Option<Touch> {
    let block = state::with(|state| match state.ledger.find_live(address) {
        Some(block) => Some(block.base.0),
        None => state.mirrors.zero_copy_map(address, None).map(|_| 0),
    })?;
    Some(Touch::exact(block, bytes.moved_by(address.0 - block), mode))
}

/// Whether the call says that the operand is the device's, and it is host memory that a GPU reaches.
pub fn is_zero_copy(operand: &Operand) -> bool {
    operand.role == Role::Device
        && zero_copy::is_on()
        && locate(operand.address).is_none()
        && super::is_pageable(operand.address)
}

/// The touch that a HIP fill or copy makes through one of its pointers.
pub fn operand_touch(operand: &Operand) -> Option<Touch> {
    let mode = if operand.is_written {
        Mode::Write
    } else {
        Mode::Read
    };
    let of_map = || Touch::exact(0, operand.bytes.moved_by(operand.address.0), mode);
    // HIP has finished with other pageable memory when its call returns.
    let in_block = touch(operand.address, operand.bytes, mode).filter(|touch| touch.block != 0);
    in_block.or_else(|| is_zero_copy(operand).then(of_map))
}

/// Where the block at this address is, and the address's offset in it.
pub fn locate(address: Address) -> Option<(Place, usize)> {
    state::with(|state| {
        state
            .ledger
            .find_live(address)
            .map(|block| (block.place, address.0 - block.base.0))
    })
}

/// HIP has put a fill, a copy or a kernel on a stream.
pub fn hip_operation(mut operation: Operation, stream: StreamId, touches: &[Touch]) {
    operation.stream = Some(stream);
    add(Actor::Stream(stream), &operation, touches);
}

/// HIP is about to free one of its own blocks, after waiting for its own work. A pool can hand it
/// to another stream, after waits of which nobody tells.
pub fn hip_free(call: &'static str, block: &LedgerEntry) {
    match call {
        "hipFreeAsync" => state::with(|state| state.forget_uses(block.base)),
        _ => add_if_contested(Actor::HipCall, call, &[whole(block)]),
    }
}

pub fn openmp_operation(operation: &Operation, touches: &[Touch]) {
    add(Actor::OpenMp(ompt::current_task()), operation, touches);
}

pub fn openmp_free(block: &LedgerEntry) {
    let actor = if block.origin == Origin::Runtime {
        Actor::Mapping
    } else {
        Actor::OpenMp
    };
    add_if_contested(actor(ompt::current_task()), FREE, &[whole(block)]);
}

fn whole(block: &LedgerEntry) -> Touch {
    Touch::exact(block.base.0, block.size.into(), Mode::Free)
}

/// Saves the stack trace of an operation that cannot be part of a race, as most cannot.
pub fn add_if_contested(actor: Actor, call: &'static str, touches: &[Touch]) {
    if mpi::is_seen() || state::with(|state| state.history.may_race(&state.order, touches)) {
        add(actor, &Operation::here(call), touches);
    }
}

pub fn add(actor: Actor, operation: &Operation, touches: &[Touch]) {
    if touches.is_empty() {
        return;
    }
    let (mut races, stale) = state::with(|state| {
        log::trace!(
            "order: {}",
            serde_json::to_string(&(actor, touches)).unwrap_or_default()
        );
        let mut stale = Vec::new();
        for touch in touches.iter().filter(|touch| touch.block != 0) {
            if mpi::is_seen() {
                stale.extend(state.mirrors.touched(touch, || operation.clone()));
            }
            if matches!(actor, Actor::Stream(_) | Actor::Request(_)) {
                state
                    .kernels
                    .links
                    .note_use(&state.ledger, Address(touch.block));
            }
        }
        (
            state
                .history
                .add(&mut state.order, actor, touches, operation),
            stale,
        )
    });
    stale.into_iter().for_each(messages::report_stale);
    races.retain(|race| match (race.first.actor, race.second.actor) {
        (Actor::Stream(_), Actor::HipCall) => false,
        (Actor::Stream(_), Actor::Stream(_)) => !is_inside_rccl(race),
        // Under `OMPHIP_ASYNC=ordered`, OpenMP and MPI have just waited for HIP's work.
        (Actor::Stream(_), _) => settings::async_mode() != Async::Ordered,
        _ => true,
    });
    // A finding belongs to the side that came second. So there is one for this operation at most,
    // and a deferred task that runs late has one for each operation that has overtaken it.
    let is_certain = races.iter().any(|race| race.is_certain);
    let (others, own): (Vec<_>, Vec<_>) =
        (races.iter().filter(|race| race.is_certain == is_certain))
            .partition(|race| race.is_overtaken);
    for race in others.into_iter().rev().chain(own.first().copied()) {
        if race.is_certain || doubts::add(race) {
            report(race);
        }
    }
}

/// RCCL's kernels share its buffers, and order themselves by flags in memory.
fn is_inside_rccl(Race { first, second, .. }: &Race<Operation>) -> bool {
    let is_rccls =
        |block: &LedgerEntry| block.allocated_at.as_ref().is_some_and(|at| at.is_in_rccl);
    first.operation.at.is_in_rccl
        && second.operation.at.is_in_rccl
        && state::with(|state| {
            state
                .ledger
                .find(Address(second.touch.block))
                .is_some_and(is_rccls)
        })
}

pub fn report(
    Race {
        first,
        second,
        is_certain,
        ..
    }: &Race<Operation>,
) {
    let (pending, cure) = match (first.actor, second.actor) {
        (Actor::Stream(_), Actor::Stream(_)) => (
            " on another stream",
            "order the two streams with an event and hipStreamWaitEvent, or use one",
        ),
        (Actor::Stream(_), _) => (
            "",
            "wait first with hipStreamSynchronize, an event or omp interop; or set OMPHIP_ASYNC=ordered",
        ),
        (Actor::Request(_), _) => (
            "",
            "complete the request first, with MPI_Wait or one of its kin",
        ),
        _ => (
            " in a deferred task",
            "wait first with taskwait, or order the two with depend clauses",
        ),
    };
    let what = if second.touch.block == 0 {
        "a zero-copy map"
    } else {
        "a block"
    };
    let [its_verb, earlier_verb] = [second, first].map(|side| verb(&side.touch, *is_certain));
    let (subject, other) = (second.operation.subject(), first.operation.subject());
    let message = format!(
        "{subject} {its_verb} {what} without waiting for {other}{pending}, which {earlier_verb} it"
    );
    let block = state::with(|state| state.ledger.find(Address(second.touch.block)).cloned());
    let kind = if *is_certain {
        Kind::Race
    } else {
        Kind::PossibleRace
    };
    if let Some((from, to)) = first.operation.moment.zip(second.operation.moment) {
        trace::race(kind.name(), from, to);
    }
    let mut finding = second.operation.finding(kind, message, cure, block);
    // One construct can copy, run and free, and has one cure.
    if matches!(second.actor, Actor::OpenMp(_) | Actor::Mapping(_)) {
        finding.call = "OpenMP";
    }
    finding.facts.extend(first.operation.facts());
    if !is_certain {
        let unsure = [second, first]
            .into_iter()
            .filter(|side| !side.touch.is_wholly_known());
        finding
            .facts
            .extend(unsure.map(|side| ("not known", doubt_about(side))));
    }
    if first.operation.is_completed_by_omphip {
        let hidden = "this run's result is right, because OMPHIP_ASYNC=safe completes the call \
                      before it returns; it would not be with OMPHIP_ASYNC=async";
        finding.facts.push((Fact::HIDDEN, hidden.into()));
    }
    finding.other_side = Some(("races with", first.operation.at.clone()));
    finding::submit(finding);
}

fn doubt_about(
    Side {
        operation, touch, ..
    }: &Side<Operation>,
) -> String {
    let subject = operation.subject();
    match (touch.mode, &touch.known) {
        (_, Known::Runs(..)) => format!(
            "whether {subject} touches these bytes: only some of those that it does were seen"
        ),
        (Mode::Read, _) => format!("which bytes {subject} reads"),
        _ => format!("which bytes {subject} uses: it was not seen to change any of them"),
    }
}

fn verb(touch: &Touch, is_certain: bool) -> &'static str {
    match (touch.mode, is_certain || touch.is_wholly_known()) {
        (Mode::Read, true) => "reads",
        (Mode::Read, false) => "may read",
        (Mode::Write, _) => "writes",
        (Mode::MayWrite, true) => "uses",
        (Mode::MayWrite, false) => "may write",
        (Mode::Free, _) => "frees",
    }
}

fn name_of(StreamId { device, kind }: StreamId) -> String {
    match kind {
        StreamKind::Null => format!("the null stream of HIP device {device}"),
        StreamKind::PerThread(_) => format!("a per-thread stream of HIP device {device}"),
        StreamKind::Blocking(handle) => format!("{handle:#x} on HIP device {device}"),
        StreamKind::NonBlocking(handle) => {
            format!("{handle:#x} on HIP device {device}, non-blocking")
        }
    }
}
