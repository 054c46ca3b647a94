//! The reports that real processes write, and what `omphip report` makes of them.

use std::fs;
use std::path::{Path, PathBuf};

use omphip_tests::{Build, Compiler, Launch, Result, Stack, Suite, product};
use serde_json::{Value, json};

use super::MISTAKES;
use super::findings::{expected, printed};

pub fn register(suite: &mut Suite) {
    suite.on_stacks("report_counts_blocks_and_calls", "", |stack| {
        let folder = tempfile::tempdir()?;
        let program = Build::new(MISTAKES).on(stack)?;
        // The shell uses no GPU, and changes its folder: the report is still the program's, here.
        let script = r#"cd / && "$0" uses_a_freed_adopted_block openmp_copy_overruns; true"#;
        Launch::new(stack, product::cli()?)
            .with_linked_shim()
            .args(["run", "--report", "new/job.json", "sh", "-c", script])
            .arg(&program)
            .env("SLURM_PROCID", "1")
            .env("PMI_RANK", "12")
            .directory(&folder)
            .run()?
            .success()?
            .shim_is_silent()?;
        let (path, report) = only_report(&folder.path().join("new"))?;
        assert!(path.ends_with(format!("job.rank12.pid{}.json", report["process"]["pid"])));
        assert_eq!(report["process"]["program"], json!(program));
        assert_eq!(report["adopted"], json!({"blocks": 1, "bytes": 4 << 20}));
        assert_eq!(
            report["calls"]["hipMemset"],
            json!({"total": 2, "on_openmp": 1})
        );
        assert_eq!(report["calls"]["omp_target_free"]["total"], 2);
        assert_eq!([&report["complete"], &report["checked"]], [true, false]);
        // The runtime has blocks of its own, and the two of the program never live together.
        let seen = report["seen"]["bytes"].as_u64().unwrap();
        let peak = report["devices"][0]["peak_bytes"].as_u64().unwrap();
        assert!(4 << 20 <= peak && peak <= seen - 1000, "{report}");
        Ok(())
    });

    suite.on_one_stack("report_resolves_what_ranks_found", "", |stack| {
        let folder = tempfile::tempdir()?;
        // A name that would end a JSON string and clear the screen.
        let program = folder.path().join("odd \"name\\\u{1b}[2J");
        copy_program(stack, &program)?;
        for rank in ["0", "1"] {
            let launch = reporting(stack, &program, folder.path()).env("PMIX_RANK", rank);
            // HIP has the CPU read the byte past the block.
            let output = launch
                .bar(omphip_tests::Bar::Large)
                .arg("overruns_at_two_sites")
                .run()?;
            output.success()?.stderr_lacks("\u{1b}")?;
        }
        let merge = Launch::on_host(product::cli()?)
            .arg("report")
            .arg(folder.path());
        let output = merge.run()?;
        let wanted = expected(MISTAKES, "overruns_at_two_sites")?;
        let found = printed(&output.success()?.stdout);
        assert!(
            found.len() == 2 && wanted.iter().all(|w| found.contains(w)),
            "{output}"
        );
        output
            .stdout_has("odd \"name\\\\u{1b}[2J: 2 processes")?
            .stdout_has("6 times in 2 processes (ranks 0, 1)")?;

        fs::copy(product::cli()?, &program)?;
        merge.run()?.stdout_has("(rebuilt since the run)")?;
        fs::remove_file(&program)?;
        merge.run()?.stdout_has("(cannot be read here)")?;
        Ok(())
    });

    suite.on_stacks("checks_each_rank_after_mpirun", "hip5.7", |stack| {
        stack.needs("mpi")?;
        let folder = tempfile::tempdir()?;
        let output = Launch::new(stack, product::cli()?)
            .with_linked_shim()
            .launcher([stack.setting("MPIRUN"), "-n", "2", "-launcher", "fork"])
            .launcher(["-hosts", "127.0.0.1", "-localhost", "127.0.0.1"])
            .args(["run", "--check", "--report"])
            .args([folder.path(), &Build::new(MISTAKES).on(stack)?])
            .arg("leaks")
            .run()?;
        let resolved = output.success()?.stderr.matches("allocated at  leaks (");
        assert_eq!(resolved.count(), 2, "{output}");
        let merge = Launch::on_host(product::cli()?)
            .arg("report")
            .arg(folder.path());
        merge
            .run()?
            .stdout_has("6 times in 2 processes (ranks 0, 1)")?;
        Ok(())
    });

    suite.on_one_stack("report_outlives_a_crash", "", |stack| {
        let folder = tempfile::tempdir()?;
        let launch = reporting(stack, &Build::new(MISTAKES).on(stack)?, folder.path());
        assert!(launch.arg("uses_a_released_block").run()?.status > 128);
        let (_, report) = only_report(folder.path())?;
        assert_eq!(report["complete"], false);
        assert_eq!(report["findings"][0]["kind"], "use-after-free");
        Ok(())
    });

    suite.on_one_stack("unwritable_report_harms_nothing", "", |stack| {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("file");
        fs::write(&file, "")?;
        reporting(
            stack,
            &Build::new(MISTAKES).on(stack)?,
            &file.join("job.json"),
        )
        .args(["frees_at_exit", "says_goodbye"])
        .run()?
        .success()?
        .stdout_has("goodbye")?
        .stderr_has_once("omphip: cannot write the report")?;

        reporting(stack, &Build::new(MISTAKES).on(stack)?, folder.path())
            .args(["frees_at_exit", "forbids_large_files"])
            .run()?
            .success()?
            .stderr_has("File too large")?;
        // `file`, and the incomplete report from the start of the run. No temporary file is left.
        assert_eq!(fs::read_dir(&folder)?.count(), 2);
        Ok(())
    });

    suite.on_one_stack("forked_child_reports_nothing", "gcc", |stack| {
        let folder = tempfile::tempdir()?;
        let build = Build::new("tests/programs/checker/forks.c").compiler(Compiler::Gcc);
        let launch = Launch::tool(stack, product::cli()?).args(["run", "--report"]);
        let launch = launch.arg(folder.path()).arg(build.on(stack)?);
        launch
            .env("OMP_TARGET_OFFLOAD", "disabled")
            .run()?
            .success()?;
        let (_, report) = only_report(folder.path())?;
        assert_eq!(report["calls"]["omp_target_alloc"]["total"], 1);
        Ok(())
    });
}

fn reporting(stack: &'static Stack, program: &Path, report: &Path) -> Launch {
    let launch = Launch::new(stack, program).env("OMPHIP_CHECK", "1");
    launch.env("OMPHIP_REPORT", report)
}

/// Through `cp`: a file that this process has open for writing leaks into the children that other
/// tests start meanwhile, and cannot be executed until they have.
fn copy_program(stack: &'static Stack, to: &Path) -> Result {
    let copy = Launch::on_host("cp").arg(Build::new(MISTAKES).on(stack)?);
    copy.arg(to).run()?.success().map(drop)
}

fn only_report(folder: &Path) -> Result<(PathBuf, Value)> {
    let files: Vec<_> = fs::read_dir(folder)?.flatten().map(|e| e.path()).collect();
    assert_eq!(files.len(), 1, "{files:?}");
    let report = serde_json::from_slice(&fs::read(&files[0])?)?;
    Ok((files[0].clone(), report))
}
