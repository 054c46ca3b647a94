//! Measures and writes the table in `docs/reference/support.md`, and finds where it has drifted.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, thread};

use crate::cases::{self, Case, Ending};
use crate::point::Point;
use crate::{Bar, Result, Stack, Stop, product};

const PAGE: &str = "docs/reference/support.md";
const PROGRAMS: &str = "tests/programs";
const NVIDIA_RESULTS: &str = "tests/programs/calls/cuda/measured.tsv";
const ORIGIN: &str = "target_alloc";
const MAPPED: &str = "map";
/// The stacks that run this group of tests have columns.
const GROUP: &str = "support_table";
/// A stack with this feature has columns for an APU too.
const APU_COLUMNS: &str = "apu-columns";
const BEGIN: &str = "<!-- Begin of the generated table. -->\n";
const END: &str = "<!-- End of the generated table. -->";
const REGENERATE: &str = "cargo run -p omphip-tests --bin support-table";

/// A heading, a cell for each check, and a total.
type Column = Vec<String>;

/// What a pair of columns describes: one HIP release on one kind of GPU.
struct Machine {
    /// Without the shim, and with it.
    headings: [String; 2],
    /// A cell has an entry for each.
    bars: &'static [Bar],
}

/// Measures the selected stacks, and rewrites the table. The other stacks keep their columns.
pub fn regenerate() -> Result {
    let checks = checks()?;
    let page = read(PAGE)?;
    let (before, table, after) = split(&page)?;
    let mut stacks = Stack::packaged()?;
    stacks.retain(|stack| stack.runs(GROUP));

    let mut known = thread::scope(|scope| {
        let selected = Stack::selected().iter();
        let threads: Vec<_> = selected
            .filter(|stack| stack.runs(GROUP) && !stack.is_system())
            .map(|stack| scope.spawn(|| stack_columns(&checks, stack)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("measuring does not panic"))
            .collect::<Result<Vec<_>>>()
    })?
    .concat();
    let shown = parse(table);
    if shown.first() == Some(&labels(&checks)) {
        known.extend(shown);
    }

    let (discrete, apus): (Vec<_>, Vec<_>) = (stacks.iter())
        .flat_map(machines)
        .partition(|machine| machine.bars == Bar::DISCRETE);
    let mut columns = vec![labels(&checks)];
    for (machines, side) in [(&discrete, 0), (&discrete, 1), (&apus, 0), (&apus, 1)] {
        for heading in machines.iter().map(|machine| &machine.headings[side]) {
            let found = known.iter().find(|column| column[0] == *heading);
            columns.push(found.cloned().ok_or_else(|| {
                Stop::failed(format!(
                    "the column {heading:?} must be measured again: unset OMPHIP_TEST_STACKS"
                ))
            })?);
        }
    }
    columns.push(nvidia_column(&checks)?);
    Ok(fs::write(
        product::root().join(PAGE),
        format!("{before}{BEGIN}{}{END}{after}", render(&columns)),
    )?)
}

/// Fails unless the page shows what this stack does now.
pub fn check_stack(stack: &'static Stack) -> Result {
    if stack.is_system() {
        return Err(Stop::skipped(
            "the support table has no column for the machine's own ROCm",
        ));
    }
    stack_columns(&checks()?, stack)?
        .iter()
        .try_for_each(check_column)
}

/// Fails unless the page has today's rows, and the NVIDIA results that are on file.
pub fn check_rows() -> Result {
    let checks = checks()?;
    check_column(&labels(&checks))?;
    check_column(&nvidia_column(&checks)?)
}

fn checks() -> Result<Vec<Case>> {
    let files = cases::discover(Path::new(PROGRAMS))
        .into_iter()
        .map(|(_, cases)| cases);
    let cases = files.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    Ok(cases.filter(|case| label(case).is_some()).collect())
}

fn label(case: &Case) -> Option<&str> {
    case.directives.everywhere("support").last()
}

fn column(heading: &str, cells: impl Iterator<Item = String>, total: String) -> Column {
    [heading.to_owned()]
        .into_iter()
        .chain(cells)
        .chain([format!("**{total}**")])
        .collect()
}

fn labels(checks: &[Case]) -> Column {
    column(
        "Check",
        checks.iter().filter_map(label).map(String::from),
        format!("Passed, of {}", checks.len()),
    )
}

fn machines(stack: &Stack) -> Vec<Machine> {
    let machine = |prefix: &str, bars| Machine {
        headings: ["HIP", "omphip on"].map(|side| format!("{prefix}{side} {}", stack.hip)),
        bars,
    };
    let apu = stack
        .has(APU_COLUMNS)
        .then(|| machine("APU: ", &[Bar::Apu]));
    [machine("", &Bar::DISCRETE)]
        .into_iter()
        .chain(apu)
        .collect()
}

fn stack_columns(checks: &[Case], stack: &'static Stack) -> Result<Vec<Column>> {
    stack.needs("simulator")?;
    stack.fingerprint()?;
    let mut columns = Vec::new();
    for machine in machines(stack) {
        for (heading, shim) in machine.headings.iter().zip([false, true]) {
            let point = Point {
                shim,
                ..Point::on(stack)
            };
            columns.push(measure_column(checks, heading, &point, machine.bars)?);
        }
    }
    Ok(columns)
}

fn measure_column(checks: &[Case], heading: &str, point: &Point, bars: &[Bar]) -> Result<Column> {
    let measure = |case: &Case, bar| {
        let point = Point {
            bar,
            origin: Some(origin(case, bar)),
            ..point.clone()
        };
        ending(case, &point).map(word)
    };
    let rows = checks
        .iter()
        .map(|case| bars.iter().map(|bar| measure(case, *bar)).collect())
        .collect::<Result<Vec<Vec<_>>>>()?;
    let passed: Vec<_> = (0..bars.len())
        .map(|bar| rows.iter().filter(|row| row[bar] == "ok").count())
        .collect();
    let cells = rows.into_iter().map(by_bar);
    Ok(column(heading, cells, by_bar(passed)))
}

/// On an APU it is mapped memory that differs, because it is the host's own.
fn origin(case: &Case, bar: Bar) -> &'static str {
    let only_mapped = case.directives.everywhere("origins").last() == Some(MAPPED);
    if only_mapped || bar == Bar::Apu {
        MAPPED
    } else {
        ORIGIN
    }
}

