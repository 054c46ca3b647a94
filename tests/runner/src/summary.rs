//! The table that closes a run of the suite.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::cost::Cost;
use crate::{Result, Stop};

#[derive(Clone, Copy, Default)]
struct Counts {
    passed: u32,
    failed: u32,
    skipped: u32,
}

#[derive(Default)]
struct Group {
    by_stack: BTreeMap<String, Counts>,
    cost: Cost,
}

#[derive(Default)]
pub struct Summary {
    groups: BTreeMap<String, Group>,
    total: Counts,
    skips: BTreeMap<String, u32>,
}

impl Summary {
    pub fn record(&mut self, group: &str, stack: &str, result: &Result, cost: Cost) {
        let group = self.groups.entry(group.to_owned()).or_default();
        group.cost += cost;
        for counts in [
            group.by_stack.entry(stack.to_owned()).or_default(),
            &mut self.total,
        ] {
            match result {
                Ok(()) => counts.passed += 1,
                Err(Stop::Failed(_)) => counts.failed += 1,
                Err(Stop::Skipped(_)) => counts.skipped += 1,
            }
        }
        if let Err(Stop::Skipped(cause)) = result {
            *self.skips.entry(cause.clone()).or_default() += 1;
        }
    }

    fn write_table(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let stacks: BTreeSet<_> = self
            .groups
            .values()
            .flat_map(|group| group.by_stack.keys())
            .collect();
        let mut row = |name: &str, cells: Vec<String>, costs: [String; 2]| {
            let cells: String = cells
                .iter()
                .fold(String::new(), |line, cell| format!("{line}{cell:>12}"));
            writeln!(
                formatter,
                "{name:<22}{cells}{:>14}{:>12}",
                costs[0], costs[1]
            )
        };
        let seconds =
            |cost: Cost| [cost.build, cost.run].map(|time| format!("{:.0}", time.as_secs_f64()));

        row(
            "passed/failed/skipped",
            stacks.iter().map(ToString::to_string).collect(),
            ["build CPU s", "run CPU s"].map(String::from),
        )?;
        let mut total = Cost::default();
        for (name, group) in &self.groups {
            let cell = |stack: &&String| match group.by_stack.get(*stack) {
                Some(Counts {
                    passed,
                    failed,
                    skipped,
                }) => format!("{passed}/{failed}/{skipped}"),
                None => "-".to_owned(),
            };
            row(name, stacks.iter().map(cell).collect(), seconds(group.cost))?;
            total += group.cost;
        }
        row("all", vec![String::new(); stacks.len()], seconds(total))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.write_table(formatter)?;
        writeln!(formatter)?;
        for (cause, count) in &self.skips {
            writeln!(formatter, "{count:>5} skipped: {cause}")?;
        }
        let Counts {
            passed,
            failed,
            skipped,
        } = self.total;
        write!(
            formatter,
            "{passed} passed, {failed} failed, {skipped} skipped"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_results_and_the_causes_of_skips() {
        let mut summary = Summary::default();
        let skip = || Err(Stop::skipped("no hipBLAS"));
        for result in [Ok(()), skip(), skip(), Err(Stop::failed("wrong"))] {
            summary.record("blas", "hip5.2", &result, Cost::default());
        }
        let text = summary.to_string();
        assert!(text.contains(" 1/1/2 "), "{text}");
        assert!(
            text.ends_with("2 skipped: no hipBLAS\n1 passed, 1 failed, 2 skipped"),
            "{text}"
        );
    }
}
