//! The options of `omphip run`. Each stands for a variable, and takes what the variable takes.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Command, ValueHint};
use omphip_common::settings::{ADOPT, ASYNC, LOG, PARK_LIMIT, Setting, ZERO_COPY};

#[derive(Args)]
pub struct Options {
    /// Report misuse of OpenMP and HIP memory, with source lines [OMPHIP_CHECK=1]
    #[arg(long)]
    pub check: bool,
    /// Exit with N after a finding, or if a process escaped the checker; implies --check
    /// [OMPHIP_ERROR_EXITCODE]
    #[arg(long, value_name = "N")]
    pub error_exitcode: Option<u8>,
    /// Let a possible race fail the run too [OMPHIP_STRICT=1]
    #[arg(long)]
    pub strict: bool,
    /// Leave out the findings that FILE lists, as lines of KIND:NAME [OMPHIP_SUPPRESSIONS]
    #[arg(long, value_name = "FILE")]
    pub suppressions: Option<PathBuf>,
    /// Leave out the last line of --check, which says what was covered [OMPHIP_QUIET=1]
    #[arg(long, short)]
    pub quiet: bool,
    /// Stop the job if it uses a GPU and omphip cannot work in it [OMPHIP_REQUIRE=1]
    #[arg(long)]
    pub require: bool,
    /// Write a JSON report for each process, with rank and pid added to FILE [OMPHIP_REPORT]
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write each process's calls to a file in FOLDER, for `report --format trace` [OMPHIP_TRACE]
    #[arg(long, value_name = "FOLDER")]
    pub trace: Option<PathBuf>,
    /// The size at which a process's trace stops, 64M by default [OMPHIP_TRACE_LIMIT]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub trace_limit: Option<usize>,
    /// When HIP learns of a block [OMPHIP_ADOPT]
    #[arg(long, value_name = "WHEN", value_parser = Choice(&ADOPT, "lazy eager off"))]
    pub adopt: Option<String>,
    /// When calls on OpenMP memory return, and what waits for them [OMPHIP_ASYNC]
    #[arg(long = "async", value_name = "MODE",
          value_parser = Choice(&ASYNC, "safe async block ordered native"))]
    pub async_mode: Option<String>,
    /// Whether HIP's fills and copies take an APU's zero-copy maps [OMPHIP_ZERO_COPY]
    #[arg(long, value_name = "SWITCH", value_parser = Choice(&ZERO_COPY, "on off"))]
    pub zero_copy: Option<String>,
    /// Most freed memory to keep for reuse, such as 512M [OMPHIP_PARK_LIMIT]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub park_limit: Option<usize>,
    /// Log what is seen, adopted and released, on standard error [OMPHIP_LOG]
    #[arg(long, value_name = "LEVEL",
          value_parser = Choice(&LOG, "off error warn info debug trace"))]
    pub log: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM",
          value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

fn size(text: &str) -> Result<usize, String> {
    (PARK_LIMIT.parse(text)).ok_or_else(|| format!("expected {}", PARK_LIMIT.expected))
}

/// Takes any text that the setting takes, so that a mistake stops the job before it starts. The
/// words are the values that help, errors and completion offer.
struct Choice<T: 'static>(&'static Setting<T>, &'static str);

impl<T> Clone for Choice<T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

impl<T> TypedValueParser for Choice<T> {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        option: Option<&Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        let Self(setting, words) = self;
        match value.to_str().filter(|text| setting.parse(text).is_some()) {
            Some(text) => Ok(text.to_owned()),
            // Clap's own parser words the error, and suggests the nearest value.
            None => PossibleValuesParser::new(words.split(' ')).parse_ref(command, option, value),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.1.split(' ').map(PossibleValue::new)))
    }
}
