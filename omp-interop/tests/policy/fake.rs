//! A HIP that keeps pools as the real one does, and whose faults a test can choose.

use omp_interop::base::ids::{Address, Gpu, HipDevice, Place, Runtime};
use omp_interop::base::settings::Async;
use omp_interop::base::thread::Request;
use omp_interop::blocks::index::Index;
use omp_interop::blocks::registry::{Registry, State};
use omp_interop::blocks::{Block, Change, Life, Outcome, Source};
use omp_interop::engine::adopt::{Failure, take_offer};
use omp_interop::engine::completion::Surroundings;
use omp_interop::engine::records::Records;
use omp_interop::engine::runtimes::{Engine, Runtimes};
use omp_interop::hip::operand::{Operand, Role};
use omp_interop::hip::past::{End, Past};
use omp_interop::hip::{Status, Stream};
use std::cell::{Cell, RefCell};
use std::sync::{Condvar, Mutex};

const ROOT: usize = 256;
pub const GPU: Place = Place::Gpu(Gpu(0));
pub const HIPS_OWN: Address = Address(0x9000_0000);

pub fn stream(handle: usize) -> Stream {
    // SAFETY: no test gives it to a real HIP.
    unsafe { Stream::new(Address(handle)) }
}

pub fn block(base: usize, place: Place) -> Block {
    Block {
        base: Address(base),
        size: 1 << 20,
        place,
        runtime: Runtime::LLVM,
        source: Source::Pool(1),
        life: Life::NEW,
    }
}

pub struct Fake {
    pub registry: Registry<ROOT>,
    records: Mutex<Records<Vec<Address>>>,
    pub hip: Hip,
}

#[derive(Default)]
pub struct Hip {
    pub allocation_fails_with: Cell<Option<Status>>,
    pub asks_for_another_size: Cell<bool>,
    pub is_capturing: Cell<bool>,
    pub barrier_is_held: Cell<bool>,
    /// A command still names the memory, so HIP drops its record but does not free it.
    pub holds_memory: Cell<bool>,
    pub is_observed: Cell<bool>,
    /// OpenMP frees this block while HIP allocates.
    pub freed_meanwhile: Cell<Option<Address>>,
    pub streams_made: Cell<usize>,
    pub barriers: Cell<usize>,
    pub records: RefCell<Vec<Address>>,
    pub given_back: RefCell<Vec<Address>>,
    freed: RefCell<Vec<Address>>,
}

impl Fake {
    pub fn with_blocks(bases: &[usize]) -> Self {
        let index = &*Box::leak(Box::<Index<ROOT>>::default());
        let registry = Registry::new(index, Mutex::new(State::new()), Condvar::new(), 0.into());
        registry.start(Box::leak(Box::default()));
        for &base in bases {
            // SAFETY: nothing is given back to a real ROCr.
            assert!(unsafe { registry.add(block(base, GPU)) });
        }
        let (records, hip) = Default::default();
        Self {
            registry,
            records,
            hip,
        }
    }

    pub fn engine(&self) -> Engine<'_, Self, ROOT> {
        Engine {
            registry: &self.registry,
            records: &self.records,
            runtimes: self,
        }
    }
}

impl Runtimes for Fake {
    type Pool = Vec<Address>;

    fn home_of(&self, place: Place) -> Result<(HipDevice, Place), Failure> {
        Ok((HipDevice(0), place))
    }

    fn recording(&self, _: Place) -> Option<HipDevice> {
        Some(HipDevice(0))
    }

    fn new_pool(&self, _: HipDevice) -> Result<Self::Pool, Status> {
        Ok(Vec::new())
    }

    fn allocate(&self, pool: &mut Self::Pool, size: usize, _: Stream) -> Result<Address, Status> {
        self.hip.allocation_fails_with.get().map_or(Ok(()), Err)?;
        if let Some(base) = self.hip.freed_meanwhile.take() {
            self.registry.apply(base, Change::OmpFree).unwrap();
        }
        let size = size + usize::from(self.hip.asks_for_another_size.get());
        let base = self.hip.freed.borrow_mut().pop().unwrap_or_else(|| {
            let base = take_offer(&self.registry, Request { place: GPU, size }).unwrap_or(HIPS_OWN);
            self.hip.records.borrow_mut().push(base);
            base
        });
        pool.push(base);
        Ok(base)
    }

    fn free(&self, pool: &mut Self::Pool, base: Address, on: Stream) -> Result<(), Status> {
        assert_ne!(on, Stream::NULL);
        pool.remove(pool.iter().position(|&it| it == base).unwrap());
        self.hip.freed.borrow_mut().push(base);
        self.hip.barriers.update(|count| count + 1);
        Ok(())
    }

    fn trim(&self, _: &Self::Pool) -> bool {
        if self.hip.barrier_is_held.get() {
            return self.hip.freed.borrow().is_empty();
        }
        for base in self.hip.freed.take() {
            self.hip.records.borrow_mut().retain(|&it| it != base);
            if !self.hip.holds_memory.get()
                && let Some(it) = self.registry.apply(base, Change::HipFree)
            {
                self.give_back(it);
            }
        }
        true
    }

    fn new_stream(&self, _: HipDevice) -> Result<Stream, Status> {
        self.hip.streams_made.update(|count| count + 1);
        Ok(stream(0x500))
    }

    fn is_capturing(&self, _: Stream) -> bool {
        self.hip.is_capturing.get()
    }

    fn has_streams(&self) -> bool {
        false
    }

    fn forbids_frees(&self, _: HipDevice) -> bool {
        self.hip.is_capturing.get()
    }

    fn announce_free(&self, _: Address) -> bool {
        false
    }

    fn is_observed(&self) -> bool {
        self.hip.is_observed.get()
    }

    fn give_back(&self, block: Outcome) {
        (self.hip.given_back.borrow_mut()).extend(block.life.is_over().then_some(block.base));
    }
}

pub const BLOCK: Address = Address(0x10_0000);
pub const PAGEABLE: Address = Address(0x20_0000);
pub const PINNED: Address = Address(0x30_0000);
pub const VRAM: Address = Address(0x40_0000);
pub const NEVER_WAITING: usize = 0x700;

/// A mode, and a release of HIP.
pub struct World(pub Async, pub (i32, i32));

impl Surroundings for World {
    fn mode(&self) -> Async {
        self.0
    }

    fn past(&self) -> Past {
        Past::of(self.1, |_| None)
    }

    fn end(&self, operand: Operand, _: Option<Block>) -> End {
        match operand.address {
            BLOCK => End::Block {
                is_called_device: operand.role == Role::Device,
            },
            PAGEABLE => End::Pageable,
            PINNED => End::Pinned,
            _ => End::Device { is_remote: false },
        }
    }

    fn never_waits(&self, stream: Stream) -> bool {
        stream.handle().0 == NEVER_WAITING
    }
}
