//! "Did it help me?": the call sites in a report, against what the program does without the shim.

use std::fs;

use omphip_tests::{Bar, Build, Compiler, Launch, Output, Result, Stack, Suite, product};

use super::omphip;

const CALLS: &str = "tests/programs/checker/call_sites.c";

pub fn register(suite: &mut Suite) {
    suite.on_stacks("report_predicts_the_run_without_omphip", "", predicts);
    suite.on_one_stack("report_lists_call_sites", "hip6.4", |stack| {
        let output = report_of(stack, Compiler::Clang, Bar::Large, &[])?;
        for (site, row) in [
            ("fill", "hipMemset 3 24.0 KiB done by the CPU"),
            ("out", "hipMemcpyAsync 1 8.0 KiB blocked, done by the CPU"),
            ("native", "hipMemcpy 1 8.0 KiB the same"),
            ("symbol", "hipMemcpyToSymbol 1 4 B refused"),
            ("ipc", "hipIpcGetMemHandle 1 0 B refused"),
        ] {
            assert!(row_of(&output, site)?.starts_with(row), "{site}: {output}");
        }
        output
            .stdout_has("omphip helped: without it, 2 calls would have failed, 5 calls would")?
            .stdout_has("those measured for HIP 6.4 on a large BAR")?;
        Ok(())
    });
    for (compiler, condition) in [(Compiler::Clang, ""), (Compiler::Gcc, "gcc")] {
        let name = format!("report_puts_the_runtimes_memory_apart::{}", compiler.name());
        suite.on_stacks(&name, condition, move |stack| {
            let output = report_of(stack, compiler, Bar::Small, &["fill"])?;
            let words = words(&output.stdout);
            // GCC pads the map, and takes a few bytes more for the kernel's arguments.
            let is_right = ["64.0", "64.1"].map(|size| {
                words.contains(&format!(" {size} KiB adopted by HIP"))
                    && words.contains(&format!("device 0 1 {size} KiB"))
            });
            assert!(is_right.contains(&true), "{output}");
            output.stdout_has("the runtime's own")?;
            Ok(())
        });
    }
}

fn report_of(
    stack: &'static Stack,
    compiler: Compiler,
    bar: Bar,
    sites: &[&str],
) -> Result<Output> {
    let folder = tempfile::tempdir()?;
    let launch = Launch::new(stack, Build::new(CALLS).compiler(compiler).on(stack)?);
    let launch = launch.bar(bar).env("OMPHIP_REPORT", folder.path());
    launch.args(sites).run()?.success()?.shim_is_silent()?;
    let output = omphip(&["report"])?.arg(folder.path()).run()?;
    output.success().cloned()
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The report's row for the source line that ends with this comment.
fn row_of(report: &Output, site: &str) -> Result<String> {
    let source = fs::read_to_string(product::root().join(CALLS))?;
    let index = source
        .lines()
        .position(|line| line.ends_with(&format!("/* {site} */")));
    let place = format!("call_sites.c:{})", index.expect("the site is marked") + 1);
    let row = report.stdout.lines().find(|row| row.ends_with(&place));
    row.map(words)
        .ok_or_else(|| report.failure(format!("no row for {site}")))
}

/// On a small BAR, where a call that the CPU would do shows itself by crashing.
fn predicts(stack: &'static Stack) -> Result {
    let sites = ["fill", "in", "out", "pinned", "native", "symbol", "ipc"];
    let report = report_of(stack, Compiler::Clang, Bar::Small, &sites)?;
    let control = Launch::new(stack, Build::new(CALLS).on(stack)?).without_shim();
    for site in sites {
        let outcome = match control.clone().bar(Bar::Small).arg(site).run()?.status {
            0 => "the same",
            1 => "refused",
            _ => "crashed",
        };
        assert!(
            row_of(&report, site)?.contains(outcome),
            "{site} is {outcome}: {report}"
        );
    }
    Ok(())
}
