//! The `OMPHIP_*` variables, read once.

use crate::diag::{self, say};
use log::LevelFilter;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Adopt {
    /// At a block's first use in a wrapped call.
    #[default]
    Lazy,
    /// At allocation, for callers that pass by the wrappers.
    Eager,
    Off,
}

#[derive(Debug, Default)]
pub struct Settings {
    pub adopt: Adopt,
    /// `Async` calls on OpenMP memory wait for their stream.
    pub block_async: bool,
    /// Bytes that may be parked on each GPU and on the host, where the user has chosen.
    pub park_limit: Option<usize>,
}

#[inline]
pub fn get() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        let levels = "off, error, warn, info, debug or trace";
        if let Some(level) = read("OMPHIP_LOG", levels, log_level) {
            diag::start_log(level);
        }
        let adopt = read("OMPHIP_ADOPT", "lazy, eager or off", adopt).unwrap_or_default();
        if adopt == Adopt::Eager || log::max_level() >= log::Level::Info {
            follow_blocks();
        }
        let size = "a size in bytes, such as 0, 4096, 512M or 2G";
        Settings {
            adopt,
            block_async: read("OMPHIP_ASYNC", "async or block", block_async).unwrap_or_default(),
            park_limit: read("OMPHIP_PARK_LIMIT", size, byte_count),
        }
    })
}

static FOLLOWS_BLOCKS: AtomicBool = AtomicBool::new(false);

/// Whether a setting wants something done for every block, even one that never meets HIP. It
/// sums them up for the allocation path; all have been read before there is a block.
#[inline]
pub fn follows_blocks() -> bool {
    FOLLOWS_BLOCKS.load(Relaxed)
}

pub fn follow_blocks() {
    FOLLOWS_BLOCKS.store(true, Relaxed);
}

/// Parses a variable, forgiving letter case and spaces. Unset and empty give `None`; so does
/// nonsense, after one message.
pub fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let given = std::env::var_os(name)?;
    let mut text = given.to_string_lossy().to_ascii_lowercase();
    text.retain(|c| !c.is_whitespace());
    if text.is_empty() {
        return None;
    }
    let value = parse(&text);
    if value.is_none() {
        say!("{name}={given:?} is not understood, so the default is used; set it to {expected}");
    }
    value
}

fn adopt(text: &str) -> Option<Adopt> {
    match text {
        "lazy" => Some(Adopt::Lazy),
        "eager" => Some(Adopt::Eager),
        "off" => Some(Adopt::Off),
        _ => None,
    }
}

fn block_async(text: &str) -> Option<bool> {
    match text {
        "async" => Some(false),
        "block" => Some(true),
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

fn byte_count(text: &str) -> Option<usize> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let shift = match &text[number.len()..] {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let scale = 10_u128.checked_pow(u32::try_from(fraction.len()).ok()?)?;
    let whole = whole.parse::<usize>().ok()?.checked_mul(1 << shift)?;
    let part = (u128::from(fraction.parse::<u64>().ok()?) << shift) / scale;
    whole.checked_add(usize::try_from(part).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(byte_count("0"), Some(0));
        assert_eq!(byte_count("4096b"), Some(4096));
        assert_eq!(byte_count("3k"), Some(3072));
        assert_eq!(byte_count("512mib"), Some(512 << 20));
        assert_eq!(byte_count("1.5gb"), Some(3 << 29));
    }

    #[test]
    fn nonsense_is_no_size() {
        for text in [
            "m",
            "-1",
            "1x",
            "1e9",
            "1,5g",
            "1.",
            "1.2.3",
            "99999999t",
            "½",
        ] {
            assert_eq!(byte_count(text), None, "{text}");
        }
    }
}
