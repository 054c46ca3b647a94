//! The sysfs files through which the driver describes the machine. Node 0 is the CPU, and
//! GPU `n` is node `n + 1`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use crate::settings::Settings;

pub const ROOT: &str = "/sys/devices/virtual/kfd/kfd/topology";
pub const FIRST_RENDER_MINOR: usize = 128;
pub const DEVICE_ID: u32 = 0x66a1;
const FIRST_GPU_ID: u32 = 0x1000;

/// Runtimes size their default grids by this, and every wave is interpreted.
const COMPUTE_UNITS: u64 = 2;
const HEAP_SYSTEM: u64 = 0;
const HEAP_VRAM_PUBLIC: u64 = 1;
const HEAP_VRAM_PRIVATE: u64 = 2;
/// Doorbells that take 64-bit packet indices, and no ECC.
const GPU_CAPABILITY: u64 = 2 << 12;
const SVM_CAPABILITY: u64 = 1 << 27;

/// A link's type and weight.
type Link = (u64, u64);
const PCIE: Link = (2, 20);
const TWO_PCIE_HOPS: Link = (2, 40);
const XGMI: Link = (11, 15);

/// The name of a GPU in ioctls.
pub fn gpu_id(gpu: usize) -> u32 {
    FIRST_GPU_ID + gpu as u32
}

pub fn gpu_index(settings: &Settings, gpu_id: u32) -> Option<usize> {
    Some(gpu_id.checked_sub(FIRST_GPU_ID)? as usize).filter(|&gpu| gpu < settings.gpus)
}

/// File contents by path below [`ROOT`], each with a leading slash.
pub struct Topology(BTreeMap<String, String>);

