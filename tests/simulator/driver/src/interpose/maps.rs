//! `/proc/self/maps` as the real driver leaves it. There a buffer is a mapping of its GPU's render
//! node, which is how UCX finds the GPU memory that was allocated before it started.

use crate::driver::Driver;
use crate::topology::FIRST_RENDER_MINOR;

pub const PATH: &str = "/proc/self/maps";

pub fn content(driver: &Driver) -> std::io::Result<Vec<u8>> {
    // The same list by another name, since opening `PATH` would come back here.
    let real = std::fs::read("/proc/thread-self/maps")?;
    let machine = driver.machine();
    let renamed = |line: &[u8]| {
        let (fields, _) = str::from_utf8(line).ok()?.split_once("/memfd:simgpu")?;
        let start = u64::from_str_radix(fields.split_once('-')?.0, 16).ok()?;
        let minor = FIRST_RENDER_MINOR + machine.memory.gpu_of(start)?;
        Some(format!("{fields}/dev/dri/renderD{minor}\n").into_bytes())
    };
    let lines = real.split_inclusive(|&byte| byte == b'\n');
    Ok(lines
        .flat_map(|line| renamed(line).unwrap_or_else(|| line.to_vec()))
        .collect())
}
