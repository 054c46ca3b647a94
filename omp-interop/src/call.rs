//! What happens around a wrapped HIP call.

use crate::blocks::INDEX;
use crate::completion::{self, Touched};
use crate::diag::{contain, guarded};
use crate::hip::{self, Kind, Status, Stream};
use crate::ids::Address;
use crate::loader::{self, Real, Search};
use crate::settings::{self, Adopt};
use crate::{adopt, process, status, watch};
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What the call needs of an operand's memory. Only the checker cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It must be reachable from the device.
    Device,
    /// It is read or written, wherever it is.
    Any,
    /// It is only asked about.
    Query,
}

/// A pointer that HIP will look up.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub address: Address,
    /// Bytes from `address` to the end of what is touched; 1 where that is not known.
    pub extent: usize,
    pub role: Role,
}

impl Operand {
    /// Stands for an array, or for a structure that is not there.
    pub const NONE: Self = query(Address::NULL);
}

#[inline]
pub const fn device(address: Address, extent: usize) -> Operand {
    Operand {
        address,
        extent,
        role: Role::Device,
    }
}

#[inline]
pub const fn any(address: Address, extent: usize) -> Operand {
    Operand {
        address,
        extent,
        role: Role::Any,
    }
}

#[inline]
pub const fn query(address: Address) -> Operand {
    Operand {
        address,
        extent: 0,
        role: Role::Query,
    }
}

/// The destination of a copy of this kind.
#[inline]
pub fn to(address: Address, extent: usize, kind: Kind) -> Operand {
    match kind {
        Kind::HOST_TO_DEVICE | Kind::DEVICE_TO_DEVICE => device(address, extent),
        _ => any(address, extent),
    }
}

/// The source of a copy of this kind.
#[inline]
pub fn from(address: Address, extent: usize, kind: Kind) -> Operand {
    match kind {
        Kind::DEVICE_TO_HOST | Kind::DEVICE_TO_DEVICE => device(address, extent),
        _ => any(address, extent),
    }
}

/// The extent of `height` rows of `width` bytes.
#[inline]
pub fn rows(pitch: usize, width: usize, height: usize) -> usize {
    if width == 0 || height == 0 {
        return 0;
    }
    pitch.saturating_mul(height - 1).saturating_add(width)
}

/// When a call's work is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It queues no fill or copy.
    Immediate,
    /// On this stream. If it touches OpenMP's memory it must be complete on return, because
    /// OpenMP's queues are not ordered with HIP's.
    Blocking(Stream),
    /// On this stream, some time after it returns.
    Async(Stream),
}

/// Shows each operand of a call to a visitor.
pub type Operands<'a> = &'a dyn Fn(&mut dyn FnMut(Operand));

/// One row of the table of wrappers.
pub struct Wrapped {
    real: Real,
    /// The real function, once it is known that calls on settled memory need nothing else.
    direct: AtomicUsize,
    /// Whether, in this process, every call must take the detour that the row has.
    has_detour: fn() -> bool,
}

impl Wrapped {
    pub const fn new(name: &'static CStr, has_detour: fn() -> bool) -> Self {
        Self {
            real: Real::new(name, Search::Next(None)),
            direct: AtomicUsize::new(0),
            has_detour,
        }
    }

    /// The hot path: the function to jump to, if there is nothing to do before or after it.
    #[inline(always)]
    pub fn shortcut<I>(&self, timing: Timing, operands: impl FnOnce() -> I) -> Option<usize>
    where
        I: IntoIterator<Item = Operand>,
    {
        let direct = self.direct.load(Relaxed);
        let waits = matches!(timing, Timing::Blocking(_));
        let is_settled = |operand: Operand| INDEX.is_settled(operand.address, waits);
        (direct != 0 && operands().into_iter().all(is_settled)).then_some(direct)
    }

    /// Everything else. `forward` calls the function at the address that it is given; `detour`
    /// stands in for it where the row has one.
    #[inline(never)]
    pub fn call(
        &self,
        timing: Timing,
        operands: Operands<'_>,
        forward: &dyn Fn(usize) -> Status,
        detour: &dyn Fn(&dyn Fn() -> Status) -> Status,
    ) -> Status {
        let is_first = self.real.known().is_none();
        let Some(real) = self.real.address() else {
            status::report_missing(self.real.name());
            return if loader::is_loaded(loader::HIP) {
                Status::NOT_SUPPORTED
            } else {
                Status::NO_DEVICE
            };
        };
        let prepare = || {
            if is_first {
                status::audit();
            }
            self.prepare(real, timing, operands)
        };
        let Some(Some(touched)) = guarded(prepare) else {
            return forward(real);
        };
        let status = if (self.has_detour)() {
            contain(|| detour(&|| forward(real))).unwrap_or(Status::UNKNOWN)
        } else {
            forward(real)
        };
        let stream = match timing {
            Timing::Blocking(stream) => stream,
            Timing::Async(stream) if settings::get().block_async => stream,
            _ => return status,
        };
        if status != Status::SUCCESS || touched.adopted == 0 {
            return status;
        }
        guarded(|| completion::wait(stream, &touched)).unwrap_or(status)
    }

    /// Adopts the operands. `None` when the shim is only to forward.
    fn prepare(&self, real: usize, timing: Timing, operands: Operands<'_>) -> Option<Touched> {
        let settings = settings::get();
        if process::is_forked() || !hip::version()?.is_known() {
            return None;
        }
        if settings.adopt == Adopt::Off {
            self.direct.store(real, Relaxed);
            return None;
        }
        let must_wait = settings.block_async && matches!(timing, Timing::Async(_));
        if watch::on() {
            let mut all = Vec::new();
            operands(&mut |operand| all.push(operand));
            watch::hip_call(self.real.name(), &all);
        } else if !must_wait && !(self.has_detour)() && self.direct.load(Relaxed) == 0 {
            self.direct.store(real, Relaxed);
        }
        let mut touched = Touched::default();
        operands(&mut |operand| {
            if adopt::adopt(operand.address) {
                touched.adopted += 1;
            }
            if let Some(end) = touched.ends.get_mut(touched.operands) {
                *end = operand.address;
            }
            touched.operands += 1;
        });
        Some(touched)
    }
}
