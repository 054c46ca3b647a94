//! Where the time went, the timeline, and the forms for CI, on a real job of two ranks.

use std::fs;
use std::path::Path;

use omphip_tests::{Build, Launch, Output, Result, Stack, Suite, product};
use serde_json::Value;
use tempfile::TempDir;

use super::omphip;
use crate::checker::messages::{build, ranks_with};

const STEPS: &str = "tests/programs/checker/steps.c";

pub fn register(suite: &mut Suite) {
    suite.on_stacks("report_shows_the_time_and_advises", "hip6.4", advises);
    suite.on_stacks("a_race_that_the_default_hides_says_so", "hip6.4", |stack| {
        for (mode, is_hidden) in [("safe", true), ("async", false)] {
            let folder = job(stack, &["--check", "--async", mode], &["race"])?;
            let merged = json(&report(folder.path(), &["--format=json"])?)?;
            let race = &merged["findings"][0];
            assert_eq!(race["kind"], "race", "{merged}");
            assert_eq!(
                race["facts"].to_string().contains("\"hidden\""),
                is_hidden,
                "{race}"
            );
        }
        Ok(())
    });
    suite.on_stacks("report_has_forms_for_ci", "hip6.4", forms);
    suite.on_stacks("trace_has_tracks_and_arrows", "hip6.4", timeline);
    suite.on_stacks("report_fails_a_job_that_lost_a_rank", "hip7.2", lost_ranks);
    suite.on_stacks(
        "trace_has_a_limit_and_outlives_a_crash",
        "hip7.2",
        bad_traces,
    );
    suite.on_stacks(
        "report_counts_and_names_a_librarys_kernels",
        "hip7.2",
        |stack| {
            let (folder, program) = (
                tempfile::tempdir()?,
                Build::new("tests/programs/checker/through_hipblas.c").on(stack)?,
            );
            let launch = Launch::new(stack, program).env("OMPHIP_REPORT", folder.path());
            launch
                .args(["mended", "leaves_out_the_dot_product"])
                .run()?
                .success()?;
            let job = json(&report(folder.path(), &["--format=json"])?)?;
            assert!(
                job["calls"]["hipLaunchKernel"]["on_openmp"].as_u64() >= Some(2),
                "{job}"
            );
            assert_eq!(line(&job, "hipblasDaxpy: hipLaunchKernel")["calls"], 1);
            Ok(())
        },
    );
}

/// Runs `steps.c`, and gives the folder of its reports and traces.
fn job(stack: &'static Stack, options: &[&str], arguments: &[&str]) -> Result<TempDir> {
    let (folder, program) = (
        tempfile::tempdir()?,
        build(stack, "mpich", "steps.c")?.on(stack)?,
    );
    let path = folder.path().to_string_lossy();
    let options = [options, &["--report", &path, "--trace", &path]].concat();
    ranks_with(stack, "mpich", &options, &program)?
        .args(arguments)
        .run()?
        .success()?;
    Ok(folder)
}

fn report(folder: &Path, options: &[&str]) -> Result<Output> {
    omphip(&["report"])?.args(options).arg(folder).run()
}

fn json(output: &Output) -> Result<Value> {
    Ok(serde_json::from_str(&output.stdout)?)
}

fn line<'a>(job: &'a Value, call: &str) -> &'a Value {
    let mut lines = job["times"].as_array().into_iter().flatten();
    lines
        .find(|it| it["call"] == call)
        .unwrap_or_else(|| panic!("no {call} in {job}"))
}

/// `steps.c:12` for the line that ends with this comment.
fn place(mark: &str) -> Result<String> {
    let source = fs::read_to_string(product::root().join(STEPS))?;
    let index = source
        .lines()
        .position(|line| line.ends_with(&format!("/* {mark} */")));
    Ok(format!(
        "steps.c:{}",
        index.expect("the line is marked") + 1
    ))
}

