//! Gives each of the core's events to the tools that want it.

use crate::checker::{self, faults, kernels};
use crate::report;
use crate::sources::{self, hip_calls, queues, tool};
use omp_interop::base::settings;
use omp_interop::events::{Event, Listener};

pub static LISTENER: Listener = Listener {
    follows_everything: || checker::is_checking() || settings::get().report.is_some(),
    hear,
};

fn hear(event: Event<'_>) {
    match event {
        Event::RocrHooked(tables) => sources::hook_rocr(tables),
        Event::Allocated {
            base,
            size,
            place,
            is_openmps,
        } => {
            faults::allocated(base, size, place, is_openmps);
            if !is_openmps {
                checker::foreign_allocated(base, size, place);
            }
        }
        Event::Inactive(cause) => report::note_inactive(cause),
        Event::ActiveAfterAll => report::note_active(),
        Event::ForeignFreed(base) => checker::foreign_freed(base),
        Event::BlockSeen(block) => checker::block_seen(block),
        Event::BlockAdopted(block) => report::count_adopted(block),
        Event::BlockHidden(block) => checker::hidden_gpu(block),
        Event::BlockFreed(block) => checker::block_freed(block),
        Event::RoutineAllocated {
            routine,
            address,
            size,
            device,
        } => {
            checker::omp_allocated(routine, address, size, device);
        }
        Event::RoutineFrees {
            routine,
            address,
            device,
            is_refused,
        } => {
            is_refused.set(!checker::omp_freeing(routine, address, device));
        }
        Event::RoutineCopies {
            target,
            source,
            size,
        } => checker::omp_copy(target, source, size),
        Event::HipVariable { host, size, name } => checker::hip_variable(host, size, name),
        Event::HipFrees { name, address } => checker::hip_free(name, address),
        Event::Calling(name, call) => checker::hip_call(name, call.operands),
        Event::Exiting => checker::finish(),
        _ if !checker::is_checking() => {}
        Event::CodeLoaded(code, caller) => queues::see_kernels(code, caller),
        Event::CodeUnloaded(executable) => kernels::code_unloaded(executable),
        Event::Forwarding(name, call) => hip_calls::begin(name, call),
        Event::Returned {
            name,
            call,
            status,
            will_wait,
        } => {
            hip_calls::end(name, call, status, will_wait);
        }
        Event::StreamAwaited(stream) => hip_calls::waited_for(stream),
        Event::DetachQueued { event, stream } => tool::detach_queued(event, stream),
        Event::DetachFulfilling { event, is_llvms } => tool::fulfilling(event, is_llvms),
        Event::DetachFulfilled => tool::fulfilled(),
    }
}
