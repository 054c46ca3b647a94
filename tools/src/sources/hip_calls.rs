//! What each wrapped HIP call queues, orders and waits for.

use crate::checker::order::{Clock, Order, StreamId, StreamKind, Touch};
use crate::checker::races::{self, Operation, with_order};
use crate::checker::{self, kernels};
use omp_interop::base::ids::Place;
use omp_interop::base::settings::{self, Async};
use omp_interop::blocks::REGISTRY;
use omp_interop::engine::devices;
use omp_interop::hip::call::{Decoded, Effect, Shape, Timing};
use omp_interop::hip::operand::Operand;
use omp_interop::hip::{self, Status, Stream, Version};
use omp_interop::openmp::ompt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether some graph has a node through which the host or another stream can tell how far the
/// graph has come, or can hold it back.
static GRAPHS_SIGNAL: AtomicBool = AtomicBool::new(false);

pub fn begin(name: &'static str, call: &Decoded<'_>) {
    match call.effect {
        Some(Effect::Launches(..)) => kernels::begin_launch(name, false),
        Some(Effect::LaunchesGraph(_)) => kernels::begin_launch(name, true),
        _ => {}
    }
}

/// Notes what a call has done, if it has succeeded. An `Async` call that omphip completes is noted as
/// pending all the same, because the program has not waited for it.
pub fn end(name: &'static str, call: &Decoded<'_>, status: Status, is_completed_by_omphip: bool) {
    let is_launch = matches!(
        call.effect,
        Some(Effect::Launches(..) | Effect::LaunchesGraph(_))
    );
    let kernels = is_launch.then(kernels::end_launch).unwrap_or_default();
    match (call.effect, call.timing) {
        _ if status != Status::SUCCESS => {}
        (Some(effect), _) => apply(effect, kernels),
        (None, Timing::Blocking(stream) | Timing::Async(stream)) => {
            let operation = || Operation {
                is_completed_by_omphip,
                ..Operation::here(name)
            };
            transferred(operation, stream, call);
        }
        (None, _) => {}
    }
}

fn apply(effect: Effect, kernels: Vec<(Operation, Vec<Touch>)>) {
    runs_host_code();
    match effect {
        Effect::Launches(stream, stop) => {
            queued(stream, kernels);
            if !stop.is_null() {
                apply(Effect::Records(stop, stream), Vec::new());
            }
        }
        Effect::LaunchesGraph(stream) if GRAPHS_SIGNAL.load(Relaxed) => {
            apply(Effect::AwaitsValue(stream), Vec::new());
            queued(stream, kernels);
            waited_for(stream);
        }
        Effect::LaunchesGraph(stream) => queued(stream, kernels),
        Effect::EnablesPeerAccess => kernels::peer_access_enabled(),
        Effect::Destroys(stream) => {
            with_order(|order| order.host_waited_for_handle(stream.handle().0))
        }
        Effect::Instantiates(graph) => {
            GRAPHS_SIGNAL.fetch_or(!hip::graph::has_only_work_nodes(graph), Relaxed);
        }
        Effect::Records(event, stream) => on(stream, |order, id| order.event_recorded(event.0, id)),
        Effect::Follows(stream, event) => {
            on(stream, |order, id| {
                order.stream_waits_for_event(id, event.0)
            });
        }
        Effect::AwaitsValue(stream) => on(stream, |order, id| order.stream_waits_for_value(id)),
        Effect::Reports(stream) => waited_for(stream),
        Effect::ReportsAndAwaitsValue(stream) => {
            waited_for(stream);
            apply(Effect::AwaitsValue(stream), kernels);
        }
        Effect::WaitsForEvents(events) => {
            with_order(|order| events.map(|event| order.host_waited_for_event(event.0)));
        }
        Effect::WaitsForDevice => {
            let device = hip::ffi::current_device().ok().map(|device| device.0);
            with_order(|order| order.host_waited_for_device(device));
        }
        Effect::Frees(address) if address.is_null() => {}
        Effect::Frees(_) => with_order(|order| order.host_waited_for_device(None)),
    }
}

