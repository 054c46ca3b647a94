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
                .env("OMPHIP_ADOTP", "eager");
            let output = launch.run()?;
            let words: Vec<_> = output.status_is(1)?.stdout.split_whitespace().collect();
            for text in [
                "small 1 0 gfx906",
                "0 hidden gfx906",
                "HIP_VISIBLE_DEVICES=1: hides and renumbers",
                "OMPHIP_ADOPT=off: omphip forwards",
                "OMPHIP_ADOTP=eager: omphip has no such setting",
                "On memory of OpenMP device 1",
                "hipMemset crash (segmentation fault) crash (segmentation fault)",
                "omphip does not work here",
            ] {
                assert!(words.join(" ").contains(text), "no {text:?} in {output}");
            }
            let output = launch.args(["--device", "0"]).run()?;
            output
                .status_is(125)?
                .stderr_has("HIP cannot see OpenMP device 0")?;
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
            "move -lomphip to the front",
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
    let output = without_gpu(stack)?.arg("./absent").run()?;
    output
        .status_is(127)?
        .stderr_has("./absent: no such file")?;
    Ok(())
}
