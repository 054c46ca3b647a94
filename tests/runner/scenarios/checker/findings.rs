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
}

/// The findings marked in a C function, or in the whole file if `function` is empty.
pub fn expected(source: &str, function: &str) -> Result<Vec<Finding>> {
    let text = fs::read_to_string(product::root().join(source))?;
    let file = source.rsplit('/').next().unwrap_or(source);
    let start = format!(" {function}(void) {{");
    let marks: Vec<_> = (text.lines().zip(1..))
        .skip_while(|(line, _)| !function.is_empty() && !line.ends_with(&start))
        .take_while(|(line, _)| *line != "}")
        .filter_map(|(line, number)| {
            let (_, comment) = line.rsplit_once("/* ").or(line.rsplit_once(" ! "))?;
            let mark = comment.trim_end_matches(" */");
            let (role, kind) = mark.split_once(": ").unwrap_or((mark, ""));
            Some((role, kind, format!("{file}:{number}")))
        })
        .collect();
    let place_of = |wanted| Some(marks.iter().find(|(role, ..)| *role == wanted)?.2.clone());
    let findings: Vec<_> = (marks.iter().filter(|(_, kind, _)| !kind.is_empty()))
        .map(|(role, kind, place)| Finding {
            kind: (*kind).into(),
            called: (*role == "called").then(|| place.clone()),
            allocated: place_of("allocated"),
            freed: place_of("freed"),
        })
        .collect();
    assert!(!findings.is_empty(), "{source} marks nothing in {function}");
    Ok(findings)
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
            Some("cure") => findings.push(std::mem::take(&mut finding)),
            Some(_) => {}
        }
    }
    findings
}
