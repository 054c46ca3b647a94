//! What a target region is given, which each OpenMP runtime shows in its own way.

use super::super::ledger::Origin;
use super::super::order::Mode;
use super::super::state;
use super::gcc_table;
use super::pointers::{Pointer, Trust};
use omp_interop::base::ids::{Address, Place};
use omp_interop::base::system;
use omp_interop::openmp::Entry;
use std::cell::RefCell;
use std::sync::Arc;

/// One item of a construct's `map`, `is_device_ptr` and `firstprivate` clauses, under LLVM.
pub enum MapItem {
    /// The kernel gets this value unchanged. It may be a pointer or a number.
    Value(usize),
    Section {
        host: Address,
        /// Zero for a pointer that was not mapped explicitly.
        size: usize,
        /// Where the section is on the device, as soon as that is known.
        device: Option<Address>,
        is_only_to: bool,
        /// As it stands in the clause. Only a program that was built with `-g` has names.
        name: Option<Arc<str>>,
    },
}

/// The construct that a thread is in.
#[derive(Default)]
pub struct Current {
    /// Only clang and flang describe their items.
    pub items: Vec<MapItem>,
    /// Its file and line, in a program that was built with `-g`.
    pub pragma: Option<Arc<str>>,
    /// `None` outside the constructs that the shim sees.
    pub entry: Option<Entry>,
}

thread_local! {
    static CURRENT: RefCell<Current> = RefCell::default();
}

pub fn with_current<T: Default>(work: impl FnOnce(&mut Current) -> T) -> T {
    (CURRENT.try_with(|current| work(&mut current.borrow_mut()))).unwrap_or_default()
}

/// LLVM has taken `block` for the item at this host address. Gives the item's name.
pub fn item_is_mapped(address: Address, block: Address) -> Option<Arc<str>> {
    with_current(|current| {
        current.items.iter_mut().find_map(|item| match item {
            MapItem::Section {
                host, device, name, ..
            } if *host == address => {
                *device = Some(block);
                name.clone()
            }
            _ => None,
        })
    })
}

/// The pointers that the program gave to the region as they are, and the mapped data that it uses.
/// The kernel's other pointers say nothing: for `map(x[first : n])` it gets the address that `x[0]`
/// would have, which can be anywhere.
pub fn llvm_pointers(items: &[MapItem], declared: &[Pointer]) -> Vec<Pointer> {
    let pointer = |address, length, mode| Pointer {
        address,
        length,
        number: None,
        mode,
        trust: Trust::Declared,
    };
    let of = |item: &MapItem| match *item {
        MapItem::Value(value) => {
            let is_it = |it: &Pointer| it.trust == Trust::Declared && it.address.0 == value;
            declared
                .iter()
                .any(is_it)
                .then(|| pointer(Address(value), None, Mode::MayWrite))
        }
        MapItem::Section {
            size: 0, device, ..
        } => Some(pointer(device?, None, Mode::MayWrite)),
        MapItem::Section {
            size,
            device,
            is_only_to,
            ..
        } => Some(pointer(
            device?,
            Some(size),
            if is_only_to {
                Mode::Read
            } else {
                Mode::MayWrite
            },
        )),
    };
    items.iter().filter_map(of).collect()
}

/// libgomp is copying `size` bytes. If they may be a region's arguments, this keeps them.
pub fn gcc_copy(target: Address, source: Address, size: usize) {
    let block_size = state::with(|state| {
        let is_in_vram =
            (state.ledger.find_live(source)).is_some_and(|source| source.place != Place::Host);
        let is_first_copy = !state.kernels.gcc_tables.contains_key(&target);
        let block = state.ledger.find(target)?;
        (block.base == target && block.origin == Origin::Runtime && is_first_copy && !is_in_vram)
            .then_some(block.size)
    });
    let Some(block_size) = block_size else {
        return;
    };
    let copied = system::read_memory(source, size.min(gcc_table::LONGEST));
    let words = gcc_table::words(&copied, target.0, block_size);
    state::with(|state| state.kernels.gcc_tables.insert(target, words));
}

/// The words of a GCC region's table, any of which may be a pointer.
pub fn gcc_pointers(words: &[usize]) -> Vec<Pointer> {
    let pointer = |&word| Pointer {
        address: Address(word),
        length: None,
        number: None,
        mode: Mode::MayWrite,
        trust: Trust::InTable,
    };
    words.iter().map(pointer).collect()
}
