//! The copy engine. Its indices count bytes of the ring and never wrap.

use sim_shader::{Error, Fault, wall_clock};

use super::{Engine, Ring};
use crate::control::Counter;
use crate::memory::View;

// The low half of a packet's first word: the operation, and above it the sub-operation.
const NOP: u16 = 0;
const COPY_LINEAR: u16 = 1;
const COPY_RECTANGLE: u16 = 4 << 8 | 1;
const FENCE: u16 = 5;
const TRAP: u16 = 6;
const POLL: u16 = 8;
const ATOMIC: u16 = 10;
const FILL: u16 = 11;
const TIMESTAMP: u16 = 2 << 8 | 13;

const ATOMIC_ADD_64: u64 = 47;
const LONGEST_PACKET: usize = 13;
/// Enough for a whole submission, so that its signal follows its copy without a pause.
const PACKETS_A_TURN: usize = 16;

struct Packet([u32; LONGEST_PACKET]);

pub struct Processor {
    ring: Ring,
    read_index: u64,
}

impl Processor {
    pub fn new(ring: Ring) -> Self {
        Self {
            ring,
            read_index: 0,
        }
    }

    /// Runs a few packets, and says whether there was any that could run.
    pub fn step(&mut self, engine: &Engine, doorbell: u64) -> Result<bool, Error> {
        let before = self.read_index;
        for _ in 0..PACKETS_A_TURN {
            if self.read_index >= doorbell {
                break;
            }
            let (packet, words) = self.fetch(engine.memory)?;
            if !packet.run(engine)? {
                break;
            }
            self.read_index += 4 * words;
            engine
                .memory
                .store64(self.ring.read_pointer, self.read_index)?;
        }
        Ok(self.read_index != before)
    }

    fn fetch(&self, memory: View) -> Result<(Packet, u64), Error> {
        let word = |index: u64| {
            memory.load32(self.ring.base + (self.read_index + 4 * index) % self.ring.bytes)
        };
        let header = word(0)?;
        let words = match header as u16 {
            NOP => 1 + u64::from(header >> 16 & 0x3fff),
            TRAP => 2,
            TIMESTAMP => 3,
            FENCE => 4,
            FILL => 5,
            POLL => 6,
            COPY_LINEAR => 7,
            ATOMIC => 8,
            COPY_RECTANGLE => 13,
            _ => return Err(Error::Unmodelled(format!("SDMA packet {header:#010x}"))),
        };
        let mut packet = Packet([0; LONGEST_PACKET]);
        for (index, slot) in (0..words).zip(&mut packet.0) {
            *slot = word(index)?;
        }
        Ok((packet, words))
    }
}

impl Packet {
    fn field(&self, word: usize, first_bit: u32, bits: u32) -> u64 {
        u64::from(self.0[word]) >> first_bit & ((1 << bits) - 1)
    }

    fn pair(&self, word: usize) -> u64 {
        u64::from(self.0[word + 1]) << 32 | u64::from(self.0[word])
    }

    /// False if the packet has to wait.
    fn run(&self, engine: &Engine) -> Result<bool, Error> {
        let memory = engine.memory;
        match self.0[0] as u16 {
            NOP => return Ok(true),
            POLL if !self.poll(memory)? => return Ok(false),
            _ => Counter::SdmaPackets.add(memory.gpu, 1),
        }
        match self.0[0] as u16 {
            COPY_LINEAR => {
                let bytes = self.field(1, 0, 22) + 1;
                memory.copy(self.pair(5), self.pair(3), bytes)?;
                count_transfer(memory, bytes, bytes);
            }
            COPY_RECTANGLE => self.copy_rectangle(memory)?,
            FILL => self.fill(memory)?,
            FENCE => memory.store32(self.pair(1), self.0[3])?,
            TRAP => engine.events.interrupt(self.field(1, 0, 28) as u32),
            TIMESTAMP => memory.store64(self.pair(1), wall_clock())?,
            ATOMIC => match self.field(0, 25, 7) {
                ATOMIC_ADD_64 => memory.add64(self.pair(1), self.pair(3))?,
                other => return Err(Error::Unmodelled(format!("SDMA atomic operation {other}"))),
            },
            _ => {}
        }
        Ok(true)
    }

    fn poll(&self, memory: View) -> Result<bool, Error> {
        // Polling a register instead of memory is how ROCr flushes the host data path.
        if self.field(0, 31, 1) == 0 {
            return Ok(true);
        }
        let order = (memory.load32(self.pair(1))? & self.0[4]).cmp(&self.0[3]);
        Ok(match self.field(0, 28, 3) {
            0 => true,
            1 => order.is_lt(),
            2 => order.is_le(),
            3 => order.is_eq(),
            4 => order.is_ne(),
            5 => order.is_ge(),
            6 => order.is_gt(),
            other => return Err(Error::Unmodelled(format!("SDMA poll function {other}"))),
        })
    }

    fn fill(&self, memory: View) -> Result<(), Fault> {
        let (count, pattern) = (self.field(4, 0, 22), self.0[3].to_le_bytes());
        // The count is the offset of the last element, which is a byte or a word.
        let (bytes, pattern) = match self.field(0, 30, 2) {
            0 => (count + 1, [pattern[0]; 4]),
            _ => ((count & !3) + 4, pattern),
        };
        memory.fill(self.pair(1), pattern, bytes)?;
        count_transfer(memory, 0, bytes);
        Ok(())
    }

    fn copy_rectangle(&self, memory: View) -> Result<(), Fault> {
        let element = 1 << self.field(0, 29, 3);
        // The address of a row of the surface that is described from `word` on.
        let row = |word: usize, y: u64, z: u64| {
            let x = self.field(word + 2, 0, 14);
            let y = (self.field(word + 2, 16, 14) + y) * (self.field(word + 3, 13, 19) + 1);
            let z = (self.field(word + 3, 0, 11) + z) * (self.field(word + 4, 0, 28) + 1);
            self.pair(word) + (x + y + z) * element
        };
        let width = (self.field(11, 0, 14) + 1) * element;
        let (height, depth) = (self.field(11, 16, 14) + 1, self.field(12, 0, 11) + 1);
        for z in 0..depth {
            for y in 0..height {
                memory.copy(row(6, y, z), row(1, y, z), width)?;
            }
        }
        let bytes = width * height * depth;
        count_transfer(memory, bytes, bytes);
        Ok(())
    }
}

fn count_transfer(memory: View, read: u64, written: u64) {
    Counter::SdmaTransfers.add(memory.gpu, 1);
    Counter::BytesRead.add(memory.gpu, read);
    Counter::BytesWritten.add(memory.gpu, written);
}