/// A fill or copy has been put on the stream.
fn transferred(operation: impl FnOnce() -> Operation, stream: Stream, call: &Decoded<'_>) {
    runs_host_code();
    let all = call.operands;
    let touches: Vec<_> = all.iter().filter_map(races::operand_touch).collect();
    if !touches.is_empty() {
        queued(stream, vec![(operation(), touches)]);
    }
    if has_waited(call) {
        waited_for(stream);
        // HIP moves a copy on another GPU's memory to that GPU's null stream.
        for operand in all.iter().filter(|_| all.len() > 1) {
            if let Some((Place::Gpu(gpu), _)) = races::locate(operand.address)
                && let Some(device) = devices::known(gpu)
                && identify(stream).is_some_and(|own| own.device != device.0)
            {
                let null = StreamId {
                    device: device.0,
                    kind: StreamKind::Null,
                };
                with_order(|order| order.host_waited_for_stream(null));
            }
        }
    }
}

/// Whether a fill or copy has ended when its call returns to the program. In doubt it has.
fn has_waited(call: &Decoded<'_>) -> bool {
    let (operands, is_async) = (call.operands, matches!(call.timing, Timing::Async(_)));
    let mode = settings::async_mode();
    let omphip_waits = mode == Async::Block || !is_async && mode != Async::Native;
    if omphip_waits
        && operands
            .iter()
            .any(|operand| REGISTRY.mark(operand.address).is_some())
    {
        return true;
    }
    let returns_early = hip::version().is_some_and(Version::returns_early_where_it_can);
    if is_async {
        let is_pageable = |operand: &Operand| {
            races::locate(operand.address).is_none() && checker::is_pageable(operand.address)
        };
        let mut ends = operands
            .iter()
            .filter(|end| end.is_written || !returns_early);
        return ends.any(is_pageable);
    }
    let in_vram = |operand: &Operand| {
        let is_linear = operand.bytes == operand.extent().into();
        races::locate(operand.address).filter(|&(place, _)| is_linear && place != Place::Host)
    };
    let stays_on_a_gpu = match operands {
        [filled] => {
            call.shape == Some(Shape::Fill)
                && in_vram(filled).is_some_and(|(_, offset)| offset == 0)
        }
        [target, source] => in_vram(target)
            .zip(in_vram(source))
            .is_some_and(|(a, b)| a.0 == b.0),
        _ => false,
    };
    !(returns_early && stays_on_a_gpu)
}

/// A thread has waited for the work on the stream, or can learn that it has ended.
pub fn waited_for(stream: Stream) {
    on(stream, |order, id| order.host_waited_for_stream(id));
}

/// All that has ended when the stream reaches the point that it is at now.
pub fn work_on(stream: Stream) -> Clock {
    on(stream, |order, id| order.stream_clock(id))
}

fn queued(stream: Stream, work: Vec<(Operation, Vec<Touch>)>) {
    let has_touches = work.iter().any(|(_, touches)| !touches.is_empty());
    let Some(id) = has_touches.then(|| identify(stream)).flatten() else {
        return;
    };
    for (operation, touches) in work {
        races::hip_operation(operation, id, &touches);
    }
}

fn on<T: Default>(stream: Stream, work: impl FnOnce(&mut Order, StreamId) -> T) -> T {
    let id = identify(stream);
    id.map_or_else(T::default, |id| with_order(|order| work(order, id)))
}

fn runs_host_code() {
    let task = ompt::current_task();
    with_order(|order| order.task_runs_host_code(task));
}

/// `None` for a stream that is being captured, since nothing runs on it. HIP has just accepted the
/// stream, so these questions succeed and leave the last error as that call left it.
fn identify(stream: Stream) -> Option<StreamId> {
    if stream.is_capturing() {
        return None;
    }
    let current = || Some(hip::ffi::current_device().ok()?.0);
    let (device, kind) = match stream {
        Stream::NULL | Stream::LEGACY => (current()?, StreamKind::Null),
        Stream::PER_THREAD => (
            current()?,
            StreamKind::PerThread(std::thread::current().id()),
        ),
        _ => match stream.device_and_is_non_blocking()? {
            (device, true) => (device.0, StreamKind::NonBlocking(stream.handle().0)),
            (device, false) => (device.0, StreamKind::Blocking(stream.handle().0)),
        },
    };
    Some(StreamId { device, kind })
}
