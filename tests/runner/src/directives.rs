//! Reads the `//@ key[condition]: value` lines, and the cases, out of a source file.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use crate::point::{Condition, Point};
use crate::{Result, Stop, product};

/// These say what is built, so they belong to a file and not to a case.
const BUILD_KEYS: [&str; 10] = [
    "source",
    "part",
    "flags",
    "link",
    "openmp",
    "hip",
    "library",
    "link-library",
    "shared",
    "shim",
];

const RUN_KEYS: [&str; 27] = [
    "case",
    "compilers",
    "bars",
    "origins",
    "variant",
    "only",
    "needs",
    "skip",
    "control-fails",
    "without-shim",
    "support",
    "gpus",
    "vram-mib",
    "shared-vram",
    "env",
    "args",
    "launcher",
    "preload",
    "repeat",
    "timeout",
    "status",
    "stderr",
    "stderr-once",
    "stderr-not",
    "stdout",
    "misuse",
    "shim-may-print",
];

#[derive(Clone, Debug)]
struct Directive {
    key: String,
    condition: Condition,
    value: String,
    /// The folder of its file, which its paths are relative to.
    folder: PathBuf,
}

/// Directives in order, so that the last one that matches overrides the others.
#[derive(Clone, Debug, Default)]
pub struct Directives(Vec<Directive>);

/// A parsed source file.
#[derive(Debug, Default)]
pub struct Source {
    pub directives: Directives,
    pub cases: Vec<(String, Directives)>,
}

impl Source {
    /// `path` is relative to the checkout, or absolute.
    pub fn read(path: &Path) -> Result<Self> {
        let in_file = |problem: String| Stop::failed(format!("{}: {problem}", path.display()));
        let text = fs::read_to_string(product::root().join(path))
            .map_err(|error| in_file(error.to_string()))?;
        Self::parse(&text, path.parent().unwrap_or(path))
            .map_err(|error| in_file(error.to_string()))
    }

    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let mut source = Self::default();
        let mut block = Vec::new();
        for (index, line) in text.lines().chain([""]).enumerate() {
            let on_line = |error| Stop::failed(format!("line {}: {error}", index + 1));
            if let Some(rest) = line.strip_prefix("//@").or_else(|| line.strip_prefix("!@")) {
                block.push(Directive::parse(rest, folder).map_err(on_line)?);
            } else if !is_comment(line) {
                let name = line
                    .strip_prefix("CASE(")
                    .and_then(|rest| rest.split(')').next());
                source
                    .end_block(std::mem::take(&mut block), name)
                    .map_err(on_line)?;
            }
        }
        Ok(source)
    }

    fn end_block(&mut self, block: Vec<Directive>, macro_name: Option<&str>) -> Result {
        let declared = block.iter().filter(|directive| directive.key == "case");
        let names: Vec<String> = declared
            .map(|directive| directive.value.clone())
            .chain(macro_name.map(str::to_owned))
            .collect();
        let (build, run): (Vec<_>, Vec<_>) = block
            .into_iter()
            .partition(|directive| BUILD_KEYS.contains(&directive.key.as_str()));
        self.directives.0.extend(build);
        match names.as_slice() {
            [] => self.directives.0.extend(run),
            [name] if self.cases.iter().any(|(other, _)| other == name) => {
                return Err(Stop::failed(format!("case {name} is declared twice")));
            }
            [name] => self.cases.push((name.clone(), Directives(run))),
            _ => {
                return Err(Stop::failed(
                    "put an empty line between the blocks of two cases",
                ));
            }
        }
        Ok(())
    }
}

fn is_comment(line: &str) -> bool {
    ["//", "/*", "* ", "*/", "!"]
        .iter()
        .any(|start| line.trim_start().starts_with(start))
        || line.trim() == "*"
}

impl Directive {
    fn parse(text: &str, folder: &Path) -> Result<Self> {
        let (head, value) = text.split_once(':').unwrap_or((text, ""));
        let (key, condition) = head
            .trim()
            .trim_end_matches(']')
            .split_once('[')
            .unwrap_or((head.trim(), ""));
        if !BUILD_KEYS.contains(&key) && !RUN_KEYS.contains(&key) {
            return Err(Stop::failed(format!("there is no directive {key:?}")));
        }
        Ok(Self {
            key: key.to_owned(),
            condition: condition.parse()?,
            value: value.trim().to_owned(),
            folder: folder.to_owned(),
        })
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.value
            .split_whitespace()
            .map(|word| match word.strip_prefix('/') {
                Some(from_root) => PathBuf::from(from_root),
                None => normalised(&self.folder.join(word)),
            })
    }
}

impl Directives {
    /// These, overridden by `inner`.
    pub fn then(&self, inner: &Self) -> Self {
        Self([&self.0[..], &inner.0].concat())
    }

    pub fn at<'a>(&'a self, point: &'a Point) -> Resolved<'a> {
        Resolved {
            directives: self,
            point,
        }
    }

