//! Installing omphip outside the checkout in each supported way, and building users' programs on it.

#[path = "packaging/consumer.rs"]
mod consumer;
#[path = "packaging/installation.rs"]
mod installation;

use std::path::Path;

use crate::site::loading;
use consumer::{Consumer, SUM, run_linked};
use installation::{Installation, VERSION, publish, seed_cargo_target};
use omphip_tests::{Build, Launch, Result, Stack, Stop, Suite, product};
use tempfile::TempDir;

/// The stack that has CMake, pkg-config, Lmod and a Fortran compiler.
const WITH_TOOLS: &str = "hip6.4";
const MAIN_JOB: &str = "tests/packaging/consumer/main_job.c";

pub fn register(suite: &mut Suite) {
    suite.test(
        "tree_is_complete_and_relocatable",
        tree_is_complete_and_relocatable,
    );
    suite.on_one_stack("find_package", WITH_TOOLS, find_package);
    suite.on_one_stack(
        "newer_version_is_not_found",
        WITH_TOOLS,
        newer_version_is_not_found,
    );
    suite.on_one_stack("fetch_content", WITH_TOOLS, fetch_content);
    suite.on_one_stack("pkg_config", WITH_TOOLS, pkg_config);
    suite.on_one_stack(
        "hip_first_in_the_link_order",
        WITH_TOOLS,
        hip_first_in_the_link_order,
    );
    suite.on_one_stack("lmod", WITH_TOOLS, lmod);
    suite.on_one_stack("from_git", "hip>=5.2", from_git);
    suite.on_one_stack("from_tarball", "hip>=5.2", from_tarball);
}

fn tree_is_complete_and_relocatable() -> Result {
    let installed = Installation::staged_and_moved()?;
    installed.check_contents()?;
    Launch::on_host("grep")
        .args(["-rlF", installation::CONFIGURED_PREFIX])
        .arg(&installed.prefix)
        .run()?
        .status_is(1)?;
    Ok(())
}

fn find_package(stack: &'static Stack) -> Result {
    let installed = Installation::staged_and_moved()?;
    let options = [installed.cmake_option(), "-DOMPHIP_WANTED=0.1".into()];
    // Each language alone, since a project may enable no other.
    for (language, program) in [
        ("C", "main_job_c"),
        ("CXX", "main_job_cpp"),
        ("Fortran", "main_job_fortran"),
    ] {
        let project = Consumer::build(stack, language, &options)?;
        run_linked(stack, &project.path(program))?
            .success()?
            .stdout_has(SUM)?
            .shim_is_silent()?;
        if language == "Fortran" {
            run_linked(stack, &project.path("uses_module"))?
                .success()?
                .stdout_has(VERSION)?;
        }
    }
    Ok(())
}

fn newer_version_is_not_found(stack: &'static Stack) -> Result {
    let installed = Installation::staged_and_moved()?;
    let options = [installed.cmake_option(), "-DOMPHIP_WANTED=0.999".into()];
    let (_project, output) = Consumer::configure(stack, "NONE", &options)?;
    output
        .status_is(1)?
        .stderr_has(&format!("version: {VERSION}"))?;
    Ok(())
}

fn fetch_content(stack: &'static Stack) -> Result {
    stack.needs("cmake")?;
    if Launch::tool(stack, "sh")
        .args(["-c", "cargo --version"])
        .run()?
        .success()
        .is_err()
    {
        return Err(Stop::skipped("cargo is under /usr, which a stack replaces"));
    }
    let scratch = TempDir::new()?;
    let options = [
        format!("-DOMPHIP_GIT_URL={}", publish(scratch.path())?),
        format!(
            "-DOMPHIP_CARGO_TARGET_DIR={}",
            seed_cargo_target(&scratch.path().join("target"))?.display()
        ),
    ];
    let project = Consumer::build(stack, "C;Fortran", &options)?;
    run_linked(stack, &project.path("main_job_c"))?
        .success()?
        .stdout_has(SUM)?
        .shim_is_silent()?;
    run_linked(stack, &project.path("uses_module"))?
        .success()?
        .stdout_has(VERSION)?;

    let prefix = scratch.path().join("prefix");
    project.install(stack, &prefix)?;
    assert!(
        prefix.join("lib/libomphip.so.0").is_file(),
        "the project is installed without the library"
    );
    Ok(())
}

