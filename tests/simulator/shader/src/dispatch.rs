//! A kernel's grid: starting its workgroups, and giving their waves turns.

use std::collections::VecDeque;
use std::mem;

use crate::bus::Bus;
use crate::code::{Code, Encoding, Machine};
use crate::vector::Latches;
use crate::wave::{EXEC, LANES, State, Wave, join};
use crate::{Error, Launch, Memory, Progress, access};

/// Instructions that a wave runs before the next has its turn.
const SLICE: u64 = 4096;
/// What a sleep counts as, so that a waiting kernel hands control back soon.
const SLEEP_COST: u64 = SLICE;
/// A workgroup that has run this long may be waiting for a later one, so another is started.
const PATIENCE: u64 = 64 * SLICE;
const RESIDENT_GROUPS: usize = 64;

const MAX_GROUP_ITEMS: u64 = 1024;
const MAX_LDS_BYTES: usize = 64 << 10;
const LDS_GRANULE: usize = 512;

/// What outlives a dispatch: decoded code, and register files to use again.
#[derive(Default)]
pub struct Core {
    code: Code,
    spare: Vec<Group>,
}

impl Core {
    pub fn new() -> Self {
        Self::default()
    }

    /// Drops decoded code. Call it whenever memory that held code may have changed.
    pub fn forget_code(&mut self) {
        self.code = Code::default();
    }
}

#[derive(Default)]
struct Group {
    /// Those beyond the workgroup's size stay ended.
    waves: Vec<Wave>,
    lds: Vec<u8>,
    executed: u64,
}

impl Group {
    /// Gives each wave one turn, and returns what that cost.
    fn run_round(&mut self, code: &mut Code, machine: &mut Machine) -> Result<u64, Error> {
        let mut cost = 0;
        mem::swap(&mut self.lds, &mut machine.bus.lds);
        for wave in &mut self.waves {
            cost += code.run(wave, machine, SLICE)?;
            if wave.state == State::Sleeping {
                wave.state = State::Ready;
                cost += SLEEP_COST;
            }
        }
        mem::swap(&mut self.lds, &mut machine.bus.lds);
        if self.waves.iter().all(|wave| wave.state != State::Ready) {
            for wave in self
                .waves
                .iter_mut()
                .filter(|wave| wave.state == State::AtBarrier)
            {
                wave.state = State::Ready;
            }
        }
        Ok(cost)
    }

    fn has_ended(&self) -> bool {
        self.waves.iter().all(|wave| wave.state == State::Ended)
    }
}

/// What the packet and the kernel descriptor say about how waves start.
struct Kernel {
    entry: u64,
    group_size: [u32; 3],
    grid_size: [u32; 3],
    lds_bytes: usize,
    user_sgprs: Vec<u32>,
    /// `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2`.
    resources: Encoding,
}

impl Kernel {
    fn read(launch: &Launch, bus: &mut Bus) -> Result<Self, Error> {
        let packet =
            |offset: usize| u32::from_le_bytes(std::array::from_fn(|i| launch.packet[offset + i]));
        let object = join(packet(32), packet(36));
        let mut descriptor = |offset| bus.fetch(object.wrapping_add(offset));
        let entry = object.wrapping_add(join(descriptor(16)?, descriptor(20)?));
        let resources = Encoding(join(descriptor(48)?, descriptor(52)?));
        let wanted = descriptor(56)?;

        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let offered: [&[u32]; 7] = [
            &access::PRIVATE_BUFFER,
            &halves(launch.packet_address),
            &halves(launch.queue_address),
            &[packet(40), packet(44)], // kernel arguments
            &halves(launch.dispatch_id),
            &[0, packet(24)], // flat scratch base and size
            &[packet(24)],    // private segment size
        ];
        let mut user_sgprs: Vec<u32> = (0..offered.len())
            .filter(|bit| wanted >> bit & 1 != 0)
            .flat_map(|bit| offered[bit])
            .copied()
            .collect();
        user_sgprs.resize(resources.field(33, 5), 0);

        let group_size = [packet(4) & 0xffff, packet(4) >> 16, packet(8) & 0xffff];
        let lds_bytes = (packet(28) as usize).next_multiple_of(LDS_GRANULE);
        if !(1..=MAX_GROUP_ITEMS).contains(&group_size.map(u64::from).iter().product()) {
            return Err(Error::Trap(format!(
                "invalid workgroup size {group_size:?}"
            )));
        }
        if lds_bytes > MAX_LDS_BYTES {
            return Err(Error::Trap(format!(
                "{lds_bytes} bytes of LDS is more than there is"
            )));
        }
        Ok(Self {
            entry,
            group_size,
            grid_size: [packet(12), packet(16), packet(20)],
            lds_bytes,
            user_sgprs,
            resources,
        })
    }

    /// The workgroup that follows `id`.
    fn after(&self, mut id: [u32; 3]) -> Option<[u32; 3]> {
        for axis in 0..3 {
            id[axis] += 1;
            if id[axis] < self.grid_size[axis].div_ceil(self.group_size[axis]) {
                return Some(id);
            }
            id[axis] = 0;
        }
        None
    }

