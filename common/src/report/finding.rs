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
    /// It fails a run only under `OMPHIP_STRICT`.
    PossibleRace,
    GpuFault,
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::OutOfBounds,
        Self::UseAfterFree,
        Self::DoubleFree,
        Self::Leak,
        Self::MismatchedFree,
        Self::HostAddress,
        Self::WrongDevice,
        Self::Race,
        Self::PossibleRace,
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
            Self::PossibleRace => "possible-race",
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

    /// That of the library function which the program has called. It is suppressed likewise.
    pub const FUNCTION: &str = "function";
    /// That of the note on a race which only the default mode keeps from showing.
    pub const HIDDEN: &str = "hidden";
    /// That of the file and line of an LLVM construct.
    pub const PRAGMA: &str = "region at";

    pub fn names_code(&self) -> bool {
        self.is_kernel() || self.label == Self::FUNCTION
    }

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
    pub fn fails_the_run(&self, is_strict: bool) -> bool {
        is_strict || self.kind != Kind::PossibleRace.name()
    }

    /// Where the faulty call is. A leak has none: its place is the allocation.
    pub fn innermost_frame(&self) -> Option<&Frame> {
        self.called_at.first().or(self.allocated_at.first())
    }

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
        // A library's kernels have names of hundreds of characters, which its users never see.
        let is_in_library = |index: usize| {
            self.facts[..index]
                .last()
                .is_some_and(|it| it.label == Fact::FUNCTION)
        };
        for (index, fact) in self.facts.iter().enumerate() {
            if !(fact.is_kernel() && is_in_library(index)) {
                lines.push(labelled_line(&fact.label, &fact.text));
            }
        }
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
