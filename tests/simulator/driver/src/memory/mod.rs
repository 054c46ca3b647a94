//! The process's buffers, and the GPUs' page tables over them.

mod dmabuf;
mod ledger;
mod locks;
mod physical;
mod sharing;
mod svm;
#[cfg(test)]
pub mod tests;
mod view;

use std::collections::{BTreeMap, HashMap};
use std::io;

pub use dmabuf::{Objects, describe as describe_dmabuf};
pub use physical::{DOORBELLS_PER_GPU, Physical, anonymous_file};
pub use view::View;

use crate::settings::{MAX_GPUS, Settings};
use crate::{Errno, abi, topology};
use ledger::Ledger;
use physical::Extent;
use sharing::{Import, Record};

pub const PAGE: u64 = 4096;

enum Backing {
    /// VRAM, or system memory that the driver owns.
    Own { extent: Extent, export: Option<u32> },
    /// The program's own pages, or doorbells.
    Borrowed,
    /// The runtime maps `placeholder` for the CPU, since it can only map our own file.
    Imported { import: Import, placeholder: Extent },
    /// From a dmabuf, which the runtime does not map for the CPU.
    Shared(Import),
}

struct Buffer {
    address: u64,
    size: u64,
    /// Where the simulator reaches the bytes.
    host: u64,
    gpu: usize,
    flags: u32,
    mapped_on: [bool; MAX_GPUS],
    backing: Backing,
    /// Its place in the ledger, if it is VRAM and that is shared.
    claim: Option<Extent>,
    /// The index of its record, once it has been a dmabuf. That record is never withdrawn.
    dmabuf: Option<u32>,
}

impl Buffer {
    fn is_vram(&self) -> bool {
        self.flags & abi::MEMORY_VRAM != 0
    }

    fn record(&self, extent: Extent, runtime_flags: u32) -> Record {
        Record {
            extent,
            gpu_id: topology::gpu_id(self.gpu),
            flags: self.flags,
            runtime_flags,
            claim: self.claim,
        }
    }
}

pub struct AddressSpace {
    settings: Settings,
    physical: Physical,
    buffers: HashMap<u64, Buffer>,
    /// Handles by GPU address.
    handles: BTreeMap<u64, u64>,
    last_handle: u64,
    exports: u32,
    vram: [u64; MAX_GPUS],
    /// Freed here, but still open in another process.
    orphans: Vec<Buffer>,
    ledger: Option<Ledger>,
    /// Whether the GPUs retry after a page fault, and so reach the program's ordinary memory.
    xnack: bool,
    svm: svm::Svm,
    pub objects: Objects,
}

impl AddressSpace {
    pub fn new(settings: Settings) -> io::Result<Self> {
        let open = |path: &std::path::Path| {
            Ledger::open(path).map_err(|error| {
                io::Error::other(format!(
                    "SIMGPU_SHARED_VRAM is '{}': {error}",
                    path.display()
                ))
            })
        };
        Ok(Self {
            ledger: settings.shared_vram.as_deref().map(open).transpose()?,
            xnack: false,
            svm: svm::Svm::default(),
            objects: Objects::default(),
            settings,
            physical: Physical::new()?,
            buffers: HashMap::new(),
            handles: BTreeMap::new(),
            last_handle: 0,
            exports: 0,
            vram: [0; MAX_GPUS],
            orphans: Vec::new(),
        })
    }

    pub fn physical(&self) -> &Physical {
        &self.physical
    }

