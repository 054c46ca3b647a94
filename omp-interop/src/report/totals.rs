//! The sums of the run report.

use crate::base::ids::{Gpu, Place, Runtime};
use crate::blocks::Block;
use omphip_common::report::{Amount, Calls, Device, Report};
use std::collections::BTreeMap;
use std::time::SystemTime;

#[derive(Default)]
struct Usage {
    live_bytes: [usize; Runtime::COUNT],
    peak_bytes: usize,
}

#[derive(Default)]
pub struct Totals {
    /// When the first block or call came, in microseconds since 1970.
    pub started: Option<u64>,
    seen: Amount,
    pub adopted: Amount,
    usage: BTreeMap<Gpu, Usage>,
    calls: BTreeMap<&'static str, Calls>,
}

impl Totals {
    fn note_activity(&mut self) {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.started.get_or_insert_with(|| now().as_micros() as u64);
    }

    pub fn seen(&mut self, block: &Block) {
        self.note_activity();
        self.seen.add_block(block.size as u64);
        if let Place::Gpu(gpu) = block.place {
            let usage = self.usage.entry(gpu).or_default();
            usage.live_bytes[block.runtime.index()] += block.size;
            usage.peak_bytes = usage.peak_bytes.max(usage.live_bytes.iter().sum());
        }
    }

    pub fn freed(&mut self, block: &Block) {
        if let Place::Gpu(gpu) = block.place {
            let live = &mut self.usage.entry(gpu).or_default().live_bytes[block.runtime.index()];
            *live = live.saturating_sub(block.size);
        }
    }

    pub fn call(&mut self, name: &'static str, on_openmp: bool) {
        self.note_activity();
        let calls = self.calls.entry(name).or_default();
        calls.total += 1;
        calls.on_openmp += u64::from(on_openmp);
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
            ..Device::default()
        });
        (report.seen, report.adopted, report.devices) =
            (self.seen, self.adopted, devices.collect());
        report.calls = (self.calls.iter())
            .map(|(&name, calls)| (name.into(), *calls))
            .collect();
    }
}
