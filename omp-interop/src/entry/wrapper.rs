//! What happens around a wrapped HIP call.

use super::detours::Forward;
use super::guard;
use super::watched::hip_calls::{self, Effect};
use crate::base::settings::{self, Adopt};
use crate::base::system::KeepErrno;
use crate::base::{process, thread};
use crate::blocks::{INDEX, Mark, REGISTRY};
use crate::checker;
use crate::engine::completion::{self, Touched};
use crate::engine::{adopt, eager, graphs, records, release, status};
use crate::hip::operand::{Operand, Shape, Timing};
use crate::hip::{self, Status, Stream};
use crate::loader::binding::{self, Next};
use crate::loader::{self, Cached};
use std::ffi::CStr;

/// Shows each operand of a call to a visitor.
pub type Operands<'a> = &'a dyn Fn(&mut dyn FnMut(Operand));

/// Calls the function at an address, with the program's arguments.
pub type RealCall<'a> = &'a dyn Fn(usize) -> Status;

/// One row of the table of wrappers.
pub struct Wrapper {
    next: Next,
    /// The real function, once it is known that a call on settled memory needs nothing else.
    direct: Cached,
}

impl Wrapper {
    pub const fn new(name: &'static CStr, version: &'static CStr) -> Self {
        let (next, direct) = (Next::new(name, version), Cached::new());
        Self { next, direct }
    }

    /// The hot path: the function to call, if there is nothing to do before or after it.
    #[inline(always)]
    pub fn shortcut<I>(&self, timing: Timing, operands: impl Fn() -> I) -> Option<usize>
    where
        I: IntoIterator<Item = Operand>,
    {
        if timing.stream() == Some(Stream::PER_THREAD) {
            records::note_stream();
        }
        let waits = match timing {
            Timing::Blocking(_) | Timing::InGraph(..) => true,
            Timing::Async(_, shape) => completion::may_wait(shape),
            Timing::Immediate | Timing::On(_) => false,
        };
        let needs_no_work = |operand: Operand| INDEX.needs_no_work(operand.address, waits);
        let is_early_copy = || {
            let mut ends = operands().into_iter();
            matches!(timing, Timing::Async(_, Shape::Linear))
                && matches!((ends.next(), ends.next(), ends.next()),
                    (Some(target), Some(source), None) if completion::is_known_to_be_early(target, source))
        };
        (self.direct.get()).filter(|_| operands().into_iter().all(needs_no_work) || is_early_copy())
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
        let Some((touched, needs_detour)) = guard::own_work(prepare).flatten() else {
            return match hip::memory::is_announced(real) {
                true => Status::SUCCESS,
                false => real_call(real),
            };
        };
        // A plain call is made outside any guard, so that a C++ exception can pass.
        let forward = || real_call(real);
        let make_call = || match needs_detour {
            true => guard::instead_of(forward, detour),
            false => forward(),
        };
        let status = match checker::tracks() {
            true => {
                let hides_races =
                    matches!(timing, Timing::Async(stream, _) if touched.waits_on(stream));
                hip_calls::watch(
                    self.next.name(),
                    timing,
                    effect,
                    operands,
                    hides_races,
                    &make_call,
                )
            }
            false => make_call(),
        };
        match status {
            Status::SUCCESS => guard::own_work(|| finish(timing, &touched)).unwrap_or(status),
            _ => status,
        }
    }

    /// Adopts the operands. `None` when the call is only to be forwarded.
    fn prepare(&self, real: usize, timing: Timing, operands: Operands<'_>) -> Option<Touched> {
        let settings = settings::get();
        let is_elsewhere =
            || loader::with_modules(|modules| binding::is_in_another_hip(modules, real));
        if !hip::version()?.is_known() || hip::has_two_copies() && is_elsewhere() {
            return None;
        }
        let is_off = settings.adopt == Adopt::Off;
        if self.direct.get().is_none() && (is_off || !checker::is_told()) {
            (self.direct).fill(|| self.next.settled().filter(|_| !super::zero_copy::is_on()));
        }
        let is_own_call = thread::with(|thread| {
            thread.has_called_hip.set(true);
            thread.is_announcing.get()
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
        let mut touched = Touched::new(match timing {
            Timing::Async(_, shape) | Timing::InGraph(_, shape) => Some(shape),
            // The shape matters only where it is captured, as `hipMemcpyWithStream` can be.
            Timing::Blocking(_) => Some(Shape::Linear),
            _ => None,
        });
        operands(&mut |operand| {
            let mark = adopt::adopt(operand.address, timing.stream());
            let block = mark.and_then(|_| REGISTRY.find(operand.address));
            // The call must get the result that it gets on freed memory.
            if mark == Some(Mark::Parked) {
                release::now(block);
            }
            touched.add(operand, block.filter(|_| mark == Some(Mark::Adopted)));
        });
        touched.close();
        if let Timing::Blocking(stream) | Timing::Async(stream, _) = timing {
            completion::before(stream, &touched);
        }
        Some(touched)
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

/// After a call that has succeeded. Gives its result.
fn finish(timing: Timing, touched: &Touched) -> Status {
    match timing {
        Timing::Blocking(stream) => return completion::after_blocking(stream, touched),
        Timing::Async(stream, _) => return completion::after_async(stream, touched),
        Timing::InGraph(handle, _) => graphs::mark(handle, touched.in_graph()),
        Timing::Immediate | Timing::On(_) => {}
    }
    Status::SUCCESS
}
