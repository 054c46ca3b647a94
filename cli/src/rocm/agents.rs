//! ROCr's agents and their memory pools.

use std::ffi::{CStr, c_int};
use std::ptr;

use super::library::{Pointer, call};

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Agent(u64);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pool(u64);

/// ROCr's agents, in ROCr's order.
pub struct Agents {
    pub cpus: Vec<Agent>,
    pub gpus: Vec<Agent>,
}

/// The values of `hsa_agent_info_t` that are asked for. No answer is longer than 64 bytes.
#[derive(Clone, Copy)]
#[repr(u32)]
enum AgentInfo {
    Name = 0,
    DeviceType = 17,
    BusDeviceFunction = 0xA006,
    ProductName = 0xA009,
    PciDomain = 0xA00F,
}

/// The values of `hsa_amd_memory_pool_info_t` that are asked for. No answer is longer than 8 bytes.
#[derive(Clone, Copy)]
#[repr(u32)]
enum PoolInfo {
    Segment = 0,
    GlobalFlags = 1,
    Size = 2,
}

/// `hsa_amd_pointer_info_t` as far as its owner.
#[derive(Default)]
#[repr(C)]
struct PointerInfo {
    /// How much of the struct ROCr may write.
    size: u32,
    kind: u32,
    agent_base_address: usize,
    host_base_address: usize,
    size_in_bytes: usize,
    user_data: usize,
    agent_owner: u64,
}

type Collect = extern "C" fn(u64, &mut Vec<u64>) -> c_int;

extern "C" fn collect(handle: u64, handles: &mut Vec<u64>) -> c_int {
    handles.push(handle);
    0
}

impl Agents {
    /// Starts ROCr.
    pub fn start() -> Result<Self, String> {
        const CPU: u64 = 0;
        const GPU: u64 = 1;
        let mut handles = Vec::new();
        // SAFETY: these are the C signatures, and `handles` outlives the iteration.
        unsafe {
            call!(hsa_init())?;
            call!(hsa_iterate_agents(collect => Collect, &mut handles => &mut Vec<u64>))?;
        }
        let of_type = |wanted: u64| {
            let agents = handles.iter().copied().map(Agent);
            (agents.filter(|agent| agent.number(AgentInfo::DeviceType) == wanted)).collect()
        };
        let (cpus, gpus) = (of_type(CPU), of_type(GPU));
        Ok(Self { cpus, gpus })
    }

    /// The place in `gpus` of the GPU whose memory this is.
    pub(super) fn gpu_owning(&self, pointer: Pointer) -> Result<Option<usize>, String> {
        let mut info = PointerInfo {
            size: size_of::<PointerInfo>() as u32,
            ..PointerInfo::default()
        };
        let none: Pointer = ptr::null_mut();
        // SAFETY: this is the C signature. ROCr only looks `pointer` up, and writes no more than
        // `info.size` bytes.
        unsafe {
            call!(hsa_amd_pointer_info(
                pointer => Pointer, &mut info => &mut PointerInfo,
                none => Pointer, none => Pointer, none => Pointer,
            ))?;
        }
        Ok(self.gpus.iter().position(|gpu| gpu.0 == info.agent_owner))
    }
}

impl Agent {
    /// The answer stays zero if this ROCr does not know the attribute.
    fn attribute(self, id: AgentInfo) -> [u64; 8] {
        let mut value = [0; 8];
        // SAFETY: this is the C signature, and `value` has room for any `AgentInfo`.
        let _ = unsafe {
            call!(hsa_agent_get_info(self => Agent, id => AgentInfo, &mut value => &mut [u64; 8]))
        };
        value
    }

    fn number(self, id: AgentInfo) -> u64 {
        self.attribute(id)[0]
    }

    fn text(self, id: AgentInfo) -> String {
        let bytes = self.attribute(id).map(u64::to_ne_bytes).concat();
        let text = CStr::from_bytes_until_nul(&bytes).unwrap_or_default();
        text.to_string_lossy().trim().to_owned()
    }

    pub fn architecture(self) -> String {
        self.text(AgentInfo::Name)
    }

    pub fn product(self) -> String {
        self.text(AgentInfo::ProductName)
    }

    pub fn pci_address(self) -> String {
        let domain = self.number(AgentInfo::PciDomain);
        let id = self.number(AgentInfo::BusDeviceFunction);
        let (bus, device, function) = (id >> 8, (id >> 3) & 0x1f, id & 7);
        format!("{domain:04x}:{bus:02x}:{device:02x}.{function}")
    }

    /// The coarse-grained pool, which is where OpenMP runtimes allocate device memory.
    pub fn device_pool(self) -> Result<Pool, String> {
        const GLOBAL_SEGMENT: u64 = 0;
        const COARSE_GRAINED: u64 = 4;
        let mut handles = Vec::new();
        // SAFETY: this is the C signature, and `handles` outlives the iteration.
        unsafe {
            call!(hsa_amd_agent_iterate_memory_pools(
                self => Agent, collect => Collect, &mut handles => &mut Vec<u64>
            ))?;
        }
        (handles.into_iter().map(Pool))
            .filter(|pool| pool.number(PoolInfo::Segment) == GLOBAL_SEGMENT)
            .find(|pool| pool.number(PoolInfo::GlobalFlags) & COARSE_GRAINED != 0)
            .ok_or_else(|| "the GPU has no pool of device memory".into())
    }

    pub fn can_reach(self, pool: Pool) -> bool {
        const ACCESS: u32 = 0;
        const NEVER_ALLOWED: u32 = 0;
        let mut access = NEVER_ALLOWED;
        // SAFETY: this is the C signature, and the access is a 32-bit enumeration.
        let _ = unsafe {
            call!(hsa_amd_agent_memory_pool_get_info(
                self => Agent, pool => Pool, ACCESS => u32, &mut access => &mut u32
            ))
        };
        access != NEVER_ALLOWED
    }
}

impl Pool {
    fn number(self, id: PoolInfo) -> u64 {
        let mut value = 0;
        // SAFETY: this is the C signature, and `value` has room for any `PoolInfo`.
        let _ = unsafe {
            call!(hsa_amd_memory_pool_get_info(self => Pool, id => PoolInfo, &mut value => &mut u64))
        };
        value
    }

    pub fn size(self) -> u64 {
        self.number(PoolInfo::Size)
    }

    /// Allocates as LLVM's runtime does: from the pool, and open to each GPU that can reach it.
    pub(super) fn allocate(self, size: usize, gpus: &[Agent]) -> Result<Pointer, String> {
        let peers: Vec<_> = gpus.iter().copied().filter(|g| g.can_reach(self)).collect();
        let mut block = ptr::null_mut();
        // SAFETY: these are the C signatures, and `peers` holds as many agents as is said.
        unsafe {
            call!(hsa_amd_memory_pool_allocate(
                self => Pool, size => usize, 0 => u32, &mut block => &mut Pointer
            ))?;
            call!(hsa_amd_agents_allow_access(
                peers.len() as u32 => u32, peers.as_ptr() => *const Agent,
                ptr::null() => *const u32, block => Pointer,
            ))?;
        }
        Ok(block)
    }
}
