//! Operations of the two runtimes on blocks, and what to say when two of them race.

use super::finding::{self, Finding};
use super::kernels::KernelName;
use super::ledger::{Fate, LedgerEntry, Origin};
use super::order::{Actor, Mode, Order, Race, StreamId, StreamKind, Touch};
use super::{checks, state};
use crate::report::stack::{self, Stack};
use omp_interop::base::footprint::Footprint;
use omp_interop::base::ids::{Address, Place, Runtime};
use omp_interop::base::settings::{self, Async};
use omp_interop::hip::operand::Operand;
use omp_interop::openmp::ompt;
use omphip_common::report::Kind;
use std::sync::Arc;

pub const REGION: &str = "a target region";
const COPY: &str = "an OpenMP copy";
const FREE: &str = "OpenMP";

/// Who did something, and where in the program.
#[derive(Clone)]
pub struct Operation {
    /// A HIP function, or one of OpenMP's operations above.
    pub call: &'static str,
    pub kernel: Option<KernelName>,
    /// The file and line of an LLVM region, for which clang leaves the call itself without one.
    pub pragma: Option<Arc<str>>,
    pub stream: Option<StreamId>,
    pub at: Arc<Stack>,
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
        let at = stack::capture();
        Self {
            call,
            kernel: None,
            pragma: None,
            stream: None,
            at,
            is_completed_by_omphip: false,
        }
    }

    /// The operation as the subject of a sentence.
    pub fn subject(&self) -> String {
        match (&self.kernel, self.call != REGION) {
            (Some(_), true) => format!("a kernel from {}", self.call),
            _ => self.call.into(),
        }
    }

    fn facts(&self) -> impl Iterator<Item = (&'static str, String)> {
        let kernel = self
            .kernel
            .iter()
            .map(|name| ("kernel", name.as_str().into()));
        kernel
            .chain(
                self.pragma
                    .iter()
                    .map(|place| ("region at", place.to_string())),
            )
            .chain(self.stream.map(|stream| ("stream", name_of(stream))))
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
            races_with: None,
        }
    }

    pub fn report(&self, kind: Kind, message: String, cure: &str, block: Option<LedgerEntry>) {
        finding::submit(self.finding(kind, message, cure, block));
    }
}

/// Tells the model of order about a wait, a task or an event, when the checker is on.
pub fn with_order<T: Default>(work: impl FnOnce(&mut Order) -> T) -> T {
    match super::is_checking() {
        true => state::with(|state| work(&mut state.order)),
        false => T::default(),
    }
}

fn live_block(address: Address) -> Option<LedgerEntry> {
    let is_live = |block: &LedgerEntry| {
        block.freed.is_none() && !matches!(block.origin, Origin::Placeholder(_))
    };
    let record = state::with(|state| state.ledger.find(address).cloned())?;
    match &record.freed {
        // It may have left LLVM's cache unseen.
        Some(freed) if freed.fate == Fate::Cached => checks::record_in_hook(address),
        _ => Some(record),
    }
    .filter(is_live)
}

/// The touch of these bytes, counted from `address`, if that is in a block.
pub fn touch(address: Address, bytes: Footprint, mode: Mode) -> Option<Touch> {
    let block = live_block(address)?.base.0;
    let bytes = bytes.moved_by(address.0 - block);
    Some(Touch { block, bytes, mode })
}

/// The touch that a HIP fill or copy makes through one of its pointers.
pub fn operand_touch(operand: &Operand) -> Option<Touch> {
    let mode = if operand.is_written {
        Mode::Write
    } else {
        Mode::Read
    };
    touch(operand.address, operand.bytes, mode)
}

/// Where the block at this address is, and the address's offset in it.
pub fn locate(address: Address) -> Option<(Place, usize)> {
    live_block(address).map(|block| (block.place, address.0 - block.base.0))
}

/// What a kernel may touch through a pointer: the rest of the block. GCC puts several mapped
/// variables in one block and does not show where each ends, so there only the first byte counts.
pub fn kernel_touch(address: Address, mode: Mode) -> Option<Touch> {
    let block = live_block(address)?;
    let rest = block.end().0.saturating_sub(address.0);
    let is_packed = block.origin == Origin::Runtime && block.runtime == Some(Runtime::GCC);
    let bytes = Footprint::from(if is_packed { rest.min(1) } else { rest });
    Some(Touch {
        block: block.base.0,
        bytes: bytes.moved_by(address.0 - block.base.0),
        mode,
    })
}

