//! The flat address space: global memory, with apertures for LDS and private memory.

use crate::{Error, Fault, Memory};

/// Where a workgroup's LDS appears in the flat address space.
pub const LDS_APERTURE: u64 = 1 << 48;
/// Where a lane's private memory appears in the flat address space.
pub const SCRATCH_APERTURE: u64 = 2 << 48;
/// Reads as zero and drops writes, because it lies past the end of any LDS.
pub const NOWHERE: u64 = LDS_APERTURE + (1 << 31);

const PRIVATE_LIMIT: usize = 128 << 10;
const WINDOWS: usize = 8;

/// A translated range of global memory.
#[derive(Clone, Copy)]
struct Window {
    start: u64,
    length: u64,
    host: *mut u8,
}

impl Window {
    const EMPTY: Self = Self {
        start: 0,
        length: 0,
        host: std::ptr::null_mut(),
    };

    #[inline]
    fn find(&self, address: u64, bytes: usize) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.length && bytes as u64 <= self.length - offset)
            .then(|| self.host.wrapping_add(offset as usize))
    }
}

/// Memory as one workgroup sees it, for no longer than one `Dispatch::run`.
pub struct Bus<'a> {
    memory: &'a mut dyn Memory,
    /// For reads and for writes, the most recently used first.
    windows: [[Window; WINDOWS]; 2],
    pub lds: Vec<u8>,
    /// Bytes of global memory read, and written.
    pub traffic: [u64; 2],
    void: [u64; 2],
}

impl<'a> Bus<'a> {
    pub fn new(memory: &'a mut dyn Memory) -> Self {
        Self {
            memory,
            windows: [[Window::EMPTY; WINDOWS]; 2],
            lds: Vec::new(),
            traffic: [0; 2],
            void: [0; 2],
        }
    }

    /// A pointer to `bytes` bytes (at most 16), valid until the next call; `None` when they
    /// cross the end of a buffer.
    #[inline(always)]
    pub fn locate(
        &mut self,
        private: &mut Vec<u8>,
        address: u64,
        bytes: usize,
        write: bool,
    ) -> Result<Option<*mut u8>, Error> {
        let offset = address as u32 as usize;
        match address - offset as u64 {
            LDS_APERTURE => Ok(self.in_lds(offset, bytes)),
            SCRATCH_APERTURE => {
                if offset + bytes > private.len() {
                    grow(private, offset + bytes)?;
                }
                Ok(Some(private[offset..].as_mut_ptr()))
            }
            _ => {
                let side = usize::from(write);
                let host = match self.windows[side][0].find(address, bytes) {
                    None => self.translate(address, bytes, write)?,
                    found => found,
                };
                self.traffic[side] += host.map_or(0, |_| bytes as u64);
                Ok(host)
            }
        }
    }

    #[inline]
    fn in_lds(&mut self, offset: usize, bytes: usize) -> Option<*mut u8> {
        if offset >= self.lds.len() {
            self.void = [0; 2];
            return Some(self.void.as_mut_ptr().cast());
        }
        self.lds
            .get_mut(offset..offset + bytes)
            .map(<[u8]>::as_mut_ptr)
    }

    #[cold]
    fn translate(
        &mut self,
        address: u64,
        bytes: usize,
        write: bool,
    ) -> Result<Option<*mut u8>, Fault> {
        let windows = &mut self.windows[usize::from(write)];
        if let Some(known) = windows
            .iter()
            .position(|window| window.find(address, 1).is_some())
        {
            windows[..=known].rotate_right(1);
        } else {
            let (host, length) = self.memory.translate(address, write)?;
            if length == 0 {
                return Err(Fault { address, write });
            }
            windows.rotate_right(1);
            windows[0] = Window {
                start: address,
                length,
                host,
            };
        }
        Ok(windows[0].find(address, bytes))
    }

    /// Moves `N` bytes (at most 16) between `data` and memory.
    #[inline(always)]
    pub fn copy<const N: usize>(
        &mut self,
        private: &mut Vec<u8>,
        address: u64,
        data: &mut [u8; N],
        write: bool,
    ) -> Result<(), Error> {
        let Some(host) = self.locate(private, address, N, write)? else {
            return self.copy_bytewise(private, address, data, write);
        };
        let host = host.cast::<[u8; N]>();
        // SAFETY: `locate` vouches for `N` bytes, and a byte array needs no alignment.
        unsafe {
            if write {
                host.write(*data);
            } else {
                *data = host.read();
            }
        }
        Ok(())
    }

    #[cold]
    fn copy_bytewise(
        &mut self,
        private: &mut Vec<u8>,
        address: u64,
        data: &mut [u8],
        write: bool,
    ) -> Result<(), Error> {
        (address..).zip(data).try_for_each(|(address, byte)| {
            self.copy(private, address, std::array::from_mut(byte), write)
        })
    }

    pub fn read_word(&mut self, address: u64) -> Result<u32, Error> {
        let mut bytes = [0; 4];
        self.copy(&mut Vec::new(), address, &mut bytes, false)?;
        Ok(u32::from_le_bytes(bytes))
    }

    /// Reads code, which does not count as traffic.
    pub fn fetch(&mut self, address: u64) -> Result<u32, Error> {
        let traffic = self.traffic;
        let word = self.read_word(address);
        self.traffic = traffic;
        word
    }
}

#[cold]
fn grow(private: &mut Vec<u8>, length: usize) -> Result<(), Error> {
    if length > PRIVATE_LIMIT {
        return Err(Error::Trap(format!(
            "private memory overflows at offset {length:#x}"
        )));
    }
    private.resize(length.next_multiple_of(256), 0);
    Ok(())
}
