//! The entry points of OpenMP's and OpenACC's constructs and copying routines.
//!
//! Unless a tool follows the program each ends in a jump, so that the runtime still sees the
//! program's return address.

use super::passing::{self, Wrapping};
use super::{guard, wrapper};
use crate::base::ids::{OmpDevice, Runtime};
use crate::engine::ordered;
use crate::events::{self, Event};
use crate::loader::binding::Next;
use crate::openmp::{Construct, Entry, ffi};

pub struct Row {
    pub next: Next,
    pub runtime: Runtime,
    pub entry: Entry,
    /// The argument that holds the device, if one does and it is the only device.
    pub device: Option<usize>,
}

impl Row {
    pub const fn wrapped(self) -> Wrapping<Self> {
        Wrapping { handle, row: self }
    }

    fn device(&self, arguments: &[usize]) -> Option<OmpDevice> {
        self.device.map(|at| OmpDevice(arguments[at] as i32))
    }
}

/// To be jumped to in place of an entry point, with its wrapped [`Row`] in `r11`.
///
/// # Safety
/// As for that entry point.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".irp register, r11, r11, rax, r9, r8, rcx, rdx, rsi, rdi",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, r11",
        "mov rsi, rsp",
        "call {choose}",
        "mov [rsp + 64], rax",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11, r10",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp r10",
        ".cfi_endproc",
        choose = sym choose,
    )
}

extern "C" fn choose(Wrapping { row, .. }: &Wrapping<Row>, registers: &[usize; 6]) -> usize {
    if events::are_followed() {
        return passing::enter as *const () as usize;
    }
    row_before(row, registers);
    real_of(row)
}

fn row_before(row: &Row, arguments: &[usize]) {
    if row.entry != Entry::Associate {
        before(row.runtime, row.device(arguments));
    }
}

fn real_of(row: &Row) -> usize {
    extern "C" fn missing() -> i32 {
        -1
    }
    wrapper::find_next(&row.next).unwrap_or(missing as *const () as usize)
}

unsafe extern "C-unwind" fn handle(
    Wrapping { row, .. }: &'static Wrapping<Row>,
    registers: &[usize; 6],
    stack: &[usize; 18],
) -> usize {
    let arguments = passing::joined(registers, stack);
    let (name, device) = (row.next.name(), row.device(&arguments));
    // SAFETY: the program is making this call.
    let construct = unsafe { Construct::new(name, row.runtime, row.entry, device, &arguments) };
    guard::own_work(|| events::tell(Event::Entering(&construct)));
    row_before(row, &arguments);
    // SAFETY: the arguments are the program's.
    let result = unsafe { passing::call(real_of(row), &arguments) };
    guard::own_work(|| events::tell(Event::Left(&construct)));
    result
}

/// OpenMP is about to work on a GPU. `device` is as the compiler gives it, where it does.
#[inline]
pub fn before(runtime: Runtime, device: Option<OmpDevice>) {
    #[cold]
    fn wait(runtime: Runtime, device: Option<OmpDevice>) {
        guard::own_work(|| {
            let resolve = |device| match runtime {
                Runtime::LLVM => ffi::or_default_device(device),
                _ => device,
            };
            ordered::wait_before(runtime, device.map(resolve));
        });
    }
    if ordered::is_on() {
        wait(runtime, device);
    }
}
