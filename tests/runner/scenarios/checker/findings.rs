//! Findings as a source file marks them, and as omphip prints them.

use std::fs;

use omphip_tests::{Result, product};

/// A kind, and the innermost `file:line` of each of its stacks.
#[derive(Debug, Default, PartialEq)]
pub struct Finding {
    kind: String,
    called: Option<String>,
    allocated: Option<String>,
    freed: Option<String>,
    /// The other side of a race.
    other: Option<String>,
    /// The pragma of an LLVM region, which stands for that side's stack.
    region: Option<String>,
}

impl Finding {
    pub fn is_in_doubt(&self) -> bool {
        self.kind == "possible-race"
    }

    /// Whether this finding is of the wanted kind, and has each place that `wanted` has.
    pub fn shows(&self, wanted: &Self) -> bool {
        let has = |own: &Option<String>, wanted: &Option<String>| {
            wanted.is_none() || own == wanted || self.region == *wanted
        };
        self.kind == wanted.kind
            && has(&self.called, &wanted.called)
            && has(&self.allocated, &wanted.allocated)
            && has(&self.freed, &wanted.freed)
            && has(&self.other, &wanted.other)
    }
}

/// The names of the mistakes that a file defines with the macro of `twins.h`.
pub fn mistakes_in(source: &str) -> Result<Vec<String>> {
    let text = fs::read_to_string(product::root().join(source))?;
    let name = |line: &str| Some(line.strip_prefix("MISTAKE(")?.split_once(')')?.0.to_owned());
    let names: Vec<_> = text.lines().filter_map(name).collect();
    assert!(!names.is_empty(), "{source} has no mistakes");
    Ok(names)
}

/// The findings marked in a C function, or in the whole file if `function` is empty.
pub fn expected(source: &str, function: &str) -> Result<Vec<Finding>> {
    let findings = match function {
        "" => marked(source, "")?,
        _ => marked(source, &format!(" {function}(void) {{"))?,
    };
    assert!(!findings.is_empty(), "{source} marks nothing in {function}");
    Ok(findings)
}

/// The findings marked from the first line that holds `start` to the end of that function.
pub fn marked(source: &str, start: &str) -> Result<Vec<Finding>> {
    let text = fs::read_to_string(product::root().join(source))?;
    let file = source.rsplit('/').next().unwrap_or(source);
    let marks: Vec<_> = (text.lines().zip(1..))
        .skip_while(|(line, _)| !line.contains(start))
        .take_while(|(line, _)| *line != "}")
        .filter_map(|(line, number)| {
            let (_, comment) = line.rsplit_once("/* ").or(line.rsplit_once(" ! "))?;
            let mark = comment.trim_end_matches(" */");
            let (role, kind) = mark.split_once(": ").unwrap_or((mark, ""));
            Some((role, kind, format!("{file}:{number}")))
        })
        .collect();
    let place_of = |wanted| Some(marks.iter().find(|(role, ..)| *role == wanted)?.2.clone());
    let findings =
        (marks.iter().filter(|(_, kind, _)| !kind.is_empty())).map(|(role, kind, place)| Finding {
            kind: (*kind).into(),
            called: (*role == "called").then(|| place.clone()),
            allocated: place_of("allocated"),
            freed: place_of("freed"),
            other: place_of("other"),
            region: None,
        });
    Ok(findings.collect())
}

pub fn printed(output: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut finding = Finding::default();
    for line in output.lines() {
        let line = line.strip_prefix("omphip: ").unwrap_or(line);
        let place = line.trim_end_matches(')').rsplit(['/', '(']).next();
        let place = place.map(str::to_owned);
        match line
            .strip_prefix("  ")
            .and_then(|line| line.split(' ').next())
        {
            None => finding.kind = line.split(':').next().unwrap_or(line).into(),
            Some("called") => finding.called = place,
            Some("allocated") => finding.allocated = place,
            Some("freed") => finding.freed = place,
            Some("races") => finding.other = place,
            Some("region") => finding.region = place,
            Some("cure") => findings.push(std::mem::take(&mut finding)),
            Some(_) => {}
        }
    }
    findings
}