    pub fn view(&self, gpu: usize) -> View<'_> {
        View { space: self, gpu }
    }

    /// The GPU that owns the buffer at `address`.
    pub fn gpu_of(&self, address: u64) -> Option<usize> {
        self.buffer_at(address).map(|buffer| buffer.gpu)
    }

    pub fn has_xnack(&self) -> bool {
        self.xnack
    }

    pub fn set_xnack(&mut self, on: bool) -> Result<(), Errno> {
        if on && !self.settings.apu {
            return Err(libc::EPERM);
        }
        self.xnack = on;
        Ok(())
    }

    /// By this process alone.
    pub fn vram_in_use(&mut self, gpu: usize) -> u64 {
        for orphan in std::mem::take(&mut self.orphans) {
            self.release(orphan);
        }
        self.vram[gpu]
    }

    pub fn vram_available(&mut self, gpu: usize) -> u64 {
        let own = self.vram_in_use(gpu);
        let used = self.ledger.as_ref().map_or(own, |all| all.in_use(gpu));
        self.settings.vram_bytes.saturating_sub(used)
    }

    pub fn allocate(&mut self, gpu: usize, request: &mut abi::Allocate) -> Result<(), Errno> {
        let has = |flag: u32| request.flags & flag != 0;
        let size = request
            .size
            .checked_next_multiple_of(PAGE)
            .filter(|&size| size > 0)
            .ok_or(libc::EINVAL)?;
        let mut claim = None;
        let (host, backing) = if has(abi::MEMORY_USERPTR) {
            self.check_user_pages(request.mmap_offset, size)?;
            (request.mmap_offset, Backing::Borrowed)
        } else if has(abi::MEMORY_DOORBELL) {
            (
                self.physical
                    .host_address(Physical::doorbell_offset(gpu, 0)),
                Backing::Borrowed,
            )
        } else {
            let vram = if has(abi::MEMORY_VRAM) { size } else { 0 };
            if vram > 0 && has(abi::MEMORY_PUBLIC) && !self.settings.large_bar {
                return Err(libc::EINVAL);
            }
            let extent = self.physical.take(size).ok_or(libc::ENOMEM)?;
            if vram > 0 {
                claim = self
                    .claim_vram(gpu, vram)
                    .inspect_err(|_| self.physical.give_back(extent))?;
            }
            self.vram[gpu] += vram;
            request.mmap_offset = extent.offset;
            (
                self.physical.host_address(extent.offset),
                Backing::Own {
                    extent,
                    export: None,
                },
            )
        };
        request.handle = self.insert(Buffer {
            address: request.address,
            size,
            host,
            gpu,
            flags: request.flags,
            mapped_on: [false; MAX_GPUS],
            backing,
            claim,
            dmabuf: None,
        });
        Ok(())
    }

    /// Fails unless the GPU has room. Gives the claim that the ledger records, if there is a ledger.
    fn claim_vram(&mut self, gpu: usize, size: u64) -> Result<Option<Extent>, Errno> {
        let (own, capacity) = (self.vram_in_use(gpu), self.settings.vram_bytes);
        match &mut self.ledger {
            Some(ledger) => {
                let claim = ledger.claim(gpu, size, capacity).map_err(|_| libc::EIO)?;
                claim.map(Some).ok_or(libc::ENOMEM)
            }
            None if own + size <= capacity => Ok(None),
            None => Err(libc::ENOMEM),
        }
    }

    pub fn free(&mut self, handle: u64) -> Result<(), Errno> {
        let buffer = self.buffers.remove(&handle).ok_or(libc::EINVAL)?;
        if self.handles.get(&buffer.address) == Some(&handle) {
            self.handles.remove(&buffer.address);
        }
        if let Backing::Own {
            export: Some(index),
            ..
        } = buffer.backing
        {
            sharing::withdraw(&self.physical, index).map_err(|_| libc::EIO)?;
        }
        if let (Some(ledger), Some(claim)) = (&mut self.ledger, buffer.claim) {
            ledger.leave(claim).map_err(|_| libc::EIO)?;
        }
        self.release(buffer);
        Ok(())
    }

    pub fn set_mapped(&mut self, handle: u64, gpu: usize, mapped: bool) -> Result<(), Errno> {
        let buffer = self.buffers.get_mut(&handle).ok_or(libc::EINVAL)?;
        // The first mapping is the driver's first chance after the runtime's own `mmap`.
        if let Backing::Imported { import, .. } = &buffer.backing
            && mapped
            && !buffer.mapped_on.contains(&true)
        {
            import.show_to_cpu(buffer.address, self.settings.large_bar || !buffer.is_vram());
        }
        buffer.mapped_on[gpu] = mapped;
        Ok(())
    }

    pub fn export(&mut self, request: &mut abi::IpcExport) -> Result<(), Errno> {
        let buffer = self.buffers.get_mut(&request.handle).ok_or(libc::EINVAL)?;
        let Backing::Own { extent, export } = &mut buffer.backing else {
            return Err(libc::EPERM);
        };
        let index = *export.get_or_insert_with(|| {
            self.exports += 1;
            self.exports
        });
        let extent = *extent;
        let record = buffer.record(extent, request.flags);
        request.share = record
            .publish(&self.physical, index)
            .map_err(|_| libc::EIO)?;
        Ok(())
    }

    pub fn import(&mut self, request: &mut abi::IpcImport) -> Result<(), Errno> {
        let import = Import::open(request.share).ok_or(libc::EINVAL)?;
        let record = import.record;
        let gpu = topology::gpu_index(&self.settings, record.gpu_id).ok_or(libc::EINVAL)?;
        let placeholder = self.physical.take(record.extent.size).ok_or(libc::ENOMEM)?;
        if let (Some(ledger), Some(claim)) = (&mut self.ledger, record.claim) {
            ledger.hold(claim).map_err(|_| libc::EIO)?;
        }
        request.mmap_offset = placeholder.offset;
        request.flags = record.runtime_flags;
        request.handle = self.insert(Buffer {
            address: request.address,
            size: record.extent.size,
            host: import.window.address,
            gpu,
            flags: record.flags,
            mapped_on: [false; MAX_GPUS],
            backing: Backing::Imported {
                import,
                placeholder,
            },
            claim: record.claim,
            dmabuf: None,
        });
        Ok(())
    }

    pub fn svm(&mut self, request: &abi::Svm, list: &mut [abi::SvmAttribute]) -> Result<(), Errno> {
        let range = request.address..request.address.saturating_add(request.size);
        if range.is_empty() || !(request.address | request.size).is_multiple_of(PAGE) {
            return Err(libc::EINVAL);
        }
        self.check_user_pages(request.address, request.size)?;
        if self.buffer_at(range.start).is_some()
            || self.handles.range(range.clone()).next().is_some()
        {
            return Err(libc::EADDRINUSE);
        }
        match request.operation {
            abi::SVM_SET => self.svm.set(&range, list, &self.settings, self.xnack),
            _ => self.svm.get(&range, list, &self.settings, self.xnack),
        }
    }

    fn insert(&mut self, buffer: Buffer) -> u64 {
        self.last_handle += 1;
        // A buffer for virtual memory management has no address.
        if buffer.address != 0 {
            self.handles.insert(buffer.address, self.last_handle);
            // The real driver forgets a range when it is unmapped, which the simulator does not see.
            self.svm
                .forget(buffer.address..buffer.address + buffer.size);
        }
        self.buffers.insert(self.last_handle, buffer);
        self.last_handle
    }

    fn release(&mut self, buffer: Buffer) {
        match buffer.backing {
            Backing::Own { extent, export }
                if export.or(buffer.dmabuf).is_some()
                    && sharing::is_imported(&self.physical, extent) =>
            {
                self.orphans.push(buffer)
            }
            Backing::Own { extent, .. } => {
                self.vram[buffer.gpu] -= if buffer.is_vram() { extent.size } else { 0 };
                self.physical.give_back(extent);
            }
            Backing::Imported { placeholder, .. } => self.physical.give_back(placeholder),
            Backing::Borrowed | Backing::Shared(_) => {}
        }
    }

    fn buffer_at(&self, address: u64) -> Option<&Buffer> {
        let (_, handle) = self.handles.range(..=address).next_back()?;
        self.buffers
            .get(handle)
            .filter(|buffer| address - buffer.address < buffer.size)
    }

    /// The real driver can pin neither unmapped addresses nor VRAM.
    fn check_user_pages(&self, start: u64, size: u64) -> Result<(), Errno> {
        // SAFETY: an asynchronous msync does nothing but check that the range is mapped.
        let mapped = unsafe { libc::msync(start as *mut _, size as usize, libc::MS_ASYNC) } == 0;
        if mapped && !self.buffer_at(start).is_some_and(Buffer::is_vram) {
            Ok(())
        } else {
            Err(libc::EFAULT)
        }
    }
}
