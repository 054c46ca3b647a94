//! Turns a function of one lane's values into a loop over a wave, which the compiler vectorises.

use crate::operand::{Kind, Value};
use crate::wave::{LANES, Row, join};

/// The low and high words of each of three operands.
pub type Inputs<'a> = [[&'a Row; 2]; 3];

#[repr(align(64))]
pub struct Outputs {
    pub words: [Row; 2],
    /// Carries, or the results of a comparison.
    pub flags: [u8; LANES],
}

/// What one lane computes: a value, or a value and a flag.
pub trait Outcome {
    type Value: Value;
    const HAS_FLAG: bool;
    fn split(self) -> (Self::Value, bool);
}

impl<T: Value> Outcome for T {
    type Value = T;
    const HAS_FLAG: bool = false;
    fn split(self) -> (T, bool) {
        (self, false)
    }
}

impl<T: Value> Outcome for (T, bool) {
    type Value = T;
    const HAS_FLAG: bool = true;
    fn split(self) -> Self {
        self
    }
}

/// Computes the given number of lanes.
type Loop = Box<dyn Fn(Inputs, &mut Outputs, usize) + Send + Sync>;

pub struct Operation {
    pub compute: Loop,
    pub sources: [Kind; 3],
    pub result: Kind,
    pub has_flags: bool,
}

impl Operation {
    /// The function is also told its lane.
    pub fn by_lane<A: Value, B: Value, C: Value, R: Outcome>(
        function: impl Fn(usize, A, B, C) -> R + Send + Sync + 'static,
    ) -> Self {
        Self {
            compute: Box::new(move |inputs, outputs, count| {
                compute(&function, inputs, outputs, count)
            }),
            sources: [A::KIND, B::KIND, C::KIND],
            result: R::Value::KIND,
            has_flags: R::HAS_FLAG,
        }
    }

    pub fn ternary<A: Value, B: Value, C: Value, R: Outcome>(
        function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::by_lane(move |_, a, b, c| function(a, b, c))
    }

    pub fn binary<A: Value, B: Value, R: Outcome>(
        function: impl Fn(A, B) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::by_lane(move |_, a, b, ()| function(a, b))
    }

    pub fn unary<A: Value, R: Outcome>(function: impl Fn(A) -> R + Send + Sync + 'static) -> Self {
        Self::by_lane(move |_, a, (), ()| function(a))
    }

    /// From the lowest, the bits of `condition` accept less, equal, greater and unordered.
    pub fn comparison<T: Value + PartialOrd>(condition: usize) -> Self {
        let [less, equal, greater, unordered] = [1, 2, 4, 8].map(|bit| condition & bit != 0);
        Self::binary(move |a: T, b: T| {
            let (lt, eq, gt) = (a < b, a == b, a > b);
            (
                (),
                less & lt | equal & eq | greater & gt | unordered & !(lt | eq | gt),
            )
        })
    }
}

#[inline(always)]
fn compute<A: Value, B: Value, C: Value, R: Outcome>(
    function: &impl Fn(usize, A, B, C) -> R,
    [a, b, c]: Inputs,
    outputs: &mut Outputs,
    count: usize,
) {
    for lane in 0..count.min(LANES) {
        let (value, flag) = function(lane, read(a, lane), read(b, lane), read(c, lane)).split();
        if R::Value::KIND != Kind::Absent {
            outputs.words[0][lane] = value.to_register() as u32;
        }
        if R::Value::KIND.is_wide() {
            outputs.words[1][lane] = (value.to_register() >> 32) as u32;
        }
        if R::HAS_FLAG {
            outputs.flags[lane] = flag.into();
        }
    }
}

#[inline(always)]
fn read<T: Value>([low, high]: [&Row; 2], lane: usize) -> T {
    T::from_register(join(low[lane], high[lane]))
}
