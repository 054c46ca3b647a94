//! Applies the suppression file where no `omphip run` does. The command reads debug information;
//! the library makes do with the modules' symbol tables.

use object::elf::{FileHeader64, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC};
use object::read::elf::{FileHeader, Sym};
use object::{LittleEndian, ReadCache};
use omp_interop::base::messages::say;
use omp_interop::base::published::Published;
use omp_interop::base::settings;
use omphip_common::fortran;
use omphip_common::report::{Finding, Frame};
use omphip_common::suppressions::Suppressions;
use omphip_common::text;
use std::fs::File;

pub fn covers(finding: &Finding) -> bool {
    static RULES: Published<Suppressions> = Published::new();
    let rules = RULES.get_or_init(|| {
        let read = settings::get()
            .suppressions
            .as_deref()
            .map(Suppressions::read);
        let rules = read.and_then(|rules| {
            rules
                .inspect_err(|error| say!("{}", text::escaped(error)))
                .ok()
        });
        rules.unwrap_or_default()
    });
    rules.cover(finding, |frame| {
        function_at(frame).map_or_else(Vec::new, spellings)
    })
}

/// A symbol alone does not tell a Fortran procedure with its added underscore from a C function.
fn spellings(symbol: String) -> Vec<String> {
    let external = symbol.strip_suffix('_').map(str::to_owned);
    let in_source = fortran::demangle(&symbol).or(external);
    in_source.into_iter().chain([symbol]).collect()
}

fn function_at(frame: &Frame) -> Option<String> {
    let (file, endian) = (
        ReadCache::new(File::open(&frame.module).ok()?),
        LittleEndian,
    );
    let sections = FileHeader64::<LittleEndian>::parse(&file)
        .ok()?
        .sections(endian, &file)
        .ok()?;
    [SHT_SYMTAB, SHT_DYNSYM].into_iter().find_map(|kind| {
        let table = sections.symbols(endian, &file, kind).ok()?;
        let function = table.iter().find(|symbol| {
            let inside = frame.offset.wrapping_sub(symbol.st_value(endian));
            symbol.st_type() == STT_FUNC && inside < symbol.st_size(endian)
        })?;
        Some(String::from_utf8_lossy(table.symbol_name(endian, function).ok()?).into())
    })
}
