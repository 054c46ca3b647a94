//! Source operands, and the types as which instructions read them.

use crate::bus::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::wave::{VCC, Wave};

/// The operand code of the word that follows the instruction.
pub const LITERAL: usize = 255;
/// The operand code of `v0`.
pub const FIRST_VGPR: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Absent,
    /// One bit for each lane, in a pair of scalar registers.
    Mask,
    Int16,
    Int32,
    Float32,
    Unsigned64,
    Signed64,
    Float64,
}

impl Kind {
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Unsigned64 | Self::Signed64 | Self::Float64)
    }
}

/// A Rust type that stands for a register's contents. An operation's signature thus says how to
/// decode its operands.
pub trait Value: Copy + 'static {
    const KIND: Kind;
    fn from_register(bits: u64) -> Self;
    fn to_register(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $kind:ident, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const KIND: Kind = Kind::$kind;
            #[inline(always)]
            fn from_register(bits: u64) -> Self {
                $from(bits)
            }
            #[inline(always)]
            fn to_register(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

values! {
    (): Absent, |_| (), |()| 0;
    bool: Mask, |bits| bits as u32 != 0, u64::from;
    u16: Int16, |bits| bits as u16, u64::from;
    i16: Int16, |bits| bits as i16, |value| u64::from(value as u16);
    u32: Int32, |bits| bits as u32, u64::from;
    i32: Int32, |bits| bits as i32, |value| u64::from(value as u32);
    f32: Float32, |bits| f32::from_bits(bits as u32), |value| u64::from(f32::to_bits(value));
    u64: Unsigned64, |bits| bits, |value| value;
    i64: Signed64, |bits| bits as i64, |value| value as u64;
    f64: Float64, f64::from_bits, f64::to_bits;
}

/// An operand with one value for the whole wave.
#[derive(Clone, Copy)]
pub enum Scalar {
    Register(usize),
    Constant(u64),
    VccIsZero,
    ExecIsZero,
    Scc,
}

impl Scalar {
    pub fn decode(code: usize, kind: Kind, literal: u32) -> Option<Self> {
        // The last is 1/2pi, as the hardware rounds it.
        const FLOATS: [f64; 9] = [
            0.5,
            -0.5,
            1.0,
            -1.0,
            2.0,
            -2.0,
            4.0,
            -4.0,
            f64::from_bits(0x3fc4_5f30_6dc9_c882),
        ];
        const APERTURE_END: u64 = u32::MAX as u64;
        Some(Self::Constant(match code {
            _ if kind == Kind::Absent => 0,
            0..=127 => return Some(Self::Register(code)),
            128..=192 => code as u64 - 128,
            193..=208 => (192 - code as i64) as u64,
            235 => LDS_APERTURE,
            236 => LDS_APERTURE + APERTURE_END,
            237 => SCRATCH_APERTURE,
            238 => SCRATCH_APERTURE + APERTURE_END,
            240..=248 => match kind {
                Kind::Int16 => return None,
                _ if kind.is_wide() => FLOATS[code - 240].to_bits(),
                _ => (FLOATS[code - 240] as f32).to_register(),
            },
            251 => return Some(Self::VccIsZero),
            252 => return Some(Self::ExecIsZero),
            253 => return Some(Self::Scc),
            LITERAL => match kind {
                Kind::Float64 => u64::from(literal) << 32,
                Kind::Signed64 => literal as i32 as u64,
                _ => literal.into(),
            },
            _ => return None,
        }))
    }

    /// The upper half means nothing to an instruction that reads 32 bits.
    #[inline]
    pub fn read(self, wave: &Wave) -> u64 {
        match self {
            Self::Register(register) => wave.pair(register),
            Self::Constant(value) => value,
            Self::VccIsZero => (wave.pair(VCC) == 0).into(),
            Self::ExecIsZero => (wave.exec() == 0).into(),
            Self::Scc => wave.scc.into(),
        }
    }
}
