//! A site preloads the shim for every job. So programs that have nothing to do with GPUs must end
//! and print exactly as they do without it, also under the checker.

#[path = "site/loading.rs"]
pub mod loading;

use std::path::{Path, PathBuf};
use std::time::Duration;

use omphip_tests::{Build, Compiler, Launch, Output, Result, Stack, Suite, product};

const PROGRAMS: &str = "tests/programs/site";

pub fn register(suite: &mut Suite) {
    suite.test("numpy_scipy_and_scikit_learn", python);
    suite.test("java", || {
        let java = Launch::on_host("java").arg(source("Threads.java"));
        is_unharmed(&java, "overflow caught\nchild 5\n")
    });
    suite.test("gdb", gdb);
    suite.test("own_malloc", || {
        let folder = tempfile::tempdir()?;
        let program = Launch::on_host(compile(folder.path(), "own_malloc.c", &[])?);
        // The checker does allocate at start-up. A rank is what any job's environment has.
        let program = program
            .env("SLURM_PROCID", "3")
            .preload_before(product::shim()?);
        program
            .run()?
            .success()?
            .stdout_has("0 allocations before main")?;
        Ok(())
    });
    for sanitizer in ["address", "thread", "leak", "undefined"] {
        suite.test(&format!("sanitizer::{sanitizer}"), move || {
            sanitized(sanitizer)
        });
    }
    suite.test("sanitizer::with_its_own_options", || {
        let folder = tempfile::tempdir()?;
        let flags = ["-fsanitize=address", "-DOPTIONS=\"exitcode=9\""];
        let launch = without_randomisation(compile(folder.path(), "sanitized.c", &flags)?);
        is_unharmed(&launch, "child 5")?;
        for launch in preloaded(&launch.arg("leak"))? {
            launch.run()?.status_is(9)?;
        }
        Ok(())
    });
    suite.test("sanitizer::linked_statically", || {
        let folder = tempfile::tempdir()?;
        let flags = ["-fsanitize=address", "-static-libasan", "-rdynamic"];
        let program = compile(folder.path(), "sanitized.c", &flags)?;
        is_unharmed(&without_randomisation(program), "child 5")
    });
    for (name, trial) in loading::ON_ANY_GLIBC.into_iter().chain(loading::WITH_TOOLS) {
        suite.test(&format!("loading::{name}"), move || {
            trial(&loading::Host::new(product::shim()?, None)?)
        });
    }
    suite.on_stacks(
        "loading::beside_a_late_wrapper_of_mprotect",
        "hip5.2|hip7.2",
        |stack| {
            let wrapper = Build::new(source("loading/late_mprotect.c")).on(stack)?;
            let program = Build::new("tests/programs/main_job/transfers.cpp").on(stack)?;
            let launch = Launch::new(stack, program)
                .arg("fill")
                .env("OMPHIP_TEST_ORIGIN", "map");
            launch
                .preload_after(wrapper)
                .run()?
                .success()?
                .shim_is_silent()?;
            Ok(())
        },
    );
    suite.on_stacks("host_openmp", "", host_openmp);
    suite.on_stacks("host_fortran", "gcc", |stack| {
        let program = Build::new(source("host_openmp.f90")).on(stack)?;
        is_unharmed(&on_gpu_node(stack, &program), "sum 4950, shell 5")
    });
}

fn source(name: &str) -> String {
    format!("{PROGRAMS}/{name}")
}

/// A node has a GPU whether or not the program wants one, and libgomp starts ROCr there.
fn on_gpu_node(stack: &'static Stack, program: &Path) -> Launch {
    Launch::new(stack, program)
        .without_shim()
        .env("OMP_TARGET_OFFLOAD", "default")
}

/// The launch with the shim preloaded, without and with the checker.
fn preloaded(launch: &Launch) -> Result<[Launch; 2]> {
    let plain = launch.clone().preload_before(product::shim()?);
    Ok([plain.clone(), plain.env("OMPHIP_CHECK", "1")])
}