/// HIP has put a fill, a copy or a kernel on a stream.
pub fn hip_operation(mut operation: Operation, stream: StreamId, touches: &[Touch]) {
    operation.stream = Some(stream);
    add(Actor::Stream(stream), &operation, touches);
}

/// HIP is about to free one of its own blocks, after waiting for its own work.
pub fn hip_free(call: &'static str, block: &LedgerEntry) {
    add_if_contested(Actor::HipCall, call, &[whole(block)]);
}

pub fn openmp_operation(operation: &Operation, touches: &[Touch]) {
    add(Actor::OpenMp(ompt::current_task()), operation, touches);
}

pub fn openmp_copy(touches: &[Touch]) {
    add_if_contested(Actor::OpenMp(ompt::current_task()), COPY, touches);
}

pub fn openmp_free(block: &LedgerEntry) {
    add_if_contested(Actor::OpenMp(ompt::current_task()), FREE, &[whole(block)]);
}

fn whole(block: &LedgerEntry) -> Touch {
    Touch {
        block: block.base.0,
        bytes: block.size.into(),
        mode: Mode::Free,
    }
}

/// Saves the stack trace of an operation that cannot be part of a race, as most cannot.
fn add_if_contested(actor: Actor, call: &'static str, touches: &[Touch]) {
    let is_contested = super::is_checking()
        && state::with(|state| state.history.may_race(&state.order, actor, touches));
    if is_contested {
        add(actor, &Operation::here(call), touches);
    }
}

fn add(actor: Actor, operation: &Operation, touches: &[Touch]) {
    if touches.is_empty() || !super::is_checking() {
        return;
    }
    let races = state::with(|state| {
        state
            .history
            .add(&mut state.order, actor, touches, operation)
    });
    // A finding belongs to the side that came second. So there is one for this operation at most,
    // and a deferred task that runs late has one for each HIP call that has overtaken it.
    let is_own = |race: &Race<Operation>| race.hip_came_first == matches!(actor, Actor::OpenMp(_));
    let (own, others): (Vec<_>, Vec<_>) = races.into_iter().partition(is_own);
    for race in others.iter().rev().chain(own.first()) {
        // Under `OMPHIP_ASYNC=ordered`, OpenMP has just waited for the HIP work that came first.
        if !(race.hip_came_first && settings::async_mode() == Async::Ordered) {
            finding::submit(describe(race));
        }
    }
}

fn describe(race: &Race<Operation>) -> Finding {
    let ((second, its_touch), (first, earlier_touch)) = match race.hip_came_first {
        true => (&race.openmp, &race.hip),
        false => (&race.hip, &race.openmp),
    };
    let (pending, cure) = match race.hip_came_first {
        true => (
            first.subject(),
            "wait first with hipStreamSynchronize, an event or omp interop; \
             or set OMPHIP_ASYNC=ordered",
        ),
        false => (
            format!("{} in a deferred task", first.subject()),
            "wait first with taskwait, or order the two with depend clauses",
        ),
    };
    let message = format!(
        "{} {} a block without waiting for {pending}, which {} it",
        second.subject(),
        verb(its_touch.mode),
        verb(earlier_touch.mode),
    );
    let block = state::with(|state| state.ledger.find(Address(its_touch.block)).cloned());
    let mut finding = second.finding(Kind::Race, message, cure, block);
    // One construct can copy, run and free, and has one cure.
    if race.hip_came_first {
        finding.call = "OpenMP";
    }
    finding.facts.extend(first.facts());
    if first.is_completed_by_omphip {
        let hidden = "this run's result is right, because OMPHIP_ASYNC=safe completes the call \
                      before it returns; it would not be with OMPHIP_ASYNC=async";
        finding.facts.push(("hidden", hidden.into()));
    }
    finding.races_with = Some(first.at.clone());
    finding
}

fn verb(mode: Mode) -> &'static str {
    match mode {
        Mode::Read => "reads",
        Mode::Write => "writes",
        Mode::MayWrite => "may write",
        Mode::Free => "frees",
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
