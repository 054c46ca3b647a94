//! The harness itself: a check that cannot fail would make every other test worthless.

use omphip_tests::{Build, Ending, Launch, Stop, Suite};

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
        Ok(())
    });
}
