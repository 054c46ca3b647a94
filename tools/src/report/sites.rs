//! The program's HIP calls on OpenMP memory, by the place that makes them. `omphip report` looks
//! each site up in the support table, so a site records all that the outcome depends on.

use super::stack;
use omp_interop::base::ids::{Address, Gpu, Place};
use omp_interop::base::messages::say_once;
use omp_interop::base::published::Published;
use omp_interop::base::system::KeepErrno;
use omp_interop::base::thread;
use omp_interop::blocks::REGISTRY;
use omp_interop::hip::{self, operand::Operand};
use omp_interop::rocr;
use omphip_common::report::{CallSite, Frame, Memory, Report};
use std::collections::BTreeMap;

const MOST_SITES: usize = 1000;

/// HIP's major and minor version, once a call has been noted.
static HIP_VERSION: Published<Option<String>> = Published::new();

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    name: &'static str,
    memory: Vec<Memory>,
    large_bar: Option<bool>,
    called_at: Option<Frame>,
}

pub struct Call {
    site: Site,
    bytes: u64,
}

impl Call {
    /// `None` unless an operand is OpenMP's.
    pub fn on_openmp_memory(name: &'static str, operands: &[Operand]) -> Option<Self> {
        let _errno = KeepErrno::new();
        let innermost_frame = || stack::capture().frames.first().cloned();
        let pointers = || operands.iter().filter(|operand| !operand.address.is_null());
        let first_block = pointers().find_map(|operand| REGISTRY.find(operand.address))?;
        let gpu = match first_block.place {
            Place::Gpu(gpu) => Some(gpu),
            Place::Host => None,
        };
        let topology = rocr::running().map(|rocr| &rocr.topology);
        // A batch has many pairs of operands. Its first pair stands for the kind of memory.
        let memory = pointers()
            .take(2)
            .map(|operand| memory_at(operand.address, gpu));
        let bytes_of_pair = |pair: &[Operand]| {
            let extents = pair.iter().filter(|operand| !operand.address.is_null());
            extents.map(|operand| operand.extent() as u64).min()
        };
        let called_at = innermost_frame();
        // The shim turns a copy to a `declare target` variable into a plain one.
        let symbol_call = thread::with(|thread| thread.stands_in_for.get());
        // The program's own call follows, so this one does not change what HIP's last error is.
        HIP_VERSION.get_or_init(|| {
            hip::ffi::major_and_minor().map(|(major, minor)| format!("{major}.{minor}"))
        });
        Some(Self {
            site: Site {
                name: symbol_call.unwrap_or(name),
                memory: memory.collect(),
                large_bar: gpu.and_then(|gpu| topology?.has_large_bar(gpu)),
                called_at,
            },
            bytes: operands
                .chunks(2)
                .filter_map(bytes_of_pair)
                .fold(0, u64::saturating_add),
        })
    }
}

/// ROCr is asked about memory that is not OpenMP's, because a question to HIP would change the
/// thread's last error.
fn memory_at(address: Address, first_gpu: Option<Gpu>) -> Memory {
    match REGISTRY.find(address).map(|block| block.place) {
        Some(Place::Gpu(gpu)) if first_gpu.is_none_or(|first| first == gpu) => Memory::Openmp,
        Some(Place::Gpu(_)) => Memory::OpenmpPeer,
        Some(Place::Host) => Memory::Pinned,
        None => match rocr::running().and_then(|rocr| rocr.topology.place_at(address)) {
            Some(Place::Gpu(_)) => Memory::Device,
            Some(Place::Host) => Memory::Pinned,
            None => Memory::Pageable,
        },
    }
}

#[derive(Default)]
struct Sums {
    calls: u64,
    bytes: u64,
}

#[derive(Default)]
pub struct Sites {
    sums: BTreeMap<Site, Sums>,
}

impl Sites {
    pub fn add(&mut self, call: Call) {
        if self.sums.len() == MOST_SITES && !self.sums.contains_key(&call.site) {
            return say_once!("more than {MOST_SITES} call sites; the report leaves the rest out");
        }
        let sums = self.sums.entry(call.site).or_default();
        sums.calls += 1;
        sums.bytes = sums.bytes.saturating_add(call.bytes);
    }

    pub fn fill_in(&self, report: &mut Report) {
        report.hip_version = HIP_VERSION.get().cloned().flatten();
        let sites = self.sums.iter().map(|(site, sums)| CallSite {
            call: site.name.into(),
            memory: site.memory.clone(),
            large_bar: site.large_bar,
            directed: None,
            called_at: site.called_at.clone(),
            calls: sums.calls,
            bytes: sums.bytes,
        });
        report.sites = sites.collect();
    }
}
