//! The VRAM that all the processes of one simulated machine hold.
//!
//! The ledger is a file with a range of offsets for each GPU. A process claims VRAM by holding a
//! read lock on as many bytes of that range, so the VRAM in use is the length that is locked. The
//! kernel drops a process's locks however it ends, and a forked child does not inherit them.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::locks::{self, Owner};
use super::physical::Extent;

const BYTES_PER_GPU: u64 = 1 << 59;
/// The file's only content: how many bytes have ever been claimed. No offset is claimed twice.
/// A process that claims holds a write lock on it.
const CURSOR: Extent = Extent { offset: 0, size: 8 };

fn range_of(gpu: usize) -> Extent {
    Extent {
        offset: (gpu as u64 + 1) * BYTES_PER_GPU,
        size: BYTES_PER_GPU,
    }
}

pub struct Ledger {
    file: File,
    /// How many of this process's buffers rest on each claim, by its offset.
    holders: HashMap<u64, u32>,
}

impl Ledger {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        Ok(Self {
            file: options.read(true).write(true).create(true).open(path)?,
            holders: HashMap::new(),
        })
    }

    pub fn in_use(&self, gpu: usize) -> u64 {
        let mut unsearched = vec![range_of(gpu)];
        let mut total = 0;
        while let Some(range) = unsearched.pop() {
            if let Some(locked) = locks::find(&self.file, range) {
                let (start, end) = (
                    locked.offset.max(range.offset),
                    locked.end().min(range.end()),
                );
                total += end - start;
                let sides = [(range.offset, start), (end, range.end())];
                let sides = sides.into_iter().filter(|(start, end)| start < end);
                unsearched.extend(sides.map(|(offset, end)| Extent {
                    offset,
                    size: end - offset,
                }));
            }
        }
        total
    }

    /// Claims `size` bytes, unless the GPU would then hold more than `capacity`.
    pub fn claim(&mut self, gpu: usize, size: u64, capacity: u64) -> io::Result<Option<Extent>> {
        locks::set(&self.file, Owner::Process, libc::F_WRLCK, CURSOR)?;
        let claim = (size <= capacity.saturating_sub(self.in_use(gpu)))
            .then(|| self.claim_at_cursor(gpu, size))
            .transpose();
        locks::set(&self.file, Owner::Process, libc::F_UNLCK, CURSOR)?;
        claim
    }

    fn claim_at_cursor(&mut self, gpu: usize, size: u64) -> io::Result<Extent> {
        // A new file is empty, which leaves the zeros.
        let mut bytes = [0; 8];
        self.file.read_at(&mut bytes, CURSOR.offset)?;
        let cursor = u64::from_le_bytes(bytes);
        self.file
            .write_all_at(&(cursor + size).to_le_bytes(), CURSOR.offset)?;
        let claim = Extent {
            offset: range_of(gpu).offset + cursor,
            size,
        };
        self.hold(claim).map(|()| claim)
    }

    /// Joins a claim, as the importer of a buffer does. It counts once, until its last holder leaves.
    pub fn hold(&mut self, claim: Extent) -> io::Result<()> {
        *self.holders.entry(claim.offset).or_default() += 1;
        locks::set(&self.file, Owner::Process, libc::F_RDLCK, claim)
    }

    pub fn leave(&mut self, claim: Extent) -> io::Result<()> {
        match self.holders.remove(&claim.offset) {
            Some(holders @ 2..) => {
                self.holders.insert(claim.offset, holders - 1);
                Ok(())
            }
            _ => locks::set(&self.file, Owner::Process, libc::F_UNLCK, claim),
        }
    }
}
