//! Mistakes in kernels, races and GPU faults, each with its mended twin.

use std::path::PathBuf;

use omphip_tests::{Build, Compiler, Launch, Output, Result, Stack, Suite, Version};

use super::checked;
use super::findings::{marked, mistakes_in, printed};

const FOLDER: &str = "tests/programs/checker";

/// What is said about each fault, with the checker and without it.
const FAULTS: [(&str, &str); 6] = [
    ("region_runs_past_a_map", "just past the end of OpenMP's"),
    (
        "kernel_runs_past_hips_block",
        "just past the end of a block",
    ),
    ("region_writes_to_a_freed_block", "which has been freed"),
    ("region_writes_to_host_memory", "which is host memory"),
    ("region_writes_through_null", "where a null pointer leads"),
    (
        "two_gpus_and_a_region_writes_to_the_other",
        "on GPU 1, closed to GPU 0",
    ),
];

pub fn register(suite: &mut Suite) {
    for (compiler, condition) in [(Compiler::Clang, ""), (Compiler::Gcc, "gcc")] {
        let name = |test| format!("{test}::{}", compiler.name());
        suite.on_stacks(&name("finds_pointers_and_races"), condition, move |stack| {
            let files: &[_] = match compiler {
                Compiler::Clang => &["pointers.c", "races.c", "tasks.c"],
                _ => &["pointers.c", "races.c"],
            };
            let mistakes = select(files, stack, compiler)?;
            let mistakes = mistakes
                .into_iter()
                .filter(|(_, name)| name != EVERY_LAUNCH);
            let mistakes: Vec<_> = mistakes.collect();
            let output = twins(stack, compiler)?.args(names(&mistakes)).run()?;
            has_findings_of(output.success()?, &mistakes)
        });
        suite.on_stacks(&name("passes_mended_twins"), condition, move |stack| {
            are_clean(twins(stack, compiler)?, stack, compiler)
        });
        suite.on_one_stack(&name("names_a_faults_source"), condition, move |stack| {
            let mistake = [("faults.c", FAULTS[0].0.to_owned())];
            let output = twins(stack, compiler)?.args(names(&mistake)).run()?;
            assert!(output.status > 128, "{output}");
            output.stderr_has(FAULTS[0].1)?.stderr_has("  kernel  ")?;
            if compiler == Compiler::Clang {
                output.stderr_has("variable      values[0:LARGE - 64]")?;
            }
            has_findings_of(&output, &mistake)
        });
    }

    suite.on_stacks("explains_faults_when_it_is_off", "", |stack| {
        let program = program(stack, Compiler::Clang)?;
        for (mistake, cause) in FAULTS {
            if can_run(mistake, stack, Compiler::Clang) {
                let launch = Launch::new(stack, &program).with_linked_shim();
                let output = launch.gpus(gpus(stack)).arg(mistake).run()?;
                assert!(output.status > 128, "{output}");
                output
                    .stderr_has_once("omphip: gpu-fault: GPU 0")?
                    .stderr_has(cause)?;
            }
        }
        Ok(())
    });

    suite.on_one_stack("writes_the_report_before_a_fault_ends_it", "", |stack| {
        let folder = tempfile::tempdir()?;
        let launch = twins(stack, Compiler::Clang)?.env("OMPHIP_REPORT", folder.path());
        let output = launch.arg(FAULTS[1].0).run()?;
        output.stderr_has("kernel        write_bytes(char*, int)")?;
        let report = std::fs::read_dir(folder.path())?
            .next()
            .expect("no report")?;
        assert!(std::fs::read_to_string(report.path())?.contains("\"gpu-fault\""));
        has_findings_of(&output, &[("faults.c", FAULTS[1].0.to_owned())])
    });

    suite.on_stacks("sees_every_launch_function", "hip>=6", |stack| {
        let output = twins(stack, Compiler::Clang)?.arg(EVERY_LAUNCH).run()?;
        let functions: Vec<_> = output.success()?.stdout.lines().collect();
        assert!(functions.len() >= 8, "{output}");
        for function in functions {
            output.stderr_has(&format!("race: a kernel from {function} may write"))?;
        }
        Ok(())
    });

    suite.on_one_stack("says_what_races_and_the_cure", "", |stack| {
        let launch = twins(stack, Compiler::Clang)?;
        (launch.arg("races_on_hips_own_memory").run()?)
            .stderr_has("race: a target region may write a block without waiting for a kernel")?
            .stderr_has("kernel        write_bytes(char*, int)")?
            .stderr_has("block         1024 bytes at 0x")?
            .stderr_has("stream        0x")?
            .stderr_has("cure          wait first with hipStreamSynchronize")?;
        Ok(())
    });

    // LLVM takes one tool, so this is also what a program with a tool of its own gets.
    suite.on_one_stack("invents_nothing_without_ompt", "", |stack| {
        let launch = twins(stack, Compiler::Clang)?.env("OMP_TOOL", "disabled");
        are_clean(launch, stack, Compiler::Clang)
    });

    suite.on_one_stack("finds_no_race_that_ordered_mends", "", |stack| {
        let mistakes = select(&["races.c"], stack, Compiler::Clang)?;
        let launch = twins(stack, Compiler::Clang)?.env("OMPHIP_ASYNC", "ordered");
        (launch.args(names(&mistakes)).run()?.success()?).shim_is_silent()?;
        Ok(())
    });

    suite.on_one_stack("keeps_its_memory_flat", "", |stack| {
        let launch = twins(stack, Compiler::Clang)?.env("OMPHIP_ASYNC", "ordered");
        (launch.arg("launches_for_long").run()?.success()?).shim_is_silent()?;
        Ok(())
    });

    suite.on_stacks("sees_the_kernels_of_hipblas", "hip>=6", |stack| {
        stack.needs("hipblas")?;
        let mistakes = select(&["through_hipblas.c"], stack, Compiler::Clang)?;
        let program = Build::new(format!("{FOLDER}/through_hipblas.c")).on(stack)?;
        let launch = checked(stack, &[], &program)?;
        let mended = launch.clone().arg("mended").args(names(&mistakes)).run()?;
        mended.success()?.shim_is_silent()?;
        let output = launch.args(names(&mistakes)).run()?;
        output
            .stderr_has("kernel        Cijk_A")?
            .stderr_has("rocblas_axpy_kernel")?;
        has_findings_of(&output, &mistakes)
    });
}

