//! The driver's state for one process. It is never dropped: libgomp runs kernels after static
//! destructors.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, MutexGuard, Once};
use std::time::Duration;

use crate::events::Events;
use crate::memory::AddressSpace;
use crate::queues::{self, Queues};
use crate::settings::Settings;

static CURRENT: AtomicPtr<Driver> = AtomicPtr::new(ptr::null_mut());

/// Under one lock, so that no buffer or queue goes away in the middle of a packet.
pub struct Machine {
    pub memory: AddressSpace,
    pub queues: Queues,
}

pub struct Driver {
    machine: Mutex<Machine>,
    /// The program's threads that are waiting for `machine`.
    callers: AtomicUsize,
    pub events: Events,
    /// Names the file that stands for every device.
    pub device_file: FileId,
    queue_thread: Once,
    /// Whether the queue thread has been called for since it last slept.
    called: Mutex<bool>,
    call: Condvar,
}

#[derive(PartialEq, Eq)]
pub struct FileId(libc::dev_t, libc::ino_t);

impl FileId {
    pub fn of(fd: libc::c_int) -> Option<Self> {
        // SAFETY: all zeros is a valid `stat`, and fstat checks the descriptor.
        unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            (libc::fstat(fd, &mut status) == 0).then_some(Self(status.st_dev, status.st_ino))
        }
    }
}

/// As with the real driver, a child can do nothing through its parent's descriptors.
extern "C" fn forget_in_child() {
    CURRENT.store(ptr::null_mut(), SeqCst);
}

impl Driver {
    /// None until the process opens a device.
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the pointer is null or that of a leaked box.
        unsafe { CURRENT.load(SeqCst).as_ref() }
    }

    pub fn open() -> &'static Self {
        if let Some(driver) = Self::current() {
            return driver;
        }
        let memory = AddressSpace::new(Settings::get().clone()).unwrap_or_else(|error| {
            crate::stop(format_args!("cannot make the GPU's memory: {error}"))
        });
        let driver = Box::leak(Box::new(Self {
            device_file: FileId::of(memory.physical().fd()).expect("the file is open"),
            machine: Mutex::new(Machine {
                memory,
                queues: Queues::default(),
            }),
            callers: AtomicUsize::new(0),
            events: Events::default(),
            queue_thread: Once::new(),
            called: Mutex::new(false),
            call: Condvar::new(),
        }));
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(forget_in_child)) };
        // The loser of a race uses the winner's.
        let _ = CURRENT.compare_exchange(ptr::null_mut(), driver, SeqCst, SeqCst);
        Self::open()
    }

    /// For the program's threads.
    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.callers.fetch_add(1, SeqCst);
        let machine = crate::lock(&self.machine);
        self.callers.fetch_sub(1, SeqCst);
        machine
    }

    /// For the queue thread. The mutex is unfair, so an endless kernel would otherwise keep the
    /// program out. The wait is bounded, or a stream of callers would keep the kernel out.
    pub fn machine_after_callers(&self) -> MutexGuard<'_, Machine> {
        if self.callers.load(SeqCst) > 0 {
            std::thread::sleep(Duration::from_micros(50));
        }
        crate::lock(&self.machine)
    }

    pub fn start_queue_thread(&'static self) {
        self.queue_thread.call_once(|| queues::spawn(self));
    }

    pub fn wake_queues(&self) {
        *crate::lock(&self.called) = true;
        self.call.notify_one();
    }

    /// For the queue thread.
    pub fn sleep_until_woken(&self, at_most: Duration) {
        let woken = self
            .call
            .wait_timeout_while(crate::lock(&self.called), at_most, |called| !*called);
        if let Ok((mut called, _)) = woken {
            *called = false;
        }
    }
}
