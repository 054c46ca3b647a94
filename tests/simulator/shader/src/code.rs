//! Decoding of machine code into cached blocks, and their execution.

use std::collections::hash_map::{Entry, HashMap};
use std::hash::{BuildHasherDefault, Hasher};

use crate::bus::Bus;
use crate::wave::{State, Wave};
use crate::{Error, access, scalar, vector};

/// A decoded instruction, ready to run.
pub type Step = Box<dyn Fn(&mut Wave, &mut Machine) -> Result<(), Error> + Send + Sync>;

/// What an instruction may use besides its wave.
pub struct Machine<'a> {
    pub bus: Bus<'a>,
    pub latches: vector::Latches,
}

pub enum Decoded {
    /// Has no effect in a machine with no caches and no pipeline.
    Nothing,
    Plain(Step),
    /// May change the wave's `pc` or `state`, and so ends a block.
    Control(Step),
}

impl Decoded {
    pub fn plain(step: impl Fn(&mut Wave) + Send + Sync + 'static) -> Self {
        Self::Plain(infallible(step))
    }

    pub fn control(step: impl Fn(&mut Wave) + Send + Sync + 'static) -> Self {
        Self::Control(infallible(step))
    }
}

fn infallible(step: impl Fn(&mut Wave) + Send + Sync + 'static) -> Step {
    Box::new(move |wave, _| {
        step(wave);
        Ok(())
    })
}

/// The one or two words of an instruction. Bits of the second are numbered from 32.
#[derive(Clone, Copy)]
pub struct Encoding(pub u64);

impl Encoding {
    pub fn field(self, low: u32, width: u32) -> usize {
        (self.0 >> low) as usize & ((1 << width) - 1)
    }

    pub fn signed_field(self, low: u32, width: u32) -> i64 {
        (self.0 << (64 - low - width)) as i64 >> (64 - width)
    }

    pub fn bit(self, position: u32) -> bool {
        self.field(position, 1) != 0
    }

    pub fn literal(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// A family of encodings: its name, whether this instruction has a second word, and its decoder.
type Family = (&'static str, bool, fn(Encoding) -> Option<Decoded>);

fn family(first: Encoding) -> Family {
    let literal = |low| first.field(low, 8) == 255;
    match first.field(23, 9) {
        0x000..=0x0ff => (
            "VOP1, VOP2 or VOPC",
            vector::has_second_word(first),
            vector::decode_short,
        ),
        0x100..=0x15f => ("SOP2", literal(0) || literal(8), scalar::decode_sop2),
        0x160..=0x17c => (
            "SOPK",
            first.field(23, 5) == scalar::SETREG_IMM32,
            scalar::decode_sopk,
        ),
        0x17d => ("SOP1", literal(0), scalar::decode_sop1),
        0x17e => ("SOPC", literal(0) || literal(8), scalar::decode_sopc),
        0x17f => ("SOPP", false, scalar::decode_sopp),
        0x180..=0x187 => ("SMEM", true, access::decode_smem),
        0x1a0..=0x1a6 => ("VOP3", true, vector::decode_vop3),
        0x1a7 => ("VOP3P", true, vector::decode_vop3p),
        0x1b0..=0x1b7 => ("DS", true, access::decode_ds),
        0x1b8..=0x1bf => ("FLAT", true, access::decode_flat),
        0x1c0..=0x1c7 => ("MUBUF", true, access::decode_mubuf),
        0x1d0..=0x1d7 => ("MTBUF", true, |_| None),
        0x1e0..=0x1e7 => ("MIMG", true, access::decode_mimg),
        _ => ("unknown", false, |_| None),
    }
}

/// Decodes the instruction at `pc`, and moves `pc` past it.
fn decode(bus: &mut Bus, pc: &mut u64) -> Result<Decoded, Error> {
    let address = *pc;
    let mut encoding = Encoding(bus.fetch(address)?.into());
    let (name, long, decoder) = family(encoding);
    if long {
        encoding.0 |= u64::from(bus.fetch(address + 4)?) << 32;
    }
    let length = if long { 8 } else { 4 };
    *pc += length as u64;
    decoder(encoding).ok_or_else(|| {
        // In the form that `llvm-mc --disassemble` reads.
        let bytes = encoding.0.to_le_bytes().map(|byte| format!("{byte:#04x}"));
        Error::Unmodelled(format!(
            "{name} instruction [{}] at {address:#x}",
            bytes[..length].join(",")
        ))
    })
}

/// Instructions that always run together.
struct Block {
    steps: Vec<Step>,
    end: u64,
}

impl Block {
    fn decode(bus: &mut Bus, mut pc: u64) -> Result<Self, Error> {
        let mut steps = Vec::new();
        loop {
            match decode(bus, &mut pc)? {
                Decoded::Nothing => {}
                Decoded::Plain(step) => steps.push(step),
                Decoded::Control(step) => {
                    steps.push(step);
                    return Ok(Self { steps, end: pc });
                }
            }
        }
    }
}

/// The standard hasher would cost more than a short block does.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, value: u64) {
        self.0 = (self.0 ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0.rotate_left(32)
    }
}

#[derive(Default)]
pub struct Code {
    blocks: HashMap<u64, Block, BuildHasherDefault<AddressHasher>>,
}

impl Code {
    /// Runs a wave until it stops or has had about `slice` instructions. Returns their number.
    pub fn run(
        &mut self,
        wave: &mut Wave,
        machine: &mut Machine,
        slice: u64,
    ) -> Result<u64, Error> {
        let mut executed = 0;
        while wave.state == State::Ready && executed < slice {
            let block = match self.blocks.entry(wave.pc) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(Block::decode(&mut machine.bus, wave.pc)?),
            };
            wave.pc = block.end;
            for step in &block.steps {
                step(wave, machine)?;
            }
            executed += block.steps.len() as u64;
        }
        Ok(executed)
    }
}
