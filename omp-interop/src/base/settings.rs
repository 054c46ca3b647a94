//! The values of the `OMPHIP_*` variables, read once at start-up.

use super::messages::{self, say};
use super::published::Published;
use omphip_common::settings::{self as variables, Setting};
use std::path::PathBuf;

pub use omphip_common::settings::{Adopt, Async};

#[derive(Debug, Default)]
pub struct Settings {
    pub adopt: Adopt,
    pub async_mode: Async,
    /// Bytes that may be parked on each GPU and on the host, where the user has chosen.
    pub park_limit: Option<usize>,
    pub zero_copy: bool,
    pub check: bool,
    pub error_exitcode: Option<u8>,
    /// The process must end if the shim cannot work in it.
    pub require: bool,
    pub suppressions: Option<PathBuf>,
    pub report: Option<PathBuf>,
    /// The MPI rank, which goes into the name of the report.
    pub rank: Option<u64>,
    /// Where `omphip run --check` listens for findings.
    pub check_socket: Option<String>,
}

static SETTINGS: Published<Settings> = Published::new();

#[inline]
pub fn get() -> &'static Settings {
    SETTINGS.get_or_init(read_all)
}

fn read_all() -> Settings {
    if let Some(level) = read(&variables::LOG) {
        messages::start_log(level);
    }
    let error_exitcode = read(&variables::ERROR_EXITCODE).filter(|&status| status != 0);
    Settings {
        adopt: read(&variables::ADOPT).unwrap_or_default(),
        async_mode: read(&variables::ASYNC).unwrap_or_default(),
        park_limit: read(&variables::PARK_LIMIT),
        zero_copy: read(&variables::ZERO_COPY).unwrap_or(true),
        check: read(&variables::CHECK).unwrap_or(error_exitcode.is_some()),
        error_exitcode,
        require: read(&variables::REQUIRE).unwrap_or(false),
        suppressions: variables::SUPPRESSIONS.read(),
        report: variables::REPORT.read(),
        rank: omphip_common::report::file::rank(|name| std::env::var(name).ok()),
        check_socket: std::env::var(variables::CHECK_SOCKET).ok(),
    }
}

/// A value that is not understood gives `None`, after one message.
fn read<T>(variable: &Setting<T>) -> Option<T> {
    variable.read().inspect_err(|error| say!("{error}")).ok()?
}
