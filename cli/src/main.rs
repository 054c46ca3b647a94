//! The `omphip` command: runs a program under the library, examines a machine, and reads reports.

// The modules stand in layers, top first, and each imports only from those below it. Only `os`
// and `rocm`, which call C, may be unsafe.
#![deny(unsafe_code)]

#[forbid(unsafe_code)]
mod manual;

#[forbid(unsafe_code)]
mod arguments;

#[forbid(unsafe_code)]
mod doctor;
#[forbid(unsafe_code)]
mod report;
#[forbid(unsafe_code)]
mod run;

#[forbid(unsafe_code)]
mod findings;
#[forbid(unsafe_code)]
mod preload;

#[forbid(unsafe_code)]
mod program;

#[forbid(unsafe_code)]
mod elf;
#[allow(unsafe_code)]
mod os;
#[allow(unsafe_code)]
mod rocm;

#[forbid(unsafe_code)]
mod text;

#[forbid(unsafe_code)]
mod failure;

use std::process::ExitCode;

use clap::Parser;
use omphip_common::settings::LOG;

use arguments::{Arguments, Subcommand};

fn main() -> ExitCode {
    let subcommand = Arguments::parse().subcommand;
    let level_by_option = match &subcommand {
        Subcommand::Run(options) => options.log.as_deref().and_then(|level| LOG.parse(level)),
        _ => None,
    };
    if let Some(level) = level_by_option.or_else(|| LOG.read().ok()?) {
        text::start_log(level);
    }
    let outcome = match subcommand {
        Subcommand::Run(options) => run::run(&options),
        Subcommand::Doctor(options) => doctor::run(&options),
        Subcommand::Report(options) => report::run(&options),
        Subcommand::Generate { what } => manual::generate(what),
        Subcommand::DoctorChild { task } => doctor::run_in_child(&task),
    };
    outcome.unwrap_or_else(|failure| {
        text::warn(&failure.message);
        ExitCode::from(failure.status)
    })
}
