//! What the checker remembers about this process. A child of `fork` starts with nothing, because
//! the parent's blocks are not its own.

use super::doubts::Doubts;
use super::edges::Edges;
use super::graphs::Graphs;
use super::kernels::Kernels;
use super::ledger::Ledger;
use super::messages::Messages;
use super::mirrors::Mirrors;
use super::order::{History, Order};
use super::races::Operation;
use omp_interop::base::fork_local::{ForkLocal, lock};
use omp_interop::base::ids::{Address, OmpDevice, Place};
use std::collections::BTreeSet;
use std::sync::Mutex;

#[derive(Default)]
pub struct State {
    pub ledger: Ledger,
    pub kernels: Kernels,
    pub graphs: Graphs,
    pub order: Order,
    pub history: History<Operation>,
    pub doubts: Doubts,
    pub edges: Edges,
    pub messages: Messages,
    pub mirrors: Mirrors,
    pub hidden_gpus: Vec<Place>,
    /// The devices on which LLVM has run a construct.
    pub llvm_devices: BTreeSet<OmpDevice>,
}

impl State {
    /// Drops what was known about the use of the block at `base`, which is ending or beginning.
    pub fn forget_uses(&mut self, base: Address) {
        self.history.forget(base.0);
        self.kernels.gcc_tables.remove(&base);
        let size = self.ledger.find(base).map_or(0, |block| block.size);
        self.kernels.links.forget(base, size);
    }
}

static STATE: ForkLocal<Mutex<State>> = ForkLocal::new(Mutex::default);

pub fn with<T>(work: impl FnOnce(&mut State) -> T) -> T {
    work(&mut lock(&STATE))
}

pub fn is_ready_for_exit() -> bool {
    STATE.is_ready_for_exit()
}
