//! The `OMPHIP_*` variables: the name, the type and the parser of each.

use std::env;
use std::ffi::OsString;
use std::fmt::{self, Display, Formatter};
use std::path::{self, PathBuf};

use log::LevelFilter;

pub const ADOPT: Setting<Adopt> = Setting::new("OMPHIP_ADOPT", "lazy, eager or off", adopt);
pub const ASYNC: Setting<Async> = Setting::new(
    "OMPHIP_ASYNC",
    "safe, async, block, ordered or native",
    async_mode,
);
/// The most bytes that stay parked on each GPU, and on the host.
pub const PARK_LIMIT: Setting<usize> = Setting::new(
    "OMPHIP_PARK_LIMIT",
    "a size in bytes, such as 0, 4096, 512M or 2G",
    byte_count,
);
/// On by default.
pub const ZERO_COPY: Setting<bool> = Setting::new("OMPHIP_ZERO_COPY", "on or off", switch);
pub const LOG: Setting<LevelFilter> = Setting::new(
    "OMPHIP_LOG",
    "off, error, warn, info, debug or trace",
    log_level,
);
pub const CHECK: Setting<bool> = Setting::new("OMPHIP_CHECK", "1 or 0", switch);
/// The exit status after a finding. 0 leaves the program's own status.
pub const ERROR_EXITCODE: Setting<u8> = Setting::new("OMPHIP_ERROR_EXITCODE", "0 to 255", |text| {
    text.parse().ok()
});
/// A possible race fails the run too.
pub const STRICT: Setting<bool> = Setting::new("OMPHIP_STRICT", "1 or 0", switch);
/// Stops a job in which omphip cannot work.
pub const REQUIRE: Setting<bool> = Setting::new("OMPHIP_REQUIRE", "1 or 0", switch);
/// Drops the line that says what the checker covered.
pub const QUIET: Setting<bool> = Setting::new("OMPHIP_QUIET", "1 or 0", switch);
pub const REPORT: PathSetting = PathSetting::new("OMPHIP_REPORT");
/// The folder for each process's trace, and the most bytes of one.
pub const TRACE: PathSetting = PathSetting::new("OMPHIP_TRACE");
pub const TRACE_LIMIT: Setting<usize> =
    Setting::new("OMPHIP_TRACE_LIMIT", PARK_LIMIT.expected, byte_count);
pub const SUPPRESSIONS: PathSetting = PathSetting::new("OMPHIP_SUPPRESSIONS");
/// The library that the command preloads, in place of the one that is installed with it.
pub const LIBRARY: PathSetting = PathSetting::new("OMPHIP_LIBRARY");
/// The abstract socket on which `omphip run` listens. The command sets this variable, not users.
pub const CHECK_SOCKET: &str = "OMPHIP_CHECK_SOCKET";

/// Every variable that the library or the command reads.
pub const NAMES: [&str; 16] = [
    ADOPT.name,
    ASYNC.name,
    PARK_LIMIT.name,
    ZERO_COPY.name,
    LOG.name,
    CHECK.name,
    ERROR_EXITCODE.name,
    STRICT.name,
    REQUIRE.name,
    QUIET.name,
    REPORT.name,
    TRACE.name,
    TRACE_LIMIT.name,
    SUPPRESSIONS.name,
    LIBRARY.name,
    CHECK_SOCKET,
];

/// What is wrong with `text` as the value of the variable `name`: the values that it takes.
pub fn expected_instead_of(name: &str, text: &str) -> Option<&'static str> {
    let switches = [ZERO_COPY, CHECK, STRICT, REQUIRE, QUIET];
    (switches
        .iter()
        .find_map(|switch| switch.refusal(name, text)))
    .or(ADOPT.refusal(name, text))
    .or(ASYNC.refusal(name, text))
    .or(PARK_LIMIT.refusal(name, text))
    .or(TRACE_LIMIT.refusal(name, text))
    .or(LOG.refusal(name, text))
    .or(ERROR_EXITCODE.refusal(name, text))
}

/// When HIP learns of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Adopt {
    /// At the block's first use in a wrapped call.
    #[default]
    Lazy,
    /// At allocation, for callers that pass by the wrappers.
    Eager,
    Off,
}

/// When a HIP call on OpenMP memory returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Async {
    /// A call has finished when it returns if it had without omphip, or if its name has no `Async`.
    #[default]
    Safe,
    /// `Async` calls return at once, and all other calls have finished when they return.
    Async,
    /// `Async` calls wait for their stream too.
    Block,
    /// As `Safe`, and an OpenMP operation first waits for all earlier HIP work on its GPU.
    Ordered,
    /// Every call returns exactly when it does on `hipMalloc` memory.
    Native,
}

