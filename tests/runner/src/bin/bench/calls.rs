//! HIP's calls and whole examples on OpenMP's memory, beside the same on `hipMalloc` memory.

use crate::Bench;
use crate::report::{Column, Report, column, heading, with_target};
use crate::samples::Samples;
use omphip_tests::{Bar, Build, Result, simulated};

const TARGET: &str = "(target: 1.05 × native, or 5 ns more)";

fn is_as_fast(value: f64, native: f64) -> bool {
    value <= (1.05 * native).max(native + 5.0)
}

/// A table of times, with those of the columns that `samples` has.
fn times(report: &mut Report, title: &str, samples: &Samples) {
    let columns = [
        column("control", "native again"),
        with_target("omphip", "omphip", is_as_fast),
        with_target("foreign", "`hipMalloc` memory under omphip", is_as_fast),
        column("stock", "OpenMP memory without omphip"),
    ];
    let is_measured = |column: &Column| samples.has_series(column.series);
    let columns: Vec<_> = columns.into_iter().filter(is_measured).collect();
    let title = format!("{title} {TARGET}");
    report.ratios(&title, samples, column("native", "native"), &columns);
}

/// A table of the measures that start with the first of `prefixes`. On the simulator they are
/// counts, which must not exceed the native ones by more than `spare`.
fn counts(report: &mut Report, title: &str, samples: &Samples, prefixes: &[&str], spare: f64) {
    heading(title, &["native", "omphip", "OpenMP memory without omphip"]);
    let names = samples.measures();
    for name in names.filter_map(|measure| measure.strip_prefix(prefixes[0])) {
        let [native, omphip, stock] = ["native", "omphip", "stock"].map(|series| {
            let median = |prefix| samples.median(&format!("{prefix}{name}"), series);
            prefixes.iter().filter_map(median).collect::<Vec<_>>()
        });
        let is_met =
            !simulated() || (omphip.iter().zip(&native)).all(|(ours, its)| *ours <= its + spare);
        let verdict = report.verdict(&format!("packets of {name}"), is_met);
        let [native, omphip, stock] = [native, omphip, stock].map(|values| {
            let texts: Vec<_> = values.iter().map(f64::to_string).collect();
            texts.join(" / ")
        });
        println!("| {name} | {native} | {omphip}{verdict} | {stock} |");
    }
}

pub fn calls(bench: &Bench, report: &mut Report) -> Result {
    let mut samples = Samples::default();
    // By default a fill waits before HIP 7, and then there is no enqueue to time.
    let waits = bench.stack.hip.to_string().starts_with(['5', '6']);
    let mode = if waits { "async" } else { "safe" };
    // The fastest calls differ by a few hundredths from one process to the next.
    for (name, processes) in [
        ("among_few", 3),
        ("among_some", 1),
        ("among_pages", 1),
        ("among_many", usize::from(bench.is_newest)),
        ("on_other_shapes", 3),
        ("beside_allocations", 3),
    ] {
        for _ in 0..processes {
            let case = bench.case(&format!("calls_{name}"));
            samples.run(&case.env("OMPHIP_ASYNC", mode), "")?;
        }
    }
    times(report, "Calls", &samples);
    Ok(())
}

pub fn xnack(bench: &Bench, report: &mut Report) -> Result {
    let mut samples = Samples::default();
    if simulated() {
        for _ in 0..3 {
            samples.run(&bench.case("calls_with_xnack").bar(Bar::Apu), "")?;
        }
        times(report, "Calls with `HSA_XNACK=1`", &samples);
    }
    Ok(())
}

pub fn transfers(bench: &Bench, report: &mut Report) -> Result {
    let samples = Samples::of(&bench.case("transfers"))?;
    let title = "`Async` calls: GPU packets / bytes written by the GPU (target: one more packet, where a call waits)";
    match simulated() {
        true => counts(report, title, &samples, &["packets: ", "bytes: "], 1.0),
        false => counts(report, "Bandwidth in GB/s", &samples, &["GB/s: "], 0.0),
    }
    Ok(())
}

pub fn blocking(bench: &Bench, report: &mut Report) -> Result {
    let samples = Samples::of(&bench.case("blocking_times"))?;
    times(report, "Blocking calls", &samples);
    if simulated() {
        let samples = Samples::of(&bench.case("blocking_packets"))?;
        let title = "Blocking calls: GPU packets (target: as native)";
        counts(report, title, &samples, &["packets: "], 0.0);
    }
    Ok(())
}

pub fn time_step(bench: &Bench, report: &mut Report) -> Result {
    let mut steps = |title, limit, is_met| -> Result {
        let launch = bench.case("time_step").env("OMPHIP_PARK_LIMIT", limit);
        let columns = [
            column("control", "native again"),
            with_target("omphip", "omphip", is_met),
        ];
        let native = column("native", "native");
        report.ratios(title, &Samples::of(&launch)?, native, &columns);
        Ok(())
    };
    let title = "A time step with a scratch array (target: 2 × native)";
    steps(title, "0", |value, native| value <= 2.0 * native)?;
    let title = "The same with `OMPHIP_PARK_LIMIT=64M` (target: 1.1 × native)";
    steps(title, "64M", |value, native| value <= 1.1 * native)?;
    Ok(())
}

pub fn examples(bench: &Bench, report: &mut Report) -> Result {
    let mut samples = Samples::default();
    if bench.stack.has("hipblas") {
        let solver = Build::new("tests/bench/solver.cpp").on(bench.stack)?;
        samples.run(&bench.launch(&solver, "solver").with_linked_shim(), "")?;
    }
    if bench.stack.has("mpi") {
        let halo = Build::new("tests/bench/halo.cpp").on(bench.stack)?;
        let ranks = bench
            .launch(&halo, "halo")
            .launcher(["tests/programs/mpi/two-ranks"]);
        samples.run(
            &ranks.env("MPI", "mpich").env("STACK_NETWORK", "loopback"),
            "",
        )?;
    }
    if samples.has_series("native") {
        times(report, "Examples: CPU time of the calling thread", &samples);
        let title = "Examples: GPU packets (target: as native)";
        counts(report, title, &samples, &["packets: "], 0.0);
    }
    Ok(())
}
