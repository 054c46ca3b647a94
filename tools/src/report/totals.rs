//! The sums of the run report.

use super::own_memory::Purpose;
use omp_interop::base::ids::{Address, Gpu, Place, Runtime};
use omp_interop::blocks::Block;
use omphip_common::report::{Amount, Calls, Device, Report};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Usage {
    live_bytes: [usize; Runtime::COUNT],
    /// The part of `live_bytes` that is the runtimes' own.
    own_bytes: usize,
    peak_bytes: usize,
    program_peak_bytes: usize,
    /// LLVM's heap, while it lives.
    heap: Option<Address>,
}

impl Usage {
    fn note_peaks(&mut self) {
        let live: usize = self.live_bytes.iter().sum();
        self.peak_bytes = self.peak_bytes.max(live);
        self.program_peak_bytes =
            (self.program_peak_bytes).max(live.saturating_sub(self.own_bytes));
    }
}

#[derive(Default)]
pub struct Totals {
    seen: Amount,
    runtime_own: Amount,
    pub adopted: Amount,
    /// The live blocks that count as the runtimes' own.
    own_blocks: BTreeSet<Address>,
    usage: BTreeMap<Gpu, Usage>,
    calls: BTreeMap<&'static str, Calls>,
}

impl Totals {
    fn usage_of(&mut self, block: &Block) -> Option<&mut Usage> {
        match block.place {
            Place::Gpu(gpu) => Some(self.usage.entry(gpu).or_default()),
            Place::Host => None,
        }
    }

    pub fn seen(&mut self, block: &Block, purpose: Purpose) {
        let mut is_own = purpose == Purpose::Runtime;
        if let Some(usage) = self.usage_of(block) {
            if purpose == Purpose::HeapUnlessSecond && usage.heap.is_none() {
                (usage.heap, is_own) = (Some(block.base), true);
            }
            usage.live_bytes[block.runtime.index()] += block.size;
            usage.own_bytes += if is_own { block.size } else { 0 };
            usage.note_peaks();
        }
        self.seen.add_block(block.size as u64);
        if is_own {
            self.runtime_own.add_block(block.size as u64);
            self.own_blocks.insert(block.base);
        }
    }

    pub fn freed(&mut self, block: &Block) {
        self.stop_counting_as_own(block);
        if let Some(usage) = self.usage_of(block) {
            let live = &mut usage.live_bytes[block.runtime.index()];
            *live = live.saturating_sub(block.size);
        }
    }

    /// Tells whether the block did count as the runtime's own.
    fn stop_counting_as_own(&mut self, block: &Block) -> bool {
        let was_own = self.own_blocks.remove(&block.base);
        if was_own && let Some(usage) = self.usage_of(block) {
            usage.own_bytes = usage.own_bytes.saturating_sub(block.size);
            usage.heap.take_if(|heap| *heap == block.base);
        }
        was_own
    }

    /// `blocks` are the blocks of OpenMP's that the call names.
    pub fn call(&mut self, name: &'static str, blocks: &[Block]) {
        self.calls.entry(name).or_default().total += 1;
        if !blocks.is_empty() {
            self.uses(name, blocks);
        }
    }

    /// The same, once a launch has shown what its kernels are given.
    pub fn uses(&mut self, name: &'static str, blocks: &[Block]) {
        self.calls.entry(name).or_default().on_openmp += 1;
        for block in blocks {
            if self.stop_counting_as_own(block) {
                let own = &mut self.runtime_own;
                own.blocks = own.blocks.saturating_sub(1);
                own.bytes = own.bytes.saturating_sub(block.size as u64);
                self.usage_of(block).map(Usage::note_peaks);
            }
        }
    }

    pub fn program_blocks(&self) -> u64 {
        self.seen.blocks - self.runtime_own.blocks
    }

    pub fn all_calls(&self) -> u64 {
        self.calls.values().map(|calls| calls.total).sum()
    }

    pub fn gpus_in_use(&self) -> Vec<(Runtime, Gpu)> {
        let users = self.usage.iter().flat_map(|(&gpu, usage)| {
            let has_blocks = |runtime: &Runtime| usage.live_bytes[runtime.index()] > 0;
            Runtime::all()
                .filter(has_blocks)
                .map(move |runtime| (runtime, gpu))
        });
        users.collect()
    }

    pub fn fill_in(&self, report: &mut Report) {
        let in_use = self.usage.iter().filter(|(_, usage)| usage.peak_bytes > 0);
        let devices = in_use.map(|(gpu, usage)| Device {
            device: gpu.0.into(),
            peak_bytes: usage.peak_bytes as u64,
            program_peak_bytes: Some(usage.program_peak_bytes as u64),
        });
        report.devices = devices.collect();
        (report.seen, report.adopted) = (self.seen, self.adopted);
        report.runtime_own = Some(self.runtime_own);
        report.calls = (self.calls.iter())
            .map(|(&name, calls)| (name.into(), *calls))
            .collect();
    }
}
