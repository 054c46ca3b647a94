//! What the report and the trace are told of each call.

use super::constructs;
use crate::report::{sites, spans, trace};
use omp_interop::base::thread;
use omp_interop::hip::call::{Decoded, Effect};
use omp_interop::mpi::{Call, Form, Part};
use omp_interop::openmp::{Construct, Entry};
use std::cell::Cell;

thread_local! {
    /// The requests that the MPI call in progress was given.
    static REQUESTS: Cell<Vec<usize>> = const { Cell::new(Vec::new()) };
}

pub fn hip_call(name: &'static str, call: &Decoded<'_>) {
    // A copy to a `declare target` variable shows its memory only in the plain copy that it becomes.
    if thread::with(|thread| thread.stands_in_for.get()).is_some() {
        spans::with_current(|span| sites::describe_hip_call(span, call));
    }
    spans::begin(name, |span| {
        sites::describe_hip_call(span, call);
        span.blocks = matches!(
            call.effect,
            Some(Effect::Launches(..) | Effect::LaunchesGraph(..))
        )
        .then(Vec::new);
        true
    });
}

pub fn construct(construct: &Construct<'_>) {
    let name = match construct.kind().1 {
        Entry::Region => "target region",
        Entry::Map if construct.exits_data() => "unmap",
        Entry::Map => "map",
        Entry::Unmap => "unmap",
        Entry::Update => "target update",
        Entry::Copy | Entry::RectangleCopy | Entry::Associate => construct.name(),
    };
    spans::begin(name, |span| {
        span.pragma = constructs::pragma_of(construct);
        true
    });
}

pub fn mpi_call(call: &Call<'_>, parts: &[Part<'_>]) {
    spans::begin(call.name, |span| {
        let first_byte = |part: &Part<'_>| part.address.plus(part.extent.first as usize);
        span.key.is_on_device =
            (!parts.is_empty()).then(|| parts.iter().map(first_byte).any(sites::is_on_a_gpu));
        span.bytes = parts
            .iter()
            .map(|part| part.count.saturating_mul(part.extent.size) as u64)
            .fold(0, u64::saturating_add);
        let _ = REQUESTS.try_with(|requests| requests.set(call.requests()));
        call.freed_datatype().is_none()
    });
}

pub fn mpi_returned(call: &Call<'_>, has_succeeded: bool) {
    let requests = REQUESTS.try_with(Cell::take).unwrap_or_default();
    let Some(span) = spans::end().filter(|_| has_succeeded && spans::moment().is_some()) else {
        return;
    };
    match call.new_request() {
        Some(request) if call.function.form == Form::Immediate => {
            trace::requests_began(&span, &[request])
        }
        _ if call.is_start() => trace::requests_began(&span, &requests),
        _ if call.frees_request() => trace::requests_ended(&requests),
        _ => trace::requests_ended(&call.completed(&requests)),
    }
}
