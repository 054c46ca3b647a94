//! `omphip run`, apart from what the checker finds.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use omphip_tests::{Build, Compiler, Launch, Result, Stack, Stop, Suite, product};

use super::omphip;

pub fn register(suite: &mut Suite) {
    suite.test("run_turns_options_into_variables", options_become_variables);
    suite.test("run_keeps_other_preloads", keeps_other_preloads);
    suite.test("run_finds_an_installed_library", finds_installed_library);
    // ROCr 5.2 finds the library only by its path in `HSA_TOOLS_LIB`.
    suite.on_one_stack(
        "run_works_from_an_odd_folder",
        "hip5.2",
        works_from_odd_folder,
    );
    suite.test(
        "run_refuses_a_path_that_the_loader_misreads",
        refuses_misread_paths,
    );
    suite.on_one_stack("run_starts_a_sanitized_program", "gcc", |stack| {
        let build = Build::new("tests/programs/checker/own_sanitizer_options.c");
        let build = build.compiler(Compiler::Gcc).flags(["-fsanitize=address"]);
        let launch = Launch::tool(stack, product::cli()?).arg("run");
        let program = build.link(["-fsanitize=address"]).on(stack)?;
        launch.arg(program).run()?.success()?;
        Ok(())
    });
    suite.test("run_refuses_bad_input", refuses_bad_input);
    suite.test("run_refuses_a_setuid_program", refuses_setuid);
    suite.on_one_stack("run_refuses_a_static_program", "", |stack| {
        let build = Build::new("tests/programs/checker/nothing.c").link(["-static"]);
        let output = omphip(&["run"])?.arg(build.on(stack)?).run()?;
        output.status_is(126)?.stderr_has("is statically linked")?;
        Ok(())
    });
    suite.on_stacks("run_makes_the_main_job_work", "", |stack| {
        let program = Build::new("examples/demo/demo.cpp").on(stack)?;
        let launch = Launch::new(stack, product::cli()?).with_linked_shim();
        let output = launch.args(["run", "--"]).arg(program).run()?;
        output.success()?.stdout_has("80000 bytes")?;
        output.shim_is_silent()?;
        Ok(())
    });
    for (name, mode) in [
        ("run", &["run"][..]),
        ("check", &["run", "--check", "--quiet"]),
    ] {
        suite.test(
            &format!("{name}_leaves_streams_and_status_alone"),
            move || streams(mode),
        );
        suite.test(&format!("{name}_leaves_signals_alone"), move || {
            signals(mode)
        });
    }
}

fn options_become_variables() -> Result {
    let options = "run --adopt EAGER --async block --park-limit 2k --log 0 --error-exitcode 3 \
                   --zero-copy off --require --quiet env";
    // A profiler sets this variable to 0 for its children.
    let launch = omphip(&[])?.env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "0");
    let output = launch.args(options.split(' ')).run()?;
    for line in [
        "OMPHIP_ADOPT=EAGER",
        "OMPHIP_ASYNC=block",
        "OMPHIP_PARK_LIMIT=2048",
        "OMPHIP_LOG=0",
        "OMPHIP_ZERO_COPY=off",
        "OMPHIP_REQUIRE=1",
        "OMPHIP_QUIET=1",
        "OMPHIP_ERROR_EXITCODE=3",
        "OMPHIP_CHECK=1",
        "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1",
    ] {
        output.success()?.stdout_has(&format!("{line}\n"))?;
    }
    // After the program's name, options are the program's.
    let output = omphip(&["run", "echo", "--check", "--", "-h"])?.run()?;
    assert_eq!(output.stdout, "--check -- -h\n");
    let logged = omphip(&["run", "--log", "debug", "true"])?.run()?;
    logged.success()?.stderr_has("] setting LD_PRELOAD=")?;
    Ok(())
}

