//! Looks through `/proc` for processes of the job that have a GPU runtime and not the library.
//!
//! Such a process cannot speak for itself. It is what a wrapper leaves that clears the environment
//! before it starts the program.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use omphip_common::report::{Process, file};
use omphip_common::runtimes::ROCR;

use crate::program::is_named;

/// A process that has loaded ROCr, and in which the library is missing.
pub struct Outsider {
    pub process: Process,
    /// Why the library is missing, and the cure.
    pub cause: String,
    /// Whether `HSA_TOOLS_LIB` still names the library, so that ROCr will load it when it starts.
    pub may_load_later: bool,
}

pub struct Lookout {
    library_name: String,
    /// The living processes that have been seen with ROCr, and need no second look.
    judged: HashSet<u32>,
}

impl Lookout {
    pub fn new(library: &Path) -> Self {
        let name = library.file_name().unwrap_or_default();
        Self {
            library_name: name.to_string_lossy().into_owned(),
            judged: HashSet::new(),
        }
    }

    /// The outsiders among `root` and its descendants that no earlier call has returned.
    pub fn new_outsiders(&mut self, root: u32) -> Vec<Outsider> {
        let living = tree_of(root);
        self.judged.retain(|pid| living.contains(pid));
        let mut outsiders = Vec::new();
        for pid in living {
            if self.judged.contains(&pid) {
                continue;
            }
            let maps = read_lossy(pid, "maps");
            let has = |name: &str| maps.lines().any(|line| is_named(line, name));
            // The stack is listed after the libraries. The list of a process that is ending
            // can stop short of it, and then proves nothing.
            if has(ROCR) && maps.contains("[stack]") {
                self.judged.insert(pid);
                if !has("libomphip.") && !has(&self.library_name) {
                    outsiders.extend(self.describe(pid));
                }
            }
        }
        outsiders
    }

    fn describe(&self, pid: u32) -> Option<Outsider> {
        let environment = read_lossy(pid, "environ");
        // This fails once the process has ended, and its environment would then read as empty.
        let program = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let variable = |name: &str| {
            let mut entries = environment.split('\0');
            entries.find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
        };
        let names_library = |list: &str| list.contains(&self.library_name);
        let cure = "Put `omphip run` after the wrapper or launcher that starts the program";
        let cause = match variable("LD_PRELOAD").filter(|list| !list.is_empty()) {
            None => format!("LD_PRELOAD was cleared before the program started. {cure}"),
            Some(list) if !names_library(list) => {
                format!("LD_PRELOAD was replaced by \"{list}\" before the program started. {cure}")
            }
            Some(_) => "the loader did not preload the library that LD_PRELOAD names. Make sure \
                        that the file is omphip's, and that a container can see it"
                .into(),
        };
        let (rank, ranks) = file::rank(|name| variable(name).map(str::to_owned));
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Some(Outsider {
            process: Process {
                program: program.to_string_lossy().into_owned(),
                host: file::host_name(),
                pid,
                rank,
                ranks,
                started: now.as_micros() as u64,
            },
            cause,
            may_load_later: variable("HSA_TOOLS_LIB").is_some_and(names_library),
        })
    }
}

/// `root` and its descendants, parents first.
pub fn tree_of(root: u32) -> Vec<u32> {
    let mut tree = vec![root];
    let mut next = 0;
    while let Some(&pid) = tree.get(next) {
        // Each thread lists the children that it started itself.
        let threads = procfs::process::Process::new(pid as i32).and_then(|it| it.tasks());
        for thread in threads.into_iter().flatten().flatten() {
            tree.extend(thread.children().unwrap_or_default());
        }
        next += 1;
    }
    tree
}

/// The file is empty for a process that has ended, or that belongs to another user.
fn read_lossy(pid: u32, file: &str) -> String {
    let content = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&content).into_owned()
}
