//! A stack: one release of ROCm with its compilers, as its `.conf` file describes it.

mod system;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;
use std::{env, fmt, fs};

use crate::{Compiler, Result, Stop, product, simulated};

type Settings = BTreeMap<String, String>;

/// HIP's major and minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

#[derive(Debug)]
pub struct Stack {
    pub name: String,
    pub hip: Version,
    settings: Settings,
    /// Changes when its packages do. `None` when it is not installed.
    fingerprint: Option<String>,
}

impl Stack {
    /// The stacks that this run of the suite uses, oldest first.
    ///
    /// # Panics
    /// When `OMPHIP_TEST_STACKS` names a stack that does not exist.
    pub fn selected() -> &'static [Stack] {
        static SELECTED: OnceLock<Vec<Stack>> = OnceLock::new();
        SELECTED.get_or_init(|| {
            let names = match env::var("OMPHIP_TEST_STACKS") {
                Ok(list) if !list.is_empty() => list
                    .replace(',', " ")
                    .split_whitespace()
                    .map(str::to_owned)
                    .collect(),
                _ if simulated() => Self::packaged_names(),
                _ => vec![system::NAME.to_owned()],
            };
            let stacks: Result<Vec<_>> = names.iter().map(|name| Self::load(name)).collect();
            let mut stacks = stacks.unwrap_or_else(|error| panic!("{error}"));
            stacks.sort_by_key(|stack| stack.hip);
            stacks
        })
    }

    /// One of the selected stacks, ready for use. Any other is a skip.
    pub fn named(name: &str) -> Result<&'static Stack> {
        let stack = Self::selected().iter().find(|stack| stack.name == name);
        let stack = stack.ok_or_else(|| Stop::skipped(format!("stack {name} is not selected")))?;
        stack.fingerprint().map(|_| stack)
    }

    /// Every stack that `tests/stacks/install` can make, selected or not, oldest first.
    pub(crate) fn packaged() -> Result<Vec<Self>> {
        let names = Self::packaged_names();
        names.iter().map(|name| Self::load(name)).collect()
    }

    /// The names of all the stacks that `tests/stacks/install` can make.
    pub fn packaged_names() -> Vec<String> {
        let files = fs::read_dir(product::root().join("tests/stacks"))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".conf")?.to_owned()))
            .collect();
        names.sort();
        names
    }

    /// A value from the `.conf` file; empty when absent.
    pub fn setting(&self, key: &str) -> &str {
        self.settings.get(key).map_or("", String::as_str)
    }

    pub fn has(&self, feature: &str) -> bool {
        match feature {
            "simulator" => simulated(),
            _ => self
                .setting("FEATURES")
                .split_whitespace()
                .any(|listed| listed == feature),
        }
    }

    /// Skips the test unless the stack has the feature.
    pub fn needs(&self, feature: &str) -> Result {
        match feature {
            _ if self.has(feature) => Ok(()),
            "simulator" => Err(Stop::skipped("needs the simulator")),
            _ => Err(Stop::skipped(format!(
                "stack {} has no {feature}",
                self.name
            ))),
        }
    }

    /// Whether a test runs here. A small stack lists how its tests' names begin in `TESTS`, and
    /// the exceptions in `TESTS_LEFT_OUT`.
    pub fn runs(&self, test: &str) -> bool {
        let is_listed = |key| {
            let mut prefixes = self.setting(key).split_whitespace();
            prefixes.any(|prefix| test.starts_with(prefix))
        };
        (self.setting("TESTS").is_empty() || is_listed("TESTS")) && !is_listed("TESTS_LEFT_OUT")
    }

    pub fn has_compiler(&self, compiler: Compiler) -> bool {
        let key = match compiler {
            Compiler::Clang => "CLANG",
            Compiler::Gcc => "GCC",
            Compiler::Flang => "FLANG",
        };
        !self.setting(key).is_empty()
    }

    /// Whether this is the machine's own ROCm, which needs no entering.
    pub fn is_system(&self) -> bool {
        self.name == system::NAME
    }

    /// Where the stack's `/usr` and `/etc` lie, as seen from outside. The system has no such place.
    pub fn root(&self) -> Option<PathBuf> {
        (!self.is_system()).then(|| cache_folder().join("stacks").join(&self.name))
    }

    /// Replaces each `${KEY}` by that setting, and `${ROOT}` by the checkout.
    pub(crate) fn expand(&self, text: &str) -> String {
        let Some((before, (key, after))) = text
            .split_once("${")
            .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        else {
            return text.to_owned();
        };
        let root = product::root().to_string_lossy();
        let value = if key == "ROOT" {
            &root
        } else {
            self.setting(key)
        };
        format!("{before}{value}{}", self.expand(after))
    }

    /// An error when the stack is not installed: a skip, but in CI a failure.
    pub(crate) fn fingerprint(&self) -> Result<&str> {
        self.fingerprint.as_deref().ok_or_else(|| {
            let problem = format!(
                "stack {0} is not installed: run tests/stacks/install {0}",
                self.name
            );
            if env::var_os("CI").is_some() {
                Stop::failed(problem)
            } else {
                Stop::skipped(problem)
            }
        })
    }

    fn load(name: &str) -> Result<Self> {
        let (settings, fingerprint) = if name == system::NAME {
            let (settings, fingerprint) = system::describe()?;
            (settings, Some(fingerprint))
        } else {
            let file = product::root().join(format!("tests/stacks/{name}.conf"));
            let text = fs::read_to_string(file).map_err(|_| {
                let known = Self::packaged_names().join(", ");
                Stop::failed(format!(
                    "there is no stack {name}: choose from {known} and system"
                ))
            })?;
            let packages = cache_folder().join("stacks").join(name).join("packages");
            (parse_settings(&text), fs::read_to_string(packages).ok())
        };
        let hip = settings
            .get("HIP_VERSION")
            .map_or("", String::as_str)
            .parse()?;
        Ok(Self {
            name: name.to_owned(),
            hip,
            settings,
            fingerprint,
        })
    }
}

/// Holds the stacks and the compiled programs, for every checkout.
pub fn cache_folder() -> PathBuf {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    variable("OMPHIP_STACK_CACHE").unwrap_or_else(|| {
        let default = || variable("HOME").unwrap_or_default().join(".cache");
        variable("XDG_CACHE_HOME")
            .unwrap_or_else(default)
            .join("omphip")
    })
}

fn parse_settings(text: &str) -> Settings {
    let assignments = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once('='));
    assignments
        .map(|(key, value)| (key.to_owned(), value.trim().trim_matches('"').to_owned()))
        .collect()
}

impl FromStr for Version {
    type Err = Stop;

    fn from_str(text: &str) -> Result<Self> {
        let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
        match (major.parse(), minor.parse()) {
            (Ok(major), Ok(minor)) => Ok(Self(major, minor)),
            _ => Err(Stop::failed(format!(
                "{text:?} is not a HIP version such as 6.4"
            ))),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

#[cfg(test)]
impl Stack {
    pub(crate) fn for_test(name: &str) -> &'static Self {
        Box::leak(Box::new(Self::load(name).unwrap()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_stack_runs_only_the_tests_that_it_lists() {
        let (small, full) = (Stack::for_test("hip6.3"), Stack::for_test("hip6.4"));
        assert!(small.runs("main_job::transfers::fill"));
        for test in ["streams::events::order", "hazards::two_hundred_exits"] {
            assert!(full.runs(test) && !small.runs(test), "{test}");
        }
    }
}
