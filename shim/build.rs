fn main() {
    let versions = concat!(env!("CARGO_MANIFEST_DIR"), "/versions.map");
    println!("cargo::rerun-if-changed=versions.map");
    for argument in [
        // rustc passes a version script of its own, and GNU ld refuses a second.
        "-fuse-ld=lld",
        &format!("-Wl,--version-script={versions}"),
        "-Wl,-soname,libomphip.so.0",
        // ROCr's table, the exit handlers and HIP's graphs keep pointers into the library.
        "-Wl,-z,nodelete",
        // This function takes the loader's lock. Without it, the standard library runs a thread's
        // destructors through a pthread key.
        "-Wl,--wrap=__cxa_thread_atexit_impl",
    ] {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
    // A preloaded library's libgcc_s would hide the newer one that another library needs.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    // A program linked against the build tree asks for the library by its soname.
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    if let Some(profile) = out.ancestors().nth(3) {
        let _ = std::os::unix::fs::symlink("libomphip.so", profile.join("libomphip.so.0"));
    }
}
