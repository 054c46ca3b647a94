//! Vector memory instructions: the FLAT encoding (flat, global and scratch) and MUBUF.

use super::atomic::Atomic;
use super::texel::decode_typed_buffer;
use super::transfer::{Half, Transfer, addresses};
use crate::Error;
use crate::bus::{Bus, NOWHERE, SCRATCH_APERTURE};
use crate::code::{Decoded, Encoding};
use crate::operand::{Kind, Scalar};
use crate::wave::{LANES, Wave, join};

const SWIZZLED: u32 = 1 << 31;
const ADDS_LANE: u32 = 1 << 23;

/// The buffer descriptor through which kernels reach private memory.
pub const PRIVATE_BUFFER: [u32; 4] = [0, SWIZZLED, u32::MAX, ADDS_LANE];

/// FLAT and MUBUF number their opcodes alike.
fn transfer(opcode: usize, from: usize, to: usize, returns: bool) -> Option<Transfer> {
    let odd = opcode & 1 != 0;
    let narrow = |bytes, signed, half| Transfer::Load {
        bytes,
        signed,
        half,
        to,
    };
    let half = if odd { Half::High } else { Half::Low };
    Some(match opcode {
        16 | 17 => narrow(1, odd, Half::Both),
        18 | 19 => narrow(2, odd, Half::Both),
        20..=23 => Transfer::load(4 * (opcode - 19), to),
        24..=27 => Transfer::Store {
            bytes: opcode / 2 - 11,
            half,
            from,
        },
        28..=31 => Transfer::store(4 * (opcode - 27), from),
        32..=35 => narrow(1, opcode >= 34, half),
        36 | 37 => narrow(2, false, half),
        64.. => {
            let atomic = Atomic::decode(opcode)?;
            Transfer::Atomic {
                atomic,
                data: from,
                expected: from + atomic.words(),
                old: returns.then_some(to),
            }
        }
        _ => return None,
    })
}

pub fn decode_flat(e: Encoding) -> Option<Decoded> {
    const NO_BASE: usize = 0x7f;
    let transfer = transfer(e.field(18, 7), e.field(40, 8), e.field(56, 8), e.bit(16))?;
    let (segment, vector, base) = (e.field(14, 2), e.field(32, 8), e.field(48, 7));
    let (is_flat, is_scratch) = (segment == 0, segment == 1);
    let offset = if is_flat {
        e.field(0, 12) as u64
    } else {
        e.signed_field(0, 13) as u64
    };
    if e.bit(13) {
        return None; // A load straight into LDS.
    }
    Some(Decoded::Plain(Box::new(move |wave, machine| {
        let (low, high) = (&wave.vgpr[vector], &wave.vgpr[vector + 1]);
        let addresses = if is_scratch {
            addresses(wave, |lane| {
                let start = if base == NO_BASE {
                    low[lane]
                } else {
                    wave.sgpr[base]
                };
                SCRATCH_APERTURE + u64::from(start.wrapping_add(offset as u32))
            })
        } else if is_flat || base == NO_BASE {
            addresses(wave, |lane| {
                join(low[lane], high[lane]).wrapping_add(offset)
            })
        } else {
            let start = wave.pair(base).wrapping_add(offset);
            addresses(wave, |lane| start.wrapping_add(low[lane].into()))
        };
        transfer.run(wave, &mut machine.bus, &addresses)
    })))
}

struct BufferAccess {
    /// Each word has its own range check.
    words: Vec<Transfer>,
    descriptor: usize,
    scalar_offset: Scalar,
    vector_offset: Option<usize>,
    offset: u32,
}

impl BufferAccess {
    fn run(&self, wave: &mut Wave, bus: &mut Bus) -> Result<(), Error> {
        let base = wave.pair(self.descriptor) & ((1 << 48) - 1);
        let is_private = wave.sgpr[self.descriptor + 1] & SWIZZLED != 0;
        let size = u64::from(wave.sgpr[self.descriptor + 2]);
        let scalar_offset = u64::from(self.scalar_offset.read(wave) as u32);
        let offsets = self
            .vector_offset
            .map_or([0; LANES], |register| wave.vgpr[register]);
        for (word, transfer) in (0..).zip(&self.words) {
            let immediate = self.offset + 4 * word;
            let addresses = if is_private {
                // Scalar offsets count the bytes of the whole wave.
                let start =
                    (((base + scalar_offset) / LANES as u64) as u32).wrapping_add(immediate);
                addresses(wave, |lane| {
                    SCRATCH_APERTURE + u64::from(start.wrapping_add(offsets[lane]))
                })
            } else {
                addresses(wave, |lane| {
                    // This must not wrap: kernels turn a lane off with an offset of -1.
                    let offset = scalar_offset + u64::from(offsets[lane]) + u64::from(immediate);
                    if offset + transfer.bytes() as u64 <= size {
                        base + offset
                    } else {
                        NOWHERE
                    }
                })
            };
            transfer.run(wave, bus, &addresses)?;
        }
        Ok(())
    }
}

pub fn decode_mubuf(e: Encoding) -> Option<Decoded> {
    let (opcode, data) = (e.field(18, 7), e.field(40, 8));
    if opcode < 8 {
        return decode_typed_buffer(e);
    }
    if matches!(opcode, 62 | 63) {
        return Some(Decoded::Nothing); // buffer_wbinvl1
    }
    if e.bit(13) || e.bit(16) {
        return None; // A structured buffer, or a load straight into LDS.
    }
    let access = BufferAccess {
        words: transfer(opcode, data, data, e.bit(14))?.by_word(),
        descriptor: 4 * e.field(48, 5),
        scalar_offset: Scalar::decode(e.field(56, 8), Kind::Int32, 0)?,
        vector_offset: e.bit(12).then(|| e.field(32, 8)),
        offset: e.field(0, 12) as u32,
    };
    Some(Decoded::Plain(Box::new(move |wave, machine| {
        access.run(wave, &mut machine.bus)
    })))
}
