//! The slots of ROCr's tool table that the shim takes.
//!
//! ROCr has moved slots without changing the table's major version, so neither the version nor the
//! size says what a slot holds. Each of ROCr's exported functions jumps through its own slot. A
//! slot is therefore tested by putting a probe into it, and calling the function.

use super::ffi::{Handle, HsaStatus, PointerInfo, SUCCESS};
use crate::base::ids::Address;
use crate::loader::{self, ROCR};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The start of each table. Its slots follow.
#[repr(C)]
struct Header {
    major: u32,
    /// ROCr calls this the minor version.
    bytes: u32,
    step: u32,
    reserved: u32,
}

/// The start of `HsaApiTable`.
#[repr(C)]
struct Tables {
    header: Header,
    core: *mut Header,
    extension: *mut Header,
}

/// Defines [`Functions`] and [`Slots`] from one row for each slot:
///
/// ```text
/// field: table[the numbers that the slot has had, counted from 1] exported_function(arguments);
/// ```
macro_rules! slots {
    ($($field:ident: $table:ident[$($number:literal),+] $function:ident($($type:ty),*);)*) => {
        /// A function for each slot that the shim takes.
        pub struct Functions {
            $(pub $field: unsafe extern "C" fn($($type),*) -> HsaStatus,)*
        }

        /// Where those slots are in one table, which ROCr keeps for as long as it is loaded.
        pub(super) struct Slots {
            $($field: *mut unsafe extern "C" fn($($type),*) -> HsaStatus,)*
        }

        impl Slots {
            /// # Safety
            /// `tables` is null or an `HsaApiTable`.
            pub(super) unsafe fn locate(tables: *mut c_void) -> Option<Self> {
                // SAFETY: every version of the table starts with these fields.
                let tables = unsafe { tables.cast::<Tables>().as_ref() }?;
                if !(1..=3).contains(&tables.header.major) {
                    return None;
                }
                Some(Self {
                    // SAFETY: the pointer is the table's own.
                    $($field: unsafe { find(tables.$table, &[$($number),+], crate::c_name!($function)) }?.cast(),)*
                })
            }

            pub(super) fn read(&self) -> Functions {
                // SAFETY: `locate` has shown that each slot holds the function of that type.
                unsafe { Functions { $($field: *self.$field,)* } }
            }

            /// # Safety
            /// Each function behaves as the one that it replaces.
            pub(super) unsafe fn write(&self, functions: &Functions) {
                // SAFETY: as in `read`.
                unsafe { $(*self.$field = functions.$field;)* }
            }
        }
    };
}

// A test of the wrong slot calls the real function with zeros, which all but `hsa_shut_down`
// refuse. So that one comes last, after the slots on both sides of it have been found in place.
slots! {
    pool_allocate: extension[14] hsa_amd_memory_pool_allocate(Handle, usize, u32, *mut Address);
    pool_free: extension[15] hsa_amd_memory_pool_free(Address);
    allow_access: extension[20, 18] hsa_amd_agents_allow_access(u32, *const Handle, *const u32, Address);
    pointer_info: extension[29, 27] hsa_amd_pointer_info(Address, *mut PointerInfo, *mut c_void, *mut c_void, *mut c_void);
    iterate_agents: core[6] hsa_iterate_agents(*mut c_void, *mut c_void);
    region_allocate: core[34] hsa_memory_allocate(Handle, usize, *mut Address);
    region_free: core[35] hsa_memory_free(Address);
    destroy: core[85] hsa_executable_destroy(Handle);
    freeze: core[87] hsa_executable_freeze(Handle, *const c_char);
    load_code: core[121] hsa_executable_load_agent_code_object(Handle, Handle, Handle, *const c_char, *mut Handle);
    shut_down: core[2] hsa_shut_down();
}

/// The first of the slots with these `numbers` through which `function` jumps.
///
/// # Safety
/// `table` is null, or one of the tables in an `HsaApiTable`.
unsafe fn find(table: *mut Header, numbers: &[usize], function: &CStr) -> Option<*mut usize> {
    type AnyFunction = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> HsaStatus;
    thread_local! {
        static WAS_PROBED: Cell<bool> = const { Cell::new(false) };
    }
    extern "C" fn probe() -> HsaStatus {
        WAS_PROBED.set(true);
        SUCCESS
    }
    // SAFETY: the caller vouches for the table.
    let header = unsafe { table.as_ref() }.filter(|header| (1..=2).contains(&header.major))?;
    let count = (header.bytes as usize).saturating_sub(size_of::<Header>()) / size_of::<usize>();
    let function = loader::symbol_in(ROCR, function)?;
    let slots = numbers.iter().filter(|&&number| number <= count);
    let mut slots = slots.map(|number| {
        table
            .wrapping_add(1)
            .cast::<usize>()
            .wrapping_add(number - 1)
    });
    // SAFETY: the slot lies inside the table. ROCr is still starting, so no other thread calls
    // through it. The function takes its arguments in registers, and ignores those that it lacks.
    slots.find(|slot| unsafe {
        WAS_PROBED.set(false);
        let earlier = slot.replace(probe as extern "C" fn() -> HsaStatus as usize);
        std::mem::transmute::<usize, AnyFunction>(function)(0, 0, 0, 0, 0, 0);
        slot.write(earlier);
        WAS_PROBED.get()
    })
}

/// The tables of a ROCr that is starting, and that the shim has just hooked.
pub struct StartingTables(*mut c_void);

impl StartingTables {
    /// # Safety
    /// `tables` is that, for as long as the result lives.
    pub unsafe fn new(tables: *mut c_void) -> Self {
        Self(tables)
    }

    pub fn as_ptr(&self) -> *mut c_void {
        self.0
    }
}

/// Which of ROCr's tables a slot is in, with the numbers that the slot has had.
pub enum Position {
    Core(usize),
    Extension(&'static [usize]),
}

/// What was in a slot that the shim takes only for a tool, and can do without.
pub struct NextHook<F>(AtomicUsize, PhantomData<F>);

impl<F: Copy> NextHook<F> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0), PhantomData)
    }

    /// Puts `hook` into the slot of `function`, if that is where `position` says. Tells whether it is.
    ///
    /// # Safety
    /// `tables` is an `HsaApiTable` in which [`super::hook`] has succeeded, ROCr is still starting,
    /// `F` is the function's pointer type, and `hook` behaves as the function does.
    pub unsafe fn replace(
        &self,
        tables: *mut c_void,
        position: Position,
        function: &CStr,
        hook: F,
    ) -> bool {
        // SAFETY: the caller vouches for the tables, and `find` has tested the slot.
        unsafe {
            let tables = &*tables.cast::<Tables>();
            let slot = match position {
                Position::Core(number) => find(tables.core, &[number], function),
                Position::Extension(numbers) => find(tables.extension, numbers, function),
            };
            if let Some(slot) = slot {
                self.0.store(*slot, Relaxed);
                slot.cast::<F>().write(hook);
            }
            slot.is_some()
        }
    }

    /// # Safety
    /// Only the hook that was given to [`Self::replace`] calls this.
    #[inline]
    pub unsafe fn get(&self) -> F {
        // SAFETY: `replace` stored a function of this type before the hook could be called.
        unsafe { std::mem::transmute_copy(&self.0.load(Relaxed)) }
    }
}
