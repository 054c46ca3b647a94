//! What the shim does to the loader's work: what it brings in, and where each call ends up.
//!
//! The matrix of load orders uses stand-ins for the runtimes, because only they can say which copy
//! a call has reached. The real ones are met two at a time below, and in the `site` group.

use std::fs;
use std::path::Path;

use omphip_tests::{Bar, Build, Compiler, Launch, Result, Stack, Suite, product};

const STANDINS: &str = "tests/programs/process/standins";
const SERVED: &str = "tests/programs/process/served.c";

pub fn register(suite: &mut Suite) {
    suite.test("only_libc_is_needed", only_libc_is_needed);
    suite.test(
        "every_call_reaches_what_it_would_without_the_shim",
        load_orders,
    );
    suite.test("dlsym_chains_with_another_wrapper", another_dlsym);
    suite.on_one_stack(
        "llvms_libomp_loaded_before_gccs_runtime",
        "gcc",
        libomp_first,
    );
    suite.on_one_stack("a_second_hip_is_told_of_and_left_alone", "hip7.2", two_hips);
    suite.on_one_stack("a_second_copy_forwards_to_the_first", "hip7.2", two_copies);
    suite.on_one_stack("no_panic_reaches_the_program", "hip7.2", injected_panics);
}

fn only_libc_is_needed() -> Result {
    let output = Launch::on_host("readelf")
        .arg("--dynamic")
        .arg(product::shim()?)
        .run()?;
    let needed = output
        .success()?
        .stdout
        .lines()
        .filter(|line| line.contains("(NEEDED)"));
    let others: Vec<_> = needed
        .filter(|line| !line.contains("[libc.") && !line.contains("[ld-linux"))
        .collect();
    output.stdout_has("[libc.so.6]")?;
    assert_eq!(others, [""; 0]);
    Ok(())
}

fn compile(folder: &Path, output: &str, source: &str, flags: &[&str]) -> Result {
    let compiler = Launch::on_host("cc")
        .directory(folder)
        .args(["-O2", "-Wall", "-Wextra", "-Werror", "-o", output]);
    compiler
        .arg(product::root().join(STANDINS).join(source))
        .args(flags)
        .run()?
        .success()?;
    Ok(())
}

fn same_with_the_shim(launch: &Launch, preload: impl Fn(&Path) -> String) -> Result<String> {
    let control = launch
        .clone()
        .env("LD_PRELOAD", preload("".as_ref()))
        .run()?;
    let output = launch
        .clone()
        .env("LD_PRELOAD", preload(&product::shim()?))
        .run()?;
    if output.success()?.shim_is_silent()?.stdout != control.success()?.stdout {
        return Err(output.failure(format!("it differs from this control:\n{control}")));
    }
    Ok(output.stdout)
}

fn load_orders() -> Result {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let versions = format!(
        "-Wl,--version-script={}/{STANDINS}/runtime.map",
        product::root().display()
    );
    // A wheel renames the libgomp that it bundles. The third client binds at once in any case.
    for (copy, runtime, binding) in [
        (1, "libgomp-wheel.so.1", "-Wl,-z,lazy"),
        (2, "libamdhip64.so.7", "-Wl,-z,lazy"),
        (3, "libamdhip64.so.6", "-Wl,-z,now"),
    ] {
        let (number, soname) = (format!("-DCOPY={copy}"), format!("-Wl,-soname,{runtime}"));
        compile(
            folder,
            runtime,
            "runtime.c",
            &["-shared", "-fPIC", &number, &soname, &versions],
        )?;
        compile(
            folder,
            &format!("client{copy}"),
            "client.c",
            &["-shared", "-fPIC", binding, runtime],
        )?;
    }
    compile(folder, "opener", "opener.c", &[])?;

    let modes = ["l", "n", "lg", "ng"];
    let mut outcomes = std::collections::BTreeSet::new();
    for (first, second) in [(1, 2), (2, 1), (2, 3), (3, 2)] {
        for (one, other) in modes.iter().flat_map(|one| modes.map(|other| (one, other))) {
            let (open, open_next) = (
                format!("{one}:client{first}"),
                format!("{other}:client{second}"),
            );
            let [call, call_next, close] = [("call", first), ("call", second), ("close", first)]
                .map(|(verb, client)| format!("{verb}:client{client}"));
            for steps in [
                vec![&open, &open_next, &call, &call_next, &call, &call_next],
                vec![&open, &open_next, &call_next, &call, &call_next],
                vec![&open, &call, &open_next, &call_next, &call],
                vec![
                    &open, &call, &close, &open_next, &call_next, &open, &call, &call_next,
                ],
            ] {
                let launch = Launch::on_host(folder.join("opener"))
                    .args(steps)
                    .env("LD_LIBRARY_PATH", folder);
                let printed = same_with_the_shim(&launch, |shim| shim.display().to_string())?;
                outcomes.extend(printed.lines().map(str::to_owned));
            }
        }
    }
    // Each client has met its own runtime, and that of each client which was loaded beside it.
    assert_eq!(outcomes.len(), 7, "{outcomes:?}");
    Ok(())
}

