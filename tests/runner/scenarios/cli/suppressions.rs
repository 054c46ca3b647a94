//! The suppression file and the names of functions, on real programs.

use std::fs;

use omphip_tests::{Build, Compiler, Launch, Result, Stack, Suite, product};

use super::omphip;

const MISTAKES: &str = "tests/programs/checker/mistakes.c";
const FORTRAN: &str = "tests/programs/checker/in_a_module.f90";

pub fn register(suite: &mut Suite) {
    suite.on_one_stack("suppressions_hold_everywhere", "", hold_everywhere);
    for (compiler, stack) in [(Compiler::Gcc, "gcc"), (Compiler::Flang, "hip5.7")] {
        let name = format!("fortran_names_are_demangled::{}", compiler.name());
        suite.on_one_stack(&name, stack, move |stack| fortran_names(stack, compiler));
    }
}

fn checked(stack: &'static Stack) -> Result<Launch> {
    let launch = Launch::new(stack, product::cli()?).with_linked_shim();
    Ok(launch.args(["run", "--error-exitcode=9"]))
}

fn hold_everywhere(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let (file, reports) = (folder.path().join("known"), folder.path().join("reports/"));
    fs::write(&file, "leak:leaks\nout-of-bounds:frees_twice\n")?;
    let program = Build::new(MISTAKES).on(stack)?;
    let by_command = checked(stack)?
        .arg("--suppressions")
        .arg(&file)
        .arg(&program);
    let by_preload = (Launch::new(stack, &program).env("OMPHIP_ERROR_EXITCODE", "9"))
        .env("OMPHIP_SUPPRESSIONS", &file);
    for launch in [&by_command, &by_preload] {
        let launch = launch.clone().arg("leaks");
        let output = launch.clone().env("OMPHIP_REPORT", &reports).run()?;
        output.success()?.stderr_lacks("leak:")?;
        // The second rule names this function, but another kind.
        (launch.arg("frees_twice").run()?.status_is(9)?)
            .stderr_has("double-free:")?
            .stderr_lacks("leak:")?;
    }
    let merged = omphip(&["report", "--error-exitcode=9"])?
        .arg(reports)
        .run()?;
    (merged.success()?).stdout_has("No findings in 2 processes checked, and 2 suppressed.")?;
    Ok(())
}

fn fortran_names(stack: &'static Stack, compiler: Compiler) -> Result {
    let program = Build::new(FORTRAN).compiler(compiler).on(stack)?;
    (checked(stack)?.arg(&program).run()?.status_is(9)?)
        .stderr_has("allocated at  grids::make_grid (")?
        .stderr_has(" set_up (")?
        .stderr_lacks("MAIN__")?
        .stderr_lacks("_QQmain")?;

    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, "leak:grids::*")?;
    let launch = Launch::new(stack, program).env("OMPHIP_ERROR_EXITCODE", "9");
    let output = launch.env("OMPHIP_SUPPRESSIONS", file.path()).run()?;
    output.success()?.shim_is_silent()?;
    Ok(())
}
