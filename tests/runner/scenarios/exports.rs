//! Every function of each real HIP is accounted for, and every wrapper is really called.

use omphip_tests::{Bar, Build, Ending, Launch, Result, Stack, Stop, Suite, product};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const PROGRAM: &str = "tests/programs/calls/calls.cpp";
const EXEMPT: &str = include_str!("../../programs/calls/exempt.txt");
/// Its cases need settings of their own.
const ALLOCATIONS: &str = include_str!("../../programs/calls/allocations.cpp");
const GRAPH_WAITS: &str = include_str!("../../programs/calls/graph_waits.cpp");
const UNCALLED: &str = include_str!("../../programs/calls/uncalled.txt");

/// A function with one of these in its name may look a pointer up, so no wildcard can exempt it.
const MEMORY_WORDS: [&str; 9] = [
    "Mem", "alloc", "Alloc", "Free", "Pointer", "Ptr", "Symbol", "Address", "Value",
];

type Names = BTreeSet<String>;

pub fn register(suite: &mut Suite) {
    suite.on_stacks("each_function_is_wrapped_or_exempt", "", all_accounted_for);
    suite.on_one_stack("each_wrapper_is_called", "hip>=7.2", all_called);
}

fn all_accounted_for(stack: &'static Stack) -> Result {
    let (real, ours) = (exports(stack, &hip_library(stack)?)?, wrappers(stack)?);
    assert!(real.contains_key("hipMemset") && ours.contains_key("hipMemset"));
    let exempt = listed(EXEMPT);
    let is_exempt = |name: &str| exempt.iter().any(|entry| covers(entry, name));
    let (wrapped, others): (Vec<_>, Vec<_>) =
        real.keys().partition(|&name| ours.contains_key(name));
    none(
        "neither wrapped nor in exempt.txt",
        others.into_iter().filter(|name| !is_exempt(name)),
    )?;
    none(
        "wrapped, and so not to be named in exempt.txt",
        wrapped.iter().filter(|name| exempt.contains(name.as_str())),
    )?;
    none(
        "wrapped under another symbol version than HIP's, so that programs pass the wrapper by",
        wrapped
            .iter()
            .filter(|&&name| !real[name].is_subset(&ours[name])),
    )
}

/// The loader binds a function when it is first called, and can say so. That record is one that
/// the test programs cannot get wrong.
fn all_called(stack: &'static Stack) -> Result {
    let program = Build::new(PROGRAM).on(stack)?;
    let launch = || Launch::new(stack, &program).env("LD_DEBUG", "bindings");
    let listing = launch().run()?;
    none(
        "bound without being called",
        bound_to_shim(&listing.status_is(127)?.stderr, &program)
            .iter()
            .filter(|name| name.starts_with("hip")),
    )?;

    // The suite judges each case elsewhere.
    let mut called = Names::new();
    for case in listing.stdout.lines() {
        let mut launch = launch().arg(case);
        if ALLOCATIONS.contains(&format!("CASE({case})")) {
            launch = (launch.vram_mib(512).env("OMPHIP_PARK_LIMIT", "1G"))
                .env("HIP_MEM_POOL_USE_VM", "0")
                .env("DEBUG_HIP_MEM_POOL_VMHEAP", "0");
        }
        if GRAPH_WAITS.contains(&format!("CASE({case})")) {
            launch = launch.bar(Bar::Large);
        }
        let output = launch.run()?;
        if Ending::of(&output) == Ok(Ending::Passes) {
            called.extend(bound_to_shim(&output.stderr, &program));
        }
    }
    let excused = listed(UNCALLED);
    none(
        "called by no passing case of calls.cpp, and not in uncalled.txt",
        wrappers(stack)?
            .keys()
            .filter(|&name| name.starts_with("hip"))
            .filter(|&name| !called.contains(name) && !excused.contains(name)),
    )?;
    none(
        "called, and so not to be named in uncalled.txt",
        called.intersection(&excused),
    )
}

fn none(problem: &str, names: impl Iterator<Item = impl AsRef<str>>) -> Result {
    let names: Vec<_> = names.map(|name| name.as_ref().to_owned()).collect();
    if names.is_empty() {
        return Ok(());
    }
    Err(Stop::failed(format!("{problem}: {}", names.join(" "))))
}

/// The names in a list of paragraphs, each of which begins with its reason as a comment.
fn listed(text: &str) -> Names {
    let mut names = Names::new();
    for paragraph in text.split("\n\n") {
        assert!(paragraph.starts_with("# "), "no reason for: {paragraph}");
        let lines = paragraph.lines().filter(|line| !line.starts_with('#'));
        names.extend(lines.flat_map(str::split_whitespace).map(str::to_owned));
    }
    names
}

fn covers(entry: &str, name: &str) -> bool {
    match entry.strip_suffix('*') {
        Some(prefix) => name
            .strip_prefix(prefix)
            .is_some_and(|rest| !MEMORY_WORDS.iter().any(|word| rest.contains(word))),
        None => entry == name,
    }
}

/// The library that programs load on this stack.
fn hip_library(stack: &'static Stack) -> Result<PathBuf> {
    let program = Build::new(PROGRAM).on(stack)?;
    let output = Launch::tool(stack, &program)
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .run()?;
    let mut words = output.success()?.stdout.split_whitespace();
    let path = words.find(|word| word.contains("/libamdhip64.so"));
    path.map(PathBuf::from)
        .ok_or_else(|| output.failure("the program does not load HIP"))
}

/// Each function with its symbol versions.
type Exports = std::collections::BTreeMap<String, Names>;

fn wrappers(stack: &'static Stack) -> Result<Exports> {
    exports(stack, &product::shim()?)
}

fn exports(stack: &'static Stack, library: &Path) -> Result<Exports> {
    let output = Launch::tool(stack, "nm")
        .args(["--dynamic", "--defined-only", "--with-symbol-versions"])
        .arg(library)
        .run()?;
    let mut exports = Exports::new();
    for line in output.success()?.stdout.lines() {
        if let [_, "T" | "W" | "i", symbol] = line.split(' ').collect::<Vec<_>>()[..] {
            let (name, version) = symbol.split_once('@').unwrap_or((symbol, ""));
            let versions = exports.entry(name.to_owned()).or_default();
            versions.insert(version.trim_start_matches('@').to_owned());
        }
    }
    Ok(exports)
}

/// From lines like ``binding file PROGRAM [0] to libomphip.so [0]: normal symbol `NAME' [VERSION]``.
fn bound_to_shim(log: &str, program: &Path) -> Names {
    let from = format!("binding file {} [0] to ", program.display());
    let name = |line: &str| {
        let (library, symbol) = line.split_once(&from)?.1.split_once('`')?;
        let name = symbol.split_once('\'')?.0;
        library.contains("libomphip").then(|| name.to_owned())
    };
    log.lines().filter_map(name).collect()
}
