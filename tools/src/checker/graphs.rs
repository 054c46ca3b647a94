//! The fills and copies in graphs, as the calls that have made the nodes describe them.

use omp_interop::base::ids::Address;
use omp_interop::hip::operand::Operand;
use std::collections::BTreeMap;

const MOST_OPERANDS: usize = 1 << 12;

/// By the handle of a graph or of an executable graph.
#[derive(Default)]
pub struct Graphs(BTreeMap<Address, Vec<Operand>>);

impl Graphs {
    pub fn add(&mut self, graph: Address, operands: &[Operand]) {
        let all = self.0.entry(graph).or_default();
        all.extend(operands.iter().take(MOST_OPERANDS - all.len()));
    }

    /// `whole` now has the nodes of `graph` too.
    pub fn include(&mut self, whole: Address, graph: Address) {
        self.add(whole, &self.operands(graph));
    }

    /// It has been destroyed, or a node of it has been changed.
    pub fn forget(&mut self, handle: Address) {
        self.0.remove(&handle);
    }

    /// A node has been changed or removed, and nothing says in which graph.
    pub fn forget_all(&mut self) {
        self.0.clear();
    }

    pub fn operands(&self, graph: Address) -> Vec<Operand> {
        self.0.get(&graph).cloned().unwrap_or_default()
    }
}
