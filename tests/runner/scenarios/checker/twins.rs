//! Mistakes in kernels, races and GPU faults, each with its mended twin.

use std::path::PathBuf;

use omphip_tests::{Bar, Build, Compiler, Launch, Output, Result, Stack, Suite, Version};

use super::checked;
use super::findings::{marked, mistakes_in, printed};

pub const FOLDER: &str = "tests/programs/checker";

/// What is said about each fault, with the checker and without it.
const FAULTS: [(&str, &str); 7] = [
    ("region_runs_past_a_map", "just past the end of OpenMP's"),
    (
        "kernel_runs_past_hips_block",
        "just past the end of a block",
    ),
    ("region_writes_to_a_freed_block", "which has been freed"),
    ("region_writes_to_host_memory", "which is host memory"),
    (
        "kernel_is_given_the_host_address_of_registered_memory",
        "from hipHostGetDevicePointer",
    ),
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
                Compiler::Clang => &["pointers.c", "races.c", "overlaps.c", "edges.c", "tasks.c"],
                _ => &["pointers.c", "races.c", "overlaps.c", "edges.c"],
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
            output.stderr_has(&format!("race: a kernel from {function} "))?;
        }
        Ok(())
    });

    suite.on_one_stack("says_what_races_and_the_cure", "", |stack| {
        let launch = twins(stack, Compiler::Clang)?;
        (launch.arg("races_on_hips_own_memory").run()?)
            .stderr_has("race: a target region writes a block without waiting for a kernel")?
            .stderr_has("kernel        write_bytes(char*, int)")?
            .stderr_has("block         1024 bytes at 0x")?
            .stderr_has("stream        0x")?
            .stderr_has("cure          wait first with hipStreamSynchronize")?;
        Ok(())
    });

    suite.on_one_stack("watches_kernels_behind_a_small_bar", "", |stack| {
        let mistakes = select(&["overlaps.c"], stack, Compiler::Clang)?;
        let launch = twins(stack, Compiler::Clang)?.bar(Bar::Small);
        has_findings_of(launch.args(names(&mistakes)).run()?.success()?, &mistakes)
    });

    suite.on_one_stack("a_possible_race_fails_only_if_asked", "", |stack| {
        let launch = twins(stack, Compiler::Clang)?.env("OMPHIP_ERROR_EXITCODE", "9");
        let launch = launch.args([
            "mended",
            "the_interior_includes_the_halo",
            "the_interior_includes_the_halo",
        ]);
        (launch
            .run()?
            .success()?
            .stderr_has_once("omphip: possible-race: ")?)
        .stderr_has("not known     which bytes a kernel from hipLaunchKernel reads")?;
        launch.env("OMPHIP_STRICT", "1").run()?.status_is(9)?;
        Ok(())
    });

    suite.on_stacks("sees_zero_copy_maps", "hip>=6.4", |stack| {
        let mistakes = select(&["zero_copy.c"], stack, Compiler::Clang)?;
        let launch = twins(stack, Compiler::Clang)?.gpus(1).bar(Bar::Apu);
        has_findings_of(
            launch
                .clone()
                .arg("mended")
                .args(names(&mistakes))
                .run()?
                .success()?,
            &[],
        )?;
        has_findings_of(launch.args(names(&mistakes)).run()?.success()?, &mistakes)
    });

    suite.on_stacks(
        "a_stray_pointer_is_named_when_it_faults",
        "hip>=6.4",
        |stack| {
            let fault = |name: &str| twins(stack, Compiler::Clang)?.arg(name).run();
            fault("new_hip_kernel_writes_before_a_block")?
                .stderr_has("just before OpenMP's block of 20000")?;
            let mistake = [("faults.c", "kernel_writes_to_pageable_memory".to_owned())];
            has_findings_of(
                fault(&mistake[0].1)?.stderr_has("this memory, as argument 1")?,
                &mistake,
            )?;
            let unified = Launch::new(stack, Build::new(format!("{FOLDER}/unified.c")).on(stack)?);
            unified
                .run()?
                .stderr_has("set HSA_XNACK=1")?
                .stderr_lacks("map the data")?;
            Ok(())
        },
    );

    // LLVM takes one tool, so this is also what a program with a tool of its own gets.
    suite.on_one_stack("invents_nothing_without_ompt", "", |stack| {
        let launch = twins(stack, Compiler::Clang)?.env("OMP_TOOL", "disabled");
        let output = launch.clone().arg("kernel_gets_the_host_copy").run()?;
        output
            .stderr_has("host-address: a kernel")?
            .stderr_has("the host copy of mapped data")?;
        are_clean(launch, stack, Compiler::Clang)
    });

    suite.on_one_stack("finds_no_race_that_ordered_mends", "", |stack| {
        let mistakes = select(&["races.c"], stack, Compiler::Clang)?;
        let launch = twins(stack, Compiler::Clang)?.env("OMPHIP_ASYNC", "ordered");
        (launch.args(names(&mistakes)).run()?.success()?).shim_is_silent()?;
        Ok(())
    });

    suite.on_one_stack("keeps_its_memory_flat", "hip6.4", |stack| {
        // The process's size would not do: HIP's pools grow by megabytes when the GPU lags.
        let launch = twins(stack, Compiler::Clang)?.env("OMPHIP_LOG", "debug");
        let heap_after = |count: &str| -> Result<f64> {
            let launch = launch.clone().env("LAUNCHES", count);
            let output = launch.arg("launches_for_long").run()?;
            has_findings_of(output.success()?.stderr_lacks("possible-race")?, &[])?;
            output.shims_heap_bytes()
        };
        let more = heap_after("30000")? - heap_after("5000")?;
        // One word for each launch would be three times as much.
        assert!(more <= 65536.0, "{more} bytes");
        Ok(())
    });

    suite.on_stacks("sees_the_kernels_of_hipblas", "hip>=6", |stack| {
        stack.needs("hipblas")?;
        let mistakes = select(&["through_hipblas.c"], stack, Compiler::Clang)?;
        let program = Build::new(format!("{FOLDER}/through_hipblas.c")).on(stack)?;
        let launch = checked(stack, &[], &program)?;
        let mended = launch.clone().arg("mended").args(names(&mistakes)).run()?;
        mended.success()?.shim_is_silent()?;
        let rules = tempfile::NamedTempFile::new()?;
        std::fs::write(&rules, "race:hipblasDgemm")?;
        let suppressed = launch
            .clone()
            .env("OMPHIP_SUPPRESSIONS", rules.path())
            .arg(&mistakes[0].1);
        suppressed.run()?.success()?.shim_is_silent()?;
        let output = launch.args(names(&mistakes)).run()?;
        output
            .stderr_has("waiting for a kernel from hipblasDgemm, which writes it")?
            .stderr_has("function      hipblasDaxpy")?
            .stderr_lacks("Cijk_A")?;
        has_findings_of(&output, &mistakes)
    });
}

