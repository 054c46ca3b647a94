//! How MPI's calls are seen, where a tool or `OMPHIP_ASYNC=ordered` needs them.
//!
//! The shim exports no MPI symbol. Each module's imports of MPI's C functions are pointed at stubs,
//! which call the function of the same name. Fortran's bindings and other PMPI tools are modules
//! like any other, so they go on working, and only the outermost of nested calls counts.

use super::guard;
use super::passing::{self, Wrapping};
use crate::base::fork_local::{Table, table};
use crate::base::published::Published;
use crate::engine::ordered;
use crate::events::{self, Event};
use crate::loader::{self, LazySymbol, Module, Search};
use crate::mpi::library::Family;
use crate::mpi::{Call, Function};
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// More than there are functions, in all their forms and with both prefixes.
const STUBS: usize = 512;
const STUB_BYTES: usize = 12;

struct Row {
    name: &'static str,
    function: Function,
    family: Family,
    real: LazySymbol,
}

static ROWS: [Published<Wrapping<Row>>; STUBS] = [const { Published::new() }; _];
static ROWS_IN_USE: AtomicUsize = AtomicUsize::new(0);
static STUB_OF: Table<Box<CStr>, usize> = table();
static FAMILY: Published<Family> = Published::new();

/// Each loads its row into `r11`, and jumps. The bytes are spelt out so that all have one length.
#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    std::arch::naked_asm!(
        ".set .Lomphip_row, 0",
        ".rept {count}",
        "mov r11, [rip + {rows} + .Lomphip_row]",
        ".byte 0xe9",
        ".long {enter} - . - 4",
        ".set .Lomphip_row, .Lomphip_row + 8",
        ".endr",
        count = const STUBS,
        rows = sym ROWS,
        enter = sym passing::enter,
    )
}

/// Whether the program has an MPI whose calls are seen.
pub fn is_seen() -> bool {
    FAMILY.get().is_some()
}

fn is_wanted() -> bool {
    events::are_followed() || ordered::is_on()
}

/// For the modules that are loaded now.
pub fn catch_up() {
    if is_wanted()
        && let Some(family) = loader::find_map(Family::of)
    {
        FAMILY.get_or_init(|| family);
        loader::with_modules(|modules| modules.iter().for_each(|module| redirect(&module, family)));
    }
}

/// `module` has just been relocated.
pub(super) fn meet(module: &Module<'_>) {
    if is_wanted() && Family::of(module).is_some() {
        loader::forget_cached();
        catch_up();
    } else if let Some(&family) = FAMILY.get() {
        redirect(module, family);
    }
}

fn redirect(module: &Module<'_>, family: Family) {
    if module.symbol(c"PMPI_Send", None).is_some() {
        return;
    }
    for import in module.imports() {
        let name = import.name();
        if name.to_bytes().iter().take(2).any(|&letter| letter == b'M')
            && let Some(stub) = stub_for(name, family)
        {
            // SAFETY: the stub passes every argument on, and the shim is never unloaded.
            unsafe { import.redirect(stub) };
        }
    }
}

fn stub_for(name: &CStr, family: Family) -> Option<usize> {
    let function = Function::named(name.to_str().ok()?)?;
    if let Some(stub) = STUB_OF.get(name) {
        return Some(*stub);
    }
    // A weak import of a function that this MPI lacks must stay null.
    loader::find_map(|module| module.symbol(name, None))?;
    let index = ROWS_IN_USE.fetch_add(1, Relaxed);
    let symbol: &'static CStr = Box::leak(name.into());
    let row = Row {
        name: symbol
            .to_str()
            .ok()?
            .trim_start_matches('P')
            .trim_end_matches("_c"),
        function,
        family,
        real: LazySymbol::new(symbol, Search::First),
    };
    ROWS.get(index)?.set(Wrapping { handle, row });
    let stub = stubs as *const () as usize + index * STUB_BYTES;
    STUB_OF.insert(name.into(), stub);
    Some(stub)
}

unsafe extern "C-unwind" fn handle(
    Wrapping { row, .. }: &'static Wrapping<Row>,
    registers: &[usize; 6],
    stack: &[usize; 18],
) -> usize {
    thread_local! {
        static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    }
    const INTERNAL_ERROR: usize = 16;
    let arguments = passing::joined(registers, stack);
    let forward = || {
        // SAFETY: the arguments are the program's.
        row.real.address().map_or(INTERNAL_ERROR, |real| unsafe {
            passing::call(real, &arguments)
        })
    };
    if IS_INSIDE.replace(true) {
        return forward();
    }
    // SAFETY: the program is making this call.
    let call = unsafe { Call::new(row.name, row.function, row.family, &arguments) };
    guard::own_work(|| {
        events::tell(Event::MpiCalling(&call));
        if ordered::is_on() {
            ordered::wait_before_mpi(&call);
        }
    });
    let status = forward();
    guard::own_work(|| events::tell(Event::MpiReturned(&call, status as c_int == 0)));
    IS_INSIDE.set(false);
    status
}
