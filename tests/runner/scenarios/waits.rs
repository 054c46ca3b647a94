//! When each `Async` fill and copy returns: measured without omphip, on HIP's own memory, and with
//! omphip. `omp-interop/src/hip/past.rs` must agree with all of it.

use std::collections::BTreeMap;
use std::io::Write;

use omphip_tests::{Bar, Build, Launch, Result, Stack, Stop, Suite};

/// What `measure.cpp` says of each cell.
type Verdicts = BTreeMap<String, String>;

#[derive(Clone, Copy)]
struct Machine {
    stack: &'static Stack,
    bar: Bar,
    gpus: u32,
}

#[derive(Clone, Copy)]
enum Subject {
    WithoutOmphip,
    Control,
    WithOmphip,
}

pub fn register(suite: &mut Suite) {
    for (name, condition, bar, gpus) in [
        ("as_without_omphip_on_a_small_bar", "", Bar::Small, 1),
        ("as_without_omphip_on_a_large_bar", "", Bar::Large, 1),
        ("as_without_omphip_on_two_gpus", "", Bar::Large, 2),
        ("as_without_omphip_on_an_apu", "hip>=6", Bar::Apu, 1),
    ] {
        suite.on_stacks(name, condition, move |stack| {
            compare(Machine { stack, bar, gpus })
        });
    }
}

fn compare(machine: Machine) -> Result {
    machine.stack.needs("simulator")?;
    let mut past = machine.measure(Subject::WithoutOmphip, &[], false)?;
    let mut control = machine.measure(Subject::Control, &[], false)?;
    let cells: Vec<_> = past.keys().cloned().collect();
    let early: Vec<_> = (cells.iter())
        .filter(|&cell| !waits(&past[cell]) && control[cell] == "early")
        .collect();
    let now = machine.measure(Subject::WithOmphip, &early, false)?;

    // A call that is merely slow looks like one that waits, until it is given far longer.
    let departs = |past: &Verdicts, control: &Verdicts, cell: &String| {
        // A graph holds a zero-copy map as pageable memory, and a copy of such memory waits.
        let is_pageable = !cell.starts_with("stream") || cell.contains("pageable");
        let is_hips_wait = machine.bar == Bar::Apu && is_pageable;
        let is_new = matches!(past[cell].as_str(), "refused" | "crashes");
        // HIP reads such a source ahead of the stream, which gives wrong data and is not kept.
        let reads_a_map = cell.starts_with("stream") && cell.ends_with(" map to hipMalloc");
        // ROCr cannot tell managed memory from pageable, where the driver has shared virtual memory.
        let looks_pageable = cell.starts_with("stream small") && cell.contains("managed");
        let is_excused =
            (is_hips_wait && is_new || reads_a_map || looks_pageable) && waits(&now[cell]);
        !is_allowed(&past[cell], &control[cell], &now[cell]) && !is_excused
    };
    let doubtful: Vec<_> = (cells.iter())
        .filter(|cell| departs(&past, &control, cell))
        .collect();
    if !doubtful.is_empty() {
        past.extend(machine.measure(Subject::WithoutOmphip, &doubtful, true)?);
        control.extend(machine.measure(Subject::Control, &doubtful, true)?);
    }
    let row = |cell: &String| {
        let (past, control, now) = (&past[cell], &control[cell], &now[cell]);
        format!("{cell}: without omphip {past}, control {control}, with omphip {now}\n")
    };
    print!("{}", cells.iter().map(row).collect::<String>());
    let departures = cells.iter().filter(|cell| departs(&past, &control, cell));
    match departures.map(row).collect::<String>() {
        rows if rows.is_empty() && !cells.is_empty() => Ok(()),
        rows => Err(Stop::failed(rows)),
    }
}

/// Whether a call that drains has also finished its own work is a race, so both count.
fn waits(verdict: &str) -> bool {
    matches!(verdict, "complete" | "drains")
}

/// The rule: complete if it was so without omphip, and otherwise as on HIP's own memory.
fn is_allowed(past: &str, control: &str, now: &str) -> bool {
    match waits(past) {
        true => now == "complete",
        false => now == "early" || now == control || waits(now) && waits(control),
    }
}

impl Machine {
    fn measure(self, subject: Subject, patient: &[&String], only_those: bool) -> Result<Verdicts> {
        let program = Build::new("tests/programs/waits/measure.cpp").on(self.stack)?;
        let mut names = tempfile::NamedTempFile::new()?;
        for name in patient {
            writeln!(names, "{name}")?;
        }
        let mut verdicts = Verdicts::new();
        loop {
            let launch = Launch::new(self.stack, &program)
                .bar(self.bar)
                .gpus(self.gpus);
            let launch = match subject {
                Subject::WithoutOmphip => launch.without_shim().arg("openmp"),
                Subject::Control => launch.without_shim().arg("control"),
                Subject::WithOmphip => launch.arg("openmp"),
            };
            let launch = launch.arg(names.path()).arg(verdicts.len().to_string());
            let output = launch.args(only_those.then_some("only")).run()?;
            let rows = output.stdout.lines();
            for (cell, verdict) in rows.filter_map(|row| row.split_once('\t')) {
                let verdict = Some(verdict).filter(|verdict| !verdict.is_empty());
                verdicts.insert(cell.into(), verdict.unwrap_or("crashes").into());
            }
            if !output.stdout.ends_with('\t') {
                output.success()?.shim_is_silent()?;
                return Ok(verdicts);
            }
        }
    }
}
