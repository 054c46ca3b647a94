//! Gives each of the core's events to the tools that want it.

use crate::checker::{self, faults, kernels, messages};
use crate::report::{self, spans};
use crate::sources::{self, constructs, hip_calls, queues, timing, tool};
use omp_interop::events::{Event, Listener};

pub static LISTENER: Listener = Listener {
    follows_everything: || checker::is_checking() || spans::are_wanted(),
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
            checker::allocated(base, size, place, is_openmps);
        }
        Event::Allocating {
            is_openmps,
            stands_alone,
        } => stands_alone.set(checker::guards(is_openmps)),
        Event::Inactive(cause) => report::note_inactive(cause),
        Event::ActiveAfterAll => report::note_active(),
        Event::ForeignFreed(base) => {
            let _pass = checker::is_checking().then(queues::pass);
            checker::foreign_freed(base);
        }
        Event::BlockSeen(block) => checker::block_seen(block),
        Event::BlockAdopted(block) => report::count_adopted(block),
        Event::BlockHidden(block) => checker::hidden_gpu(block),
        Event::BlockFreed(block) => {
            let _pass = checker::is_checking().then(queues::pass);
            checker::block_freed(block);
        }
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
        Event::HipVariable { host, size, name } => checker::hip_variable(host, size, name),
        Event::HipFrees { name, address } => checker::hip_free(name, address),
        Event::Calling(name, call) => {
            timing::hip_call(name, call);
            checker::hip_call(name, call.operands);
        }
        Event::Waiting(is_start) => spans::waiting(is_start),
        Event::Finished => _ = spans::end(),
        Event::Entering(construct) => {
            timing::construct(construct);
            constructs::entering(construct);
        }
        Event::Left(_) => {
            constructs::left();
            spans::end();
        }
        Event::MpiCalling(call) => {
            let parts = call.parts();
            timing::mpi_call(call, &parts);
            checker::is_checking().then(|| messages::calling(call, &parts));
        }
        Event::MpiReturned(call, has_succeeded) => {
            checker::is_checking().then(|| messages::returned(call, has_succeeded));
            timing::mpi_returned(call, has_succeeded);
        }
        Event::CodeLoaded(code, caller) => queues::see_kernels(code, caller),
        Event::CodeUnloaded(executable) => kernels::code_unloaded(executable),
        Event::Exiting => checker::finish(),
        _ if !checker::is_checking() => {}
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
