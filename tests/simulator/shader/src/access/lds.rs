//! The DS encoding: a workgroup's shared memory, and exchanges between lanes.

use super::atomic::{Atomic, Update};
use super::transfer::{Half, Transfer, addresses};
use crate::bus::LDS_APERTURE;
use crate::code::{Decoded, Encoding};
use crate::wave::{LANES, Row, Wave, lanes};

pub fn decode_ds(e: Encoding) -> Option<Decoded> {
    if e.bit(16) {
        return None; // The global data share.
    }
    let (opcode, offset) = (e.field(17, 8), e.field(0, 16));
    let (address, from, second, to) = (
        e.field(32, 8),
        e.field(40, 8),
        e.field(48, 8),
        e.field(56, 8),
    );
    let bytes = if opcode < 64 { 4 } else { 8 };
    let one = |transfer| vec![(transfer, offset)];
    let two = |a, b, stride: usize| vec![(a, e.field(0, 8) * stride), (b, e.field(8, 8) * stride)];
    let stores = |stride| {
        two(
            Transfer::store(bytes, from),
            Transfer::store(bytes, second),
            stride,
        )
    };
    let loads = |stride| {
        two(
            Transfer::load(bytes, to),
            Transfer::load(bytes, to + bytes / 4),
            stride,
        )
    };
    let narrow = |bytes, signed, half| {
        one(Transfer::Load {
            bytes,
            signed,
            half,
            to,
        })
    };
    let half = if opcode & 1 != 0 {
        Half::High
    } else {
        Half::Low
    };
    let transfers = match opcode {
        13 | 77 => one(Transfer::store(bytes, from)),
        14 | 78 => stores(bytes),
        15 | 79 => stores(64 * bytes),
        30 | 31 => one(Transfer::store(opcode - 29, from)),
        54 | 118 => one(Transfer::load(bytes, to)),
        55 | 119 => loads(bytes),
        56 | 120 => loads(64 * bytes),
        57 | 58 => narrow(1, opcode == 57, Half::Both),
        59 | 60 => narrow(2, opcode == 59, Half::Both),
        61..=63 => return Some(exchange(opcode, offset, address, from, to)),
        84 | 85 => one(Transfer::Store {
            bytes: opcode - 83,
            half: Half::High,
            from,
        }),
        86..=89 => narrow(1, opcode >= 88, half),
        90 | 91 => narrow(2, false, half),
        222 | 223 => one(Transfer::store(4 * (opcode - 219), from)),
        254 | 255 => one(Transfer::load(4 * (opcode - 251), to)),
        0..128 => one(atomic(opcode, from, second, to)?),
        _ => return None,
    };
    Some(Decoded::Plain(Box::new(move |wave, machine| {
        // A copy, since the first of two loads may overwrite the register.
        let starts = wave.vgpr[address];
        transfers.iter().try_for_each(|&(transfer, offset)| {
            let addresses = addresses(wave, |lane| {
                LDS_APERTURE + u64::from(starts[lane].wrapping_add(offset as u32))
            });
            transfer.run(wave, &mut machine.bus, &addresses)
        })
    })))
}

fn atomic(opcode: usize, first: usize, second: usize, to: usize) -> Option<Transfer> {
    let update = match opcode % 32 {
        0 => Update::Add,
        1 => Update::Subtract,
        3 => Update::Increment,
        4 => Update::Decrement,
        5 => Update::SignedMin,
        6 => Update::SignedMax,
        7 => Update::UnsignedMin,
        8 => Update::UnsignedMax,
        9 => Update::And,
        10 => Update::Or,
        11 => Update::Xor,
        13 => Update::Swap,
        16 => Update::CompareSwap,
        18 => Update::FloatMin,
        19 => Update::FloatMax,
        21 => Update::FloatAdd,
        _ => return None,
    };
    Some(Transfer::Atomic {
        atomic: Atomic {
            update,
            wide: opcode >= 64,
        },
        data: if matches!(update, Update::CompareSwap) {
            second
        } else {
            first
        },
        expected: first,
        old: (opcode & 32 != 0).then_some(to),
    })
}

/// `ds_swizzle_b32`, `ds_permute_b32` and `ds_bpermute_b32`, which touch no memory.
fn exchange(opcode: usize, offset: usize, address: usize, from: usize, to: usize) -> Decoded {
    Decoded::plain(move |wave: &mut Wave| {
        let exec = wave.exec();
        let addressed = |lane: usize| (wave.vgpr[address][lane] as usize + offset) / 4 % LANES;
        let read = |register: usize, lane: usize| {
            if exec >> lane & 1 != 0 {
                wave.vgpr[register][lane]
            } else {
                0
            }
        };
        let mut result: Row = [0; LANES];
        for lane in lanes(exec) {
            match opcode {
                61 => result[lane] = read(address, swizzle(offset, lane)),
                62 => result[addressed(lane)] = read(from, lane),
                _ => result[lane] = read(from, addressed(lane)),
            }
        }
        wave.set_row(to, exec, &result);
    })
}

fn swizzle(pattern: usize, lane: usize) -> usize {
    if pattern & 0x8000 != 0 {
        lane & !3 | pattern >> (2 * (lane & 3)) & 3
    } else {
        lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31
    }
}
