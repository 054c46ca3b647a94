//! One finding of the checker: its members, and its text.

use serde::{Deserialize, Serialize};

/// The kinds of finding that this version of the checker makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    DoubleFree,
    Leak,
    MismatchedFree,
    HostAddress,
    WrongDevice,
    Race,
    GpuFault,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::OutOfBounds,
        Self::UseAfterFree,
        Self::DoubleFree,
        Self::Leak,
        Self::MismatchedFree,
        Self::HostAddress,
        Self::WrongDevice,
        Self::Race,
        Self::GpuFault,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::UseAfterFree => "use-after-free",
            Self::DoubleFree => "double-free",
            Self::Leak => "leak",
            Self::MismatchedFree => "mismatched-free",
            Self::HostAddress => "host-address",
            Self::WrongDevice => "wrong-device",
            Self::Race => "race",
            Self::GpuFault => "gpu-fault",
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Finding {
    /// A [`Kind::name`]. It is text because a report may come from a checker with more kinds.
    pub kind: String,
    pub count: u64,
    pub call: String,
    pub message: String,
    pub cure: String,
    pub block: Option<Block>,
    pub called_at: Vec<Frame>,
    pub allocated_at: Vec<Frame>,
    pub freed_at: Vec<Frame>,
    #[serde(default)]
    pub facts: Vec<Fact>,
    /// Further places, such as the other half of a race.
    #[serde(default)]
    pub stacks: Vec<LabelledStack>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Block {
    /// In hexadecimal, because many JSON readers round large numbers.
    pub address: String,
    pub bytes: u64,
    pub origin: String,
    /// OpenMP's device number, or `None` for host memory.
    pub device: Option<i32>,
}

/// Something that is known about a finding, such as its `kernel`, `stream` or `variable`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Fact {
    pub label: String,
    pub text: String,
}

impl Fact {
    /// The label of a kernel's name, which is demangled and suppressed as a function's is.
    pub const KERNEL: &str = "kernel";

    pub fn is_kernel(&self) -> bool {
        self.label == Self::KERNEL
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct LabelledStack {
    pub label: String,
    /// Innermost first.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct Frame {
    /// The path of the executable or library.
    pub module: String,
    pub build_id: Option<String>,
    /// An address in that file, inside the call instruction.
    pub offset: u64,
}

impl Frame {
    /// `module+0x1234`, which `addr2line` can turn into a source line.
    pub fn module_and_offset(&self) -> String {
        format!("{}+{:#x}", self.module, self.offset)
    }
}

impl Finding {
    /// Every stack with its label, in the order in which they are shown.
    pub fn labelled_stacks(&self) -> impl Iterator<Item = (&str, &[Frame])> {
        let further = (self.stacks.iter()).map(|stack| (&*stack.label, &*stack.frames));
        [("called at", &*self.called_at)]
            .into_iter()
            .chain(further)
            .chain([
                ("allocated at", &*self.allocated_at),
                ("freed at", &*self.freed_at),
            ])
    }

    /// The finding as lines of text, not yet escaped for a terminal. `describe` gives the lines
    /// for one frame: there are several where functions were inlined.
    pub fn lines(&self, mut describe: impl FnMut(&Frame) -> Vec<String>) -> Vec<String> {
        let mut lines = vec![format!("{}: {}", self.kind, self.message)];
        if let Some(block) = &self.block {
            let device = block.device.map(|n| format!(" on OpenMP device {n}"));
            let (bytes, address, origin) = (block.bytes, &block.address, &block.origin);
            let device = device.unwrap_or_default();
            let text = format!("{bytes} bytes at {address}, from {origin}{device}");
            lines.push(labelled_line("block", &text));
        }
        let facts = self.facts.iter();
        lines.extend(facts.map(|fact| labelled_line(&fact.label, &fact.text)));
        for (label, frames) in self.labelled_stacks() {
            for (depth, place) in frames.iter().flat_map(&mut describe).enumerate() {
                lines.push(labelled_line(if depth == 0 { label } else { "" }, &place));
            }
        }
        lines.push(labelled_line("cure", &self.cure));
        lines
    }
}

/// One of the indented lines under a finding's heading.
pub fn labelled_line(label: &str, text: &str) -> String {
    format!("  {label:<13} {text}")
}
