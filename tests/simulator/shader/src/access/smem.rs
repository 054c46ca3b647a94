//! The SMEM encoding: memory through scalar registers, and the clocks.

use super::atomic::Atomic;
use crate::clock;
use crate::code::{Decoded, Encoding};
use crate::wave::Wave;

fn address(e: Encoding, wave: &Wave) -> u64 {
    let register = |low| i64::from(wave.sgpr[e.field(low, 7)]);
    let offset = match (e.bit(17), e.bit(14)) {
        (true, true) => e.signed_field(32, 21) + register(57),
        (true, false) => e.signed_field(32, 21),
        (false, true) => register(57),
        (false, false) => register(32),
    };
    wave.pair(2 * e.field(0, 6)).wrapping_add_signed(offset) & !3
}

pub fn decode_smem(e: Encoding) -> Option<Decoded> {
    let (opcode, data) = (e.field(18, 8), e.field(6, 7));
    Some(match opcode {
        // s_load_dword, s_store_dword and their wider forms
        0..=4 | 16..=18 => Decoded::Plain(Box::new(move |wave, machine| {
            let start = address(e, wave);
            for (index, register) in (0..).zip(&mut wave.sgpr[data..][..1 << (opcode % 16)]) {
                let mut bytes = register.to_le_bytes();
                machine.bus.copy(
                    &mut Vec::new(),
                    start.wrapping_add(4 * index),
                    &mut bytes,
                    opcode >= 16,
                )?;
                *register = u32::from_le_bytes(bytes);
            }
            Ok(())
        })),
        // s_dcache_inv, s_dcache_wb
        32..=35 => Decoded::Nothing,
        // s_memtime
        36 => Decoded::plain(move |wave| wave.set_pair(data, clock::cycles())),
        // s_memrealtime
        37 => Decoded::plain(move |wave| wave.set_pair(data, clock::wall_clock())),
        128..192 => {
            let atomic = Atomic::decode(opcode)?;
            Decoded::Plain(Box::new(move |wave, machine| {
                let (value, expected) = (wave.pair(data), wave.pair(data + atomic.words()));
                let old = atomic.apply(
                    &mut machine.bus,
                    &mut Vec::new(),
                    address(e, wave),
                    value,
                    expected,
                )?;
                if e.bit(16) {
                    wave.set_scalar(data, atomic.wide, old);
                }
                Ok(())
            }))
        }
        _ => return None,
    })
}
