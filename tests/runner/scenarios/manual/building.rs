//! Runs the commands of the page on building, as they stand there but for the GPU's name.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use omphip_tests::{Launch, Result, Stack, product};

pub fn commands_work(stack: &'static Stack) -> Result {
    stack.needs("cmake")?;
    let folder = tempfile::tempdir()?;
    for file in fs::read_dir(product::root().join("examples/mixed"))? {
        let file = file?;
        fs::copy(file.path(), folder.path().join(file.file_name()))?;
    }
    // Debian's compilers have their versions in their names, and must be told where ROCm is.
    let flags = stack.setting("CLANG_HIP_FLAGS").split(' ');
    let paths = Vec::from_iter(flags.filter(|flag| flag.starts_with("--rocm"))).join(" ");
    let paths = format!(
        "-Qunused-arguments {paths} {}",
        stack.setting("CLANG_LINK_FLAGS")
    );
    for (name, key, flags) in [
        ("clang", "CLANG", &*paths),
        ("clang++", "CLANGXX", &*paths),
        ("gcc", "GCC", ""),
        ("gfortran", "GFORTRAN", ""),
    ] {
        let (script, compiler) = (folder.path().join(name), stack.setting(key));
        fs::write(
            &script,
            format!("#!/bin/sh\nexec {compiler} -Wall -Wextra -Werror {flags} \"$@\"\n"),
        )?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
    }
    std::os::unix::fs::symlink(product::cli()?, folder.path().join("omphip"))?;
    product::shim()?;

    let page = fs::read_to_string(product::root().join("docs/guide/building.md"))?;
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let commands = String::from_iter(blocks)
        .replace("-march=gfx90a", "-march=gfx9-generic")
        .replace("gfx90a", "gfx906");
    let shell = Launch::new(stack, "sh")
        .with_linked_shim()
        .directory(folder.path());
    let output = shell
        .arg("-ec")
        .arg(format!("PATH=$PWD:$PATH\n{commands}"))
        .run()?;
    let right = output
        .success()?
        .stdout
        .lines()
        .filter(|line| *line == "0 4 200");
    assert_eq!(right.count(), 4, "{output}");
    Ok(())
}
