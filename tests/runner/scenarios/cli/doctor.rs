//! `omphip doctor`, on the real ROCm of each stack.

use omphip_tests::{Bar, Build, Compiler, Launch, Result, Stack, Stop, Suite, product, simulated};
use serde_json::{Value, json};

const MIXED: &str = "tests/programs/checker/mistakes.c";
const NOTHING: &str = "tests/programs/checker/nothing.c";

pub fn register(suite: &mut Suite) {
    suite.on_stacks("doctor_finds_that_omphip_is_needed", "", |stack| {
        // A site may preload the library for everyone; the first column must still be without.
        let launch = Launch::new(stack, product::cli()?).args(["doctor", "--json"]);
        // The older stacks keep the small BAR, on which the first column crashes.
        let large_bar = simulated() && !stack.name.starts_with("hip5");
        let launch = if large_bar {
            launch.bar(Bar::Large)
        } else {
            launch
        };
        let output = launch.env("OMPHIP_CHECK", "1").run()?;
        let found: Value = serde_json::from_str(&output.success()?.stdout)?;
        assert_eq!(found["verdict"], "needed");
        let version = found["rocm"]["hip_version"].as_str().unwrap();
        assert!(
            version.starts_with(stack.setting("HIP_VERSION")),
            "{version}"
        );
        assert!(found["gpus"][0]["large_bar"] == large_bar || !simulated());
        let calls = found["calls"].as_array().unwrap();
        assert_eq!(calls.len(), 9);
        assert!(
            calls.iter().all(|call| call["with"]["result"] == "ok"),
            "{output}"
        );
        let range = calls.iter().find(|call| call["name"] == "address-range");
        assert_ne!(range.unwrap()["without"]["result"], "ok");
        Ok(())
    });

    suite.on_one_stack(
        "doctor_explains_a_machine_where_omphip_is_off",
        "hip6.4",
        |stack| {
            let launch = doctor(stack)?
                .gpus(2)
                .bar(Bar::Small)
                .env("HIP_VISIBLE_DEVICES", "1");
            let launch = launch
                .env("OMPHIP_ADOPT", "off")
                .env("OMPHIP_PARK_LIMIT", "lots")
                .env("OMPHIP_ADOTP", "eager");
            let output = launch.run()?;
            let words: Vec<_> = output.status_is(1)?.stdout.split_whitespace().collect();
            for text in [
                "small 1 0 gfx906",
                "0 hidden gfx906",
                "HIP_VISIBLE_DEVICES=1: hides and renumbers",
                "OMPHIP_ADOPT=off: omphip forwards",
                "OMPHIP_ADOTP=eager: omphip has no such setting",
                "OMPHIP_PARK_LIMIT=lots: this value is not understood; set it to a size",
                "Not tried: A program of yours.",
                "On memory of GPU 1",
                "hipMemset crash (segmentation fault) crash (segmentation fault)",
                "omphip does not work here",
            ] {
                assert!(words.join(" ").contains(text), "no {text:?} in {output}");
            }
            let output = launch.args(["--device", "0"]).run()?;
            output.status_is(125)?.stderr_has("HIP cannot see GPU 0")?;
            Ok(())
        },
    );

    suite.on_one_stack("doctor_gives_up_on_a_child_that_hangs", "", |stack| {
        let hang = Build::new("tests/programs/checker/hangs_in_children.c").shared();
        let launch = doctor(stack)?.preload_before(hang.on(stack)?);
        let output = launch.args(["--timeout", "1"]).run()?;
        output.status_is(1)?.stdout_has("hang (killed after 1 s)")?;
        Ok(())
    });

    suite.on_one_stack("doctor_says_in_a_line_that_there_is_no_gpu", "", |stack| {
        let output = without_gpu(stack)?.run()?;
        output.status_is(1)?.stdout_has("No AMD GPU: ")?;
        assert_eq!(output.stdout.lines().count(), 1);
        Ok(())
    });

    suite.test("doctor_says_in_a_line_that_there_is_no_rocm", || {
        let output = super::omphip(&["doctor"])?.run()?;
        if output.stdout.contains("No AMD GPU") || output.stdout.contains("OpenMP device") {
            return Err(Stop::skipped("the host has a ROCm"));
        }
        output
            .status_is(1)?
            .stdout_has("No ROCm: libamdhip64.so is not")?;
        assert_eq!(output.stdout.lines().count(), 1);
        Ok(())
    });

    suite.on_one_stack("doctor_examines_programs", "gcc", examines_programs);
    suite.test(
        "doctor_knows_the_manuals_variables",
        knows_documented_variables,
    );
    suite.on_one_stack(
        "a_cray_program_gets_zero_copy_maps_and_no_other_claim",
        "hip7.2",
        cray_program,
    );
    suite.on_one_stack(
        "doctor_asks_openmp_for_its_numbers",
        "hip7.2",
        openmp_numbers,
    );
    suite.on_one_stack("doctor_tries_zero_copy_maps", "hip7.2", zero_copy_maps);
    suite.on_one_stack("doctor_asks_ucx_for_an_mpi_program", "hip6.4", mpi_program);
}

