//! The machine's own AMD GPUs, as the kernel driver describes them.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use crate::Bar;

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

/// The heap type of VRAM that the CPU cannot reach.
const PRIVATE_VRAM: u64 = 2;
const MI300A_DEVICE_ID: u64 = 0x74a0;

#[derive(Debug, PartialEq)]
pub struct Hardware {
    pub gpus: u32,
    /// Small or large.
    pub bar: Bar,
    pub apu: bool,
}

pub fn hardware() -> Option<&'static Hardware> {
    static FOUND: OnceLock<Option<Hardware>> = OnceLock::new();
    let find = || {
        Path::new("/dev/kfd")
            .exists()
            .then(|| read(Path::new(NODES)))?
    };
    FOUND.get_or_init(find).as_ref()
}

/// Whether the tests use the simulator, which they do only when there is no AMD GPU.
pub fn simulated() -> bool {
    hardware().is_none()
}

fn read(nodes: &Path) -> Option<Hardware> {
    let mut found = Hardware {
        gpus: 0,
        bar: Bar::Large,
        apu: false,
    };
    for node in fs::read_dir(nodes)
        .ok()?
        .flatten()
        .map(|entry| entry.path())
    {
        if property(&node, "simd_count").unwrap_or(0) > 0 {
            found.gpus += 1;
            found.apu |= property(&node, "device_id") == Some(MI300A_DEVICE_ID);
            if property(&node.join("mem_banks/0"), "heap_type") == Some(PRIVATE_VRAM) {
                found.bar = Bar::Small;
            }
        }
    }
    (found.gpus > 0).then_some(found)
}

fn property(folder: &Path, name: &str) -> Option<u64> {
    let text = fs::read_to_string(folder.join("properties")).ok()?;
    text.lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_gpus_and_sees_their_bar() -> crate::Result {
        let nodes = tempfile::tempdir()?;
        let add = |name: &str, simds: u32, heap_type: u64| {
            let node = nodes.path().join(name);
            fs::create_dir_all(node.join("mem_banks/0"))?;
            fs::write(
                node.join("properties"),
                format!("cpu_cores_count 0\nsimd_count {simds}\n"),
            )?;
            fs::write(
                node.join("mem_banks/0/properties"),
                format!("heap_type {heap_type}\n"),
            )
        };
        add("0", 0, 0)?;
        assert_eq!(read(nodes.path()), None);
        add("1", 240, 1)?;
        assert_eq!(
            read(nodes.path()),
            Some(Hardware {
                gpus: 1,
                bar: Bar::Large,
                apu: false
            })
        );
        add("2", 240, PRIVATE_VRAM)?;
        assert_eq!(
            read(nodes.path()),
            Some(Hardware {
                gpus: 2,
                bar: Bar::Small,
                apu: false
            })
        );
        Ok(())
    }
}
