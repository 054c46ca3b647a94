//! The calls that `doctor` tries, each checked by its data as well as its status.

use std::ffi::c_int;
use std::path::Path;
use std::ptr;

use omp_interop::base::ids::Address;
use omp_interop::hip::CopyKind;
use omp_interop::hip::params::PointerAttributes;
use serde::{Deserialize, Serialize};

use super::agents;
use super::held_stream::returns_while_held;
use super::hip::HipDevice;
use super::library::{Pointer, call};
use super::ucx;

/// Small enough that an overrun stays inside the 2 MiB piece that ROCr maps around the block.
const SIZE: usize = 64 << 10;
const FILLING: u8 = 0xfe;
/// The rectangle of the 2D calls.
const PITCH: usize = 256;
const WIDTH: usize = 100;
const HEIGHT: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Probe {
    Fill,
    #[serde(rename = "fill-2d")]
    Fill2D,
    CopyIn,
    CopyOut,
    CopyAcross,
    #[serde(rename = "copy-2d")]
    Copy2D,
    AsyncCopy,
    Attributes,
    AddressRange,
    Overrun,
    Ipc,
    Ucx,
}

/// Where the block under test comes from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Memory {
    /// From ROCr, as an OpenMP runtime takes it.
    OpenMp,
    /// Ordinary host memory, which is what a zero-copy map gives.
    ZeroCopy,
    /// The control.
    HipMalloc,
}

