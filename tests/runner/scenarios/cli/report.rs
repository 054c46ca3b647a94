//! `omphip report`, on stored reports of format version 1. Those files must stay as they are.

use std::fs;
use std::path::Path;

use omphip_tests::{Launch, Output, Result, Suite, product};
use serde_json::{Value, json};

use super::omphip;

const VERSION_1: &str = include_str!("version-1.json");

const VERSION_1_TABLE: &str = "\
/opt/app/solver: 1 process

OpenMP memory    Blocks     Bytes
seen                 12   3.0 MiB
adopted by HIP        2   1.0 MiB

Peak use   Processes     Least      Mean      Most   Most in
device 0           1   2.0 MiB   2.0 MiB   2.0 MiB   rank 3 on node1

Call               Total   On OpenMP memory
hipMemset             10                  7
omp_target_alloc       2                  2

1 finding in 1 process checked.

use-after-free: hipMemset uses a block that has been freed
  block         4096 bytes at 0x7f0000001000, from omp_target_alloc on OpenMP device 0
  called at     /opt/app/solver+0x1234 (cannot be read here)
  allocated at  /opt/app/solver+0x1100 (cannot be read here)
  freed at      /opt/app/libgrid.so+0x2000 (cannot be read here)
  cure          free or unmap the block after its last use
  happened      5 times in 1 process (rank 3)
";

pub fn register(suite: &mut Suite) {
    suite.test("report_reads_version_1", || {
        let saved_on_windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
        let with_a_later_field = changed(|report| report["later"] = json!([1]));
        for content in [VERSION_1, &saved_on_windows, &with_a_later_field] {
            let output = merged(&[("job.rank3.pid4242.json", content)], &["job.json"])?;
            assert_eq!(output.success()?.stdout, VERSION_1_TABLE);
        }
        merged(&[("a", VERSION_1)], &["--error-exitcode=9", "a"])?.status_is(9)?;
        let twice = merged(&[("a.json", VERSION_1)], &["a.json", "."])?;
        twice.stdout_has("solver: 1 process\nGiven again, and counted once: 1 report")?;
        Ok(())
    });
    suite.test("report_names_bad_files_and_reads_the_rest", bad_files);
    suite.test("report_refuses_huge_files_in_little_memory", huge_files);
    suite.test("report_waits_for_no_named_pipe", pipes);
    suite.test("report_applies_suppressions", suppressions);
    suite.test("report_fails_when_omphip_was_not_active", not_active);
    suite.test("report_reads_what_the_first_release_wrote", || {
        let written = include_str!("written-by-0.1.0.json");
        merged(&[("a", written)], &["--error-exitcode=9", "a"])?
            .status_is(9)?
            .stdout_has("hipMemset ")?
            .stdout_has("1 finding in 1 process checked.\n\nuse-after-free: hipMemset")?;
        Ok(())
    });
    suite.test("report_keeps_names_as_text", names_stay_text);
    suite.test("report_merges_ten_thousand_ranks", ten_thousand_ranks);
}

fn changed(change: impl FnOnce(&mut Value)) -> String {
    let mut report = serde_json::from_str(VERSION_1).unwrap();
    change(&mut report);
    report.to_string()
}

fn merged(files: &[(&str, &str)], arguments: &[&str]) -> Result<Output> {
    let folder = tempfile::tempdir()?;
    for (name, content) in files {
        fs::write(folder.path().join(name), content)?;
    }
    omphip(&["report"])?
        .args(arguments)
        .directory(&folder)
        .run()
}

