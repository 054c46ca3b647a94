//! Hazards that take more than one process, or a program that is not ours.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use omphip_tests::{Bar, Build, Compiler, Launch, Output, Result, Stack, Suite, product};

/// On each stack, so that the four main ones make two hundred together.
const EXITS: usize = 50;

/// The cases of `exits.c`, each with its parking limit.
const WAYS_TO_EXIT: [(&str, &str); 4] = [
    ("return_with_parked_blocks_and_a_running_kernel", "1M"),
    ("exit_from_a_thread", "1M"),
    ("free_in_an_exit_handler", "0"),
    ("use_before_main_and_free_after_hip_has_gone", "0"),
];

/// Prints the process's threads and signal handlers, a checksum of its environment, and whether
/// it has the shim. The shell reads its own status, which changes while it waits for a child.
const SHELL_REPORT: &str = "while read -r key value; do \
    case $key in Threads:|Sig[BIC]??:) echo $key $value; esac; done < /proc/$$/status; \
    env | grep -v ^LD_PRELOAD= | sort | cksum; \
    grep -q libomphip /proc/$$/maps && echo preloaded; exit 7";
const PYTHON_REPORT: &str = "import os, zlib
print([line for line in open('/proc/self/status') if line.startswith(('Threads', 'SigCgt'))])
print(zlib.crc32(b''.join(sorted(k + v for k, v in os.environb.items() if k != b'LD_PRELOAD'))))
if 'libomphip' in open('/proc/self/maps').read(): print('preloaded')
raise SystemExit(7)";
/// The same of the launcher's process that started this rank.
const RANK_REPORT: &str = "grep ^Threads /proc/$PPID/status; \
    grep -q libomphip /proc/$PPID/maps && echo preloaded; exit 7";

pub fn register(suite: &mut Suite) {
    suite.on_stacks("two_hundred_exits", "", two_hundred_exits);
    suite.on_stacks("no_thread_queue_or_signal_handler", "", no_footprint);
    for transcript in [
        "wild_pointers",
        "double_free",
        "double_free_of_a_cached_size",
        "interior_free",
        "impossible_allocations",
    ] {
        let name = format!("as_without_the_shim::{transcript}");
        suite.on_stacks(&name, "", move |stack| as_without_shim(stack, transcript));
    }
    for seed in 1..=3 {
        let name = format!("as_without_the_shim::habits_{seed}");
        let on = "hip5.7|hip6.4|hip7.2";
        suite.on_stacks(&name, on, move |stack| habits(stack, seed));
    }
    suite.on_stacks("a_withheld_tool_table_is_told_once", "", |stack| {
        let launch = Launch::new(stack, program(stack, Compiler::Clang)?).arg("loaded_too_late");
        let launch = launch.with_linked_shim().env("SHIM", product::shim()?);
        let output = launch.run()?;
        output.success()?.stderr_has_once("omphip:")?;
        output.stderr_has("tool table")?.stderr_has("Preload")?;
        Ok(())
    });

    suite.on_stacks("unnoticed_in_bash", "", |stack| {
        unnoticed_in(Launch::tool(stack, "bash").args(["-c", SHELL_REPORT]))
    });
    suite.on_stacks("unnoticed_in_python", "", |stack| {
        stack.needs("python")?;
        unnoticed_in(Launch::tool(stack, "python3").args(["-I", "-c", PYTHON_REPORT]))
    });
    suite.on_one_stack("unnoticed_in_mpirun", "hip5.7", |stack| {
        stack.needs("mpi")?;
        let mpirun = Launch::tool(stack, stack.setting("MPIRUN"));
        unnoticed_in(mpirun.args(["-n", "1", "sh", "-c", RANK_REPORT]))
    });

    suite.test("nonsense_in_a_setting_is_told_once", nonsense_is_told);
    suite.on_one_stack("nonsense_leaves_the_default", "", nonsense_is_harmless);
    suite.on_one_stack("letter_case_and_spaces_are_forgiven", "", forgiven);
}

fn program(stack: &'static Stack, compiler: Compiler) -> Result<PathBuf> {
    Build::new("tests/programs/hazards/program.c")
        .compiler(compiler)
        .on(stack)
}

fn programs(stack: &'static Stack) -> Result<Vec<PathBuf>> {
    [Compiler::Clang, Compiler::Gcc]
        .into_iter()
        .filter(|&compiler| stack.has_compiler(compiler))
        .map(|compiler| program(stack, compiler))
        .collect()
}

fn two_hundred_exits(stack: &'static Stack) -> Result {
    let programs = programs(stack)?;
    let ways = programs
        .iter()
        .flat_map(|program| WAYS_TO_EXIT.map(|way| (program, way)));
    for (program, (case, limit)) in ways.cycle().take(EXITS) {
        let launch = Launch::new(stack, program).arg(case);
        let output = launch.env("OMPHIP_PARK_LIMIT", limit).run()?;
        output.success()?.shim_is_silent()?;
    }
    Ok(())
}

