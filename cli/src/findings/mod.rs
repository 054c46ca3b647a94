//! Gives findings their source lines and applies the suppression file, in the same way for
//! `run --check` and for `report`.

mod symbols;

use std::path::Path;

use omphip_common::report::{Finding, Frame};
use omphip_common::suppressions::Suppressions;

use crate::failure::Failure;
use symbols::{Place, Symbols};

pub struct Resolver {
    symbols: Symbols,
    suppressions: Suppressions,
}

impl Resolver {
    pub fn new(suppression_file: Option<&Path>) -> Result<Self, Failure> {
        let suppressions = suppression_file.map(Suppressions::read).transpose();
        Ok(Self {
            symbols: Symbols::default(),
            suppressions: suppressions.map_err(Failure::own)?.unwrap_or_default(),
        })
    }

    pub fn is_suppressed(&mut self, finding: &Finding) -> bool {
        self.suppressions.cover(&demangled(finding), |frame| {
            let places = self.symbols.resolve(frame).into_iter();
            places.filter_map(|place| place.function).collect()
        })
    }

    pub fn lines(&mut self, finding: &Finding) -> Vec<String> {
        demangled(finding).lines(|frame| self.places(frame))
    }

    /// `function (file:line)` for a frame, innermost first where functions were inlined.
    pub fn places(&mut self, frame: &Frame) -> Vec<String> {
        let places = self.symbols.resolve(frame).into_iter();
        places.map(Place::describe).collect()
    }
}

fn demangled(finding: &Finding) -> Finding {
    let mut finding = finding.clone();
    for kernel in finding.facts.iter_mut().filter(|fact| fact.is_kernel()) {
        kernel.text = symbols::demangled(&kernel.text);
    }
    finding
}
