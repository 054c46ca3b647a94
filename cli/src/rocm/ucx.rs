//! Asks UCX, the transport under most GPU-aware MPI libraries, what kind of memory a block is.

use std::path::Path;
use std::ptr::null_mut;

use super::library::{Pointer, call, open};

/// UCX's parameter structs start with a mask of the fields that are set, and it reads no others.
#[repr(C)]
struct ContextParameters {
    field_mask: u64,
    features: u64,
}

#[repr(C)]
struct MapParameters {
    field_mask: u64,
    address: Pointer,
    length: usize,
}

#[repr(C)]
struct MemoryAttributes {
    field_mask: u64,
    address: Pointer,
    length: usize,
    memory_type: u32,
}

/// `ucs_status_t` is a packed enumeration.
type Status = i8;

pub struct Context(Pointer);

impl Context {
    /// From here on UCX watches allocations, as it does after `MPI_Init`.
    pub fn start(library: &Path) -> Result<Self, String> {
        const FEATURES_FIELD: u64 = 1;
        const TAGGED_MESSAGES: u64 = 1;
        open(library)?;
        let parameters = ContextParameters {
            field_mask: FEATURES_FIELD,
            features: TAGGED_MESSAGES,
        };
        let mut context = null_mut();
        // SAFETY: this is the C signature, and a null configuration means the environment's.
        let status = unsafe {
            call!(ucp_init_version(
                1 => u32, 10 => u32, &parameters => &ContextParameters,
                null_mut() => Pointer, &mut context => &mut Pointer,
            ) -> Status)
        }?;
        succeeded("ucp_init", status)?;
        // UCX installs its hooks when it is first asked about memory.
        let (context, page) = (Self(context), vec![0_u8; 4096].leak());
        // SAFETY: `page` has that many bytes.
        unsafe { context.sees_gpu_memory(page.as_mut_ptr().cast(), page.len()) }?;
        Ok(context)
    }

    /// # Safety
    /// `block` must have `length` bytes.
    pub unsafe fn sees_gpu_memory(&self, block: Pointer, length: usize) -> Result<bool, String> {
        const ADDRESS_AND_LENGTH_FIELDS: u64 = 0b11;
        const MEMORY_TYPE_FIELD: u64 = 0b100;
        const HOST: u32 = 0;
        let parameters = MapParameters {
            field_mask: ADDRESS_AND_LENGTH_FIELDS,
            address: block,
            length,
        };
        let mut attributes = MemoryAttributes {
            field_mask: MEMORY_TYPE_FIELD,
            address: null_mut(),
            length: 0,
            memory_type: HOST,
        };
        let mut mapping = null_mut();
        // SAFETY: these are the C signatures, and the mapping is used only between its creation
        // and its removal.
        unsafe {
            let status = call!(ucp_mem_map(
                self.0 => Pointer, &parameters => &MapParameters, &mut mapping => &mut Pointer,
            ) -> Status)?;
            succeeded("ucp_mem_map", status)?;
            call!(ucp_mem_query(mapping => Pointer, &mut attributes => &mut MemoryAttributes) -> Status)?;
            call!(ucp_mem_unmap(self.0 => Pointer, mapping => Pointer) -> Status)?;
        }
        Ok(attributes.memory_type != HOST)
    }
}

fn succeeded(function: &str, status: Status) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(format!("{function} failed with status {status}")),
    }
}
