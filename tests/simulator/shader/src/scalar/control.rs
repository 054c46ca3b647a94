//! Scalar instructions with a 16-bit immediate: the SOPK and SOPP encodings.

use super::alu::compare;
use crate::Error;
use crate::bus::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::code::{Decoded, Encoding};
use crate::wave::{M0, State, VCC, Wave};

/// The one SOPK opcode that takes a literal.
pub const SETREG_IMM32: usize = 20;

// Hardware registers.
const MODE: usize = 1;
const HW_ID: usize = 4;
const SH_MEM_BASES: usize = 15;

fn jump(wave: &mut Wave, e: Encoding) {
    wave.pc = wave.pc.wrapping_add_signed(e.signed_field(0, 16) * 4);
}

pub fn decode_sopk(e: Encoding) -> Option<Decoded> {
    let (opcode, register) = (e.field(23, 5), e.field(16, 7));
    let signed = e.signed_field(0, 16) as u32;
    let (hardware_register, offset) = (e.field(0, 6), e.field(6, 5));
    let mask = u32::MAX >> (31 - e.field(11, 5)) << offset;
    Some(match opcode {
        // s_movk_i32, s_cmovk_i32
        0 | 1 => Decoded::plain(move |wave| {
            if opcode == 0 || wave.scc {
                wave.sgpr[register] = signed;
            }
        }),
        2..=13 => {
            let constant = if opcode < 8 { signed } else { signed & 0xffff };
            Decoded::plain(move |wave| {
                wave.scc = compare(opcode - 2, wave.sgpr[register], constant)
            })
        }
        14 => Decoded::plain(move |wave| {
            let (sum, overflow) = (wave.sgpr[register] as i32).overflowing_add(signed as i32);
            (wave.sgpr[register], wave.scc) = (sum as u32, overflow);
        }),
        15 => Decoded::plain(move |wave| {
            wave.sgpr[register] = wave.sgpr[register].wrapping_mul(signed)
        }),
        // s_getreg_b32
        17 => {
            let read: fn(&Wave) -> u32 = match hardware_register {
                MODE => |wave| wave.mode,
                HW_ID => |_| 0,
                SH_MEM_BASES => |_| (LDS_APERTURE >> 32 | SCRATCH_APERTURE >> 48) as u32,
                _ => return None,
            };
            Decoded::plain(move |wave| wave.sgpr[register] = (read(wave) & mask) >> offset)
        }
        // s_setreg_b32. Arithmetic ignores the mode: it rounds to nearest and keeps denormals.
        18 | SETREG_IMM32 if hardware_register == MODE => Decoded::plain(move |wave| {
            let value = if opcode == SETREG_IMM32 {
                e.literal()
            } else {
                wave.sgpr[register]
            };
            wave.mode = wave.mode & !mask | value << offset & mask;
        }),
        // s_call_b64
        21 => Decoded::control(move |wave| {
            wave.set_pair(register, wave.pc);
            jump(wave, e);
        }),
        _ => return None,
    })
}

fn branch(e: Encoding, taken: impl Fn(&Wave) -> bool + Send + Sync + 'static) -> Decoded {
    Decoded::control(move |wave| {
        if taken(wave) {
            jump(wave, e);
        }
    })
}

pub fn decode_sopp(e: Encoding) -> Option<Decoded> {
    let stop = |state| Decoded::control(move |wave| wave.state = state);
    Some(match e.field(16, 7) {
        // s_nop, s_wakeup, s_waitcnt, s_setprio, s_icache_inv
        0 | 3 | 12 | 15 | 19 => Decoded::Nothing,
        1 => stop(State::Ended),
        2 => branch(e, |_| true),
        4 => branch(e, |wave| !wave.scc),
        5 => branch(e, |wave| wave.scc),
        6 => branch(e, |wave| wave.pair(VCC) == 0),
        7 => branch(e, |wave| wave.pair(VCC) != 0),
        8 => branch(e, |wave| wave.exec() == 0),
        9 => branch(e, |wave| wave.exec() != 0),
        10 => stop(State::AtBarrier),
        14 => stop(State::Sleeping),
        18 => Decoded::Control(Box::new(move |wave, _| {
            Err(Error::Trap(format!(
                "s_trap {} at {:#x}",
                e.field(0, 8),
                wave.pc - 4
            )))
        })),
        // s_set_gpr_idx_off, s_set_gpr_idx_mode
        28 => Decoded::plain(|wave| wave.indexing = false),
        29 => Decoded::plain(move |wave| {
            wave.sgpr[M0] = wave.sgpr[M0] & !0xf000 | (e.field(0, 4) as u32) << 12
        }),
        _ => return None,
    })
}
