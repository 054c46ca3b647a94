//! Vector arithmetic: the VOP1, VOP2, VOPC, VOP3 and VOP3P encodings.
//!
//! Opcodes are those of VOP3, which has a range for each of the short encodings.

mod dpp;
mod execute;
mod float;
mod integer;
mod operation;

use crate::code::{Decoded, Encoding};
use crate::operand::{FIRST_VGPR, Kind, LITERAL, Scalar};
use crate::wave::{LANES, VCC, lanes};
use dpp::Dpp;
pub use execute::Latches;
use execute::{Instruction, Part, Rest};
use operation::Operation;

const VOP2: usize = 0x100;
const VOP1: usize = 0x140;

// Opcodes whose operands are out of the ordinary.
const MAC_F32: usize = VOP2 + 22;
const MADMK_F32: usize = VOP2 + 23;
const MADAK_F32: usize = VOP2 + 24;
const FMAC_F32: usize = VOP2 + 59;
const NOP: usize = VOP1;
const READFIRSTLANE: usize = VOP1 + 2;
const SWAP: usize = VOP1 + 81;
const READLANE: usize = 649;
const WRITELANE: usize = 650;

// Codes of the first operand that announce a second word.
const SDWA: usize = 249;
const DPP: usize = 250;

fn short_opcode(e: Encoding) -> usize {
    match e.field(25, 6) {
        0x3e => e.field(17, 8),
        0x3f => VOP1 + e.field(9, 8),
        opcode => VOP2 + opcode,
    }
}

pub fn has_second_word(e: Encoding) -> bool {
    matches!(e.field(0, 9), SDWA | DPP | LITERAL)
        || matches!(short_opcode(e), MADMK_F32 | MADAK_F32)
}

/// An instruction with no modifiers yet. `sources` are operand codes.
fn instruction(
    opcode: usize,
    clamp: bool,
    mut sources: [usize; 3],
    destination: usize,
    literal: u32,
) -> Option<Instruction> {
    match opcode {
        MAC_F32 | FMAC_F32 => sources[2] = FIRST_VGPR + destination,
        MADMK_F32 => sources = [sources[0], LITERAL, sources[1]],
        MADAK_F32 => sources[2] = LITERAL,
        _ => {}
    }
    let integer = if clamp {
        integer::saturating
    } else {
        integer::operation
    };
    let operation = float::operation(opcode).or_else(|| integer(opcode))?;
    let mut instruction = Instruction::new(operation, sources, destination, literal)?;
    instruction.clamp = clamp;
    // v_cmpx
    instruction.writes_exec = match opcode {
        0..0x20 => opcode & 1 != 0,
        0x20..VOP2 => opcode & 0x10 != 0,
        _ => false,
    };
    Some(instruction)
}

pub fn decode_short(e: Encoding) -> Option<Decoded> {
    let (opcode, first, destination) = (short_opcode(e), e.field(0, 9), e.field(17, 8));
    let second = FIRST_VGPR + e.field(9, 8);
    let instruction = match (opcode, first) {
        (NOP, _) => return Some(Decoded::Nothing),
        (READFIRSTLANE | SWAP, _) => return move_lanes(opcode, [first, 0], destination),
        (_, SDWA) => with_sdwa(e, opcode, destination)?,
        (_, DPP) => {
            let sources = [FIRST_VGPR + e.field(32, 8), second, VCC];
            let mut instruction = instruction(opcode, false, sources, destination, 0)?;
            for (source, low) in instruction.sources.iter_mut().zip([52, 54]) {
                (source.negate, source.absolute) = (e.bit(low), e.bit(low + 1));
            }
            instruction.dpp = Some(Box::new(Dpp::decode(e)?));
            instruction
        }
        _ => instruction(
            opcode,
            false,
            [first, second, VCC],
            destination,
            e.literal(),
        )?,
    };
    instruction.finish()
}

