//! The symbols through which the loader, ROCr and the sanitizers meet the shim.

use omp_interop::entry::{life, look_up, rocr_tool, sanitizer};
use std::arch::naked_asm;
use std::ffi::{c_char, c_void};

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        life::construct();
    }
    construct
};

/// The start-up code of every module calls `__gmon_start__`, if anything defines it, before the
/// module's constructors. The return address says which module that is.
#[unsafe(naked)]
extern "C" fn module_starts() {
    extern "C" fn tell(return_address: usize) {
        life::before_constructors(return_address);
    }
    naked_asm!("mov rdi, [rsp]", "jmp {}", sym tell)
}
export!(__gmon_start__ @ "OMPHIP_0" = module_starts);

/// Jumps to the function that `choose` gives, with the caller's arguments and return address.
#[unsafe(naked)]
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    naked_asm!(
        ".cfi_startproc",
        "mov rdx, [rsp]",
        "sub rsp, 24",
        ".cfi_adjust_cfa_offset 24",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "call {choose}",
        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "add rsp, 24",
        ".cfi_adjust_cfa_offset -24",
        "jmp rax",
        ".cfi_endproc",
        choose = sym look_up::choose,
    )
}
export!(dlsym @ "GLIBC_2.2.5" = dlsym);
export!(dlsym @ "GLIBC_2.34" = dlsym);
// A wheel that is not linked with libdl, such as hip-python, asks for `dlsym` with no version.
export!(dlsym @ "OMPHIP_0" = dlsym);

extern "C" fn sanitizer_options() -> *const c_char {
    sanitizer::OPTIONS.as_ptr()
}
export!(__asan_default_options @ "OMPHIP_0" = sanitizer_options);

// The loader calls the resolver of an indirect function while it relocates the shim. That is the
// only moment before a program's `preinit_array`, in which AddressSanitizer starts.
std::arch::global_asm!(
    ".type omphip_relocated, @gnu_indirect_function",
    ".set omphip_relocated, {resolver}",
    ".pushsection .data.rel.ro.omphip_relocated, \"awR\"",
    ".balign 8",
    ".quad omphip_relocated",
    ".popsection",
    resolver = sym resolver,
);

#[unsafe(naked)]
extern "C" fn resolver() {
    naked_asm!(
        ".weak __asan_init",
        "mov rdi, [rip + __asan_init@GOTPCREL]",
        "jmp {}",
        sym sanitizer::before_start,
    )
}

/// From 5.3, ROCr offers its table to each loaded library that exports this.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = rocr_tool::PRIORITY;

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(table: *mut c_void, _: u64, _: u64, _: *const *const c_char) -> bool {
    // SAFETY: ROCr passes its table.
    unsafe { rocr_tool::on_load(table) }
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    rocr_tool::on_unload();
}