fn keeps_other_preloads() -> Result {
    let shim = product::shim()?.canonicalize()?;
    let shim = shim.display();
    for (before, after) in [
        (
            "libm.so.6 libc.so.6".into(),
            format!("libm.so.6:libc.so.6:{shim}"),
        ),
        (format!("{shim}:libm.so.6"), format!("libm.so.6:{shim}")),
        (
            "libm.so.6:/no/libamdhip64.so".into(),
            format!("libm.so.6:{shim}:/no/libamdhip64.so"),
        ),
    ] {
        let launch = omphip(&["run", "--", "printenv", "LD_PRELOAD"])?;
        assert_eq!(launch.env("LD_PRELOAD", before).run()?.stdout.trim(), after);
    }
    let others = r#""/my  tools/a.so" b\ c.so"#;
    let tools = format!(r#""/my old/libomphip.so.0" {others}"#);
    let launch = omphip(&["run", "printenv", "HSA_TOOLS_LIB"])?.env("HSA_TOOLS_LIB", tools);
    assert_eq!(launch.run()?.stdout, format!("{others} {shim}\n"));
    Ok(())
}

fn finds_installed_library() -> Result {
    let folder = tempfile::tempdir()?;
    let prefix = folder.path().canonicalize()?.join("my software");
    let install = |from: PathBuf, to: &str| {
        let install = Launch::on_host("install").arg("-D").arg(from);
        install.arg(prefix.join(to)).run()?.success().map(drop)
    };
    install(product::cli()?, "bin/omphip")?;
    let link = folder.path().join("omphip");
    std::os::unix::fs::symlink(prefix.join("bin/omphip"), &link)?;
    let launch = Launch::on_host(link).args(["run", "cat", "/proc/self/maps"]);
    launch
        .run()?
        .status_is(125)?
        .stderr_has("cannot find the library")?;

    let named = launch.clone().env("OMPHIP_LIBRARY", product::shim()?);
    named.run()?.success()?.stdout_has("/libomphip.so\n")?;

    install(product::shim()?, "lib/libomphip.so.0")?;
    let output = launch.run()?;
    output.stdout_has(&format!("{}/lib/libomphip.so.0\n", prefix.display()))?;
    assert_eq!(output.success()?.stderr, "");
    Ok(())
}

fn copy_library_to(path: &Path) -> Result {
    let install = Launch::on_host("install").arg("-D").arg(product::shim()?);
    install.arg(path).run()?.success().map(drop)
}

fn works_from_odd_folder(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let program = Build::new("examples/demo/demo.cpp").on(stack)?;
    for name in [r#"a;b"c\d$LIBRARY'e"#, r#"a "b" \c$"#] {
        let library = folder.path().join(name).join("libomphip.so");
        copy_library_to(&library)?;
        let launch = Launch::new(stack, product::cli()?).with_linked_shim();
        let launch = launch.env("OMPHIP_LIBRARY", library).arg("run");
        let output = launch.arg(&program).run()?;
        output.success()?.stdout_has("80000 bytes")?;
        output.shim_is_silent()?;
    }
    Ok(())
}

fn refuses_misread_paths() -> Result {
    let folder = tempfile::tempdir()?;
    for (name, cause) in [
        ("a:b/libomphip.so", "its path has a colon"),
        ("$LIB/libomphip.so", "it would replace the $LIB"),
        ("x${ORIGIN}y/libomphip.so", "it would replace the $ORIGIN"),
        ("$PLATFORM-1/libomphip.so", "it would replace the $PLATFORM"),
        ("a b;c/libomphip.so", "both a space and a semicolon"),
        ("libomphip (copy).so", "its name has a space"),
    ] {
        let library = folder.path().join(name);
        copy_library_to(&library)?;
        let launch = omphip(&["run", "true"])?.env("OMPHIP_LIBRARY", library);
        launch.run()?.status_is(125)?.stderr_has(cause)?;
    }
    Ok(())
}

fn refuses_bad_input() -> Result {
    let folder = tempfile::tempdir()?;
    let script = "echo data > data; printf '#!/no/such/shell\\n' > my-job; chmod +x my-job";
    let in_folder = |launch: Launch| launch.directory(&folder).run();
    in_folder(Launch::on_host("sh").args(["-c", script]))?.success()?;
    for (arguments, status, message) in [
        ("no-such-program", 127, "no-such-program: not found in PATH"),
        ("my-job", 127, "did you mean ./my-job?"),
        ("./absent", 127, "./absent: no such file"),
        ("./my-job", 127, "its interpreter is missing"),
        ("--check ./my-job", 127, "its interpreter is missing"),
        ("./data", 126, "it is not executable"),
        ("/", 126, "is not a file"),
        ("--park-limit 5x true", 2, "expected a size in bytes"),
        ("--adopt sometimes true", 2, "lazy, eager, off"),
        ("--error-exitcode 256 true", 2, "256 is not in 0..=255"),
        (
            "--check --suppressions data true",
            125,
            "line 1, \"data\", is not of the form",
        ),
        (
            "--check --suppressions absent true",
            125,
            "absent: No such file",
        ),
        ("--chek true", 2, "--check"),
        ("--check", 2, "<PROGRAM>"),
        ("--report data/job.json true", 0, "cannot make"),
        ("--check --adopt off true", 0, "sees no memory"),
    ] {
        let output = in_folder(omphip(&["run"])?.args(arguments.split(' ')))?;
        output.status_is(status)?.stderr_has(message)?;
    }
    Ok(())
}

fn refuses_setuid() -> Result {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("true");
    fs::copy("/bin/true", &copy)?;
    // Root makes one for another user, and anyone else finds one of root's. It is never run.
    let program = if copy.metadata()?.uid() == 0 && chown(&copy, Some(65534), None).is_ok() {
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o4755))?;
        &copy
    } else {
        let own_user = copy.metadata()?.uid();
        let is_foreign = |file: fs::Metadata| file.mode() & 0o4000 != 0 && file.uid() != own_user;
        (["/usr/bin/mount", "/usr/bin/passwd"]
            .map(Path::new)
            .into_iter())
        .find(|path| path.metadata().is_ok_and(is_foreign))
        .ok_or(Stop::skipped("no setuid program is at hand"))?
    };
    let output = omphip(&["run"])?.arg(program).arg("--help").run()?;
    output.status_is(126)?.stderr_has("is setuid or setgid")?;
    Ok(())
}

