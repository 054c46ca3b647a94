//! The lists of items that clang and flang pass to LLVM for a target construct.

use crate::checker;
use crate::checker::kernels::{self, Construct, MapItem};
use omp_interop::base::ids::{Address, OmpDevice, Runtime};
use omp_interop::entry::guard;
use omp_interop::events;
use omp_interop::openmp::ffi;
use std::ffi::{CStr, c_char};

const TO: i64 = 1;
const FROM: i64 = 2;
const PRIVATE: i64 = 0x80;
const LITERAL: i64 = 0x100;

/// The arrays that describe a construct's items, in the order in which LLVM takes them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lists {
    pub bases: *const Address,
    pub starts: *const Address,
    pub sizes: *const usize,
    pub types: *const i64,
    /// Each has the form `;x[0:n];file;line;column;;`. Null without debug information.
    pub names: *const *const c_char,
}

/// The start of LLVM's `KernelArgsTy`, which all its versions share.
#[repr(C)]
pub struct RegionArguments {
    version: u32,
    count: u32,
    lists: Lists,
}

/// An `ident_t`.
#[repr(C)]
pub struct Location {
    numbers: [i32; 4],
    /// Has the form `;file;function;line;column;;`.
    text: *const c_char,
}

/// One of the fields of a text that the compiler has separated with semicolons.
///
/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn field<'a>(text: *const c_char, number: usize) -> Option<&'a str> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
    let field = text.to_str().ok()?.split(';').nth(number)?;
    (field != "unknown").then_some(field)
}

/// A `target data` or `target enter data` construct begins.
///
/// # Safety
/// The lists are the compiler's, and have `count` items.
#[inline]
pub unsafe fn mapping(count: u32, lists: Lists) {
    if_tracked(move || {
        // SAFETY: the caller's promise.
        let items = unsafe { items(count, lists, |_| None) };
        kernels::llvm_construct(Construct {
            items,
            pragma: None,
        });
    });
}

/// A target region begins.
///
/// # Safety
/// `location` and `arguments` are the compiler's.
#[inline]
pub unsafe fn region(location: *const Location, device: i64, arguments: *const RegionArguments) {
    if_tracked(move || {
        let device = ffi::or_default_device(OmpDevice(device as i32));
        if !(0..ffi::device_count(Runtime::LLVM)).contains(&device.0) {
            return;
        }
        let on_device = |host: Address| {
            (!host.is_null()).then(|| ffi::mapped_pointer(Runtime::LLVM, host, device))
        };
        // SAFETY: the caller's promise.
        let (items, [file, line]) = unsafe {
            let text = location
                .as_ref()
                .map_or(std::ptr::null(), |location| location.text);
            let items = items((*arguments).count, (*arguments).lists, on_device);
            (items, [field(text, 1), field(text, 3)])
        };
        let pragma = file
            .zip(line)
            .map(|(file, line)| format!("{file}:{line}").into());
        kernels::llvm_construct(Construct { items, pragma });
    });
}

/// Costs one test of a flag when no tool follows the program.
#[inline(always)]
fn if_tracked(work: impl FnOnce()) {
    #[cold]
    #[inline(never)]
    fn run(work: impl FnOnce()) {
        guard::own_work(|| checker::is_checking().then(work));
    }
    if events::are_followed() {
        run(work);
    }
}

/// # Safety
/// As for [`mapping`].
unsafe fn items(
    count: u32,
    lists: Lists,
    on_device: impl Fn(Address) -> Option<Address>,
) -> Vec<MapItem> {
    let item = |index: usize| {
        // SAFETY: the caller vouches for the lists, and a name is null or a C string.
        let (base, host, size, kind, name) = unsafe {
            let name = (!lists.names.is_null()).then(|| *lists.names.add(index));
            (
                *lists.bases.add(index),
                *lists.starts.add(index),
                *lists.sizes.add(index),
                *lists.types.add(index),
                name.and_then(|name| field(name, 1)),
            )
        };
        if kind & (LITERAL | PRIVATE) != 0 {
            return (kind & LITERAL != 0).then_some(MapItem::Value(base.0));
        }
        let device = on_device(host).filter(|device| !device.is_null());
        // A pointer to nothing that is mapped keeps its value.
        if size == 0 && device.is_none() {
            return Some(MapItem::Value(base.0));
        }
        Some(MapItem::Section {
            host,
            size,
            device,
            is_only_to: kind & (TO | FROM) == TO,
            name: name.filter(|_| device.is_none()).map(Into::into),
        })
    };
    (0..count as usize).filter_map(item).collect()
}
