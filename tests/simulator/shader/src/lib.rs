//! An interpreter of gfx906 machine code: the shader core of the simulated GPU.
//!
//! Each instruction is decoded once into a closure, which then acts on all 64 lanes of a wave.

mod access;
mod bus;
mod clock;
mod code;
mod dispatch;
mod operand;
mod scalar;
mod vector;
mod wave;

use std::fmt;

pub use bus::{LDS_APERTURE, SCRATCH_APERTURE};
pub use clock::{WALL_CLOCK_KHZ, wall_clock};
pub use dispatch::{Core, Dispatch};

/// An access to memory that the GPU cannot reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub address: u64,
    pub write: bool,
}

/// One GPU's view of memory.
pub trait Memory {
    /// The host pointer through which `address` is reached, and how many bytes follow it in that
    /// buffer. They must stay valid until [`Dispatch::run`] returns.
    fn translate(&mut self, address: u64, write: bool) -> Result<(*mut u8, u64), Fault>;
}

/// An AQL kernel dispatch.
#[derive(Clone, Debug)]
pub struct Launch {
    pub packet: [u8; 64],
    pub packet_address: u64,
    pub queue_address: u64,
    pub dispatch_id: u64,
}

/// Why a kernel cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Fault(Fault),
    /// Names the instruction or feature that the core lacks.
    Unmodelled(String),
    /// The kernel aborted.
    Trap(String),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault(Fault { address, write }) => {
                let access = if *write { "write to" } else { "read of" };
                write!(f, "GPU memory fault: {access} {address:#x}")
            }
            Self::Unmodelled(what) => write!(f, "not modelled: {what}"),
            Self::Trap(why) => write!(f, "kernel trapped: {why}"),
        }
    }
}

impl std::error::Error for Error {}

/// Whether a dispatch needs another [`Dispatch::run`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    Running,
}
