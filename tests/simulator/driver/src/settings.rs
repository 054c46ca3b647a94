//! The `SIMGPU_*` variables, which describe the simulated machine.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

pub const MAX_GPUS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub gpus: usize,
    /// Whether the CPU and the other GPUs can reach VRAM.
    pub large_bar: bool,
    pub vram_bytes: u64,
}

impl Settings {
    /// Read at first use, so that a bad value harms no process that leaves the GPU alone.
    pub fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            let variable =
                |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
            Self::parse(variable).unwrap_or_else(|message| crate::stop(message))
        })
    }

    fn parse(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let number = |name: &str, default: u64, range: RangeInclusive<u64>| {
            let Some(text) = variable(name) else {
                return Ok(default);
            };
            text.parse()
                .ok()
                .filter(|n| range.contains(n))
                .ok_or_else(|| {
                    format!(
                        "{name} is '{text}': expected a number from {} to {}",
                        range.start(),
                        range.end()
                    )
                })
        };
        let large_bar = match variable("SIMGPU_BAR").as_deref() {
            None | Some("large") => true,
            Some("small") => false,
            Some(other) => return Err(format!("SIMGPU_BAR is '{other}': expected small or large")),
        };
        Ok(Self {
            gpus: number("SIMGPU_COUNT", 1, 1..=MAX_GPUS as u64)? as usize,
            large_bar,
            vram_bytes: number("SIMGPU_VRAM_MIB", 4096, 16..=65536)? << 20,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings, String> {
        Settings::parse(|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn each_variable_changes_one_default() {
        let default = Settings {
            gpus: 1,
            large_bar: true,
            vram_bytes: 4 << 30,
        };
        assert_eq!(
            with("SIMGPU_COUNT", "2"),
            Ok(Settings { gpus: 2, ..default })
        );
        assert_eq!(
            with("SIMGPU_BAR", "small"),
            Ok(Settings {
                large_bar: false,
                ..default
            })
        );
        assert_eq!(
            with("SIMGPU_VRAM_MIB", "64"),
            Ok(Settings {
                vram_bytes: 64 << 20,
                ..default
            })
        );
    }

    #[test]
    fn a_bad_value_is_named() {
        for (name, value) in [
            ("SIMGPU_COUNT", "9"),
            ("SIMGPU_BAR", "big"),
            ("SIMGPU_VRAM_MIB", "1G"),
        ] {
            let message = with(name, value).unwrap_err();
            assert!(
                message.starts_with(&format!("{name} is '{value}'")),
                "{message}"
            );
        }
    }
}