    fn start_group(&self, group: &mut Group, id: [u32; 3]) {
        // The last workgroup along an axis may be partial.
        let size: [u32; 3] = std::array::from_fn(|axis| {
            self.group_size[axis].min(self.grid_size[axis] - id[axis] * self.group_size[axis])
        });
        let items = size.iter().product::<u32>() as usize;
        let waves = items.div_ceil(LANES);
        if group.waves.len() < waves {
            group.waves.resize_with(waves, Wave::new);
        }
        group.lds.resize(self.lds_bytes, 0);
        group.executed = 0;
        for (index, wave) in group.waves[..waves].iter_mut().enumerate() {
            let first = index * LANES;
            wave.pc = self.entry;
            wave.state = State::Ready;
            wave.indexing = false;
            wave.mode = self.resources.field(12, 8) as u32;
            wave.set_pair(EXEC, u64::MAX >> (LANES - LANES.min(items - first)));
            let group_info = u32::from(index == 0) << 31 | waves as u32;
            self.set_sgprs(wave, [id[0], id[1], id[2], group_info]);
            set_item_ids(wave, first as u32, size);
        }
    }

    fn set_sgprs(&self, wave: &mut Wave, system: [u32; 4]) {
        let mut next = self.user_sgprs.len();
        wave.sgpr[..next].copy_from_slice(&self.user_sgprs);
        for (enable, value) in (39..).zip(system) {
            if self.resources.bit(enable) {
                wave.sgpr[next] = value;
                next += 1;
            }
        }
        // The wave's offset into scratch: each has a private memory of its own.
        wave.sgpr[next] = 0;
    }
}

fn set_item_ids(wave: &mut Wave, first: u32, [width, height, depth]: [u32; 3]) {
    let id = |axis, item: u32| match axis {
        0 => item % width,
        1 => item / width % height,
        _ => item / (width * height),
    };
    if height == 1 && depth == 1 {
        wave.vgpr[0] = std::array::from_fn(|lane| first + lane as u32);
        wave.vgpr[1..3].fill([0; LANES]);
    } else {
        for axis in 0..3 {
            wave.vgpr[axis] = std::array::from_fn(|lane| id(axis, first + lane as u32));
        }
    }
}

/// A kernel in flight.
pub struct Dispatch {
    kernel: Kernel,
    next_group: Option<[u32; 3]>,
    resident: VecDeque<Group>,
    traffic: [u64; 2],
}

impl Dispatch {
    pub fn new(launch: &Launch, memory: &mut dyn Memory) -> Result<Self, Error> {
        let kernel = Kernel::read(launch, &mut Bus::new(memory))?;
        let next_group = (!kernel.grid_size.contains(&0)).then_some([0; 3]);
        Ok(Self {
            kernel,
            next_group,
            resident: VecDeque::new(),
            traffic: [0; 2],
        })
    }

    /// Runs about `budget` instructions. After an error the dispatch cannot go on.
    pub fn run(
        &mut self,
        core: &mut Core,
        memory: &mut dyn Memory,
        budget: u64,
    ) -> Result<Progress, Error> {
        let mut machine = Machine {
            bus: Bus::new(memory),
            latches: Latches::new(),
        };
        machine.bus.traffic = self.traffic;
        let progress = self.schedule(core, &mut machine, budget);
        self.traffic = machine.bus.traffic;
        progress
    }

    fn schedule(
        &mut self,
        core: &mut Core,
        machine: &mut Machine,
        budget: u64,
    ) -> Result<Progress, Error> {
        let mut spent = 0;
        loop {
            self.admit_group(core);
            let Some(mut group) = self.resident.pop_front() else {
                return Ok(Progress::Done);
            };
            let cost = group.run_round(&mut core.code, machine)?;
            group.executed += cost;
            spent += cost;
            if group.has_ended() {
                core.spare.push(group);
            } else {
                self.resident.push_back(group);
            }
            if spent >= budget && (self.next_group.is_some() || !self.resident.is_empty()) {
                return Ok(Progress::Running);
            }
        }
    }

    /// Keeps few workgroups resident, so that their registers stay in the host's cache.
    fn admit_group(&mut self, core: &mut Core) {
        if let Some(id) = self.next_group
            && self.resident.len() < RESIDENT_GROUPS
            && self.resident.iter().all(|group| group.executed >= PATIENCE)
        {
            let mut group = core.spare.pop().unwrap_or_default();
            self.kernel.start_group(&mut group, id);
            self.resident.push_back(group);
            self.next_group = self.kernel.after(id);
        }
    }

    /// Bytes of global memory read so far, kernel arguments included.
    pub fn bytes_read(&self) -> u64 {
        self.traffic[0]
    }

    /// Bytes of global memory written so far.
    pub fn bytes_written(&self) -> u64 {
        self.traffic[1]
    }
}
