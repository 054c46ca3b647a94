//! What a process that has timed out was doing.

use std::fmt::Write;
use std::fs;
use std::process::{Command, Stdio};

use libc::pid_t;

const GDB_SECONDS: &str = "60";

/// `root` and its descendants, also those that left its process group, as MPI ranks do.
pub fn family(root: pid_t) -> Vec<pid_t> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let parents: Vec<(pid_t, pid_t)> = entries
        .filter_map(|entry| {
            let process = entry.file_name().to_str()?.parse().ok()?;
            let status = fs::read_to_string(entry.path().join("status")).ok()?;
            let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
            Some((process, parent.trim().parse().ok()?))
        })
        .collect();
    let mut family = vec![root];
    let mut visited = 0;
    while let Some(&member) = family.get(visited) {
        let children = parents.iter().filter(|(_, parent)| *parent == member);
        family.extend(children.map(|(child, _)| child));
        visited += 1;
    }
    family
}

/// The stack of every thread of each process, as gdb prints it.
pub fn of(processes: &[pid_t]) -> String {
    let mut text = String::new();
    for process in processes {
        let name = fs::read_to_string(format!("/proc/{process}/comm")).unwrap_or_default();
        if !matches!(name.trim(), "" | "bwrap") {
            let _ = write!(text, "\nprocess {process}, {name}{}", from_gdb(*process));
        }
    }
    text
}

fn from_gdb(process: pid_t) -> String {
    // Through `/proc`, gdb reads the stack's libraries and not the host's of the same name.
    let output = Command::new("timeout")
        .args(["--signal=KILL", GDB_SECONDS, "gdb", "-batch", "-nx"])
        .args(["-iex", &format!("set sysroot /proc/{process}/root")])
        .args(["-iex", "set auto-load off"])
        .args([format!("/proc/{process}/exe"), format!("--pid={process}")])
        .args(["-ex", "thread apply all backtrace 40"])
        .env_remove("DEBUGINFOD_URLS")
        .stdin(Stdio::null())
        .output();
    let (stdout, problem) = match &output {
        Ok(output) => (
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr).into_owned(),
        ),
        Err(error) => ("".into(), error.to_string()),
    };
    let is_of_a_stack = |line: &&str| line.starts_with("Thread ") || line.starts_with('#');
    let lines: Vec<_> = stdout.lines().filter(is_of_a_stack).collect();
    if lines.is_empty() {
        return format!("gdb gave no stacks: {}\n", problem.trim());
    }
    lines.join("\n") + "\n"
}
