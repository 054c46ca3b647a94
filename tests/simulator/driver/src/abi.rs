//! The numbers and argument layouts of the driver's ioctls, as far as the simulator uses them.
//! A structure may stop short of the kernel's: later fields are left as the caller set them.

pub const IOCTL_TYPE: u8 = b'K';
pub const OLD_VERSION: [u32; 2] = [1, 11];
/// It has dmabuf from 1.12, event ages from 1.14, and virtual memory management from 1.15.
pub const MODERN_VERSION: [u32; 2] = [1, 15];

pub const GET_VERSION: u8 = 0x01;
pub const CREATE_QUEUE: u8 = 0x02;
pub const DESTROY_QUEUE: u8 = 0x03;
pub const SET_MEMORY_POLICY: u8 = 0x04;
pub const GET_CLOCK_COUNTERS: u8 = 0x05;
pub const UPDATE_QUEUE: u8 = 0x07;
pub const CREATE_EVENT: u8 = 0x08;
pub const DESTROY_EVENT: u8 = 0x09;
pub const SET_EVENT: u8 = 0x0a;
pub const RESET_EVENT: u8 = 0x0b;
pub const WAIT_EVENTS: u8 = 0x0c;
pub const SET_SCRATCH_BACKING: u8 = 0x11;
pub const GET_TILE_CONFIG: u8 = 0x12;
pub const SET_TRAP_HANDLER: u8 = 0x13;
pub const GET_APERTURES: u8 = 0x14;
pub const ACQUIRE_VM: u8 = 0x15;
pub const ALLOCATE: u8 = 0x16;
pub const FREE: u8 = 0x17;
pub const MAP: u8 = 0x18;
pub const UNMAP: u8 = 0x19;
pub const SET_CU_MASK: u8 = 0x1a;
pub const DMABUF_INFO: u8 = 0x1c;
pub const IMPORT_DMABUF: u8 = 0x1d;
pub const SVM: u8 = 0x20;
pub const SET_XNACK_MODE: u8 = 0x21;
pub const AVAILABLE_MEMORY: u8 = 0x23;
pub const EXPORT_DMABUF: u8 = 0x24;
pub const RUNTIME_ENABLE: u8 = 0x25;
pub const IPC_IMPORT: u8 = 0x80;
pub const IPC_EXPORT: u8 = 0x81;
pub const DEBUG_TRAP: u8 = 0x82;

pub const MEMORY_VRAM: u32 = 1 << 0;
pub const MEMORY_USERPTR: u32 = 1 << 2;
pub const MEMORY_DOORBELL: u32 = 1 << 3;
pub const MEMORY_PUBLIC: u32 = 1 << 29;
pub const MEMORY_WRITABLE: u32 = 1 << 31;

pub const QUEUE_SDMA: u32 = 1;
pub const QUEUE_AQL: u32 = 2;
pub const QUEUE_SDMA_XGMI: u32 = 3;

pub const SVM_SET: u32 = 0;

pub const EVENT_SIGNAL: u32 = 0;
pub const EVENT_MEMORY: u32 = 8;

#[repr(C)]
pub struct CreateQueue {
    pub ring: u64,
    pub write_pointer: u64,
    pub read_pointer: u64,
    pub doorbell_offset: u64,
    pub ring_bytes: u32,
    pub gpu_id: u32,
    pub kind: u32,
    pub percentage: u32,
    pub priority: u32,
    pub queue_id: u32,
}

#[repr(C)]
pub struct UpdateQueue {
    pub ring: u64,
    pub queue_id: u32,
    pub ring_bytes: u32,
    pub percentage: u32,
}

#[repr(C)]
pub struct ClockCounters {
    /// Of the GPU, the CPU and the system.
    pub counters: [u64; 3],
    pub frequency: u64,
}

/// An array in the caller's memory.
#[repr(C)]
pub struct Array<T> {
    pub first: *mut T,
    pub count: u32,
}

/// Each as its first and last address.
#[repr(C)]
pub struct Apertures {
    pub lds: [u64; 2],
    pub scratch: [u64; 2],
    pub gpu_vm: [u64; 2],
    pub gpu_id: u32,
}

#[repr(C)]
pub struct TileConfig {
    pub tables: [u64; 2],
    pub table_lengths: [u32; 2],
    pub gpu_id: u32,
    pub address_config: u32,
}

#[repr(C)]
pub struct Allocate {
    pub address: u64,
    pub size: u64,
    pub handle: u64,
    /// On entry, the CPU's address of user memory.
    pub mmap_offset: u64,
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct Map {
    pub handle: u64,
    pub gpu_ids: *mut u32,
    pub count: u32,
    pub done: u32,
}

#[repr(C)]
pub struct AvailableMemory {
    pub bytes: u64,
    pub gpu_id: u32,
}

#[repr(C)]
pub struct IpcExport {
    pub handle: u64,
    pub share: [u32; 4],
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct IpcImport {
    pub handle: u64,
    pub address: u64,
    pub mmap_offset: u64,
    pub share: [u32; 4],
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct DmabufInfo {
    pub size: u64,
    pub metadata: u64,
    pub metadata_bytes: u32,
    pub gpu_id: u32,
    pub flags: u32,
    pub fd: i32,
}

#[repr(C)]
pub struct ImportDmabuf {
    pub address: u64,
    pub handle: u64,
    pub gpu_id: u32,
    pub fd: i32,
}

#[repr(C)]
pub struct ExportDmabuf {
    pub handle: u64,
    pub flags: u32,
    pub fd: i32,
}

/// Its attributes follow it.
#[repr(C)]
pub struct Svm {
    pub address: u64,
    pub size: u64,
    pub operation: u32,
    pub count: u32,
}

#[repr(C)]
pub struct SvmAttribute {
    pub kind: u32,
    pub value: u32,
}

#[repr(C)]
pub struct CreateEvent {
    pub page_offset: u64,
    pub trigger_data: u32,
    pub kind: u32,
    pub auto_reset: u32,
    pub node: u32,
    pub event_id: u32,
    pub slot: u32,
}

#[repr(C)]
pub struct WaitEvents {
    pub events: *mut EventData,
    pub count: u32,
    pub wait_for_all: u32,
    pub timeout_ms: u32,
    pub timed_out: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct EventData {
    pub fault: MemoryFault,
    pub extension: u64,
    pub event_id: u32,
}

/// For a signal's event, the first 8 bytes are the age that the caller last saw, or 0.
impl EventData {
    pub fn age(&self) -> u64 {
        u64::from(self.fault.read_only) << 32 | u64::from(self.fault.not_present)
    }

    pub fn set_age(&mut self, age: u64) {
        (self.fault.not_present, self.fault.read_only) = (age as u32, (age >> 32) as u32);
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryFault {
    pub not_present: u32,
    pub read_only: u32,
    pub no_execute: u32,
    pub imprecise: u32,
    pub address: u64,
    pub gpu_id: u32,
    pub error_type: u32,
}

// These two are array elements, so they must have the kernel's full size.
const _: () = assert!(size_of::<Apertures>() == 56 && size_of::<EventData>() == 48);
