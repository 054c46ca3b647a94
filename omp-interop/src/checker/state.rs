//! What the checker remembers about this process. A child of `fork` starts with nothing, because
//! the parent's blocks are not its own.

use super::ledger::Ledger;
use crate::base::fork_local::{ForkLocal, lock};
use crate::base::ids::Place;
use std::sync::Mutex;

#[derive(Default)]
pub struct State {
    pub ledger: Ledger,
    pub hidden_gpus: Vec<Place>,
}

static STATE: ForkLocal<Mutex<State>> = ForkLocal::new(Mutex::default);

pub fn with<T>(work: impl FnOnce(&mut State) -> T) -> T {
    work(&mut lock(&STATE))
}

pub fn is_ready_for_exit() -> bool {
    STATE.is_ready_for_exit()
}
