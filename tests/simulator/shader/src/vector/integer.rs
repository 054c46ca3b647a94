//! What the integer and bitwise opcodes compute. Names leave out the `v_`.

use super::operation::Operation as Op;
use crate::scalar::{leading_sign_bits, position};
use crate::wave::join;

#[rustfmt::skip]
pub fn operation(opcode: usize) -> Option<Op> {
    Some(match opcode {
        0xa0..=0xff => match opcode & !0x17 {
            0xa0 => Op::comparison::<i16>(opcode & 7),
            0xa8 => Op::comparison::<u16>(opcode & 7),
            0xc0 => Op::comparison::<i32>(opcode & 7),
            0xc8 => Op::comparison::<u32>(opcode & 7),
            0xe0 => Op::comparison::<i64>(opcode & 7),
            _ => Op::comparison::<u64>(opcode & 7),
        },
        256 /* cndmask_b32 */    => Op::ternary(|a: u32, b: u32, c: bool| if c { b } else { a }),
        262 /* mul_i32_i24 */    => Op::binary(|a, b| mul_i24(a, b) as u32),
        263 /* mul_hi_i32_i24 */ => Op::binary(|a, b| (mul_i24(a, b) >> 32) as u32),
        264 /* mul_u32_u24 */    => Op::binary(|a, b| mul_u24(a, b) as u32),
        265 /* mul_hi_u32_u24 */ => Op::binary(|a, b| (mul_u24(a, b) >> 32) as u32),
        268 /* min_i32 */        => Op::binary(i32::min),
        269 /* max_i32 */        => Op::binary(i32::max),
        270 /* min_u32 */        => Op::binary(u32::min),
        271 /* max_u32 */        => Op::binary(u32::max),
        272 /* lshrrev_b32 */    => Op::binary(|a, b: u32| b.wrapping_shr(a)),
        273 /* ashrrev_i32 */    => Op::binary(|a, b: i32| b.wrapping_shr(a)),
        274 /* lshlrev_b32 */    => Op::binary(|a, b: u32| b.wrapping_shl(a)),
        275 /* and_b32 */        => Op::binary(|a: u32, b: u32| a & b),
        276 /* or_b32 */         => Op::binary(|a: u32, b: u32| a | b),
        277 /* xor_b32 */        => Op::binary(|a: u32, b: u32| a ^ b),
        281 /* add_co_u32 */     => Op::binary(u32::overflowing_add),
        282 /* sub_co_u32 */     => Op::binary(u32::overflowing_sub),
        283 /* subrev_co_u32 */  => Op::binary(|a, b: u32| b.overflowing_sub(a)),
        284 /* addc_co_u32 */    => Op::ternary(add_with_carry),
        285 /* subb_co_u32 */    => Op::ternary(subtract_with_borrow),
        286 /* subbrev_co_u32 */ => Op::ternary(|a, b, c| subtract_with_borrow(b, a, c)),
        294 /* add_u16 */        => Op::binary(u16::wrapping_add),
        295 /* sub_u16 */        => Op::binary(u16::wrapping_sub),
        296 /* subrev_u16 */     => Op::binary(|a, b: u16| b.wrapping_sub(a)),
        297 /* mul_lo_u16 */     => Op::binary(u16::wrapping_mul),
        298 /* lshlrev_b16 */    => Op::binary(|a, b: u16| b.wrapping_shl(a)),
        299 /* lshrrev_b16 */    => Op::binary(|a, b: u16| b.wrapping_shr(a)),
        300 /* ashrrev_i16 */    => Op::binary(|a, b: i16| b.wrapping_shr(a)),
        303 /* max_u16 */        => Op::binary(u16::max),
        304 /* max_i16 */        => Op::binary(i16::max),
        305 /* min_u16 */        => Op::binary(u16::min),
        306 /* min_i16 */        => Op::binary(i16::min),
        308 /* add_u32 */ | 668  => Op::binary(u32::wrapping_add),
        309 /* sub_u32 */ | 669  => Op::binary(u32::wrapping_sub),
        310 /* subrev_u32 */     => Op::binary(|a, b: u32| b.wrapping_sub(a)),
        317 /* xnor_b32 */       => Op::binary(|a: u32, b: u32| !(a ^ b)),
        321 /* mov_b32 */        => Op::unary(|a: u32| a),
        363 /* not_b32 */        => Op::unary(|a: u32| !a),
        364 /* bfrev_b32 */      => Op::unary(u32::reverse_bits),
        365 /* ffbh_u32 */       => Op::unary(|a: u32| position(a.leading_zeros(), 32)),
        366 /* ffbl_b32 */       => Op::unary(|a: u32| position(a.trailing_zeros(), 32)),
        367 /* ffbh_i32 */       => Op::unary(leading_sign_bits),
        450 /* mad_i32_i24 */    => Op::ternary(|a, b, c| (mul_i24(a, b) as u32).wrapping_add(c)),
        451 /* mad_u32_u24 */    => Op::ternary(|a, b, c| (mul_u24(a, b) as u32).wrapping_add(c)),
        456 /* bfe_u32 */        => Op::ternary(|a: u32, b, c| a.wrapping_shr(b) & low_bits(c)),
        457 /* bfe_i32 */        => Op::ternary(signed_field),
        458 /* bfi_b32 */        => Op::ternary(|a: u32, b: u32, c: u32| a & b | !a & c),
        462 /* alignbit_b32 */   => Op::ternary(|a, b, c: u32| (join(b, a) >> (c % 32)) as u32),
        463 /* alignbyte_b32 */  => Op::ternary(|a, b, c: u32| (join(b, a) >> (c % 4 * 8)) as u32),
        465 /* min3_i32 */       => Op::ternary(least::<i32>),
        466 /* min3_u32 */       => Op::ternary(least::<u32>),
        468 /* max3_i32 */       => Op::ternary(greatest::<i32>),
        469 /* max3_u32 */       => Op::ternary(greatest::<u32>),
        471 /* med3_i32 */       => Op::ternary(median::<i32>),
        472 /* med3_u32 */       => Op::ternary(median::<u32>),
        476 /* sad_u32 */        => Op::ternary(|a: u32, b, c| a.abs_diff(b).wrapping_add(c)),
        488 /* mad_u64_u32 */    => Op::ternary(|a: u32, b: u32, c: u64| c.overflowing_add(u64::from(a) * u64::from(b))),
        489 /* mad_i64_i32 */    => Op::ternary(|a: i32, b: i32, c: i64| c.overflowing_add(i64::from(a) * i64::from(b))),
        491 /* mad_u16 */ | 492 | 516 | 517 => Op::ternary(multiply_add_16),
        493 /* perm_b32 */       => Op::ternary(permute_bytes),
        497 /* mad_u32_u16 */    => Op::ternary(|a: u16, b: u16, c: u32| c.wrapping_add(u32::from(a) * u32::from(b))),
        498 /* mad_i32_i16 */    => Op::ternary(|a: i16, b: i16, c: i32| c.wrapping_add(i32::from(a) * i32::from(b))),
        499 /* xad_u32 */        => Op::ternary(|a: u32, b: u32, c| (a ^ b).wrapping_add(c)),
        501 /* min3_i16 */       => Op::ternary(least::<i16>),
        502 /* min3_u16 */       => Op::ternary(least::<u16>),
        504 /* max3_i16 */       => Op::ternary(greatest::<i16>),
        505 /* max3_u16 */       => Op::ternary(greatest::<u16>),
        507 /* med3_i16 */       => Op::ternary(median::<i16>),
        508 /* med3_u16 */       => Op::ternary(median::<u16>),
        509 /* lshl_add_u32 */   => Op::ternary(|a: u32, b, c| a.wrapping_shl(b).wrapping_add(c)),
        510 /* add_lshl_u32 */   => Op::ternary(|a: u32, b, c| a.wrapping_add(b).wrapping_shl(c)),
        511 /* add3_u32 */       => Op::ternary(|a: u32, b, c| a.wrapping_add(b).wrapping_add(c)),
        512 /* lshl_or_b32 */    => Op::ternary(|a: u32, b, c: u32| a.wrapping_shl(b) | c),
        513 /* and_or_b32 */     => Op::ternary(|a: u32, b: u32, c: u32| a & b | c),
        514 /* or3_b32 */        => Op::ternary(|a: u32, b: u32, c: u32| a | b | c),
        645 /* mul_lo_u32 */     => Op::binary(u32::wrapping_mul),
        646 /* mul_hi_u32 */     => Op::binary(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        647 /* mul_hi_i32 */     => Op::binary(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        651 /* bcnt_u32_b32 */   => Op::binary(|a: u32, b| a.count_ones().wrapping_add(b)),
        652 /* mbcnt_lo */       => Op::by_lane(|lane, a, b, ()| count_below(lane, join(a, 0)).wrapping_add(b)),
        653 /* mbcnt_hi */       => Op::by_lane(|lane, a, b, ()| count_below(lane, join(0, a)).wrapping_add(b)),
        655 /* lshlrev_b64 */    => Op::binary(|a, b: u64| b.wrapping_shl(a)),
        656 /* lshrrev_b64 */    => Op::binary(|a, b: u64| b.wrapping_shr(a)),
        657 /* ashrrev_i64 */    => Op::binary(|a, b: i64| b.wrapping_shr(a)),
        659 /* bfm_b32 */        => Op::binary(|a, b| low_bits(a).wrapping_shl(b)),
        670 /* add_i16 */        => Op::binary(i16::wrapping_add),
        671 /* sub_i16 */        => Op::binary(i16::wrapping_sub),
        672 /* pack_b32_f16 */   => Op::binary(|a: u16, b: u16| u32::from(a) | u32::from(b) << 16),
        _ => return None,
    })
}

/// The forms with `clamp` set.
pub fn saturating(opcode: usize) -> Option<Op> {
    Some(match opcode {
        281 => Op::binary(|a: u32, b| (a.saturating_add(b), a.overflowing_add(b).1)),
        282 => Op::binary(|a: u32, b| (a.saturating_sub(b), a < b)),
        294 => Op::binary(u16::saturating_add),
        295 => Op::binary(u16::saturating_sub),
        308 => Op::binary(u32::saturating_add),
        309 => Op::binary(u32::saturating_sub),
        668 => Op::binary(i32::saturating_add),
        669 => Op::binary(i32::saturating_sub),
        670 => Op::binary(i16::saturating_add),
        671 => Op::binary(i16::saturating_sub),
        _ => return None,
    })
}

/// One half of a packed instruction.
#[rustfmt::skip]
pub fn packed(opcode: usize, clamp: bool) -> Option<fn(u16, u16, u16) -> u16> {
    Some(match (opcode, clamp) {
        (0 | 9, false)  => multiply_add_16,
        (1, false)      => |a, b, _| a.wrapping_mul(b),
        (2 | 10, false) => |a, b, _| a.wrapping_add(b),
        (3 | 11, false) => |a, b, _| a.wrapping_sub(b),
        (2, true)       => |a, b, _| (a as i16).saturating_add(b as i16) as u16,
        (3, true)       => |a, b, _| (a as i16).saturating_sub(b as i16) as u16,
        (4, _)          => |a, b, _| b.wrapping_shl(a.into()),
        (5, _)          => |a, b, _| b.wrapping_shr(a.into()),
        (6, _)          => |a, b, _| (b as i16).wrapping_shr(a.into()) as u16,
        (7, _)          => |a, b, _| (a as i16).max(b as i16) as u16,
        (8, _)          => |a, b, _| (a as i16).min(b as i16) as u16,
        (10, true)      => |a, b, _| a.saturating_add(b),
        (11, true)      => |a, b, _| a.saturating_sub(b),
        (12, _)         => |a, b, _| a.max(b),
        (13, _)         => |a, b, _| a.min(b),
        _ => return None,
    })
}

fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (a & b | (a | b) & !sum) >> 31 != 0)
}

fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let (difference, carry) = add_with_carry(a, !b, !borrow);
    (difference, !carry)
}

fn mul_i24(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

fn mul_u24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

fn multiply_add_16(a: u16, b: u16, c: u16) -> u16 {
    a.wrapping_mul(b).wrapping_add(c)
}

fn low_bits(count: u32) -> u32 {
    1u32.wrapping_shl(count) - 1
}

fn signed_field(value: i32, offset: u32, width: u32) -> i32 {
    match width % 32 {
        0 => 0,
        width => value.wrapping_shr(offset) << (32 - width) >> (32 - width),
    }
}

fn count_below(lane: usize, mask: u64) -> u32 {
    (mask & ((1 << lane) - 1)).count_ones()
}

fn least<T: Ord>(a: T, b: T, c: T) -> T {
    a.min(b).min(c)
}

fn greatest<T: Ord>(a: T, b: T, c: T) -> T {
    a.max(b).max(c)
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    c.clamp(a.min(b), a.max(b))
}

fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = join(low, high).to_le_bytes();
    u32::from_le_bytes(
        selectors
            .to_le_bytes()
            .map(|selector| match usize::from(selector) {
                byte @ 0..=7 => bytes[byte],
                sign @ 8..=11 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
                12 => 0,
                _ => 0xff,
            }),
    )
}
