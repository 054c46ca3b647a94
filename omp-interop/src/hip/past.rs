//! Which `Async` fills and copies on OpenMP's memory were complete on return without omphip.
//!
//! HIP takes memory that it has no record of for the host's: it drains the stream, and moves the
//! bytes with the CPU. Programs lean on that without knowing. The `waits` tests measure each cell
//! of the table below on the real runtimes, and fail where it departs from them.

use super::call::Shape;
use super::ffi;
use crate::loader::Cached;

/// What one end of a fill or copy is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// OpenMP's VRAM, or its pinned memory. The call may say that it is the device's.
    Block {
        is_called_device: bool,
    },
    /// OpenMP's VRAM behind a small BAR, on which the CPU crashed.
    Unreachable,
    /// Pageable memory that the call says is the device's, as a zero-copy map is.
    Map,
    Pageable,
    /// Host memory that HIP has allocated or registered.
    Pinned,
    /// GPU memory that is not OpenMP's, an array, or a variable of HIP's.
    Device {
        is_remote: bool,
    },
}

/// How the work reaches the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Stream,
    /// A graph whose nodes are in one line.
    Chain,
    /// Any other graph.
    Fork,
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub shape: Shape,
    pub target: End,
    /// The target again, for a fill.
    pub source: End,
    pub bytes: usize,
}

/// A column of the table, or `None` where the table does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Past(Option<usize>);

/// HIP 6.1 shares a column with 6.0, by its source. The other releases have not been measured.
const COLUMNS: [&[(i32, i32)]; 6] = [
    &[(5, 2)],
    &[(5, 7)],
    &[(6, 0), (6, 1)],
    &[(6, 3)],
    &[(6, 4)],
    &[(7, 2)],
];

/// What HIP did with a call without omphip, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unaided {
    Crashed,
    Refused,
    Wrong,
    /// It waited for the stream, and moved the bytes with the CPU.
    ByCpu,
    Same,
}

/// The calls on a block, other than fills and copies, whose past has been measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Attributes,
    AddressRange,
    WriteValue,
    Ipc,
    SymbolCopy,
}

/// From 6.4 a kernel does the linear copies of up to this many bytes.
pub const SMALL: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    /// It returned early, was refused, or crashed.
    No,
    Yes,
    /// Above [`SMALL`].
    Large,
    /// If the call did not say that OpenMP's memory was the device's.
    Host,
}

#[rustfmt::skip]
fn row(Transfer { shape, target, source, .. }: Transfer, way: Way) -> [Cell; 6] {
    use {Cell::*, End::*, Shape::*, Way::*};
    let ends = match (target, source) {
        (Unreachable, _) | (_, Unreachable) => return [No; 6],
        (other, own @ Map) | (own @ Map, other) => (own, other),
        (own @ Block { .. }, other) | (other, own) => (own, other),
    };
    let is_from_afar = source == Device { is_remote: true };
    match (shape, ends, way) {
        //                                                 5.2   5.7  6.0   6.3  6.4    7.2
        (Linear, (Map, Map | Pageable), Stream)        => [No,   No,  No,   Yes, Yes,   Yes],
        (Linear, (Map, _), Stream)                     => [Yes,  Yes, Yes,  Yes, Yes,   Yes],
        (Linear, (Map, Map | Pageable), _)             => [No,   No,  No,   No,  No,    No],
        (Linear, (Map, _), _)                          => [Yes,  Yes, Yes,  Yes, Yes,   No],
        (_, (Map, _), _)                               => [No,   No,  No,   No,  No,    No],
        (_, (_, Pageable), _)                          => [Yes,  Yes, Yes,  Yes, Yes,   Yes],
        (Fill, _, Chain)                               => [No,   Yes, No,   Yes, No,    No],
        (Fill, _, _)                                   => [No,   Yes, No,   Yes, Yes,   No],
        (Linear, _, Stream) if is_from_afar            => [Yes,  No,  No,   No,  Large, Large],
        (Linear, (_, Device { .. }), _)                => [Yes,  No,  No,   No,  No,    No],
        (Linear, (_, Pinned), Stream)                  => [Yes,  Yes, No,   Yes, Large, Large],
        (Linear, (_, Pinned), _)                       => [Yes,  Yes, No,   Yes, No,    No],
        (Linear, _, Stream)                            => [Host, Yes, No,   Yes, Large, Large],
        (Linear, _, _)                                 => [No,   Yes, No,   Yes, No,    No],
        (Pitched, (_, Device { .. }), _)               => [Host, No,  No,   No,  No,    No],
        (Pitched, (_, Pinned), _)                      => [Host, Yes, No,   Yes, Yes,   Yes],
        (Pitched, _, Stream)                           => [Host, Yes, No,   Yes, Yes,   Yes],
        (Pitched, _, Chain)                            => [Host, Yes, Host, Yes, No,    No],
        (Pitched, _, Fork)                             => [Host, Yes, Host, Yes, Yes,   No],
    }
}

static COLUMN: Cached = Cached::new();

