//! One point of the test matrix, and the conditions that select points.

use std::fmt;
use std::str::FromStr;

use crate::{Result, Stack, Stop, Version};

/// The origin of the control.
pub const CONTROL: &str = "hip_malloc";

/// The origins of `buffer.h`, each with the one compiler that has it, if only one does.
pub const ORIGINS: [(&str, Option<Compiler>); 10] = [
    (CONTROL, None),
    ("target_alloc", None),
    ("interior", None),
    ("map", None),
    ("map_addr", Some(Compiler::Clang)),
    ("mapped_ptr", None),
    ("global", None),
    ("omp_alloc", Some(Compiler::Clang)),
    ("llvm_device", Some(Compiler::Clang)),
    ("acc_malloc", Some(Compiler::Gcc)),
];

const NO_SHIM: &str = "no-shim";
const CHECKED: &str = "checked";

/// A family of compilers: `Gcc` stands for g++ and gfortran too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Clang,
    Gcc,
    Flang,
}

/// How the CPU and the GPU reach each other's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bar {
    /// The CPU cannot reach VRAM.
    Small,
    Large,
    /// As with a large BAR, and the GPU reaches all host memory, so LLVM maps without copying.
    Apu,
}

impl Compiler {
    pub const ALL: [Self; 3] = [Self::Clang, Self::Gcc, Self::Flang];

    pub fn name(self) -> &'static str {
        match self {
            Self::Clang => "clang",
            Self::Gcc => "gcc",
            Self::Flang => "flang",
        }
    }
}

impl Bar {
    pub const ALL: [Self; 3] = [Self::Small, Self::Large, Self::Apu];
    /// Those of a GPU that is not an APU.
    pub const DISCRETE: [Self; 2] = [Self::Small, Self::Large];

    pub fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Large => "large",
            Self::Apu => "apu",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Point {
    pub stack: &'static Stack,
    pub compiler: Compiler,
    pub bar: Bar,
    pub origin: Option<&'static str>,
    pub variant: Option<String>,
    pub shim: bool,
    /// Whether the run is under the checker, and must get no finding.
    pub checked: bool,
}

impl Point {
    /// The stack's point with every other axis at its default.
    pub fn on(stack: &'static Stack) -> Self {
        Self {
            stack,
            compiler: Compiler::Clang,
            bar: Bar::Small,
            origin: None,
            variant: None,
            shim: true,
            checked: false,
        }
    }

    /// Its place on each axis but the stack.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        let always = [self.compiler.name(), self.bar.name()];
        always
            .into_iter()
            .chain(self.origin)
            .chain(self.variant.as_deref())
            .chain((!self.shim).then_some(NO_SHIM))
            .chain(self.checked.then_some(CHECKED))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.stack.name)?;
        self.words()
            .try_for_each(|word| write!(formatter, "/{word}"))
    }
}

/// Terms that must all hold, each a list of alternatives. The empty condition always holds.
#[derive(Clone, Debug, Default)]
pub struct Condition(Vec<Vec<Alternative>>);

#[derive(Clone, Debug)]
struct Alternative {
    negated: bool,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Word(String),
    Hip(Comparison, Version),
}

type Comparison = fn(&Version, &Version) -> bool;

/// Longest first, as each is tried as a prefix.
const COMPARISONS: [(&str, Comparison); 5] = [
    (">=", Version::ge),
    ("<=", Version::le),
    (">", Version::gt),
    ("<", Version::lt),
    ("", Version::eq),
];

impl Condition {
    pub fn holds(&self, point: &Point) -> bool {
        let holds = |alternative: &Alternative| {
            alternative.negated
                != match &alternative.test {
                    Test::Word(word) => point.words().any(|own| own == word),
                    Test::Hip(compare, version) => compare(&point.stack.hip, version),
                }
        };
        self.0.iter().all(|term| term.iter().any(holds))
    }

    /// Refuses a word that names nothing, because it would silently leave runs out.
    pub fn check_words(&self, variants: &[&str]) -> Result {
        let mut known = vec![NO_SHIM, CHECKED];
        known.extend(Compiler::ALL.map(Compiler::name));
        known.extend(Bar::ALL.map(Bar::name));
        known.extend(ORIGINS.map(|(origin, _)| origin));
        known.extend(variants);
        for alternative in self.0.iter().flatten() {
            if let Test::Word(word) = &alternative.test
                && !known.contains(&word.as_str())
            {
                return Err(Stop::failed(format!(
                    "{word:?} is no stack, compiler, BAR, origin or variant"
                )));
            }
        }
        Ok(())
    }
}

impl FromStr for Condition {
    type Err = Stop;

    fn from_str(text: &str) -> Result<Self> {
        let terms = text
            .split_whitespace()
            .map(|term| term.split('|').map(str::parse).collect());
        terms.collect::<Result<_>>().map(Self)
    }
}

impl FromStr for Alternative {
    type Err = Stop;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim_start_matches('!');
        let version_test = word.strip_prefix("hip").and_then(|rest| {
            let (version, compare) = COMPARISONS
                .iter()
                .find_map(|(sign, compare)| Some((rest.strip_prefix(sign)?, *compare)))?;
            version
                .starts_with(|first: char| first.is_ascii_digit())
                .then_some((version, compare))
        });
        let test = match version_test {
            Some((version, compare)) => Test::Hip(compare, version.parse()?),
            None => Test::Word(word.to_owned()),
        };
        Ok(Self {
            negated: word != text,
            test,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_select_points() -> Result {
        let point = Point {
            origin: Some(CONTROL),
            ..Point::on(Stack::for_test("hip5.7"))
        };
        for text in [
            "",
            "hip5.7",
            "hip>=5.7 hip<6",
            "hip5.2|small",
            "!gcc !no-shim",
            "hip_malloc",
        ] {
            assert!(text.parse::<Condition>()?.holds(&point), "{text}");
        }
        for text in [
            "hip5.2",
            "hip>5.7",
            "hip<=5.5",
            "small gcc",
            "!clang|large",
            "map",
        ] {
            assert!(!text.parse::<Condition>()?.holds(&point), "{text}");
        }
        Ok(())
    }

    #[test]
    fn a_misspelt_condition_is_refused() -> Result {
        assert!("hip6.x".parse::<Condition>().is_err());
        assert!("clnag".parse::<Condition>()?.check_words(&[]).is_err());
        "cached small"
            .parse::<Condition>()?
            .check_words(&["cached"])
    }
}
