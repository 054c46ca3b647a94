//! The values of the `OMPHIP_*` variables, read once at start-up.

use super::messages::{self, say};
use super::published::Published;
use omphip_common::settings::{self as variables, Setting};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub use omphip_common::settings::{Adopt, Async};

#[derive(Debug, PartialEq)]
pub struct Settings {
    pub adopt: Adopt,
    /// As the environment gives it. [`async_mode`] is the one in force.
    pub async_mode: Async,
    /// Bytes that may be parked on each GPU and on the host.
    pub park_limit: usize,
    pub zero_copy: bool,
    pub check: bool,
    /// A possible race counts as a finding that fails the run.
    pub strict: bool,
    pub error_exitcode: Option<u8>,
    /// The process must end if the shim cannot work in it.
    pub require: bool,
    pub suppressions: Option<PathBuf>,
    pub report: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    pub trace_limit: usize,
    /// The MPI rank, and the number of ranks.
    pub rank: (Option<u64>, Option<u64>),
    /// Where `omphip run --check` listens for findings.
    pub check_socket: Option<String>,
}

static DEFAULTS: Settings = Settings {
    adopt: Adopt::Lazy,
    async_mode: Async::Safe,
    park_limit: 0,
    zero_copy: true,
    check: false,
    strict: false,
    error_exitcode: None,
    require: false,
    suppressions: None,
    report: None,
    trace: None,
    trace_limit: 64 << 20,
    rank: (None, None),
    check_socket: None,
};

static SETTINGS: Published<Settings> = Published::new();

#[inline]
pub fn get() -> &'static Settings {
    SETTINGS.get().unwrap_or_else(publish)
}

static ASYNC_MODE: AtomicU8 = AtomicU8::new(Async::Safe as u8);

/// The environment's mode, until the program chooses another.
#[inline(always)]
pub fn async_mode() -> Async {
    match ASYNC_MODE.load(Relaxed) {
        0 => Async::Safe,
        1 => Async::Async,
        2 => Async::Block,
        3 => Async::Ordered,
        _ => Async::Native,
    }
}

pub fn set_async_mode(mode: Async) {
    ASYNC_MODE.store(mode as u8, Relaxed);
}

#[cold]
fn publish() -> &'static Settings {
    match read_all() {
        settings if settings == DEFAULTS => SETTINGS.set_to(&DEFAULTS),
        settings => {
            set_async_mode(settings.async_mode);
            SETTINGS.replace(None, settings)
        }
    }
}

fn read_all() -> Settings {
    if let Some(level) = read(&variables::LOG) {
        messages::start_log(level);
    }
    let error_exitcode = read(&variables::ERROR_EXITCODE).filter(|&status| status != 0);
    let (report, check) = (variables::REPORT.read(), read(&variables::CHECK));
    let check_socket = std::env::var(variables::CHECK_SOCKET).ok();
    let trace = variables::TRACE.read();
    let is_reported = trace.is_some()
        || report.is_some()
        || check.unwrap_or(error_exitcode.is_some())
        || check_socket.is_some();
    let rank = || omphip_common::report::file::rank(|name| std::env::var(name).ok());
    Settings {
        adopt: read(&variables::ADOPT).unwrap_or(DEFAULTS.adopt),
        async_mode: read(&variables::ASYNC).unwrap_or(DEFAULTS.async_mode),
        park_limit: read(&variables::PARK_LIMIT).unwrap_or(DEFAULTS.park_limit),
        zero_copy: read(&variables::ZERO_COPY).unwrap_or(DEFAULTS.zero_copy),
        check: check.unwrap_or(error_exitcode.is_some()),
        strict: read(&variables::STRICT).unwrap_or(DEFAULTS.strict),
        error_exitcode,
        require: read(&variables::REQUIRE).unwrap_or(DEFAULTS.require),
        suppressions: variables::SUPPRESSIONS.read(),
        report,
        trace,
        trace_limit: read(&variables::TRACE_LIMIT).unwrap_or(DEFAULTS.trace_limit),
        rank: is_reported.then(rank).unwrap_or_default(),
        check_socket,
    }
}

/// A value that is not understood gives `None`, after one message.
fn read<T>(variable: &Setting<T>) -> Option<T> {
    variable.read().inspect_err(|error| say!("{error}")).ok()?
}
