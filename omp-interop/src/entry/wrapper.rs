//! What happens around a wrapped HIP call.

use super::detours::Forward;
use super::guard;
use super::watched::hip_calls::{self, Effect};
use crate::base::ids::Address;
use crate::base::settings::{self, Adopt, Async};
use crate::base::system::KeepErrno;
use crate::base::{process, thread};
use crate::blocks::{INDEX, Mark, REGISTRY};
use crate::checker;
use crate::engine::completion::{self, Touched};
use crate::engine::idle::{self, Submission};
use crate::engine::{adopt, eager, park, status};
use crate::hip::operand::{Operand, Role, Timing};
use crate::hip::params::Pitched;
use crate::hip::{self, Status, Stream};
use crate::loader::binding::{self, Next};
use crate::loader::{self, Cached};
use std::any::Any;
use std::ffi::CStr;

/// Shows each operand of a call to a visitor.
pub type Operands<'a> = &'a dyn Fn(&mut dyn FnMut(Operand));

/// Calls the function at an address, with the program's arguments. If it is given a freed pointer,
/// it passes each argument through [`without_freed`].
pub type RealCall<'a> = &'a dyn Fn(usize, Option<Address>) -> Status;

/// One row of the table of wrappers.
pub struct Wrapper {
    next: Next,
    /// The real function, once it is known that a call on settled memory needs nothing else.
    direct: Cached,
}

/// What is known of a call when it is about to be forwarded.
struct Prepared {
    touched: Touched,
    /// The call's only pointer, if OpenMP has freed it and HIP still has its record.
    freed: Option<Address>,
    submission: Option<Submission>,
}

impl Wrapper {
    pub const fn new(name: &'static CStr, version: &'static CStr) -> Self {
        let (next, direct) = (Next::new(name, version), Cached::new());
        Self { next, direct }
    }

    /// The hot path: the function to call, if there is nothing to do before or after it. A call that
    /// queues work or waits also gets what it must hold meanwhile.
    #[inline(always)]
    pub fn shortcut<I>(
        &self,
        timing: Timing,
        operands: impl FnOnce() -> I,
    ) -> Option<(usize, Option<Submission>)>
    where
        I: IntoIterator<Item = Operand>,
    {
        let has_work = match timing {
            Timing::SubmitsHostCode(_) => true,
            Timing::Waits(_) | Timing::Polls | Timing::Blocking(_) => park::is_due(),
            Timing::Immediate | Timing::Async(_) | Timing::Submits(_) => false,
        };
        let waits = matches!(timing, Timing::Blocking(_));
        let needs_no_work = |operand: Operand| INDEX.needs_no_work(operand.address, waits);
        let real = (self.direct.get())
            .filter(|_| !has_work && operands().into_iter().all(needs_no_work))?;
        match timing {
            Timing::Submits(Stream::PER_THREAD) => None,
            Timing::Submits(stream)
            | Timing::Async(stream)
            | Timing::Blocking(stream)
            | Timing::Waits(stream) => Some((real, Some(idle::try_enter(stream)?))),
            _ => Some((real, None)),
        }
    }

