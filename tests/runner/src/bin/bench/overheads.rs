//! What the shim costs apart from HIP's calls: for each block, and for each process.

use crate::Bench;
use crate::report::{Report, column, heading, with_target};
use crate::samples::Samples;
use omphip_tests::{Build, Result, Stop, product};
use std::process::Command;
use std::time::Instant;

pub fn allocation(bench: &Bench, report: &mut Report) -> Result {
    let omphip = with_target("omphip", "omphip", |value, base| value <= 1.15 * base);
    let samples = Samples::of(&bench.case("never_meets_hip"))?;
    let title = "Memory that never meets HIP (target: 1.15 ×)";
    report.ratios(
        title,
        &samples,
        column("without", "without omphip"),
        &[omphip],
    );
    Ok(())
}

pub fn first_use(bench: &Bench, report: &mut Report) -> Result {
    let omphip = with_target("omphip", "omphip", |value, base| value <= 3.0 * base);
    let base = column("native", "one `hipMalloc` of 4 KiB");
    report.ratios(
        "First use (target: 3 ×)",
        &Samples::of(&bench.case("first_use"))?,
        base,
        &[omphip],
    );
    Ok(())
}

pub fn map_cycle(bench: &Bench, report: &mut Report) -> Result {
    let omphip = with_target("omphip", "omphip", |value, base| value <= base);
    let title =
        "Mapping in a loop, with `OMPHIP_PARK_LIMIT=64M` (target: no slower than the workaround)";
    report.ratios(
        title,
        &Samples::of(&bench.case("map_cycle").env("OMPHIP_PARK_LIMIT", "64M"))?,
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

pub fn memory(bench: &Bench, report: &mut Report) -> Result {
    let difference = |samples: &Samples, measure: &str, [from, to]: [&str; 2]| {
        let both = samples
            .median(measure, from)
            .zip(samples.median(measure, to));
        both.map(|(from, to)| to - from)
            .ok_or(Stop::failed(format!("no sample of {measure}")))
    };
    let mut blocks = Samples::default();
    for size in BLOCK_SIZES {
        let of = |kind| {
            bench
                .case(&format!("memory_of_{kind}_blocks"))
                .env("BLOCK_SIZE", size.to_string())
        };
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
    heading("Memory over time (target: flat)", &["omphip"]);
    report.growth(&Samples::of(&bench.case("memory_over_time"))?);
    Ok(())
}

pub fn start_up(_: &Bench, report: &mut Report) -> Result {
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
    let preloaded = with_target("preloaded", "omphip", |value, base| value < base + 5e5);
    let title = "A process with no GPU runtime (target: under 0.5 ms more)";
    report.ratios(
        title,
        &samples,
        column("without", "without omphip"),
        &[preloaded],
    );
    println!(
        "| size of the library | | {} kB |",
        shim.metadata()?.len() / 1000
    );
    Ok(())
}

pub fn loads(bench: &Bench, report: &mut Report) -> Result {
    let source = || Build::new("tests/bench/loads.c");
    let part = source().flags(["-DLIBRARY"]).shared().on(bench.stack)?;
    let (program, folder) = (source().on(bench.stack)?, tempfile::tempdir()?);
    for number in 0..2000 {
        std::fs::copy(&part, folder.path().join(format!("part{number}.so")))?;
    }
    let mut samples = Samples::default();
    for count in ["100", "2000"].repeat(5) {
        let launch = bench.launch(&program, count).arg(folder.path());
        for (series, launch) in [
            ("without", launch.clone().without_shim()),
            ("omphip", launch),
        ] {
            let time = launch.run()?.success()?.stdout.trim().parse()?;
            samples.add(
                &format!("`dlopen` of {count} libraries that call HIP"),
                series,
                time,
            );
        }
    }
    let omphip = with_target("omphip", "omphip", |value, base| value <= 1.5 * base);
    let base = column("without", "without omphip");
    report.ratios("Loading (target: 1.5 ×)", &samples, base, &[omphip]);
    Ok(())
}
