//! Gives findings their source lines and applies the suppression file, in the same way for
//! `run --check` and for `report`.

mod symbols;

use std::collections::HashMap;
use std::path::Path;

use omphip_common::report::{Finding, Frame};
use omphip_common::suppressions::Suppressions;

use crate::failure::Failure;
use symbols::{Place, Symbols};

pub struct Resolver {
    symbols: Symbols,
    suppressions: Suppressions,
    /// Every rank has the same frames.
    resolved: HashMap<Frame, Vec<Place>>,
}

impl Resolver {
    pub fn new(suppression_file: Option<&Path>) -> Result<Self, Failure> {
        let suppressions = suppression_file.map(Suppressions::read).transpose();
        Ok(Self {
            symbols: Symbols::default(),
            resolved: HashMap::new(),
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
    fn places(&mut self, frame: &Frame) -> Vec<String> {
        self.resolve(frame)
            .into_iter()
            .map(Place::describe)
            .collect()
    }

    pub fn resolve(&mut self, frame: &Frame) -> Vec<Place> {
        if self.resolved.len() == 1 << 14 {
            self.resolved.clear();
        }
        (self
            .resolved
            .entry(frame.clone())
            .or_insert_with(|| self.symbols.resolve(frame)))
        .clone()
    }

    /// The innermost of those. The `pragma` of a construct stands for the line of its call.
    pub fn line_of(&mut self, frame: Option<&Frame>, pragma: Option<&str>) -> String {
        let place = frame.and_then(|frame| self.resolve(frame).into_iter().next());
        match (place, pragma) {
            (
                Some(Place {
                    function: Some(function),
                    ..
                }),
                Some(pragma),
            ) => format!("{function} ({pragma})"),
            (_, Some(pragma)) => pragma.into(),
            (place, None) => place.map_or_else(|| "unknown".into(), Place::describe),
        }
    }
}

pub fn demangled(finding: &Finding) -> Finding {
    let mut finding = finding.clone();
    for kernel in finding.facts.iter_mut().filter(|fact| fact.is_kernel()) {
        kernel.text = symbols::demangled(&kernel.text);
    }
    finding
}