impl Past {
    /// What [`Self::here`] has found, if it has been asked.
    #[inline]
    pub fn known() -> Option<Self> {
        let column = COLUMN.get()?;
        Some(Self((column < COLUMNS.len()).then_some(column)))
    }

    /// That of the loaded HIP, which this starts.
    pub fn here() -> Self {
        let find = || {
            let past = Self::of(ffi::major_and_minor()?, |name| std::env::var(name).ok());
            Some(past.0.unwrap_or(COLUMNS.len()))
        };
        Self((COLUMN.get_or_fill(find)).filter(|&column| column < COLUMNS.len()))
    }

    pub fn of(release: (i32, i32), variable: impl Fn(&str) -> Option<String>) -> Self {
        let is_off = |name| variable(name).is_some_and(|value| value != "1" && value != "true");
        let is_moved = variable("GPU_FORCE_BLIT_COPY_SIZE").is_some()
            || is_off("AMD_DIRECT_DISPATCH")
            || is_off("DEBUG_CLR_GRAPH_PACKET_CAPTURE");
        let column = (COLUMNS.iter()).position(|releases| releases.contains(&release));
        Self(column.filter(|_| !is_moved))
    }

    pub fn is_measured(self) -> bool {
        self.0.is_some()
    }

    /// In doubt it was.
    pub fn was_complete(self, transfer: Transfer, way: Way) -> bool {
        let called_device = End::Block {
            is_called_device: true,
        };
        self.0
            .is_none_or(|column| match row(transfer, way)[column] {
                Cell::No => false,
                Cell::Yes => true,
                Cell::Large => transfer.bytes > SMALL,
                Cell::Host => ![transfer.target, transfer.source].contains(&called_device),
            })
    }

    /// `None` where it has not been measured. The ends are as they would be behind a large BAR.
    pub fn of_transfer(self, transfer: Transfer, has_large_bar: bool) -> Option<Unaided> {
        let column = self.0?;
        let ends = [transfer.target, transfer.source];
        let is_called_device = ends.contains(&End::Block {
            is_called_device: true,
        });
        let was_complete = self.was_complete(transfer, Way::Stream);
        Some(match () {
            () if !was_complete && (column == 0 || ends.contains(&End::Map)) => Unaided::Refused,
            () if column == 0 && is_called_device && ends.contains(&End::Pageable) => {
                Unaided::Refused
            }
            () if !was_complete => Unaided::Same,
            () if !has_large_bar && !ends.contains(&End::Map) => Unaided::Crashed,
            () => Unaided::ByCpu,
        })
    }

    /// The same for a pitched fill, of which the CPU ignored the pitch.
    pub fn of_pitched_fill(self, fill: Transfer, has_large_bar: bool) -> Option<Unaided> {
        let unaided = self.of_transfer(fill, has_large_bar)?;
        Some(if unaided == Unaided::ByCpu {
            Unaided::Wrong
        } else {
            unaided
        })
    }

    /// The same for a copy between the blocks of two GPUs.
    pub fn of_peer_copy(self, has_large_bar: bool) -> Option<Unaided> {
        match self.0? {
            0 => Some(Unaided::Refused),
            4.. if has_large_bar => Some(Unaided::Wrong),
            1 | 4.. => Some(Unaided::Crashed),
            _ => None,
        }
    }

    pub fn of_use(self, kind: Use) -> Option<Unaided> {
        Some(match (kind, self.0?) {
            (Use::Ipc | Use::SymbolCopy, _) | (_, 0) => Unaided::Refused,
            (Use::AddressRange, _) => Unaided::Wrong,
            (Use::Attributes | Use::WriteValue, _) => Unaided::Same,
        })
    }

    /// Whether any fill of a block was, so that the others need not be looked at.
    pub fn has_complete_fills(self) -> bool {
        let end = End::Block {
            is_called_device: true,
        };
        let fill = Transfer {
            shape: Shape::Fill,
            target: end,
            source: end,
            bytes: usize::MAX,
        };
        self.was_complete(fill, Way::Stream)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TO_HIP: Transfer = Transfer {
        shape: Shape::Linear,
        target: End::Device { is_remote: false },
        source: End::Block {
            is_called_device: true,
        },
        bytes: 8,
    };

    #[test]
    fn an_unknown_release_waits() {
        let waits = |release| Past::of(release, |_| None).was_complete(TO_HIP, Way::Stream);
        assert_eq!(
            [(6, 4), (6, 2), (7, 2), (7, 3), (8, 0)].map(waits),
            [false, true, false, true, true]
        );
    }

    #[test]
    fn a_setting_that_moves_the_table_waits() {
        let waits = |(set, value): (&str, &str)| {
            let past = Past::of((7, 2), |name| (name == set).then(|| value.into()));
            past.was_complete(TO_HIP, Way::Stream)
        };
        let settings = [
            ("GPU_FORCE_BLIT_COPY_SIZE", "0"),
            ("AMD_DIRECT_DISPATCH", "0"),
            ("AMD_DIRECT_DISPATCH", "1"),
            ("HIP_VISIBLE_DEVICES", "0"),
        ];
        assert_eq!(settings.map(waits), [true, true, false, false]);
    }
}
