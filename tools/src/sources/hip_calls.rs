//! What each wrapped HIP call queues, orders and waits for.

use crate::checker::order::{Step, StreamId, StreamKind, Touch};
use crate::checker::races::{self, Operation, runs_host_code, step};
use crate::checker::{self, kernels, transfers, with_graphs};
use omp_interop::base::ids::Place;
use omp_interop::base::settings::{self, Async};
use omp_interop::base::system::ThreadId;
use omp_interop::blocks::REGISTRY;
use omp_interop::engine::devices;
use omp_interop::hip::call::{Decoded, Effect, NodeEdit, Shape, Timing};
use omp_interop::hip::operand::Operand;
use omp_interop::hip::{self, Status, Stream, Version};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether some graph has a node through which the host or another stream can tell how far the
/// graph has come, or can hold it back.
static GRAPHS_SIGNAL: AtomicBool = AtomicBool::new(false);

pub fn begin(name: &'static str, call: &Decoded<'_>) {
    let is_launch = matches!(
        call.effect,
        Some(Effect::Launches(..) | Effect::LaunchesGraph(..))
    );
    kernels::begin_hip_call(is_launch.then_some(name));
}

/// Notes what a call has done, if it has succeeded. An `Async` call that omphip completes is noted as
/// pending all the same, because the program has not waited for it.
pub fn end(name: &'static str, call: &Decoded<'_>, status: Status, is_completed_by_omphip: bool) {
    let mut kernels = kernels::end_hip_call();
    match (call.effect, call.timing) {
        _ if status != Status::SUCCESS => {}
        (Some(effect @ Effect::LaunchesGraph(_, graph)), _) => {
            let operands = with_graphs(|graphs| graphs.operands(graph));
            operands
                .iter()
                .for_each(|operand| checker::check_operand(name, operand));
            let operation = Operation {
                is_completed_by_omphip,
                ..Operation::here(name)
            };
            kernels.push((
                operation,
                operands.iter().filter_map(races::operand_touch).collect(),
            ));
            apply(effect, kernels);
        }
        (Some(effect), _) => apply(effect, kernels),
        (None, Timing::InGraph(edit)) if call.shape.is_some() => with_graphs(|graphs| match edit {
            NodeEdit::Add(_, graph, ..) => graphs.add(graph, call.operands),
            NodeEdit::Set(Some(executable), _) => graphs.forget(executable),
            NodeEdit::Set(None, _) => graphs.forget_all(),
        }),
        (None, Timing::Blocking(stream) | Timing::Async(stream)) => {
            if let Some(graph) = stream.captured_graph() {
                return with_graphs(|graphs| graphs.add(graph, call.operands));
            }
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
        Effect::LaunchesGraph(stream, _) if GRAPHS_SIGNAL.load(Relaxed) => {
            apply(Effect::AwaitsValue(stream), Vec::new());
            queued(stream, kernels);
            waited_for(stream);
        }
        Effect::LaunchesGraph(stream, _) => queued(stream, kernels),
        Effect::EnablesPeerAccess => kernels::peer_access_enabled(),
        Effect::Destroys(stream) => _ = step(Step::HostWaitedForHandle(stream.handle().0)),
        Effect::CopiesGraph {
            copy,
            graph,
            is_executable,
        } => {
            GRAPHS_SIGNAL.fetch_or(
                is_executable && !hip::graph::has_only_work_nodes(graph),
                Relaxed,
            );
            // SAFETY: the call has just written the new handle there.
            let copy = unsafe { *copy };
            with_graphs(|graphs| (graphs.forget(copy), graphs.include(copy, graph)));
        }
        Effect::UpdatesGraph(executable, graph) => {
            _ = with_graphs(|graphs| (graphs.forget(executable), graphs.include(executable, graph)))
        }
        Effect::ForgetsGraph(Some(handle)) => with_graphs(|graphs| graphs.forget(handle)),
        Effect::ForgetsGraph(None) => with_graphs(|graphs| graphs.forget_all()),
        Effect::Records(event, stream) => on(stream, |id| Step::EventRecorded(event.0, id)),
        Effect::Follows(stream, event) => on(stream, |id| Step::StreamWaitsForEvent(id, event.0)),
        Effect::AwaitsValue(stream) => on(stream, Step::StreamWaitsForValue),
        Effect::Reports(stream) => waited_for(stream),
        Effect::ReportsAndAwaitsValue(stream) => {
            waited_for(stream);
            apply(Effect::AwaitsValue(stream), kernels);
        }
        Effect::WaitsForEvents(events) => {
            _ = events.map(|event| step(Step::HostWaitedForEvent(event.0)));
        }
        Effect::WaitsForDevice => {
            let device = hip::ffi::current_device().ok().map(|device| device.0);
            step(Step::HostWaitedForDevice(device));
        }
        Effect::Frees(address) if address.is_null() => {}
        // The streams of a context are not known, so all earlier work counts as ended.
        Effect::Frees(_) | Effect::OrdersAContext => _ = step(Step::HostWaitedForDevice(None)),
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
    for [target, source] in all.as_chunks().0 {
        transfers::copied(
            (target.address, target.bytes),
            (source.address, source.bytes),
        );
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
                step(Step::HostWaitedForStream(null));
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
            races::locate(operand.address).is_none()
                && !races::is_zero_copy(operand)
                && checker::is_pageable(operand.address)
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
    on(stream, Step::HostWaitedForStream);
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

pub fn on(stream: Stream, what: impl FnOnce(StreamId) -> Step) {
    identify(stream).map(what).map(step);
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
        Stream::PER_THREAD => (current()?, StreamKind::PerThread(ThreadId::current().0)),
        _ => match stream.device_and_is_non_blocking()? {
            (device, true) => (device.0, StreamKind::NonBlocking(stream.handle().0)),
            (device, false) => (device.0, StreamKind::Blocking(stream.handle().0)),
        },
    };
    Some(StreamId { device, kind })
}
