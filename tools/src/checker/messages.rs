//! MPI's calls. A request is one more actor, which its wait joins.

use super::mirrors::Stale;
use super::order::{Actor, Known, Mode, Step, Touch};
use super::races::{self, Operation};
use super::runs::Runs;
use super::{checks, finding, queries, state};
use crate::gpu::memory;
use omp_interop::base::footprint::{Footprint, Repeat};
use omp_interop::base::ids::{Address, Place};
use omp_interop::base::system::ThreadId;
use omp_interop::hip::operand::any;
use omp_interop::mpi::{Call, Form, Part};
use omphip_common::report::Kind;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// A datatype with gaps is known byte by byte if it spans at most this much, and otherwise by its ends.
const LARGEST_STENCIL: usize = 16 << 20;

/// How much of a host copy is compared with the device's, and how often for each site. After that
/// it is done when the number of the site's sends is a power of two.
const MOST_COMPARED: usize = 1 << 20;
const COMPARISONS: u64 = 64;
const MOST_ENTRIES: usize = 1 << 14;

/// What one call moves.
#[derive(Clone)]
struct Transfer {
    operation: Operation,
    touches: Vec<Touch>,
    /// For each buffer that is the host copy of mapped data: its first byte, and the device's bytes.
    sent_copies: Vec<(Address, Touch)>,
    received_copies: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Messages {
    stencils: BTreeMap<usize, Arc<Runs>>,
    persistent: BTreeMap<usize, Transfer>,
    /// The requests that will fill a host copy.
    receiving: BTreeMap<usize, Vec<Transfer>>,
    sends_of_site: BTreeMap<usize, u64>,
}

thread_local! {
    /// The requests that the call in progress was given, and what it moves.
    static IN_PROGRESS: RefCell<(Vec<usize>, Option<Transfer>)> = const { RefCell::new((Vec::new(), None)) };
}

/// Stands for the request of the call in progress. No handle of MPI's is so large.
fn unnamed() -> usize {
    !(ThreadId::current().0 as usize)
}

pub fn calling(call: &Call<'_>, parts: &[Part<'_>]) {
    let requests = call.requests();
    if let Some(datatype) = call.freed_datatype() {
        state::with(|state| state.messages.stencils.remove(&datatype));
    }
    for &request in requests.iter().filter(|_| call.is_start()) {
        if let Some(transfer) =
            state::with(|state| state.messages.persistent.get(&request).cloned())
        {
            begin(
                &Transfer {
                    operation: Operation::here(call.name),
                    ..transfer
                },
                request,
            );
        }
    }
    let transfer = transfer_of(call.name, parts);
    if let Some(transfer) = transfer
        .as_ref()
        .filter(|_| call.function.form != Form::Persistent)
    {
        begin(transfer, unnamed());
    }
    IN_PROGRESS.set((requests, transfer));
}

pub fn returned(call: &Call<'_>, has_succeeded: bool) {
    let (requests, transfer) = IN_PROGRESS.take();
    match (
        transfer,
        has_succeeded.then(|| call.new_request()).flatten(),
    ) {
        (Some(transfer), Some(request)) if call.function.form == Form::Persistent => {
            state::with(|state| {
                let all = &mut state.messages.persistent;
                (all.len() < MOST_ENTRIES).then(|| all.insert(request, transfer));
            })
        }
        (Some(_), Some(request)) => {
            races::step(Step::RequestNamed(unnamed(), request));
            state::with(|state| {
                let all = &mut state.messages.receiving;
                if let Some(its) = all.remove(&unnamed()) {
                    all.entry(request).or_default().extend(its)
                }
            });
        }
        (Some(_), None) => complete(unnamed()),
        (None, _) => {}
    }
    if call.frees_request() {
        requests
            .first()
            .map(|request| state::with(|state| state.messages.persistent.remove(request)));
    }
    // What a freed or failed request does is not known, so it counts as over.
    match has_succeeded && !call.frees_request() {
        true => call.completed(&requests).into_iter().for_each(complete),
        false => requests.into_iter().for_each(complete),
    }
}

/// `None` for a call whose memory no GPU has to do with.
fn transfer_of(name: &'static str, parts: &[Part<'_>]) -> Option<Transfer> {
    let (mut touches, mut sent_copies, mut received_copies) = (Vec::new(), Vec::new(), Vec::new());
    for part in parts.iter().filter(|part| part.extent.stride >= 0) {
        let first = part.address.plus(part.extent.first as usize);
        let length = (part.count - 1)
            .saturating_mul(part.extent.stride as usize)
            .saturating_add(part.extent.span);
        checks::access(name, &any(first, length));
        let mode = if part.is_written {
            Mode::Write
        } else {
            Mode::Read
        };
        let touch_at = |address| {
            Some(Touch {
                known: known(part),
                ..races::touch(address, length.into(), mode)?
            })
        };
        touches.extend(touch_at(first));
        if races::locate(first).is_none_or(|(place, _)| place == Place::Host)
            && let Some(touch) = queries::device_copy_of(first).and_then(touch_at)
        {
            let start = touch.block + touch.bytes.start;
            received_copies.extend(
                part.is_written
                    .then_some(start..start.saturating_add(length)),
            );
            sent_copies.extend(part.is_read.then_some((first, touch)));
        }
    }
    let is_concerned =
        !touches.is_empty() || !sent_copies.is_empty() || !received_copies.is_empty();
    is_concerned.then(|| Transfer {
        operation: Operation::here(name),
        touches,
        sent_copies,
        received_copies,
    })
}

