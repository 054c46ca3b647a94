//! The clocks that kernels read. The driver reports and stamps packets with the same wall clock.

use std::sync::LazyLock;
use std::time::Instant;

/// The rate of gfx906's wall clock, which libgomp's `omp_get_wtime` has built in.
pub const WALL_CLOCK_KHZ: u32 = 25_000;

/// The shader clock, which counts nanoseconds.
pub fn cycles() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// Ticks at [`WALL_CLOCK_KHZ`]. It starts at 1, since ROCr takes 0 for a missing timestamp.
pub fn wall_clock() -> u64 {
    1 + cycles() / u64::from(1_000_000 / WALL_CLOCK_KHZ)
}
