//! `omphip report`, on a stored report of format version 1. That file must stay as it is.

use std::fs;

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
        ("/dev/zero", "larger than 64 MiB"),
    ] {
        let output = merged(&[], &[argument])?;
        assert_eq!(output.status_is(1)?.stderr_has(cause)?.stdout, "");
    }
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
    Launch::on_host("bash")
        .args(["-c", r#"ulimit -d 32768 && exec "$0" report ."#])
        .arg(product::cli()?)
        .directory(&folder)
        .run()?
        .success()?
        .stdout_has("/opt/app/solver: 10000 processes")?
        .stdout_has("seen             120000   29.3 GiB")?
        .stdout_has("10000   1.0 KiB   4.9 MiB   9.8 MiB   rank 9999 on node1")?
        .stdout_has("hipMemset          100000              70000")?
        .stdout_has("50000 times in 10000 processes (ranks 0, 1, 2, 3, 4, 5, 6, 7, ...)")?;
    Ok(())
}
