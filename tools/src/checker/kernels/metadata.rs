//! What a code object says: its kernels, which of their arguments are pointers, and which variables
//! are the runtime's.

use object::elf::{FileHeader64, NoteType, SHT_DYNSYM};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian, ReadRef};
use serde::Deserialize;
use std::collections::HashMap;
use std::sync::OnceLock;

const NT_AMDGPU_METADATA: NoteType = NoteType(32);

/// Arguments that are passed by value are searched for pointers up to this size.
const LARGEST_STRUCTURE: usize = 4096;

#[derive(Deserialize)]
struct Note {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
pub struct Kernel {
    /// The name of the kernel's descriptor, which is the kernel's own name and `.kd`.
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".args", default)]
    arguments: Vec<Argument>,
    #[serde(skip)]
    slots: OnceLock<Vec<Slot>>,
}

#[derive(Deserialize)]
struct Argument {
    #[serde(rename = ".offset")]
    offset: usize,
    #[serde(rename = ".size")]
    size: usize,
    #[serde(rename = ".value_kind")]
    kind: ValueKind,
    #[serde(rename = ".name")]
    name: Option<Box<str>>,
    #[serde(rename = ".actual_access")]
    actual_access: Option<Access>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum ValueKind {
    GlobalBuffer,
    ByValue,
    /// Hidden arguments, which the runtime adds after the program's, and OpenCL's objects.
    #[serde(other)]
    Other,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Access {
    ReadOnly,
    #[serde(other)]
    Other,
}

/// Eight bytes of a kernel's argument buffer that hold a pointer, or may hold one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The argument's position, counted from 1.
    pub number: usize,
    pub offset: usize,
    /// False for a word of a structure, whose members' types are not recorded.
    pub is_pointer: bool,
    pub is_read_only: bool,
}

/// Every kernel that a code object describes, with the address of its descriptor in the file.
/// `None` if the image is not a code object of version 3 or later.
pub fn kernels_in(image: &[u8]) -> Option<Vec<(usize, Kernel)>> {
    let (sections, addresses) = (sections_of(image)?, symbols_of(image)?);
    let mut kernels = Vec::new();
    // A code object that was linked from several has a note for each.
    for section in sections.iter() {
        let notes = section.notes(LittleEndian, image).ok()?;
        for note in notes.into_iter().flatten().map_while(Result::ok) {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA {
                kernels.extend(rmp_serde::from_slice::<Note>(note.desc()).ok()?.kernels);
            }
        }
    }
    let locate = |kernel: Kernel| Some((*addresses.get(kernel.symbol.as_bytes())?, kernel));
    Some(kernels.into_iter().filter_map(locate).collect())
}

/// The addresses in the file of the variables through which LLVM gives its kernels a heap and a line
/// to the host. Every region may use those, and the runtime orders that itself.
pub fn llvms_variables_in(image: &[u8]) -> impl Iterator<Item = usize> {
    let is_llvms = |name: &[u8]| name.starts_with(b"__omp_rtl_") || name.starts_with(b"__llvm_");
    (symbols_of(image).into_iter().flatten())
        .filter_map(move |(name, address)| is_llvms(name).then_some(address))
}

fn sections_of(image: &[u8]) -> Option<SectionTable<'_, FileHeader64<LittleEndian>>> {
    let header: &FileHeader64<LittleEndian> = image.read_at(0).ok()?;
    header.sections(LittleEndian, image).ok()
}

/// The address of each exported symbol, by its name.
fn symbols_of(image: &[u8]) -> Option<HashMap<&[u8], usize>> {
    let symbols = (sections_of(image)?.symbols(LittleEndian, image, SHT_DYNSYM)).ok()?;
    let entry = |symbol| {
        let name = symbols.symbol_name(LittleEndian, symbol).ok()?;
        Some((name, symbol.st_value(LittleEndian) as usize))
    };
    symbols.iter().map(entry).collect()
}