    /// Everything else. The detour, where the row has one, stands in for the real call if its
    /// condition holds.
    #[inline(never)]
    pub fn call(
        &self,
        timing: Timing,
        effect: Option<Effect>,
        operands: Operands<'_>,
        real_call: RealCall<'_>,
        needs_detour: fn() -> bool,
        detour: &dyn Fn(Forward<'_>) -> Status,
    ) -> Status {
        let Some(real) = find_next(&self.next) else {
            return match guard::caught(|| loader::is_loaded(loader::HIP)) {
                Some(true) => Status::NOT_SUPPORTED,
                _ => Status::NO_DEVICE,
            };
        };
        let prepare = || Some((self.prepare(real, timing, operands)?, needs_detour()));
        let Some((prepared, needs_detour)) = guard::own_work(prepare).flatten() else {
            return real_call(real, None);
        };
        // A plain call is made outside any guard, so that a C++ exception can pass.
        let forward = || real_call(real, prepared.freed);
        let make_call = || match needs_detour {
            true => guard::instead_of(forward, detour),
            false => forward(),
        };
        let status = match checker::tracks() {
            true => hip_calls::watch(self.next.name(), timing, effect, operands, &make_call),
            false => make_call(),
        };
        drop(prepared.submission);
        match status {
            Status::SUCCESS => {
                guard::own_work(|| finish(timing, &prepared.touched)).unwrap_or(status)
            }
            _ => status,
        }
    }

    /// Adopts the operands. `None` when the call is only to be forwarded.
    fn prepare(&self, real: usize, timing: Timing, operands: Operands<'_>) -> Option<Prepared> {
        let settings = settings::get();
        let is_elsewhere =
            || loader::with_modules(|modules| binding::is_in_another_hip(modules, real));
        if !hip::version()?.is_known() || hip::has_two_copies() && is_elsewhere() {
            return None;
        }
        let must_wait = settings.async_mode == Async::Block && matches!(timing, Timing::Async(_));
        let is_off = settings.adopt == Adopt::Off;
        if self.direct.get().is_none() && (is_off || !checker::is_told() && !must_wait) {
            (self.direct).fill(|| self.next.settled().filter(|_| !super::zero_copy::is_on()));
        }
        let is_own_call = thread::with(|thread| {
            thread.has_called_hip.set(true);
            thread.is_releasing.get()
        });
        if is_off || is_own_call {
            return None;
        }
        if checker::is_told() {
            let mut all = Vec::new();
            operands(&mut |operand| all.push(operand));
            checker::hip_call(self.next.name(), &all);
        }
        if !process::is_exiting() {
            eager::adopt_backlog();
        }
        let (mut touched, mut freed) = (Touched::default(), None);
        operands(&mut |operand| {
            let mark = adopt::adopt(operand.address);
            touched.add(operand, mark == Some(Mark::Adopted));
            if mark == Some(Mark::Parked) && !is_forgotten(operand.address) {
                // Without omphip a copy takes a freed pointer for the host's, and gives no error.
                touched.adopted += 1;
                freed = (operand.role != Role::Any).then_some(operand.address);
            }
        });
        let submission = match timing {
            Timing::Async(stream) | Timing::Blocking(stream) | Timing::Waits(stream) => {
                Some(idle::enter(stream))
            }
            Timing::Submits(stream) => Some(idle::begin_submission(stream)),
            Timing::SubmitsHostCode(stream) => Some(idle::begin_host_submission(stream)),
            _ => None,
        };
        let freed = freed.filter(|_| touched.operands == 1);
        Some(Prepared {
            touched,
            freed,
            submission,
        })
    }
}

/// The function that a wrapper, of HIP or of OpenMP, forwards to. `None`, after a message, if no
/// loaded library has it.
#[inline]
pub fn find_next(next: &Next) -> Option<usize> {
    #[cold]
    fn search(next: &Next) -> Option<usize> {
        let _errno = KeepErrno::new();
        // Only a HIP call needs the shim, and a host-only OpenMP program is spared the search.
        guard::own_work(|| next.name().contains("hip").then(status::audit));
        let found = guard::caught(|| next.find()).flatten();
        if found.is_none() {
            guard::caught(|| status::report_missing(next.name()));
        }
        found
    }
    next.settled().or_else(|| search(next))
}

/// Has HIP forget the parked block at `address`, if that takes no wait. The checker has reported
/// the call already, and is better served by a program that goes on.
fn is_forgotten(address: Address) -> bool {
    !settings::get().check
        && REGISTRY
            .find(address)
            .is_none_or(|block| park::forget_freed(&block))
}

/// After a call that has succeeded. Gives its result.
fn finish(timing: Timing, touched: &Touched) -> Status {
    let must_wait_for = match timing {
        Timing::Blocking(stream) => Some(stream),
        Timing::Async(stream) if settings::get().async_mode == Async::Block => Some(stream),
        _ => None,
    };
    let is_blocking = matches!(timing, Timing::Blocking(_));
    let stream = must_wait_for
        .filter(|_| touched.adopted > 0 && settings::get().async_mode != Async::Native);
    let status = stream.map_or(Status::SUCCESS, |stream| {
        completion::wait(stream, touched, is_blocking)
    });
    if status == Status::SUCCESS
        && (must_wait_for.is_some() || matches!(timing, Timing::Waits(_) | Timing::Polls))
    {
        park::after_wait();
    }
    status
}

/// `argument`, unless it is the `freed` pointer. That is replaced by an address that is never
/// mapped, so that HIP refuses it as it refuses any freed memory.
#[inline]
pub fn without_freed<T: Any>(mut argument: T, freed: Option<Address>) -> T {
    const NEVER_MAPPED: Address = Address(4096);
    let any: &mut dyn Any = &mut argument;
    let pointer = match any.is::<Pitched>() {
        true => any
            .downcast_mut::<Pitched>()
            .map(|pitched| &mut pitched.address),
        false => any.downcast_mut::<Address>(),
    };
    if let Some(pointer) = pointer.filter(|pointer| Some(**pointer) == freed) {
        *pointer = NEVER_MAPPED;
    }
    argument
}
