//! Moves data between vector registers and one flat address for each active lane.

use super::atomic::Atomic;
use crate::Error;
use crate::bus::Bus;
use crate::wave::{LANES, Wave, join, lanes};

pub type Addresses = [u64; LANES];

/// The part of a register that a load or store of one or two bytes uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Both,
    Low,
    High,
}

#[derive(Clone, Copy)]
pub enum Transfer {
    Load {
        bytes: usize,
        signed: bool,
        half: Half,
        to: usize,
    },
    Store {
        bytes: usize,
        half: Half,
        from: usize,
    },
    Atomic {
        atomic: Atomic,
        data: usize,
        expected: usize,
        old: Option<usize>,
    },
}

/// Calls a function whose size is a constant, so that each lane's access is a single move.
macro_rules! sized {
    ($bytes:expr, $function:ident $arguments:tt) => {
        match $bytes {
            1 => $function::<1> $arguments,
            2 => $function::<2> $arguments,
            4 => $function::<4> $arguments,
            8 => $function::<8> $arguments,
            12 => $function::<12> $arguments,
            _ => $function::<16> $arguments,
        }
    };
}

impl Transfer {
    pub fn load(bytes: usize, to: usize) -> Self {
        Self::Load {
            bytes,
            signed: false,
            half: Half::Both,
            to,
        }
    }

    pub fn store(bytes: usize, from: usize) -> Self {
        Self::Store {
            bytes,
            half: Half::Both,
            from,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Load { bytes, .. } | Self::Store { bytes, .. } => bytes,
            Self::Atomic { atomic, .. } => 4 * atomic.words(),
        }
    }

    /// The same as transfers of at most one word each, unless it is atomic.
    pub fn by_word(self) -> Vec<Self> {
        let words = 0..self.bytes() / 4;
        match self {
            Self::Load { bytes: 8.., to, .. } => {
                words.map(|word| Self::load(4, to + word)).collect()
            }
            Self::Store {
                bytes: 8.., from, ..
            } => words.map(|word| Self::store(4, from + word)).collect(),
            _ => vec![self],
        }
    }

    pub fn run(self, wave: &mut Wave, bus: &mut Bus, addresses: &Addresses) -> Result<(), Error> {
        match self {
            Self::Load {
                bytes,
                signed,
                half,
                to,
            } => sized!(bytes, load(wave, bus, addresses, to, half, signed)),
            Self::Store { bytes, half, from } => {
                sized!(bytes, store(wave, bus, addresses, from, half))
            }
            Self::Atomic {
                atomic,
                data,
                expected,
                old,
            } => lanes(wave.exec()).try_for_each(|lane| {
                let [data, expected] = [data, expected]
                    .map(|register| join(wave.vgpr[register][lane], wave.vgpr[register + 1][lane]));
                let value = atomic.apply(
                    bus,
                    &mut wave.private[lane],
                    addresses[lane],
                    data,
                    expected,
                )?;
                if let Some(old) = old {
                    for word in 0..atomic.words() {
                        wave.vgpr[old + word][lane] = (value >> (32 * word)) as u32;
                    }
                }
                Ok(())
            }),
        }
    }
}

/// Works out the address of every lane up to the last active one.
#[inline]
pub fn addresses(wave: &Wave, address: impl Fn(usize) -> u64) -> Addresses {
    let mut addresses = [0; LANES];
    let count = LANES - wave.exec().leading_zeros() as usize;
    for (lane, slot) in addresses[..count].iter_mut().enumerate() {
        *slot = address(lane);
    }
    addresses
}

fn load<const N: usize>(
    wave: &mut Wave,
    bus: &mut Bus,
    addresses: &Addresses,
    to: usize,
    half: Half,
    signed: bool,
) -> Result<(), Error> {
    let exec = wave.exec();
    let rows = &mut wave.vgpr[to..to + N.div_ceil(4)];
    for lane in lanes(exec) {
        let mut data = [0; N];
        bus.copy(&mut wave.private[lane], addresses[lane], &mut data, false)?;
        if N < 4 {
            let value = extend(&data, signed);
            let old = rows[0][lane];
            rows[0][lane] = match half {
                Half::Both => value,
                Half::Low => old & 0xffff_0000 | value & 0xffff,
                Half::High => old & 0xffff | value << 16,
            };
        }
        for (row, word) in rows.iter_mut().zip(data.as_chunks().0) {
            row[lane] = u32::from_le_bytes(*word);
        }
    }
    Ok(())
}

fn extend(bytes: &[u8], signed: bool) -> u32 {
    let negative = signed && bytes[bytes.len() - 1] >= 0x80;
    let fill = if negative { u32::MAX } else { 0 };
    bytes
        .iter()
        .rev()
        .fold(fill, |value, &byte| value << 8 | u32::from(byte))
}

fn store<const N: usize>(
    wave: &mut Wave,
    bus: &mut Bus,
    addresses: &Addresses,
    from: usize,
    half: Half,
) -> Result<(), Error> {
    let rows = &wave.vgpr[from..from + N.div_ceil(4)];
    let shift = if N < 4 && half == Half::High { 16 } else { 0 };
    for lane in lanes(wave.exec()) {
        let mut data = [0; N];
        for (word, row) in data.chunks_mut(4).zip(rows) {
            word.copy_from_slice(&(row[lane] >> shift).to_le_bytes()[..N.min(4)]);
        }
        bus.copy(&mut wave.private[lane], addresses[lane], &mut data, true)?;
    }
    Ok(())
}