impl Probe {
    pub fn title(self) -> &'static str {
        match self {
            Self::Fill => "hipMemset",
            Self::Fill2D => "hipMemset2D",
            Self::CopyIn => "hipMemcpy from the host",
            Self::CopyOut => "hipMemcpy to the host",
            Self::CopyAcross => "hipMemcpy to hipMalloc memory",
            Self::Copy2D => "hipMemcpy2D to the host",
            Self::AsyncCopy => "hipMemcpyAsync can overlap",
            Self::Attributes => "hipPointerGetAttributes",
            Self::AddressRange => "hipMemGetAddressRange",
            Self::Overrun => "an overrun is refused",
            Self::Ipc => "hipIpcGetMemHandle",
            Self::Ucx => "UCX takes it for GPU memory",
        }
    }

    /// Tries the call on the GPU that is `rocr_index` to ROCr and `device` to HIP. The error is a
    /// few words for a table. `ucx` is the library for [`Probe::Ucx`].
    pub fn run(
        self,
        memory: Memory,
        (rocr_index, device): (usize, HipDevice),
        ucx: &Path,
    ) -> Result<(), String> {
        if let (Self::Overrun, Memory::ZeroCopy) = (self, memory) {
            return Err("host memory has no bounds that HIP could check".into());
        }
        let topology = agents::topology()?;
        let gpu = topology.gpus.get(rocr_index).ok_or("the GPU has gone")?;
        let ucx = (self == Self::Ucx).then(|| ucx::Context::start(ucx));
        let tested = match memory {
            Memory::OpenMp => agents::allocate(&topology, gpu, SIZE)?,
            Memory::ZeroCopy => vec![0_u8; SIZE].leak().as_mut_ptr().cast(),
            Memory::HipMalloc => device.allocate(SIZE)?,
        };
        let native = device.allocate(SIZE)?;
        // SAFETY: both blocks have just been allocated with `SIZE` bytes, and are never freed.
        unsafe { self.run_on(tested, native, ucx.transpose()?) }
    }

    /// # Safety
    /// `tested` and `native` must have `SIZE` bytes each.
    unsafe fn run_on(
        self,
        tested: Pointer,
        native: Pointer,
        ucx: Option<ucx::Context>,
    ) -> Result<(), String> {
        let mut pattern: Vec<u8> = (0..SIZE).map(|i| (i % 251) as u8).collect();
        let mut received = vec![0_u8; SIZE];
        let host: Pointer = pattern.as_mut_ptr().cast();
        let rows = (0..HEIGHT).map(|row| row * PITCH..row * PITCH + WIDTH);
        // SAFETY: these are the C signatures. Every range lies inside its block, but for the
        // overrun, which is tried only on a GPU's memory and stays inside ROCr's piece around it.
        unsafe {
            match self {
                Self::Fill => {
                    copy_by_rocr(tested, host)?;
                    fill(tested.byte_add(256), 1024)?;
                    pattern[256..1280].fill(FILLING);
                    expect(tested, &pattern)
                }
                Self::Fill2D => {
                    copy_by_rocr(tested, host)?;
                    call!(hipMemset2D(
                        tested => Pointer, PITCH => usize, FILLING.into() => c_int,
                        WIDTH => usize, HEIGHT => usize,
                    ))?;
                    rows.for_each(|row| pattern[row].fill(FILLING));
                    expect(tested, &pattern)
                }
                Self::CopyIn => {
                    copy(tested, host, CopyKind::HOST_TO_DEVICE)?;
                    expect(tested, &pattern)
                }
                Self::CopyOut => {
                    copy_by_rocr(tested, host)?;
                    copy(
                        received.as_mut_ptr().cast(),
                        tested,
                        CopyKind::DEVICE_TO_HOST,
                    )?;
                    require(received == pattern, "wrong data")
                }
                Self::CopyAcross => {
                    copy_by_rocr(tested, host)?;
                    copy(native, tested, CopyKind::DEVICE_TO_DEVICE)?;
                    expect(native, &pattern)
                }
                Self::Copy2D => {
                    copy_by_rocr(tested, host)?;
                    call!(hipMemcpy2D(
                        received.as_mut_ptr() => *mut u8, PITCH => usize,
                        tested => Pointer, PITCH => usize,
                        WIDTH => usize, HEIGHT => usize, CopyKind::DEVICE_TO_HOST => CopyKind,
                    ))?;
                    let mut wanted = vec![0_u8; SIZE];
                    rows.for_each(|row| wanted[row.clone()].copy_from_slice(&pattern[row]));
                    require(received == wanted, "wrong data")
                }
                Self::AsyncCopy => copy_behind_held_stream(tested, &pattern),
                Self::Attributes => {
                    let (found, wanted) = (attributes(tested)?, attributes(native)?);
                    require(found.memory_type == wanted.memory_type, "wrong type")?;
                    require(found.device == wanted.device, "wrong device")?;
                    require(found.device_pointer == Address::of(tested), "wrong address")
                }
                Self::AddressRange => {
                    let (mut base, mut size) = (ptr::null_mut(), 0);
                    call!(hipMemGetAddressRange(
                        &mut base => &mut Pointer, &mut size => &mut usize,
                        tested.byte_add(4096) => Pointer,
                    ))?;
                    require((base, size) == (tested, SIZE), "wrong range")
                }
                Self::Overrun => {
                    // A HIP that refuses every fill has not checked any bounds.
                    fill(tested, SIZE)?;
                    require(fill(tested, SIZE + 64).is_err(), "not refused")
                }
                Self::Ipc => {
                    call!(hipIpcGetMemHandle(&mut [0; 8] => &mut [u64; 8], tested => Pointer))
                }
                Self::Ucx => {
                    // UCX aborts when a block changes its kind, so it is asked before and after
                    // HIP has met the block.
                    let ucx = ucx.ok_or("UCX has not started")?;
                    require(ucx.sees_gpu_memory(tested, SIZE)?, "taken for host memory")?;
                    let _ = attributes(tested);
                    require(ucx.sees_gpu_memory(tested, SIZE)?, "changes its kind")
                }
            }
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}

/// # Safety
/// `size` bytes from `start` must be writable.
unsafe fn fill(start: Pointer, size: usize) -> Result<(), String> {
    // SAFETY: this is the C signature, and the caller vouches for the range.
    unsafe { call!(hipMemset(start => Pointer, FILLING.into() => c_int, size => usize)) }
}

/// # Safety
/// Both sides must have `SIZE` bytes.
unsafe fn copy(to: Pointer, from: Pointer, kind: CopyKind) -> Result<(), String> {
    // SAFETY: this is the C signature, and the caller vouches for both sides.
    unsafe { call!(hipMemcpy(to => Pointer, from => Pointer, SIZE => usize, kind => CopyKind)) }
}

/// Moves data without HIP, so that a probe depends on no HIP call but its own.
///
/// # Safety
/// Both sides must have `SIZE` bytes.
unsafe fn copy_by_rocr(to: Pointer, from: Pointer) -> Result<(), String> {
    // SAFETY: this is the C signature, and the caller vouches for both sides.
    unsafe { call!(hsa_memory_copy(to => Pointer, from => Pointer, SIZE => usize)) }
}

/// # Safety
/// `block` must have `SIZE` bytes.
unsafe fn expect(block: Pointer, wanted: &[u8]) -> Result<(), String> {
    let mut found = vec![0u8; SIZE];
    // SAFETY: this is the C signature, `found` has `SIZE` bytes, and the caller vouches for `block`.
    unsafe {
        call!(hipDeviceSynchronize())?;
        copy_by_rocr(found.as_mut_ptr().cast(), block)?;
    }
    require(found == wanted, "wrong data")
}

fn attributes(pointer: Pointer) -> Result<PointerAttributes, String> {
    let mut found = PointerAttributes::default();
    // SAFETY: this is the C signature, and the pointer is only looked up.
    unsafe {
        call!(hipPointerGetAttributes(&mut found => &mut PointerAttributes, pointer => Pointer))
    }?;
    Ok(found)
}

/// # Safety
/// `block` and `pattern` must have `SIZE` bytes.
unsafe fn copy_behind_held_stream(block: Pointer, pattern: &[u8]) -> Result<(), String> {
    let (mut pinned, mut stream): (Pointer, Pointer) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: these are the C signatures, and all three buffers have `SIZE` bytes.
    unsafe {
        call!(hipHostMalloc(&mut pinned => &mut Pointer, SIZE => usize, 0 => u32))?;
        call!(hipStreamCreate(&mut stream => &mut Pointer))?;
        let enqueue = || {
            call!(hipMemcpyAsync(
                block => Pointer, pinned => Pointer, SIZE => usize,
                CopyKind::HOST_TO_DEVICE => CopyKind, stream => Pointer,
            ))
        };
        // The first copy sets up queues, which is slow but is not blocking on the stream.
        enqueue()?;
        call!(hipStreamSynchronize(stream => Pointer))?;

        ptr::copy_nonoverlapping(pattern.as_ptr(), pinned.cast(), SIZE);
        require(returns_while_held(stream, enqueue)?, "blocks")?;
        expect(block, pattern)
    }
}
