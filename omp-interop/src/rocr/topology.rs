//! The GPUs, and which memory pool belongs to which.

use super::ffi::{self, Collect, Handle, HsaStatus, collect, function};
use crate::base::ids::{Address, Gpu, PciSlot, Place};
use crate::loader::LazySymbol;

pub struct GpuInfo {
    pub agent: Handle,
    pub slot: PciSlot,
    /// The coarse-grained pool, in which OpenMP runtimes allocate.
    pub device_pool: Option<Handle>,
    /// Whether the CPU can reach all of its memory.
    pub has_large_bar: bool,
}

/// What ROCr knows of the memory at an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// With its base and size, if it was allocated in this process.
    In(Place, Option<(Address, usize)>),
    /// Ordinary host memory that has been locked from this address on.
    Locked(Address),
    Unknown,
}

impl GpuInfo {
    /// The VRAM that no process has taken. ROCr 5.2 cannot tell.
    pub fn free_memory(&self) -> Option<usize> {
        const MEMORY_AVAILABLE: u32 = 0xa015;
        // SAFETY: the attribute is a 64-bit number.
        unsafe { ffi::info::<usize>(&AGENT_INFO, self.agent, MEMORY_AVAILABLE) }
    }
}

pub static AGENT_INFO: LazySymbol = function(c"hsa_agent_get_info");
pub static POOL_INFO: LazySymbol = function(c"hsa_amd_memory_pool_get_info");

const POOL_FLAGS: u32 = 1;

#[derive(Default)]
pub struct Topology {
    pub gpus: Vec<GpuInfo>,
    pools: Vec<(Handle, Place)>,
}

impl Topology {
    /// Where a pool's memory is. `None` for pools that hold no data of the program's, such as
    /// kernel arguments.
    pub fn place_of(&self, pool: Handle) -> Option<Place> {
        // The GPUs' come last.
        let found = self.pools.iter().rfind(|&&(handle, _)| handle == pool);
        found.map(|&(_, place)| place)
    }

    /// A pool whose memory is in `place`.
    pub fn pool_in(&self, place: Place) -> Option<Handle> {
        let found = self.pools.iter().find(|&&(_, there)| there == place);
        found.map(|&(pool, _)| pool)
    }

    pub fn has_large_bar(&self, gpu: Gpu) -> Option<bool> {
        Some(self.gpu(gpu)?.has_large_bar)
    }

    pub fn memory_at(&self, address: Address) -> Memory {
        const ALLOCATED: u32 = 1;
        const LOCKED: u32 = 2;
        match ffi::allocation_at(address).filter(|info| info.kind != 0) {
            Some(info) if info.kind == LOCKED => Memory::Locked(info.host_base),
            Some(info) => Memory::In(
                self.gpu_of(info.owner).map_or(Place::Host, Place::Gpu),
                (info.kind == ALLOCATED).then_some((info.base, info.bytes)),
            ),
            None => Memory::Unknown,
        }
    }

    /// Where the memory at `address` is. `None` for ordinary host memory, which ROCr does not know.
    pub fn place_at(&self, address: Address) -> Option<Place> {
        match self.memory_at(address) {
            Memory::In(place, _) => Some(place),
            Memory::Locked(_) => Some(Place::Host),
            Memory::Unknown => None,
        }
    }

    pub fn gpu_of(&self, agent: Handle) -> Option<Gpu> {
        let index = self.gpus.iter().position(|gpu| gpu.agent == agent)?;
        Some(Gpu(index as u16))
    }

    pub fn gpu(&self, gpu: Gpu) -> Option<&GpuInfo> {
        self.gpus.get(usize::from(gpu.0))
    }
}

/// Reads the topology of a ROCr that has just started: handles differ from one start to the next.
pub fn read() -> Option<Topology> {
    const DEVICE_KIND: u32 = 17;
    const CPU: u32 = 0;
    const GPU: u32 = 1;
    const PCI_ADDRESS: u32 = 0xa006;
    const PCI_DOMAIN: u32 = 0xa00f;
    static AGENTS: LazySymbol = function(c"hsa_iterate_agents");

    let mut agents = Vec::new();
    // SAFETY: this is the function's type.
    unsafe {
        AGENTS.get::<unsafe extern "C" fn(Collect, _) -> HsaStatus>()?(collect, &raw mut agents)
    };
    let (mut topology, mut first_cpu) = (Topology::default(), None);
    for agent in agents {
        // SAFETY: each attribute asked for is a 32-bit number.
        let number = |attribute| unsafe { ffi::info::<u32>(&AGENT_INFO, agent, attribute) };
        let place = match number(DEVICE_KIND)? {
            CPU => Place::Host,
            GPU => Place::Gpu(Gpu(topology.gpus.len() as u16)),
            _ => continue,
        };
        first_cpu = first_cpu.or((place == Place::Host).then_some(agent));
        let pools = data_pools(agent)?;
        (topology.pools).extend(pools.iter().map(|&pool| (pool, place)));
        if place != Place::Host {
            let address = number(PCI_ADDRESS)?;
            let slot = PciSlot {
                domain: number(PCI_DOMAIN)?,
                bus: address >> 8 & 0xff,
                device: address >> 3 & 0x1f,
            };
            let reach = first_cpu.zip(pools.first());
            topology.gpus.push(GpuInfo {
                agent,
                slot,
                device_pool: pools.iter().copied().find(|&pool| is_coarse_grained(pool)),
                has_large_bar: reach.is_none_or(|(cpu, &pool)| can_reach(cpu, pool)),
            });
        }
    }
    Some(topology)
}

fn is_coarse_grained(pool: Handle) -> bool {
    // SAFETY: the attribute is a 32-bit number.
    unsafe { ffi::info::<u32>(&POOL_INFO, pool, POOL_FLAGS) }.is_some_and(|flags| flags & 4 != 0)
}

/// In doubt it can.
pub fn can_reach(agent: Handle, pool: Handle) -> bool {
    const ACCESS: u32 = 0;
    const NEVER_ALLOWED: u32 = 0;
    static INFO: LazySymbol = function(c"hsa_amd_agent_memory_pool_get_info");
    let mut access = !NEVER_ALLOWED;
    // SAFETY: this is the function's type, and the access is a 32-bit enumeration.
    unsafe {
        let get = INFO.get::<unsafe extern "C" fn(Handle, Handle, u32, *mut u32) -> HsaStatus>();
        get.map(|get| get(agent, pool, ACCESS, &raw mut access));
    }
    access != NEVER_ALLOWED
}

/// The pools of `agent` in which a program's data can lie.
fn data_pools(agent: Handle) -> Option<Vec<Handle>> {
    const SEGMENT: u32 = 0;
    const GLOBAL: u32 = 0;
    const KERNEL_ARGUMENTS: u32 = 1;
    static POOLS: LazySymbol = function(c"hsa_amd_agent_iterate_memory_pools");

    let mut pools = Vec::new();
    // SAFETY: these are the types of the function and of the attributes.
    unsafe {
        let iterate = POOLS.get::<unsafe extern "C" fn(Handle, Collect, _) -> HsaStatus>()?;
        iterate(agent, collect, &raw mut pools);
        let describe = |pool| {
            let holds_data = ffi::info::<u32>(&POOL_INFO, pool, SEGMENT)? == GLOBAL
                && ffi::info::<u32>(&POOL_INFO, pool, POOL_FLAGS)? & KERNEL_ARGUMENTS == 0;
            holds_data.then_some(pool)
        };
        Some(pools.into_iter().filter_map(describe).collect())
    }
}
