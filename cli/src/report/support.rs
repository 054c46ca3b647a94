//! What a call on OpenMP memory does without omphip, read from the manual's support table.
//!
//! The test suite measures that table and fails when it is out of date. The page itself is
//! compiled in, so the command cannot disagree with it.

use omphip_common::report::{CallSite, Memory};

const PAGE: &str = include_str!("../../../docs/reference/support.md");

/// The titles of the table's rows that stand for calls.
mod row {
    pub const FILL: &str = "`hipMemset`";
    pub const ASYNC_FILL: &str = "`hipMemsetAsync`, inside a block";
    pub const FILL_2D: &str = "`hipMemset2D`";
    pub const FILL_3D: &str = "`hipMemset3D`";
    pub const COPY_IN: &str = "`hipMemcpy` from the host";
    pub const COPY_OUT: &str = "`hipMemcpy` to the host";
    pub const COPY_BETWEEN: &str = "`hipMemcpy` between two blocks";
    pub const COPY_WITH_HIP: &str = "`hipMemcpyDefault`, to and from `hipMalloc` memory";
    pub const PINNED_COPY: &str = "`hipMemcpyAsync` of 64 KiB, likewise";
    pub const COPY_2D: &str = "`hipMemcpy2D`";
    pub const COPY_3D: &str = "`hipMemcpy3D`";
    pub const PEER_COPY: &str = "Peer copies";
    pub const SYMBOL_COPY: &str = "`hipMemcpyToSymbol` on a `declare target` variable";
    pub const ATTRIBUTES: &str = "`hipPointerGetAttributes`";
    pub const ADDRESS_RANGE: &str = "`hipMemGetAddressRange`";
    pub const GRAPH_FILL: &str = "Graph node that fills";
    pub const WRITE_VALUE: &str = "`hipStreamWriteValue32`";
    pub const IPC: &str = "`hipIpcGetMemHandle`";
}

/// What HIP would have done with a call, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Crashed,
    Refused,
    Wrong,
    /// An `Async` call would have waited for its stream, and the CPU would have done the work.
    Blocked,
    DoneByCpu,
    Same,
    NotMeasured,
}

impl Outcome {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Crashed => "crashed",
            Self::Refused => "refused",
            Self::Wrong => "wrong result",
            Self::Blocked => "blocked, done by the CPU",
            Self::DoneByCpu => "done by the CPU",
            Self::Same => "the same",
            Self::NotMeasured => "not measured",
        }
    }
}

/// The table's column for one HIP version without omphip.
#[derive(Clone, Copy)]
pub struct Column {
    index: usize,
    pub hip_version: &'static str,
}

impl Column {
    /// The column of this version, or else of the nearest one with the same major number.
    pub fn nearest_to(hip_version: &str) -> Option<Self> {
        let (major, minor) = major_and_minor(hip_version)?;
        let columns = cells("Check")?.enumerate().filter_map(|(index, heading)| {
            let hip_version = heading.strip_prefix("HIP ")?;
            let (its_major, its_minor) = major_and_minor(hip_version)?;
            (its_major == major).then_some((its_minor.abs_diff(minor), Self { index, hip_version }))
        });
        Some(columns.min_by_key(|(distance, _)| *distance)?.1)
    }

    pub fn outcome(self, site: &CallSite) -> Outcome {
        self.look_up(site).unwrap_or(Outcome::NotMeasured)
    }

    fn look_up(self, site: &CallSite) -> Option<Outcome> {
        let row = row_of(&site.call, &site.memory)?;
        let cell = cells(row)?.nth(self.index)?;
        let (on_small_bar, on_large_bar) = cell.split_once(" / ").unwrap_or((cell, cell));
        let by_cpu = match site.call.contains("Async") {
            true => Outcome::Blocked,
            false => Outcome::DoneByCpu,
        };
        let entry = match site.large_bar {
            Some(true) => on_large_bar,
            Some(false) => on_small_bar,
            None => cell,
        };
        match entry {
            "crash" => Some(Outcome::Crashed),
            "refused" => Some(Outcome::Refused),
            // What is wrong in this row is that the call blocks.
            "wrong" if row == row::PINNED_COPY => Some(by_cpu),
            "wrong" => Some(Outcome::Wrong),
            // A call that crashes only where the CPU cannot reach the memory is done by the CPU.
            "ok" if on_small_bar == "crash" => Some(by_cpu),
            "ok" => Some(Outcome::Same),
            _ => None,
        }
    }
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let (major, minor) = version.split_once('.')?;
    major.parse().ok().zip(minor.parse().ok())
}

/// The cells of the row with this title, the title first.
fn cells(title: &str) -> Option<impl Iterator<Item = &'static str>> {
    let rows = PAGE.lines().filter_map(|line| line.strip_prefix('|'));
    let mut rows = rows.map(|row| row.split('|').map(str::trim));
    rows.find(|row| row.clone().next() == Some(title))
}

