//! Every HIP function that the shim wraps. `export.rs` explains the columns.

mod allocations;
mod graph_nodes;
mod queries;
mod streams;
mod transfers;

use omp_interop::base::ids::{Address, HipDevice};
use omp_interop::engine::{graphs, peers, pins, records, reset};
use omp_interop::entry::detours::host_copies;
use omp_interop::entry::detours::symbols::{self, Part};
use omp_interop::entry::detours::{devices, memory, pinned};
use omp_interop::entry::watched::hip_calls::Effect::*;
use omp_interop::entry::wrapper::Wrapper;
use omp_interop::entry::zero_copy::{self, Action, Action::*};
use omp_interop::hip::operand::Shape::{self, Linear};
use omp_interop::hip::operand::Timing::{self, *};
use omp_interop::hip::operand::{Operand, any, device, from, query, rows, to};
use omp_interop::hip::params::*;
use omp_interop::hip::transfer::Transfer;
use omp_interop::hip::{CopyKind, Status, Stream};
use std::ffi::{c_int, c_uint, c_void};

/// A pointer or handle that is only passed on.
type Opaque = *mut c_void;

const SYNC: Timing = Blocking(Stream::NULL);
const SYNC_SPT: Timing = Blocking(Stream::PER_THREAD);
const FILL: Shape = Shape::Fill;
const ROWS: Shape = Shape::Pitched;
const NO_EVENT: Address = Address::NULL;
const NONE: [Operand; 0] = [];
