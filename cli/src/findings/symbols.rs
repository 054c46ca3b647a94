//! Turns a module and an offset into functions and source lines.

use std::collections::HashMap;
use std::path::Path;

use addr2line::Loader;
use addr2line::gimli::{self, DwLang};
use omphip_common::fortran;
use omphip_common::report::Frame;
use serde::Serialize;

use crate::elf;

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

#[derive(Clone, Serialize)]
pub struct Place {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// `module+offset`, and why there is no more where that needs saying.
    pub address: String,
}

impl Place {
    fn at(address: String) -> Self {
        Self {
            function: None,
            file: None,
            line: None,
            address,
        }
    }

    pub fn describe(self) -> String {
        let location = (self.file.zip(self.line))
            .map_or(self.address, |(file, line)| format!("{file}:{line}"));
        match self.function {
            Some(function) => format!("{function} ({location})"),
            None => location,
        }
    }
}

impl Symbols {
    /// The places of one frame, innermost first: inlining puts several functions at an address.
    pub fn resolve(&mut self, frame: &Frame) -> Vec<Place> {
        let raw = frame.module_and_offset();
        let unresolved = |note: &str| vec![Place::at(format!("{raw} ({note})"))];
        let Some(module) = self.module(&frame.module) else {
            return unresolved("cannot be read here");
        };
        if frame.build_id.is_some() && frame.build_id != module.build_id {
            return unresolved("rebuilt since the run");
        }
        let mut places = module.source_places(frame.offset, &raw);
        if places.is_empty() {
            places.push(Place::at(raw));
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
        let elf::Identity {
            build_id,
            debug_file,
        } = elf::identity(path)?;
        let by_id = build_id.as_ref().and_then(|id| id.split_at_checked(2));
        let by_id = by_id.map(|(a, b)| format!("/usr/lib/debug/.build-id/{a}/{b}.debug").into());
        let debug_file = [debug_file, by_id]
            .into_iter()
            .flatten()
            .find(|file| elf::identity(file).is_some_and(|other| other.build_id == build_id));
        let loader = Loader::new(debug_file.as_deref().unwrap_or(path)).ok()?;
        Some(Self { build_id, loader })
    }

    fn source_places(&self, offset: u64, raw: &str) -> Vec<Place> {
        let mut places = Vec::new();
        let Ok(mut frames) = self.loader.find_frames(offset) else {
            return places;
        };
        while let Ok(Some(frame)) = frames.next() {
            let function = frame.function.as_ref();
            let function =
                function.and_then(|f| Some(source_name(&f.raw_name().ok()?, f.language)));
            let (file, line) = frame
                .location
                .and_then(|at| at.file.map(String::from).zip(at.line))
                .unzip();
            places.push(Place {
                function,
                file,
                line,
                address: raw.into(),
            });
        }
        places
    }
}

/// Fortran compilers add an underscore to the name of a procedure that is in no module. Only the
/// language tells it from a C function whose name ends so.
fn source_name(symbol: &str, language: Option<DwLang>) -> String {
    const FORTRAN: [DwLang; 6] = [
        gimli::DW_LANG_Fortran77,
        gimli::DW_LANG_Fortran90,
        gimli::DW_LANG_Fortran95,
        gimli::DW_LANG_Fortran03,
        gimli::DW_LANG_Fortran08,
        gimli::DW_LANG_Fortran18,
    ];
    let is_fortran = language.is_some_and(|language| FORTRAN.contains(&language));
    match (demangled(symbol), symbol.strip_suffix('_')) {
        (name, Some(external)) if is_fortran && name == symbol => external.to_owned(),
        (name, _) => name,
    }
}

/// The source name of a C++ or Fortran symbol. Any other text is returned as it is.
pub fn demangled(symbol: &str) -> String {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    match symbol.starts_with("_Z") {
        true => addr2line::demangle_auto(symbol.into(), None).into_owned(),
        false => fortran::demangle(symbol).unwrap_or_else(|| symbol.to_owned()),
    }
}
