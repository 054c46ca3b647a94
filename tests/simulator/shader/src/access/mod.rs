//! Memory instructions. Each encoding works out flat addresses, and a `Transfer` does the rest.

mod atomic;
mod global;
mod lds;
mod smem;
mod texel;
mod transfer;

pub use global::{PRIVATE_BUFFER, decode_flat, decode_mubuf};
pub use lds::decode_ds;
pub use smem::decode_smem;
pub use texel::decode_mimg;