fn known(part: &Part<'_>) -> Known {
    let extent = part.extent;
    if extent.size == extent.span && (part.count == 1 || extent.stride as usize == extent.span) {
        return Known::All;
    }
    let runs = state::with(|state| state.messages.stencils.get(&part.datatype()).cloned())
        .unwrap_or_else(|| {
            let runs = Arc::new(
                match (extent.span <= LARGEST_STENCIL)
                    .then(|| part.stencil())
                    .flatten()
                {
                    Some(bytes) => Runs::of((0..bytes.len()).filter(|&at| bytes[at] != 0), 0),
                    None => {
                        let mut ends = Runs::of(
                            std::iter::once(0).chain((extent.span > 1).then_some(extent.span - 1)),
                            0,
                        );
                        ends.has_more = true;
                        ends
                    }
                },
            );
            state::with(|state| {
                state
                    .messages
                    .stencils
                    .insert(part.datatype(), runs.clone())
            });
            runs
        });
    Known::Runs(
        runs,
        Repeat {
            count: part.count,
            pitch: extent.stride as usize,
        },
    )
}

fn begin(transfer: &Transfer, request: usize) {
    races::runs_host_code();
    races::add(
        Actor::Request(request),
        &transfer.operation,
        &transfer.touches,
    );
    for (host, on_device) in &transfer.sent_copies {
        check_sent_copy(&transfer.operation, *host, on_device);
    }
    if !transfer.received_copies.is_empty() {
        state::with(|state| {
            let all = &mut state.messages.receiving;
            (all.len() < MOST_ENTRIES)
                .then(|| all.entry(request).or_default().push(transfer.clone()));
        });
    }
}

fn complete(request: usize) {
    races::step(Step::RequestCompleted(request));
    let stale: Vec<_> = state::with(|state| {
        let transfers = state
            .messages
            .receiving
            .remove(&request)
            .unwrap_or_default();
        let all = transfers.iter().flat_map(|it| {
            it.received_copies
                .iter()
                .map(|bytes| (bytes.clone(), it.operation.clone()))
        });
        all.filter_map(|(bytes, receiver)| state.mirrors.receive(bytes, receiver))
            .collect()
    });
    stale.into_iter().for_each(report_stale);
}

fn check_sent_copy(operation: &Operation, host: Address, on_device: &Touch) -> Option<()> {
    let start = on_device.block + on_device.bytes.start;
    let block = state::with(|state| {
        let block = state.ledger.find_live(Address(start))?.clone();
        let bytes = start
            ..block
                .end()
                .0
                .min(start.saturating_add(on_device.bytes.width));
        (!bytes.is_empty() && state.mirrors.may_be_stale(&bytes)).then_some(())?;
        let sends = state
            .messages
            .sends_of_site
            .entry(super::kernels::lessons::key_of(&operation.at))
            .or_default();
        *sends += 1;
        (*sends <= COMPARISONS || sends.is_power_of_two()).then_some(block)
    })?;
    let length = on_device
        .bytes
        .width
        .min(block.end().0 - start)
        .min(MOST_COMPARED);
    let (ours, theirs) = (
        memory::read(Place::Host, host.0..host.0 + length)?,
        memory::read(block.place, start..start + length)?,
    );
    let is_sent = |at: &usize| {
        let byte = Footprint::from(1).moved_by(on_device.bytes.start + at);
        on_device.known_parts().any(|part| part.overlaps(&byte))
    };
    (0..length)
        .filter(|&at| ours[at] != theirs[at])
        .find(is_sent)?;
    let message = format!(
        "{} sends {host}, the host copy of mapped data, and the device's copy is newer",
        operation.call
    );
    let cure = format!(
        "{}; or first copy the data with target update from",
        checks::PASS_THE_DEVICE_ADDRESS
    );
    operation.report(Kind::HostAddress, message, &cure, Some(block));
    Some(())
}

pub fn report_stale(
    Stale {
        address,
        receiver,
        user,
    }: Stale,
) {
    let message = format!(
        "{} receives into the host copy of mapped data, and {} then uses the device's copy with no update",
        receiver.call,
        user.subject()
    );
    let cure = format!(
        "{}; or copy the data with target update to",
        checks::PASS_THE_DEVICE_ADDRESS
    );
    let block = state::with(|state| state.ledger.find(address).cloned());
    let mut finding = receiver.finding(Kind::HostAddress, message, &cure, block);
    finding.facts.extend(user.facts());
    finding.other_side = Some(("used at", user.at));
    finding::submit(finding);
}
