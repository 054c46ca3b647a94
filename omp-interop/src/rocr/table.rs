//! The slots of ROCr's tool table that the shim takes, and what was in them before.

use super::ffi::{Handle, Status};
use super::{globals, hooks, peers};
use crate::ids::Address;
use std::ffi::{c_char, c_void};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[repr(C)]
struct Version {
    major: u32,
    /// ROCr calls this the minor version.
    bytes: u32,
    step: u32,
    reserved: u32,
}

#[repr(C)]
struct Tables {
    version: Version,
    core: *mut Version,
    extension: *mut Version,
}

/// The function that a hook replaced: ROCr's own, or an earlier tool's hook.
pub struct Chained<F>(AtomicUsize, PhantomData<F>);

impl<F: Copy> Chained<F> {
    const fn new() -> Self {
        Self(AtomicUsize::new(0), PhantomData)
    }

    /// For hooks, and for blocks that hooks have seen.
    pub fn get(&self) -> F {
        // SAFETY: `replace` stored a function of this type before the hook could be called.
        unsafe { std::mem::transmute_copy(&self.0.load(Relaxed)) }
    }

    /// # Safety
    /// Slot `number` of `table`, counted from 1, holds a function of this type.
    unsafe fn replace(&self, table: *mut Version, number: usize, hook: F) {
        // SAFETY: the slots follow the version, and the caller vouches for this one.
        unsafe {
            let slot = table.add(1).cast::<usize>().add(number - 1);
            self.0.store(*slot, Relaxed);
            slot.cast::<F>().write(hook);
        }
    }
}

type Free = unsafe extern "C" fn(Address) -> Status;
pub static POOL_ALLOCATE: Chained<
    unsafe extern "C" fn(Handle, usize, u32, *mut Address) -> Status,
> = Chained::new();
pub static POOL_FREE: Chained<Free> = Chained::new();
pub static REGION_ALLOCATE: Chained<unsafe extern "C" fn(Handle, usize, *mut Address) -> Status> =
    Chained::new();
pub static REGION_FREE: Chained<Free> = Chained::new();
pub static ALLOW_ACCESS: Chained<
    unsafe extern "C" fn(u32, *const Handle, *const u32, Address) -> Status,
> = Chained::new();
pub static FREEZE: Chained<unsafe extern "C" fn(Handle, *const c_char) -> Status> = Chained::new();
pub static DESTROY: Chained<unsafe extern "C" fn(Handle) -> Status> = Chained::new();

/// Defines a hook that calls `$body` with its own return address as one more argument, in
/// `$register`. That tells who called ROCr for the price of one load, with no unwinding.
macro_rules! with_caller {
    ($name:ident($($type:ty),*), $register:literal, $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name($(_: $type),*) -> Status {
            const _: unsafe extern "C" fn($($type,)* usize) -> Status = $body;
            std::arch::naked_asm!(concat!("mov ", $register, ", [rsp]"), "jmp {}", sym $body)
        }
    };
}

with_caller!(
    pool_allocate(Handle, usize, u32, *mut Address),
    "r8",
    hooks::pool_allocate
);
with_caller!(pool_free(Address), "rsi", hooks::pool_free);
with_caller!(
    region_allocate(Handle, usize, *mut Address),
    "rcx",
    hooks::region_allocate
);
with_caller!(region_free(Address), "rsi", hooks::region_free);
with_caller!(
    allow_access(u32, *const Handle, *const u32, Address),
    "r8",
    peers::allow_access
);
with_caller!(freeze(Handle, *const c_char), "rdx", globals::freeze);
with_caller!(destroy(Handle), "rsi", globals::destroy);

/// Puts the hooks in, unless the tables have a layout that is not known.
///
/// # Safety
/// `tables` is ROCr's `HsaApiTable`.
pub unsafe fn install(tables: *mut c_void) -> bool {
    // SAFETY: every version starts with these fields.
    let Some(Tables {
        version,
        core,
        extension,
    }) = (unsafe { tables.cast::<Tables>().as_ref() })
    else {
        return false;
    };
    let slot_count = |table: *mut Version| {
        // SAFETY: each table starts with its version.
        let version = unsafe { table.as_ref() }.filter(|v| (1..=2).contains(&v.major));
        version.map_or(0, |v| {
            (v.bytes as usize).saturating_sub(size_of::<Version>()) / 8
        })
    };
    let (core, extension) = (*core, *extension);
    if !(1..=3).contains(&version.major) || slot_count(core) < 125 || slot_count(extension) < 48 {
        return false;
    }
    // ROCr 5.6 put two functions in the middle of the table, and kept its major version.
    let allow_access_slot = if slot_count(extension) >= 55 { 20 } else { 18 };
    // SAFETY: these are the slots' numbers and types in all the versions accepted above.
    unsafe {
        POOL_ALLOCATE.replace(extension, 14, pool_allocate);
        POOL_FREE.replace(extension, 15, pool_free);
        ALLOW_ACCESS.replace(extension, allow_access_slot, allow_access);
        REGION_ALLOCATE.replace(core, 34, region_allocate);
        REGION_FREE.replace(core, 35, region_free);
        DESTROY.replace(core, 85, destroy);
        FREEZE.replace(core, 87, freeze);
    }
    true
}
