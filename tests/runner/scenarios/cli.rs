//! The `omphip` command.

#[path = "cli/coverage.rs"]
mod coverage;
#[path = "cli/doctor.rs"]
mod doctor;
#[path = "cli/report.rs"]
mod report;
#[path = "cli/run.rs"]
mod run;
#[path = "cli/sites.rs"]
mod sites;
#[path = "cli/suppressions.rs"]
mod suppressions;
#[path = "cli/times.rs"]
mod times;

use omphip_tests::{Launch, Result, Suite, product};

pub fn register(suite: &mut Suite) {
    suite.test("manual_and_completions_hold_the_options", || {
        let generate = |what| omphip(&["generate", what])?.run();
        generate("man")?
            .stdout_has(".SH \"OMPHIP RUN\"")?
            .stdout_has("OMPHIP_PARK_LIMIT")?;
        for shell in ["bash", "zsh", "fish"] {
            let output = generate(shell)?;
            output.success()?.stdout_has("error-exitcode")?;
            assert!(!output.stdout.contains("doctor-child"));
        }
        Ok(())
    });
    run::register(suite);
    coverage::register(suite);
    suppressions::register(suite);
    report::register(suite);
    sites::register(suite);
    times::register(suite);
    doctor::register(suite);
}

fn omphip(arguments: &[&str]) -> Result<Launch> {
    Ok(Launch::on_host(product::cli()?).args(arguments))
}
