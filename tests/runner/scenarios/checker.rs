//! The checker and the run report, on real programs.

#[path = "checker/findings.rs"]
mod findings;
#[path = "checker/messages.rs"]
pub mod messages;
#[path = "checker/reports.rs"]
mod reports;
#[path = "checker/twins.rs"]
mod twins;

use std::path::Path;

use omphip_tests::{Bar, Build, Compiler, Launch, Output, Result, Stack, Suite, product};

use findings::{expected, printed};

const MISTAKES: &str = "tests/programs/checker/mistakes.c";

/// The mistakes that a process survives on one GPU. Leaks are told last.
const SURVIVABLE: [&str; 18] = [
    "overruns_at_two_sites",
    "last_row_overruns",
    "openmp_copy_overruns",
    "overruns_a_map",
    "overruns_a_global",
    "uses_a_small_freed_block",
    "uses_a_freed_adopted_block",
    "uses_an_unmapped_block",
    "uses_freed_hip_memory",
    "frees_twice",
    "hip_frees_openmp_memory",
    "openmp_frees_hip_memory",
    "frees_the_middle",
    "frees_a_variable",
    "passes_the_host_copy",
    "copies_into_and_frees_the_host_copy",
    "passes_a_placeholder",
    "leaks",
];

const LOOKALIKES: [&str; 5] = [
    "a_map_takes_a_freed_block",
    "the_host_takes_a_freed_address",
    "touches_no_freed_byte",
    "fills_a_pinned_host_copy",
    "frees_at_exit",
];

pub fn register(suite: &mut Suite) {
    for (compiler, condition) in [(Compiler::Clang, ""), (Compiler::Gcc, "gcc")] {
        let name = |test| format!("{test}::{}", compiler.name());
        suite.on_stacks(&name("finds_each_mistake"), condition, move |stack| {
            let program = Build::new(MISTAKES).compiler(compiler).on(stack)?;
            let output = checked(stack, &[], &program)?.args(SURVIVABLE).run()?;
            has_findings_of(output.success()?, &SURVIVABLE)
        });
        // A process of its own: libgomp cannot start OpenACC on a device that OpenMP has started.
        suite.on_stacks(&name("finds_other_leaks"), condition, move |stack| {
            let functions = ["leaks_from_another_allocator"];
            let program = Build::new(MISTAKES).compiler(compiler).on(stack)?;
            let output = checked(stack, &[], &program)?.args(functions).run()?;
            has_findings_of(output.success()?, &functions)
        });
        suite.on_stacks(&name("passes_lookalikes"), condition, move |stack| {
            let program = Build::new(MISTAKES).compiler(compiler).on(stack)?;
            let launch = checked(stack, &["--error-exitcode=9"], &program)?;
            launch.args(LOOKALIKES).run()?.success()?.shim_is_silent()?;
            Ok(())
        });
    }

    suite.on_stacks("tells_before_the_crash", "", |stack| {
        let functions = ["uses_a_released_block"];
        let launch = checked(stack, &[], &Build::new(MISTAKES).on(stack)?)?;
        let output = launch.args(functions).run()?;
        assert!(output.status > 128, "{output}");
        has_findings_of(&output, &functions)
    });

    suite.on_stacks("finds_the_wrong_device", "hip>=5.7", |stack| {
        let functions = ["frees_on_another_device", "uses_a_hidden_gpu"];
        let launch = checked(stack, &[], &Build::new(MISTAKES).on(stack)?)?.gpus(2);
        let output = launch
            .env("HIP_VISIBLE_DEVICES", "0")
            .args(functions)
            .run()?;
        output.stderr_has("is given device 0 for a block of device 1")?;
        has_findings_of(output.success()?, &functions)
    });

    suite.on_one_stack("sees_small_maps_in_llvms_cache", "hip>=6.4", |stack| {
        let functions = ["uses_a_small_unmapped_block"];
        let launch = checked(stack, &[], &Build::new(MISTAKES).on(stack)?)?;
        has_findings_of(launch.args(functions).run()?.success()?, &functions)
    });

    suite.on_one_stack("blames_fortran_and_not_hipblas", "gcc", |stack| {
        stack.needs("hipblas")?;
        let source = "tests/programs/checker/through_hipblas.f90";
        let output = checked(stack, &[], &Build::new(source).on(stack)?)?.run()?;
        assert_eq!(printed(&output.stderr), expected(source, "")?, "{output}");
        Ok(())
    });

    suite.on_one_stack("says_what_is_wrong_and_the_cure", "", |stack| {
        let launch = checked(
            stack,
            &["--error-exitcode=9"],
            &Build::new(MISTAKES).on(stack)?,
        )?;
        let output = launch.args(["overruns_at_two_sites", "leaks"]).run()?;
        output
            .status_is(9)?
            .stderr_has_once("hipMemset goes 8 bytes past the end of a block")?
            .stderr_has("1000 bytes at 0x")?
            .stderr_has("from omp_target_alloc on OpenMP device 0")?
            .stderr_has("called at     overruns_at_two_sites (")?
            .stderr_has("3 blocks from omp_target_alloc, 3006 bytes in all")?
            .stderr_has("cure          call omp_target_free")?
            .stderr_has("omphip: 3 findings: 1 leak, 2 out-of-bounds\n")?;
        Ok(())
    });

    suite.on_one_stack("works_without_the_command", "", |stack| {
        let program = Build::new(MISTAKES).on(stack)?;
        let launch = Launch::new(stack, &program).args(["leaks", "says_goodbye"]);
        launch.run()?.success()?.shim_is_silent()?;
        // A listener that has gone must not lose the finding.
        let launch = launch.env("OMPHIP_CHECK_SOCKET", "omphip-test-nobody-listens");
        (launch.env("OMPHIP_ERROR_EXITCODE", " 9 ").run()?)
            .status_is(9)?
            .stdout_has("goodbye")?
            .stderr_has_once("omphip: leak: 3 blocks")?
            .stderr_has(&format!("allocated at  {}+0x", program.display()))?;
        Ok(())
    });

    reports::register(suite);
    twins::register(suite);
    messages::register(suite);
}

/// `omphip run --check`, on a large BAR, where HIP's answer to a host address is no crash.
fn checked(stack: &'static Stack, options: &[&str], program: &Path) -> Result<Launch> {
    let launch = Launch::new(stack, product::cli()?).with_linked_shim();
    let launch = launch.env("OMPHIP_QUIET", "1");
    let launch = launch.args(["run", "--check"]).args(options).arg(program);
    Ok(match omphip_tests::simulated() {
        true => launch.bar(Bar::Large),
        false => launch,
    })
}

/// The findings are exactly those that the source marks in these functions.
fn has_findings_of(output: &Output, functions: &[&str]) -> Result {
    let mut wanted = Vec::new();
    for function in functions {
        wanted.extend(expected(MISTAKES, function)?);
    }
    let found = printed(&output.stderr);
    let differs = |index: &usize| found.get(*index) != wanted.get(*index);
    match (0..found.len().max(wanted.len())).find(differs) {
        None => Ok(()),
        Some(index) => Err(output.failure(format!(
            "finding {index} is {:?}, not {:?}",
            found.get(index),
            wanted.get(index)
        ))),
    }
}