impl Kernel {
    pub fn name(&self) -> &str {
        self.symbol.strip_suffix(".kd").unwrap_or(&self.symbol)
    }

    /// Those of the program's arguments, without the ones that the runtime adds.
    pub fn argument_bytes(&self) -> usize {
        let last = self
            .arguments
            .iter()
            .rfind(|it| it.kind != ValueKind::Other);
        last.map_or(0, |it| it.offset + it.size)
    }

    /// Worked out at the first launch, because most kernels of a library never run.
    pub fn slots(&self) -> &[Slot] {
        self.slots.get_or_init(|| self.find_slots())
    }

    fn find_slots(&self) -> Vec<Slot> {
        let arguments = self.arguments.iter();
        let arguments: Vec<_> = arguments.filter(|a| a.kind != ValueKind::Other).collect();
        let constant = constant_parameters(self.name()).filter(|all| all.len() == arguments.len());
        // Tensile writes the matrix that comes first, and its assembly kernels declare their
        // pointers as integers with names like `AddressD`.
        let is_tensiles = self.name().starts_with("Cijk_A");
        let mut slots: Vec<Slot> = Vec::new();
        for (index, argument) in arguments.into_iter().enumerate() {
            let is_named_address = (argument.name.as_ref()).is_some_and(|name| {
                matches!(name.strip_prefix("Address"), Some("A" | "B" | "C" | "D"))
            });
            let is_pointer =
                argument.kind == ValueKind::GlobalBuffer || (is_tensiles && is_named_address);
            let is_read_only = argument.actual_access == Some(Access::ReadOnly)
                || constant.as_ref().is_some_and(|constant| constant[index])
                || (is_tensiles && !slots.is_empty());
            let searched = match is_pointer || !is_tensiles {
                true => argument.size.min(LARGEST_STRUCTURE),
                false => 0,
            };
            slots.extend((0..searched / 8).map(|word| Slot {
                number: index + 1,
                offset: argument.offset + 8 * word,
                is_pointer,
                is_read_only,
            }));
        }
        slots
    }
}

/// For each parameter of a mangled C++ function, whether it is a pointer to `const`.
fn constant_parameters(mangled: &str) -> Option<Vec<bool>> {
    let signature = cpp_demangle::Symbol::new(mangled).ok()?.demangle().ok()?;
    let list = signature.strip_suffix(')')?;
    let (mut constant, mut end, mut depth) = (Vec::new(), list.len(), 0);
    for (at, character) in list.char_indices().rev() {
        match character {
            ',' | '(' if depth == 0 => {
                let parameter = list[at + 1..end].trim_end_matches(" restrict");
                constant.insert(0, parameter.ends_with(" const*"));
                if character == '(' {
                    return Some(constant);
                }
                end = at;
            }
            ')' | '>' => depth += 1,
            '(' | '<' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_to_const_are_found_among_templates_and_function_pointers() {
        let cases: [(&str, &[bool]); 3] = [
            // axpy(int, double const*, double*)
            ("_Z4axpyiPKdPd", &[false, true, false]),
            // void scale<float const*>(float const*, Pair<int, int const*>)
            ("_Z5scaleIPKfEvT_4PairIiPKiE", &[true, false]),
            // apply(void (*)(int, char const*), char const*)
            ("_Z5applyPFviPKcES0_", &[false, true]),
        ];
        for (mangled, expected) in cases {
            assert_eq!(constant_parameters(mangled).unwrap(), expected, "{mangled}");
        }
        assert_eq!(constant_parameters("plain_c_name"), None);
    }

    #[test]
    fn an_image_that_is_cut_or_not_a_gpus_has_no_kernels() {
        let image = std::fs::read("/proc/self/exe").unwrap();
        for length in [0, 41, 64, image.len() / 2, image.len()] {
            assert!(kernels_in(&image[..length]).is_none_or(|kernels| kernels.is_empty()));
        }
    }
}
