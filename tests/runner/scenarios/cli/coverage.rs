//! A checked run says what it covered, and fails if omphip was not active.

use std::path::Path;

use omphip_tests::{Build, Launch, Result, Stack, Suite, product, simulated};

use super::omphip;

const CALLS: &str = "tests/programs/checker/call_sites.c";
const WAITS: &str = "tests/programs/checker/waits.c";

pub fn register(suite: &mut Suite) {
    suite.test("check_passes_a_program_without_a_gpu", || {
        let options = ["run", "--error-exitcode=9", "--require"];
        let output = omphip(&options)?.args(["env", "-i", "true"]).run()?;
        let line = "omphip: checked nothing: no process under this command used a GPU runtime\n";
        assert_eq!(output.success()?.stderr, line);
        let quiet = omphip(&options)?.arg("true").env("OMPHIP_QUIET", "yes");
        quiet.run()?.success()?.shim_is_silent()?;
        Ok(())
    });
    suite.on_one_stack(
        "check_ends_with_what_it_covered",
        "hip7.2",
        says_what_it_covered,
    );
    suite.on_one_stack("check_fails_behind_a_wrapper", "hip7.2", behind_a_wrapper);
    suite.on_one_stack("require_stops_the_job", "hip7.2", require_stops);
    suite.on_one_stack(
        "library_fails_closed_without_the_command",
        "hip7.2",
        without_command,
    );
}

fn run(stack: &'static Stack, options: &[&str]) -> Result<Launch> {
    let launch = Launch::new(stack, product::cli()?).with_linked_shim();
    Ok(launch.arg("run").args(options))
}

/// A site's wrapper, which leaves only the simulator in `LD_PRELOAD` and unsets these variables.
fn wrapper(unset: &[&str]) -> Result<Vec<String>> {
    let preload = simulated().then(product::simulator).transpose()?;
    let unset = unset.iter().map(|name| format!("--unset={name}"));
    let preload = format!("LD_PRELOAD={}", preload.unwrap_or_default().display());
    Ok(["env".into()]
        .into_iter()
        .chain(unset)
        .chain([preload])
        .collect())
}

fn merged(folder: &Path) -> Result<omphip_tests::Output> {
    omphip(&["report", "--error-exitcode=9"])?.arg(folder).run()
}

fn says_what_it_covered(stack: &'static Stack) -> Result {
    let launch = run(stack, &["--error-exitcode=9", "--require"])?;
    let launch = launch.args(["sh", "-c", r#""$0" fill && "$0" in"#]);
    let output = launch.arg(Build::new(CALLS).on(stack)?).run()?;
    let last = output.success()?.stderr.lines().last().unwrap_or_default();
    let end = "calls and 2 blocks of OpenMP memory in 2 processes: no findings";
    assert!(
        last.starts_with("omphip: checked ") && last.ends_with(end),
        "{output}"
    );
    Ok(())
}

fn behind_a_wrapper(stack: &'static Stack) -> Result {
    let program = Build::new(CALLS).on(stack)?;
    // In the first case ROCr still loads the library. In the second, nothing does.
    for (options, unset, status) in [
        ("--error-exitcode=9", &[][..], 9),
        (
            "--check",
            &["HSA_TOOLS_LIB", "OMPHIP_CHECK_SOCKET", "OMPHIP_REPORT"],
            125,
        ),
    ] {
        let folder = tempfile::tempdir()?;
        let launch = run(stack, &[options, "--quiet", "--report"])?.arg(folder.path());
        // The shell makes the program a grandchild, and hides its status.
        let launch = launch.args(["sh", "-c", r#""$@"; true"#, "sh"]);
        let output = launch
            .args(wrapper(unset)?)
            .arg(&program)
            .arg("fill")
            .run()?;
        output
            .status_is(status)?
            .stderr_has_once(&format!(
                "not active in {} (1 process): ",
                program.display()
            ))?
            .stderr_has("LD_PRELOAD was ")?;
        merged(folder.path())?
            .status_is(9)?
            .stdout_has("omphip was not active in 1 process: ")?
            .stdout_has("Not checked: omphip was not active.")?;
    }
    Ok(())
}

fn require_stops(stack: &'static Stack) -> Result {
    let program = Build::new(WAITS).on(stack)?;
    for (option, unset, cause) in [
        ("--adopt=off", None, "OMPHIP_ADOPT"),
        ("--adopt=lazy", Some(&[][..]), "LD_PRELOAD was "),
        ("--adopt=lazy", Some(&["HSA_TOOLS_LIB"]), "LD_PRELOAD was "),
    ] {
        // Neither the program nor the script would ever end by itself.
        let script = r#""$@"; sleep 1000"#;
        let launch = run(stack, &["--require", option, "sh", "-c", script, "sh"])?;
        let wrapper = unset.map(wrapper).transpose()?.unwrap_or_default();
        let output = launch.args(wrapper).arg(&program).run()?;
        output.status_is(125)?.stderr_has(cause)?;
        output.stderr_has("because omphip is required")?;
    }
    Ok(())
}

fn without_command(stack: &'static Stack) -> Result {
    let launch = Launch::new(stack, Build::new(CALLS).on(stack)?).arg("fill");
    let required = launch.clone().env("OMPHIP_REQUIRE", "1");
    required.run()?.success()?.shim_is_silent()?;
    (required.env("OMPHIP_ADOPT", "off").run()?)
        .status_is(125)?
        .stderr_has_once("stopping, because OMPHIP_REQUIRE is set")?;

    let off = launch.env("OMPHIP_ADOPT", "off");
    (off.env("OMPHIP_ERROR_EXITCODE", "9").run()?)
        .status_is(9)?
        .stderr_has_once("this process was not checked: OMPHIP_ADOPT")?;
    Ok(())
}
