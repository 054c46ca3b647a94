//! What all vector arithmetic shares: fetching operands, modifiers, and writing active lanes.

use super::dpp::Dpp;
use super::operation::{Operation, Outputs};
use crate::code::Decoded;
use crate::operand::{FIRST_VGPR, Kind, Scalar, Value};
use crate::wave::{EXEC, LANES, M0, Row, VCC, Wave, join};

const SIGN: u32 = 1 << 31;

/// Room for operands that are not a plain vector register, and for results.
pub struct Latches {
    inputs: [[Row; 2]; 3],
    outputs: Outputs,
}

impl Latches {
    pub fn new() -> Self {
        Self {
            inputs: [[[0; LANES]; 2]; 3],
            outputs: Outputs {
                words: [[0; LANES]; 2],
                flags: [0; LANES],
            },
        }
    }
}

/// A byte or a half of a register.
#[derive(Clone, Copy)]
pub struct Part {
    offset: u32,
    width: u32,
}

impl Part {
    /// `None` is the whole register.
    pub fn decode(select: usize) -> Option<Self> {
        match select {
            0..=3 => Some(Self {
                offset: 8 * select as u32,
                width: 8,
            }),
            4 | 5 => Some(Self::half(select == 5)),
            _ => None,
        }
    }

    pub fn half(high: bool) -> Self {
        Self {
            offset: if high { 16 } else { 0 },
            width: 16,
        }
    }

    fn extract(self, word: u32, signed: bool) -> u32 {
        let spare = 32 - self.width;
        let top = word << (spare - self.offset);
        if signed {
            (top as i32 >> spare) as u32
        } else {
            top >> spare
        }
    }

    fn insert(self, value: u32, rest: Rest, old: u32) -> u32 {
        let mask = ((1 << self.width) - 1) << self.offset;
        let placed = value << self.offset & mask;
        match rest {
            Rest::Zero => placed,
            Rest::Sign => self.extract(placed, true) << self.offset,
            Rest::Keep => placed | old & !mask,
        }
    }
}

/// What becomes of the bits outside the part that is written.
#[derive(Clone, Copy)]
pub enum Rest {
    Zero,
    Sign,
    Keep,
}

#[derive(Clone, Copy)]
enum Origin {
    Vector(usize),
    Scalar(Scalar),
}

pub struct Source {
    origin: Origin,
    kind: Kind,
    pub part: Option<Part>,
    pub sign_extend: bool,
    pub absolute: bool,
    pub negate: bool,
}

impl Source {
    fn decode(code: usize, kind: Kind, literal: u32) -> Option<Self> {
        let origin = match code.checked_sub(FIRST_VGPR) {
            Some(register) => Origin::Vector(register),
            None => Origin::Scalar(Scalar::decode(code, kind, literal)?),
        };
        Some(Self {
            origin,
            kind,
            part: None,
            sign_extend: false,
            absolute: false,
            negate: false,
        })
    }

    fn is_modified(&self) -> bool {
        self.part.is_some() || self.absolute || self.negate
    }

    /// Returns the register that holds the operand as it is, or else puts it in `latch`.
    #[inline(always)]
    fn fetch(
        &self,
        wave: &Wave,
        index: usize,
        latch: &mut [Row; 2],
        must_latch: bool,
    ) -> Option<usize> {
        let wide = self.kind.is_wide();
        match self.origin {
            _ if self.kind == Kind::Absent => return None,
            Origin::Vector(register) => {
                let register = indexed(wave, register, index);
                if !must_latch && !self.is_modified() {
                    return Some(register);
                }
                latch.copy_from_slice(&wave.vgpr[register..register + 2]);
            }
            Origin::Scalar(scalar) if self.kind == Kind::Mask => {
                spread(scalar.read(wave), &mut latch[0])
            }
            Origin::Scalar(scalar) => {
                let value = scalar.read(wave);
                latch[0].fill(value as u32);
                if wide {
                    latch[1].fill((value >> 32) as u32);
                }
            }
        }
        if self.is_modified() {
            self.modify(&mut latch[usize::from(wide)]);
        }
        None
    }

    fn modify(&self, row: &mut Row) {
        if let Some(part) = self.part {
            *row = row.map(|word| part.extract(word, self.sign_extend));
        }
        let keep = if self.absolute { !SIGN } else { u32::MAX };
        let flip = if self.negate { SIGN } else { 0 };
        row.iter_mut().for_each(|word| *word = *word & keep ^ flip);
    }
}

