//! What a target region is given, which each OpenMP runtime shows in its own way.

use super::super::ledger::Origin;
use super::super::order::{Mode, Touch};
use super::super::{races, state};
use super::gcc_table;
use super::pointers::{Pointer, Trust};
use omp_interop::base::ids::{Address, Place};
use omp_interop::base::system;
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
        /// Where the section was on the device before the construct began.
        device: Option<Address>,
        is_only_to: bool,
        /// As it stands in the clause. Only a program that was built with `-g` has names.
        name: Option<Arc<str>>,
    },
}

/// A target construct as clang or flang describes it to LLVM.
#[derive(Default)]
pub struct Construct {
    pub items: Vec<MapItem>,
    /// Its file and line, in a program that was built with `-g`.
    pub pragma: Option<Arc<str>>,
}

thread_local! {
    /// The latest construct that LLVM has begun on this thread.
    static CONSTRUCT: RefCell<Construct> = RefCell::default();
}

fn with_construct<T: Default>(work: impl FnOnce(&mut Construct) -> T) -> T {
    (CONSTRUCT.try_with(|construct| work(&mut construct.borrow_mut()))).unwrap_or_default()
}

/// LLVM is about to run this construct.
pub fn llvm_construct(construct: Construct) {
    with_construct(|current| *current = construct);
}

/// The construct whose kernel LLVM is launching. Its maps have all been made.
pub fn take_construct() -> Construct {
    with_construct(std::mem::take)
}

/// The name of the item that LLVM is now mapping from this host address.
pub fn variable_at(address: Address) -> Option<Arc<str>> {
    with_construct(|construct| {
        construct.items.iter().find_map(|item| match item {
            MapItem::Section { host, name, .. } if *host == address => name.clone(),
            _ => None,
        })
    })
}

fn mapped_touch(item: &MapItem) -> Option<Touch> {
    let &MapItem::Section {
        size,
        device: Some(device),
        is_only_to,
        ..
    } = item
    else {
        return None;
    };
    let mode = if is_only_to {
        Mode::Read
    } else {
        Mode::MayWrite
    };
    match size {
        0 => races::kernel_touch(device, Mode::MayWrite),
        _ => races::touch(device, size.into(), mode),
    }
}

/// The pointers that the program gave to the region as they are, and the mapped data that it uses.
/// The kernel's other pointers say nothing: for `map(x[first : n])` it gets the address that `x[0]`
/// would have, which can be anywhere.
pub fn llvm_arguments(
    items: &[MapItem],
    declared: impl Iterator<Item = Pointer>,
) -> (Vec<Pointer>, Vec<Touch>) {
    let is_unchanged = |pointer: &Pointer| {
        let is_it = |item: &MapItem| matches!(item, MapItem::Value(v) if *v == pointer.address.0);
        pointer.trust == Trust::Declared && items.iter().any(is_it)
    };
    let unnumbered = |pointer| Pointer {
        number: None,
        ..pointer
    };
    let pointers = declared.filter(is_unchanged).map(unnumbered).collect();
    (pointers, items.iter().filter_map(mapped_touch).collect())
}

/// libgomp is copying `size` bytes. If they may be a region's arguments, this keeps them.
pub fn gcc_copy(target: Address, source: Address, size: usize) {
    let block_size = state::with(|state| {
        let is_in_vram = state
            .ledger
            .find(source)
            .is_some_and(|source| source.freed.is_none() && source.place != Place::Host);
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

/// The words of the table at this address, any of which may be a pointer.
pub fn gcc_arguments(table: Address) -> Vec<Pointer> {
    let words = state::with(|state| state.kernels.gcc_tables.remove(&table));
    let pointer = |word| Pointer {
        address: Address(word),
        number: None,
        mode: Mode::MayWrite,
        trust: Trust::InTable,
    };
    words.into_iter().flatten().map(pointer).collect()
}
