//! What the compilers pass to the OpenMP runtimes for a construct, and the program for a copy.

use crate::checker::kernels::regions::{Current, MapItem, with_current};
use crate::checker::{self, maps};
use omp_interop::base::ids::{Address, OmpDevice, Runtime};
use omp_interop::openmp::{Construct, Entry, ffi};
use std::ffi::{CStr, c_char};

const TO: i64 = 1;
const FROM: i64 = 2;
const RETURNS_ADDRESS: i64 = 0x40;
const PRIVATE: i64 = 0x80;
const LITERAL: i64 = 0x100;
/// From clang 22, an item that only ties a pointer to its section.
const ATTACH: i64 = 0x4000;
const STRIDED: i64 = 0x1000_0000_0000;

/// The arrays that describe a construct's items, in the order in which LLVM takes them.
#[derive(Clone, Copy)]
#[repr(C)]
struct Lists {
    bases: *const Address,
    starts: *const Address,
    sizes: *const usize,
    types: *const i64,
    /// Each has the form `;x[0:n];file;line;column;;`. Null without debug information.
    names: *const *const c_char,
}

/// The start of LLVM's `KernelArgsTy`, which all its versions share.
#[repr(C)]
struct RegionArguments {
    version: u32,
    count: u32,
    lists: Lists,
}

/// An `ident_t`.
#[repr(C)]
struct Location {
    numbers: [i32; 4],
    /// Has the form `;file;function;line;column;;`.
    text: *const c_char,
}

struct Item<'a> {
    base: Address,
    host: Address,
    size: usize,
    kind: i64,
    name: *const c_char,
    _call: &'a Construct<'a>,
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

/// None for GCC, and for the routines.
fn items<'a>(construct: &'a Construct<'a>) -> impl Iterator<Item = Item<'a>> + Clone {
    let arguments = construct.arguments();
    // SAFETY: these are the arguments of each entry point of LLVM's, and the lists follow the count.
    let described = unsafe {
        let from = |at: usize| {
            (
                arguments[at] as u32,
                *arguments[at + 1..].as_ptr().cast::<Lists>(),
            )
        };
        match construct.kind() {
            (Runtime::LLVM, Entry::Region) if construct.name().contains("kernel") => (arguments[5]
                as *const RegionArguments)
                .as_ref()
                .map(|it| (it.count, it.lists)),
            (Runtime::LLVM, Entry::Region) => Some(from(3)),
            (Runtime::LLVM, Entry::Map | Entry::Unmap | Entry::Update) => Some(from(2)),
            _ => None,
        }
    };
    let all = described.into_iter().flat_map(move |(count, lists)| {
        // SAFETY: each list has `count` elements.
        (0..count as usize).map(move |index| unsafe {
            Item {
                base: *lists.bases.add(index),
                host: *lists.starts.add(index),
                size: *lists.sizes.add(index),
                kind: *lists.types.add(index),
                name: if lists.names.is_null() {
                    std::ptr::null()
                } else {
                    *lists.names.add(index)
                },
                _call: construct,
            }
        })
    });
    all.filter(|item| item.kind & (ATTACH | STRIDED) == 0)
}

/// The file and line of an LLVM construct, in a program that was built with `-g`.
pub fn pragma_of(construct: &Construct<'_>) -> Option<(&'static str, &'static str)> {
    let (Runtime::LLVM, Entry::Region | Entry::Map | Entry::Unmap | Entry::Update) =
        construct.kind()
    else {
        return None;
    };
    // SAFETY: the first argument of these is null or an `ident_t`, whose text lasts as long as the
    // code that is making the call.
    unsafe {
        let text = (construct.arguments()[0] as *const Location).as_ref()?.text;
        field(text, 1).zip(field(text, 3))
    }
}

pub fn entering(construct: &Construct<'_>) {
    let ((runtime, entry), arguments) = (construct.kind(), construct.arguments());
    let (address, device) = (
        |at: usize| Address(arguments[at]),
        |at: usize| OmpDevice(arguments[at] as i32),
    );
    if checker::is_checking() {
        let pragma = pragma_of(construct).map(|(file, line)| format!("{file}:{line}").into());
        with_current(|current| {
            *current = Current {
                entry: Some(entry),
                pragma,
                items: Vec::new(),
            }
        });
    }
    match (runtime, entry) {
        (_, Entry::Copy) => {
            let ends = [0, 1].map(|end| (address(end).plus(arguments[3 + end]), device(5 + end)));
            checker::omp_copy(construct.name(), runtime, ends, arguments[2]);
        }
        _ if !checker::is_checking() => {}
        (_, Entry::Associate) => maps::associating(address(1).plus(arguments[3]), arguments[2]),
        (Runtime::LLVM, Entry::Region | Entry::Map) => {
            let device = ffi::or_default_device(device(1));
            if (0..ffi::device_count(Runtime::LLVM)).contains(&device.0) {
                maps::note_device(device);
                describe(construct, device);
            }
        }
        _ => {}
    }
}

pub fn left() {
    with_current(std::mem::take);
}

fn describe(construct: &Construct<'_>, device: OmpDevice) {
    let mut lost = None;
    let describe = |item: Item<'_>| {
        let Item {
            base,
            host,
            size,
            kind,
            ..
        } = item;
        if kind & (LITERAL | PRIVATE) != 0 {
            return (kind & LITERAL != 0).then_some(MapItem::Value(base.0));
        }
        let on_device = (!host.is_null()).then(|| ffi::mapped_pointer(Runtime::LLVM, host, device));
        let on_device = on_device
            .filter(|it| !it.is_null())
            .or_else(|| maps::mapping(base, host, size));
        // A pointer to nothing that is mapped keeps its value, but `use_device_ptr` makes it null.
        if size == 0 && on_device.is_none() {
            let is_mapped_here =
                || items(construct).any(|it| host.0.wrapping_sub(it.host.0) < it.size);
            lost = lost.or(
                (kind & RETURNS_ADDRESS != 0 && !host.is_null() && !is_mapped_here())
                    .then_some(host),
            );
            return Some(MapItem::Value(base.0));
        }
        // SAFETY: a name is null or a C string.
        let name = on_device
            .is_none()
            .then(|| unsafe { field(item.name, 1) })
            .flatten();
        Some(MapItem::Section {
            host,
            size,
            device: on_device,
            is_only_to: kind & (TO | FROM) == TO,
            name: name.map(Into::into),
        })
    };
    let items = items(construct).filter_map(describe).collect();
    if construct.kind().1 == Entry::Map {
        maps::note_lost_pointer(lost);
    }
    with_current(|current| current.items = items);
}
