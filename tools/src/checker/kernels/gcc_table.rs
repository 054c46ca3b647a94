//! The arguments of a GCC target region.
//!
//! The kernel gets one pointer, to a table of words at the start of a block. The variables that
//! the region maps follow the table, and libgomp fills both with one copy just before the launch.
//! Nothing records the table's length, nor which of its words are pointers.

/// How much of that copy is kept.
pub const LONGEST: usize = 4096;

/// The words that are surely part of the table, in a block of `size` bytes at `base` whose first
/// bytes were filled with `copied`.
pub fn words(copied: &[u8], base: usize, size: usize) -> Vec<usize> {
    let mut words = Vec::new();
    // Each variable in the block has a word that points to it, so the table ends before the first.
    let (mut first_variable, mut sure) = (usize::MAX, 0);
    for &bytes in copied.as_chunks::<8>().0 {
        if 8 * words.len() >= first_variable {
            break;
        }
        let word = usize::from_ne_bytes(bytes);
        words.push(word);
        if let Some(offset) = word.checked_sub(base).filter(|&offset| offset < size) {
            (first_variable, sure) = (first_variable.min(offset), words.len());
        }
    }
    if first_variable < copied.len() {
        // The padding before that variable is copied too, and holds whatever `malloc` left there.
        // libgomp makes the block larger than its contents by their alignment, less one byte.
        let by_size = 1 << (size.saturating_sub(copied.len()) + 1).ilog2();
        let by_offset = 1 << (first_variable | by_size).trailing_zeros();
        let unpadded = (first_variable + 8).saturating_sub(by_offset) / 8;
        words.truncate(sure.max(unpadded));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: usize = 0x10_0000;

    fn table(copied: &[usize], slack: usize) -> Vec<usize> {
        let bytes: Vec<_> = copied.iter().flat_map(|word| word.to_ne_bytes()).collect();
        words(&bytes, BASE, bytes.len() + slack)
    }

    #[test]
    fn a_copy_of_the_table_alone_is_all_table() {
        assert_eq!(table(&[1, 2, 3], 7), [1, 2, 3]);
        assert_eq!(table(&[BASE + 32, 2, 3], 1000), [BASE + 32, 2, 3]);
    }

    #[test]
    fn variables_and_their_padding_are_left_out() {
        assert_eq!(table(&[BASE + 16, 2, 99], 7), [BASE + 16, 2]);
        assert_eq!(table(&[1, BASE + 32, 99, 99, 99], 31), [1, BASE + 32]);
    }
}
