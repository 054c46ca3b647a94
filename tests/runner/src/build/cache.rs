//! Keeps the results of build steps by a hash of their inputs, for all checkouts and processes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crate::stack::cache_folder;
use crate::{Result, Stack, cost};

/// Marks an entry as complete, and holds the milliseconds of CPU that it took.
const STAMP: &str = "cpu-ms";

type Slot = Arc<OnceLock<Result>>;

pub fn hash(inputs: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    hasher.finish()
}

/// The folder that `make` fills, unless it did before. `make` returns the CPU time that it took.
pub fn entry(
    stack: &Stack,
    name: &str,
    inputs: impl Hash,
    make: impl FnOnce(&Path) -> Result<Duration>,
) -> Result<PathBuf> {
    // Remembering failures too spares each case of a broken program from compiling it again.
    static SLOTS: Mutex<BTreeMap<PathBuf, Slot>> = Mutex::new(BTreeMap::new());

    let key = hash((stack.fingerprint()?, inputs));
    let folder = cache_folder()
        .join("programs")
        .join(&stack.name)
        .join(format!("{name}-{key:016x}"));
    let slot = Arc::clone(SLOTS.lock()?.entry(folder.clone()).or_default());
    slot.get_or_init(|| fill(&folder, make).map(cost::charge_build))
        .clone()?;
    Ok(folder)
}

fn fill(folder: &Path, make: impl FnOnce(&Path) -> Result<Duration>) -> Result<Duration> {
    fs::create_dir_all(folder)?;
    let _lock = lock(folder)?;
    let stamp = folder.join(STAMP);
    if let Some(milliseconds) = fs::read_to_string(&stamp)
        .ok()
        .and_then(|text| text.parse().ok())
    {
        return Ok(Duration::from_millis(milliseconds));
    }
    let cpu = make(folder)?;
    fs::write(stamp, cpu.as_millis().to_string())?;
    Ok(cpu)
}

fn lock(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    // SAFETY: the descriptor is open for as long as `file` lives.
    match unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) } {
        0 => Ok(file),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stop;
    use std::sync::atomic::{AtomicU32, Ordering};

    #[test]
    fn racing_builders_make_an_entry_once_and_a_failure_is_not_kept() -> Result {
        let folder = tempfile::tempdir()?;
        assert!(fill(folder.path(), |_| Err(Stop::failed("interrupted"))).is_err());

        let made = AtomicU32::new(0);
        let make = |_: &Path| {
            Ok(Duration::from_secs(
                7 + u64::from(made.fetch_add(1, Ordering::Relaxed)),
            ))
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(fill(folder.path(), make), Ok(Duration::from_secs(7))));
            }
        });
        assert_eq!(made.into_inner(), 1);
        Ok(())
    }
}
