//! The `SIMGPU_*` variables, which describe the simulated machine.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::OnceLock;

pub const MAX_GPUS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub gpus: usize,
    /// Whether the CPU and the other GPUs can reach VRAM.
    pub large_bar: bool,
    pub vram_bytes: u64,
    /// Whether the GPUs are integrated, and let a process turn XNACK on.
    pub apu: bool,
    /// Whether the driver has event ages, dmabuf, SVM, virtual memory management and XGMI.
    pub modern: bool,
    /// The file through which processes use up each other's VRAM.
    pub shared_vram: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gpus: 1,
            large_bar: true,
            vram_bytes: 4 << 30,
            apu: false,
            modern: false,
            shared_vram: None,
        }
    }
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
        let modern = match variable("SIMGPU_DRIVER").as_deref() {
            None | Some("old") => false,
            Some("modern") => true,
            Some(other) => {
                return Err(format!(
                    "SIMGPU_DRIVER is '{other}': expected old or modern"
                ));
            }
        };
        let apu = number("SIMGPU_APU", 0, 0..=1)? == 1;
        if apu && !large_bar {
            return Err("SIMGPU_BAR is 'small', but an APU's CPU reaches all memory".into());
        }
        let default = Self::default();
        Ok(Self {
            gpus: number("SIMGPU_COUNT", default.gpus as u64, 1..=MAX_GPUS as u64)? as usize,
            large_bar,
            vram_bytes: number("SIMGPU_VRAM_MIB", default.vram_bytes >> 20, 16..=65536)? << 20,
            apu,
            modern,
            shared_vram: variable("SIMGPU_SHARED_VRAM").map(PathBuf::from),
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
        let changes: [(_, _, fn(&mut Settings)); 6] = [
            ("SIMGPU_COUNT", "2", |it| it.gpus = 2),
            ("SIMGPU_BAR", "small", |it| it.large_bar = false),
            ("SIMGPU_VRAM_MIB", "64", |it| it.vram_bytes = 64 << 20),
            ("SIMGPU_DRIVER", "modern", |it| it.modern = true),
            ("SIMGPU_APU", "1", |it| it.apu = true),
            ("SIMGPU_SHARED_VRAM", "f", |it| {
                it.shared_vram = Some("f".into())
            }),
        ];
        for (name, value, change) in changes {
            let mut expected = Settings::default();
            change(&mut expected);
            assert_eq!(with(name, value), Ok(expected));
        }
    }

    #[test]
    fn a_bad_value_is_named() {
        for (name, value) in [
            ("SIMGPU_COUNT", "9"),
            ("SIMGPU_BAR", "big"),
            ("SIMGPU_VRAM_MIB", "1G"),
            ("SIMGPU_APU", "yes"),
            ("SIMGPU_DRIVER", "new"),
        ] {
            let message = with(name, value).unwrap_err();
            assert!(
                message.starts_with(&format!("{name} is '{value}'")),
                "{message}"
            );
        }
    }
}
