//! The core, the tools and the command are layers, and every import points down.

use std::fs;
use std::path::{Path, PathBuf};

/// Top first. Modules in one row do not import one another.
const LIBRARY: &[&str] = &[
    "api",
    "streams",
    "entry",
    "engine",
    "events",
    "openmp mpi",
    "hip rocr",
    "blocks loader",
    "base",
];
const TOOLS: &[&str] = &["listener", "sources", "checker", "report gpu"];

const COMMAND: &[&str] = &[
    "main",
    "manual",
    "arguments",
    "run doctor report",
    "findings preload",
    "program",
    "rocm elf os",
    "text",
    "failure",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The first name of each path that starts with `prefix`, those in a `{...}` list too.
fn names_after<'a>(source: &'a str, prefix: &str) -> Vec<&'a str> {
    let name = |text: &'a str| {
        text.trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap()
    };
    let mut names = Vec::new();
    for rest in source.split(prefix).skip(1) {
        let mut depth = 0;
        names.push(name(rest));
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            if depth == 0 {
                break;
            }
            if depth == 1 && "{,".contains(c) {
                names.push(name(&rest[at + 1..]));
            }
        }
    }
    names
}

fn upward_imports(root: &Path, layers: &[&str]) -> Vec<String> {
    let layer_of = |module: &str| {
        layers
            .iter()
            .position(|row| row.split(' ').any(|name| name == module))
    };
    let mut faults = Vec::new();
    for file in sources(root)
        .iter()
        .filter(|file| !file.ends_with("src/lib.rs"))
    {
        let relative = file.strip_prefix(root).unwrap();
        let module = relative
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let layer = layer_of(module).unwrap_or_else(|| panic!("{module} is in no layer"));
        let source = fs::read_to_string(file).unwrap();
        // Enough `super`s lead to the crate's root too.
        let depth = relative.iter().count() - usize::from(file.ends_with("mod.rs"));
        let imports = [
            names_after(&source, "crate::"),
            names_after(&source, &"super::".repeat(depth)),
        ]
        .concat();
        let points_up =
            |other: &&str| *other != module && layer_of(other).is_some_and(|other| other <= layer);
        faults.extend(
            imports
                .into_iter()
                .filter(points_up)
                .map(|other| format!("{relative:?} imports {other}")),
        );
    }
    faults
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[test]
fn imports_point_down() {
    assert_eq!(
        upward_imports(&checkout("omp-interop/src"), LIBRARY),
        [""; 0]
    );
    assert_eq!(upward_imports(&checkout("tools/src"), TOOLS), [""; 0]);
    assert_eq!(upward_imports(&checkout("cli/src"), COMMAND), [""; 0]);
}

#[test]
fn an_import_that_points_up_is_found() {
    let upside_down: Vec<_> = LIBRARY.iter().rev().copied().collect();
    let faults = upward_imports(&checkout("omp-interop/src"), &upside_down);
    assert!(faults.contains(&"\"engine/adopt.rs\" imports events".to_owned()));
}
