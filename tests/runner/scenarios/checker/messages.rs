//! The checker and `OMPHIP_ASYNC=ordered` on MPI's calls, with each MPI and from each language.

use std::path::Path;

use omphip_tests::{Bar, Build, Compiler, Launch, Result, Stack, Suite, product};

use super::twins::{FOLDER, has_findings_of, names, select};

pub fn register(suite: &mut Suite) {
    for mpi in ["mpich", "openmpi"] {
        let name = |test| format!("mpi::{test}::{mpi}");
        suite.on_stacks(&name("finds_each_mistake"), "hip6.4", move |stack| {
            let mistakes = select(&["messages.c"], stack, Compiler::Clang)?;
            let launch = ranks(stack, mpi, &build(stack, mpi, "messages.c")?.on(stack)?)?;
            let mended = launch.clone().arg("mended").args(names(&mistakes)).run()?;
            has_findings_of(mended.success()?, &[])?;
            let output = launch.args(names(&mistakes)).run()?;
            has_findings_of(
                output.success()?.stderr_has("  rank          0\n")?,
                &mistakes,
            )
        });
        suite.on_stacks(&name("sees_each_fortran_binding"), "hip6.4", move |stack| {
            let modules = format!("-I{}/{mpi}", stack.setting("MPI_MODULES"));
            let bindings = match mpi {
                "mpich" => &["-lmpichfort"][..],
                _ => &["-lmpi_usempif08", "-lmpi_usempi_ignore_tkr", "-lmpi_mpifh"],
            };
            let program = build(stack, mpi, "messages.f90")?
                .flags([modules])
                .link(bindings.iter().copied());
            let launch = ranks(stack, mpi, &program.compiler(Compiler::Gcc).on(stack)?)?;
            launch
                .clone()
                .arg("mended")
                .run()?
                .success()?
                .shim_is_silent()?;
            let output = launch.run()?;
            for binding in ["the_include_file", "the_module", "f08"] {
                output
                    .success()?
                    .stderr_has(&format!("races with    mistakes::through_{binding} ("))?;
            }
            Ok(())
        });
    }
    suite.on_stacks("mpi::keeps_another_tool_working", "hip6.4", |stack| {
        let mistake = [("messages.c", "sends_what_a_kernel_is_writing".to_owned())];
        let tool = build(stack, "mpich", "mpi_tool.c")?.on(stack)?;
        let launch = ranks(
            stack,
            "mpich",
            &build(stack, "mpich", "messages.c")?.on(stack)?,
        )?;
        let launch = launch.preload_after(tool).args(names(&mistake));
        has_findings_of(
            launch.run()?.success()?.stdout_has("the tool has seen")?,
            &mistake,
        )?;
        has_findings_of(launch.env("OMPHIP_ASYNC", "ordered").run()?.success()?, &[])
    });
    suite.on_stacks("mpi::ordered_sends_the_kernels_result", "hip6.4", |stack| {
        let program = build(stack, "mpich", "messages.c")?.on(stack)?;
        let launch = ranks_with(stack, "mpich", &["--async", "ordered"], &program)?;
        launch
            .arg("sends_what_a_kernel_is_writing")
            .run()?
            .success()?
            .shim_is_silent()?;
        Ok(())
    });
    suite.test("mpi::exports_no_symbol", || {
        let symbols = Launch::on_host("readelf")
            .args(["-W", "--dyn-syms"])
            .arg(product::shim()?)
            .run()?;
        assert!(
            !symbols
                .stdout_has("hipMemset")?
                .stdout
                .to_lowercase()
                .contains("mpi_")
        );
        Ok(())
    });
}

pub fn build(stack: &Stack, mpi: &str, file: &str) -> Result<Build> {
    stack.needs("openmpi")?;
    let prefix = if mpi == "mpich" { "MPI" } else { "OPENMPI" };
    let words = |key: &str| {
        Vec::from_iter(
            stack
                .setting(&format!("{prefix}_{key}"))
                .split(' ')
                .map(String::from),
        )
    };
    let includes = words("CFLAGS")
        .into_iter()
        .map(|word| word.replace("-isystem", "-I"));
    Ok(Build::new(format!("{FOLDER}/{file}"))
        .flags(includes)
        .link(words("LIBS")))
}

/// Two ranks, each under `omphip run` with these options.
pub fn ranks_with(
    stack: &'static Stack,
    mpi: &str,
    options: &[&str],
    program: &Path,
) -> Result<Launch> {
    let launch = Launch::new(stack, product::cli()?)
        .with_linked_shim()
        .bar(Bar::Large);
    let launch = launch.launcher([product::root().join("tests/programs/mpi/two-ranks")]);
    let launch = launch.env("MPI", mpi).env("STACK_NETWORK", "loopback");
    Ok(launch.arg("run").args(options).arg(program))
}

fn ranks(stack: &'static Stack, mpi: &str, program: &Path) -> Result<Launch> {
    ranks_with(stack, mpi, &["--check", "--quiet"], program)
}
