//! What the benchmark programs print, gathered by measure and series.

use omphip_tests::{Launch, Result, Stop};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Samples {
    /// In the order in which they first appeared.
    measures: Vec<String>,
    values: BTreeMap<(String, String), Vec<f64>>,
}

impl Samples {
    pub fn of(launch: &Launch) -> Result<Self> {
        let mut samples = Self::default();
        samples.run(launch, "")?;
        Ok(samples)
    }

    /// Runs a program. What it calls "this run" goes into the series `name`.
    pub fn run(&mut self, launch: &Launch, name: &str) -> Result {
        let output = launch.run()?;
        output.success()?;
        for line in output.stdout.lines() {
            let &[measure, series, value] = &line.split('\t').collect::<Vec<_>>()[..] else {
                return Err(Stop::failed(format!("not a sample: {line}")));
            };
            let series = if series == "this run" { name } else { series };
            self.add(measure, series, value.parse()?);
        }
        Ok(())
    }

    pub fn add(&mut self, measure: &str, series: &str, value: f64) {
        if !self.measures.iter().any(|known| known == measure) {
            self.measures.push(measure.into());
        }
        let key = (measure.into(), series.into());
        self.values.entry(key).or_default().push(value);
    }

    pub fn measures(&self) -> impl Iterator<Item = &str> {
        self.measures.iter().map(String::as_str)
    }

    pub fn has_series(&self, series: &str) -> bool {
        self.values.keys().any(|(_, known)| known == series)
    }

    pub fn median(&self, measure: &str, series: &str) -> Option<f64> {
        median(self.series(measure, series)?.iter().copied())
    }

    /// The median of the rounds' own ratios, which the machine's drift between rounds leaves alone.
    pub fn ratio(&self, measure: &str, series: &str, base: &str) -> Option<f64> {
        let rounds = (self.series(measure, series)?.iter()).zip(self.series(measure, base)?);
        median(rounds.map(|(value, base)| value / base))
    }

    fn series(&self, measure: &str, series: &str) -> Option<&Vec<f64>> {
        self.values.get(&(measure.into(), series.into()))
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
