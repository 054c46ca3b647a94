//! The packet processor of a compute queue. It finishes each packet before it starts the next,
//! which is always a valid order.

use std::time::{Duration, Instant};

use sim_shader::{Dispatch, Error, Fault, Launch, Progress, wall_clock};

use super::{Engine, Ring};
use crate::control::{self, Counter};

const PACKET_BYTES: u64 = 64;
const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
const VENDOR_PM4: u8 = 1;
const VENDOR_BARRIER_VALUE: u8 = 2;

// Offsets in `amd_signal_t` and `amd_queue_t`.
const SIGNAL_VALUE: u64 = 8;
const SIGNAL_MAILBOX: u64 = 16;
const SIGNAL_EVENT: u64 = 24;
const SIGNAL_START: u64 = 32;
const SIGNAL_END: u64 = 40;
const QUEUE_READ_INDEX: u64 = 128;

/// The instructions that a kernel runs before the other queues have their turn.
const TURN: u64 = 5_000;
/// A kernel that has stored nothing for this many turns is probably spinning on a flag. It runs
/// on, but no longer keeps the queue thread awake.
const QUIET_TURNS: u32 = 200;
/// Two producers can ring out of order, which hides the later packet from a polled doorbell.
pub const LOST_DOORBELL: Duration = Duration::from_millis(50);

enum Kernel {
    Held,
    Ready,
    Running {
        dispatch: Dispatch,
        quiet_turns: u32,
    },
}

/// The packet at the head of the queue.
struct Packet {
    launch: Launch,
    started: u64,
    kernel: Option<Kernel>,
    /// Which of a barrier's five signals have been seen at zero. They need not all be zero at once.
    seen_at_zero: [bool; 5],
}

enum Outcome {
    Done,
    Working,
    Waiting,
}

pub struct Processor {
    ring: Ring,
    read_index: u64,
    /// One more than the highest index seen at the doorbell.
    rung: u64,
    unrung_since: Option<Instant>,
    head: Option<Packet>,
}

impl Processor {
    pub fn new(ring: Ring) -> Self {
        Self {
            ring,
            read_index: 0,
            rung: 0,
            unrung_since: None,
            head: None,
        }
    }

    pub fn is_held(&self) -> bool {
        matches!(
            self.head,
            Some(Packet {
                kernel: Some(Kernel::Held),
                ..
            })
        )
    }

    pub fn release(&mut self) {
        if let Some(Packet {
            kernel: Some(kernel @ Kernel::Held),
            ..
        }) = &mut self.head
        {
            *kernel = Kernel::Ready;
        }
    }

    /// Works on one packet, and says whether that was progress.
    pub fn step(&mut self, engine: &mut Engine, doorbell: u64) -> Result<bool, Error> {
        self.rung = self.rung.max(doorbell.wrapping_add(1));
        if self.head.is_none() {
            self.head = self.fetch(engine)?;
        }
        let Some(packet) = &mut self.head else {
            return Ok(false);
        };
        match packet.run(engine)? {
            Outcome::Waiting => return Ok(false),
            Outcome::Working => return Ok(true),
            Outcome::Done => {}
        }
        // The slot goes back first: once the signal changes, the program may free the ring.
        self.read_index += 1;
        engine
            .memory
            .store32(packet.launch.packet_address, INVALID.into())?;
        engine
            .memory
            .store64(self.ring.read_pointer, self.read_index)?;
        packet.signal_completion(engine)?;
        self.head = None;
        Ok(true)
    }

    fn fetch(&mut self, engine: &Engine) -> Result<Option<Packet>, Fault> {
        let memory = engine.memory;
        let rung = self.read_index < self.rung;
        // An idle queue never faults, even if its memory is freed before it is destroyed.
        if !rung && memory.load64(self.ring.write_pointer).unwrap_or(0) <= self.read_index {
            return Ok(None);
        }
        let packet_address = self.ring.base + self.read_index * PACKET_BYTES % self.ring.bytes;
        let kind = memory.load32(packet_address)? as u8;
        if kind == INVALID
            || !rung && self.unrung_since.get_or_insert_with(Instant::now).elapsed() < LOST_DOORBELL
        {
            return Ok(None);
        }
        self.unrung_since = None;
        let launch = Launch {
            packet: memory.read(packet_address)?,
            packet_address,
            queue_address: self.ring.read_pointer - QUEUE_READ_INDEX,
            dispatch_id: self.read_index,
        };
        let kernel = (kind == KERNEL_DISPATCH).then(|| {
            if control::hold_this_kernel(memory.gpu) {
                Kernel::Held
            } else {
                Kernel::Ready
            }
        });
        Ok(Some(Packet {
            launch,
            started: wall_clock(),
            kernel,
            seen_at_zero: [false; 5],
        }))
    }
}

