//! The symbols through which the loader, ROCr and the sanitizers meet the shim.

use omp_interop::base::heap::Heap;
use omp_interop::entry::{life, rocr_tool, sanitizer};
use std::arch::naked_asm;
use std::ffi::{c_char, c_void};

#[global_allocator]
static HEAP: Heap = Heap::new();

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

extern "C" fn sanitizer_options() -> *const c_char {
    sanitizer::OPTIONS.as_ptr()
}
export!(__asan_default_options @ "OMPHIP_0" = sanitizer_options);

// The loader calls the resolver of an indirect function while it relocates the shim. That is the
// only moment before any call, and before a program's `preinit_array`, in which AddressSanitizer starts.
std::arch::global_asm!(
    ".type omphip_relocated, @gnu_indirect_function",
    ".set omphip_relocated, {resolver}",
    ".pushsection .data.rel.ro.omphip_relocated, \"awR\"",
    ".balign 8",
    ".quad omphip_relocated",
    ".popsection",
    resolver = sym resolver,
);

extern "C" fn while_relocating(asan_init: usize) {
    omp_interop::events::subscribe(&omphip_tools::listener::LISTENER);
    sanitizer::before_start(asan_init);
}

#[unsafe(naked)]
extern "C" fn resolver() {
    naked_asm!(
        ".weak __asan_init",
        "mov rdi, [rip + __asan_init@GOTPCREL]",
        "jmp {}",
        sym while_relocating,
    )
}

/// From 5.3, ROCr offers its table to each loaded library that exports this.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = rocr_tool::PRIORITY;

// ROCr gets these through the shim's `dlsym`. They are revealed only where that cannot be done.
unsafe extern "C" fn on_load(table: *mut c_void) -> bool {
    // SAFETY: ROCr passes its table.
    unsafe { rocr_tool::on_load(table) }
}
export!(OnLoad @ "OMPHIP_TOOL" = on_load);

extern "C" fn on_unload() {
    rocr_tool::on_unload();
}
export!(OnUnload @ "OMPHIP_TOOL" = on_unload);
