//! What the `f32` and `f64` opcodes compute. Names leave out the `v_`.
//!
//! Where the hardware approximates, as in `rcp` and `sqrt`, these round correctly. A division is
//! a fixed sequence that ends in `div_fixup`, which is given both operands: so that divides, and
//! `div_scale` never scales.

use std::f64::consts::TAU;
use std::num::FpCategory;

use super::operation::Operation as Op;

#[rustfmt::skip]
pub fn operation(opcode: usize) -> Option<Op> {
    Some(match opcode {
        0x10 | 0x11 /* cmp_class_f32 */ => Op::binary(|a: f32, b| in_class(a.classify(), a.is_sign_negative(), a.to_bits() >> 22 & 1 != 0, b)),
        0x12 | 0x13 /* cmp_class_f64 */ => Op::binary(|a: f64, b| in_class(a.classify(), a.is_sign_negative(), a.to_bits() >> 51 & 1 != 0, b)),
        0x40..=0x5f => Op::comparison::<f32>(opcode & 15),
        0x60..=0x7f => Op::comparison::<f64>(opcode & 15),
        257 /* add_f32 */           => Op::binary(|a: f32, b: f32| a + b),
        258 /* sub_f32 */           => Op::binary(|a: f32, b: f32| a - b),
        259 /* subrev_f32 */        => Op::binary(|a: f32, b: f32| b - a),
        261 /* mul_f32 */           => Op::binary(|a: f32, b: f32| a * b),
        266 /* min_f32 */           => Op::binary(f32::min),
        267 /* max_f32 */           => Op::binary(f32::max),
        278..=280 | 449 /* mad */   => Op::ternary(|a: f32, b: f32, c: f32| a * b + c),
        315 | 459 | 482 /* fma */   => Op::ternary(f32::mul_add),
        323 /* cvt_i32_f64 */       => Op::unary(|a: f64| a as i32),
        324 /* cvt_f64_i32 */       => Op::unary(|a: i32| f64::from(a)),
        325 /* cvt_f32_i32 */       => Op::unary(|a: i32| a as f32),
        326 /* cvt_f32_u32 */       => Op::unary(|a: u32| a as f32),
        327 /* cvt_u32_f32 */       => Op::unary(|a: f32| a as u32),
        328 /* cvt_i32_f32 */       => Op::unary(|a: f32| a as i32),
        332 /* cvt_rpi_i32_f32 */   => Op::unary(|a: f32| (a + 0.5).floor() as i32),
        333 /* cvt_flr_i32_f32 */   => Op::unary(|a: f32| a.floor() as i32),
        335 /* cvt_f32_f64 */       => Op::unary(|a: f64| a as f32),
        336 /* cvt_f64_f32 */       => Op::unary(|a: f32| f64::from(a)),
        337..=340 /* cvt_f32_ubyte */ => Op::unary(move |a: u32| f32::from((a >> (8 * (opcode - 337))) as u8)),
        341 /* cvt_u32_f64 */       => Op::unary(|a: f64| a as u32),
        342 /* cvt_f64_u32 */       => Op::unary(|a: u32| f64::from(a)),
        343 /* trunc_f64 */         => Op::unary(f64::trunc),
        344 /* ceil_f64 */          => Op::unary(f64::ceil),
        345 /* rndne_f64 */         => Op::unary(f64::round_ties_even),
        346 /* floor_f64 */         => Op::unary(f64::floor),
        347 /* fract_f32 */         => Op::unary(|a: f32| (a - a.floor()).clamp(0.0, 1f32.next_down())),
        348 /* trunc_f32 */         => Op::unary(f32::trunc),
        349 /* ceil_f32 */          => Op::unary(f32::ceil),
        350 /* rndne_f32 */         => Op::unary(f32::round_ties_even),
        351 /* floor_f32 */         => Op::unary(f32::floor),
        352 /* exp_f32 */           => Op::unary(f32::exp2),
        353 /* log_f32 */           => Op::unary(f32::log2),
        354 | 355 /* rcp_f32 */     => Op::unary(f32::recip),
        356 /* rsq_f32 */           => Op::unary(|a: f32| f64::from(a).sqrt().recip() as f32),
        357 /* rcp_f64 */           => Op::unary(f64::recip),
        358 /* rsq_f64 */           => Op::unary(|a: f64| a.sqrt().recip()),
        359 /* sqrt_f32 */          => Op::unary(f32::sqrt),
        360 /* sqrt_f64 */          => Op::unary(f64::sqrt),
        361 /* sin_f32 */           => Op::unary(|turns: f32| (f64::from(turns) * TAU).sin() as f32),
        362 /* cos_f32 */           => Op::unary(|turns: f32| (f64::from(turns) * TAU).cos() as f32),
        368 /* frexp_exp_i32_f64 */ => Op::unary(exponent),
        369 /* frexp_mant_f64 */    => Op::unary(mantissa),
        370 /* fract_f64 */         => Op::unary(|a: f64| (a - a.floor()).clamp(0.0, 1f64.next_down())),
        371 /* frexp_exp_i32_f32 */ => Op::unary(|a: f32| exponent(a.into())),
        372 /* frexp_mant_f32 */    => Op::unary(|a: f32| mantissa(a.into()) as f32),
        460 | 483 /* fma_f64 */     => Op::ternary(f64::mul_add),
        464 /* min3_f32 */          => Op::ternary(|a: f32, b, c| a.min(b).min(c)),
        467 /* max3_f32 */          => Op::ternary(|a: f32, b, c| a.max(b).max(c)),
        470 /* med3_f32 */          => Op::ternary(|a: f32, b, c| a.min(b).max(a.max(b).min(c))),
        478 /* div_fixup_f32 */     => Op::ternary(|(), b: f32, c: f32| c / b),
        479 /* div_fixup_f64 */     => Op::ternary(|(), b: f64, c: f64| c / b),
        480 /* div_scale_f32 */     => Op::unary(|a: f32| (a, false)),
        481 /* div_scale_f64 */     => Op::unary(|a: f64| (a, false)),
        640 /* add_f64 */           => Op::binary(|a: f64, b: f64| a + b),
        641 /* mul_f64 */           => Op::binary(|a: f64, b: f64| a * b),
        642 /* min_f64 */           => Op::binary(f64::min),
        643 /* max_f64 */           => Op::binary(f64::max),
        644 /* ldexp_f64 */         => Op::binary(scale),
        648 /* ldexp_f32 */         => Op::binary(|a: f32, b| scale(a.into(), b) as f32),
        658 /* trig_preop_f64 */    => Op::binary(segment_of_two_over_pi),
        _ => return None,
    })
}

