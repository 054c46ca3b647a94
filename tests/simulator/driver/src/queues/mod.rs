//! The user-mode queues, and the one thread that serves them all and never blocks on any.

mod aql;
mod sdma;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use sim_shader::{Core, Error};

use crate::control::Counter;
use crate::driver::{Driver, Machine};
use crate::events::Events;
use crate::memory::{AddressSpace, DOORBELLS_PER_GPU, PAGE, Physical, View};
use crate::{Errno, abi, topology};

/// Nothing tells the thread of a store to a doorbell. It sleeps for a fraction of the time that it
/// has been idle, which bounds both its delay and the CPU time that it wastes.
const IDLE_FRACTION: u32 = 4;
const SHORTEST_SLEEP: Duration = Duration::from_micros(20);
const LONGEST_SLEEP: Duration = Duration::from_millis(2);

/// Where a queue's packets and indices are, in the GPU's addresses.
struct Ring {
    base: u64,
    bytes: u64,
    read_pointer: u64,
    write_pointer: u64,
}

/// What a packet may use.
struct Engine<'a> {
    memory: View<'a>,
    events: &'a Events,
    core: &'a mut Core,
}

enum Processor {
    Aql(Box<aql::Processor>),
    Sdma(sdma::Processor),
}

struct Queue {
    gpu: usize,
    suspended: bool,
    processor: Processor,
}

#[derive(Default)]
pub struct Queues {
    /// A queue's number is also the index of its doorbell.
    queues: BTreeMap<u32, Queue>,
    /// After a page fault the driver runs none of the process's queues again.
    faulted: bool,
}

impl Queues {
    pub fn create(
        &mut self,
        gpu: usize,
        request: &mut abi::CreateQueue,
        physical: &Physical,
    ) -> Result<(), Errno> {
        if !request.ring_bytes.is_power_of_two() {
            return Err(libc::EINVAL);
        }
        let id = (0..DOORBELLS_PER_GPU as u32)
            .find(|id| !self.queues.contains_key(id))
            .ok_or(libc::ENOMEM)?;
        let ring = Ring {
            base: request.ring,
            bytes: request.ring_bytes.into(),
            read_pointer: request.read_pointer,
            write_pointer: request.write_pointer,
        };
        let (processor, silent_doorbell) = match request.kind {
            abi::QUEUE_AQL => (
                Processor::Aql(Box::new(aql::Processor::new(ring))),
                u64::MAX,
            ),
            abi::QUEUE_SDMA | abi::QUEUE_SDMA_XGMI => {
                (Processor::Sdma(sdma::Processor::new(ring)), 0)
            }
            other => crate::stop(format_args!("not modelled: queues of type {other}")),
        };
        physical
            .doorbell(gpu, id as usize)
            .store(silent_doorbell, SeqCst);
        self.queues.insert(
            id,
            Queue {
                gpu,
                suspended: false,
                processor,
            },
        );
        request.queue_id = id;
        request.doorbell_offset = Physical::doorbell_offset(gpu, id as usize);
        Counter::QueuesCreated.add(gpu, 1);
        Ok(())
    }

    pub fn update(&mut self, request: &abi::UpdateQueue) -> Result<(), Errno> {
        self.queues
            .get_mut(&request.queue_id)
            .ok_or(libc::EINVAL)?
            .suspended = request.percentage == 0;
        Ok(())
    }

    pub fn destroy(&mut self, id: u32) -> Result<(), Errno> {
        self.queues.remove(&id).map(drop).ok_or(libc::EINVAL)
    }

    pub fn kernels_held(&mut self, gpu: usize) -> u64 {
        self.aql_processors(gpu)
            .filter(|processor| processor.is_held())
            .count() as u64
    }

    pub fn release_kernels(&mut self, gpu: usize) {
        self.aql_processors(gpu).for_each(aql::Processor::release);
    }

    fn aql_processors(&mut self, gpu: usize) -> impl Iterator<Item = &mut aql::Processor> {
        self.queues
            .values_mut()
            .filter_map(move |queue| match &mut queue.processor {
                Processor::Aql(processor) if queue.gpu == gpu => Some(&mut **processor),
                _ => None,
            })
    }

    /// Gives every queue one turn, and says whether any made progress.
    fn poll(&mut self, space: &AddressSpace, events: &Events, core: &mut Core) -> bool {
        let mut progress = false;
        for (&id, queue) in self.queues.iter_mut().filter(|(_, queue)| !queue.suspended) {
            if self.faulted {
                break;
            }
            let doorbell = space
                .physical()
                .doorbell(queue.gpu, id as usize)
                .load(SeqCst);
            let mut engine = Engine {
                memory: space.view(queue.gpu),
                events,
                core,
            };
            let outcome = match &mut queue.processor {
                Processor::Aql(processor) => processor.step(&mut engine, doorbell),
                Processor::Sdma(processor) => processor.step(&engine, doorbell),
            };
            match outcome {
                Ok(moved) => progress |= moved,
                Err(error) => {
                    report(&error, &engine);
                    self.faulted = true;
                }
            }
        }
        progress
    }
}

fn report(error: &Error, engine: &Engine) {
    let gpu = engine.memory.gpu;
    let Error::Fault(fault) = error else {
        crate::stop(format_args!("GPU {gpu}: {error}"))
    };
    // This line stands for the kernel's log, and has the exact address.
    crate::say(format_args!("GPU {gpu}: {error}"));
    let present = engine.memory.is_present(fault.address);
    engine.events.report_fault(abi::MemoryFault {
        not_present: (!present).into(),
        read_only: present.into(),
        address: fault.address & !(PAGE - 1),
        gpu_id: topology::gpu_id(gpu),
        ..abi::MemoryFault::default()
    });
}

extern "C" fn serve(driver: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` passes a driver, and drivers are never dropped.
    let driver = unsafe { &*driver.cast::<Driver>() };
    // SAFETY: this sets an attribute of the calling thread. The default slack is 50 us a sleep.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1000_u64) };
    let mut core = Core::new();
    let mut last_progress = Instant::now();
    loop {
        let mut machine = driver.machine_after_callers();
        let Machine { memory, queues } = &mut *machine;
        let progress = queues.poll(memory, &driver.events, &mut core);
        drop(machine);
        if progress {
            last_progress = Instant::now();
        } else {
            driver.sleep_until_woken(
                (last_progress.elapsed() / IDLE_FRACTION).clamp(SHORTEST_SLEEP, LONGEST_SLEEP),
            );
        }
    }
}

/// Starts the thread with every signal blocked: a GPU takes none of the program's. A Rust thread
/// would need the loader's lock to start, which a constructor that waits for the GPU holds.
pub fn spawn(driver: &'static Driver) {
    let argument = ptr::from_ref(driver).cast_mut().cast();
    // SAFETY: both sets are initialised before they are read, the caller's mask is restored, and
    // the thread is named only if it exists.
    unsafe {
        let (mut all, mut before, mut thread) = (std::mem::zeroed(), std::mem::zeroed(), 0);
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let error = libc::pthread_create(&mut thread, ptr::null(), serve, argument);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        if error != 0 {
            let error = std::io::Error::from_raw_os_error(error);
            crate::stop(format_args!("cannot start the queue thread: {error}"));
        }
        libc::pthread_setname_np(thread, c"simgpu".as_ptr());
    }
}