/// Builds the main job with a link line on which `$omphip` stands for pkg-config's flags.
fn link_by_hand(
    stack: &'static Stack,
    installed: &Installation,
    libraries: &str,
    program: &Path,
) -> Result {
    stack.needs("cmake")?;
    let compile = consumer::clang_command(stack);
    Launch::tool(stack, "sh")
        .arg("-ec")
        .arg(format!(
            "omphip=$(pkg-config --cflags --libs 'omphip = {VERSION}'); {compile} -Wl,--as-needed \"$0\" {libraries} -o \"$1\""
        ))
        .arg(product::root().join(MAIN_JOB))
        .arg(program)
        .env("PKG_CONFIG_PATH", installed.prefix.join("lib/pkgconfig"))
        .run()?
        .success()?;
    Ok(())
}

fn pkg_config(stack: &'static Stack) -> Result {
    let installed = Installation::staged_and_moved()?;
    let program = installed.prefix.join("program");
    link_by_hand(stack, &installed, "$omphip -lamdhip64", &program)?;
    run_linked(stack, &program)?
        .success()?
        .stdout_has(SUM)?
        .shim_is_silent()?;
    Ok(())
}

fn hip_first_in_the_link_order(stack: &'static Stack) -> Result {
    let installed = Installation::staged_and_moved()?;
    let program = installed.prefix.join("program");
    link_by_hand(stack, &installed, "-lamdhip64 $omphip", &program)?;
    run_linked(stack, &program)?.success()?.shim_is_silent()?;
    Ok(())
}

fn lmod(stack: &'static Stack) -> Result {
    stack.needs("lmod")?;
    let installed = Installation::staged_and_moved()?;
    let prefix = installed.prefix.display();
    let script =
        ". /usr/share/lmod/lmod/init/bash; module use \"$0/share/modulefiles\"; module load omphip
        command -v omphip; pkg-config --modversion omphip
        module unload omphip; echo \"root after unload: [$omphip_ROOT]\"";
    Launch::tool(stack, "bash")
        .args(["-c", script])
        .arg(&installed.prefix)
        .env("HOME", &installed.prefix)
        .run()?
        .success()?
        .stdout_has(&format!(
            "{prefix}/bin/omphip\n{VERSION}\nroot after unload: []"
        ))?;
    Ok(())
}

fn from_git(stack: &'static Stack) -> Result {
    let installed = Installation::from_git()?;
    installed.check_contents()?;
    runs_the_main_job(stack, &installed)
}

fn from_tarball(stack: &'static Stack) -> Result {
    let installed = Installation::from_tarball()?;
    installed.check_contents()?;
    runs_on_glibc_2_28(&installed)?;
    runs_the_main_job(stack, &installed)
}

/// The demo and the C main job both fail by themselves, and pass under the installed command.
fn runs_the_main_job(stack: &'static Stack, installed: &Installation) -> Result {
    for source in ["examples/demo/demo.cpp", MAIN_JOB] {
        let program = Build::new(source).on(stack)?;
        assert!(
            run_linked(stack, &program)?.success().is_err(),
            "{source} passes without omphip"
        );
        Launch::new(stack, installed.prefix.join("bin/omphip"))
            .without_shim()
            .args(["run", "--"])
            .arg(&program)
            .run()?
            .success()?
            .shim_is_silent()?;
    }
    Ok(())
}

/// Has the loader of glibc 2.28 itself bind every symbol of the command and the library, and run them.
fn runs_on_glibc_2_28(installed: &Installation) -> Result {
    let old = installation::target_directory()?.join("tools/old-glibc");
    let libc = old.join("x86_64-conda-linux-gnu/sysroot/lib64");
    let output = Launch::on_host(libc.join("ld-2.28.so"))
        .arg("--library-path")
        .arg(format!("{}:{}", libc.display(), old.join("lib").display()))
        .arg(installed.prefix.join("bin/omphip"))
        .arg("--version")
        .env("LD_PRELOAD", installed.prefix.join("lib/libomphip.so"))
        .env("LD_BIND_NOW", "1")
        .env("LD_DEBUG", "libs")
        .run()?;
    output.success()?.stdout_has(VERSION)?;
    let started: Vec<_> = output
        .stderr
        .lines()
        .filter_map(|line| line.split_once("calling init: "))
        .collect();
    let (ours, others): (Vec<_>, Vec<_>) = started
        .iter()
        .map(|(_, path)| Path::new(path))
        .partition(|path| path.starts_with(&installed.prefix));
    assert_eq!(
        ours.len(),
        1,
        "the library was not loaded: {}",
        output.stderr
    );
    assert!(
        others.iter().all(|path| path.starts_with(&old)),
        "a library came from the host: {others:?}"
    );
    for (_, trial) in loading::ON_ANY_GLIBC {
        let old = Some((old.join("x86_64-conda-linux-gnu/sysroot"), old.join("lib")));
        trial(&loading::Host::new(
            installed.prefix.join("lib/libomphip.so"),
            old,
        )?)?;
    }
    Ok(())
}
