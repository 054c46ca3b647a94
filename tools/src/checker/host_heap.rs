//! How large the `malloc` block is that starts at an address, read from glibc's own headers.

use omp_interop::base::ids::Address;
use omp_interop::base::system;
use procfs_core::FromRead;
use procfs_core::process::Stat;

const HEADER: usize = 16;
const FLAGS: usize = 7;
const IS_MAPPED: usize = 2;
const PAGE: usize = 4096;

/// How many blocks are passed on the way to the one in question.
const LONGEST_WALK: usize = 1 << 20;

fn header_at(chunk: usize) -> Option<[usize; 2]> {
    let bytes = system::read_memory(Address(chunk), HEADER);
    let words: [[u8; 8]; 2] = bytes.as_chunks().0.try_into().ok()?;
    Some(words.map(usize::from_ne_bytes))
}

/// The bytes that may be used from `block`, if it surely is a block of the main heap or one with
/// pages of its own, and if they are fewer than `wanted`.
pub fn size_below(block: Address, wanted: usize) -> Option<usize> {
    let chunk = block
        .0
        .checked_sub(HEADER)
        .filter(|chunk| chunk.is_multiple_of(HEADER))?;
    let [before, word] = header_at(chunk)?;
    let size = word & !FLAGS;
    if word & FLAGS == IS_MAPPED {
        let is_one = before == 0
            && chunk.is_multiple_of(PAGE)
            && size.is_multiple_of(PAGE)
            && size >= 128 << 10;
        return is_one
            .then(|| size - HEADER)
            .filter(|&usable| usable < wanted);
    }
    // The words before an address inside an array can look like a header, but no walk ends there.
    let usable = size
        .checked_sub(8)
        .filter(|&usable| usable < wanted && size.is_multiple_of(HEADER))?;
    let mut next =
        (Stat::from_file("/proc/self/stat").ok()?.start_brk? as usize).next_multiple_of(HEADER);
    for _ in 0..LONGEST_WALK {
        if next >= chunk {
            break;
        }
        next = next
            .checked_add(Some(header_at(next)?[1] & !FLAGS).filter(|&size| size >= 2 * HEADER)?)?;
    }
    (next == chunk).then_some(usable)
}
