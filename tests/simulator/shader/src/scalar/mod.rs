//! Instructions that act once for the whole wave.

mod alu;
mod control;

pub use alu::{decode_sop1, decode_sop2, decode_sopc, leading_sign_bits, position};
pub use control::{SETREG_IMM32, decode_sopk, decode_sopp};
