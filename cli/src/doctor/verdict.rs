//! Draws the conclusion: first about the node from the calls, and then about the user's program.

use super::diagnosis::{Conclusion, Diagnosis, Trial, Verdict};
use super::linkage::Linkage;
use crate::rocm::Probe;

pub fn conclude(diagnosis: &Diagnosis) -> Conclusion {
    let count = Count::of(diagnosis.calls.iter().chain(&diagnosis.zero_copy_calls));
    let Count {
        total,
        fail_without,
        fail_with,
    } = count;
    if total == 0 {
        let explanation = "HIP does not work here: every call fails on hipMalloc memory too.";
        return (Verdict::NotWorking, explanation.into());
    }
    if fail_with > 0 {
        let scope = match Count::of(diagnosis.calls.iter()).fail_with {
            0 => "on this node's zero-copy maps",
            _ => "here",
        };
        let explanation = format!(
            "omphip does not work {scope}: {fail_with} of {total} calls fail with it. If nothing \
             above explains that, report it with the output of `omphip doctor --json`."
        );
        return (Verdict::NotWorking, explanation);
    }
    let results = format!("{fail_without} of {total} calls fail without it, none with it");
    let is_ucx_helped =
        |trial: &Trial| trial.name == Probe::Ucx && trial.is_fair() && !trial.without.passed();
    match (&diagnosis.program, fail_without) {
        (Some(program), _) if program.takes_hold.is_none() && program.offload.is_some() && diagnosis.calls.iter().any(is_ucx_helped) => (
            Verdict::Needed,
            format!("You need omphip for GPU-aware MPI: without it, UCX does not know OpenMP's memory. {results}."),
        ),
        (Some(program), _) if program.has_unknown_runtime && Count::of(diagnosis.zero_copy_calls.iter()).fail_without > 0 => (
            Verdict::Needed,
            "You need omphip for fills and copies on zero-copy maps, and it works there. It does nothing for the \
             other memory of Cray's runtime, which probably comes from HIP.".into(),
        ),
        (Some(program), _) if program.takes_hold != Some(true) => of_program(program, &results),
        (_, 0) => (
            Verdict::NotNeeded,
            format!("This ROCm passes all {total} calls without omphip, and with it."),
        ),
        (None, _) => (
            Verdict::Needed,
            format!(
                "With LLVM's or GCC's OpenMP, this node needs omphip, and it works: {results}."
            ),
        ),
        (Some(program), _) if program.mpi_library.is_some() => (
            Verdict::Needed,
            format!("You need omphip: {results}. MPI's transfers were not tried."),
        ),
        (Some(_), _) => (
            Verdict::Needed,
            format!("You need omphip, and it works: {results}."),
        ),
    }
}

/// For a program in which omphip does not, or may not, take hold.
fn of_program(program: &Linkage, results: &str) -> Conclusion {
    let node = format!("On memory like that of LLVM's or GCC's OpenMP, {results}.");
    let cause = &program.explanation;
    match program.takes_hold {
        Some(false) => (
            Verdict::NotWorking,
            format!("omphip cannot work in this program: {cause}. {node}"),
        ),
        _ => (
            Verdict::Unknown,
            format!("Whether omphip helps this program is not known: {cause}. {node}"),
        ),
    }
}

struct Count {
    total: usize,
    fail_without: usize,
    fail_with: usize,
}

impl Count {
    fn of<'a>(trials: impl Iterator<Item = &'a Trial>) -> Self {
        let fair: Vec<_> = trials.filter(|trial| trial.is_fair()).collect();
        Self {
            total: fair.len(),
            fail_without: fair.iter().filter(|t| !t.without.passed()).count(),
            fail_with: fair.iter().filter(|t| !t.with.passed()).count(),
        }
    }
}
