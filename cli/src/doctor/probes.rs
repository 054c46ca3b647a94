//! The HIP calls that `doctor` tries, each checked by its data as well as its status.

use std::ffi::c_int;
use std::ptr;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use clap::ValueEnum;

use super::rocm::{Pointer, call};

/// Small enough that an overrun stays inside the 2 MiB piece that ROCr maps around it.
pub const SIZE: usize = 64 << 10;

const HOST_TO_DEVICE: c_int = 1;
const DEVICE_TO_HOST: c_int = 2;
const DEVICE_TO_DEVICE: c_int = 3;

#[derive(Clone, Copy, ValueEnum)]
pub enum Probe {
    Fill,
    CopyIn,
    CopyOut,
    CopyAcross,
    AsyncCopy,
    Attributes,
    AddressRange,
    Overrun,
    Ipc,
}

/// The block under test, and one from `hipMalloc` on the same GPU. Both have `SIZE` bytes.
pub struct Blocks {
    pub tested: Pointer,
    pub native: Pointer,
}

impl Probe {
    pub fn title(self) -> &'static str {
        match self {
            Self::Fill => "hipMemset",
            Self::CopyIn => "hipMemcpy from the host",
            Self::CopyOut => "hipMemcpy to the host",
            Self::CopyAcross => "hipMemcpy to hipMalloc memory",
            Self::AsyncCopy => "hipMemcpyAsync does not block",
            Self::Attributes => "hipPointerGetAttributes",
            Self::AddressRange => "hipMemGetAddressRange",
            Self::Overrun => "an overrun is refused",
            Self::Ipc => "hipIpcGetMemHandle",
        }
    }

    /// # Safety
    /// The blocks must be live device memory of `SIZE` bytes. A faulty HIP may still crash.
    pub unsafe fn run(self, Blocks { tested, native }: Blocks) -> Result<(), String> {
        let mut pattern: Vec<u8> = (0..SIZE).map(|i| (i % 251) as u8).collect();
        let host: Pointer = pattern.as_mut_ptr().cast();
        // SAFETY: these are the C signatures, and every range but the overrun is inside its block.
        unsafe {
            match self {
                Self::Fill => {
                    copy_by_rocr(tested, host)?;
                    fill(tested.byte_add(256), 1024)?;
                    pattern[256..1280].fill(FILLING);
                    expect(tested, &pattern)
                }
                Self::CopyIn => {
                    copy(tested, host, HOST_TO_DEVICE)?;
                    expect(tested, &pattern)
                }
                Self::CopyOut => {
                    let mut received = vec![0u8; SIZE];
                    copy_by_rocr(tested, host)?;
                    copy(received.as_mut_ptr().cast(), tested, DEVICE_TO_HOST)?;
                    require(received == pattern, "wrong data")
                }
                Self::CopyAcross => {
                    copy_by_rocr(tested, host)?;
                    copy(native, tested, DEVICE_TO_DEVICE)?;
                    expect(native, &pattern)
                }
                Self::AsyncCopy => copy_behind_held_stream(tested, &pattern),
                Self::Attributes => {
                    let (found, wanted) = (attributes(tested)?, attributes(native)?);
                    require(found.memory_type == wanted.memory_type, "wrong type")?;
                    require(found.device == wanted.device, "wrong device")?;
                    require(found.device_pointer == tested, "wrong address")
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
            }
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}

const FILLING: u8 = 0xfe;

unsafe fn fill(start: Pointer, size: usize) -> Result<(), String> {
    // SAFETY: this is the C signature; the caller gives device memory.
    unsafe { call!(hipMemset(start => Pointer, FILLING.into() => c_int, size => usize)) }
}

unsafe fn copy(to: Pointer, from: Pointer, kind: c_int) -> Result<(), String> {
    // SAFETY: this is the C signature; the caller gives `SIZE` bytes on each side.
    unsafe { call!(hipMemcpy(to => Pointer, from => Pointer, SIZE => usize, kind => c_int)) }
}

/// Moves data without HIP, so that a probe depends on no HIP call but its own.
unsafe fn copy_by_rocr(to: Pointer, from: Pointer) -> Result<(), String> {
    // SAFETY: this is the C signature; the caller gives `SIZE` bytes on each side.
    unsafe { call!(hsa_memory_copy(to => Pointer, from => Pointer, SIZE => usize)) }
}

unsafe fn expect(block: Pointer, wanted: &[u8]) -> Result<(), String> {
    let mut found = vec![0u8; SIZE];
    // SAFETY: this is the C signature; the caller gives `SIZE` bytes.
    unsafe {
        call!(hipDeviceSynchronize())?;
        copy_by_rocr(found.as_mut_ptr().cast(), block)?;
    }
    require(found == wanted, "wrong data")
}

/// `hipPointerAttribute_t`, whose layout is the same from HIP 5 to 7.
#[repr(C)]
struct Attributes {
    memory_type: c_int,
    device: c_int,
    device_pointer: Pointer,
    rest: [u64; 2],
}

fn attributes(pointer: Pointer) -> Result<Attributes, String> {
    // SAFETY: the struct is plain data, this is the C signature, and the pointer is only looked up.
    unsafe {
        let mut found: Attributes = std::mem::zeroed();
        call!(hipPointerGetAttributes(&mut found => &mut Attributes, pointer => Pointer))?;
        Ok(found)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Hold {
    Waiting,
    Released,
    GaveUp,
}

static HOLD: Mutex<Hold> = Mutex::new(Hold::Waiting);
static HOLD_CHANGED: Condvar = Condvar::new();

/// Keeps a stream busy until the copy behind it has returned. A copy that blocks never would.
extern "C" fn hold_stream(_stream: Pointer, _status: c_int, _data: Pointer) {
    let hold = HOLD.lock().unwrap_or_else(PoisonError::into_inner);
    let patience = Duration::from_secs(3);
    let waited = HOLD_CHANGED.wait_timeout_while(hold, patience, |hold| *hold == Hold::Waiting);
    if let Ok((mut hold, result)) = waited
        && result.timed_out()
    {
        *hold = Hold::GaveUp;
    }
}

unsafe fn copy_behind_held_stream(block: Pointer, pattern: &[u8]) -> Result<(), String> {
    let (mut pinned, mut stream): (Pointer, Pointer) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: these are the C signatures, and all three buffers have `SIZE` bytes.
    unsafe {
        call!(hipHostMalloc(&mut pinned => &mut Pointer, SIZE => usize, 0 => u32))?;
        call!(hipStreamCreate(&mut stream => &mut Pointer))?;
        let enqueue = || {
            call!(hipMemcpyAsync(
                block => Pointer, pinned => Pointer, SIZE => usize,
                HOST_TO_DEVICE => c_int, stream => Pointer,
            ))
        };
        // The first copy sets up queues, which is slow but is not blocking on the stream.
        enqueue()?;
        call!(hipStreamSynchronize(stream => Pointer))?;

        ptr::copy_nonoverlapping(pattern.as_ptr(), pinned.cast(), SIZE);
        call!(hipStreamAddCallback(
            stream => Pointer, hold_stream => extern "C" fn(Pointer, c_int, Pointer),
            ptr::null_mut() => Pointer, 0 => u32,
        ))?;
        enqueue()?;
        let mut hold = HOLD.lock().unwrap_or_else(PoisonError::into_inner);
        require(*hold != Hold::GaveUp, "blocks")?;
        *hold = Hold::Released;
        drop(hold);
        HOLD_CHANGED.notify_all();
        expect(block, pattern)
    }
}
