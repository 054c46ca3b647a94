use super::Dependence::{AllMemory, In, Out};
use super::*;
use omp_interop::base::footprint::Footprint;

const fn stream(device: i32, kind: StreamKind) -> StreamId {
    StreamId { device, kind }
}

const NULL: StreamId = stream(0, StreamKind::Null);
const FIRST: StreamId = stream(0, StreamKind::Blocking(1));
const SECOND: StreamId = stream(0, StreamKind::Blocking(2));
const NON_BLOCKING: StreamId = stream(0, StreamKind::NonBlocking(3));
const OTHER_NULL: StreamId = stream(1, StreamKind::Null);

const WRITE: Touch = touch(0, 100, Mode::Write);

const fn touch(start: usize, length: usize, mode: Mode) -> Touch {
    Touch {
        block: 0x1000,
        bytes: Footprint::rows(0, length, 1).moved_by(start),
        mode,
        known: Known::All,
        pointer: None,
    }
}

struct Program {
    order: Order,
    history: History<()>,
    main: Id,
}

impl Program {
    fn new() -> Self {
        let mut order = Order::default();
        Self {
            main: order.implicit_task_began(0),
            order,
            history: History::default(),
        }
    }

    /// `None` if the operation does not race, and otherwise whether HIP's side came first.
    fn run(&mut self, actor: Actor, touch: Touch) -> Option<bool> {
        let races = self.history.add(&mut self.order, actor, &[touch], &());
        races
            .first()
            .map(|race| matches!(race.first.actor, Actor::Stream(_)))
    }

    fn hip_races(&mut self, stream: StreamId) -> bool {
        self.run(Actor::Stream(stream), WRITE).is_some()
    }

    fn region_races(&mut self) -> bool {
        self.run(Actor::OpenMp(self.main), WRITE).is_some()
    }

    fn create(&mut self, parent: Id, is_target: bool, dependences: &[Dependence]) -> Id {
        let task = self.order.task_created(parent, is_target);
        self.order.task_depends(task, dependences.to_vec());
        task
    }

    fn run_task(&mut self, task: Id) -> Option<bool> {
        self.order.task_runs(task);
        let race = self.run(Actor::OpenMp(task), WRITE);
        self.order.task_completed(task);
        race
    }

    fn nowait(&mut self, parent: Id, dependences: &[Dependence]) -> Option<bool> {
        let task = self.create(parent, true, dependences);
        self.run_task(task)
    }
}

/// Whether a region races with work on `stream` after these steps.
fn races_after(stream: StreamId, steps: impl FnOnce(&mut Order)) -> bool {
    let mut program = Program::new();
    assert!(!program.hip_races(stream));
    steps(&mut program.order);
    program.region_races()
}

#[test]
fn a_wait_counts_for_its_own_stream_and_by_the_null_streams_rules() {
    let counts = |work, waited| !races_after(work, |order| order.host_waited_for_stream(waited));
    assert!(races_after(FIRST, |_| ()));
    assert!(counts(FIRST, FIRST) && counts(FIRST, NULL) && counts(NULL, FIRST));
    assert!(!counts(FIRST, SECOND) && !counts(FIRST, OTHER_NULL));
    assert!(!counts(NON_BLOCKING, NULL) && !counts(NULL, NON_BLOCKING));
}

#[test]
fn a_device_wait_counts_for_that_device_alone() {
    let counts = |device| !races_after(NON_BLOCKING, |order| order.host_waited_for_device(device));
    assert!(counts(Some(0)) && counts(None) && !counts(Some(1)));
}

#[test]
fn an_event_carries_the_work_before_its_record_along_a_chain() {
    let chain = |order: &mut Order, first_link| {
        order.event_recorded(7, FIRST);
        order.stream_waits_for_event(NON_BLOCKING, first_link);
        order.event_recorded(8, NON_BLOCKING);
        order.host_waited_for_event(8);
    };
    assert!(!races_after(FIRST, |order| chain(order, 7)));
    assert!(races_after(FIRST, |order| chain(order, 9)));

    let mut program = Program::new();
    program.order.event_recorded(7, FIRST);
    program.hip_races(FIRST);
    program.order.host_waited_for_event(7);
    assert!(program.region_races());
}

#[test]
fn work_behind_a_wait_for_a_value_is_not_judged_until_the_stream_is_waited_for() {
    let mut program = Program::new();
    program.order.stream_waits_for_value(FIRST);
    program.hip_races(FIRST);
    assert!(!program.region_races());
    program.order.host_waited_for_stream(FIRST);
    program.hip_races(FIRST);
    assert!(program.region_races());
}

#[test]
fn two_reads_disjoint_bytes_and_a_new_block_do_not_race() {
    let races = |hip, openmp| {
        let mut program = Program::new();
        program.run(Actor::Stream(FIRST), hip);
        program.run(Actor::OpenMp(0), openmp).is_some()
    };
    const READ: Touch = touch(0, 100, Mode::Read);
    assert!(!races(READ, READ) && races(READ, WRITE) && races(WRITE, READ));
    assert!(!races(WRITE, touch(100, 1, Mode::Write)));
    assert!(races(WRITE, touch(99, 1, Mode::MayWrite)));

    let mut program = Program::new();
    program.hip_races(FIRST);
    program.history.forget(WRITE.block);
    assert!(!program.region_races());
}

