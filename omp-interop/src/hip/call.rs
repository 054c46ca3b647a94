//! One HIP call as a value: its pointers, what it moves, and when. The table of wrappers describes
//! each function with one expression of these builders.

use super::operand::{Operand, device, from, query, rows, to};
use super::params::{self, Moves, Params, Pitched, Triple};
use super::transfer::Transfer;
use super::{CopyKind, Stream};
use crate::base::ids::Address;

#[derive(Clone, Copy)]
pub struct Call<Operands> {
    /// The pointers that HIP will look up. The target of each copy comes before its source.
    pub operands: Operands,
    pub timing: Timing,
    /// `None` unless it is a fill or a copy.
    pub shape: Option<Shape>,
    /// `None` too where an end is an array or a symbol, or there are many copies.
    pub transfer: Option<Transfer>,
    pub effect: Option<Effect>,
}

/// A call whose operands have been read.
pub type Decoded<'a> = Call<&'a [Operand]>;

/// What HIP takes a fill or copy for. It goes by the call, so a 2D copy of one row is pitched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Fill,
    Linear,
    Pitched,
}

/// When a call's work is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It queues nothing.
    Immediate,
    /// It queues something other than a fill or copy on this stream.
    On(Stream),
    /// A fill or copy on this stream, whose name has no `Async`.
    Blocking(Stream),
    Async(Stream),
    /// When a graph is launched.
    InGraph(NodeEdit),
}

/// What a call does to a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeEdit {
    /// The call's first four arguments.
    Add(*mut Address, Address, *const Address, usize),
    /// It changes the node in this executable graph, or else in its own graph.
    Set(Option<Address>, Address),
}

/// What a call that succeeds means for the order of work. Events and graphs are their handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It launches a kernel, and then records this event unless that is null.
    Launches(Stream, Address),
    LaunchesGraph(Stream, Address),
    /// It writes the handle of a clone of the graph, or of an executable one, to `copy`.
    CopiesGraph {
        copy: *const Address,
        graph: Address,
        is_executable: bool,
    },
    /// The executable graph takes the parameters of the other.
    UpdatesGraph(Address, Address),
    /// It destroys or changes this graph, or else a node of some graph.
    ForgetsGraph(Option<Address>),
    Records(Address, Stream),
    /// Later work on the stream follows the event.
    Follows(Stream, Address),
    /// Later work on the stream waits for a value in memory.
    AwaitsValue(Stream),
    /// It tells the host that the stream's work has ended: by returning, or later through a
    /// callback or a value in memory.
    Reports(Stream),
    /// It may do both of those.
    ReportsAndAwaitsValue(Stream),
    WaitsForEvents([Address; 2]),
    WaitsForDevice,
    /// It waits for the streams of an execution context, or orders them with an event.
    OrdersAContext,
    /// It frees or unpins memory, for which HIP waits for the device, unless the address is null.
    Frees(Address),
    Destroys(Stream),
    EnablesPeerAccess,
}

impl Timing {
    #[inline(always)]
    pub fn stream(self) -> Option<Stream> {
        match self {
            Self::On(stream) | Self::Blocking(stream) | Self::Async(stream) => Some(stream),
            Self::Immediate | Self::InGraph(_) => None,
        }
    }
}

impl NodeEdit {
    /// The graph, executable or not, or else the node.
    pub fn handle(self) -> Address {
        match self {
            Self::Add(_, graph, ..) | Self::Set(Some(graph), _) => graph,
            Self::Set(None, node) => node,
        }
    }
}

impl<Operands> Call<Operands> {
    /// The work goes on `stream`. For a fill or copy, this is its `Async` form.
    #[inline(always)]
    pub fn on(self, stream: Stream) -> Self {
        let timing = self
            .shape
            .map_or(Timing::On(stream), |_| Timing::Async(stream));
        self.at(timing)
    }

