//! HIP's symbol calls on `declare target` variables. HIP knows only the variables that HIP code
//! has registered, so these become plain calls on the variable's device address.

use super::Forward;
use crate::base::fork_local::{Table, table};
use crate::base::ids::{Address, Place};
use crate::base::thread;
use crate::blocks::{Block, REGISTRY};
use crate::engine::{adopt, devices};
use crate::entry::guard;
use crate::events::{self, Event};
use crate::hip::{self, CopyKind, HipScope, Status, ffi};
use crate::{loader, openmp};
use std::ffi::CStr;

crate::hip_functions! {
    fn hipGetSymbolAddress(out: *mut Address, symbol: Address);
    fn hipGetSymbolSize(out: *mut usize, symbol: Address);
}

/// The host addresses of HIP's own variables, about which OpenMP is never asked.
static HIP_VARIABLES: Table<Address, ()> = table();
/// The graph nodes that the program added as symbol copies, and that are plain ones.
static PLAIN_NODES: Table<Address, ()> = table();

pub(super) fn has_plain_nodes() -> bool {
    PLAIN_NODES.existing().is_some_and(|it| !it.is_empty())
}

/// A captured or cloned symbol copy of HIP's own may get this handle next.
pub(super) fn forget_node(node: Address) {
    PLAIN_NODES.existing().map(|it| it.remove(&node));
}

/// From `__hipRegisterVar`.
pub fn note_hip_variable(host: Address, size: usize, name: &CStr) {
    guard::own_work(|| {
        HIP_VARIABLES.insert(host, ());
        events::tell(Event::HipVariable { host, size, name });
    });
}

/// The copy on the current device of the `declare target` variable at `symbol`.
fn variable(symbol: Address) -> Option<Block> {
    // Only static data can be one, and the question starts the OpenMP runtime.
    if HIP_VARIABLES.contains_key(&symbol) || loader::at(symbol.0, |_| ()).is_none() {
        return None;
    }
    let mut runtimes = openmp::runtimes().peekable();
    runtimes.peek()?;
    let scope = HipScope::begin().ok()?;
    let gpu = devices::gpu_of(&scope, scope.saved_device())?;
    runtimes.find_map(|runtime| {
        let device = openmp::numbers::number_of(runtime, Place::Gpu(gpu))?;
        let mut address = openmp::ffi::mapped_pointer(runtime, symbol, device);
        if address.is_null() {
            openmp::ffi::load_image(runtime, device);
            address = openmp::ffi::mapped_pointer(runtime, symbol, device);
        }
        REGISTRY
            .find(address)
            .filter(|block| block.is_global() && block.base == address)
    })
}

/// The part of a variable that a copy names.
#[derive(Clone, Copy)]
pub struct Part {
    symbol: Address,
    offset: usize,
    count: usize,
    /// The copy's kind puts the variable on the host, which HIP refuses.
    is_backwards: bool,
}

impl Part {
    pub fn to(symbol: Address, offset: usize, count: usize, kind: CopyKind) -> Self {
        let is_backwards = matches!(kind, CopyKind::HOST_TO_HOST | CopyKind::DEVICE_TO_HOST);
        Self {
            symbol,
            offset,
            count,
            is_backwards,
        }
    }

    pub fn from(symbol: Address, offset: usize, count: usize, kind: CopyKind) -> Self {
        let is_backwards = matches!(kind, CopyKind::HOST_TO_HOST | CopyKind::HOST_TO_DEVICE);
        Self {
            symbol,
            offset,
            count,
            is_backwards,
        }
    }

    /// The base and size of the variable, if it is OpenMP's.
    fn in_openmp(self) -> Option<(Address, usize)> {
        let is_refused = || {
            self.is_backwards && hip::version().is_some_and(hip::Version::checks_symbol_direction)
        };
        let block = variable(self.symbol).filter(|_| !is_refused())?;
        Some((block.base, block.size))
    }

    fn within(
        self,
        (base, size): (Address, usize),
        plain: impl FnOnce(Address) -> Status,
    ) -> Status {
        match self.offset.checked_add(self.count) {
            Some(end) if end <= size => {
                let call = || plain(base.plus(self.offset));
                let name = thread::with(|thread| thread.in_detour_of.get());
                thread::setting(|thread| &thread.stands_in_for, Some(name), call)
            }
            _ => ffi::set_last_error(Status::INVALID_VALUE),
        }
    }

    /// Calls `plain` with the part's device address, if the variable is OpenMP's.
    pub fn copy(self, forward: Forward<'_>, plain: impl FnOnce(Address) -> Status) -> Status {
        self.in_openmp()
            .map_or_else(forward, |variable| self.within(variable, plain))
    }

    /// Like [`Self::copy`], for a call that adds a graph node.
    ///
    /// # Safety
    /// A call that succeeds writes the node to `out`.
    pub unsafe fn add_node(
        self,
        out: *const Address,
        forward: Forward<'_>,
        plain: impl FnOnce(Address) -> Status,
    ) -> Status {
        let variable = self.in_openmp();
        let status = variable.map_or_else(forward, |variable| self.within(variable, plain));
        if status == Status::SUCCESS {
            // SAFETY: the caller vouches for it.
            let node = unsafe { *out };
            match variable {
                Some(_) => drop(PLAIN_NODES.insert(node, ())),
                None => drop(PLAIN_NODES.remove(&node)),
            };
        }
        status
    }

    /// Like [`Self::copy`], for a call that changes `node`. HIP does not check that a setter
    /// fits its node, so the node decides which is used, whoever owns the variable.
    pub fn set_node(
        self,
        node: Address,
        forward: Forward<'_>,
        plain: impl FnOnce(Address) -> Status,
    ) -> Status {
        if !PLAIN_NODES.contains_key(&node) {
            return forward();
        }
        let (mut base, mut size) = (Address::NULL, 0);
        // SAFETY: `base` and `size` are live locals, so HIP may write them.
        let mut in_hip = || unsafe {
            hipGetSymbolAddress(&raw mut base, self.symbol).ok()?;
            hipGetSymbolSize(&raw mut size, self.symbol).ok()?;
            Ok((base, size))
        };
        match self.in_openmp().map_or_else(&mut in_hip, Ok) {
            Ok(variable) => self.within(variable, plain),
            Err(error) => error,
        }
    }
}

/// `hipGetSymbolAddress` and `hipGetSymbolSize`.
///
/// # Safety
/// `out` is null or writable.
pub unsafe fn get<T>(
    out: *mut T,
    symbol: Address,
    forward: Forward<'_>,
    answer: fn(&Block) -> T,
) -> Status {
    let Some(block) = variable(symbol).filter(|_| !out.is_null()) else {
        return forward();
    };
    adopt::adopt(block.base, None);
    // SAFETY: the caller vouches for it, and it is not null.
    unsafe { out.write(answer(&block)) };
    ffi::set_last_error(Status::SUCCESS)
}