fn advises(stack: &'static Stack) -> Result {
    let unchecked = job(stack, &[], &[])?;
    let merged = json(&report(unchecked.path(), &["--format=json"])?)?;
    for (call, mark, bytes) in [
        ("hipMemcpyAsync", "copy", 65536),
        ("target update", "update", 800),
        ("target region", "region", 0),
        ("MPI_Irecv, device memory", "receive", 80),
        ("MPI_Send, host memory", "send", 80),
    ] {
        let line = line(&merged, call);
        assert_eq!(
            (&line["calls"], &line["bytes"]),
            (&6.into(), &(6 * bytes).into()),
            "{line}"
        );
        assert!(
            line["called_at"].to_string().contains(&place(mark)?),
            "{line}"
        );
        assert_eq!(line["waited"] != 0, mark == "copy", "{line}");
        assert!(
            line["waited"].as_u64() <= line["nanoseconds"].as_u64(),
            "{line}"
        );
    }
    // The second rank comes late to each exchange, by far more than anything else takes.
    assert!(
        line(&merged, "MPI_Wait")["slowest"]
            .to_string()
            .contains("rank 0 on ")
    );
    let times = Vec::from_iter(
        merged["times"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["nanoseconds"].as_u64()),
    );
    assert!(times.iter().rev().is_sorted());
    report(unchecked.path(), &[])?.stdout_has("Run every rank to its end with --check")?;
    report(job(stack, &["--check"], &[])?.path(), &[])?
        .stdout_has("found no missing wait, so OMPHIP_ASYNC=async would let them overlap")?
        .stdout_has("only for the paths that ran")?;
    report(job(stack, &["--check"], &["race"])?.path(), &[])?
        .stdout_has("mend these lines:\n  race: main (")?;
    Ok(())
}

fn forms(stack: &'static Stack) -> Result {
    let (known, with_more) = (
        job(stack, &["--check"], &["race"])?,
        job(stack, &["--check"], &["race", "overrun"])?,
    );
    let sarif = report(known.path(), &["--format=sarif", "--error-exitcode=9"])?;
    let result = &json(sarif.status_is(9)?)?["runs"][0]["results"][0];
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (&result["ruleId"], &location["artifactLocation"]["uri"]),
        (&"race".into(), &STEPS.into())
    );
    assert_eq!(
        format!("steps.c:{}", location["region"]["startLine"]),
        place("region")?
    );
    let (file, rules) = (known.path().join("out.sarif"), known.path().join("rules"));
    fs::write(&file, &sarif.stdout)?;
    let validator = Launch::on_host(crate::site::python_with_wheels()?)
        .arg("tests/programs/site/validate_sarif.py");
    validator.arg(&file).run()?.success()?;

    fs::write(
        &rules,
        &report(known.path(), &["--format=suppressions"])?
            .success()?
            .stdout,
    )?;
    let gate = [
        "--error-exitcode=9",
        "--suppressions",
        &rules.to_string_lossy(),
    ];
    report(known.path(), &gate)?
        .success()?
        .stdout_has("No findings")?;
    report(with_more.path(), &gate)?
        .status_is(9)?
        .stdout_has("1 finding in")?
        .stdout_has("out-of-bounds")?;
    Ok(())
}

fn events(output: &Output) -> Result<Vec<Value>> {
    Ok(json(output)?["traceEvents"]
        .as_array()
        .cloned()
        .unwrap_or_default())
}

