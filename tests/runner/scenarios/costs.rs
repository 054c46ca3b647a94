//! The targets of `make bench` that are counts, and so the same on every machine.

use std::collections::BTreeMap;
use std::path::Path;

use omphip_tests::{Bar, Build, Launch, Result, Stack, Suite, product};

pub fn register(suite: &mut Suite) {
    // `ulimit -v` and `mlockall` count addresses, used or not.
    suite.test("a_process_without_a_gpu_gets_no_tables", || {
        let kib_with = |preload: &Path| -> Result<usize> {
            let launch = Launch::on_host("grep").args(["VmSize", "/proc/self/status"]);
            let output = launch.env("LD_PRELOAD", preload).run()?;
            output.success()?;
            Ok(output
                .stdout
                .trim_matches(|c: char| !c.is_ascii_digit())
                .parse()?)
        };
        let more = kib_with(&product::shim()?)? - kib_with("".as_ref())?;
        assert!((500..3000).contains(&more), "{more} KiB");
        Ok(())
    });

    suite.on_stacks("the_gpu_works_as_on_native_memory", "", |stack| {
        let [native, omphip, stock] = counts(stack, "transfers")?;
        // Packets and bytes, for four operations in three sizes.
        assert_eq!(native.len(), 24);
        for (measure, count) in &native {
            // A call that waits may take one more packet.
            let more = omphip[measure].parse::<f64>()? - count.parse::<f64>()?;
            let most = if measure.starts_with("packets") {
                1.0
            } else {
                0.0
            };
            assert!((0.0..=most).contains(&more), "{measure}: {more} more");
        }
        assert_ne!(stock, native);
        Ok(())
    });

    suite.on_stacks("blocking_calls_take_no_more_packets", "", |stack| {
        let [native, omphip, _] = counts(stack, "blocking_packets")?;
        // Eight calls in two sizes.
        assert_eq!(native.len(), 16);
        assert_eq!(omphip, native);
        Ok(())
    });

    suite.on_stacks(
        "a_destroyed_graph_leaves_nothing",
        "hip5.2|hip7.2",
        |stack| {
            stack.needs("simulator")?;
            let program = Build::new("tests/programs/calls/host_nodes.cpp").on(stack)?;
            let bar = if stack.name == "hip5.2" {
                Bar::Large
            } else {
                Bar::Apu
            };
            let reports = tempfile::tempdir()?;
            let launch = Launch::new(stack, program)
                .arg("graphs_come_and_go")
                .bar(bar);
            let launch = launch
                .env("OMPHIP_LOG", "debug")
                .env("OMPHIP_REPORT", reports.path());
            let heap_after = |rounds: &str| {
                let output = launch.clone().env("ROUNDS", rounds).run()?;
                output.success()?.shims_heap_bytes()
            };
            let more = heap_after("1100")? - heap_after("100")?;
            // A round makes four nodes, of about a hundred bytes each.
            assert!(more < 20_000.0, "{more} bytes");
            Ok(())
        },
    );
}

/// What a case of the benchmark counts on `hipMalloc` memory, with omphip and without it.
fn counts(stack: &'static Stack, case: &str) -> Result<[BTreeMap<String, String>; 3]> {
    stack.needs("simulator")?;
    let program = Build::new("tests/bench/bench.cpp").on(stack)?;
    let launch = Launch::new(stack, program).arg(case).bar(Bar::Large);
    let output = launch.env("ONLY_SMALL", "1").run()?;
    output.success()?;
    Ok(["native", "omphip", "stock"].map(|wanted| {
        let samples = output.stdout.lines().filter_map(|line| {
            let (measure, rest) = line.split_once('\t')?;
            let (series, count) = rest.split_once('\t')?;
            (series == wanted).then(|| (measure.into(), count.into()))
        });
        samples.collect()
    }))
}