const EVERY_LAUNCH: &str = "every_launch_function_races";

/// A file of [`FOLDER`], and a mistake in it.
pub type Mistake = (&'static str, String);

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
        // With shared virtual memory a GPU uses the host's address, and keeps the access.
        && (stack.setting("DRIVER") != "modern" || !mistake.contains("registered"))
        // LLVM 23 leaves an unmapped pointer as it is.
        && !(stack.setting("CLANG").ends_with("23") && mistake.ends_with("address_of_device_memory"))
        && (gpus(stack) == 2 || !mistake.contains("two_gpus"))
}

pub fn select(files: &[&'static str], stack: &Stack, compiler: Compiler) -> Result<Vec<Mistake>> {
    let mut all = Vec::new();
    for &file in files {
        let names = mistakes_in(&format!("{FOLDER}/{file}"))?.into_iter();
        all.extend(names.map(|name| (file, name)));
    }
    all.retain(|(_, name)| can_run(name, stack, compiler));
    Ok(all)
}

pub fn names(mistakes: &[Mistake]) -> impl Iterator<Item = &str> {
    mistakes.iter().map(|(_, name)| name.as_str())
}

fn are_clean(launch: Launch, stack: &Stack, compiler: Compiler) -> Result {
    let files = ["pointers.c", "races.c", "tasks.c", "faults.c"];
    let mistakes = select(&files, stack, compiler)?;
    let output = launch.clone().arg("mended").args(names(&mistakes)).run()?;
    output.success()?.shim_is_silent()?;
    let overlaps = select(&["overlaps.c", "edges.c"], stack, compiler)?;
    let launch = launch.env("OMPHIP_ERROR_EXITCODE", "9").arg("mended");
    has_findings_of(launch.args(names(&overlaps)).run()?.success()?, &[])
}

/// The findings are those that these mistakes mark, in order, and show the marked places.
/// Possible races are left out.
pub fn has_findings_of(output: &Output, mistakes: &[Mistake]) -> Result {
    let mut found = printed(&output.stderr)
        .into_iter()
        .filter(|it| !it.is_in_doubt());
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
