//! Turns a module and an offset into functions and source lines.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ReadCache};

use super::format::Frame;

/// Debug information is large, and a merged job may name many programs.
const MOST_MODULES: usize = 32;

#[derive(Default)]
pub struct Symbols {
    modules: HashMap<String, Option<Module>>,
}

struct Module {
    build_id: Option<String>,
    loader: Loader,
}

pub struct Place {
    pub function: Option<String>,
    /// `file:line`, or else `module+offset`.
    pub location: String,
}

impl Symbols {
    /// The places of one frame, innermost first: inlining puts several functions at an address.
    pub fn resolve(&mut self, frame: &Frame) -> Vec<Place> {
        let raw = format!("{}+{:#x}", frame.module, frame.offset);
        let unresolved = |note: &str| {
            let (function, location) = (None, format!("{raw} ({note})"));
            vec![Place { function, location }]
        };
        let Some(module) = self.module(&frame.module) else {
            return unresolved("cannot be read here");
        };
        if frame.build_id.is_some() && frame.build_id != module.build_id {
            return unresolved("rebuilt since the run");
        }
        let mut places = module.source_places(frame.offset, &raw);
        if places.is_empty() {
            let (function, location) = (None, raw);
            places.push(Place { function, location });
        }
        if let Some(outermost) = places.last_mut().filter(|place| place.function.is_none()) {
            outermost.function = module.loader.find_symbol(frame.offset).map(demangled);
        }
        places
    }

    fn module(&mut self, path: &str) -> Option<&Module> {
        if self.modules.len() >= MOST_MODULES && !self.modules.contains_key(path) {
            self.modules.clear();
        }
        let entry = self.modules.entry(path.to_owned());
        entry
            .or_insert_with(|| Module::open(path.as_ref()))
            .as_ref()
    }
}

impl Module {
    fn open(path: &Path) -> Option<Self> {
        // A report may name anything, and opening a pipe would wait for ever.
        if !path.is_file() {
            return None;
        }
        let (build_id, debug_link) = identity(path)?;
        let by_id = build_id.as_ref().and_then(|id| id.split_at_checked(2));
        let by_id = by_id.map(|(a, b)| format!("/usr/lib/debug/.build-id/{a}/{b}.debug").into());
        let debug_file = [debug_link, by_id]
            .into_iter()
            .flatten()
            .find(|file| file.is_file() && identity(file).is_some_and(|(id, _)| id == build_id));
        let loader = Loader::new(debug_file.as_deref().unwrap_or(path)).ok()?;
        Some(Self { build_id, loader })
    }

    fn source_places(&self, offset: u64, raw: &str) -> Vec<Place> {
        let mut places = Vec::new();
        let Ok(mut frames) = self.loader.find_frames(offset) else {
            return places;
        };
        while let Ok(Some(frame)) = frames.next() {
            let name = frame.function.as_ref().and_then(|f| f.raw_name().ok());
            let line = frame.location.and_then(|at| at.file.zip(at.line));
            places.push(Place {
                function: name.as_deref().map(demangled),
                location: line.map_or_else(|| raw.into(), |(file, n)| format!("{file}:{n}")),
            });
        }
        places
    }
}

/// A module's build id, and the file beside it that its debug information was moved to.
fn identity(path: &Path) -> Option<(Option<String>, Option<PathBuf>)> {
    let file = ReadCache::new(File::open(path).ok()?);
    let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
    let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect();
    let link = elf.gnu_debuglink().ok().flatten();
    Some((
        elf.build_id().ok().flatten().map(hex),
        link.map(|(name, _)| path.with_file_name(OsStr::from_bytes(name))),
    ))
}

fn demangled(name: &str) -> String {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    match name.starts_with("_Z") {
        true => addr2line::demangle_auto(name.into(), None).into_owned(),
        false => name.to_owned(),
    }
}
