//! What HIP's streams and events order.

use super::Order;
use super::clock::{Clock, Tick};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Past this many busy streams or recorded events, the old ones count as waited for.
const MOST_HANDLES: usize = 4096;

/// Tells one stream from every other that exists at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct StreamId {
    pub device: i32,
    pub kind: StreamKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum StreamKind {
    Null,
    /// By the kernel's number for its thread.
    PerThread(i32),
    /// A created stream, by its handle. It is ordered with the null stream of its device.
    Blocking(usize),
    /// A stream that was created with `hipStreamNonBlocking`, by its handle.
    NonBlocking(usize),
}

impl StreamId {
    /// Whether new work on this stream waits for the work that is already on `other`.
    fn follows(self, other: Self) -> bool {
        use StreamKind::{NonBlocking, Null};
        let by_null_stream = match (self.kind, other.kind) {
            (NonBlocking(_), _) | (_, NonBlocking(_)) => false,
            (own, others) => own == Null || others == Null,
        };
        self == other || (self.device == other.device && by_null_stream)
    }
}

#[derive(Default)]
pub struct Streams {
    /// What has ended when all the work that is now on a stream has. Only busy streams are here.
    busy: Vec<(StreamId, Clock)>,
    events: BTreeMap<usize, Clock>,
    /// Waits for a value in memory, which anything may write.
    gates: Vec<Tick>,
}

impl Order {
    /// What has ended when work that is put on `stream` now starts.
    pub(super) fn stream_clock(&self, stream: StreamId) -> Clock {
        let mut clock = self.host.clone();
        for (other, work) in &self.streams.busy {
            if stream.follows(*other) {
                clock.join(work);
            }
        }
        clock
    }

    fn set_stream_clock(&mut self, stream: StreamId, clock: Clock) {
        let (busy, host) = (&mut self.streams.busy, &mut self.host);
        busy.retain(|(other, work)| *other != stream && !host.covers_all_of(work));
        if busy.len() == MOST_HANDLES {
            host.join(&busy.remove(0).1);
        }
        busy.push((stream, clock));
    }

    /// Puts one operation on a stream. Gives its tick and all that it follows, or `None` if the
    /// stream is waiting for a value: what such work follows is not known.
    pub(super) fn enqueue(&mut self, stream: StreamId) -> Option<(Tick, Clock)> {
        let mut clock = self.stream_clock(stream);
        let tick = self.lanes.tick(&mut clock);
        self.set_stream_clock(stream, clock.clone());
        let host = &self.host;
        self.streams.gates.retain(|&gate| !host.covers(gate));
        let is_gated = self.streams.gates.iter().any(|&gate| clock.covers(gate));
        (!is_gated).then_some((tick, clock))
    }

    /// The stream is to wait for a value in memory or for an external semaphore.
    pub(super) fn stream_waits_for_value(&mut self, stream: StreamId) {
        if let Some((gate, _)) = self.enqueue(stream) {
            self.streams.gates.push(gate);
        }
    }

    /// A thread has waited for the work that is on the stream, or has the means to.
    pub(super) fn host_waited_for_stream(&mut self, stream: StreamId) {
        self.host = self.stream_clock(stream);
    }

    /// The same for a created stream of which only the handle is left.
    pub(super) fn host_waited_for_handle(&mut self, handle: usize) {
        let kinds = [StreamKind::Blocking, StreamKind::NonBlocking].map(|kind| kind(handle));
        for (stream, work) in &self.streams.busy {
            if kinds.contains(&stream.kind) {
                self.host.join(work);
            }
        }
    }

    /// A thread has waited for every stream of a device, or of all devices.
    pub(super) fn host_waited_for_device(&mut self, device: Option<i32>) {
        for (stream, work) in &self.streams.busy {
            if device.is_none_or(|device| device == stream.device) {
                self.host.join(work);
            }
        }
    }

    pub(super) fn event_recorded(&mut self, event: usize, stream: StreamId) {
        let clock = self.stream_clock(stream);
        let (events, host) = (&mut self.streams.events, &mut self.host);
        if events.len() == MOST_HANDLES {
            // A wait for a forgotten event would mean nothing, so each counts as waited for.
            std::mem::take(events)
                .values()
                .for_each(|work| host.join(work));
        }
        events.insert(event, clock.clone());
        // The record is itself work, which the null stream passes on to other streams.
        self.set_stream_clock(stream, clock);
    }

    pub(super) fn host_waited_for_event(&mut self, event: usize) {
        if let Some(work) = self.streams.events.get(&event) {
            self.host.join(work);
        }
    }

    pub(super) fn stream_waits_for_event(&mut self, stream: StreamId, event: usize) {
        let mut clock = self.stream_clock(stream);
        if let Some(work) = self.streams.events.get(&event) {
            clock.join(work);
        }
        self.set_stream_clock(stream, clock);
    }

    #[cfg(test)]
    pub(super) fn handles(&self) -> usize {
        self.streams.busy.len() + self.streams.events.len() + self.streams.gates.len()
    }
}
