//! The suppression file: which findings the user does not want to hear of.
//!
//! Each line is `KIND:NAME`. `NAME` is a function, a kernel or a module, and may hold `*` and `?`.
//! In `KIND:NAME calls CALL`, it must be what makes the faulty call itself.

use std::fs;
use std::path::Path;

use wildmatch::WildMatch;

use crate::report::{Finding, Frame, Kind};
use crate::text::shortened;

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Default)]
pub struct Suppressions {
    rules: Vec<Rule>,
}

struct Rule {
    /// `None` stands for every kind.
    kind: Option<Kind>,
    name: WildMatch,
    call: Option<WildMatch>,
}

impl Suppressions {
    /// The error is a whole message, which names the file.
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = match fs::metadata(path) {
            Err(error) => Err(error.to_string()),
            Ok(file) if !file.is_file() => Err("it is not a regular file".into()),
            Ok(file) if file.len() > LARGEST_FILE => Err("it is larger than 1 MiB".into()),
            Ok(_) => fs::read_to_string(path).map_err(|error| error.to_string()),
        };
        text.and_then(|text| Self::parse(&text)).map_err(|cause| {
            format!(
                "cannot use the suppression file {}: {cause}",
                path.display()
            )
        })
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut rules = Vec::new();
        let lines = text.trim_start_matches('\u{feff}').lines();
        for (line, number) in lines.flat_map(|line| line.split('\r')).zip(1..) {
            let line = without_comment(line).trim();
            if !line.is_empty() {
                rules.push(Rule::parse(line).map_err(|cause| {
                    format!("line {number}, {:?}, {cause}", shortened(line, 80))
                })?);
            }
        }
        Ok(Self { rules })
    }

    /// Whether a rule of the finding's kind names its kernel, or a function or a module in any of
    /// its stacks. `functions_at` gives the names of a frame's functions.
    pub fn cover(
        &self,
        finding: &Finding,
        mut functions_at: impl FnMut(&Frame) -> Vec<String>,
    ) -> bool {
        let is_possible_race = finding.kind == Kind::PossibleRace.name();
        let is_its =
            |kind: Kind| kind.name() == finding.kind || kind == Kind::Race && is_possible_race;
        let applies = |rule: &&Rule| rule.kind.is_none_or(is_its);
        let mut names_frame = |rule: &Rule, frame: &Frame| {
            let file_name = frame.module.rsplit('/').next().unwrap_or_default();
            rule.name.matches(&frame.module)
                || rule.name.matches(file_name)
                || functions_at(frame).iter().any(|name| rule.names(name))
        };
        self.rules
            .iter()
            .filter(applies)
            .any(|rule| match &rule.call {
                Some(call) => {
                    call.matches(&finding.call)
                        && finding
                            .innermost_frame()
                            .map_or(rule.name.matches(""), |it| names_frame(rule, it))
                }
                None => {
                    finding
                        .facts
                        .iter()
                        .any(|fact| fact.names_code() && rule.names(&fact.text))
                        || (finding.labelled_stacks().flat_map(|(_, frames)| frames))
                            .any(|frame| names_frame(rule, frame))
                }
            })
    }
}

impl Rule {
    fn names(&self, function: &str) -> bool {
        spellings(function)
            .into_iter()
            .any(|name| self.name.matches(name))
    }

    fn parse(line: &str) -> Result<Self, String> {
        let (kind, name) = (line.split_once(':'))
            .map(|(kind, name)| (kind.trim(), name.trim()))
            .filter(|(_, name)| !name.is_empty() && !name.contains(char::is_control))
            .ok_or("is not of the form KIND:NAME")?;
        let known = (Kind::ALL.into_iter()).find(|known| known.name().eq_ignore_ascii_case(kind));
        if known.is_none() && kind != "*" {
            let kinds = Kind::ALL.map(Kind::name).join(", ");
            return Err(format!("does not start with one of {kinds} or *"));
        }
        let (name, call) = name
            .split_once(" calls ")
            .map_or((name, None), |(name, call)| {
                (name.trim(), Some(call.trim()))
            });
        Ok(Self {
            kind: known,
            name: WildMatch::new(name),
            call: call.map(WildMatch::new),
        })
    }
}

/// A `#` inside a word starts no comment, because C++ names its lambdas `{lambda()#1}`.
fn without_comment(line: &str) -> &str {
    let starts_word = |at: usize| at == 0 || line[..at].ends_with(char::is_whitespace);
    let comment = line.match_indices('#').find(|&(at, _)| starts_word(at));
    comment.map_or(line, |(at, _)| &line[..at])
}

/// The ways in which a rule may name `void grid::step<3>(int)`: so, `grid::step` or `step`.
fn spellings(function: &str) -> [&str; 3] {
    let visible = function.rsplit("(anonymous namespace)::").next();
    let head = visible.and_then(|name| name.split(['(', '<', '.']).next());
    let qualified = head.and_then(|head| head.trim_end().rsplit(' ').next());
    let qualified = qualified.unwrap_or(function);
    let bare = qualified.rsplit("::").next().unwrap_or(qualified);
    [function, qualified, bare]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Fact;

    fn covers(file: &str, function: &str) -> bool {
        let finding = Finding {
            kind: Kind::Leak.name().into(),
            allocated_at: vec![Frame {
                module: "/opt/lib/libgrid.so.2".into(),
                ..Frame::default()
            }],
            facts: vec![Fact {
                label: Fact::KERNEL.into(),
                text: "scale(double*)".into(),
            }],
            ..Finding::default()
        };
        let suppressions = Suppressions::parse(file).unwrap();
        suppressions.cover(&finding, |_| vec![function.into()])
    }

    #[test]
    fn a_rule_names_a_function_a_kernel_or_a_module() {
        let function = "void grid::step<3>(int)";
        for file in [
            "leak:step",
            "leak:grid::step",
            "leak:void grid::step<3>(int)",
            "*:grid::*",
            "leak:libgrid.so*",
            "leak:/opt/lib/*",
            "leak:scale",
            "leak:step calls *",
            "# known\rleak:step\r",
            "\u{feff}# known\r\n\r\n  Leak : step  # see the vendor's notes\r\n",
        ] {
            assert!(covers(file, function), "{file}");
        }
        for file in [
            "",
            "race:step",
            "leak:ste",
            "leak:grid",
            "leak:step calls hipFree",
            "leak:scale calls *",
            "# leak:step",
        ] {
            assert!(!covers(file, function), "{file}");
        }
        assert!(covers("leak:step", "(anonymous namespace)::step(int)"));
        assert!(covers("leak:grid::step", "grid::step._omp_fn.0"));
    }

    #[test]
    fn a_bad_line_is_named() {
        for (file, error) in [
            ("leak:a\nstep", "line 2, \"step\", is not of the form"),
            ("leak:", "line 1, \"leak:\", is not of the form"),
            ("leek:step", "does not start with one of out-of-bounds,"),
        ] {
            let found = Suppressions::parse(file).err().unwrap();
            assert!(found.contains(error), "{found}");
        }
    }
}
