//! A GPU with one kernel and one buffer.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use sim_shader::{Core, Dispatch, Error, Fault, Launch, Memory, Progress};

const KERNEL: u64 = 0x1000_0000;
const DESCRIPTOR_WORDS: usize = 16;
pub const BUFFER: u64 = 0x7000_0000_0000;

pub fn buffer(words: usize) -> Vec<AtomicU32> {
    (0..words).map(|_| AtomicU32::new(0)).collect()
}

pub fn read(buffer: &[AtomicU32]) -> Vec<u32> {
    buffer.iter().map(|word| word.load(SeqCst)).collect()
}

/// The kernel starts with the buffer's address in `s[0:1]`, and its workgroup's number in `s2`.
pub struct Gpu<'a> {
    kernel: Vec<u32>,
    buffer: &'a [AtomicU32],
    pub core: Core,
}

impl<'a> Gpu<'a> {
    pub fn new(code: &[u32], buffer: &'a [AtomicU32]) -> Self {
        let mut kernel = vec![0; DESCRIPTOR_WORDS];
        kernel[4] = 4 * DESCRIPTOR_WORDS as u32; // the entry's offset
        kernel[13] = 2 << 1 | 1 << 7; // two user registers, and the workgroup's number
        kernel[14] = 1 << 3; // the kernel arguments' address
        kernel.extend(code);
        Self {
            kernel,
            buffer,
            core: Core::new(),
        }
    }

    pub fn patch(&mut self, index: usize, word: u32) {
        self.kernel[DESCRIPTOR_WORDS + index] = word;
    }

    pub fn start(&mut self, items: u32, group: [u16; 2]) -> Result<Dispatch, Error> {
        let mut packet = [0; 64];
        let mut put =
            |offset: usize, bytes: &[u8]| packet[offset..][..bytes.len()].copy_from_slice(bytes);
        put(
            4,
            [group[0], group[1], 1].map(u16::to_le_bytes).as_flattened(),
        );
        put(
            12,
            [items, group[1].into(), 1]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        put(28, &1024u32.to_le_bytes()); // LDS
        put(32, [KERNEL, BUFFER].map(u64::to_le_bytes).as_flattened());
        Dispatch::new(
            &Launch {
                packet,
                packet_address: 0,
                queue_address: 0,
                dispatch_id: 0,
            },
            self,
        )
    }

    pub fn resume(&mut self, dispatch: &mut Dispatch) -> Result<Progress, Error> {
        let mut core = std::mem::take(&mut self.core);
        let progress = dispatch.run(&mut core, self, 100_000);
        self.core = core;
        progress
    }

    pub fn run(&mut self, items: u32, group: [u16; 2]) -> Result<Dispatch, Error> {
        let mut dispatch = self.start(items, group)?;
        for _ in 0..1000 {
            if self.resume(&mut dispatch)? == Progress::Done {
                return Ok(dispatch);
            }
        }
        panic!("the kernel does not end");
    }
}

impl Memory for Gpu<'_> {
    fn translate(&mut self, address: u64, write: bool) -> Result<(*mut u8, u64), Fault> {
        let (start, host, words) = if address < BUFFER && !write {
            (KERNEL, self.kernel.as_ptr().cast::<u8>(), self.kernel.len())
        } else {
            (BUFFER, self.buffer.as_ptr().cast(), self.buffer.len())
        };
        let (offset, length) = (address.wrapping_sub(start), 4 * words as u64);
        if offset >= length {
            return Err(Fault { address, write });
        }
        Ok((
            host.cast_mut().wrapping_add(offset as usize),
            length - offset,
        ))
    }
}

/// What a buffer of `words` zeros holds after one workgroup of `items` has run.
pub fn results(code: &[u32], items: u16, words: usize) -> Vec<u32> {
    let buffer = buffer(words);
    Gpu::new(code, &buffer)
        .run(items.into(), [items, 1])
        .unwrap();
    read(&buffer)
}