/// The row that measures this call, or another spelling of the same operation.
fn row_of(call: &str, memory: &[Memory]) -> Option<&'static str> {
    use Memory::{Device, Openmp, OpenmpPeer, Pageable, Pinned};
    let call = call.trim_end_matches("_spt");
    let operation = call.strip_prefix("hip")?.trim_end_matches("Async");
    let is_linear_copy = matches!(
        operation,
        "Memcpy" | "MemcpyWithStream" | "MemcpyHtoD" | "MemcpyDtoH" | "MemcpyDtoD"
    );
    Some(match (operation, memory) {
        ("Memset" | "MemsetD8" | "MemsetD16" | "MemsetD32", [Openmp]) => {
            match call.ends_with("Async") {
                true => row::ASYNC_FILL,
                false => row::FILL,
            }
        }
        ("Memset2D" | "MemsetD2D8" | "MemsetD2D16" | "MemsetD2D32", [Openmp]) => row::FILL_2D,
        ("Memset3D", [Openmp]) => row::FILL_3D,
        (_, [Openmp, Pageable]) if is_linear_copy => row::COPY_IN,
        (_, [Pageable, Openmp]) if is_linear_copy => row::COPY_OUT,
        (_, [Openmp, Openmp]) if is_linear_copy => row::COPY_BETWEEN,
        (_, [Openmp, Device] | [Device, Openmp]) if is_linear_copy => row::COPY_WITH_HIP,
        (_, [Openmp, Pinned] | [Pinned, Openmp]) if is_linear_copy => row::PINNED_COPY,
        (_, [Openmp, OpenmpPeer]) if is_linear_copy || operation == "MemcpyPeer" => row::PEER_COPY,
        ("Memcpy2D", [Openmp, Pageable] | [Pageable, Openmp]) => row::COPY_2D,
        ("Memcpy3D", [Openmp, Pageable] | [Pageable, Openmp]) => row::COPY_3D,
        ("MemcpyToSymbol" | "MemcpyFromSymbol", [Openmp, _] | [_, Openmp]) => row::SYMBOL_COPY,
        ("PointerGetAttributes", [Openmp]) => row::ATTRIBUTES,
        ("MemGetAddressRange", [Openmp]) => row::ADDRESS_RANGE,
        ("GraphAddMemsetNode", [Openmp]) => row::GRAPH_FILL,
        ("StreamWriteValue32" | "StreamWriteValue64", [Openmp]) => row::WRITE_VALUE,
        ("IpcGetMemHandle", [Openmp]) => row::IPC,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use Memory::{Device, Openmp, OpenmpPeer, Pageable, Pinned};

    fn outcome(version: &str, call: &str, memory: &[Memory], large_bar: bool) -> Outcome {
        Column::nearest_to(version).unwrap().outcome(&CallSite {
            call: call.into(),
            memory: memory.into(),
            large_bar: Some(large_bar),
            called_at: None,
            calls: 1,
            bytes: 1,
        })
    }

    /// Fails when a row is renamed, or when the table gains a word that `look_up` does not know.
    #[test]
    fn every_row_is_in_the_table() {
        for (call, memory) in [
            ("hipMemsetD32", &[Openmp][..]),
            ("hipMemsetAsync_spt", &[Openmp]),
            ("hipMemset2D", &[Openmp]),
            ("hipMemset3DAsync", &[Openmp]),
            ("hipMemcpyHtoD", &[Openmp, Pageable]),
            ("hipMemcpy", &[Pageable, Openmp]),
            ("hipMemcpy", &[Openmp, Openmp]),
            ("hipMemcpy", &[Device, Openmp]),
            ("hipMemcpyAsync", &[Openmp, Pinned]),
            ("hipMemcpyPeer", &[Openmp, OpenmpPeer]),
            ("hipMemcpy2D", &[Openmp, Pageable]),
            ("hipMemcpy3D", &[Pageable, Openmp]),
            ("hipMemcpyToSymbol", &[Openmp, Pageable]),
            ("hipPointerGetAttributes", &[Openmp]),
            ("hipMemGetAddressRange", &[Openmp]),
            ("hipGraphAddMemsetNode", &[Openmp]),
            ("hipStreamWriteValue32", &[Openmp]),
            ("hipIpcGetMemHandle", &[Openmp]),
        ] {
            for version in ["5.2", "5.7", "6.4", "7.2"] {
                for large_bar in [false, true] {
                    let found = outcome(version, call, memory, large_bar);
                    assert_ne!(found, Outcome::NotMeasured, "{call} on {version}");
                }
            }
        }
    }

    #[test]
    fn cells_become_outcomes() {
        let fill = |version, call, large_bar| outcome(version, call, &[Openmp], large_bar);
        assert_eq!(fill("5.2", "hipMemset", true), Outcome::Refused);
        assert_eq!(fill("6.4", "hipMemset", false), Outcome::Crashed);
        assert_eq!(fill("6.4", "hipMemset", true), Outcome::DoneByCpu);
        assert_eq!(fill("6.4", "hipMemsetAsync", true), Outcome::Blocked);
        assert_eq!(fill("6.4", "hipMemset2D", true), Outcome::Wrong);
        assert_eq!(fill("7.2", "hipMemset", false), Outcome::Same);
        assert_eq!(fill("7.2", "hipMemAdvise", true), Outcome::NotMeasured);
    }

    #[test]
    fn another_major_version_is_not_guessed_at() {
        assert_eq!(Column::nearest_to("7.15").unwrap().hip_version, "7.2");
        assert!(Column::nearest_to("8.0").is_none());
    }
}
