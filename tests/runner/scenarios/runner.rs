//! The harness itself: a check that cannot fail would make every other test worthless.

use std::env;
use std::time::Duration;

use omphip_tests::{Build, Ending, Launch, Result, Stack, Stop, Suite};

const PROGRAM: &str = "tests/programs/runner/failing_checks.cpp";

/// A case that must fail, and what it must say.
const FAILURES: [(&str, &str); 6] = [
    ("condition", "1 > 2 is false"),
    ("equality", "2 + 2 == 5 is false: 4 (0x4) against 5 (0x5)"),
    ("not_a_number", "is nan, not within 0.5 of 1"),
    ("bytes", "byte 2 is 0x03, not 0x09 (1 of 3 differ)"),
    ("length", "has 2 bytes, not 3"),
    ("filled", "byte 1 is 0x08, not 0x07 (2 of 3 differ)"),
];

pub fn register(suite: &mut Suite) {
    suite.on_one_stack("checks_fail_and_say_why", "", |stack| {
        let program = Build::new(PROGRAM).on(stack)?;
        let run = |case| Launch::tool(stack, &program).arg(case).run();
        for (case, message) in FAILURES {
            assert_eq!(Ending::of(run(case)?.stderr_has(message)?)?, Ending::Wrong);
        }
        assert_eq!(Ending::of(&run("crash")?)?, Ending::Crashes);
        assert_eq!(Ending::of(&run("skip")?), Err(Stop::skipped("for cause 7")));
        assert!(matches!(
            Ending::of(&run("misspelt")?),
            Err(Stop::Failed(_))
        ));
        assert!(Ending::of(&Launch::tool(stack, &program).run()?).is_err());
        Ok(())
    });
    suite.on_one_stack(
        "a_time_out_shows_every_thread",
        "",
        time_out_shows_every_thread,
    );
    suite.on_one_stack("a_run_of_no_trial_fails", "", run_of_no_trial_fails);
    suite.test("a_selection_of_nothing_fails", selection_of_nothing_fails);
}

fn time_out_shows_every_thread(stack: &'static Stack) -> Result {
    let program = Build::new("tests/programs/runner/hangs.c").on(stack)?;
    let launch = Launch::tool(stack, program).timeout(Duration::from_secs(5));
    let message = launch.run().expect_err("it never ends").to_string();
    for text in [
        "timed out",
        " main ",
        "wait_on_a_second_thread",
        "wait_in_another_session",
    ] {
        assert!(message.contains(text), "no {text:?} in {message}");
    }
    Ok(())
}

/// This suite, as a user would run it.
fn suite() -> Result<Launch> {
    Ok(Launch::on_host(env::current_exe()?))
}

fn run_of_no_trial_fails(stack: &'static Stack) -> Result {
    let launch = suite()?.arg(format!(
        "calls::fills::fills_2d_and_3d::{}/clang/small",
        stack.name
    ));
    let launch = launch
        .env("OMPHIP_TEST_STACKS", &stack.name)
        .env("OMPHIP_TEST_CHECK", "none");
    let stray = launch
        .clone()
        .env("TRIAL", "no such trial")
        .arg("--nocapture");
    stray.run()?.success()?.stdout_has("on OpenMP memory")?;
    let output = launch.env("OMPHIP_TEST_ENV", "TRIAL=misspelt").run()?;
    output
        .status_is(101)?
        .stdout_has("no trial ran; TRIAL is misspelt")?;
    Ok(())
}

fn selection_of_nothing_fails() -> Result {
    for filter in ["misspelt", "runner::checks_fail,misspelt"] {
        let output = suite()?.arg(filter).run()?;
        output
            .status_is(1)?
            .stderr_has("no test's name contains \"misspelt\"")?;
    }
    let output = suite()?
        .arg("runner::checks_fail")
        .env("OMPHIP_TEST_WHERE", "misspelt")
        .run()?;
    output
        .status_is(1)?
        .stderr_has("OMPHIP_TEST_WHERE selects no case")?;
    let output = suite()?.args(["runner::", "--skip", "runner::"]).run()?;
    output.status_is(1)?.stderr_has("no test passed")?;
    Ok(())
}