fn diagnosis(launch: Launch, status: i32) -> Result<Value> {
    let output = launch.arg("--json").run()?;
    Ok(serde_json::from_str(&output.status_is(status)?.stdout)?)
}

fn knows_documented_variables() -> Result {
    let grep = |paths: &[&str]| -> Result<String> {
        let grep = Launch::on_host("grep").args(["-rohE", "OMPHIP_[A-Z_]*[A-Z]\\b"]);
        Ok(grep.args(paths).run()?.success()?.stdout.clone())
    };
    let (documented, constants) = (grep(&["README.md", "docs"])?, grep(&["c-headers"])?);
    let is_variable = |name: &&str| !constants.lines().any(|constant| constant == *name);
    let mut launch = super::omphip(&["doctor", "--json"])?;
    for name in documented.lines().filter(is_variable) {
        launch = launch.env(name, "");
    }
    let launch = launch.env("OMPHIP_ASYNC", "block").env("HSA_XNACK", "1");
    let found: Value = serde_json::from_str(&launch.run()?.stdout)?;
    let settings = found["settings"].as_array().unwrap();
    assert!(settings.len() > 10);
    for setting in settings {
        assert_eq!(setting["warning"], Value::Null, "{setting}");
    }
    Ok(())
}

/// Cray's compiler is not to be had, and `doctor` knows its runtime only by the library's name.
fn cray_program(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let runtime = folder.path().join("libcrayacc_amdgpu.so");
    let stand_in = Build::new("tests/programs/checker/dormant_profiler.c").shared();
    std::fs::copy(stand_in.on(stack)?, &runtime)?;
    let launch = doctor(stack)?.preload_after(&runtime);
    let found = diagnosis(launch.arg(Build::new(MIXED).on(stack)?), 1)?;
    assert_eq!(found["program"]["openmp"], "Cray");
    assert_eq!(found["verdict"], "unknown");
    let explanation = found["explanation"].as_str().unwrap();
    assert!(
        explanation.contains("serves only an APU's zero-copy maps"),
        "{found}"
    );
    assert!(!explanation.contains("it works"), "{found}");
    assert_eq!(found["program"]["profiler"], json!(runtime));
    assert!(found["not_tried"].to_string().contains("profiler"));

    let on_an_apu = doctor(stack)?.bar(Bar::Apu).preload_after(&runtime);
    let found = diagnosis(on_an_apu.arg(Build::new(MIXED).on(stack)?), 0)?;
    assert_eq!(found["verdict"], "needed", "{found}");
    assert!(found["explanation"].to_string().contains("zero-copy maps"));

    let filler = Build::new("tests/programs/checker/fills_the_heap.c").on(stack)?;
    let filler = Launch::new(stack, filler).bar(Bar::Apu);
    filler.run()?.status_is(1)?;
    let filler = filler.preload_after(&runtime);
    filler.clone().without_shim().run()?.status_is(1)?;
    filler.run()?.success()?.shim_is_silent()?;
    Ok(())
}

/// With a host image in the program, LLVM numbers the host's devices before the GPUs.
fn openmp_numbers(stack: &'static Stack) -> Result {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("gpu_numbers");
    let flags =
        ["CLANG_OFFLOAD_FLAGS", "CLANG_LINK_FLAGS", "HIP_LIBS"].map(|key| stack.setting(key));
    let flags = flags
        .join(" ")
        .replace("--offload-arch", "-Xopenmp-target=amdgcn-amd-amdhsa -march");
    Launch::tool(stack, stack.setting("CLANG"))
        .args([
            "-O2",
            "-fopenmp-targets=x86_64-pc-linux-gnu,amdgcn-amd-amdhsa",
        ])
        .args(flags.split_whitespace())
        .args(["tests/programs/checker/gpu_numbers.c", "-o"])
        .arg(&program)
        .run()?
        .success()?;
    let output = Launch::new(stack, &program).gpus(2).run()?;
    let wanted = output.success()?.stdout.clone();
    assert_ne!(wanted, "0 1 ");

    let found = diagnosis(doctor(stack)?.gpus(2).arg(program), 0)?;
    let gpus = found["gpus"].as_array().unwrap().iter();
    let numbers: String = gpus
        .map(|gpu| format!("{} ", gpu["openmp_device"]))
        .collect();
    assert_eq!(numbers, wanted, "{found}");
    assert_eq!(found["tried_on_device"], found["gpus"][0]["openmp_device"]);
    assert_eq!(found["verdict"], "needed");
    Ok(())
}

