//! Scalar arithmetic: the SOP1, SOP2 and SOPC encodings.

use std::mem;

use crate::code::{Decoded, Encoding};
use crate::operand::{Kind, Scalar, Value};
use crate::wave::{EXEC, M0, Wave};

/// The general form. The operation may use the wave's other state, such as SCC.
fn with_wave<A: Value, B: Value, D: Value>(
    e: Encoding,
    operation: impl Fn(&mut Wave, A, B) -> D + Send + Sync + 'static,
) -> Option<Decoded> {
    let a = Scalar::decode(e.field(0, 8), A::KIND, e.literal())?;
    let b = Scalar::decode(e.field(8, 8), B::KIND, e.literal())?;
    let destination = e.field(16, 7);
    Some(Decoded::plain(move |wave| {
        let (a, b) = (
            A::from_register(a.read(wave)),
            B::from_register(b.read(wave)),
        );
        let result = operation(wave, a, b);
        if D::KIND != Kind::Absent {
            wave.set_scalar(destination, D::KIND.is_wide(), result.to_register());
        }
    }))
}

/// Leaves SCC alone.
fn quiet<A: Value, B: Value, D: Value>(
    e: Encoding,
    operation: impl Fn(A, B) -> D + Send + Sync + 'static,
) -> Option<Decoded> {
    with_wave(e, move |_, a, b| operation(a, b))
}

/// The operation also gives SCC.
fn flagged<A: Value, B: Value, D: Value>(
    e: Encoding,
    operation: impl Fn(A, B) -> (D, bool) + Send + Sync + 'static,
) -> Option<Decoded> {
    with_wave(e, move |wave, a, b| {
        let result;
        (result, wave.scc) = operation(a, b);
        result
    })
}

/// SCC tells whether the result is not zero.
fn tested<A: Value, B: Value, D: Value>(
    e: Encoding,
    operation: impl Fn(A, B) -> D + Send + Sync + 'static,
) -> Option<Decoded> {
    flagged(e, move |a, b| {
        let result = operation(a, b);
        (result, result.to_register() != 0)
    })
}

/// And, or, xor, andn2, orn2, nand, nor, xnor, andn1 and orn1, in the order of their opcodes.
fn logic(index: usize, a: u64, b: u64) -> u64 {
    match index {
        0 => a & b,
        1 => a | b,
        2 => a ^ b,
        3 => a & !b,
        4 => a | !b,
        5 => !(a & b),
        6 => !(a | b),
        7 => !(a ^ b),
        8 => !a & b,
        _ => !a | b,
    }
}

/// The field of `value` whose offset is in the low bits of `field`, and whose width is from bit 16.
fn extract(value: i128, field: u32, bits: u32, signed: bool) -> i128 {
    let (offset, width) = (field % bits, field >> 16 & 0x7f);
    if width == 0 {
        return 0;
    }
    let top = value >> offset << (128 - width);
    if signed {
        top >> (128 - width)
    } else {
        (top as u128 >> (128 - width)) as i128
    }
}

/// A count of bits passed in a search, or -1 when all `bits` were.
pub fn position(count: u32, bits: u32) -> u32 {
    if count == bits { u32::MAX } else { count }
}

pub fn leading_sign_bits(value: i32) -> u32 {
    position((value ^ value >> 31).leading_zeros(), 32)
}

