//! What each wrapped HIP call queues, orders and waits for.

use crate::base::ids::{Address, Place};
use crate::base::settings::{self, Async};
use crate::blocks::REGISTRY;
use crate::checker::order::{Clock, Order, StreamId, StreamKind, Touch};
use crate::checker::races::{self, Operation, with_order};
use crate::checker::{self, kernels};
use crate::engine::{devices, ordered};
use crate::entry::guard;
use crate::entry::wrapper::Operands;
use crate::hip::operand::{Operand, Timing};
use crate::hip::{self, Status, Stream, Version};
use crate::openmp::ompt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What a call that succeeds means for the order of work. Events and graphs are their handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It launches a kernel, and then records this event unless that is null.
    Launches(Stream, Address),
    LaunchesGraph(Stream),
    Instantiates(Address),
    Records(Address, Stream),
    /// Later work on the stream follows the event.
    Follows(Stream, Address),
    /// Later work on the stream waits for a value in memory.
    AwaitsValue(Stream),
    /// It tells the host that the stream's work has ended: by returning, or later through a
    /// callback or a value in memory.
    Reports(Stream),
    /// It may do both of those.
    ReportsAndAwaitsValue(Stream),
    WaitsForEvents([Address; 2]),
    WaitsForDevice,
    ResetsDevice,
    /// It frees or unpins memory, for which HIP waits for the device, unless the address is null.
    Frees(Address),
    Destroys(Stream),
    EnablesPeerAccess,
}

/// Whether some graph has a node through which the host or another stream can tell how far the
/// graph has come, or can hold it back.
static GRAPHS_SIGNAL: AtomicBool = AtomicBool::new(false);

/// Makes a wrapped call, and notes what it has done if it succeeds. An `Async` call that omphip
/// completes is noted as pending all the same, because the program has not waited for it.
pub fn watch(
    name: &'static str,
    timing: Timing,
    effect: Option<Effect>,
    operands: Operands<'_>,
    is_completed_by_omphip: bool,
    make_call: &dyn Fn() -> Status,
) -> Status {
    let is_graph = matches!(effect, Some(Effect::LaunchesGraph(_)));
    let is_launch = is_graph || matches!(effect, Some(Effect::Launches(..)));
    let launch = is_launch.then(|| guard::own_work(|| kernels::Launching::begin(name, is_graph)));
    let status = make_call();
    guard::own_work(|| {
        let kernels = launch.flatten().map(kernels::Launching::end);
        match (effect, timing) {
            _ if status != Status::SUCCESS => {}
            (Some(effect), _) => apply(effect, kernels.unwrap_or_default()),
            (None, Timing::Blocking(stream) | Timing::Async(stream, _)) => {
                let operation = || Operation {
                    is_completed_by_omphip,
                    ..Operation::here(name)
                };
                let is_async = timing != Timing::Blocking(stream);
                transferred(name, operation, stream, operands, is_async);
            }
            (None, _) => {}
        }
    });
    status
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
            ordered::forget_stream(stream);
            with_order(|order| order.host_waited_for_handle(stream.0.0));
        }
        Effect::ResetsDevice => {
            ordered::forget_current_device();
            apply(Effect::WaitsForDevice, kernels);
        }
        _ if !checker::is_checking() => {}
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
fn transferred(
    name: &str,
    operation: impl FnOnce() -> Operation,
    stream: Stream,
    operands: Operands<'_>,
    is_async: bool,
) {
    runs_host_code();
    let mut all = Vec::new();
    operands(&mut |operand| all.push(operand));
    let touches: Vec<_> = all.iter().filter_map(races::operand_touch).collect();
    if !touches.is_empty() {
        queued(stream, vec![(operation(), touches)]);
    }
    if checker::is_checking() && has_waited(name, &all, is_async) {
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
fn has_waited(name: &str, operands: &[Operand], is_async: bool) -> bool {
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
            name.contains("Memset") && in_vram(filled).is_some_and(|(_, offset)| offset == 0)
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
    let touches: Vec<_> = work.iter().flat_map(|(_, touches)| touches).collect();
    let Some(id) = (!touches.is_empty()).then(|| identify(stream)).flatten() else {
        return;
    };
    ordered::queued(stream, id, touches.iter().map(|touch| touch.block));
    for (operation, touches) in work {
        races::hip_operation(operation, id, &touches);
    }
}

fn on<T: Default>(stream: Stream, work: impl FnOnce(&mut Order, StreamId) -> T) -> T {
    let id = checker::is_checking().then(|| identify(stream)).flatten();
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
            (device, true) => (device.0, StreamKind::NonBlocking(stream.0.0)),
            (device, false) => (device.0, StreamKind::Blocking(stream.0.0)),
        },
    };
    Some(StreamId { device, kind })
}