fn check_same(actual: &Output, control: &Output) -> Result {
    if control.stdout.is_empty() {
        return Err(control.failure("the control printed nothing"));
    }
    if (actual.status, &actual.stdout) != (control.status, &control.stdout) {
        return Err(actual.failure(format!("it differs from this control:\n{control}")));
    }
    Ok(())
}

/// OpenMP's memory with the shim, against HIP's own without it.
fn no_footprint(stack: &'static Stack) -> Result {
    let thread_log = Build::new("tests/programs/hazards/thread_log.c").on(stack)?;
    for program in programs(stack)? {
        let launch = Launch::new(stack, program).arg("footprint").gpus(2);
        let launch = launch.preload_after(&thread_log);
        let control = launch.clone().env("OMPHIP_TEST_ORIGIN", "hip_malloc");
        let control = control.without_shim().run()?;
        control
            .success()?
            .stdout_has("a thread starts in libhsa-runtime64")?;
        check_same(launch.run()?.success()?, &control)?;
    }
    Ok(())
}

/// A runtime may end the program for the mistake, and then does so with the shim too.
fn as_without_shim(stack: &'static Stack, transcript: &str) -> Result {
    for program in programs(stack)? {
        let launch = Launch::new(stack, program).arg(transcript);
        let output = launch.run()?;
        check_same(output.shim_is_silent()?, &launch.without_shim().run()?)?;
    }
    Ok(())
}

fn habits(stack: &'static Stack, seed: u32) -> Result {
    stack.needs("simulator")?;
    let launch = Launch::new(stack, program(stack, Compiler::Clang)?).arg("habits");
    let launch = launch.bar(Bar::Large).vram_mib(1024).shared_vram()?;
    let launch = launch.env("LIBOMPTARGET_HEAP_SIZE", "1048576");
    let launch = launch.env("SEED", seed.to_string());
    let control = launch.clone().without_shim().run()?;
    control.success()?.stdout_has("the other rank: y")?;
    control.stdout_has("same address: 1")?;
    check_same(launch.run()?.shim_is_silent()?, &control)
}

fn unnoticed_in(launch: Launch) -> Result {
    let mut control = launch.run()?;
    control.stdout += "preloaded\n";
    let output = launch.env("LD_PRELOAD", product::shim()?).run()?;
    output.status_is(7)?.stdout_has("Threads")?;
    assert_eq!(output.stderr, control.stderr);
    check_same(&output, &control)
}

const SETTINGS: [&str; 6] = [
    "OMPHIP_ADOPT",
    "OMPHIP_ASYNC",
    "OMPHIP_PARK_LIMIT",
    "OMPHIP_LOG",
    "OMPHIP_CHECK",
    "OMPHIP_ERROR_EXITCODE",
];

fn nonsense_is_told() -> Result {
    let long = "9".repeat(5000);
    let values = [
        b"banana".as_slice(),
        b"-1",
        b"%s%n",
        b"two\nlines",
        b"\xff\xfe",
        long.as_bytes(),
    ];
    for name in SETTINGS {
        for value in values {
            let launch = Launch::on_host("true").env("LD_PRELOAD", product::shim()?);
            let output = launch.env(name, OsStr::from_bytes(value)).run()?;
            output.success()?.stderr_has_once("\n")?;
            output.stderr_has(&format!("omphip: {name}="))?;
        }
    }
    Ok(())
}

/// The case needs adoption, and calls that wait.
fn nonsense_is_harmless(stack: &'static Stack) -> Result {
    let launch = Launch::new(stack, program(stack, Compiler::Clang)?);
    let launch = launch.arg("plain_calls_are_complete_on_return");
    let launch = SETTINGS
        .iter()
        .fold(launch, |launch, name| launch.env(name, "banana"));
    let output = launch.run()?;
    output.success()?;
    let messages = output.stderr.matches("omphip:").count();
    assert_eq!(messages, SETTINGS.len(), "{output}");
    Ok(())
}

/// The first case passes only when `Async` calls block, and the second names no block to HIP.
fn forgiven(stack: &'static Stack) -> Result {
    for case in [
        "async_calls_wait_when_told_to_block",
        "eager_adoption_waits_for_the_program_to_start_hip",
    ] {
        let output = Launch::new(stack, program(stack, Compiler::Clang)?)
            .arg(case)
            .env("OMPHIP_ASYNC", " Block\t")
            .env("OMPHIP_ADOPT", "EAGER ")
            .env("OMPHIP_LOG", " Info")
            .env("OMPHIP_PARK_LIMIT", "1 GiB")
            .env("OMPHIP_CHECK", "")
            .run()?;
        output.success()?.stderr_has("adopted")?;
        output.stderr_lacks("OMPHIP_")?;
    }
    Ok(())
}
