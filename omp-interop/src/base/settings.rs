//! The values of the `OMPHIP_*` variables, read once at start-up.

use super::messages::{self, say};
use super::published::Published;
use omphip_common::settings::{self as variables, Setting};
use std::path::PathBuf;

pub use omphip_common::settings::{Adopt, Async};

#[derive(Debug, PartialEq)]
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

static DEFAULTS: Settings = Settings {
    adopt: Adopt::Lazy,
    async_mode: Async::Async,
    park_limit: None,
    zero_copy: true,
    check: false,
    error_exitcode: None,
    require: false,
    suppressions: None,
    report: None,
    rank: None,
    check_socket: None,
};

static SETTINGS: Published<Settings> = Published::new();

#[inline]
pub fn get() -> &'static Settings {
    SETTINGS.get().unwrap_or_else(publish)
}

/// With the defaults this allocates nothing: a program's own `malloc` may not work before `main`.
#[cold]
fn publish() -> &'static Settings {
    match read_all() {
        settings if settings == DEFAULTS => SETTINGS.set_to(&DEFAULTS),
        settings => SETTINGS.replace(None, settings),
    }
}

fn read_all() -> Settings {
    if let Some(level) = read(&variables::LOG) {
        messages::start_log(level);
    }
    let error_exitcode = read(&variables::ERROR_EXITCODE).filter(|&status| status != 0);
    let (report, check) = (variables::REPORT.read(), read(&variables::CHECK));
    let check_socket = std::env::var(variables::CHECK_SOCKET).ok();
    let is_reported = report.is_some() || check_socket.is_some();
    let rank = || omphip_common::report::file::rank(|name| std::env::var(name).ok());
    Settings {
        adopt: read(&variables::ADOPT).unwrap_or(DEFAULTS.adopt),
        async_mode: read(&variables::ASYNC).unwrap_or(DEFAULTS.async_mode),
        park_limit: read(&variables::PARK_LIMIT),
        zero_copy: read(&variables::ZERO_COPY).unwrap_or(DEFAULTS.zero_copy),
        check: check.unwrap_or(error_exitcode.is_some()),
        error_exitcode,
        require: read(&variables::REQUIRE).unwrap_or(DEFAULTS.require),
        suppressions: variables::SUPPRESSIONS.read(),
        report,
        rank: is_reported.then(rank).flatten(),
        check_socket,
    }
}

/// A value that is not understood gives `None`, after one message.
fn read<T>(variable: &Setting<T>) -> Option<T> {
    variable.read().inspect_err(|error| say!("{error}")).ok()?
}