impl Packet {
    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.launch.packet.as_chunks().0[index])
    }

    fn run(&mut self, engine: &mut Engine) -> Result<Outcome, Error> {
        if let Some(kernel) = &mut self.kernel {
            return kernel.run(&self.launch, engine);
        }
        let value_of = |signal: u64| engine.memory.load64(signal + SIGNAL_VALUE);
        let passed = match (self.launch.packet[0], self.launch.packet[2]) {
            (kind @ (BARRIER_AND | BARRIER_OR), _) => {
                let signals: [u64; 5] = std::array::from_fn(|index| self.word(index + 1));
                for (signal, seen) in signals.into_iter().zip(&mut self.seen_at_zero) {
                    *seen = *seen
                        || match signal {
                            0 => kind == BARRIER_AND,
                            _ => value_of(signal)? == 0,
                        };
                }
                if kind == BARRIER_AND {
                    !self.seen_at_zero.contains(&false)
                } else {
                    self.seen_at_zero.contains(&true)
                }
            }
            (VENDOR, VENDOR_BARRIER_VALUE) if self.word(1) == 0 => true,
            (VENDOR, VENDOR_BARRIER_VALUE) => {
                let (value, wanted) = (
                    (value_of(self.word(1))? & self.word(3)) as i64,
                    self.word(2) as i64,
                );
                match self.word(4) as u32 {
                    0 => value == wanted,
                    1 => value != wanted,
                    2 => value < wanted,
                    3 => value >= wanted,
                    other => return Err(Error::Unmodelled(format!("barrier condition {other}"))),
                }
            }
            // ROCr sends PM4 commands only to flush caches, as it does whenever it loads code.
            (VENDOR, VENDOR_PM4) => {
                engine.core.forget_code();
                true
            }
            (kind, format) => {
                return Err(Error::Unmodelled(format!(
                    "AQL packet of type {kind}, format {format}"
                )));
            }
        };
        Counter::Barriers.add(engine.memory.gpu, passed.into());
        Ok(if passed {
            Outcome::Done
        } else {
            Outcome::Waiting
        })
    }

    fn signal_completion(&self, engine: &Engine) -> Result<(), Fault> {
        let (memory, signal) = (engine.memory, self.word(7));
        if signal == 0 {
            return Ok(());
        }
        // Read first: the program may reuse the signal as soon as its value changes.
        let has_event = memory.load64(signal + SIGNAL_MAILBOX)? != 0;
        let event = memory.load32(signal + SIGNAL_EVENT)?;
        memory.store64(signal + SIGNAL_START, self.started)?;
        memory.store64(signal + SIGNAL_END, wall_clock())?;
        memory.add64(signal + SIGNAL_VALUE, -1_i64 as u64)?;
        if has_event {
            engine.events.interrupt(event);
        }
        Ok(())
    }
}

impl Kernel {
    fn run(&mut self, launch: &Launch, engine: &mut Engine) -> Result<Outcome, Error> {
        if let Self::Ready = self {
            *self = Self::Running {
                dispatch: Dispatch::new(launch, &mut engine.memory)?,
                quiet_turns: 0,
            };
        }
        let Self::Running {
            dispatch,
            quiet_turns,
        } = self
        else {
            return Ok(Outcome::Waiting);
        };
        let written = dispatch.bytes_written();
        if dispatch.run(engine.core, &mut engine.memory, TURN)? == Progress::Running {
            *quiet_turns = if dispatch.bytes_written() == written {
                quiet_turns.saturating_add(1)
            } else {
                0
            };
            return Ok(if *quiet_turns < QUIET_TURNS {
                Outcome::Working
            } else {
                Outcome::Waiting
            });
        }
        let gpu = engine.memory.gpu;
        Counter::Dispatches.add(gpu, 1);
        Counter::BytesRead.add(gpu, dispatch.bytes_read());
        Counter::BytesWritten.add(gpu, dispatch.bytes_written());
        Ok(Outcome::Done)
    }
}