impl Topology {
    pub fn get() -> &'static Self {
        static TOPOLOGY: OnceLock<Topology> = OnceLock::new();
        TOPOLOGY.get_or_init(|| Self::new(Settings::get()))
    }

    pub fn file(&self, path: &str) -> Option<&str> {
        self.0.get(path).map(String::as_str)
    }

    /// The names in a directory; none if there is no such directory.
    pub fn entries(&self, directory: &str) -> BTreeSet<&str> {
        let prefix = format!("{}/", directory.trim_end_matches('/'));
        self.0
            .keys()
            .filter_map(|path| path.strip_prefix(&prefix)?.split('/').next())
            .collect()
    }

    fn new(settings: &Settings) -> Self {
        let mut topology = Self(BTreeMap::from([
            ("/generation_id".into(), "1\n".into()),
            (
                "/system_properties".into(),
                "platform_oem 0\nplatform_id 0\nplatform_rev 0\n".into(),
            ),
        ]));
        topology.add_cpu(settings);
        for gpu in 0..settings.gpus {
            topology.add_gpu(settings, gpu);
        }
        topology
    }

    fn add_cpu(&mut self, settings: &Settings) {
        // SAFETY: sysconf has no preconditions.
        let system = |name| unsafe { libc::sysconf(name) } as u64;
        // ROCr takes a link from the CPU to mean that it can store to VRAM.
        let reachable = if settings.large_bar { settings.gpus } else { 0 };
        self.0.insert("/nodes/0/gpu_id".into(), "0\n".into());
        self.add(
            0,
            "",
            &[
                ("cpu_cores_count", system(libc::_SC_NPROCESSORS_ONLN)),
                ("simd_count", 0),
                ("mem_banks_count", 1),
                ("caches_count", 1),
                ("io_links_count", reachable as u64),
                ("p2p_links_count", 0),
                ("max_engine_clk_ccompute", 2000),
            ],
        );
        self.add_memory(
            0,
            HEAP_SYSTEM,
            system(libc::_SC_PHYS_PAGES) * system(libc::_SC_PAGESIZE),
        );
        self.add(
            0,
            "caches/0/",
            &[
                ("level", 1),
                ("size", 32768),
                ("cache_line_size", 64),
                ("type", 5),
            ],
        );
        self.add_links(0, "io_links", (1..=reachable).map(|node| (node, PCIE)));
    }

    fn add_gpu(&mut self, settings: &Settings, gpu: usize) {
        let node = gpu + 1;
        let peers = (1..=settings.gpus).filter(|&peer| settings.large_bar && peer != node);
        let is_in_hive = settings.modern && settings.large_bar && settings.gpus > 1;
        let (mut direct, mut indirect) = (vec![(0, PCIE)], Vec::new());
        match is_in_hive {
            true => direct.extend(peers.map(|peer| (peer, XGMI))),
            false => indirect.extend(peers.map(|peer| (peer, TWO_PCIE_HOPS))),
        }
        self.0.insert(
            format!("/nodes/{node}/gpu_id"),
            format!("{}\n", gpu_id(gpu)),
        );
        self.0
            .insert(format!("/nodes/{node}/name"), "vega20\n".into());
        self.add(
            node,
            "",
            &[
                ("cpu_cores_count", 0),
                ("simd_count", 4 * COMPUTE_UNITS),
                ("mem_banks_count", 1),
                ("caches_count", 2),
                ("io_links_count", direct.len() as u64),
                ("p2p_links_count", indirect.len() as u64),
                ("simd_id_base", 0x8000_0000),
                ("max_waves_per_simd", 10),
                ("lds_size_in_kb", 64),
                ("wave_front_size", 64),
                ("array_count", 1),
                ("simd_arrays_per_engine", 1),
                ("cu_per_simd_array", COMPUTE_UNITS),
                ("simd_per_cu", 4),
                ("max_slots_scratch_cu", 32),
                ("gfx_target_version", 90006),
                ("vendor_id", 0x1002),
                ("device_id", DEVICE_ID.into()),
                ("location_id", (node as u64) << 8),
                ("domain", 0),
                ("drm_render_minor", (FIRST_RENDER_MINOR + gpu) as u64),
                ("hive_id", is_in_hive.into()),
                ("num_sdma_engines", 2),
                ("num_sdma_xgmi_engines", if is_in_hive { 2 } else { 0 }),
                ("num_sdma_queues_per_engine", 8),
                ("num_cp_queues", 24),
                ("max_engine_clk_fcompute", 1700),
                ("local_mem_size", 0),
                ("fw_version", 472),
                (
                    "capability",
                    GPU_CAPABILITY | if settings.modern { SVM_CAPABILITY } else { 0 },
                ),
                ("sdma_fw_version", 145),
                ("unique_id", 0x5100_0000_0000_0000 + node as u64),
                ("num_xcc", 1),
            ],
        );
        let heap = if settings.large_bar {
            HEAP_VRAM_PUBLIC
        } else {
            HEAP_VRAM_PRIVATE
        };
        self.add_memory(node, heap, settings.vram_bytes);
        for (level, kib) in [(1, 16), (2, 4096)] {
            self.add(
                node,
                &format!("caches/{}/", level - 1),
                &[
                    ("processor_id_low", 0x8000_0000),
                    ("level", level),
                    ("size", kib),
                    ("cache_line_size", 64),
                    ("type", 9),
                ],
            );
        }
        self.add_links(node, "io_links", direct);
        self.add_links(node, "p2p_links", indirect);
    }

    fn add_memory(&mut self, node: usize, heap: u64, bytes: u64) {
        self.add(
            node,
            "mem_banks/0/",
            &[
                ("heap_type", heap),
                ("size_in_bytes", bytes),
                ("width", 4096),
                ("mem_clk_max", 1000),
            ],
        );
    }

    /// Every link has atomics.
    fn add_links(
        &mut self,
        node: usize,
        kind: &str,
        targets: impl IntoIterator<Item = (usize, Link)>,
    ) {
        for (index, (target, (link_type, weight))) in targets.into_iter().enumerate() {
            self.add(
                node,
                &format!("{kind}/{index}/"),
                &[
                    ("type", link_type),
                    ("min_bandwidth", 16000),
                    ("max_bandwidth", 16000),
                    ("node_from", node as u64),
                    ("node_to", target as u64),
                    ("weight", weight),
                    ("flags", 1),
                ],
            );
        }
    }

    fn add(&mut self, node: usize, directory: &str, properties: &[(&str, u64)]) {
        let text = properties
            .iter()
            .map(|(name, value)| format!("{name} {value}\n"))
            .collect();
        self.0
            .insert(format!("/nodes/{node}/{directory}properties"), text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_gpus(large_bar: bool) -> Topology {
        Topology::new(&Settings {
            gpus: 2,
            large_bar,
            vram_bytes: 1 << 30,
            ..Settings::default()
        })
    }

    #[test]
    fn a_large_bar_links_everything_to_vram() {
        let topology = two_gpus(true);
        assert_eq!(topology.entries("/nodes"), BTreeSet::from(["0", "1", "2"]));
        assert_eq!(topology.entries("/nodes/0/io_links/").len(), 2);
        assert!(
            topology
                .file("/nodes/2/p2p_links/0/properties")
                .unwrap()
                .contains("node_to 1\n")
        );
    }

    #[test]
    fn a_small_bar_links_nothing_to_vram() {
        let topology = two_gpus(false);
        assert!(topology.entries("/nodes/0/io_links").is_empty());
        assert!(topology.entries("/nodes/1/p2p_links").is_empty());
        let vram = topology.file("/nodes/1/mem_banks/0/properties").unwrap();
        assert!(vram.starts_with("heap_type 2\nsize_in_bytes 1073741824\n"));
    }
}
