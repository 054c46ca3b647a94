//! Atomic updates. Host threads share global memory, so they are the host's own atomics.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use crate::Error;
use crate::bus::Bus;

#[derive(Clone, Copy)]
pub enum Update {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    SignedMin,
    UnsignedMin,
    SignedMax,
    UnsignedMax,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    FloatAdd,
    FloatMin,
    FloatMax,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub update: Update,
    pub wide: bool,
}

impl Atomic {
    /// FLAT, MUBUF and SMEM number their atomics alike.
    pub fn decode(opcode: usize) -> Option<Self> {
        use Update::*;
        const UPDATES: [Update; 13] = [
            Swap,
            CompareSwap,
            Add,
            Subtract,
            SignedMin,
            UnsignedMin,
            SignedMax,
            UnsignedMax,
            And,
            Or,
            Xor,
            Increment,
            Decrement,
        ];
        Some(Self {
            update: *UPDATES.get(opcode % 32)?,
            wide: opcode & 32 != 0,
        })
    }

    pub fn words(self) -> usize {
        1 + usize::from(self.wide)
    }

    /// Returns the old value. Only `CompareSwap` uses `expected`.
    pub fn apply(
        self,
        bus: &mut Bus,
        private: &mut Vec<u8>,
        address: u64,
        data: u64,
        expected: u64,
    ) -> Result<u64, Error> {
        let bytes = 4 * self.words();
        let host = bus
            .locate(private, address, bytes, true)?
            .filter(|host| host.addr() % bytes == 0)
            .ok_or_else(|| Error::Trap(format!("misaligned atomic at {address:#x}")))?;
        if self.wide {
            // SAFETY: `locate` vouches for eight bytes, and they are aligned.
            let cell = unsafe { AtomicU64::from_ptr(host.cast()) };
            let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, |old| {
                Some(self.compute(old, data, expected))
            });
            Ok(old)
        } else {
            // SAFETY: `locate` vouches for four bytes, and they are aligned.
            let cell = unsafe { AtomicU32::from_ptr(host.cast()) };
            // Sign extension keeps both the signed and the unsigned order.
            let widen = |value: u32| value as i32 as u64;
            let (data, expected) = (widen(data as u32), widen(expected as u32));
            let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, |old| {
                Some(self.compute(widen(old), data, expected) as u32)
            });
            Ok(old.into())
        }
    }

    fn compute(self, old: u64, data: u64, expected: u64) -> u64 {
        let float = |operation: fn(f64, f64) -> f64| {
            if self.wide {
                operation(f64::from_bits(old), f64::from_bits(data)).to_bits()
            } else {
                let widen = |bits: u64| f64::from(f32::from_bits(bits as u32));
                (operation(widen(old), widen(data)) as f32).to_bits().into()
            }
        };
        match self.update {
            Update::CompareSwap if old != expected => old,
            Update::Swap | Update::CompareSwap => data,
            Update::Add => old.wrapping_add(data),
            Update::Subtract => old.wrapping_sub(data),
            Update::SignedMin => (old as i64).min(data as i64) as u64,
            Update::UnsignedMin => old.min(data),
            Update::SignedMax => (old as i64).max(data as i64) as u64,
            Update::UnsignedMax => old.max(data),
            Update::And => old & data,
            Update::Or => old | data,
            Update::Xor => old ^ data,
            Update::Increment if old >= data => 0,
            Update::Increment => old + 1,
            Update::Decrement if old == 0 || old > data => data,
            Update::Decrement => old - 1,
            Update::FloatAdd => float(|a, b| a + b),
            Update::FloatMin => float(f64::min),
            Update::FloatMax => float(f64::max),
        }
    }
}
