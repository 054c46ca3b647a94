//! The name of a process's report, and how the file is written.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Process;

/// Where launchers put a process's rank, and the number of ranks. Slurm's are last: under `mpirun`
/// they count the daemons.
const LAUNCHERS: [(&str, &[&str]); 8] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"]),
    ("PMIX_RANK", &["PMI_SIZE", "SLURM_STEP_NUM_TASKS"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("PALS_RANKID", &["PMI_SIZE"]),
    ("ALPS_APP_PE", &[]),
    ("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]),
];

/// A process's MPI rank, and the number of ranks. `variable` reads that process's environment.
pub fn rank(variable: impl Fn(&str) -> Option<String>) -> (Option<u64>, Option<u64>) {
    let number = |name: &str| variable(name)?.trim().parse().ok();
    let found = LAUNCHERS
        .iter()
        .find_map(|(rank, sizes)| Some((number(rank)?, sizes)));
    // A batch script has the rank 0 of all the tasks that it may start.
    let is_script = variable("SLURM_JOB_ID").is_some() && variable("SLURM_STEP_ID").is_none();
    let size_in = |sizes: &[&str]| {
        sizes
            .iter()
            .filter(|name| !(is_script && name.starts_with("SLURM")))
            .find_map(|name| number(name))
    };
    (
        found.map(|(rank, _)| rank),
        found.and_then(|(_, sizes)| size_in(sizes)),
    )
}

pub fn host_name() -> String {
    let name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    name.trim().to_owned()
}

/// `run.json` gives `run.rank3.pid42.json`, and a folder gives `omphip.rank3.pid42.json` in it.
pub fn path_for(name: &Path, process: &Process) -> PathBuf {
    let mut path: OsString = if name.is_dir() || name.as_os_str().as_bytes().ends_with(b"/") {
        name.join("omphip").into()
    } else if name.extension().is_some_and(|suffix| suffix == "json") {
        name.with_extension("").into()
    } else {
        name.into()
    };
    if let Some(rank) = process.rank {
        path.push(format!(".rank{rank}"));
    }
    path.push(format!(".pid{}.json", process.pid));
    path.into()
}

/// Writes a file so that a reader finds the whole of the old content or the whole of the new.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    static ATTEMPTS: AtomicUsize = AtomicUsize::new(0);
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        fs::create_dir_all(folder)?;
    }
    let draft = path.with_extension(format!("{}.tmp", ATTEMPTS.fetch_add(1, Relaxed)));
    let mut file = File::create_new(&draft)?;
    // A network file system tells of a full disk only when it must store the data.
    (file.write_all(content).and_then(|()| file.sync_data()))
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| {
            let _ = fs::remove_file(&draft);
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_script_is_no_job_of_many_ranks() {
        let of = |all: &str| {
            rank(|name| {
                all.split(' ')
                    .find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
            })
        };
        assert_eq!(
            of("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=5"),
            (Some(0), None)
        );
        assert_eq!(
            of("SLURM_PROCID=2 SLURM_NTASKS=8 SLURM_JOB_ID=5 SLURM_STEP_ID=0"),
            (Some(2), Some(8))
        );
        assert_eq!(
            of("SLURM_PROCID=0 SLURM_NTASKS=1 PMI_RANK=3 PMI_SIZE=4"),
            (Some(3), Some(4))
        );
    }

    #[test]
    fn rank_and_pid_go_into_the_name() {
        for (name, rank, expected) in [
            ("/x/run.json", Some(3), "/x/run.rank3.pid42.json"),
            ("/x/run.v2", None, "/x/run.v2.pid42.json"),
            ("/x/new/", Some(0), "/x/new/omphip.rank0.pid42.json"),
            ("/dev", None, "/dev/omphip.pid42.json"),
        ] {
            let process = Process {
                rank,
                pid: 42,
                ..Process::default()
            };
            assert_eq!(path_for(Path::new(name), &process), Path::new(expected));
        }
    }
}