/// `proof` is text by which the run without the shim shows that it did its work.
fn is_unharmed(launch: &Launch, proof: &str) -> Result {
    let all_of = |output: &Output| (output.status, output.stdout.clone(), output.stderr.clone());
    let control = launch.run()?;
    control.stdout_has(proof)?;
    for launch in preloaded(launch)? {
        let output = launch.run()?;
        if all_of(&output) != all_of(&control) {
            return Err(output.failure(format!("it differs from this control:\n{control}")));
        }
    }
    Ok(())
}

/// Builds with the host's compiler, for programs that run outside the stacks.
fn compile(folder: &Path, name: &str, flags: &[&str]) -> Result<PathBuf> {
    let result = folder.join("built");
    let compiler = Launch::on_host("cc").args(["-g", "-pthread", "-Wall", "-Wextra", "-Werror"]);
    let compiler = compiler.args(flags).arg(source(name));
    compiler.arg("-o").arg(&result).run()?.success()?;
    Ok(result)
}

/// The Python of a virtual environment in the build folder, which `make` fills on first use.
pub fn python_with_wheels() -> Result<PathBuf> {
    let shim = product::shim()?;
    let build_folder = shim.ancestors().nth(2).expect("the shim is in release/");
    let wheels = build_folder.join("tools/site");
    let make = Launch::on_host("make").env("CARGO_TARGET_DIR", build_folder);
    let make = make
        .arg(wheels.join("installed"))
        .timeout(Duration::from_secs(1800));
    make.run()?.success()?;
    Ok(wheels.join("bin/python"))
}

fn python() -> Result {
    let folder = tempfile::tempdir()?;
    let flags = ["-fopenmp", "-foffload=disable", "-fPIC", "-shared"];
    let library = compile(folder.path(), "host_openmp.c", &flags)?;
    let python = Launch::on_host(python_with_wheels()?).env("PYTHONDONTWRITEBYTECODE", "");
    let python = python
        .args(["-W", "ignore"])
        .arg(source("science.py"))
        .arg(library);
    is_unharmed(&python, "clusters [200 200 200]\nlibrary 4950\n")
}

/// Both the debugger and the program that it stops have the shim.
fn gdb() -> Result {
    let folder = tempfile::tempdir()?;
    let program = compile(
        folder.path(),
        "host_openmp.c",
        &["-fopenmp", "-foffload=disable"],
    )?;
    // gdb's own messages are dropped: they have process numbers, which change from run to run.
    // It kills the program, since gdb 13 can lose track of one whose threads exit together.
    let script = folder.path().join("script");
    let commands = "set logging file /dev/null\nset logging redirect on\nset logging enabled on\n\
        break work\nrun\nfinish\nset $sum = $\nkill\nset logging enabled off\n\
        printf \"returned %d\\n\", $sum\n";
    std::fs::write(&script, commands)?;
    let gdb = Launch::on_host("gdb").args(["-batch", "-nx", "-x"]);
    is_unharmed(&gdb.arg(script).arg(program), "returned 4950")
}

/// GCC 12's sanitizers cannot start under the wider address randomisation of newer kernels.
fn without_randomisation(program: PathBuf) -> Launch {
    Launch::on_host("setarch")
        .arg("--addr-no-randomize")
        .arg(program)
}

fn sanitized(sanitizer: &str) -> Result {
    let folder = tempfile::tempdir()?;
    let flag = format!("-fsanitize={sanitizer}");
    let program = compile(folder.path(), "sanitized.c", &[&flag])?;
    let launch = without_randomisation(program);
    is_unharmed(&launch, "child 5")?;
    if matches!(sanitizer, "address" | "leak") {
        for launch in preloaded(&launch.arg("leak"))? {
            launch
                .run()?
                .stderr_has("77 byte(s) leaked in 1 allocation(s)")?;
        }
    }
    Ok(())
}

fn host_openmp(stack: &'static Stack) -> Result {
    for compiler in [Compiler::Clang, Compiler::Gcc] {
        if stack.has_compiler(compiler) {
            let program = Build::new(source("host_openmp.c"))
                .compiler(compiler)
                .on(stack)?;
            is_unharmed(&on_gpu_node(stack, &program), "sum 4950")?;
        }
    }
    Ok(())
}
