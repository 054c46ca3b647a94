//! Events: what a thread sleeps on until a signal changes or the GPU faults.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::abi::{self, EventData, MemoryFault};
use crate::{Errno, lock};

/// A signal event's number is its slot in the caller's event page.
const SIGNAL_SLOTS: u32 = 4096;

struct Event {
    kind: u32,
    auto_reset: bool,
    set: bool,
    /// One more than the times that it has been set.
    age: u64,
    /// An auto-reset event resets for each thread apart, so that none can take another's wake-up.
    /// ROCr checks its signal after every wake-up, so one too many is harmless.
    seen_by: Vec<libc::pthread_t>,
    sleepers: Vec<Arc<Condvar>>,
    fault: MemoryFault,
}

impl Event {
    fn raise(&mut self) {
        self.set = true;
        self.age += 1;
        self.seen_by.clear();
        self.wake_sleepers();
    }

    fn wake_sleepers(&self) {
        self.sleepers
            .iter()
            .for_each(|sleeper| sleeper.notify_one());
    }

    fn goes_by_age(&self, data: &EventData) -> bool {
        self.kind == abi::EVENT_SIGNAL && data.age() != 0
    }

    fn is_set_for(&self, thread: libc::pthread_t, data: &EventData) -> bool {
        self.goes_by_age(data) && data.age() != self.age
            || self.set && !(self.auto_reset && self.seen_by.contains(&thread))
    }
}

#[derive(Default)]
struct Table {
    events: HashMap<u32, Event>,
    last_slot: u32,
}

#[derive(Default)]
pub struct Events(Mutex<Table>);

impl Events {
    pub fn create(&self, kind: u32, auto_reset: bool) -> Result<u32, Errno> {
        let mut table = lock(&self.0);
        let is_free = |id: &u32| !table.events.contains_key(id);
        let id = if kind == abi::EVENT_SIGNAL {
            let mut slots = (table.last_slot + 1..SIGNAL_SLOTS).chain(1..=table.last_slot);
            table.last_slot = slots.find(is_free).ok_or(libc::ENOSPC)?;
            table.last_slot
        } else {
            (SIGNAL_SLOTS..u32::MAX).find(is_free).ok_or(libc::ENOSPC)?
        };
        let event = Event {
            kind,
            auto_reset,
            set: false,
            age: 1,
            seen_by: Vec::new(),
            sleepers: Vec::new(),
            fault: MemoryFault::default(),
        };
        table.events.insert(id, event);
        Ok(id)
    }

    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        lock(&self.0)
            .events
            .remove(&id)
            .map(|event| event.wake_sleepers())
            .ok_or(libc::EINVAL)
    }

    pub fn set(&self, id: u32) -> Result<(), Errno> {
        lock(&self.0)
            .events
            .get_mut(&id)
            .map(Event::raise)
            .ok_or(libc::EINVAL)
    }

    /// The GPU's way to set an event, which may have been destroyed since its signal changed.
    pub fn interrupt(&self, id: u32) {
        let _ = self.set(id);
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        lock(&self.0)
            .events
            .get_mut(&id)
            .map(|event| event.set = false)
            .ok_or(libc::EINVAL)
    }

    pub fn report_fault(&self, fault: MemoryFault) {
        for event in lock(&self.0)
            .events
            .values_mut()
            .filter(|event| event.kind == abi::EVENT_MEMORY)
        {
            event.fault = fault;
            event.raise();
        }
    }

    /// Whether one of the events, or with `all` every one, was set in time.
    pub fn wait(
        &self,
        wanted: &mut [EventData],
        all: bool,
        timeout: Duration,
    ) -> Result<bool, Errno> {
        // SAFETY: pthread_self has no preconditions. Rust's thread handle is gone during exit.
        let me = unsafe { libc::pthread_self() };
        let needed = if all { wanted.len() } else { 1 };
        let started = Instant::now();
        let alarm = Arc::new(Condvar::new());
        let mut table = lock(&self.0);
        loop {
            let mut set = 0;
            for data in wanted.iter() {
                set += usize::from(
                    table
                        .events
                        .get(&data.event_id)
                        .ok_or(libc::EINVAL)?
                        .is_set_for(me, data),
                );
            }
            if set >= needed {
                table.for_each(wanted, |event, data| {
                    if event.is_set_for(me, data) {
                        match event.goes_by_age(data) {
                            true => data.set_age(event.age),
                            false => data.fault = event.fault,
                        }
                        event.seen_by.extend(event.auto_reset.then_some(me));
                    }
                });
                return Ok(true);
            }
            let left = timeout.saturating_sub(started.elapsed());
            if left.is_zero() {
                return Ok(false);
            }
            table.for_each(wanted, |event, _| event.sleepers.push(Arc::clone(&alarm)));
            table = alarm
                .wait_timeout(table, left)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            table.for_each(wanted, |event, _| {
                event.sleepers.retain(|other| !Arc::ptr_eq(other, &alarm))
            });
        }
    }
}