/// The register meant by operand number `operand`, where the destination is number 3.
fn indexed(wave: &Wave, register: usize, operand: usize) -> usize {
    let m0 = wave.sgpr[M0] as usize;
    if wave.indexing && m0 >> (12 + operand) & 1 != 0 {
        (register + m0) % 256
    } else {
        register
    }
}

/// Makes the word of each lane zero or not, as its bit of `mask` is.
fn spread(mask: u64, row: &mut Row) {
    for (half, words) in row.chunks_exact_mut(32).enumerate() {
        let bits = (mask >> (32 * half)) as u32;
        for (lane, word) in words.iter_mut().enumerate() {
            *word = bits & 1 << lane;
        }
    }
}

fn gather(flags: &[u8; LANES]) -> u64 {
    let (eights, _) = flags.as_chunks();
    // The product has the lowest bit of each of eight bytes in its top byte.
    eights.iter().rev().fold(0, |mask, eight| {
        mask << 8 | u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56
    })
}

pub struct Instruction {
    pub operation: Operation,
    pub sources: [Source; 3],
    destination: usize,
    pub flags_destination: usize,
    pub writes_exec: bool,
    pub part: Option<(Part, Rest)>,
    /// The `omod` field, which multiplies a floating-point result.
    pub scale: usize,
    pub clamp: bool,
    pub dpp: Option<Box<Dpp>>,
}

impl Instruction {
    pub fn new(
        operation: Operation,
        codes: [usize; 3],
        destination: usize,
        literal: u32,
    ) -> Option<Self> {
        let [a, b, c] = [0, 1, 2].map(|i| Source::decode(codes[i], operation.sources[i], literal));
        Some(Self {
            operation,
            sources: [a?, b?, c?],
            destination,
            flags_destination: VCC,
            writes_exec: false,
            part: None,
            scale: 0,
            clamp: false,
            dpp: None,
        })
    }

    pub fn finish(self) -> Option<Decoded> {
        Some(Decoded::Plain(Box::new(move |wave, machine| {
            self.execute(wave, &mut machine.latches);
            Ok(())
        })))
    }

    fn execute(&self, wave: &mut Wave, Latches { inputs, outputs }: &mut Latches) {
        let mut active = wave.exec();
        let registers = [
            self.sources[0].fetch(wave, 0, &mut inputs[0], self.dpp.is_some()),
            self.sources[1].fetch(wave, 1, &mut inputs[1], false),
            self.sources[2].fetch(wave, 2, &mut inputs[2], false),
        ];
        if let Some(dpp) = &self.dpp {
            active = dpp.apply(&mut inputs[0][0], active);
        }
        let rows = |index: usize| match registers[index] {
            Some(register) => [&wave.vgpr[register], &wave.vgpr[register + 1]],
            None => inputs[index].each_ref(),
        };
        let count = LANES - active.leading_zeros() as usize;
        (self.operation.compute)([rows(0), rows(1), rows(2)], outputs, count);

        if self.operation.result != Kind::Absent {
            self.write_result(wave, &mut outputs.words, active);
        }
        if self.operation.has_flags {
            let mask = gather(&outputs.flags) & active;
            wave.set_pair(self.flags_destination, mask);
            if self.writes_exec {
                wave.set_pair(EXEC, mask);
            }
        }
    }

    fn write_result(&self, wave: &mut Wave, words: &mut [Row; 2], active: u64) {
        let destination = indexed(wave, self.destination, 3);
        if self.clamp || self.scale != 0 {
            self.scale_and_clamp(words);
        }
        if let Some((part, rest)) = self.part {
            for (word, &old) in words[0].iter_mut().zip(&wave.vgpr[destination]) {
                *word = part.insert(*word, rest, old);
            }
        }
        wave.set_row(destination, active, &words[0]);
        if self.operation.result.is_wide() {
            wave.set_row(destination + 1, active, &words[1]);
        }
    }

    #[cold]
    fn scale_and_clamp(&self, [lows, highs]: &mut [Row; 2]) {
        let adjust = |value: f64| match value * [1.0, 2.0, 4.0, 0.5][self.scale] {
            scaled if !self.clamp => scaled,
            scaled if scaled.is_nan() => 0.0,
            scaled => scaled.clamp(0.0, 1.0),
        };
        for (low, high) in lows.iter_mut().zip(highs) {
            let bits = match self.operation.result {
                Kind::Float32 => (adjust(f32::from_bits(*low).into()) as f32).to_register(),
                Kind::Float64 => adjust(f64::from_bits(join(*low, *high))).to_register(),
                _ => return,
            };
            (*low, *high) = (bits as u32, (bits >> 32) as u32);
        }
    }
}