/// A variable whose text stands for a `T`.
pub struct Setting<T> {
    pub name: &'static str,
    /// The values that it takes, in words that can follow "set it to".
    pub expected: &'static str,
    /// Takes text in lower case and without spaces.
    parser: fn(&str) -> Option<T>,
}

impl<T> Setting<T> {
    const fn new(
        name: &'static str,
        expected: &'static str,
        parser: fn(&str) -> Option<T>,
    ) -> Self {
        Self {
            name,
            expected,
            parser,
        }
    }

    /// Letter case and spaces do not matter.
    pub fn parse(&self, text: &str) -> Option<T> {
        let mut text = text.to_ascii_lowercase();
        text.retain(|c| !c.is_whitespace());
        (self.parser)(&text)
    }

    fn refusal(&self, name: &str, text: &str) -> Option<&'static str> {
        let is_refused = name == self.name && !text.trim().is_empty() && self.parse(text).is_none();
        is_refused.then_some(self.expected)
    }

    /// The value in this process's environment. A variable that is unset or blank gives `None`.
    pub fn read(&self) -> Result<Option<T>, NotUnderstood> {
        let given = env::var_os(self.name).unwrap_or_default();
        let text = given.to_string_lossy();
        match self.parse(&text) {
            None if !text.trim().is_empty() => Err(NotUnderstood {
                name: self.name,
                expected: self.expected,
                given,
            }),
            value => Ok(value),
        }
    }
}

/// A variable's value that its parser refused. It displays as a whole message for the user.
#[derive(Debug)]
pub struct NotUnderstood {
    pub name: &'static str,
    pub expected: &'static str,
    pub given: OsString,
}

impl Display for NotUnderstood {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}={:?} is not understood, so the default is used; set it to {}",
            self.name, self.given, self.expected
        )
    }
}

/// A variable that names a file.
pub struct PathSetting {
    pub name: &'static str,
}

impl PathSetting {
    const fn new(name: &'static str) -> Self {
        Self { name }
    }

    /// The path is made absolute, because a program may change its working directory later.
    /// A variable that is unset or empty gives `None`.
    pub fn read(&self) -> Option<PathBuf> {
        path::absolute(env::var_os(self.name)?).ok()
    }
}

fn adopt(text: &str) -> Option<Adopt> {
    match text {
        "lazy" => Some(Adopt::Lazy),
        "eager" => Some(Adopt::Eager),
        "off" => Some(Adopt::Off),
        _ => None,
    }
}

fn async_mode(text: &str) -> Option<Async> {
    match text {
        "safe" => Some(Async::Safe),
        "async" => Some(Async::Async),
        "block" => Some(Async::Block),
        "ordered" => Some(Async::Ordered),
        "native" => Some(Async::Native),
        _ => None,
    }
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "yes" | "true" => Some(true),
        "0" | "off" | "no" | "false" => Some(false),
        _ => None,
    }
}

fn log_level(text: &str) -> Option<LevelFilter> {
    match text {
        "0" => Some(LevelFilter::Off),
        "1" => Some(LevelFilter::Info),
        _ => text.parse().ok(),
    }
}

/// A decimal number and an optional unit, which is a power of 1024: `4096`, `1e9`, `1.5gib`.
fn byte_count(text: &str) -> Option<usize> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = text[number.len()..]
        .trim_end_matches("ib")
        .trim_end_matches('b');
    let power = ["", "k", "m", "g", "t"].iter().position(|&u| u == unit)?;
    let bytes = number.parse::<f64>().ok()? * (1_u64 << (10 * power)) as f64;
    (0.0..=usize::MAX as f64)
        .contains(&bytes)
        .then_some(bytes as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_units_and_exponents() {
        for (text, bytes) in [
            ("0", 0),
            ("4096b", 4096),
            ("3k", 3072),
            (" 512 MiB ", 512 << 20),
            ("1.5GB", 3 << 29),
            (".5k", 512),
            ("1.", 1),
            ("1e9", 1_000_000_000),
            ("18446744073709551615", usize::MAX),
        ] {
            assert_eq!(PARK_LIMIT.parse(text), Some(bytes), "{text}");
        }
    }

    #[test]
    fn nonsense_is_no_size() {
        for text in "m -1 1x 1,5g 1.2.3 99999999t ½ inf nan 1e400".split(' ') {
            assert_eq!(PARK_LIMIT.parse(text), None, "{text}");
        }
    }

    #[test]
    fn letter_case_and_spaces_do_not_matter() {
        assert_eq!(ADOPT.parse(" Eager\n"), Some(Adopt::Eager));
        assert_eq!(ASYNC.parse("ORDERED"), Some(Async::Ordered));
        assert_eq!(ZERO_COPY.parse("Off"), Some(false));
        assert_eq!(LOG.parse("1"), Some(LevelFilter::Info));
        assert_eq!(ERROR_EXITCODE.parse("256"), None);
    }
}
