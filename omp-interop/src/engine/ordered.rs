//! `OMPHIP_ASYNC=ordered`: OpenMP first waits for the HIP work that uses its blocks.
//!
//! An event is recorded after each such piece of work, so a wait leaves out whatever came later on
//! the same stream. For each block, only the latest event of each stream is kept.

use crate::base::fork_local::{ForkLocal, lock};
use crate::base::ids::{Address, HipDevice};
use crate::base::messages::say_once;
use crate::base::process;
use crate::checker;
use crate::checker::order::{StreamId, StreamKind, Touch};
use crate::hip::event::Event;
use crate::hip::{HipScope, Status, Stream, ffi};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// An event that has been recorded. The last to let go of it puts it among the spare ones.
type Mark = Arc<(HipDevice, Event)>;

#[derive(Default)]
struct Marks {
    by_block: BTreeMap<usize, Vec<(StreamId, Mark)>>,
    spare: Vec<(HipDevice, Event)>,
}

impl Marks {
    /// Drops those of a block's marks that `is_old` picks.
    fn remove(&mut self, block: usize, is_old: impl Fn(&(StreamId, Mark)) -> bool) {
        let Some(marks) = self.by_block.get_mut(&block) else {
            return;
        };
        let old = marks.extract_if(.., |mark| is_old(mark));
        self.spare
            .extend(old.filter_map(|(_, mark)| Arc::into_inner(mark)));
        if marks.is_empty() {
            self.by_block.remove(&block);
        }
    }
}

/// The lock is never held across a call to HIP.
fn marks() -> MutexGuard<'static, Marks> {
    static MARKS: ForkLocal<Mutex<Marks>> = ForkLocal::new(Mutex::default);
    lock(&MARKS)
}

fn is_on() -> bool {
    checker::is_ordered() && !process::is_exiting()
}

/// HIP has just put work on these blocks on the stream.
pub fn queued(stream: Stream, id: StreamId, blocks: impl Iterator<Item = usize>) {
    if !is_on() {
        return;
    }
    let device = HipDevice(id.device);
    let record = || {
        let spare = {
            let spare = &mut marks().spare;
            let index = spare.iter().rposition(|&(on, _)| on == device);
            index.map(|index| spare.swap_remove(index).1)
        };
        let event = spare.map_or_else(|| Event::create(&HipScope::begin()?, device), Ok)?;
        event.record(stream).map(|()| Arc::new((device, event)))
    };
    let Ok(mark) = record().inspect_err(complain) else {
        return;
    };
    let mut marks = marks();
    for block in blocks {
        marks.remove(block, |(other, _)| *other == id);
        (marks.by_block.entry(block).or_default()).push((id, mark.clone()));
    }
}

/// OpenMP is about to make these touches.
pub fn wait_for(touches: &[Touch]) {
    for touch in touches {
        wait_for_block(Address(touch.block));
    }
}

/// OpenMP is about to use or to free the block with this base.
pub fn wait_for_block(Address(block): Address) {
    // They stay in the table meanwhile, for other threads that need the block too.
    let Some(awaited) = is_on()
        .then(|| marks().by_block.get(&block).cloned())
        .flatten()
    else {
        return;
    };
    let wait = |scope: HipScope| awaited.iter().try_for_each(|(_, mark)| mark.1.wait(&scope));
    let _ = HipScope::begin().and_then(wait).inspect_err(complain);
    let mut marks = marks();
    marks.remove(block, |(_, mark)| {
        awaited.iter().any(|(_, it)| Arc::ptr_eq(it, mark))
    });
    marks.spare.extend(
        awaited
            .into_iter()
            .filter_map(|(_, mark)| Arc::into_inner(mark)),
    );
}

/// HIP has freed one of its own blocks, and has waited for the work on it.
pub fn forget_block(Address(block): Address) {
    if is_on() {
        marks().remove(block, |_| true);
    }
}

/// HIP has destroyed the stream, and has waited for the work on it.
pub fn forget_stream(Stream(Address(handle)): Stream) {
    if is_on() {
        let kinds = [
            StreamKind::Blocking(handle),
            StreamKind::NonBlocking(handle),
        ];
        let mut marks = marks();
        for block in marks.by_block.keys().copied().collect::<Vec<_>>() {
            marks.remove(block, |(stream, _)| kinds.contains(&stream.kind));
        }
    }
}

/// `hipDeviceReset` has destroyed the streams that this device's events were recorded on.
pub fn forget_current_device() {
    if let Some(Ok(device)) = is_on().then(ffi::current_device) {
        let mut marks = marks();
        marks
            .by_block
            .values_mut()
            .for_each(|all| all.retain(|(_, mark)| mark.0 != device));
        marks.spare.retain(|&(on, _)| on != device);
    }
}

fn complain(status: &Status) {
    say_once!(
        "OMPHIP_ASYNC=ordered could not wait for HIP's work, because an event failed with \
         {status}. OpenMP may read wrong data."
    );
}