fn another_dlsym() -> Result {
    let folder = tempfile::tempdir()?;
    compile(
        folder.path(),
        "wrapper",
        "dlsym_wrapper.c",
        &["-shared", "-fPIC"],
    )?;
    let (launch, wrapper) = (Launch::on_host("true"), folder.path().join("wrapper"));
    let wrapper = wrapper.display();
    let ahead = same_with_the_shim(&launch, |shim| format!("{wrapper} {}", shim.display()))?;
    let behind = same_with_the_shim(&launch, |shim| format!("{} {wrapper}", shim.display()))?;
    assert_eq!(
        [&*ahead, &*behind],
        ["dlsym hipMalloc\ndlsym getpid\n0 1 1\n"; 2]
    );
    Ok(())
}

/// libomp defines many of GCC's entry points, and none for offloading.
fn libomp_first(stack: &'static Stack) -> Result {
    stack.needs("python")?;
    let application = Build::new("tests/programs/callers/application.cpp")
        .compiler(Compiler::Gcc)
        .shared()
        .on(stack)?;
    let script = "import ctypes, sys; ctypes.CDLL('libomp.so.5'); ctypes.CDLL(sys.argv[1]).run_application()";
    let launch = Launch::new(stack, "python3")
        .args(["-I", "-c", script])
        .arg(application);
    launch.run()?.success()?.shim_is_silent()?;
    Ok(())
}

fn served(stack: &'static Stack, case: &str) -> Result<Launch> {
    Ok(Launch::new(stack, Build::new(SERVED).on(stack)?).arg(case))
}

fn two_hips(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("second-hip.so");
    let copying =
        Launch::tool(stack, "sh").args(["-c", "cp -L /usr/lib/*/libamdhip64.so.7 \"$0\""]);
    copying.arg(&copy).run()?.success()?;
    let output = served(stack, "one_life")?.env("SECOND_HIP", copy).run()?;
    output
        .success()?
        .stdout_has("status 4 omphip_check_active: two copies of HIP")?;
    output.stderr_has_once("omphip: inactive for some calls: two copies of HIP")?;
    Ok(())
}

fn two_copies(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("copy.so");
    fs::copy(product::shim()?, &copy)?;
    let launch = served(stack, "one_life")?
        .env("SECOND_COPY", &copy)
        .env("OMPHIP_LOG", "info");
    for launch in [
        launch.clone().preload_before(&copy),
        launch.clone().preload_after(&copy),
        launch,
    ] {
        let output = launch.run()?;
        output
            .success()?
            .stdout_has("status 0")?
            .stderr_has_once("adopted block")?;
    }
    Ok(())
}

/// A build that panics on request, at every entry of one kind.
fn injected_panics(stack: &'static Stack) -> Result {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("injected-panics");
    let cargo = product::cargo().args([
        "build",
        "--quiet",
        "--locked",
        "--package=omphip",
        "--features=injected-panics",
    ]);
    cargo.env("CARGO_TARGET_DIR", &target).run()?.success()?;
    let launch = served(stack, "plain_copy")?.bar(Bar::Large).without_shim();
    let launch = launch.preload_before(target.join("debug/libomphip.so"));
    for (place, status) in [
        ("own_work", "status 4"),
        ("instead_of", "status 0"),
        ("api", "status 10"),
    ] {
        let output = launch.clone().env("INJECT_PANIC", place).run()?;
        output
            .success()?
            .stdout_has(status)?
            .stderr_has(&format!("injected in {place}"))?;
    }
    (launch.env("INJECT_PANIC", "unknown_loader").run()?)
        .success()?
        .stderr_has_once("inactive, and forwarding every call: this C library's loader")?;
    Ok(())
}
