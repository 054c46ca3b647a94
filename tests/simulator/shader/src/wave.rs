//! The registers of a wave.

pub const LANES: usize = 64;

/// One vector register.
pub type Row = [u32; LANES];

// Scalar registers with a fixed purpose.
pub const VCC: usize = 106;
pub const M0: usize = 124;
pub const EXEC: usize = 126;

// Longer than the register files, so that the widest operand may start at any register.
const SGPRS: usize = 128 + 16;
const VGPRS: usize = 256 + 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    Sleeping,
    AtBarrier,
    Ended,
}

pub struct Wave {
    /// While a block runs, this is already the address that follows it.
    pub pc: u64,
    pub state: State,
    pub scc: bool,
    pub mode: u32,
    /// Whether M0 is added to the numbers of vector registers.
    pub indexing: bool,
    pub sgpr: [u32; SGPRS],
    pub vgpr: Vec<Row>,
    /// Each lane's private memory, grown as it is touched.
    pub private: [Vec<u8>; LANES],
}

impl Wave {
    pub fn new() -> Self {
        Self {
            pc: 0,
            state: State::Ended,
            scc: false,
            mode: 0,
            indexing: false,
            sgpr: [0; SGPRS],
            vgpr: vec![[0; LANES]; VGPRS],
            private: [const { Vec::new() }; LANES],
        }
    }

    pub fn pair(&self, register: usize) -> u64 {
        join(self.sgpr[register], self.sgpr[register + 1])
    }

    pub fn set_pair(&mut self, register: usize, value: u64) {
        self.sgpr[register] = value as u32;
        self.sgpr[register + 1] = (value >> 32) as u32;
    }

    /// Writes one scalar register, or two when `wide`.
    pub fn set_scalar(&mut self, register: usize, wide: bool, value: u64) {
        if wide {
            self.set_pair(register, value);
        } else {
            self.sgpr[register] = value as u32;
        }
    }

    pub fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    /// Copies the lanes of `mask` into a vector register.
    #[inline]
    pub fn set_row(&mut self, register: usize, mask: u64, values: &Row) {
        let row = &mut self.vgpr[register];
        if mask == u64::MAX {
            *row = *values;
        } else {
            lanes(mask).for_each(|lane| row[lane] = values[lane]);
        }
    }
}

pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The lanes whose bit is set, in rising order.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (mask != 0).then(|| {
            let lane = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            lane
        })
    })
}
