//! The hooks in ROCr's tool table.

mod code;
mod memory;
mod pointers;
mod users;

use crate::base::ids::Address;
use crate::rocr::ffi::{Handle, HsaStatus, PointerInfo};
use crate::rocr::table::Functions;
use crate::rocr::{self, Rocr};
use std::ffi::{c_char, c_void};

/// Gives a hook that calls `$body` with its own return address as one more argument, in
/// `$register`. That tells who called ROCr for the price of one load, with no unwinding.
macro_rules! with_caller {
    ($body:path, ($($type:ty),*), $register:literal) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn hook($(_: $type),*) -> HsaStatus {
            const _: unsafe extern "C" fn($($type,)* usize) -> HsaStatus = $body;
            std::arch::naked_asm!(concat!("mov ", $register, ", [rsp]"), "jmp {}", sym $body)
        }
        hook
    }};
}

pub(super) static HOOKS: Functions = Functions {
    pool_allocate: with_caller!(
        memory::pool_allocate,
        (Handle, usize, u32, *mut Address),
        "r8"
    ),
    pool_free: with_caller!(memory::pool_free, (Address), "rsi"),
    region_allocate: with_caller!(
        memory::region_allocate,
        (Handle, usize, *mut Address),
        "rcx"
    ),
    region_free: with_caller!(memory::region_free, (Address), "rsi"),
    allow_access: with_caller!(
        memory::allow_access,
        (u32, *const Handle, *const u32, Address),
        "r8"
    ),
    pointer_info: with_caller!(
        pointers::pointer_info,
        (
            Address,
            *mut PointerInfo,
            *mut c_void,
            *mut c_void,
            *mut c_void
        ),
        "r9"
    ),
    load_code: with_caller!(
        code::load,
        (Handle, Handle, Handle, *const c_char, *mut Handle),
        "r9"
    ),
    freeze: with_caller!(code::freeze, (Handle, *const c_char), "rdx"),
    destroy: with_caller!(code::destroy, (Handle), "rsi"),
    iterate_agents: with_caller!(users::iterate_agents, (*mut c_void, *mut c_void), "rdx"),
    shut_down: with_caller!(users::shut_down, (), "rdi"),
};

/// The ROCr that has called a hook.
#[inline]
fn hooked() -> &'static Rocr {
    rocr::latest().expect("the hooks go in only after their ROCr has been published")
}
