//! Wraps a function without knowing its type. It must take only integers and pointers.

use std::arch::naked_asm;

/// More than any such function takes. Those beyond its own are whatever the caller's stack holds.
pub type Arguments = [usize; 24];

/// What stands around one function.
#[repr(C)]
pub struct Wrapping<Row: 'static> {
    /// Gets this structure, and the arguments that are in registers and on the stack.
    pub handle: unsafe extern "C-unwind" fn(&'static Self, &[usize; 6], &[usize; 18]) -> usize,
    pub row: Row,
}

/// To be jumped to in place of a function, with its [`Wrapping`] in `r11`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn enter() {
    naked_asm!(
        ".cfi_startproc",
        ".irp register, r11, r9, r8, rcx, rdx, rsi, rdi",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, r11",
        "mov rsi, rsp",
        "lea rdx, [rsp + 64]",
        "call [r11]",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_endproc",
    )
}

pub(super) fn joined(registers: &[usize; 6], stack: &[usize; 18]) -> Arguments {
    std::array::from_fn(|index| {
        if index < 6 {
            registers[index]
        } else {
            stack[index - 6]
        }
    })
}

/// # Safety
/// The arguments are valid for the function.
pub(super) unsafe fn call(function: usize, arguments: &Arguments) -> usize {
    macro_rules! with {
        ($($index:literal)*) => {
            std::mem::transmute::<usize, unsafe extern "C-unwind" fn(usize, ...) -> usize>(function)($(arguments[$index]),*)
        };
    }
    // SAFETY: the caller's promise. A function ignores the arguments that it does not take.
    unsafe { with!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23) }
}
