//! The entry points of LLVM's `omp interop`. GCC's have other names and versions, so its programs
//! never come here.

use omp_interop::base::ids::{Address, OmpDevice};
use omp_interop::entry::guard;
use omp_interop::streams::interop::{self, Construct};
use omp_interop::streams::properties::{self, Code, Subject};
use omp_interop::streams::tasks::{Dependence, TaskContext};
use std::cell::Cell;
use std::ffi::{CStr, c_int};

/// Wraps the function that clang calls for one clause. Only `init` has an interop type.
macro_rules! clause {
    ($name:ident($($kind:ident)?) => |$construct:ident, $device:ident| $serve:expr) => {
        unsafe extern "C-unwind" fn $name(
            location: Address,
            thread: i32,
            handle: *mut Address,
            $($kind: i32,)?
            $device: OmpDevice,
            count: i32,
            list: *mut Dependence,
            nowait: i32,
        ) {
            type Function = unsafe extern "C-unwind" fn(
                Address, i32, *mut Address, $($kind: i32,)? OmpDevice, i32, *mut Dependence, i32
            );
            // SAFETY: this is the function's type, and the arguments are the compiler's.
            unsafe {
                let serve = || {
                    let $construct = construct(location, thread, handle, count, list, nowait)?;
                    Some($serve)
                };
                // After a panic the object may be the shim's, which LLVM must not get.
                let is_llvms = guard::own_work(|| ()).is_none() || matches!(guard::own_work(serve), Some(None | Some(false)));
                if is_llvms
                    && let Some(real) = next!($name @ "VERS1.0" as Function)
                {
                    real(location, thread, handle, $($kind,)? $device, count, list, nowait);
                }
            }
        }
        export!($name @ "VERS1.0" = $name);
    };
}

clause!(__tgt_interop_init(kind) => |construct, device| interop::init(construct, device));
clause!(__tgt_interop_use() => |construct, device| interop::use_object(construct));
clause!(__tgt_interop_destroy() => |construct, device| interop::destroy(construct));

/// # Safety
/// The arguments are those of a call that clang emitted, which has not returned.
unsafe fn construct<'a>(
    location: Address,
    thread: i32,
    handle: *mut Address,
    count: i32,
    list: *mut Dependence,
    nowait: i32,
) -> Option<Construct<'a>> {
    // SAFETY: the caller's promise.
    unsafe {
        Some(Construct {
            context: TaskContext::new(location, thread)?,
            handle: handle.cast::<Cell<Address>>().as_ref()?,
            dependences: match usize::try_from(count) {
                Ok(count) if !list.is_null() => std::slice::from_raw_parts_mut(list, count),
                _ => &mut [],
            },
            nowait: nowait != 0,
        })
    }
}

/// Wraps a getter in each of the versions given: libomp has all of them and libomptarget some,
/// and a program binds to whichever library it links first.
macro_rules! getter {
    ($name:ident @ $($version:literal)+, $arguments:tt -> $result:ty, |$subject:pat_param| $answer:expr) => {
        mod $name {
            use super::*;
            getter!(@each $name, $arguments, $result, $subject, $answer, [libomp libomptarget] $($version)+);
        }
    };
    (@each $name:ident, $arguments:tt, $result:ty, $subject:pat_param, $answer:expr, $unused:tt) => {};
    (
        @each $name:ident, ($($argument:ident: $type:ty),*), $result:ty, $subject:pat_param, $answer:expr,
        [$wrapper:ident $($wrappers:ident)*] $version:literal $($versions:literal)*
    ) => {
        unsafe extern "C-unwind" fn $wrapper(handle: Address $(, $argument: $type)*) -> $result {
            type Function = unsafe extern "C-unwind" fn(Address $(, $type)*) -> $result;
            // SAFETY: this is the routine's type, and the arguments are the program's.
            unsafe {
                match guard::own_work(|| Subject::of(handle)).flatten() {
                    Some($subject) => $answer,
                    None => next!($name @ $version as Function)
                        .map_or_else(Default::default, |real| real(handle $(, $argument)*)),
                }
            }
        }
        export!($name @ $version = $wrapper);
        getter!(@each $name, ($($argument: $type),*), $result, $subject, $answer, [$($wrappers)*] $($versions)*);
    };
}

getter!(omp_get_num_interop_properties @ "VERSION", () -> c_int, |_| 0);
getter!(omp_get_interop_int @ "VERSION" "VERS1.0", (id: c_int, code: *mut c_int) -> isize,
    |subject| reply(subject.int(id), code));
getter!(omp_get_interop_ptr @ "VERSION" "VERS1.0", (id: c_int, code: *mut c_int) -> Address,
    |subject| reply(subject.pointer(id), code));
getter!(omp_get_interop_str @ "VERSION" "VERS1.0", (id: c_int, code: *mut c_int) -> Address,
    |subject| text(reply(subject.text(id).map(Some), code)));
getter!(omp_get_interop_name @ "VERSION" "VERS1.0", (id: c_int) -> Address,
    |_| text(properties::name(id)));
getter!(omp_get_interop_type_desc @ "VERSION" "VERS1.0", (id: c_int) -> Address,
    |_| text(properties::type_name(id)));
getter!(omp_get_interop_rc_desc @ "VERSION", (code: c_int) -> Address,
    |_| text(properties::describe_code(code)));

/// # Safety
/// `code` is null or writable.
unsafe fn reply<T: Default>(answer: Result<T, Code>, code: *mut c_int) -> T {
    // SAFETY: the caller's promise.
    if let Some(code) = unsafe { code.as_mut() } {
        *code = *answer.as_ref().err().unwrap_or(&Code::Success) as c_int;
    }
    answer.unwrap_or_default()
}

fn text(text: Option<&'static CStr>) -> Address {
    text.map_or(Address::NULL, |text| Address::of(text.as_ptr()))
}