fn timeline(stack: &'static Stack) -> Result {
    let output = report(
        job(stack, &["--check"], &["race"])?.path(),
        &["--format=trace"],
    )?;
    let events = events(output.success()?.stdout_has("All times are the host's")?)?;
    let track_of = |event: &Value| {
        let names = |it: &&Value| it["name"] == "thread_name" && it["tid"] == event["tid"];
        events
            .iter()
            .find(names)
            .map(|it| it["args"]["name"].to_string())
            .unwrap_or_default()
    };
    for (call, track, mark) in [
        ("hipMemcpyAsync", "thread", "copy"),
        ("hipMemcpyAsync", "stream", "copy"),
        ("MPI_Irecv, device memory", "MPI request 0", "receive"),
    ] {
        let spans = Vec::from_iter(
            events
                .iter()
                .filter(|it| it["name"] == call && track_of(it).contains(track)),
        );
        assert_eq!(spans.len(), 6, "{call} on {track}");
        assert!(spans[0]["args"]["line"].to_string().contains(&place(mark)?));
    }
    for (phase, call) in [("s", "hipMemcpyAsync"), ("f", "target region")] {
        let end = events
            .iter()
            .find(|it| it["ph"] == phase)
            .expect("there is an arrow");
        let time = |it: &Value, key| it[key].as_f64().unwrap_or_default();
        let encloses = |it: &&Value| {
            it["tid"] == end["tid"]
                && (0.0..=time(it, "dur")).contains(&(time(end, "ts") - time(it, "ts")))
        };
        assert!(
            events.iter().filter(encloses).any(|it| it["name"] == call),
            "{end}"
        );
    }
    Ok(())
}

fn fills(stack: &'static Stack, folder: &Path) -> Result<Launch> {
    let launch = Launch::new(
        stack,
        Build::new("tests/programs/checker/fills.c").on(stack)?,
    );
    Ok(launch
        .env("OMPHIP_REPORT", folder)
        .env("OMPHIP_TRACE", folder))
}

fn lost_ranks(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let rank = |rank: &str| {
        Ok::<_, omphip_tests::Stop>(
            fills(stack, folder.path())?
                .env("PMI_SIZE", "3")
                .env("PMI_RANK", rank),
        )
    };
    let gate = || report(folder.path(), &["--error-exitcode=9"]);
    rank("0")?.run()?.success()?;
    rank("2")?.run()?.success()?;
    gate()?
        .status_is(9)?
        .stdout_has("but with no report: 1 process (rank 1)")?;
    report(folder.path(), &[])?.success()?;
    rank("1")?.arg("crash").run()?.status_is(134)?;
    gate()?.status_is(9)?.stdout_has(
        "Crashed, killed or still running, so counted only in part: 1 process (rank 1)",
    )?;
    Ok(())
}

fn bad_traces(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let merged = || report(folder.path(), &["--format=trace"]);
    let count = |output: &Output| {
        Ok::<_, omphip_tests::Stop>(
            events(output)?
                .iter()
                .filter(|it| it["name"] == "hipMemset")
                .count(),
        )
    };
    fills(stack, folder.path())?
        .env("OMPHIP_TRACE_LIMIT", "4k")
        .run()?
        .success()?;
    for file in fs::read_dir(folder.path())?
        .flatten()
        .filter(|it| it.path().extension().is_some_and(|its| its == "trace"))
    {
        assert!(file.metadata()?.len() <= 4096);
    }
    let limited = count(
        merged()?
            .success()?
            .stderr_has("reached OMPHIP_TRACE_LIMIT, 4.0 KiB, and dropped the ")?,
    )?;
    assert!((10..400).contains(&limited));
    fills(stack, folder.path())?
        .arg("crash")
        .run()?
        .status_is(134)?;
    for (name, content) in [
        ("empty", ""),
        ("foreign", "{\"a\": 1}\n"),
        ("newer", "{\"format\": \"omphip-trace\", \"version\": 9}\n"),
    ] {
        fs::write(folder.path().join(name).with_extension("trace"), content)?;
    }
    let output = merged()?;
    (output
        .status_is(1)?
        .stderr_has("empty.trace: truncated")?
        .stderr_has("foreign.trace: not an omphip trace")?)
    .stderr_has("newer.trace: format version 9 is newer")?
    .stderr_has("truncated: its process has crashed")?;
    assert_eq!(count(&output)?, limited + 400);
    Ok(())
}
