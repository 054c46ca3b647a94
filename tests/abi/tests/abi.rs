//! The headers agree with the source and with each other, and the library keeps what was released.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use omphip_abi::{checkout, header};

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

fn read(path: &str) -> String {
    fs::read_to_string(checkout(path)).unwrap()
}

/// Standard output, or standard error as the error.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.env("LC_ALL", "C").output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        Err(text(output.stderr))
    }
}

fn scratch(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&directory).unwrap();
    directory
}

fn library() -> PathBuf {
    run(Command::new(env!("CARGO"))
        .args(["build", "--release"])
        .current_dir(checkout("")))
    .unwrap();
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("../release/libomphip.so")
}

fn compile_released(headers: &Path) -> Command {
    let mut cc = Command::new("cc");
    cc.arg("-std=c11").args(STRICT).arg("-I").arg(headers);
    cc.arg(checkout("tests/abi/released.c"));
    cc
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "_-".contains(c)))
        .filter(|word| !word.is_empty())
}

/// Each `OMPHIP_*` name that a number follows.
fn constants(text: &str) -> BTreeMap<&str, i32> {
    words(text)
        .zip(words(text).skip(1))
        .filter(|(name, _)| name.starts_with("OMPHIP_"))
        .filter_map(|(name, value)| Some((name, value.parse().ok()?)))
        .collect()
}

fn released_functions() -> BTreeSet<String> {
    read("tests/abi/released.c")
        .lines()
        .filter_map(|line| words(line.strip_prefix("FUNCTION(")?).next())
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_committed_header_is_the_generated_one() {
    assert!(
        read("c-headers/omphip.h") == header().unwrap(),
        "c-headers/omphip.h has drifted: run `cargo run -p omphip-abi`"
    );
}

#[test]
fn the_headers_are_strict_c99_and_cpp17() {
    for (compiler, standard, file) in [
        ("cc", "-std=c99", "c-headers/omphip.h"),
        ("c++", "-std=c++17", "c-headers/omphip.hpp"),
    ] {
        let mut command = Command::new(compiler);
        command.args([standard, "-fsyntax-only"]).args(STRICT);
        run(command.arg(checkout(file))).unwrap();
    }
}

#[test]
fn the_fortran_module_has_the_constants_of_the_header() {
    let (c, fortran) = (read("c-headers/omphip.h"), read("c-headers/omphip.f90"));
    assert_eq!(constants(&c)["OMPHIP_NO_DEVICE"], -1);
    assert_eq!(constants(&c), constants(&fortran));
}

#[test]
fn the_fortran_module_binds_every_function() {
    let fortran = read("c-headers/omphip.f90");
    for function in released_functions() {
        let bound = |line: &str| line.contains("bind(c") && words(line).any(|w| w == function);
        assert!(fortran.lines().any(bound), "{function} has no binding");
    }
}

#[test]
fn a_program_for_the_released_abi_builds_and_needs_the_soname() {
    let program = scratch("released").join("program");
    let mut cc = compile_released(&checkout("c-headers"));
    run(cc.arg(library()).arg("-o").arg(&program)).unwrap();
    let needed = run(Command::new("readelf").arg("-d").arg(program)).unwrap();
    assert!(needed.contains("[libomphip.so.0]"), "{needed}");
}

#[test]
fn nothing_is_public_without_being_recorded_as_released() {
    let symbols = run(Command::new("nm").arg("-D").arg(library())).unwrap();
    let exported = words(&symbols).filter(|name| name.starts_with("omphip_"));
    assert_eq!(
        exported.map(str::to_owned).collect::<BTreeSet<_>>(),
        released_functions()
    );

    let (header, released) = (read("c-headers/omphip.h"), read("tests/abi/released.c"));
    let mut declared = constants(&header);
    declared.retain(|name, _| !name.starts_with("OMPHIP_VERSION_"));
    assert_eq!(declared, constants(&released));
}

#[test]
fn a_changed_abi_is_caught() {
    let directory = scratch("changed");
    for (before, after, complaint) in [
        ("_NO_DEVICE = 7", "_NO_DEVICE = 17", "NO_DEVICE changed"),
        ("size_t size;", "uint32_t size;", "size changed"),
        ("reserved[15]", "reserved[17]", "pointer_info) changed"),
        ("(size_t *bytes)", "(int *bytes)", "release_parked changed"),
        ("omphip_adopt(", "omphip_take(", "'omphip_adopt' undeclared"),
    ] {
        let changed = read("c-headers/omphip.h").replace(before, after);
        fs::write(directory.join("omphip.h"), changed).unwrap();
        let errors = run(compile_released(&directory).arg("-fsyntax-only")).unwrap_err();
        assert!(errors.contains(complaint), "{errors}");
    }
}
