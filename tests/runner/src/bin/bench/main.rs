//! `make bench`: what the shim costs, beside the alternatives, on the real HIP.
//!
//! Arguments choose sections by name. The plot goes to `target/bench.svg`.

mod report;
mod samples;

use omphip_tests::{Bar, Build, Launch, Result, Stack, Stop, product, simulated};
use report::{Column, Report, heading};
use samples::Samples;
use std::process::Command;
use std::time::{Duration, Instant};

/// Starts one case of the benchmark program.
type Case<'a> = &'a dyn Fn(&str) -> Launch;
type Section = fn(Case<'_>, &mut Report) -> Result;

const SECTIONS: [(&str, Section); 8] = [
    ("calls", calls),
    ("transfers", transfers),
    ("allocation", allocation),
    ("first-use", first_use),
    ("map", map_cycle),
    ("memory", memory),
    ("start-up", start_up),
    ("checker", checker),
];

fn main() -> Result {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(Stop::failed(format!(
            "no section {unknown}; there are {}",
            names.join(", ")
        )));
    }
    let stack = Stack::selected()
        .last()
        .ok_or(Stop::failed("no stack is selected"))?;
    let program = Build::new("tests/bench/bench.cpp").on(stack)?;
    let case = |name: &str| {
        let launch = Launch::new(stack, &program)
            .arg(name)
            .timeout(Duration::from_secs(1800));
        if simulated() {
            launch.bar(Bar::Large).vram_mib(65536)
        } else {
            launch
        }
    };
    let gpu = if simulated() {
        "a simulated GPU"
    } else {
        "an AMD GPU"
    };
    let title = format!("{} on {gpu}", stack.name);
    println!("Measured with {title}.");
    let mut report = Report::default();
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            section(&case, &mut report)?;
        }
    }
    let plot = product::shim()?.with_file_name("../bench.svg");
    std::fs::write(&plot, report.plot(&title))?;
    eprintln!("\nThe plot is in {}.", plot.canonicalize()?.display());
    match &report.missed[..] {
        [] => eprintln!("Every target is met."),
        missed => eprintln!("Targets missed: {}.", missed.join("; ")),
    }
    Ok(())
}

fn column(series: &'static str, heading: &'static str) -> Column {
    Column {
        series,
        heading,
        target: None,
    }
}

fn with_target(
    series: &'static str,
    heading: &'static str,
    target: fn(f64, f64) -> bool,
) -> Column {
    Column {
        series,
        heading,
        target: Some(target),
    }
}

fn calls(case: Case<'_>, report: &mut Report) -> Result {
    let as_fast = |value, native: f64| value <= (1.05 * native).max(native + 5.0);
    let columns = [
        column("control", "native again"),
        with_target("omphip", "omphip", as_fast),
        with_target("foreign", "`hipMalloc` memory under omphip", as_fast),
        column("stock", "OpenMP memory without omphip"),
    ];
    let title = "Calls (target: 1.05 × native, or 5 ns more)";
    let mut samples = Samples::default();
    // The fastest calls differ by a few hundredths from one process to the next.
    for (name, processes) in [
        ("among_few", 5),
        ("among_some", 1),
        ("among_many", 1),
        ("on_other_shapes", 5),
    ] {
        for _ in 0..processes {
            samples.run(&case(&format!("calls_{name}")), "")?;
        }
    }
    report.ratios(title, &samples, column("native", "native"), &columns);
    Ok(())
}

fn transfers(case: Case<'_>, report: &mut Report) -> Result {
    let samples = Samples::of(&case("transfers"))?;
    let (title, prefixes) = if simulated() {
        (
            "GPU packets / bytes written by the GPU (target: as native)",
            &["packets: ", "bytes: "][..],
        )
    } else {
        ("Bandwidth in GB/s", &["GB/s: "][..])
    };
    heading(title, &["native", "omphip", "OpenMP memory without omphip"]);
    for transfer in samples
        .measures()
        .filter_map(|measure| measure.strip_prefix(prefixes[0]))
    {
        let [native, omphip, stock] = ["native", "omphip", "stock"].map(|series| {
            let values = prefixes
                .iter()
                .filter_map(|prefix| samples.median(&format!("{prefix}{transfer}"), series));
            values
                .map(|value| value.to_string())
                .collect::<Vec<_>>()
                .join(" / ")
        });
        let verdict = report.verdict(transfer, !simulated() || omphip == native);
        println!("| {transfer} | {native} | {omphip}{verdict} | {stock} |");
    }
    Ok(())
}

fn allocation(case: Case<'_>, report: &mut Report) -> Result {
    let omphip = with_target("omphip", "omphip", |value, base| value <= 1.15 * base);
    let samples = Samples::of(&case("never_meets_hip"))?;
    let title = "Memory that never meets HIP (target: 1.15 ×)";
    report.ratios(
        title,
        &samples,
        column("without", "without omphip"),
        &[omphip],
    );
    Ok(())
}