fn bad_files() -> Result {
    let newer = r#"{"format": "omphip-report", "version": 2, "omphip": "9.0.0", "seen": "new"}"#;
    for (content, cause) in [
        ("", "truncated: the file is empty"),
        (
            &VERSION_1[..200],
            "truncated: the JSON ends after 200 bytes",
        ),
        ("rank,bytes\n", "not an omphip report"),
        (
            r#"{"name": "package", "version": "1.0"}"#,
            "not an omphip report",
        ),
        (
            r#"{"format": "omphip-doctor", "version": 1}"#,
            "not an omphip report",
        ),
        (
            newer,
            "format version 2 is newer than this omphip reads (1); use the omphip that wrote it (9.0.0)",
        ),
        (
            &VERSION_1.repeat(2),
            "damaged JSON: trailing characters at line 26",
        ),
        (
            &changed(|r| r["seen"]["bytes"] = json!(-1)),
            "damaged report: invalid value: integer `-1`",
        ),
        (
            &changed(|r| r["version"] = json!("1")),
            "damaged report: \"version\" is not a number",
        ),
    ] {
        let output = merged(&[("bad", content), ("good", VERSION_1)], &["bad", "good"])?;
        output
            .status_is(1)?
            .stderr_has(&format!("omphip: bad: {cause}"))?;
        assert_eq!(output.stdout, VERSION_1_TABLE);
    }
    for (argument, cause) in [
        ("absent.json", "absent.json: no such file"),
        (".", "the folder holds no .json file"),
        ("/dev/zero", "it is a device or a socket"),
    ] {
        let output = merged(&[], &[argument])?;
        assert_eq!(output.status_is(1)?.stderr_has(cause)?.stdout, "");
    }
    Ok(())
}

/// Runs a shell command in which `$0` is omphip, with so many MiB for its data.
fn in_little_memory(mib: u32, folder: &Path, command: &str) -> Result<Output> {
    let script = format!("ulimit -d {} && {command}", mib << 10);
    let shell = Launch::on_host("bash").args(["-c", &script]);
    shell.arg(product::cli()?).directory(folder).run()
}

