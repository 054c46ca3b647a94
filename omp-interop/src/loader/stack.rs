//! The return addresses on the calling thread's stack.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// The first answer that `ask` gives about the innermost `depth` return addresses, innermost
/// first. The walk also ends at code that has no unwind tables.
pub fn find_map<T>(depth: usize, mut ask: impl FnMut(usize) -> Option<T>) -> Option<T> {
    walk(depth, |address, _| ask(address))
}

/// What has been made of the stacks that one thread has had lately.
///
/// To unwind takes microseconds. But a stack is the same as an earlier one if it is as deep, and has
/// the same return addresses in the same words, which takes one load for each frame to see.
pub struct Memo<T> {
    by_depth: BTreeMap<usize, Vec<(Returns, T)>>,
    count: usize,
    _of_one_thread: PhantomData<*const ()>,
}

/// Each return address, and the address of its word.
type Returns = Box<[(usize, usize)]>;

impl<T: Clone> Memo<T> {
    const MOST: usize = 4096;

    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            by_depth: BTreeMap::new(),
            count: 0,
            _of_one_thread: PhantomData,
        }
    }

    /// `make` gets the innermost `depth` return addresses, unless this stack has been met.
    #[inline(never)]
    pub fn of_this_stack(&mut self, depth: usize, make: impl FnOnce(&[usize]) -> T) -> T {
        let here: usize;
        // SAFETY: reads a register. A local's address would not do: sanitizers move locals.
        unsafe { std::arch::asm!("mov {}, rsp", out(reg) here, options(nomem, preserves_flags)) };
        // SAFETY: each word was a return address of this thread's when its stack was as deep.
        let holds = |&(address, word): &(usize, usize)| unsafe { (word as *const usize).read_volatile() } == address;
        let mut known = self.by_depth.get(&here).into_iter().flatten();
        if let Some((_, made)) = known.find(|(returns, _)| returns.iter().all(holds)) {
            return made.clone();
        }
        let mut returns = Vec::with_capacity(depth);
        walk(depth, |address, frame| {
            returns.extend((address != 0 && frame > here).then_some((address, frame - 8)));
            None::<()>
        });
        let made = make(&Vec::from_iter(returns.iter().map(|&(address, _)| address)));
        if self.count == Self::MOST {
            *self = Self::new();
        }
        // A signal's frame has its address elsewhere.
        if !returns.is_empty() && returns.iter().all(holds) {
            self.count += 1;
            self.by_depth
                .entry(here)
                .or_default()
                .push((returns.into(), made.clone()));
        }
        made
    }
}

/// `ask` also gets the stack pointer that each frame had at its call.
fn walk<T>(depth: usize, mut ask: impl FnMut(usize, usize) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(usize, usize) -> bool;
    type Trace = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(trace: Trace, data: *mut c_void) -> c_int;
        fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn visit(frame: *mut c_void, data: *mut c_void) -> c_int {
        // SAFETY: `frame` is the unwinder's, and `data` is `step` below. Non-zero ends the walk.
        unsafe { (*data.cast::<Visit<'_>>())(_Unwind_GetIP(frame), _Unwind_GetCFA(frame)).into() }
    }
    let (mut answer, mut visited) = (Ok(None), 0);
    let mut step: Visit<'_> = &mut |address, frame| {
        // A panic must not pass through the unwinder.
        answer = catch_unwind(AssertUnwindSafe(|| ask(address, frame)));
        visited += 1;
        !matches!(answer, Ok(None)) || visited == depth
    };
    // SAFETY: `step` outlives the walk.
    unsafe { _Unwind_Backtrace(visit, (&raw mut step).cast()) };
    answer.unwrap_or_else(|panic| resume_unwind(panic))
}

/// The shim has a private copy of GCC's unwinder, which fills a table at its first walk. Without
/// that table it aborts when a C++ exception, raised by the process's own unwinder, passes one of
/// the shim's frames.
pub fn prepare_unwinder() {
    find_map(1, Some);
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::hint::black_box;

    #[test]
    fn a_stack_is_unwound_once_and_told_from_one_that_is_as_deep() {
        #[inline(never)]
        fn number<const CALLER: u8>(memo: &mut Memo<u32>, made: &mut u32) -> u32 {
            #[inline(never)]
            fn inner(memo: &mut Memo<u32>, made: &mut u32) -> u32 {
                black_box(memo.of_this_stack(64, |_| std::mem::replace(made, *made + 1)))
            }
            black_box((inner(memo, made), CALLER)).0
        }
        let (mut memo, mut made, mut seen) = (Memo::new(), 0, Vec::new());
        for round in 0..black_box(4) {
            seen.push(black_box([number::<0>, number::<1>])[round % 2](
                &mut memo, &mut made,
            ));
        }
        assert_eq!(seen, [0, 1, 0, 1]);
    }
}
