//! The library's own heap. The program's `malloc` may be a profiler's, which unwinds under a lock
//! of its own and so deadlocks with a thread that allocates while it reads the list of modules. It
//! may also not work before `main`.

use super::kernel;
use dlmalloc::Dlmalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

/// How far below the libraries the heap lies. No job maps as much.
const DISTANCE: usize = 1 << 44;

/// Where the heap grows next, or 0 for wherever the kernel likes. It is changed only under the lock.
static END: AtomicUsize = AtomicUsize::new(0);

/// From now on the heap grows far from the program's mappings. Among them it would take the
/// addresses of a block that has just been freed: the next block would not get them, a stale
/// pointer would write to the heap, and the checker would take that pointer for the host's.
///
/// This waits for the GPU runtime, because a sanitizer that starts later refuses such a mapping.
pub fn keep_apart() {
    lock();
    if END.load(Relaxed) == 0 {
        let far = (&raw const END).addr().saturating_sub(DISTANCE);
        END.store(far.next_multiple_of(4096), Relaxed);
    }
    unlock();
}

struct Pages;

// SAFETY: it gives new, zeroed and writable pages, and takes back only those.
unsafe impl dlmalloc::Allocator for Pages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let end = END.load(Relaxed);
        let start = kernel::map_preferably_at(end, size, libc::PROT_READ | libc::PROT_WRITE);
        if start == Some(end) {
            END.store(end + size, Relaxed);
        }
        start.map_or((null_mut(), 0, 0), |start| (start as *mut u8, size, 0))
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, start: *mut u8, size: usize, kept: usize) -> bool {
        self.free(start.wrapping_add(kept), size - kept)
    }

    fn free(&self, start: *mut u8, size: usize) -> bool {
        if start.addr() + size == END.load(Relaxed) {
            END.store(start.addr(), Relaxed);
        }
        // SAFETY: dlmalloc has finished with these pages.
        unsafe { kernel::unmap(start.addr(), size) }
    }

    fn can_release_part(&self, _: u32) -> bool {
        true
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        4096
    }
}

pub struct Heap(UnsafeCell<Dlmalloc<Pages>>);

// SAFETY: it is used only under the lock.
unsafe impl Sync for Heap {}

/// A plain flag, because the fork handlers take and release it in separate calls.
static IS_LOCKED: AtomicBool = AtomicBool::new(false);

/// It is changed only under the lock.
static IN_USE: AtomicIsize = AtomicIsize::new(0);

/// No profiler of `malloc` sees these bytes.
pub fn bytes_in_use() -> isize {
    IN_USE.load(Relaxed)
}

pub extern "C" fn lock() {
    while IS_LOCKED.swap(true, Acquire) {
        std::thread::yield_now();
    }
}

pub extern "C" fn unlock() {
    IS_LOCKED.store(false, Release);
}

impl Heap {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(UnsafeCell::new(Dlmalloc::new_with_allocator(Pages)))
    }

    fn with<T>(&self, growth: isize, work: impl FnOnce(&mut Dlmalloc<Pages>) -> T) -> T {
        lock();
        IN_USE.store(bytes_in_use() + growth, Relaxed);
        // SAFETY: this thread has the lock.
        let result = work(unsafe { &mut *self.0.get() });
        unlock();
        result
    }
}

// SAFETY: dlmalloc keeps the contract.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.with(layout.size() as isize, |heap| unsafe {
            heap.malloc(layout.size(), layout.align())
        })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.with(layout.size() as isize, |heap| unsafe {
            heap.calloc(layout.size(), layout.align())
        })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        self.with(-(layout.size() as isize), |heap| unsafe {
            heap.free(start, layout.size(), layout.align())
        });
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.with(size as isize - layout.size() as isize, |heap| unsafe {
            heap.realloc(start, layout.size(), layout.align(), size)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heap_grows_and_shrinks_in_one_place_far_from_other_mappings() {
        let (heap, layout) = (Heap::new(), Layout::new::<[u8; 8 << 20]>());
        keep_apart();
        let others = kernel::map(layout.size(), libc::PROT_NONE).unwrap();
        let places = [(); 3].map(|()| {
            // SAFETY: the layout is not empty, and the memory is freed once.
            unsafe {
                let start = heap.alloc(layout);
                heap.dealloc(start, layout);
                start.addr()
            }
        });
        assert_eq!(places, [places[0]; 3]);
        assert!(places[0].abs_diff(others) > DISTANCE / 2);
    }
}