/// Sub-dword addressing: operands are bytes or halves of registers.
fn with_sdwa(e: Encoding, opcode: usize, destination: usize) -> Option<Instruction> {
    let code = |low, is_scalar| e.field(low, 8) + if e.bit(is_scalar) { 0 } else { FIRST_VGPR };
    let is_compare = opcode < VOP2;
    let sources = [code(32, 55), code(9, 63), VCC];
    let mut instruction = instruction(opcode, !is_compare && e.bit(45), sources, destination, 0)?;
    for (source, low) in instruction.sources.iter_mut().zip([48, 56]) {
        source.part = Part::decode(e.field(low, 3));
        source.sign_extend = e.bit(low + 3);
        (source.negate, source.absolute) = (e.bit(low + 4), e.bit(low + 5));
    }
    if !is_compare {
        let rest = *[Rest::Zero, Rest::Sign, Rest::Keep].get(e.field(43, 2))?;
        instruction.part = Part::decode(e.field(40, 3)).map(|part| (part, rest));
        instruction.scale = e.field(46, 2);
    } else if e.bit(47) {
        instruction.flags_destination = e.field(40, 7);
    }
    Some(instruction)
}

fn long_sources(e: Encoding) -> [usize; 3] {
    [32, 41, 50].map(|low| e.field(low, 9))
}

pub fn decode_vop3(e: Encoding) -> Option<Decoded> {
    let (opcode, sources, destination) = (e.field(16, 10), long_sources(e), e.field(0, 8));
    if matches!(opcode, READLANE | WRITELANE) {
        return move_lanes(opcode, [sources[0], sources[1]], destination);
    }
    let mut instruction = instruction(opcode, e.bit(15), sources, destination, 0)?;
    instruction.scale = e.field(59, 2);
    // With two results, the second one's register takes the place of `abs` and `op_sel`.
    let two_results = opcode >= VOP2 && instruction.operation.has_flags;
    instruction.flags_destination = e.field(if two_results { 8 } else { 0 }, 7);
    for (index, source) in (0..).zip(&mut instruction.sources) {
        source.negate = e.bit(61 + index);
        if !two_results {
            source.absolute = e.bit(8 + index);
            source.part = e.bit(11 + index).then_some(Part::half(true));
        }
    }
    // The 16-bit instructions that came with `op_sel` leave the other half alone.
    if instruction.operation.result == Kind::Int16 && opcode >= 500 {
        instruction.part = Some((Part::half(e.bit(14)), Rest::Keep));
    }
    instruction.finish()
}

/// Two 16-bit operations in each lane.
pub fn decode_vop3p(e: Encoding) -> Option<Decoded> {
    let half = integer::packed(e.field(16, 7), e.bit(15))?;
    let shifts = |bits: [u32; 3]| bits.map(|bit| if e.bit(bit) { 16 } else { 0 });
    let (low, high) = (shifts([11, 12, 13]), shifts([59, 60, 14]));
    let operation = Operation::ternary(move |a: u32, b: u32, c: u32| {
        let compute = |[x, y, z]: [u32; 3]| {
            u32::from(half((a >> x) as u16, (b >> y) as u16, (c >> z) as u16))
        };
        compute(low) | compute(high) << 16
    });
    Instruction::new(operation, long_sources(e), e.field(0, 8), 0)?.finish()
}

/// Moves that are not a function of one lane's operands.
fn move_lanes(opcode: usize, [first, second]: [usize; 2], destination: usize) -> Option<Decoded> {
    let lane = Scalar::decode(second, Kind::Int32, 0)?;
    if opcode == WRITELANE {
        let value = Scalar::decode(first, Kind::Int32, 0)?;
        return Some(Decoded::plain(move |wave| {
            let lane = lane.read(wave) as usize % LANES;
            wave.vgpr[destination][lane] = value.read(wave) as u32;
        }));
    }
    let source = first.checked_sub(FIRST_VGPR)?;
    let scalar = destination % 128;
    Some(match opcode {
        READLANE => Decoded::plain(move |wave| {
            wave.sgpr[scalar] = wave.vgpr[source][lane.read(wave) as usize % LANES]
        }),
        READFIRSTLANE => Decoded::plain(move |wave| {
            wave.sgpr[scalar] = wave.vgpr[source][lanes(wave.exec()).next().unwrap_or(0)]
        }),
        _ => Decoded::plain(move |wave| {
            let (a, b) = (wave.vgpr[source], wave.vgpr[destination]);
            wave.set_row(destination, wave.exec(), &a);
            wave.set_row(source, wave.exec(), &b);
        }),
    })
}