#[test]
fn a_target_task_races_in_the_same_way_whenever_it_runs() {
    for runs_early in [true, false] {
        let mut program = Program::new();
        let task = program.create(program.main, true, &[]);
        let early = runs_early.then(|| program.run_task(task)).flatten();
        let call = program.run(Actor::Stream(FIRST), WRITE);
        program.order.host_waited_for_stream(FIRST);
        let late = (!runs_early).then(|| program.run_task(task)).flatten();
        assert_eq!(early.or(call).or(late), Some(false));
    }

    let mut program = Program::new();
    program.hip_races(FIRST);
    let task = program.create(program.main, true, &[]);
    program.order.host_waited_for_stream(FIRST);
    assert_eq!(program.run_task(task), Some(true));
}

#[test]
fn a_wait_with_dependences_counts_for_the_tasks_that_it_names() {
    let counts = |produced: Dependence, awaited: Dependence| {
        let mut program = Program::new();
        program.nowait(program.main, &[produced]);
        program.order.task_waited_for(program.main, &[awaited]);
        !program.hip_races(FIRST)
    };
    assert!(counts(Out(1), In(1)) && counts(In(1), Out(1)) && counts(Out(1), Out(1)));
    assert!(counts(AllMemory, In(2)) && counts(In(1), AllMemory));
    assert!(!counts(In(1), In(1)) && !counts(Out(1), Out(2)));
}

#[test]
fn a_taskwait_leaves_out_grandchildren_but_a_group_and_a_barrier_do_not() {
    let counts = |wait: fn(&mut Order, Id)| {
        let mut program = Program::new();
        program.order.task_group_began(program.main);
        let child = program.create(program.main, false, &[]);
        let grandchild = program.create(child, true, &[]);
        program.order.task_completed(child);
        program.run_task(grandchild);
        wait(&mut program.order, program.main);
        !program.hip_races(FIRST)
    };
    assert!(!counts(Order::task_waited_for_children));
    assert!(counts(Order::task_group_ended) && counts(Order::barrier_ended));
}

#[test]
fn a_later_parallel_region_does_not_wait_for_a_target_task() {
    let mut program = Program::new();
    program.nowait(program.main, &[]);
    let team = program.order.team_began();
    let member = program.order.implicit_task_began(team);
    program.order.barrier_ended(member);
    program.order.team_ended(team);
    assert!(program.hip_races(FIRST));
}

#[test]
fn a_detached_task_passes_its_stream_on_to_its_successors_alone() {
    let mut program = Program::new();
    let detached = program.create(program.main, false, &[Out(1)]);
    let successor = program.create(program.main, true, &[In(1)]);
    program.hip_races(FIRST);
    let work = program.order.stream_clock(FIRST);
    program.order.task_fulfilled_after(detached, &work);
    program.order.task_completed(detached);
    assert_eq!(program.run_task(successor), None);
    assert!(program.nowait(program.main, &[In(2)]).is_some());
}

#[test]
fn memory_is_bounded_even_if_nothing_is_ever_waited_for() {
    let mut program = Program::new();
    for round in 0..5000 {
        program.run(Actor::Stream(FIRST), touch(round, 1, Mode::Write));
        program.order.event_recorded(round, FIRST);
        if round < 300 {
            program.nowait(program.main, &[Out(round)]);
        }
    }
    assert!(program.order.lanes.count() <= 256 && program.history.accesses() <= 256);
    assert!(program.order.handles() <= 4096);
    assert_eq!(program.order.live_tasks(), 1);
}

#[test]
fn a_loop_that_waits_needs_one_lane() {
    let mut program = Program::new();
    for _ in 0..1000 {
        assert!(!program.hip_races(FIRST));
        program.order.host_waited_for_stream(FIRST);
        assert_eq!(program.nowait(program.main, &[]), None);
        program.order.task_waited_for_children(program.main);
    }
    assert_eq!(program.order.lanes.count(), 1);
    assert_eq!(program.history.accesses(), 1);
}

#[test]
fn two_streams_race_unless_one_follows_the_other() {
    for is_ordered in [false, true] {
        let mut program = Program::new();
        program.hip_races(FIRST);
        program.order.event_recorded(7, FIRST);
        program
            .order
            .stream_waits_for_event(SECOND, if is_ordered { 7 } else { 8 });
        assert_eq!(program.hip_races(SECOND), !is_ordered);
    }
}

#[test]
fn a_request_is_pending_until_its_own_wait() {
    let mut program = Program::new();
    program.run(Actor::Request(usize::MAX), WRITE);
    program.order.take(Step::RequestNamed(usize::MAX, 5));
    assert_eq!(
        program.run(Actor::Request(6), touch(0, 8, Mode::Read)),
        None
    );
    program.order.take(Step::RequestCompleted(6));
    assert!(program.region_races());
    program.order.take(Step::RequestCompleted(5));
    assert!(!program.region_races());
}

#[test]
fn only_what_is_known_makes_a_conflict_certain() {
    let kernel = |mode, known| Touch {
        known,
        ..touch(0, 100, mode)
    };
    let tail = touch(90, 10, Mode::Write);
    assert_eq!(
        kernel(Mode::Read, Known::FirstWord).conflict_with(&WRITE),
        Conflict::Certain
    );
    assert_eq!(
        kernel(Mode::Read, Known::FirstWord).conflict_with(&tail),
        Conflict::Possible
    );
    assert_eq!(
        kernel(Mode::MayWrite, Known::Nothing).conflict_with(&WRITE),
        Conflict::Possible
    );
    let read = touch(0, 100, Mode::Read);
    assert_eq!(
        kernel(Mode::MayWrite, Known::FirstWord).conflict_with(&read),
        Conflict::Possible
    );
}
