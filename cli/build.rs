fn main() {
    // The library looks this symbol up in the running executable; see `doctor/child.rs`.
    println!(
        "cargo::rustc-link-arg-bins=-Wl,--undefined={0},--export-dynamic-symbol={0}",
        "omphip_doctor_allocates_like_openmp"
    );
    println!("cargo::rerun-if-changed=build.rs");
}