fn ending(case: &Case, point: &Point) -> Result<Option<Ending>> {
    match case.measure(point) {
        Err(Stop::Skipped(_)) => Ok(None),
        ending => ending.map(Some),
    }
}

fn word(ending: Option<Ending>) -> &'static str {
    match ending {
        Some(Ending::Passes) => "ok",
        Some(Ending::Refused) => "refused",
        Some(Ending::Wrong) => "wrong",
        Some(Ending::Crashes) => "crash",
        None => "n/a",
    }
}

fn by_bar(entries: Vec<impl ToString>) -> String {
    let mut entries: Vec<_> = entries.into_iter().map(|entry| entry.to_string()).collect();
    entries.dedup();
    entries.join(" / ")
}

fn nvidia_column(checks: &[Case]) -> Result<Column> {
    let text = read(NVIDIA_RESULTS)?;
    let mut results = BTreeMap::new();
    for line in text.lines() {
        if let [case, ORIGIN, result] = line.split('\t').collect::<Vec<_>>()[..] {
            results.insert(case, if result == "pass" { "ok" } else { result });
        }
    }
    let cells: Vec<_> = checks
        .iter()
        .map(|case| *results.get(case.name.as_str()).unwrap_or(&"not measured"))
        .collect();
    let passed = cells.iter().filter(|cell| **cell == "ok").count();
    Ok(column(
        "NVIDIA",
        cells.into_iter().map(String::from),
        passed.to_string(),
    ))
}

fn check_column(measured: &Column) -> Result {
    let page = read(PAGE)?;
    let columns = parse(split(&page)?.1);
    let shown = columns.iter().find(|column| column[0] == measured[0]);
    if shown.is_some_and(|shown| steady(shown) == steady(measured)) {
        return Ok(());
    }
    Err(Stop::failed(format!(
        "{PAGE} has drifted: run `{REGENERATE}`\nshown:    {:?}\nmeasured: {measured:?}",
        shown.unwrap_or(&Vec::new())
    )))
}

/// Each cell as its entries for the two BARs. Where ROCr's own thread makes a copy, it is a race
/// whether that crashes before a check finds wrong data, so those two entries count as one.
fn steady(column: &Column) -> Vec<[&str; 2]> {
    let cells = (column.iter()).map(|cell| cell.split_once(" / ").unwrap_or((cell, cell)));
    let blur = |entry| if entry == "crash" { "wrong" } else { entry };
    cells.map(|cell| <[_; 2]>::from(cell).map(blur)).collect()
}

fn read(file: &str) -> Result<String> {
    fs::read_to_string(product::root().join(file))
        .map_err(|error| Stop::failed(format!("{file}: {error}")))
}

/// The text before the table, the table, and the text after it.
fn split(page: &str) -> Result<(&str, &str, &str)> {
    let parts = page
        .split_once(BEGIN)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?)));
    let (before, (table, after)) =
        parts.ok_or_else(|| Stop::failed(format!("{PAGE} has lost its markers")))?;
    Ok((before, table, after))
}

fn render(columns: &[Column]) -> String {
    let line = |row: usize| {
        format!(
            "| {} |\n",
            columns
                .iter()
                .map(|column| column[row].as_str())
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    let body: String = (1..columns[0].len()).map(line).collect();
    format!("\n{}{}|\n{body}\n", line(0), "|---".repeat(columns.len()))
}

fn parse(table: &str) -> Vec<Column> {
    let mut columns: Vec<Column> = Vec::new();
    for row in table
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |"))
    {
        for (index, cell) in row.split(" | ").enumerate() {
            columns.resize(columns.len().max(index + 1), Vec::new());
            columns[index].push(cell.to_owned());
        }
    }
    columns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rendered_table_reads_back() {
        let columns = [["Check", "`fill`"], ["HIP 5.7", "crash / ok"]]
            .map(|cells| cells.map(String::from).to_vec());
        assert_eq!(
            render(&columns),
            "\n| Check | HIP 5.7 |\n|---|---|\n| `fill` | crash / ok |\n\n"
        );
        assert_eq!(parse(&render(&columns)), columns);
    }
}
