//! The command line. Help, the manual page and the completion scripts all come from here.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum, ValueHint, value_parser};

use crate::doctor::child::Task;

/// Make the GPU memory of OpenMP offload first-class HIP memory
///
/// OpenMP runtimes allocate GPU memory without HIP's knowledge, so HIP refuses such pointers,
/// copies them with the CPU or answers falsely about them. omphip preloads a library that gives
/// HIP its own record of each block. Start with `omphip doctor`.
#[derive(Parser)]
#[command(name = "omphip", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Subcommand,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Run a program with omphip preloaded
    ///
    /// Put it after srun or mpirun. Each option sets the variable named in brackets, which does
    /// the same for a program that preloads or links the library itself. The exit status is the
    /// program's, or 125 if omphip failed, 126 if the program cannot be run, and 127 if it was not
    /// found.
    Run(RunOptions),
    /// Find out whether this machine needs omphip, and whether it works here
    ///
    /// Shows the ROCm that would be loaded, the GPUs and the settings that get in the way. Then
    /// runs HIP calls on memory allocated as OpenMP allocates it, without and with omphip. The
    /// exit status is 0 if omphip works here, and 1 otherwise.
    Doctor(DoctorOptions),
    /// Merge the reports of a job into one table, with the source lines of its findings
    ///
    /// A file that cannot be read is named with the cause, the others are still merged, and the
    /// exit status is 1.
    Report(ReportOptions),
    /// Print the manual page or a completion script
    #[command(hide = true)]
    Generate { what: Generated },
    /// One step of `doctor`, in a process that may crash
    #[command(hide = true, subcommand)]
    DoctorChild(Task),
}

#[derive(Args)]
pub struct RunOptions {
    /// Report misuse of OpenMP and HIP memory, with source lines [OMPHIP_CHECK=1]
    #[arg(long)]
    pub check: bool,
    /// Exit with N if there was a finding; implies --check [OMPHIP_ERROR_EXITCODE]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    pub error_exitcode: Option<u8>,
    /// Write a JSON report for each process, with rank and pid added to FILE [OMPHIP_REPORT]
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// When HIP learns of a block: at its first use, at allocation, or never [OMPHIP_ADOPT]
    #[arg(long, value_name = "WHEN", value_parser = ["lazy", "eager", "off"], ignore_case = true)]
    pub adopt: Option<String>,
    /// Whether Async calls on OpenMP memory return at once or wait [OMPHIP_ASYNC]
    #[arg(long = "async", value_name = "MODE", value_parser = ["async", "block"], ignore_case = true)]
    pub async_mode: Option<String>,
    /// Most freed memory to keep for reuse, such as 512M [OMPHIP_PARK_LIMIT]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub park_limit: Option<String>,
    /// Log what is seen, adopted and released, on standard error [OMPHIP_LOG]
    #[arg(long, value_name = "LEVEL", ignore_case = true,
          value_parser = ["off", "error", "warn", "info", "debug", "trace"])]
    pub log: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM",
          value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct DoctorOptions {
    /// Print JSON, to attach to a bug report
    #[arg(long)]
    pub json: bool,
    /// The OpenMP device to try the calls on [default: the first that HIP sees]
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,
    /// How long each child process may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60,
          value_parser = value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// Also tell which runtimes this program uses, and try its ROCm; it is not run
    #[arg(value_hint = ValueHint::ExecutablePath)]
    pub program: Option<OsString>,
}

#[derive(Args)]
pub struct ReportOptions {
    /// Exit with N if the reports hold a finding
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    pub error_exitcode: Option<u8>,
    /// Reports, folders of reports, or the name that was given to `run --report`
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}

/// Checks a size here, so that a mistake stops the job before it starts, and gives it in bytes.
fn size(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_uppercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = text[number.len()..]
        .trim_end_matches("IB")
        .trim_end_matches('B');
    let power = ["", "K", "M", "G", "T"].iter().position(|&u| u == unit);
    (number.trim().parse::<f64>().ok().zip(power))
        .map(|(number, power)| number * 1024f64.powi(power as i32))
        .filter(|bytes| (0.0..u64::MAX as f64).contains(bytes))
        .map(|bytes| (bytes as u64).to_string())
        .ok_or("expected a number of bytes, such as 0, 4096, 512M or 1.5G")
}
