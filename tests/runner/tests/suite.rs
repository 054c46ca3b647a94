//! The whole suite: the cases declared in programs, then the scenarios.

use omphip_tests::Suite;

include!(concat!(env!("OUT_DIR"), "/scenarios.rs"));

fn main() -> std::process::ExitCode {
    let mut suite = Suite::default();
    suite.add_programs("tests/programs");
    suite.add_programs("fortran-tests");
    register_scenarios(&mut suite);
    suite.run()
}
