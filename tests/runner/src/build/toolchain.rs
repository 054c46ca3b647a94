//! The command lines that compile and link each language on a stack.

use std::path::Path;

use crate::{Compiler, Result, Stack, Stop};

/// In the order in which they claim the link of a mixed program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Hip,
    Cxx,
    Fortran,
}

impl Language {
    pub fn of(source: &Path) -> Option<Self> {
        match source.extension()?.to_str()? {
            "c" => Some(Self::C),
            "hip" => Some(Self::Hip),
            "cpp" => Some(Self::Cxx),
            "f90" | "F90" => Some(Self::Fortran),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMp {
    Offload,
    OpenAcc,
    Host,
    None,
}

#[derive(Clone, Copy)]
pub struct Toolchain {
    pub stack: &'static Stack,
    pub compiler: Compiler,
    pub openmp: OpenMp,
}

impl Toolchain {
    /// The compiler and its flags, without the files.
    pub fn compile(self, language: Language) -> Result<Vec<String>> {
        let tools = self.for_language(language);
        let mut words = vec![tools.driver(language)?];
        words.extend(["-c", "-O1", "-fPIC", "-Werror"].map(String::from));
        // flang has no other -W option.
        if tools.compiler != Compiler::Flang {
            words.extend(["-Wall", "-Wextra"].map(String::from));
        }
        if matches!(language, Language::Cxx | Language::Hip) {
            words.push("-std=c++17".into());
        }
        if language != Language::Fortran {
            words.extend(self.setting("HIP_CFLAGS"));
        }
        words.extend(if language == Language::Hip {
            self.setting("CLANG_HIP_FLAGS")
        } else {
            tools.openmp_flags()
        });
        Ok(words)
    }

    /// The driver that links a program whose leading language is this, and its flags.
    pub fn link(self, language: Language) -> Result<Vec<String>> {
        // At -O1 the device link crashes clang 19, and leaves clang 21's device runtime slow.
        let mut words = vec![self.driver(language)?, "-O2".into(), "-pthread".into()];
        words.extend(self.openmp_flags());
        if self.compiler != Compiler::Gcc {
            words.extend(self.setting("CLANG_LINK_FLAGS"));
        }
        Ok(words)
    }

    /// The option that says where Fortran modules are written.
    pub fn module_option(self) -> &'static str {
        if self.compiler == Compiler::Flang {
            "-module-dir"
        } else {
            "-J"
        }
    }

    pub fn setting(self, key: &str) -> Vec<String> {
        self.stack
            .setting(key)
            .split_whitespace()
            .map(String::from)
            .collect()
    }

    /// Only clang compiles HIP, and it compiles the C that goes with flang's Fortran.
    fn for_language(self, language: Language) -> Self {
        match (self.compiler, language) {
            (_, Language::Hip) | (Compiler::Flang, Language::C | Language::Cxx) => Self {
                compiler: Compiler::Clang,
                ..self
            },
            _ => self,
        }
    }

    fn driver(self, language: Language) -> Result<String> {
        let key = match (self.compiler, language) {
            (Compiler::Gcc, Language::C) => "GCC",
            (Compiler::Gcc, Language::Cxx | Language::Hip) => "GXX",
            (Compiler::Gcc, Language::Fortran) => "GFORTRAN",
            (_, Language::C) => "CLANG",
            (_, Language::Cxx | Language::Hip) => "CLANGXX",
            (_, Language::Fortran) => "FLANG",
        };
        match self.stack.setting(key) {
            "" => Err(Stop::skipped(format!(
                "stack {} has no {}",
                self.stack.name,
                key.to_lowercase()
            ))),
            driver => Ok(driver.to_owned()),
        }
    }

    fn openmp_flags(self) -> Vec<String> {
        let offload = self.setting(match self.compiler {
            Compiler::Clang => "CLANG_OFFLOAD_FLAGS",
            Compiler::Gcc => "GCC_OFFLOAD_FLAGS",
            Compiler::Flang => "FLANG_OFFLOAD_FLAGS",
        });
        match self.openmp {
            OpenMp::Offload => offload,
            // GCC links a program for one of the two, never for both.
            OpenMp::OpenAcc => offload
                .iter()
                .map(|flag| flag.replace("-fopenmp", "-fopenacc"))
                .collect(),
            // Debian's GCC would otherwise offload to every target that is installed.
            OpenMp::Host if self.compiler == Compiler::Gcc => {
                vec!["-fopenmp".into(), "-foffload=disable".into()]
            }
            OpenMp::Host => vec!["-fopenmp".into()],
            OpenMp::None => Vec::new(),
        }
    }
}
