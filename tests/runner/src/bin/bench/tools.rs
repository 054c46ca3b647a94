//! What the checker, the report and `OMPHIP_ASYNC=ordered` cost.

use crate::Bench;
use crate::report::{Report, column, heading};
use crate::samples::Samples;
use omphip_tests::{Build, Launch, Result};

fn watched(bench: &Bench, case: &str) -> Result<Launch> {
    let program = Build::new("tests/bench/watched.cpp").on(bench.stack)?;
    Ok(bench.launch(&program, case).with_linked_shim())
}

pub fn times(bench: &Bench, report: &mut Report) -> Result {
    if !bench.stack.has("hipblas") {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let reports = folder.path().to_string_lossy();
    let settings = [
        ("off", "OMPHIP_CHECK", "0"),
        ("checker", "OMPHIP_CHECK", "1"),
        ("report", "OMPHIP_REPORT", &reports),
        ("ordered", "OMPHIP_ASYNC", "ordered"),
    ];
    let mut samples = Samples::default();
    for (name, variable, value) in settings.repeat(5) {
        samples.run(&watched(bench, "calls")?.env(variable, value), name)?;
    }
    let columns = [
        column("checker", "checker"),
        column("report", "report"),
        column("ordered", "`ordered`"),
    ];
    let title = "The tools: CPU time of the calling thread";
    report.ratios(title, &samples, column("off", "off"), &columns);
    for (index, measure) in samples.measures().enumerate() {
        let ratio = |series| samples.ratio(measure, series, "off").unwrap_or(f64::NAN);
        let added = (ratio("report") - 1.0) * samples.median(measure, "off").unwrap_or(f64::NAN);
        // The first is the solve, and the second hipBLAS's call.
        report.verdict(
            &format!("{measure} (checker: 2 ×)"),
            index > 1 || ratio("checker") <= 2.0,
        );
        report.verdict(
            &format!("{measure} (report: 1 µs more)"),
            index == 0 || added <= 1000.0,
        );
    }
    Ok(())
}

pub fn memory(bench: &Bench, report: &mut Report) -> Result {
    if bench.stack.has("hipblas") {
        heading("The checker's memory (target: flat)", &["omphip"]);
        let launch = watched(bench, "launches")?.env("OMPHIP_CHECK", "1");
        let launch = launch.env("OMPHIP_LOG", "debug");
        let mut samples = Samples::default();
        for (series, count) in [("before", "20000"), ("after", "1020000")] {
            let output = launch.clone().env("LAUNCHES", count).run()?;
            let bytes = output.success()?.shims_heap_bytes()?;
            samples.add("omphip's heap over a million launches", series, bytes);
        }
        report.growth(&samples);
    }
    Ok(())
}
