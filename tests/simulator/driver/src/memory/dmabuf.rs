//! Buffers as file descriptors, and what the driver and libdrm make of those.
//!
//! A dmabuf is a newly opened copy of the exporter's file. Its lock keeps the buffer alive, and its
//! position is that of the buffer's record. Both travel with the descriptor.

use std::collections::{BTreeMap, HashMap};
use std::os::fd::RawFd;
use std::sync::Arc;

use super::sharing::{self, Import};
use super::{AddressSpace, Backing, Buffer};
use crate::settings::MAX_GPUS;
use crate::{Errno, abi, topology};

/// A buffer that libdrm has imported for one GPU.
pub struct Object {
    pub import: Arc<Import>,
    gpu: usize,
}

/// A part of an object at an address, which is how virtual memory management maps.
struct Placed {
    import: Arc<Import>,
    offset: u64,
    size: u64,
}

#[derive(Default)]
pub struct Objects {
    by_handle: HashMap<u32, Object>,
    last_handle: u32,
    placed: [BTreeMap<u64, Placed>; MAX_GPUS],
}

impl Objects {
    pub fn import(&mut self, gpu: usize, fd: RawFd) -> Result<u32, Errno> {
        let import = Arc::new(Import::of_dmabuf(fd).ok_or(libc::EINVAL)?);
        self.last_handle += 1;
        self.by_handle
            .insert(self.last_handle, Object { import, gpu });
        Ok(self.last_handle)
    }

    pub fn get(&self, handle: u32) -> Result<&Object, Errno> {
        self.by_handle.get(&handle).ok_or(libc::EINVAL)
    }

    /// Its mappings go with it.
    pub fn free(&mut self, handle: u32) -> Result<(), Errno> {
        let Object { import, gpu } = self.by_handle.remove(&handle).ok_or(libc::EINVAL)?;
        self.placed[gpu].retain(|_, placed| !Arc::ptr_eq(&placed.import, &import));
        Ok(())
    }

    pub fn map(&mut self, handle: u32, offset: u64, size: u64, address: u64) -> Result<(), Errno> {
        let Object { import, gpu } = self.get(handle)?;
        let (import, gpu) = (Arc::clone(import), *gpu);
        if offset + size > import.record.extent.size || self.at(gpu, address).is_some() {
            return Err(libc::EINVAL);
        }
        self.placed[gpu].insert(
            address,
            Placed {
                import,
                offset,
                size,
            },
        );
        Ok(())
    }

    pub fn unmap(&mut self, handle: u32, address: u64) -> Result<(), Errno> {
        let gpu = self.get(handle)?.gpu;
        self.placed[gpu]
            .remove(&address)
            .map(drop)
            .ok_or(libc::ENOENT)
    }

    /// Where the simulator reaches the byte at this address, and how many follow it.
    pub fn at(&self, gpu: usize, address: u64) -> Option<(*mut u8, u64)> {
        let (start, placed) = self.placed[gpu].range(..=address).next_back()?;
        let inside = Some(address - start).filter(|&inside| inside < placed.size)?;
        let host = placed.import.window.address + placed.offset + inside;
        Some((host as *mut u8, placed.size - inside))
    }
}

impl AddressSpace {
    pub fn export_dmabuf(&mut self, request: &mut abi::ExportDmabuf) -> Result<(), Errno> {
        let buffer = self.buffers.get_mut(&request.handle).ok_or(libc::EINVAL)?;
        let opened = match &buffer.backing {
            Backing::Shared(import) => import.dmabuf(),
            &Backing::Own { extent, .. } => {
                let is_new = buffer.dmabuf.is_none();
                self.exports += u32::from(is_new);
                let index = *buffer.dmabuf.get_or_insert(self.exports);
                if is_new {
                    buffer
                        .record(extent, 0)
                        .publish(&self.physical, index)
                        .map_err(|_| libc::EIO)?;
                }
                sharing::dmabuf(&self.physical.file, extent, index)
            }
            _ => return Err(libc::EPERM),
        };
        request.fd = opened.map_err(|_| libc::EMFILE)?;
        Ok(())
    }

    pub fn import_dmabuf(&mut self, request: &mut abi::ImportDmabuf) -> Result<(), Errno> {
        let import = Import::of_dmabuf(request.fd).ok_or(libc::EINVAL)?;
        let record = import.record;
        let gpu = topology::gpu_index(&self.settings, record.gpu_id).ok_or(libc::EINVAL)?;
        if let (Some(ledger), Some(claim)) = (&mut self.ledger, record.claim) {
            ledger.hold(claim).map_err(|_| libc::EIO)?;
        }
        request.handle = self.insert(Buffer {
            address: request.address,
            size: record.extent.size,
            host: import.window.address,
            gpu,
            flags: record.flags,
            mapped_on: [false; MAX_GPUS],
            backing: Backing::Shared(import),
            claim: record.claim,
            dmabuf: None,
        });
        Ok(())
    }
}

pub fn describe(request: &mut abi::DmabufInfo) -> Result<(), Errno> {
    let record = Import::of_dmabuf(request.fd).ok_or(libc::EINVAL)?.record;
    (request.size, request.gpu_id) = (record.extent.size, record.gpu_id);
    (request.flags, request.metadata_bytes) = (record.flags, 0);
    Ok(())
}