/// Starts a shell script under omphip, and waits for its first line.
fn start(mode: &[&str], script: &str) -> Result<(Child, impl Read + use<>, String)> {
    let mut command = omphip(mode)?.args(["sh", "-c", script]).command()?;
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn()?;
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut line = String::new();
    output.read_line(&mut line)?;
    Ok((child, output, line))
}

fn streams(mode: &[&str]) -> Result {
    let (mut child, rest, pid) = start(mode, "echo $$; cat; echo error >&2; exit 42")?;
    let was_replaced = pid.trim() == child.id().to_string();
    assert_eq!(was_replaced, !mode.contains(&"--check"));
    child.stdin.take().unwrap().write_all(b"input")?;
    assert_eq!(std::io::read_to_string(rest)?, "input");
    let output = child.wait_with_output()?;
    assert_eq!(
        (output.status.code(), &*output.stderr),
        (Some(42), &b"error\n"[..])
    );
    Ok(())
}

fn signals(mode: &[&str]) -> Result {
    let signalled = |script, signal| -> Result<_> {
        let (mut child, rest, _) = start(mode, script)?;
        let input = child.stdin.take();
        // SAFETY: the child has not been reaped, so the id is its own.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        let status = child.wait()?;
        // A program that was left behind would now go on.
        drop(input);
        assert_eq!(std::io::read_to_string(rest)?, "");
        Ok(status)
    };
    let handles = "trap 'exit 7' USR1; echo; for n in $(seq 1000); do sleep 0.1; done";
    assert_eq!(signalled(handles, libc::SIGUSR1)?.code(), Some(7));
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        assert_eq!(
            signalled("echo; read line; echo survived", signal)?.signal(),
            Some(signal)
        );
    }

    // What is ignored and what is blocked are inherited as they would be without omphip.
    for setup in ["", "trap '' PIPE CHLD HUP;"] {
        let masks = |launcher: &[&str]| -> Result<_> {
            let script = format!("{setup} exec \"$@\" grep -E 'Sig(Blk|Ign)' /proc/self/status");
            let shell = Launch::on_host("bash").args(["-c", &script, "bash"]);
            Ok(shell.args(launcher).run()?.success()?.stdout.clone())
        };
        let cli = product::cli()?;
        assert_eq!(
            masks(&[&[cli.to_str().unwrap()], mode].concat())?,
            masks(&[])?
        );
    }
    Ok(())
}
