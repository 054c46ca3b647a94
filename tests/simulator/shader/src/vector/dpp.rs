//! Data-parallel primitives: an instruction's first operand comes from another lane.

use crate::code::Encoding;
use crate::wave::{LANES, Row, lanes};

pub struct Dpp {
    /// The lane that each lane reads.
    from: [Option<usize>; LANES],
    /// Lanes of the enabled rows and banks.
    enabled: u64,
    /// A lane with nothing to read gets zero, rather than sitting the instruction out.
    zero_fill: bool,
}

impl Dpp {
    pub fn decode(e: Encoding) -> Option<Self> {
        let control = e.field(40, 9);
        let mut dpp = Self {
            from: [None; LANES],
            enabled: 0,
            zero_fill: e.bit(51),
        };
        for lane in 0..LANES {
            let (row, column, count) = (lane & !15, lane & 15, control & 15);
            dpp.from[lane] = match control {
                0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3), // quad_perm
                0x101..=0x10f => (column + count < 16).then_some(lane + count), // row_shl
                0x111..=0x11f => (column >= count).then(|| lane - count),      // row_shr
                0x121..=0x12f => Some(row + (column + 16 - count) % 16),       // row_ror
                0x130 => (lane + 1 < LANES).then_some(lane + 1),               // wave_shl
                0x134 => Some((lane + 1) % LANES),                             // wave_rol
                0x138 => lane.checked_sub(1),                                  // wave_shr
                0x13c => Some((lane + LANES - 1) % LANES),                     // wave_ror
                0x140 => Some(lane ^ 15),                                      // row_mirror
                0x141 => Some(lane ^ 7),                                       // row_half_mirror
                0x142 => row.checked_sub(1),                                   // row_bcast:15
                0x143 => (lane >= 32).then_some(31),                           // row_bcast:31
                _ => return None,
            };
            let enabled = e.bit(60 + lane as u32 / 16) && e.bit(56 + column as u32 / 4);
            dpp.enabled |= u64::from(enabled) << lane;
        }
        Some(dpp)
    }

    /// Rearranges `row`, and returns the lanes that take part.
    pub fn apply(&self, row: &mut Row, exec: u64) -> u64 {
        let original = *row;
        let mut active = exec & self.enabled;
        for lane in lanes(active) {
            match self.from[lane].filter(|from| exec >> from & 1 != 0) {
                Some(from) => row[lane] = original[from],
                None if self.zero_fill => row[lane] = 0,
                None => active &= !(1 << lane),
            }
        }
        active
    }
}