impl Table {
    fn for_each(
        &mut self,
        wanted: &mut [EventData],
        mut visit: impl FnMut(&mut Event, &mut EventData),
    ) {
        for data in wanted {
            if let Some(event) = self.events.get_mut(&data.event_id) {
                visit(event, data);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLL: Duration = Duration::ZERO;

    fn list<const N: usize>(ids: [u32; N]) -> [EventData; N] {
        ids.map(|event_id| EventData {
            event_id,
            ..EventData::default()
        })
    }

    #[test]
    fn every_thread_sees_an_auto_reset_event_once() {
        let events = Events::default();
        let id = events.create(abi::EVENT_SIGNAL, true).unwrap();
        let both_alive = std::sync::Barrier::new(3);
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    both_alive.wait();
                    assert_eq!(events.wait(&mut list([id]), false, Duration::MAX), Ok(true));
                    assert_eq!(events.wait(&mut list([id]), false, POLL), Ok(false));
                });
            }
            both_alive.wait();
            events.set(id).unwrap();
        });
    }

    #[test]
    fn an_age_shows_a_wake_up_that_has_been_taken() {
        let events = Events::default();
        let mut wanted = list([events.create(abi::EVENT_SIGNAL, true).unwrap()]);
        events.set(wanted[0].event_id).unwrap();
        assert_eq!(events.wait(&mut wanted, false, POLL), Ok(true));
        wanted[0].set_age(1);
        assert_eq!(events.wait(&mut wanted, false, POLL), Ok(true));
        assert_eq!(wanted[0].age(), 2);
        assert_eq!(events.wait(&mut wanted, false, POLL), Ok(false));
    }

    #[test]
    fn waiting_for_all_needs_all_and_a_destroyed_event_is_an_error() {
        let events = Events::default();
        let ids = [(); 2].map(|()| events.create(abi::EVENT_SIGNAL, false).unwrap());
        events.set(ids[0]).unwrap();
        assert_eq!(events.wait(&mut list(ids), false, POLL), Ok(true));
        assert_eq!(events.wait(&mut list(ids), true, POLL), Ok(false));
        events.set(ids[1]).unwrap();
        assert_eq!(events.wait(&mut list(ids), true, POLL), Ok(true));
        events.destroy(ids[1]).unwrap();
        assert_eq!(events.wait(&mut list(ids), true, POLL), Err(libc::EINVAL));
    }

    #[test]
    fn signal_slots_run_out_and_come_back() {
        let events = Events::default();
        let created = std::iter::from_fn(|| events.create(abi::EVENT_SIGNAL, true).ok()).count();
        assert_eq!(created, 4095);
        events.destroy(7).unwrap();
        assert_eq!(events.create(abi::EVENT_SIGNAL, true), Ok(7));
    }

    #[test]
    fn a_fault_reaches_the_memory_event() {
        let events = Events::default();
        let mut wanted = list([events.create(abi::EVENT_MEMORY, true).unwrap()]);
        let fault = MemoryFault {
            not_present: 1,
            address: 0x5000,
            ..MemoryFault::default()
        };
        events.report_fault(fault);
        assert_eq!(events.wait(&mut wanted, false, POLL), Ok(true));
        assert_eq!(wanted[0].fault, fault);
    }
}
