//! What users' machines have and Debian's defaults lack: profilers, and host offload targets.

use omphip_tests::{Build, Launch, Result, Stack, Suite, product};

const GATE: &str = "HSA_TOOLS_ROCPROFILER_V1_TOOLS";

pub fn register(suite: &mut Suite) {
    suite.on_one_stack("active_under_a_profiler", "hip>=7.2", under_a_profiler);
    suite.on_one_stack(
        "device_numbers_are_the_runtimes",
        "hip>=7.2",
        device_numbers,
    );
    suite.on_one_stack("a_shell_keeps_its_environment", "hip>=7.2", |stack| {
        let shell = Launch::new(stack, "sh").args(["-c", &format!("echo \"is ${GATE}\"")]);
        let shell = shell.env(GATE, "0").env("ROCP_TOOL_LIBRARIES", "tool");
        shell.run()?.success()?.stdout_has("is 0")?;
        Ok(())
    });
}

fn under_a_profiler(stack: &'static Stack) -> Result {
    stack.needs("rocprofiler-register")?;
    let build = |name: &str| Build::new(format!("tests/programs/machines/{name}.c"));
    let gate = build("profiler_gate").shared().on(stack)?;
    let profiler = build("profiler").shared().on(stack)?;
    let program = build("profiled").on(stack)?;
    let launch = |program| {
        let launch = Launch::new(stack, program).arg("fill");
        launch.preload_after(&gate).preload_after(&profiler)
    };
    launch(&program)
        .without_shim()
        .run()?
        .stdout_has("tools are withheld")?;

    let linked = build("profiled_linked").on(stack)?;
    let launches = [
        launch(&program),
        launch(&program).env(GATE, "0"),
        launch(&linked).with_linked_shim().env(GATE, "0"),
    ];
    for launch in launches {
        launch
            .run()?
            .success()?
            .stdout_has("tools are loaded")?
            .shim_is_silent()?;
    }
    Ok(())
}

fn device_numbers(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("device_numbers");
    let keys = [
        "CLANG_OFFLOAD_FLAGS",
        "CLANG_LINK_FLAGS",
        "HIP_CFLAGS",
        "HIP_LIBS",
    ];
    let flags = keys.map(|key| stack.setting(key)).join(" ");
    let flags = flags.replace("--offload-arch", "-Xopenmp-target=amdgcn-amd-amdhsa -march");
    Launch::tool(stack, stack.setting("CLANG"))
        .args([
            "-O2",
            "-Ic-headers",
            "-fopenmp-targets=x86_64-pc-linux-gnu,amdgcn-amd-amdhsa",
        ])
        .arg("tests/programs/machines/device_numbers.c")
        .arg(product::shim()?)
        .args(flags.split_whitespace())
        .arg("-o")
        .arg(&program)
        .run()?
        .success()?;
    let output = Launch::new(stack, &program).gpus(2).run()?;
    for gpu in 0..2 {
        let line =
            format!("HIP {gpu} is OpenMP past the host, which is HIP {gpu} and allocates on {gpu}");
        output.success()?.stdout_has(&line)?;
    }
    Ok(())
}