pub fn decode_sop2(e: Encoding) -> Option<Decoded> {
    let opcode = e.field(23, 7);
    match opcode {
        0 => flagged(e, u32::overflowing_add),
        1 => flagged(e, u32::overflowing_sub),
        2 => flagged(e, i32::overflowing_add),
        3 => flagged(e, i32::overflowing_sub),
        // s_addc_u32, s_subb_u32
        4 | 5 => with_wave(e, move |wave, a: u32, b: u32| {
            let b = i64::from(b) + i64::from(wave.scc);
            let result = i64::from(a) + if opcode == 4 { b } else { -b };
            wave.scc = result >> 32 != 0;
            result as u32
        }),
        6 => flagged(e, |a: i32, b: i32| (a.min(b), a < b)),
        7 => flagged(e, |a: u32, b: u32| (a.min(b), a < b)),
        8 => flagged(e, |a: i32, b: i32| (a.max(b), a > b)),
        9 => flagged(e, |a: u32, b: u32| (a.max(b), a > b)),
        10 => with_wave(e, |wave, a: u32, b: u32| if wave.scc { a } else { b }),
        11 => with_wave(e, |wave, a: u64, b: u64| if wave.scc { a } else { b }),
        12..=27 if opcode & 1 == 0 => tested(e, move |a: u32, b: u32| {
            logic(opcode / 2 - 6, a.into(), b.into()) as u32
        }),
        12..=27 => tested(e, move |a, b| logic(opcode / 2 - 6, a, b)),
        28 => tested(e, u32::wrapping_shl),
        29 => tested(e, u64::wrapping_shl),
        30 => tested(e, u32::wrapping_shr),
        31 => tested(e, u64::wrapping_shr),
        32 => tested(e, i32::wrapping_shr),
        33 => tested(e, i64::wrapping_shr),
        // s_bfm
        34 => quiet(e, |a, b| (1u32.wrapping_shl(a) - 1).wrapping_shl(b)),
        35 => quiet(e, |a, b| (1u64.wrapping_shl(a) - 1).wrapping_shl(b)),
        36 => quiet(e, u32::wrapping_mul),
        37 => tested(e, |a: u32, b| extract(a.into(), b, 32, false) as u32),
        38 => tested(e, |a: i32, b| extract(a.into(), b, 32, true) as i32),
        39 => tested(e, |a: u64, b| extract(a.into(), b, 64, false) as u64),
        40 => tested(e, |a: i64, b| extract(a.into(), b, 64, true) as i64),
        42 => tested(e, |a: i32, b: i32| a.wrapping_sub(b).wrapping_abs()),
        44 => quiet(e, |a: u32, b: u32| {
            ((u64::from(a) * u64::from(b)) >> 32) as u32
        }),
        45 => quiet(e, |a: i32, b: i32| {
            ((i64::from(a) * i64::from(b)) >> 32) as i32
        }),
        // s_lshl1_add_u32 to s_lshl4_add_u32
        46..=49 => flagged(e, move |a: u32, b: u32| {
            let sum = (u64::from(a) << (opcode - 45)) + u64::from(b);
            (sum as u32, sum >> 32 != 0)
        }),
        // s_pack_ll, _lh and _hh
        50 => quiet(e, |a: u32, b: u32| a & 0xffff | b << 16),
        51 => quiet(e, |a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        52 => quiet(e, |a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        _ => None,
    }
}

pub fn decode_sop1(e: Encoding) -> Option<Decoded> {
    let (opcode, destination) = (e.field(8, 8), e.field(16, 7));
    let wide = opcode & 1 != 0;
    let source = |kind| Scalar::decode(e.field(0, 8), kind, e.literal());
    match opcode {
        0 => quiet(e, |a: u32, ()| a),
        1 => quiet(e, |a: u64, ()| a),
        // s_cmov
        2 => with_wave(
            e,
            move |wave, a: u32, ()| if wave.scc { a } else { wave.sgpr[destination] },
        ),
        3 => with_wave(
            e,
            move |wave, a: u64, ()| if wave.scc { a } else { wave.pair(destination) },
        ),
        4 => tested(e, |a: u32, ()| !a),
        5 => tested(e, |a: u64, ()| !a),
        8 => quiet(e, |a: u32, ()| a.reverse_bits()),
        9 => quiet(e, |a: u64, ()| a.reverse_bits()),
        10 => tested(e, |a: u32, ()| a.count_zeros()),
        11 => tested(e, |a: u64, ()| a.count_zeros()),
        12 => tested(e, |a: u32, ()| a.count_ones()),
        13 => tested(e, |a: u64, ()| a.count_ones()),
        14 => quiet(e, |a: u32, ()| position(a.trailing_ones(), 32)),
        15 => quiet(e, |a: u64, ()| position(a.trailing_ones(), 64)),
        16 => quiet(e, |a: u32, ()| position(a.trailing_zeros(), 32)),
        17 => quiet(e, |a: u64, ()| position(a.trailing_zeros(), 64)),
        18 => quiet(e, |a: u32, ()| position(a.leading_zeros(), 32)),
        19 => quiet(e, |a: u64, ()| position(a.leading_zeros(), 64)),
        20 => quiet(e, |a, ()| leading_sign_bits(a)),
        21 => quiet(e, |a: i64, ()| position((a ^ a >> 63).leading_zeros(), 64)),
        22 => quiet(e, |a: i32, ()| i32::from(a as i8)),
        23 => quiet(e, |a: i32, ()| i32::from(a as i16)),
        // s_bitset0, s_bitset1
        24..=27 => with_wave(e, move |wave, a: u32, ()| {
            let (old, bit) = (
                wave.pair(destination),
                1 << (a % if wide { 64 } else { 32 }),
            );
            wave.set_scalar(
                destination,
                wide,
                if opcode < 26 { old & !bit } else { old | bit },
            );
        }),
        // s_getpc_b64 ends its block, since only then is `pc` exact.
        28 => Some(Decoded::control(move |wave| {
            wave.set_pair(destination, wave.pc)
        })),
        // s_setpc_b64, s_swappc_b64
        29 | 30 => source(Kind::Unsigned64).map(|target| {
            Decoded::control(move |wave| {
                let target = target.read(wave);
                let next = mem::replace(&mut wave.pc, target);
                if opcode == 30 {
                    wave.set_pair(destination, next);
                }
            })
        }),
        32..=39 => change_exec(e, opcode - 32, true),
        // s_movrels, s_movreld
        42..=45 => {
            let from = e.field(0, 7);
            Some(Decoded::plain(move |wave| {
                let indexed = |register| (register + wave.sgpr[M0] as usize) % 128;
                let (from, to) = if opcode < 44 {
                    (indexed(from), destination)
                } else {
                    (from, indexed(destination))
                };
                wave.set_scalar(to, wide, wave.pair(from));
            }))
        }
        48 => tested(e, |a: i32, ()| a.wrapping_abs()),
        // s_set_gpr_idx_idx
        50 => with_wave(e, |wave, a: u32, ()| {
            wave.sgpr[M0] = wave.sgpr[M0] & !0xff | a & 0xff
        }),
        51 | 52 => change_exec(e, opcode - 43, true),
        53 => change_exec(e, 8, false),
        54 => change_exec(e, 3, false),
        _ => None,
    }
}

/// The `saveexec` instructions, whose result is the old mask, and the `wrexec` ones.
fn change_exec(e: Encoding, operation: usize, save: bool) -> Option<Decoded> {
    with_wave(e, move |wave, a: u64, ()| {
        let old = wave.exec();
        let new = logic(operation, a, old);
        wave.set_pair(EXEC, new);
        wave.scc = new != 0;
        if save { old } else { new }
    })
}

/// Six signed comparisons and then six unsigned ones, in the order of their opcodes.
pub fn compare(index: usize, a: u32, b: u32) -> bool {
    let order = if index < 6 {
        (a as i32).cmp(&(b as i32))
    } else {
        a.cmp(&b)
    };
    match index % 6 {
        0 => order.is_eq(),
        1 => order.is_ne(),
        2 => order.is_gt(),
        3 => order.is_ge(),
        4 => order.is_lt(),
        _ => order.is_le(),
    }
}

pub fn decode_sopc(e: Encoding) -> Option<Decoded> {
    let opcode = e.field(16, 7);
    let odd = opcode & 1 != 0;
    match opcode {
        0..=11 => flagged(e, move |a, b| ((), compare(opcode, a, b))),
        // s_bitcmp0, s_bitcmp1
        12 | 13 => flagged(e, move |a: u32, b| {
            ((), (a.wrapping_shr(b) & 1 != 0) == odd)
        }),
        14 | 15 => flagged(e, move |a: u64, b| {
            ((), (a.wrapping_shr(b) & 1 != 0) == odd)
        }),
        // s_set_gpr_idx_on
        17 => with_wave(e, move |wave, a: u32, ()| {
            wave.indexing = true;
            wave.sgpr[M0] = wave.sgpr[M0] & !0xf0ff | (e.field(8, 4) as u32) << 12 | a & 0xff;
        }),
        18 | 19 => flagged(e, move |a: u64, b: u64| ((), (a != b) == odd)),
        _ => None,
    }
}
