//! The cases that programs declare: finding them, their matrices, and running them.

mod checked;
mod ending;
mod matrix;
mod run;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::build::{self, Language};
use crate::directives::{Directives, Source};
use crate::{Result, Stop, product};
pub use ending::Ending;

#[derive(Debug)]
pub struct Case {
    /// The stem of the file that declares it.
    pub file: String,
    pub name: String,
    /// The source, or the `.case` file, that is built for it.
    pub program: PathBuf,
    pub directives: Directives,
}

/// Every case under a folder of the checkout. A file that cannot be read is an error of its own.
pub fn discover(folder: &Path) -> Vec<(PathBuf, Result<Vec<Case>>)> {
    let mut files = Vec::new();
    list_sources(folder, &mut files);
    files.sort();
    let sources = files.iter().filter_map(|file| Source::read(file).ok());
    let parts: BTreeSet<_> = sources
        .flat_map(|source| source.directives.paths_everywhere("part"))
        .collect();
    files.retain(|file| !parts.contains(file));
    files
        .into_iter()
        .map(|file| (file.clone(), cases_of(&file)))
        .collect()
}

/// The first folder below `tests/programs`, or else the top folder without its `-tests`.
pub fn group_of(file: &Path) -> String {
    let below = file.strip_prefix("tests/programs").unwrap_or(file);
    let first = below.iter().next().unwrap_or_default().to_string_lossy();
    first.trim_end_matches("-tests").to_owned()
}

fn list_sources(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(product::root().join(folder))
        .into_iter()
        .flatten()
        .flatten()
    {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() {
            list_sources(&path, files);
        } else if Language::of(&path).is_some()
            || path.extension().is_some_and(|suffix| suffix == "case")
        {
            files.push(path);
        }
    }
}

fn cases_of(program: &Path) -> Result<Vec<Case>> {
    let main = Source::read(program)?;
    let mut cases = Vec::new();
    let mut collect = |file: &Path, source: &Source, outer: &Directives| {
        cases.extend(source.cases.iter().map(|(name, own)| Case {
            file: build::stem(file),
            name: name.clone(),
            program: program.to_owned(),
            directives: outer.then(own),
        }));
    };
    collect(program, &main, &main.directives);
    for file in main.directives.paths_everywhere("part") {
        let part = Source::read(&file)?;
        collect(&file, &part, &main.directives.then(&part.directives));
    }

    let mut names = BTreeSet::new();
    match cases.iter().find(|case| !names.insert(&case.name)) {
        Some(twin) => Err(Stop::failed(format!(
            "two parts of {} have a case {}",
            program.display(),
            twin.name
        ))),
        None => Ok(cases),
    }
}
