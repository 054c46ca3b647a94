//! Memory as one GPU sees it. Every access of a packet or a kernel is translated here.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use sim_shader::{Fault, Memory};

use super::{AddressSpace, PAGE};
use crate::abi;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(super) space: &'a AddressSpace,
    pub gpu: usize,
}

impl Memory for View<'_> {
    fn translate(&mut self, address: u64, write: bool) -> Result<(*mut u8, u64), Fault> {
        self.reach(address, write)
    }
}

/// The rest of the program's own page at `address`, if the CPU may make the same access.
fn host_page(address: u64, write: bool) -> Option<(*mut u8, u64)> {
    let advice = if write {
        libc::MADV_POPULATE_WRITE
    } else {
        libc::MADV_POPULATE_READ
    };
    let page = address & !(PAGE - 1);
    // SAFETY: this advice faults the page in, as the driver does, and changes none of its bytes.
    let present = unsafe { libc::madvise(page as *mut _, PAGE as usize, advice) } == 0;
    present.then_some((address as *mut u8, PAGE - address % PAGE))
}

impl<'a> View<'a> {
    fn reach(self, address: u64, write: bool) -> Result<(*mut u8, u64), Fault> {
        let reached = match self.space.buffer_at(address) {
            Some(buffer) if buffer.mapped_on[self.gpu] => {
                let offset = address - buffer.address;
                (!write || buffer.flags & abi::MEMORY_WRITABLE != 0)
                    .then_some(((buffer.host + offset) as *mut u8, buffer.size - offset))
            }
            // A retry cannot bring in memory that the driver owns.
            Some(buffer) if buffer.flags & abi::MEMORY_USERPTR == 0 => None,
            _ => self.space.objects.at(self.gpu, address).or_else(|| {
                let is_open = self.space.xnack || self.space.svm.opens(address, self.gpu, write);
                is_open.then(|| host_page(address, write))?
            }),
        };
        reached.ok_or(Fault { address, write })
    }

    pub fn is_present(self, address: u64) -> bool {
        self.reach(address, false).is_ok()
    }

    /// Like the hardware, this ignores the low bits of the address. So the word lies in one page.
    fn aligned<T>(self, address: u64, write: bool) -> Result<&'a T, Fault> {
        let (host, _) = self.reach(address & !(size_of::<T>() as u64 - 1), write)?;
        // SAFETY: `T` is an atomic integer, aligned inside a buffer that the borrow keeps alive.
        Ok(unsafe { &*host.cast::<T>() })
    }

    pub fn load32(self, address: u64) -> Result<u32, Fault> {
        Ok(self.aligned::<AtomicU32>(address, false)?.load(SeqCst))
    }

    pub fn load64(self, address: u64) -> Result<u64, Fault> {
        Ok(self.aligned::<AtomicU64>(address, false)?.load(SeqCst))
    }

    pub fn store32(self, address: u64, value: u32) -> Result<(), Fault> {
        self.aligned::<AtomicU32>(address, true)
            .map(|word| word.store(value, SeqCst))
    }

    pub fn store64(self, address: u64, value: u64) -> Result<(), Fault> {
        self.aligned::<AtomicU64>(address, true)
            .map(|word| word.store(value, SeqCst))
    }

    pub fn add64(self, address: u64, value: u64) -> Result<(), Fault> {
        self.aligned::<AtomicU64>(address, true)?
            .fetch_add(value, SeqCst);
        Ok(())
    }

    pub fn read<const N: usize>(self, address: u64) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        self.for_each_piece(address, N as u64, false, |done, host, length| {
            // SAFETY: the piece lies in a buffer, and fits what is left of `bytes`.
            unsafe { host.copy_to(bytes[done as usize..].as_mut_ptr(), length as usize) };
            Ok(())
        })?;
        Ok(bytes)
    }

    pub fn copy(self, to: u64, from: u64, bytes: u64) -> Result<(), Fault> {
        self.for_each_piece(from, bytes, false, |done, source, length| {
            self.for_each_piece(to + done, length, true, |part_done, target, part| {
                // SAFETY: both pieces lie in buffers, and `copy_to` allows overlap.
                unsafe {
                    source
                        .add(part_done as usize)
                        .copy_to(target, part as usize)
                };
                Ok(())
            })
        })
    }

    pub fn fill(self, to: u64, pattern: [u8; 4], bytes: u64) -> Result<(), Fault> {
        self.for_each_piece(to, bytes, true, |done, target, length| {
            for index in 0..length {
                // SAFETY: the piece lies in a buffer.
                unsafe {
                    target
                        .add(index as usize)
                        .write(pattern[(done + index) as usize % 4])
                };
            }
            Ok(())
        })
    }

    /// A range may run on into the next buffer. `visit` gets the bytes done, a pointer and a length.
    fn for_each_piece(
        self,
        start: u64,
        bytes: u64,
        write: bool,
        mut visit: impl FnMut(u64, *mut u8, u64) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut done = 0;
        while done < bytes {
            let (host, available) = self.reach(start + done, write)?;
            let length = available.min(bytes - done);
            visit(done, host, length)?;
            done += length;
        }
        Ok(())
    }
}