fn huge_files() -> Result {
    let folder = tempfile::tempdir()?;
    let many = |item: &str, count: usize| format!("[{}{item}]", format!("{item},").repeat(count));
    let nested = format!("{}0{}", r#"{"a":"#.repeat(100), "}".repeat(100));
    let long = |length| format!("\"{}\"", "x".repeat(length));
    let too_many = "it holds more than 400000 values";
    for (member, value, cause) in [
        ("/format", many("0", 30 << 20), "it is larger than 16 MiB"),
        ("/format", many("0", 7 << 20), too_many),
        ("/format", many("0", 300_000), "it lacks \"format\""),
        ("/omphip", many(&nested, 20_000), too_many),
        ("/version", long(1 << 19), "\"version\" is not a number"),
        ("/process/host", long(15 << 20), "a value longer than 1 MiB"),
        ("/complete", long(1 << 19), "expected a boolean at line 1"),
        (
            "/findings/0/freed_at",
            many(r#"["",null,0]"#, 1 << 20),
            too_many,
        ),
    ] {
        let report = changed(|report| *report.pointer_mut(member).unwrap() = json!("HERE"));
        fs::write(folder.path().join("a"), report.replace("\"HERE\"", &value))?;
        let output = in_little_memory(32, folder.path(), r#""$0" report a"#)?;
        assert!(
            output.stderr.len() < 500,
            "{member}: {}",
            output.stderr.len()
        );
        output.status_is(1)?.stderr_has(cause)?;
    }
    Ok(())
}

fn pipes() -> Result {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("good.json"), VERSION_1)?;
    let run = |command| in_little_memory(64, folder.path(), command);
    let output = run(r#"mkfifo pipe.json && ln -s /dev/zero zero.json && "$0" report ."#)?;
    output
        .status_is(1)?
        .stderr_has("pipe.json: not an omphip report: it is a named pipe")?
        .stderr_has("zero.json: not an omphip report: it is a device")?;
    assert_eq!(output.stdout, VERSION_1_TABLE);
    run(r#""$0" report --suppressions pipe.json good.json"#)?
        .status_is(125)?
        .stderr_has("pipe.json: it is not a regular file")?;

    let from_the_shell = run(r#""$0" report <(cat good.json)"#)?;
    assert_eq!(from_the_shell.success()?.stdout, VERSION_1_TABLE);
    let endless = run(r#"yes | "$0" report /dev/stdin"#)?;
    endless.status_is(1)?.stderr_has("larger than 16 MiB")?;
    Ok(())
}

fn suppressions() -> Result {
    let with_kernel = changed(|report| {
        report["findings"][0]["facts"] = json!([{"label": "kernel", "text": "_ZN4grid5scaleEPd"}]);
    });
    let arguments = ["--error-exitcode=9", "--suppressions=known", "a"];
    for rule in ["use-after-free:libgrid.so", "*:grid::scale"] {
        merged(&[("a", &with_kernel), ("known", rule)], &arguments)?
            .success()?
            .stdout_has("No findings in 1 process checked, and 1 suppressed.")?;
    }
    merged(&[("a", &with_kernel), ("known", "leak:*")], &arguments)?
        .status_is(9)?
        .stdout_has("  kernel        grid::scale(double*)")?;
    Ok(())
}

fn not_active() -> Result {
    let clean = changed(|report| report["findings"] = json!([]));
    let inactive = changed(|report| {
        report["process"]["rank"] = json!(4);
        report["findings"] = json!([]);
        report["checked"] = json!(false);
        report["active"] = json!(false);
        report["inactive_because"] = json!("the cause");
    });
    let files = [("a", &*clean), ("b", &*inactive)];
    merged(&files, &["--error-exitcode=9", "a"])?.success()?;
    merged(&files, &["--error-exitcode=9", "a", "b"])?
        .status_is(9)?
        .stdout_has("omphip was not active in 1 process (rank 4): the cause")?
        .stdout_has("No findings in 1 process checked; omphip was not active in 1 process.")?;
    merged(&files, &["b"])?.stdout_has("Not checked: omphip was not active.")?;
    Ok(())
}

fn names_stay_text() -> Result {
    let odd = "a\u{1b}[2J\nb\u{9b}\u{202e}";
    let report = changed(|report| {
        report["process"]["program"] = json!(odd);
        report["process"]["host"] = json!(odd);
        report["calls"] = json!({odd: {"total": u64::MAX, "on_openmp": 0}});
        report["findings"][0]["called_at"][0]["module"] = json!(odd);
        report["findings"][0]["block"]["origin"] = json!(odd);
    });
    let output = merged(&[("good", &report), (odd, "")], &["good", odd])?;
    let escaped = r"a\u{1b}[2J\nb\u{9b}\u{202e}";
    assert_eq!(output.stdout.matches(escaped).count(), 5, "{output}");
    output.stderr_has(escaped)?;
    Ok(())
}

fn ten_thousand_ranks() -> Result {
    let folder = tempfile::tempdir()?;
    // 100 MB in all, which would not fit under the limit below if the reports were kept.
    let long_cure = "cure ".repeat(2000);
    let template = VERSION_1.replace("free or unmap", &long_cure);
    for rank in 0..10_000 {
        let report = template
            .replace("\"rank\": 3", &format!("\"rank\": {rank}"))
            .replace("2097152", &((rank + 1) << 10).to_string());
        fs::write(folder.path().join(format!("{rank}.json")), report)?;
    }
    in_little_memory(32, folder.path(), r#""$0" report ."#)?
        .success()?
        .stdout_has("/opt/app/solver: 10000 processes")?
        .stdout_has("seen             120000   29.3 GiB")?
        .stdout_has("10000   1.0 KiB   4.9 MiB   9.8 MiB   rank 9999 on node1")?
        .stdout_has("hipMemset          100000              70000")?
        .stdout_has("50000 times in 10000 processes (ranks 0, 1, 2, 3, 4, 5, 6, 7, ...)")?;
    Ok(())
}
