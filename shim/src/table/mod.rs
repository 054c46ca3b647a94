//! Every HIP function that the shim wraps. `export.rs` explains the rows.

mod allocations;
mod graph_nodes;
mod queries;
mod streams;
mod transfers;

use omp_interop::base::ids::{Address, HipDevice};
use omp_interop::engine::{peers, pins, reset, runtimes};
use omp_interop::entry::detours::symbols::{self, Part};
use omp_interop::entry::detours::{Forward, devices, graphs, memory, pinned};
use omp_interop::entry::wrapper::Wrapper;
use omp_interop::entry::zero_copy::{Argument, Directed, Undirected};
use omp_interop::hip::call::{Effect::*, *};
use omp_interop::hip::operand::{any, device, from, rows, to};
use omp_interop::hip::params::*;
use omp_interop::hip::{CopyKind, Status, Stream};
use std::ffi::{c_int, c_uint, c_void};

/// A pointer or handle that is only passed on.
type Opaque = *mut c_void;
/// Where a call writes a new handle or address.
type Out = *mut Address;
/// An array of handles or addresses.
type List = *const Address;

const NO_EVENT: Address = Address::NULL;
const UP: CopyKind = CopyKind::HOST_TO_DEVICE;
const DOWN: CopyKind = CopyKind::DEVICE_TO_HOST;
const ACROSS: CopyKind = CopyKind::DEVICE_TO_DEVICE;
