//! ROCr's types, and the functions of it that the shim calls.

use crate::base::ids::Address;
use crate::loader::{self, LazySymbol, ROCR, Search, caller};
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

pub type HsaStatus = u32;
pub const SUCCESS: HsaStatus = 0;
pub const INVALID_ALLOCATION: HsaStatus = 0x1003;
pub const OUT_OF_RESOURCES: HsaStatus = 0x1008;

/// An agent, pool, region, executable or symbol. A pool and its region have one handle.
pub type Handle = u64;

/// One attribute of a handle.
///
/// # Safety
/// `function` is a `*_get_info` function for this handle, and `T` is the attribute's type.
pub unsafe fn info<T: Default>(function: &LazySymbol, handle: Handle, attribute: u32) -> Option<T> {
    let mut value = T::default();
    // SAFETY: the caller vouches for the types.
    let status = unsafe {
        let get = function.get::<unsafe extern "C" fn(Handle, u32, *mut T) -> HsaStatus>()?;
        get(handle, attribute, &raw mut value)
    };
    (status == SUCCESS).then_some(value)
}

pub const fn function(name: &'static CStr) -> LazySymbol {
    LazySymbol::new(name, Search::In(ROCR))
}

pub type Collect = unsafe extern "C" fn(Handle, *mut Vec<Handle>) -> HsaStatus;

/// The callback for ROCr's `*_iterate_*` functions.
///
/// # Safety
/// `list` is the vector that was given to that function.
pub unsafe extern "C" fn collect(handle: Handle, list: *mut Vec<Handle>) -> HsaStatus {
    // SAFETY: the caller vouches for the vector.
    unsafe { (*list).push(handle) };
    SUCCESS
}

/// What ROCr knows about the allocation that holds an address.
#[repr(C)]
#[derive(Default)]
pub struct PointerInfo {
    size: u32,
    /// Zero for memory that ROCr does not know.
    pub kind: u32,
    pub base: Address,
    pub host_base: Address,
    pub bytes: usize,
    user_data: usize,
    pub owner: Handle,
}

impl PointerInfo {
    fn new() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            ..Self::default()
        }
    }
}

type Allocate = unsafe extern "C" fn(usize) -> *mut c_void;
type Query = unsafe extern "C" fn(
    Address,
    *mut PointerInfo,
    Option<Allocate>,
    *mut u32,
    *mut *mut Handle,
) -> HsaStatus;
static QUERY: LazySymbol = function(c"hsa_amd_pointer_info");

/// The allocation that holds `address`.
pub fn allocation_at(address: Address) -> Option<PointerInfo> {
    let (mut info, no_count, no_list) = (PointerInfo::new(), null_mut(), null_mut());
    // SAFETY: this is the function's type, and `info` is a live local.
    let status = unsafe { QUERY.get::<Query>()?(address, &raw mut info, None, no_count, no_list) };
    (status == SUCCESS).then_some(info)
}

/// The same, with the agents that can reach it. It goes past the shim's hook, which would hide HIP's
/// locks from a caller that has an OpenMP runtime on its stack.
pub fn pointer_info(address: Address) -> Option<(PointerInfo, Vec<Handle>)> {
    let mut info = PointerInfo::new();
    let (mut count, mut list) = (0_u32, null_mut::<Handle>());
    // SAFETY: this is the function's type; it leaves `count` agents in a list from `malloc`.
    unsafe {
        let query = super::running()?.next.pointer_info;
        let (allocate, count_out, list_out) =
            (libc::malloc as *mut c_void, &raw mut count, &raw mut list);
        if query(
            address,
            &raw mut info,
            allocate,
            count_out.cast(),
            list_out.cast(),
        ) != SUCCESS
        {
            return None;
        }
        let listed = (0..count as usize).take_while(|_| !list.is_null());
        let agents = listed.map(|index| *list.add(index)).collect();
        libc::free(list.cast());
        Some((info, agents))
    }
}

/// Whether ROCr has finished starting. This never starts it.
pub fn has_started() -> bool {
    const VERSION_MAJOR: u32 = 0;
    static QUERY: LazySymbol = function(c"hsa_system_get_info");
    static INIT: LazySymbol = function(c"hsa_init");
    static SHUT_DOWN: LazySymbol = function(c"hsa_shut_down");
    let mut major = 0_u16;
    // SAFETY: these are the functions' types. On a running ROCr, the last two only take its
    // start-up lock and count a reference up and down.
    unsafe {
        let query = QUERY.get::<unsafe extern "C" fn(u32, *mut u16) -> HsaStatus>();
        let call = |real: &LazySymbol| {
            real.get::<extern "C" fn() -> HsaStatus>()
                .is_some_and(|call| call() == SUCCESS)
        };
        // ROCr answers as soon as it begins to start. That can be on this thread, when it loads
        // the shim as a tool, or on another, which is waited for; but not under `dlopen`, which
        // holds the loader's lock that the other needs.
        query.is_some_and(|query| query(VERSION_MAJOR, &raw mut major) == SUCCESS)
            && !caller::is_inside(ROCR)
            && (loader::is_locked_by_this_thread() || call(&INIT) && call(&SHUT_DOWN))
    }
}
