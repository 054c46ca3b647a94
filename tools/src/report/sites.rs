//! The program's calls by the place that makes them: how often, how many bytes, and how long.
//! `omphip report` looks up what a HIP call would have done without omphip, so its site records all
//! that the outcome depends on.

use super::spans::Span;
use super::stack::Stack;
use omp_interop::base::ids::{Address, Gpu, Place};
use omp_interop::base::messages::say_once;
use omp_interop::base::published::Published;
use omp_interop::blocks::REGISTRY;
use omp_interop::engine::ends;
use omp_interop::entry::zero_copy;
use omp_interop::hip::call::Decoded;
use omp_interop::hip::operand::{Operand, Role};
use omp_interop::hip::past::{self, End};
use omp_interop::{hip, rocr};
use omphip_common::report::{CallSite, Frame, Memory, Report, Time};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Stacks, of which many can end in one line.
const MOST_KEYS: usize = 1 << 14;
/// Rows of each table in the report.
const MOST_ROWS: usize = 1000;

/// HIP's major and minor version, once a call has been noted.
static HIP_VERSION: Published<Option<String>> = Published::new();

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    stack: usize,
    pub name: &'static str,
    /// For an MPI call that has buffers, whether any is a GPU's.
    pub is_on_device: Option<bool>,
    on_openmp: Option<OnOpenMp>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct OnOpenMp {
    memory: [Option<Memory>; 2],
    large_bar: Option<bool>,
    is_directed: bool,
    is_small: bool,
}

impl Key {
    pub fn new(name: &'static str, stack: &Arc<Stack>) -> Self {
        Self {
            stack: Arc::as_ptr(stack).addr(),
            name,
            is_on_device: None,
            on_openmp: None,
        }
    }
}

pub fn describe_hip_call(span: &mut Span, call: &Decoded<'_>) {
    let bytes_of_pair = |pair: &[Operand]| {
        let extents = pair.iter().filter(|operand| !operand.address.is_null());
        extents.map(|operand| operand.extent() as u64).min()
    };
    span.bytes = call
        .operands
        .chunks(2)
        .filter_map(bytes_of_pair)
        .fold(0, u64::saturating_add);
    span.stream = call.timing.stream();
    // A batch has many pairs of operands. Its first pair stands for the kind of memory.
    let mut pointers = call
        .operands
        .iter()
        .filter(|operand| !operand.address.is_null());
    let placed = |operand| (operand, place_of(operand));
    let pointers = [pointers.next().map(placed), pointers.next().map(placed)];
    let first = pointers
        .into_iter()
        .flatten()
        .find_map(|(operand, place)| Some((operand, place?)));
    if first.is_none() && !(zero_copy::is_on() && call.shape.is_some()) {
        return;
    }
    let gpu = first.and_then(|(_, place)| {
        if let Place::Gpu(gpu) = place {
            Some(gpu)
        } else {
            None
        }
    });
    let memory = pointers.map(|it| it.map(|(operand, place)| memory_of(operand, place, gpu)));
    if first.is_some() || memory.contains(&Some(Memory::Map)) {
        // The program's own call follows, so this one does not change what HIP's last error is.
        HIP_VERSION.get_or_init(|| {
            hip::ffi::major_and_minor().map(|(major, minor)| format!("{major}.{minor}"))
        });
        span.key.on_openmp = Some(OnOpenMp {
            memory,
            large_bar: gpu.and_then(|gpu| rocr::running()?.topology.has_large_bar(gpu)),
            is_directed: first.is_none_or(|(operand, _)| operand.role == Role::Device),
            is_small: span.bytes <= past::SMALL as u64,
        });
    }
}

fn place_of(operand: &Operand) -> Option<Place> {
    Some(REGISTRY.find(operand.address)?.place)
}

