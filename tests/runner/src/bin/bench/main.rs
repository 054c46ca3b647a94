//! `make bench`: what the shim costs, beside the alternatives, on the real HIP.
//!
//! Arguments choose sections by name. The plot goes to `target/bench.svg`.

mod calls;
mod overheads;
mod report;
mod samples;
mod tools;

use omphip_tests::{Bar, Build, Launch, Result, Stack, Stop, product, simulated};
use report::Report;
use std::path::{Path, PathBuf};
use std::time::Duration;

type Section = fn(&Bench, &mut Report) -> Result;

/// These depend on HIP's release, and run on every stack.
const ON_EVERY_STACK: [(&str, Section); 5] = [
    ("calls", calls::calls),
    ("blocking", calls::blocking),
    ("transfers", calls::transfers),
    ("time-step", calls::time_step),
    ("examples", calls::examples),
];

const ON_THE_NEWEST: [(&str, Section); 9] = [
    ("allocation", overheads::allocation),
    ("first-use", overheads::first_use),
    ("map", overheads::map_cycle),
    ("memory", overheads::memory),
    ("start-up", overheads::start_up),
    ("dlopen", overheads::loads),
    ("xnack", calls::xnack),
    ("tools", tools::times),
    ("checker-memory", tools::memory),
];

/// The benchmark program, built for one stack.
struct Bench {
    stack: &'static Stack,
    is_newest: bool,
    program: PathBuf,
}

impl Bench {
    fn case(&self, name: &str) -> Launch {
        self.launch(&self.program, name)
    }

    fn launch(&self, program: &Path, case: &str) -> Launch {
        let launch = Launch::new(self.stack, program).arg(case);
        let launch = launch.timeout(Duration::from_secs(1800));
        match simulated() {
            true => launch.bar(Bar::Large).vram_mib(65536),
            false => launch,
        }
    }
}

fn main() -> Result {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let sections = || ON_EVERY_STACK.iter().chain(&ON_THE_NEWEST);
    let names: Vec<_> = sections().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        let names = names.join(", ");
        return Err(Stop::failed(format!(
            "no section {unknown}; there are {names}"
        )));
    }
    let gpu = if simulated() {
        "a simulated GPU"
    } else {
        "an AMD GPU"
    };
    let mut reports = Vec::new();
    // That stack differs from another only in its compiler.
    let is_measured = |stack: &&Stack| stack.setting("DEVICE_RUNTIME").is_empty();
    for stack in Stack::selected().iter().rev().filter(is_measured) {
        let bench = Bench {
            stack,
            is_newest: reports.is_empty(),
            program: Build::new("tests/bench/bench.cpp").on(stack)?,
        };
        println!("\n## {} on {gpu}", stack.name);
        let mut report = Report::default();
        let count = if bench.is_newest {
            names.len()
        } else {
            ON_EVERY_STACK.len()
        };
        for (name, section) in sections().take(count) {
            if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
                section(&bench, &mut report)?;
            }
        }
        reports.push((stack.name.as_str(), report));
    }
    let (newest, report) = reports
        .first()
        .ok_or(Stop::failed("no stack is selected"))?;
    report::side_by_side(&reports);
    let plot = product::shim()?.with_file_name("../bench.svg");
    std::fs::write(&plot, report.plot(&format!("{newest} on {gpu}")))?;
    eprintln!("\nThe plot is in {}.", plot.canonicalize()?.display());
    for (stack, report) in &reports {
        match &report.missed[..] {
            [] => eprintln!("{stack} meets every target."),
            missed => eprintln!("{stack} misses: {}.", missed.join("; ")),
        }
    }
    Ok(())
}
