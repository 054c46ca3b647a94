//! System calls that pass by the C library. Another preloaded library may wrap its functions, and
//! not be able to forward them until its own constructor has run.

use libc::{c_int, c_long};

/// # Safety
/// As for that system call.
unsafe fn call(number: c_long, [a, b, c, d, e]: [usize; 5]) -> Option<usize> {
    let result: isize;
    // SAFETY: the caller's promise. These are the registers that the kernel reads and changes.
    unsafe {
        std::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") 0,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    usize::try_from(result).ok()
}

/// New private pages, which take no memory until they are written.
pub fn map(size: usize, access: c_int) -> Option<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the kernel chooses addresses that are not in use.
    unsafe {
        call(
            libc::SYS_mmap,
            [0, size, access as usize, flags as usize, usize::MAX],
        )
    }
}

/// # Safety
/// Nothing uses these pages.
pub unsafe fn unmap(start: usize, size: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { call(libc::SYS_munmap, [start, size, 0, 0, 0]) }.is_some()
}

/// # Safety
/// Nothing needs an access to these pages that this takes away.
pub unsafe fn protect(start: usize, size: usize, access: c_int) -> bool {
    // SAFETY: the caller's promise.
    unsafe { call(libc::SYS_mprotect, [start, size, access as usize, 0, 0]) }.is_some()
}