/// ROCr is asked about memory that is not OpenMP's, because a question to HIP would change the
/// thread's last error.
fn memory_of(operand: &Operand, place: Option<Place>, first_gpu: Option<Gpu>) -> Memory {
    match place {
        Some(Place::Gpu(gpu)) if first_gpu.is_none_or(|first| first == gpu) => Memory::Openmp,
        Some(Place::Gpu(_)) => Memory::OpenmpPeer,
        Some(Place::Host) => Memory::Pinned,
        None => match ends::recall(*operand).unwrap_or_else(|| ends::examine(*operand, None)) {
            End::Pinned => Memory::Pinned,
            End::Map if zero_copy::is_on() => Memory::Map,
            End::Map | End::Pageable => Memory::Pageable,
            End::Device { .. } | End::Block { .. } | End::Unreachable => Memory::Device,
        },
    }
}

pub fn is_on_a_gpu(address: Address) -> bool {
    matches!(
        rocr::running().and_then(|rocr| rocr.topology.place_at(address)),
        Some(Place::Gpu(_))
    )
}

struct Site {
    id: u32,
    stack: Arc<Stack>,
    pragma: Option<String>,
    sums: [u64; 4],
}

#[derive(Default)]
pub struct Sites(BTreeMap<Key, Site>);

impl Sites {
    /// Gives the site's number, and whether it is new.
    pub fn add(&mut self, span: &Span, length: u64) -> Option<(u32, bool)> {
        let count = self.0.len();
        if count == MOST_KEYS && !self.0.contains_key(&span.key) {
            say_once!(
                "more than {MOST_KEYS} call stacks; the report and the trace leave the rest out"
            );
            return None;
        }
        let site = self.0.entry(span.key).or_insert_with(|| Site {
            id: count as u32,
            stack: span.stack.clone(),
            pragma: span.pragma.map(|(file, line)| format!("{file}:{line}")),
            sums: [0; 4],
        });
        add(&mut site.sums, [1, span.bytes, length, span.waited]);
        Some((site.id, site.sums[0] == 1))
    }

    pub fn id_of(&self, key: &Key) -> Option<u32> {
        Some(self.0.get(key)?.id)
    }

    pub fn fill_in(&self, report: &mut Report) {
        report.hip_version = HIP_VERSION.get().cloned().flatten();
        let (mut on_openmp, mut times) = (
            BTreeMap::<_, [u64; 4]>::new(),
            BTreeMap::<_, [u64; 4]>::new(),
        );
        for (key, site) in &self.0 {
            let frame: Option<&Frame> = site.stack.frames.first();
            if let Some(memory) = key.on_openmp {
                add(
                    on_openmp.entry((key.name, memory, frame)).or_default(),
                    site.sums,
                )
            }
            let function = site.stack.library_function.as_deref();
            add(
                times
                    .entry((key.name, function, key.is_on_device, frame, &site.pragma))
                    .or_default(),
                site.sums,
            );
        }
        let sites = costliest(on_openmp).map(|((call, it, frame), [calls, bytes, ..])| CallSite {
            call: call.into(),
            memory: it.memory.into_iter().flatten().collect(),
            large_bar: it.large_bar,
            directed: Some(it.is_directed),
            called_at: frame.cloned(),
            calls,
            bytes,
        });
        report.sites = sites.collect();
        let times = costliest(times).map(
            |((call, function, on_device, frame, pragma), [calls, bytes, time, waited])| Time {
                call: call.into(),
                function: function.map(Into::into),
                on_device,
                called_at: frame.cloned(),
                pragma: pragma.clone(),
                calls,
                bytes,
                nanoseconds: time,
                waited,
            },
        );
        report.times = times.collect();
    }
}

fn add(sums: &mut [u64; 4], more: [u64; 4]) {
    *sums = std::array::from_fn(|index| sums[index].saturating_add(more[index]));
}

fn costliest<K>(rows: BTreeMap<K, [u64; 4]>) -> impl Iterator<Item = (K, [u64; 4])> {
    let mut rows = Vec::from_iter(rows);
    if rows.len() > MOST_ROWS {
        say_once!("more than {MOST_ROWS} call sites; the report has those that took longest");
        rows.sort_by_key(|(_, [_, _, time, _])| std::cmp::Reverse(*time));
    }
    rows.into_iter().take(MOST_ROWS)
}