fn doctor(stack: &'static Stack) -> Result<Launch> {
    Ok(Launch::new(stack, product::cli()?)
        .with_linked_shim()
        .arg("doctor"))
}

fn without_gpu(stack: &'static Stack) -> Result<Launch> {
    let launch = Launch::tool(stack, product::cli()?).arg("doctor");
    Ok(launch.env("ROCR_VISIBLE_DEVICES", "-1"))
}

fn examines_programs(stack: &'static Stack) -> Result {
    let shim = product::shim()?;
    let folder = shim.parent().unwrap().display();
    let linked_last = [
        "-Wl,--no-as-needed".into(),
        "-lamdhip64".into(),
        format!("-L{folder}"),
        format!("-Wl,-rpath,{folder}"),
        "-lomphip".into(),
    ];
    let mixed = || Build::new(MIXED);
    let llvm = json!("LLVM, with offload");
    for (build, openmp, takes_hold, explanation) in [
        (mixed(), llvm.clone(), json!(true), "under `omphip run`"),
        (
            mixed().compiler(Compiler::Gcc),
            json!("GCC, with offload"),
            json!(true),
            "under",
        ),
        (
            mixed().link(linked_last),
            llvm,
            json!(true),
            "needs no preload",
        ),
        (
            Build::new(NOTHING),
            Value::Null,
            Value::Null,
            "links no OpenMP offload code",
        ),
        (
            Build::new(NOTHING).link(["-static"]),
            Value::Null,
            json!(false),
            "statically linked",
        ),
    ] {
        let output = without_gpu(stack)?
            .arg("--json")
            .arg(build.on(stack)?)
            .run()?;
        let program = &serde_json::from_str::<Value>(&output.stdout)?["program"];
        assert_eq!(
            [&program["openmp"], &program["takes_hold"]],
            [&openmp, &takes_hold],
            "{output}"
        );
        assert_eq!(program["hip_library"].is_string(), !openmp.is_null());
        output.stdout_has(explanation)?;
    }
    let sanitized = Build::new(NOTHING)
        .compiler(Compiler::Gcc)
        .flags(["-fsanitize=address"]);
    let sanitized = sanitized.link(["-fsanitize=address"]).on(stack)?;
    let output = without_gpu(stack)?.arg(sanitized).run()?;
    output.stdout_has("Sanitizer   AddressSanitizer")?;
    let output = without_gpu(stack)?.arg("./absent").run()?;
    output
        .status_is(127)?
        .stderr_has("./absent: no such file")?;
    Ok(())
}

fn zero_copy_maps(stack: &'static Stack) -> Result {
    let launch = doctor(stack)?.bar(Bar::Apu).env("OMPHIP_ZERO_COPY", "off");
    (launch.run()?.status_is(1)?)
        .stdout_has("(APU, XNACK on)")?
        .stdout_has("OMPHIP_ZERO_COPY is off")?
        .stdout_has("omphip does not work on this node's zero-copy maps")?;

    let found = diagnosis(doctor(stack)?.bar(Bar::Apu), 0)?;
    let calls = found["zero_copy_calls"].as_array().unwrap();
    assert_eq!(calls[0]["without"]["result"], "hipErrorInvalidValue");
    assert!(
        calls.iter().all(|call| call["with"]["result"] == "ok"),
        "{found}"
    );
    Ok(())
}

fn mpi_program(stack: &'static Stack) -> Result {
    stack.needs("mpi")?;
    let program = Build::new(MIXED).link(["-Wl,--no-as-needed", stack.setting("MPI_LIBS")]);
    let found = diagnosis(doctor(stack)?.arg(program.on(stack)?), 0)?;
    let ucx = &found["calls"][9];
    assert_eq!(ucx["without"]["result"], "taken for host memory", "{found}");
    assert_eq!(ucx["with"]["result"], "ok", "{found}");
    assert!(
        found["not_tried"]
            .to_string()
            .contains("Messages between ranks")
    );
    assert!(!found["explanation"].to_string().contains("it works"));

    let without_hip = Build::new("tests/programs/checker/only_a_region.c");
    let without_hip = without_hip.link(["-Wl,--no-as-needed", stack.setting("MPI_LIBS")]);
    let found = diagnosis(doctor(stack)?.arg(without_hip.on(stack)?), 0)?;
    assert_eq!(found["verdict"], "needed", "{found}");
    assert!(found["explanation"].to_string().contains("GPU-aware MPI"));
    Ok(())
}
