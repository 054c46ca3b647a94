//! What differs between HIP's versions.

use crate::loader::{self, Cached, HIP, LazySymbol, Module, Search};
use std::ffi::c_int;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub major: u32,
    before_5_5: bool,
}

/// A `hipMemoryType`, whose numbers changed with HIP 6.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryType {
    Unregistered,
    Host,
    Device,
    Managed,
    Array,
    Unified,
}

impl Version {
    pub fn is_known(self) -> bool {
        (5..=7).contains(&self.major)
    }

    /// Through 6.4, every successful call clears the thread's last error.
    pub fn success_clears_last_error(self) -> bool {
        self.major < 7
    }

    /// Waiting for a stream or in `hipFree` can wait for ROCr's handler thread, which takes the
    /// loader's lock when it first enters HIP: under `dlopen`, for ever. Events are not affected.
    pub fn waits_need_the_loader(self) -> bool {
        self.major == 6
    }

    /// HIP 6.3 and 6.4 delete a thread's record twice when a thread other than the first calls
    /// `exit`, if that thread has ever called HIP.
    pub fn exit_crashes_on_threads_that_called_it(self) -> bool {
        self.major == 6
    }

    /// From 6.4 these return before their work has ended: an `Async` copy from pageable memory, and
    /// a fill or copy without `Async` inside one GPU's memory. Earlier releases wait in some cases.
    pub fn returns_early_where_it_can(self) -> bool {
        is_from_6_4()
    }

    /// HIP 5.7's `hipStreamSynchronize` can return early while other threads use the stream.
    pub fn stream_waits_can_end_early(self) -> bool {
        self.major == 5 && !self.before_5_5
    }

    /// HIP 5's `hipDeviceReset` may destroy a pool and keep the records of its allocations.
    pub fn reset_may_keep_records(self) -> bool {
        self.major == 5
    }

    /// HIP 5.2's `hipStreamDestroy` spins for ever while any pool holds a freed allocation.
    pub fn destroys_streams_only_beside_empty_pools(self) -> bool {
        self.before_5_5
    }

    /// `hipFreeAsync` is refused while a blocking stream of the device is being captured.
    pub fn captures_forbid_pool_frees(self) -> bool {
        is_from_6_4()
    }

    /// So is `hipMemPoolCreate`.
    pub fn captures_forbid_new_pools(self) -> bool {
        self.major >= 7
    }

    /// Other threads' calls on any stream can then block until the device is idle.
    pub fn waits_for_the_device_under_a_lock(self) -> bool {
        self.major == 5
    }

    /// The error for a `hipPointer_attribute` of the host's memory that is answered for the device's.
    pub fn refusal_for_the_host(self, attribute: std::ffi::c_int) -> Option<super::Status> {
        const CONTEXT: std::ffi::c_int = 1;
        const POOL: std::ffi::c_int = 17;
        match attribute {
            CONTEXT if is_from_6_4() => Some(super::Status::INVALID_VALUE),
            POOL if self.major >= 7 => Some(super::Status::NOT_SUPPORTED),
            _ => None,
        }
    }

    /// Later releases wait for the device and succeed, without freeing anything.
    pub fn refuses_to_free_unknown_memory(self) -> bool {
        self.before_5_5
    }

    /// A graph with a copy between host pointers fails when it is launched.
    pub fn lacks_graph_host_copies(self) -> bool {
        self.before_5_5
    }

    /// The MI300A came with HIP 6.
    pub fn supports_zero_copy(self) -> bool {
        self.major >= 6 && self.is_known()
    }

    /// The symbol copies refuse a kind that puts the symbol on the host.
    pub fn checks_symbol_direction(self) -> bool {
        !self.before_5_5
    }

    /// The offsets and sizes in `HIP_MEMCPY3D` have 32 bits.
    pub fn has_narrow_driver_copies(self) -> bool {
        self.major == 5
    }

    /// Whether a `hipGraphNodeType` is a kernel, a copy, a fill, an allocation, a free or empty.
    pub fn is_work_node(self, kind: c_int) -> bool {
        match self.numbers_node_types_from_zero() {
            true => matches!(kind, 0..=2 | 5 | 10..=13),
            false => matches!(kind, 1..=3 | 6 | 9..=11),
        }
    }

    /// Whether it is `hipGraphNodeTypeGraph`.
    pub fn is_child_node(self, kind: c_int) -> bool {
        kind == if self.numbers_node_types_from_zero() {
            4
        } else {
            5
        }
    }

    fn numbers_node_types_from_zero(self) -> bool {
        static NEW_IN_5_3: LazySymbol = LazySymbol::new(c"hipLaunchHostFunc", Search::In(HIP));
        NEW_IN_5_3.address().is_some()
    }

    pub fn host_memory_type(self) -> c_int {
        c_int::from(self.major > 5)
    }

    pub fn memory_type(self, number: c_int) -> MemoryType {
        match (self.major, number) {
            (5, 0) | (6.., 1) => MemoryType::Host,
            (5, 1) | (6.., 2) => MemoryType::Device,
            (5, 4) | (6.., 3) => MemoryType::Managed,
            (5, 2) | (6.., 10) => MemoryType::Array,
            (5, 3) | (6.., 11) => MemoryType::Unified,
            _ => MemoryType::Unregistered,
        }
    }

    /// Read from the library itself, because asking HIP would start it.
    fn of(hip: &Module<'_>) -> Self {
        let has = |name| hip.symbol(name, None).is_some();
        let from_soname = || {
            let (_, numbers) = hip.soname()?.to_str().ok()?.split_once(".so.")?;
            numbers.split('.').next()?.parse().ok()
        };
        // Python wheels ship HIP without a number in its soname.
        let from_exports = || {
            5 + u32::from(has(c"hipGetDevicePropertiesR0600"))
                + u32::from(has(c"hipLaunchKernelExC"))
        };
        let major = from_soname().unwrap_or_else(from_exports);
        let before_5_5 = major == 5 && !has(c"hipModuleLaunchCooperativeKernel");
        Self { major, before_5_5 }
    }
}

fn is_from_6_4() -> bool {
    static NEW_IN_6_4: LazySymbol = LazySymbol::new(c"hipEventRecordWithFlags", Search::In(HIP));
    NEW_IN_6_4.address().is_some()
}

const BEFORE_5_5: usize = 1;
const TWO_COPIES: usize = 2;
const FLAG_BITS: u32 = 2;

/// The first HIP's major version and the flags above, or zero without a HIP.
#[inline]
fn summary() -> usize {
    static KNOWN: Cached = Cached::new();
    let read = || {
        loader::with_modules(|modules| {
            let mut copies = modules.iter().filter(|module| module.is_named(HIP));
            Some(copies.next().map_or(0, |first| {
                let Version { major, before_5_5 } = Version::of(&first);
                ((major as usize) << FLAG_BITS)
                    | (usize::from(before_5_5) * BEFORE_5_5)
                    | (usize::from(copies.next().is_some()) * TWO_COPIES)
            }))
        })
    };
    KNOWN
        .get_or_fill(|| read().filter(|&summary| summary != 0))
        .unwrap_or(0)
}

/// The version of the first HIP that is loaded, if there is one.
#[inline]
pub fn version() -> Option<Version> {
    let summary = summary();
    (summary != 0).then_some(Version {
        major: (summary >> FLAG_BITS) as u32,
        before_5_5: summary & BEFORE_5_5 != 0,
    })
}

pub fn has_two_copies() -> bool {
    summary() & TWO_COPIES != 0
}
