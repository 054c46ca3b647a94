//! Turns each file in `scenarios/` into a module of the suite, so that no list needs editing.

use std::fmt::Write;
use std::path::Path;
use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=scenarios");
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("scenarios");
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|suffix| suffix == "rs"));
    files.sort();

    let (mut modules, mut calls) = (String::new(), String::new());
    for file in &files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        writeln!(modules, "#[path = {file:?}] mod {name};")?;
        writeln!(calls, "suite.group({name:?}, {name}::register);")?;
    }
    let code = format!("{modules}fn register_scenarios(suite: &mut Suite) {{\n{calls}}}\n");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("scenarios.rs"), code)?;
    Ok(())
}
