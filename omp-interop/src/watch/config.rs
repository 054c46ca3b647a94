//! The variables that turn the checker and the report on.

use crate::settings;
use std::env;
use std::path::{self, PathBuf};

/// Where launchers put a process's rank. Slurm's is last: under `mpirun` it numbers the daemons.
const RANK_VARIABLES: [&str; 8] = [
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "ALPS_APP_PE",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];

pub struct Config {
    pub check: bool,
    pub error_exitcode: Option<u8>,
    /// Where `omphip run --check` listens for findings.
    pub socket: Option<String>,
    pub report: Option<PathBuf>,
    pub rank: Option<u64>,
}

impl Config {
    /// `None` when there is nothing to watch.
    pub fn read() -> Option<Self> {
        let status = |text: &str| text.parse::<u8>().ok();
        let error_exitcode = settings::read("OMPHIP_ERROR_EXITCODE", "0 to 255", status);
        let error_exitcode = error_exitcode.filter(|&status| status != 0);
        let check = settings::read("OMPHIP_CHECK", "1 or 0", switch);
        let check = check.unwrap_or(error_exitcode.is_some());
        // Made absolute now, because the program may change its folder. Empty gives an error.
        let report = env::var_os("OMPHIP_REPORT").and_then(|file| path::absolute(file).ok());
        let rank = |name: &&str| env::var(name).ok()?.trim().parse().ok();
        (check || report.is_some()).then(|| Self {
            check,
            error_exitcode,
            socket: env::var("OMPHIP_CHECK_SOCKET").ok(),
            report,
            rank: RANK_VARIABLES.iter().find_map(rank),
        })
    }
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "yes" | "true" => Some(true),
        "0" | "off" | "no" | "false" => Some(false),
        _ => None,
    }
}