const EVERY_LAUNCH: &str = "every_launch_function_races";

/// A file of [`FOLDER`], and a mistake in it.
type Mistake = (&'static str, String);

fn program(stack: &'static Stack, compiler: Compiler) -> Result<PathBuf> {
    let build = Build::new(format!("{FOLDER}/twins.c"));
    build.compiler(compiler).on(stack)
}

fn twins(stack: &'static Stack, compiler: Compiler) -> Result<Launch> {
    Ok(checked(stack, &[], &program(stack, compiler)?)?.gpus(gpus(stack)))
}

fn gpus(stack: &Stack) -> u32 {
    if stack.hip < Version(5, 7) { 1 } else { 2 }
}

fn can_run(mistake: &str, stack: &Stack, compiler: Compiler) -> bool {
    // Debian's libomptarget 19 does not find `libomp.so`, and so reports no blocks through OMPT.
    let sees_small_maps = compiler != Compiler::Clang || stack.hip >= Version(6, 4);
    (sees_small_maps || !mistake.contains("_a_small_"))
        && (compiler == Compiler::Clang || !mistake.starts_with("clang"))
        && (stack.hip >= Version(6, 4) || !mistake.starts_with("new_hip"))
        && (gpus(stack) == 2 || !mistake.contains("two_gpus"))
}

fn select(files: &[&'static str], stack: &Stack, compiler: Compiler) -> Result<Vec<Mistake>> {
    let mut all = Vec::new();
    for &file in files {
        let names = mistakes_in(&format!("{FOLDER}/{file}"))?.into_iter();
        all.extend(names.map(|name| (file, name)));
    }
    all.retain(|(_, name)| can_run(name, stack, compiler));
    Ok(all)
}

fn names(mistakes: &[Mistake]) -> impl Iterator<Item = &str> {
    mistakes.iter().map(|(_, name)| name.as_str())
}

fn are_clean(launch: Launch, stack: &Stack, compiler: Compiler) -> Result {
    let files = ["pointers.c", "races.c", "tasks.c", "faults.c"];
    let mistakes = select(&files, stack, compiler)?;
    let output = launch.arg("mended").args(names(&mistakes)).run()?;
    output.success()?.shim_is_silent()?;
    Ok(())
}

/// The findings are those that these mistakes mark, in order, and show the marked places.
fn has_findings_of(output: &Output, mistakes: &[Mistake]) -> Result {
    let mut found = printed(&output.stderr).into_iter();
    for (file, name) in mistakes {
        for wanted in marked(&format!("{FOLDER}/{file}"), &format!("MISTAKE({name})"))? {
            let next = found.next();
            if !next.as_ref().is_some_and(|next| next.shows(&wanted)) {
                return Err(output.failure(format!("{name} has {next:?}, not {wanted:?}")));
            }
        }
    }
    match found.next() {
        None => Ok(()),
        Some(extra) => Err(output.failure(format!("nothing marks {extra:?}"))),
    }
}
