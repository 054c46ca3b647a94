//! Finds the project's files that a source includes, so that editing one rebuilds it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::directives::normalised;
use crate::{Result, Stop, product};

pub const HARNESS: &str = "tests/programs/harness";

/// On every program's include path.
pub const FOLDERS: [&str; 3] = [HARNESS, "c-headers", "tests/simulator/driver"];

/// The text of `source` and of every file that it may include from its own folder or `folders`.
///
/// It ignores `#if`, which can only cause a needless rebuild. The system's headers are covered
/// by the stack's fingerprint.
pub fn closure(source: &Path, folders: &[PathBuf]) -> Result<BTreeMap<PathBuf, String>> {
    let mut files = BTreeMap::new();
    let mut pending = vec![source.to_owned()];
    while let Some(path) = pending.pop() {
        if files.contains_key(&path) {
            continue;
        }
        let text = fs::read_to_string(product::root().join(&path))
            .map_err(|error| Stop::failed(format!("{}: {error}", path.display())))?;
        for name in text.lines().filter_map(included_name) {
            let places = path
                .parent()
                .into_iter()
                .chain(folders.iter().map(PathBuf::as_path));
            let candidates = places.map(|folder| normalised(&folder.join(name)));
            pending.extend(candidates.filter(|file| product::root().join(file).is_file()));
        }
        files.insert(path, text);
    }
    Ok(files)
}

/// The file that a line of C or Fortran includes.
fn included_name(line: &str) -> Option<&str> {
    let rest = line
        .trim_start()
        .trim_start_matches('#')
        .trim_start()
        .strip_prefix("include")?;
    rest.split(['"', '\'', '<', '>']).nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_includes_through_folders_and_cycles() -> Result {
        let top = tempfile::tempdir()?;
        let path = |name: &str| top.path().join(name);
        fs::create_dir(path("far"))?;
        fs::write(path("main.c"), "#include <stdio.h>\n# include \"near.h\"\n")?;
        fs::write(path("near.h"), "#include <far.h>\n")?;
        fs::write(path("far/far.h"), "#include \"../near.h\"\n")?;
        fs::write(path("unused.h"), "")?;
        let found: Vec<_> = closure(&path("main.c"), &[path("far")])?
            .into_keys()
            .collect();
        assert_eq!(found, ["far/far.h", "main.c", "near.h"].map(path));
        Ok(())
    }
}