/// `classes` has bits for signalling and quiet NaN, and then from minus to plus infinity.
fn in_class(category: FpCategory, negative: bool, quiet: bool, classes: u32) -> ((), bool) {
    let by_sign = |magnitude: u32| {
        if negative {
            5 - magnitude
        } else {
            6 + magnitude
        }
    };
    let class = match category {
        FpCategory::Nan => quiet.into(),
        FpCategory::Zero => by_sign(0),
        FpCategory::Subnormal => by_sign(1),
        FpCategory::Normal => by_sign(2),
        FpCategory::Infinite => by_sign(3),
    };
    ((), classes >> class & 1 != 0)
}

/// The first 1,200 bits of 2/π after the binary point.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// 53 bits of 2/π at their own magnitude, for reducing a large `angle`. Segment 0 starts at the
/// first bit that matters for that angle.
fn segment_of_two_over_pi(angle: f64, segment: u32) -> f64 {
    let biased_exponent = (angle.to_bits() >> 52 & 0x7ff) as usize;
    let skipped = 53 * (segment as usize % 32) + biased_exponent.saturating_sub(1077);
    let word = |index: usize| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    // For the largest angles the result is scaled up, or it would underflow.
    let boost = if biased_exponent >= 1968 { 128 } else { 0 };
    scale(bits as f64, boost - 53 - skipped as i32)
}

/// As C's `frexp` gives it.
fn exponent(value: f64) -> i32 {
    match value.classify() {
        FpCategory::Normal => (value.to_bits() >> 52 & 0x7ff) as i32 - 1022,
        FpCategory::Subnormal => exponent(scale(value, 64)) - 64,
        _ => 0,
    }
}

fn mantissa(value: f64) -> f64 {
    scale(value, -exponent(value))
}

/// C's `ldexp`.
fn scale(value: f64, exponent: i32) -> f64 {
    // In steps, since the whole power of two may not be representable. The odd step comes first,
    // so that a subnormal result is rounded only once.
    const STEP: i32 = 1000;
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    let exponent = exponent.clamp(-3 * STEP, 3 * STEP);
    (0..exponent.abs() / STEP).fold(value * power(exponent % STEP), |value, _| {
        value * power(STEP * exponent.signum())
    })
}
