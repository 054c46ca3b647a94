//! A caller that the runner cannot compile itself: Rust, on the `hip-sys` crate.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use omphip_tests::{Build, Ending, Launch, Result, Stack, Suite, product};

pub fn register(suite: &mut Suite) {
    // The crate's bindings are those of HIP 5.
    suite.on_one_stack("rust_on_hip_sys", "hip<6", |stack| {
        let client = Launch::new(stack, build_client(stack)?);
        client.run()?.success()?.shim_is_silent()?;
        assert_ne!(Ending::of(&client.without_shim().run()?)?, Ending::Passes);
        Ok(())
    });
}

/// Cargo runs outside the stack, which may hide the folder that it is installed in.
fn build_client(stack: &'static Stack) -> Result<PathBuf> {
    let owner = Build::new("tests/programs/callers/owner.c")
        .shared()
        .on(stack)?;
    let target = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("hip-sys")
        .join(&stack.name);
    let mut cargo = product::cargo()
        .args([
            "rustc",
            "--quiet",
            "--locked",
            "--manifest-path=tests/clients/hip-sys/Cargo.toml",
        ])
        .env("CARGO_TARGET_DIR", &target)
        .args(["--".to_owned(), format!("-Clink-arg={}", owner.display())]);
    if let Some(root) = stack.root() {
        cargo = cargo.env("HIP_PATH", hip_prefix(&root, &target)?);
    }
    cargo.run()?.success()?;
    Ok(target.join("debug/hip-sys-client"))
}

/// The stack's HIP alone, laid out as the crate expects, so that the link takes nothing else of it.
fn hip_prefix(root: &Path, target: &Path) -> Result<PathBuf> {
    let prefix = target.join("prefix");
    fs::create_dir_all(prefix.join("lib"))?;
    for (link, original) in [
        ("include", "usr/include"),
        (
            "lib/libamdhip64.so",
            "usr/lib/x86_64-linux-gnu/libamdhip64.so",
        ),
    ] {
        if !prefix.join(link).is_symlink() {
            symlink(root.join(original), prefix.join(link))?;
        }
    }
    Ok(prefix)
}
