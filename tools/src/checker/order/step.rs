//! All that the model of order is told, beside the operations themselves. `OMPHIP_LOG=trace` prints
//! both, and the unit tests replay what it has printed.

use super::{Dependence, Id, Order, StreamId};
use serde::{Deserialize, Serialize};

/// Events, and streams that have been destroyed, are their handles.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Step {
    EventRecorded(usize, StreamId),
    StreamWaitsForEvent(StreamId, usize),
    StreamWaitsForValue(StreamId),
    HostWaitedForStream(StreamId),
    HostWaitedForHandle(usize),
    HostWaitedForEvent(usize),
    HostWaitedForDevice(Option<i32>),

    /// A call has given the request that began under the first handle its own.
    RequestNamed(usize, usize),
    RequestCompleted(usize),

    /// The stream will fulfil this event of a `detach` clause when it gets to where it is now.
    DetachQueued(usize, StreamId),
    /// It has, for this task if that is known.
    DetachFulfilled(usize, Id),

    TeamBegan,
    TeamEnded(Id),
    ImplicitTaskBegan {
        team: Id,
    },
    TaskCreated {
        parent: Id,
        is_target: bool,
    },
    TaskDepends(Id, Vec<Dependence>),
    TaskRuns(Id),
    TaskRunsHostCode(Id),
    TaskCompleted(Id),
    TaskWaitedForChildren(Id),
    TaskWaitedFor(Id, Vec<Dependence>),
    BarrierEnded(Id),
    GroupBegan(Id),
    GroupEnded(Id),
}

impl Order {
    /// Gives the team or the task that the step has made, or zero.
    pub fn take(&mut self, step: Step) -> Id {
        match step {
            Step::EventRecorded(event, stream) => self.event_recorded(event, stream),
            Step::StreamWaitsForEvent(stream, event) => self.stream_waits_for_event(stream, event),
            Step::StreamWaitsForValue(stream) => self.stream_waits_for_value(stream),
            Step::HostWaitedForStream(stream) => self.host_waited_for_stream(stream),
            Step::HostWaitedForHandle(handle) => self.host_waited_for_handle(handle),
            Step::HostWaitedForEvent(event) => self.host_waited_for_event(event),
            Step::HostWaitedForDevice(device) => self.host_waited_for_device(device),
            Step::RequestNamed(earlier, handle) => {
                if let Some(work) = self.requests.remove(&earlier) {
                    self.requests.entry(handle).or_default().join(&work);
                }
            }
            Step::RequestCompleted(request) => self
                .host
                .join(&self.requests.remove(&request).unwrap_or_default()),
            Step::DetachQueued(event, stream) => {
                _ = self.detached.insert(event, self.stream_clock(stream))
            }
            Step::DetachFulfilled(event, task) => {
                let work = self.detached.remove(&event).unwrap_or_default();
                self.task_fulfilled_after(task, &work);
            }
            Step::TeamBegan => return self.team_began(),
            Step::TeamEnded(team) => self.team_ended(team),
            Step::ImplicitTaskBegan { team } => return self.implicit_task_began(team),
            Step::TaskCreated { parent, is_target } => return self.task_created(parent, is_target),
            Step::TaskDepends(task, dependences) => self.task_depends(task, dependences),
            Step::TaskRuns(task) => self.task_runs(task),
            Step::TaskRunsHostCode(task) => self.task_runs_host_code(task),
            Step::TaskCompleted(task) => self.task_completed(task),
            Step::TaskWaitedForChildren(task) => self.task_waited_for_children(task),
            Step::TaskWaitedFor(task, dependences) => self.task_waited_for(task, &dependences),
            Step::BarrierEnded(task) => self.barrier_ended(task),
            Step::GroupBegan(task) => self.task_group_began(task),
            Step::GroupEnded(task) => self.task_group_ended(task),
        }
        0
    }
}
