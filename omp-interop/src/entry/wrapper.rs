//! What happens around a wrapped HIP call.

use super::detours::{Forward, host_copies};
use super::guard;
use super::zero_copy::{self, Undirected};
use crate::base::settings::{self, Adopt};
use crate::base::system::KeepErrno;
use crate::base::{process, thread};
use crate::blocks::{INDEX, Mark, REGISTRY};
use crate::engine::completion::{self, Here, Touched};
use crate::engine::{adopt, eager, graphs, ordered, releaser, runtimes, status};
use crate::events::{self, Event};
use crate::hip::call::{Call, Decoded, Shape, Timing};
use crate::hip::operand::Operand;
use crate::hip::{self, Status, Stream};
use crate::loader::binding::{self, Next};
use crate::loader::{self, Cached};
use smallvec::SmallVec;
use std::ffi::CStr;

/// Calls the function at an address with the program's arguments, without their direction if asked.
pub type RealCall<'a> = &'a dyn Fn(usize, Option<&Undirected>) -> Status;

/// What stands in for the real call, and whether it is needed now.
pub type Detour<'a> = (&'a dyn Fn(Forward<'_>) -> Status, fn() -> bool);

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
    pub fn shortcut<I>(&self, describe: impl Fn() -> Call<I>) -> Option<usize>
    where
        I: IntoIterator<Item = Operand>,
    {
        let Call {
            operands,
            timing,
            shape,
            ..
        } = describe();
        if timing.stream() == Some(Stream::PER_THREAD) {
            runtimes::note_stream();
        }
        let waits = match (timing, shape) {
            (Timing::Async(_), Some(shape)) => completion::may_wait(shape),
            _ => shape.is_some(),
        };
        let needs_no_work = |operand: Operand| INDEX.needs_no_work(operand.address, waits);
        let is_early_copy = || {
            let mut ends = describe().operands.into_iter();
            matches!((timing, shape), (Timing::Async(_), Some(Shape::Linear)))
                && matches!((ends.next(), ends.next(), ends.next()),
                    (Some(target), Some(source), None) if completion::is_known_to_be_early(target, source))
        };
        let is_counted = timing.stream().is_some() && ordered::is_on();
        let real = self.direct.get().filter(|_| !is_counted)?;
        let is_settled = operands.into_iter().all(needs_no_work) || is_early_copy();
        (is_settled && (shape.is_none() || zero_copy::leaves_alone(&describe))).then_some(real)
    }

    /// Everything else.
    ///
    /// # Safety
    /// `call` describes `real_call`, and the program vouches for its memory and its handles.
    #[inline(always)]
    pub unsafe fn call<I>(
        &self,
        call: Call<I>,
        real_call: RealCall<'_>,
        detour: Detour<'_>,
    ) -> Status
    where
        I: IntoIterator<Item = Operand>,
    {
        let head = call.with(());
        let operands: SmallVec<[Operand; 2]> = call.operands.into_iter().collect();
        // SAFETY: the caller's promise.
        unsafe { self.call_decoded(&head.with(&operands[..]), real_call, detour) }
    }

    /// # Safety
    /// As for [`Self::call`].
    #[inline(never)]
    unsafe fn call_decoded(
        &self,
        call: &Decoded<'_>,
        real_call: RealCall<'_>,
        (detour, is_needed): Detour<'_>,
    ) -> Status {
        let Some(real) = find_next(&self.next) else {
            return match guard::caught(|| loader::is_loaded(loader::HIP)) {
                Some(true) => Status::NOT_SUPPORTED,
                _ => Status::NO_DEVICE,
            };
        };
        let name = self.next.name();
        let prepare = || Some((self.prepare(name, real, call)?, is_needed()));
        let Some((touched, needs_detour)) = guard::own_work(prepare).flatten() else {
            return match hip::memory::is_announced(real) {
                true => Status::SUCCESS,
                false => real_call(real, None),
            };
        };
        // A plain call is made outside any guard, so that a C++ exception can pass.
        let plain = || real_call(real, None);
        // SAFETY: the caller's promise.
        let forward = || unsafe {
            match call.shape {
                Some(_) if zero_copy::is_on() => {
                    zero_copy::transfer(call, &|request| real_call(real, request))
                }
                Some(_) if host_copies::are_needed() => {
                    guard::instead_of(plain, |plain| host_copies::transfer(call, plain))
                }
                _ => plain(),
            }
        };
        let status = match needs_detour {
            true => thread::setting(
                |thread| &thread.in_detour_of,
                name,
                || guard::instead_of(forward, detour),
            ),
            false => forward(),
        };
        let finish = || {
            let status = Self::finish(name, call, &touched, status);
            events::tell(Event::Finished);
            status
        };
        guard::own_work(finish).unwrap_or(status)
    }

    /// Adopts the operands. `None` when the call is only to be forwarded.
    fn prepare(&self, name: &'static str, real: usize, call: &Decoded<'_>) -> Option<Touched> {
        let is_elsewhere =
            || loader::with_modules(|modules| binding::is_in_another_hip(modules, real));
        if !hip::version()?.is_known() || hip::has_two_copies() && is_elsewhere() {
            return None;
        }
        let is_off = settings::get().adopt == Adopt::Off;
        if call.shape.is_some() && !is_off {
            zero_copy::start_beside_cray();
        }
        if self.direct.get().is_none() && (is_off || !events::are_followed()) {
            let is_rewritten = || call.shape.is_some() && host_copies::are_needed();
            (self.direct).fill(|| self.next.settled().filter(|_| !is_rewritten()));
        }
        let is_own_call = thread::with(|thread| {
            thread.has_called_hip.set(true);
            thread.is_announcing.get()
        });
        if is_off || is_own_call {
            return None;
        }
        events::tell(Event::Calling(name, call));
        if !process::is_exiting() {
            eager::adopt_backlog();
        }
        let adopted = call.operands.iter().map(|&operand| {
            let mark = adopt::adopt(operand.address, call.timing.stream());
            let is_needed = |mark: &Mark| {
                !matches!(call.timing, Timing::Immediate | Timing::On(_)) || *mark == Mark::Parked
            };
            let block = mark
                .filter(is_needed)
                .and_then(|_| REGISTRY.find(operand.address));
            // The call must get the result that it gets on freed memory.
            if mark == Some(Mark::Parked) {
                releaser::now(block);
            }
            (operand, block.filter(|_| mark == Some(Mark::Adopted)))
        });
        // A call that stands in for one that HIP refused has no past.
        let has_past = thread::with(|thread| thread.stands_in_for.get()).is_none();
        let touched = Touched::of(call.shape.filter(|_| has_past), adopted, &Here);
        if let Timing::Blocking(stream) | Timing::Async(stream) = call.timing {
            completion::before(stream, &touched);
        }
        events::tell(Event::Forwarding(name, call));
        Some(touched)
    }

    /// Gives the call's result.
    fn finish(name: &'static str, call: &Decoded<'_>, touched: &Touched, status: Status) -> Status {
        if events::are_followed() {
            let will_wait =
                matches!(call.timing, Timing::Async(_)) && touched.waits(call.timing, &Here);
            events::tell(Event::Returned {
                name,
                call,
                status,
                will_wait,
            });
        }
        if status != Status::SUCCESS {
            return status;
        }
        if let Some(stream) = call.timing.stream().filter(|_| ordered::is_on()) {
            ordered::queued(stream);
        }
        match call.timing {
            Timing::Blocking(stream) => return completion::after_blocking(stream, touched),
            Timing::Async(stream) => return completion::after_async(stream, touched),
            Timing::InGraph(edit) => graphs::mark(edit.handle(), touched.in_graph()),
            Timing::Immediate | Timing::On(_) => {}
        }
        status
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
        guard::own_work(|| next.is_hips().then(status::audit));
        let found = guard::caught(|| next.find()).flatten();
        if found.is_none() {
            guard::caught(|| status::report_missing(next));
        }
        found
    }
    next.settled().or_else(|| search(next))
}