    #[inline(always)]
    pub fn at(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    #[inline(always)]
    pub fn added(
        self,
        out: *mut Address,
        graph: Address,
        after: *const Address,
        count: usize,
    ) -> Self {
        self.at(Timing::InGraph(NodeEdit::Add(out, graph, after, count)))
    }

    #[inline(always)]
    pub fn set(self, node: Address) -> Self {
        self.at(Timing::InGraph(NodeEdit::Set(None, node)))
    }

    #[inline(always)]
    pub fn set_in(self, executable: Address, node: Address) -> Self {
        self.at(Timing::InGraph(NodeEdit::Set(Some(executable), node)))
    }

    #[inline(always)]
    pub fn and(self, effect: Effect) -> Self {
        let effect = Some(effect);
        Self { effect, ..self }
    }

    /// `stream` is the one that the function uses when its arguments name none.
    #[inline(always)]
    pub fn by_default_on(self, stream: Stream) -> Self {
        match self.timing {
            Timing::Blocking(Stream::NULL) => self.at(Timing::Blocking(stream)),
            _ => self,
        }
    }

    /// The same call with its operands in another form.
    #[inline(always)]
    pub fn with<Other>(&self, operands: Other) -> Call<Other> {
        let Self {
            timing,
            shape,
            transfer,
            effect,
            ..
        } = *self;
        Call {
            operands,
            timing,
            shape,
            transfer,
            effect,
        }
    }
}

/// A call that looks these pointers up, and moves no data.
#[inline(always)]
pub fn uses<Operands>(operands: Operands) -> Call<Operands> {
    let (timing, shape, transfer, effect) = (Timing::Immediate, None, None, None);
    Call {
        operands,
        timing,
        shape,
        transfer,
        effect,
    }
}

#[inline(always)]
pub fn plain() -> Call<[Operand; 0]> {
    uses([])
}

#[inline(always)]
pub fn does(effect: Effect) -> Call<[Operand; 0]> {
    plain().and(effect)
}

#[inline(always)]
pub fn asks(address: Address) -> Call<[Operand; 1]> {
    uses([query(address)])
}

/// A kernel, after which `stop` is recorded unless it is null.
#[inline(always)]
pub fn launch(stream: Stream, stop: Address) -> Call<[Operand; 0]> {
    does(Effect::Launches(stream, stop)).on(stream)
}

/// A fill or copy without `Async`, on the default stream.
#[inline(always)]
pub fn moves<Operands>(
    shape: Shape,
    operands: Operands,
    transfer: Option<Transfer>,
) -> Call<Operands> {
    let (timing, shape) = (Timing::Blocking(Stream::NULL), Some(shape));
    Call {
        timing,
        shape,
        transfer,
        ..uses(operands)
    }
}

/// `count` elements, each with these bytes.
#[inline(always)]
pub fn fill<const N: usize>(at: Address, value: [u8; N], count: usize) -> Call<[Operand; 1]> {
    let target = device(at, count.saturating_mul(N));
    moves(Shape::Fill, [target], Transfer::fill(at, &value, count))
}

#[inline(always)]
pub fn fill_rows<const N: usize>(
    at: Address,
    pitch: usize,
    value: [u8; N],
    width: usize,
    height: usize,
) -> Call<[Operand; 1]> {
    let transfer = Transfer::fill_rows((at, pitch), &value, width, height);
    moves(
        Shape::Fill,
        [device(at, rows(pitch, width, height))],
        transfer,
    )
}

#[inline(always)]
pub fn fill_box(at: Pitched, value: u8, size: Triple) -> Call<[Operand; 1]> {
    let target = device(at.address, at.footprint(Triple::default(), size));
    moves(Shape::Fill, [target], Transfer::fill_box(at, value, size))
}

#[inline(always)]
pub fn copy(target: Address, source: Address, bytes: usize, kind: CopyKind) -> Call<[Operand; 2]> {
    let ends = [to(target, bytes, kind), from(source, bytes, kind)];
    moves(Shape::Linear, ends, Transfer::linear(target, source, bytes))
}

/// Each end is an address and a pitch.
#[inline(always)]
pub fn copy_rows(
    target: (Address, usize),
    source: (Address, usize),
    width: usize,
    height: usize,
    kind: CopyKind,
) -> Call<[Operand; 2]> {
    let ends = [
        to(target.0, rows(target.1, width, height), kind),
        from(source.0, rows(source.1, width, height), kind),
    ];
    moves(
        Shape::Pitched,
        ends,
        Transfer::rows(target, source, width, height),
    )
}

/// A copy between `end` and an array.
#[inline(always)]
pub fn with_array(end: Operand) -> Call<[Operand; 1]> {
    moves(Shape::Pitched, [end], None)
}

/// A copy between `end` and a symbol.
#[inline(always)]
pub fn with_symbol(end: Operand) -> Call<[Operand; 1]> {
    moves(Shape::Linear, [end], None)
}

/// The fill or copy of a parameter structure.
///
/// # Safety
/// `params` is null or valid, and outlives the result.
#[inline(always)]
pub unsafe fn described<'a>(
    params: *const (impl Params + Moves + 'a),
) -> Call<impl Iterator<Item = Operand> + 'a> {
    // SAFETY: the caller's promise.
    let (operands, known) = unsafe { (params::inside(params), params.as_ref()) };
    let call = moves(Shape::Pitched, operands, known.and_then(Moves::transfer));
    let shape = known.and_then(Moves::shape);
    Call { shape, ..call }
}
