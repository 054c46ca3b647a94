//! The command line. Help, the manual page and the completion scripts all come from here.

use clap::{Parser, ValueEnum};

use crate::{doctor, report, run};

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
    /// program's. It is 125 if omphip failed, or could not work in the program under --check or
    /// --require; 126 if the program cannot be run; and 127 if it was not found.
    Run(run::Options),
    /// Find out whether this machine needs omphip, and whether it works here
    ///
    /// Shows the ROCm that would be loaded, the GPUs and the settings that get in the way. Then
    /// runs HIP calls on memory allocated as OpenMP allocates it, without and with omphip, and
    /// says what it could not try. The exit status is 0 if the calls work with omphip and nothing
    /// keeps it out of the program, and 1 otherwise.
    Doctor(doctor::Options),
    /// Merge the reports of a job: what omphip did, where the time went, and the findings
    ///
    /// A file that cannot be read is named with the cause, the others are still merged, and the
    /// exit status is 1.
    Report(report::Options),
    /// Print the manual page or a completion script
    #[command(hide = true)]
    Generate { what: Generated },
    /// One step of `doctor`, given as JSON, in a process that may crash
    #[command(hide = true)]
    DoctorChild { task: String },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}