    /// The values of a key, whatever their conditions.
    pub fn everywhere<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.with_key(key).map(|directive| directive.value.as_str())
    }

    /// The paths that a key names, whatever their conditions.
    pub fn paths_everywhere(&self, key: &str) -> Vec<PathBuf> {
        self.with_key(key).flat_map(Directive::paths).collect()
    }

    pub fn check_conditions(&self) -> Result {
        let variants: Vec<_> = self
            .everywhere("variant")
            .filter_map(|value| value.split_whitespace().next())
            .collect();
        for only in self.everywhere("only") {
            only.parse::<Condition>()?.check_words(&variants)?;
        }
        self.0
            .iter()
            .try_for_each(|directive| directive.condition.check_words(&variants))
    }

    fn with_key<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Directive> {
        self.0.iter().filter(move |directive| directive.key == key)
    }
}

/// The directives whose conditions hold at one point.
pub struct Resolved<'a> {
    directives: &'a Directives,
    point: &'a Point,
}

impl<'a> Resolved<'a> {
    pub fn all(&self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.matching(key).map(|directive| directive.value.as_str())
    }

    pub fn last(&self, key: &'a str) -> Option<&'a str> {
        self.all(key).last()
    }

    /// The words of every value, with the stack's settings filled in.
    pub fn all_words(&self, key: &'a str) -> Vec<String> {
        self.all(key)
            .flat_map(|value| self.words_of(value))
            .collect()
    }

    /// The words of the last value, with the stack's settings filled in.
    pub fn last_words(&self, key: &'a str) -> Option<Vec<String>> {
        self.last(key).map(|value| self.words_of(value))
    }

    pub fn all_paths(&self, key: &'a str) -> Vec<PathBuf> {
        self.matching(key).flat_map(Directive::paths).collect()
    }

    pub fn last_paths(&self, key: &'a str) -> Option<Vec<PathBuf>> {
        self.matching(key)
            .last()
            .map(|directive| directive.paths().collect())
    }

    pub fn number<T: FromStr>(&self, key: &'a str) -> Result<Option<T>> {
        let parse = |value: &str| {
            value
                .parse()
                .map_err(|_| Stop::failed(format!("{key}: {value:?} is not a number")))
        };
        self.last(key).map(parse).transpose()
    }

    /// One of `choices`; the first by default.
    pub fn choice(&self, key: &'a str, choices: &[&'a str]) -> Result<&'a str> {
        let value = self.last(key).unwrap_or(choices[0]);
        choices
            .contains(&value)
            .then_some(value)
            .ok_or_else(|| Stop::failed(format!("{key}: {value:?} is none of {choices:?}")))
    }

    pub fn words_of(&self, value: &str) -> Vec<String> {
        split_words(&self.point.stack.expand(value))
    }

    fn matching(&self, key: &'a str) -> impl Iterator<Item = &'a Directive> {
        self.directives
            .with_key(key)
            .filter(|directive| directive.condition.holds(self.point))
    }
}

/// Splits at spaces, except between double quotes.
fn split_words(text: &str) -> Vec<String> {
    let mut quoted = false;
    let words = text.split(|letter: char| {
        quoted ^= letter == '"';
        letter.is_whitespace() && !quoted
    });
    words
        .filter(|word| !word.is_empty())
        .map(|word| word.replace('"', ""))
        .collect()
}

/// The path without `..`, so that one file has one name.
pub fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir || !result.pop() {
            result.push(component);
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stack;

    fn parse(text: &str) -> Result<Source> {
        Source::parse(text, Path::new("tests/x"))
    }

    #[test]
    fn a_case_overrides_its_file() -> Result {
        let source = parse(
            "//@ gpus: 2\n//@ env: A=1\n#include <x.h>\n\n\
             //@ gpus[hip>=6]: 3\n//@ gpus[gcc]: 4\n// A reason.\n//@ env: B=\"x y\" C=${HIP_VERSION}\nCASE(first) {}\n\
             CASE(second) {}\n!@ case: third\n",
        )?;
        let names: Vec<_> = source.cases.iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["first", "second", "third"]);

        let point = Point::on(Stack::for_test("hip6.4"));
        let [first, second] = [0, 1].map(|index| source.directives.then(&source.cases[index].1));
        assert_eq!(first.at(&point).number("gpus")?, Some(3));
        assert_eq!(first.at(&point).all_words("env"), ["A=1", "B=x y", "C=6.4"]);
        assert_eq!(second.at(&point).number("gpus")?, Some(2));
        Ok(())
    }

    #[test]
    fn paths_are_relative_to_the_file_or_to_the_checkout() -> Result {
        let paths = parse("//@ source: a.c ../y/b.c /examples/c.c")?
            .directives
            .paths_everywhere("source");
        assert_eq!(
            paths,
            ["tests/x/a.c", "tests/y/b.c", "examples/c.c"].map(PathBuf::from)
        );
        Ok(())
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        let problem = |text| parse(text).unwrap_err().to_string();
        assert_eq!(
            problem("\n//@ orgins: map"),
            "line 2: there is no directive \"orgins\""
        );
        assert_eq!(
            problem("CASE(a) {}\nCASE(a) {}"),
            "line 2: case a is declared twice"
        );
    }
}
