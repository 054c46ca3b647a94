//! Loads and stores of formatted elements: images (MIMG) and typed buffers.
//!
//! Only the GPU looks inside a tiled image, so every layout is modelled as linear.

use super::transfer::{Addresses, Half, Transfer, addresses};
use crate::Error;
use crate::bus::{Bus, NOWHERE};
use crate::code::{Decoded, Encoding};
use crate::operand::{Kind, Scalar};
use crate::wave::{LANES, Wave};

// Number formats.
const UINT: usize = 4;
const SINT: usize = 5;
const FLOAT: usize = 7;

struct Format {
    channels: usize,
    channel_bytes: usize,
    number: usize,
    /// Three bits for each component: the constant 0 or 1, or from 4 on a channel.
    selects: Encoding,
}

impl Format {
    fn decode(data: usize, number: usize, selects: Encoding) -> Result<Self, Error> {
        let (channels, channel_bytes) = match data {
            1 => (1, 1),
            2 => (1, 2),
            3 => (2, 1),
            4 => (1, 4),
            5 => (2, 2),
            10 => (4, 1),
            11 => (2, 4),
            12 => (4, 2),
            14 => (4, 4),
            _ => return Err(Error::Unmodelled(format!("texel data format {data}"))),
        };
        if !matches!((number, channel_bytes), (UINT | SINT, _) | (FLOAT, 4)) {
            return Err(Error::Unmodelled(format!("texel number format {number}")));
        }
        Ok(Self {
            channels,
            channel_bytes,
            number,
            selects,
        })
    }

    /// Moves the `components` (a mask) of each lane's texel to or from consecutive registers.
    fn transfer(
        &self,
        wave: &mut Wave,
        bus: &mut Bus,
        texels: &Addresses,
        components: usize,
        data: usize,
        write: bool,
    ) -> Result<(), Error> {
        let bytes = self.channel_bytes;
        for (register, component) in (data..).zip((0..4).filter(|bit| components >> bit & 1 != 0)) {
            let select = self.selects.field(3 * component, 3);
            if let Some(channel) = select
                .checked_sub(4)
                .filter(|&channel| channel < self.channels)
            {
                let transfer = if write {
                    Transfer::store(bytes, register)
                } else {
                    Transfer::Load {
                        bytes,
                        signed: self.number == SINT,
                        half: Half::Both,
                        to: register,
                    }
                };
                transfer.run(
                    wave,
                    bus,
                    &texels.map(|texel| texel + (channel * bytes) as u64),
                )?;
            } else if !write {
                let one = if self.number == FLOAT {
                    1f32.to_bits()
                } else {
                    1
                };
                wave.set_row(
                    register,
                    wave.exec(),
                    &[if select == 1 { one } else { 0 }; LANES],
                );
            }
        }
        Ok(())
    }
}

/// `image_load` and `image_store`, also in their forms with a mipmap level, which is taken as 0.
pub fn decode_mimg(e: Encoding) -> Option<Decoded> {
    let opcode = e.field(18, 7);
    if !matches!(opcode, 0 | 1 | 8 | 9) || e.bit(15) || e.bit(63) {
        return None;
    }
    let (coordinates, descriptor) = (e.field(32, 8), 4 * e.field(48, 5));
    Some(Decoded::Plain(Box::new(move |wave, machine| {
        let [place, shape, depth] = [0, 2, 4].map(|word| Encoding(wave.pair(descriptor + word)));
        let format = Format::decode(
            place.field(52, 6),
            place.field(58, 4),
            Encoding(shape.0 >> 32),
        )?;
        let [width, height, layers, pitch] = [
            shape.field(0, 14),
            shape.field(14, 14),
            depth.field(0, 13),
            depth.field(13, 16),
        ]
        .map(|last| last + 1);
        let (has_y, has_z) = match shape.field(60, 4) {
            8 => (false, false),
            9 => (true, false),
            10 | 13 => (true, true),
            kind => return Err(Error::Unmodelled(format!("image type {kind}"))),
        };
        let texels = addresses(wave, |lane| {
            let coordinate = |axis: usize, used| {
                if used {
                    wave.vgpr[coordinates + axis][lane] as usize
                } else {
                    0
                }
            };
            let (x, y, z) = (
                coordinate(0, true),
                coordinate(1, has_y),
                coordinate(2, has_z),
            );
            if x >= width || y >= height || z >= layers {
                return NOWHERE;
            }
            let index = (z * height + y) * pitch.max(width) + x;
            ((place.field(0, 40) << 8) + index * format.channels * format.channel_bytes) as u64
        });
        format.transfer(
            wave,
            &mut machine.bus,
            &texels,
            e.field(8, 4),
            e.field(40, 8),
            opcode >= 8,
        )
    })))
}

/// `buffer_load_format` and `buffer_store_format`, by index.
pub fn decode_typed_buffer(e: Encoding) -> Option<Decoded> {
    let (opcode, descriptor) = (e.field(18, 7), 4 * e.field(48, 5));
    let scalar_offset = Scalar::decode(e.field(56, 8), Kind::Int32, 0)?;
    if e.bit(12) || !e.bit(13) {
        return None;
    }
    Some(Decoded::Plain(Box::new(move |wave, machine| {
        let [place, shape] = [0, 2].map(|word| Encoding(wave.pair(descriptor + word)));
        let format = Format::decode(
            shape.field(47, 4),
            shape.field(44, 3),
            Encoding(shape.0 >> 32),
        )?;
        let start = place.field(0, 48) + scalar_offset.read(wave) as u32 as usize + e.field(0, 12);
        let texels = addresses(wave, |lane| {
            match wave.vgpr[e.field(32, 8)][lane] as usize {
                index if index < shape.field(0, 32) => (start + index * place.field(48, 14)) as u64,
                _ => NOWHERE,
            }
        });
        let components = (2 << (opcode % 4)) - 1;
        format.transfer(
            wave,
            &mut machine.bus,
            &texels,
            components,
            e.field(40, 8),
            opcode >= 4,
        )
    })))
}