fn first_use(case: Case<'_>, report: &mut Report) -> Result {
    let omphip = with_target("omphip", "omphip", |value, base| value <= 3.0 * base);
    let base = column("native", "one `hipMalloc` of 4 KiB");
    report.ratios(
        "First use (target: 3 ×)",
        &Samples::of(&case("first_use"))?,
        base,
        &[omphip],
    );
    Ok(())
}

fn map_cycle(case: Case<'_>, report: &mut Report) -> Result {
    let omphip = with_target("omphip", "omphip", |value, base| value <= base);
    let title = "Mapping in a loop (target: no slower than the workaround)";
    report.ratios(
        title,
        &Samples::of(&case("map_cycle"))?,
        column("workaround", "workaround"),
        &[omphip],
    );
    Ok(())
}

/// Sizes that ROCr packs, and the dearest for each form that the page set gives a region.
const BLOCK_SIZES: [usize; 8] = {
    let (kib, mib) = (1 << 10, 1 << 20);
    [
        256,
        100 * kib,
        700 * kib,
        1500 * kib,
        2 * mib + 4096,
        5 * mib,
        60 * mib,
        128 * mib + 4096,
    ]
};

fn memory(case: Case<'_>, report: &mut Report) -> Result {
    let difference = |samples: &Samples, measure: &str, [from, to]: [&str; 2]| {
        let both = samples
            .median(measure, from)
            .zip(samples.median(measure, to));
        both.map(|(from, to)| to - from)
            .ok_or(Stop::failed(format!("no sample of {measure}")))
    };
    let mut blocks = Samples::default();
    for size in BLOCK_SIZES {
        let of =
            |kind| case(&format!("memory_of_{kind}_blocks")).env("BLOCK_SIZE", size.to_string());
        blocks.run(&of("unused").without_shim(), "without")?;
        blocks.run(&of("unused"), "unused")?;
        blocks.run(&of("native").without_shim(), "native")?;
        blocks.run(&of("adopted"), "adopted")?;
    }
    heading(
        "The host's memory (target: 256 B a block)",
        &[
            "unused by HIP, beyond OpenMP's own",
            "adopted, beyond `hipMalloc`'s",
        ],
    );
    for measure in blocks.measures() {
        print!("| {measure} |");
        for pair in [["without", "unused"], ["native", "adopted"]] {
            let bytes = difference(&blocks, measure, pair)?;
            print!(" {bytes:.0} B{} |", report.verdict(measure, bytes <= 256.0));
        }
        println!();
    }
    heading("The heap over time (target: flat)", &["omphip"]);
    let cycles = Samples::of(&case("memory_over_time"))?;
    for measure in cycles.measures() {
        let bytes = difference(&cycles, measure, ["before", "after"])?;
        // Far less than a byte a cycle.
        println!(
            "| {measure} | {bytes:+.0} B{} |",
            report.verdict(measure, bytes < 65536.0)
        );
    }
    Ok(())
}

fn start_up(_: Case<'_>, report: &mut Report) -> Result {
    let shim = product::shim()?;
    let measure = "start and exit of `true`";
    let mut samples = Samples::default();
    for (series, preload) in [("without", "".as_ref()), ("preloaded", shim.as_path())].repeat(300) {
        let start = Instant::now();
        Command::new("/bin/true")
            .env("LD_PRELOAD", preload)
            .status()?;
        samples.add(measure, series, start.elapsed().as_nanos() as f64);
    }
    let preloaded = with_target("preloaded", "omphip", |value, base| value < base + 1e6);
    let title = "A process with no GPU runtime (target: under 1 ms more, and under 1 MB)";
    report.ratios(
        title,
        &samples,
        column("without", "without omphip"),
        &[preloaded],
    );
    let size = shim.metadata()?.len();
    println!(
        "| size of the library | | {} kB{} |",
        size / 1000,
        report.verdict("size", size < 1_000_000)
    );
    Ok(())
}

fn checker(case: Case<'_>, report: &mut Report) -> Result {
    let stack = Stack::selected().last();
    let stack = stack.ok_or(Stop::failed("no stack is selected"))?;
    let example = Build::new("tests/programs/examples/cg_cpp.case").on(stack)?;
    let clock = Build::new("tests/bench/thread_time.c").on(stack)?;
    let example = Launch::new(stack, &example)
        .with_linked_shim()
        .preload_after(&clock);
    let settings = [
        ("off", "OMPHIP_CHECK", "0"),
        ("checker", "OMPHIP_CHECK", "1"),
        ("ordered", "OMPHIP_ASYNC", "ordered"),
    ];
    let mut samples = Samples::default();
    for (name, variable, value) in settings.repeat(5) {
        samples.run(&case("watched_calls").env(variable, value), name)?;
        let output = example.clone().env(variable, value).run()?;
        let time = output.success()?.stdout.rsplit(' ').next().unwrap_or("");
        let measure = "`examples/cg.cpp`, CPU time of its main thread (target: 2 ×)";
        samples.add(measure, name, time.trim().parse()?);
    }
    let columns = [column("checker", "checker"), column("ordered", "`ordered`")];
    let title = "The checker, and `OMPHIP_ASYNC=ordered`";
    report.ratios(title, &samples, column("off", "off"), &columns);
    Ok(())
}
