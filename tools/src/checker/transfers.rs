//! What a copy between the host and a GPU says, whichever runtime makes it.

use super::kernels::{links, regions};
use super::ledger::Origin;
use super::order::{Actor, Mode};
use super::{checks, maps, races, state};
use omp_interop::base::footprint::Footprint;
use omp_interop::base::ids::{Address, Place, Runtime};
use omp_interop::base::system;
use omp_interop::entry::mpi;
use omp_interop::hip::operand::any;
use omp_interop::openmp::{Entry, ompt};

type End = (Address, Footprint);

/// An OpenMP runtime is about to copy, for a construct or for `omp_target_memcpy`.
pub fn openmp_copy(runtime: Runtime, target: End, source: End) {
    let entry = regions::with_current(|current| current.entry);
    let ends = [(target, Mode::Write), (source, Mode::Read)];
    for ((address, bytes), _) in ends.into_iter().filter(|_| entry != Some(Entry::Copy)) {
        checks::access_in_hook(races::COPY, &any(address, bytes));
        // LLVM's copies go through memory of its own, and its constructs tell their lengths.
        if runtime == Runtime::GCC && races::locate(address).is_none() {
            maps::check_length(races::COPY, address, address, bytes.end());
        }
    }
    // LLVM's own pinned memory is among these, and it orders the use of that itself.
    let is_programs = |&((address, _), _): &(End, Mode)| {
        let is_staging = |it: &super::ledger::LedgerEntry| {
            it.place == Place::Host && it.origin == Origin::Runtime && runtime == Runtime::LLVM
        };
        !state::with(|state| state.ledger.find(address).is_some_and(is_staging))
    };
    let touches = ends
        .into_iter()
        .filter(is_programs)
        .filter_map(|((at, bytes), mode)| races::touch(at, bytes, mode));
    // What a region copies, and what a map fills its new block with, follows from reference counts.
    let is_first = state::with(|state| state.ledger.note_copy(target.0));
    let actor = match entry {
        Some(Entry::Region) => Actor::Mapping,
        Some(Entry::Map) if is_first => Actor::Mapping,
        _ => Actor::OpenMp,
    };
    races::add_if_contested(
        actor(ompt::current_task()),
        races::COPY,
        &Vec::from_iter(touches),
    );
    copied(target, source);
    if runtime == Runtime::GCC {
        regions::gcc_copy(target.0, source.0, source.1.width);
    }
}

/// Either runtime copies between these ends.
pub fn copied(target: End, source: End) {
    let is_on_gpu =
        |(address, _): End| races::locate(address).is_some_and(|(place, _)| place != Place::Host);
    let (is_to_host, (address, bytes)) = match (is_on_gpu(target), is_on_gpu(source)) {
        (true, false) => (false, target),
        (false, true) => (true, source),
        _ => return,
    };
    let is_searched = !is_to_host && bytes == bytes.width.into();
    let start =
        is_searched.then(|| system::read_memory(source.0, bytes.width.min(links::SEARCHED)));
    state::with(|state| {
        start.inspect(|start| {
            state
                .kernels
                .links
                .copied(&state.ledger, address, bytes.width, start)
        });
        if mpi::is_seen() {
            state.mirrors.copied(
                address.0 + bytes.start..address.0.saturating_add(bytes.end()),
                is_to_host,
            );
        }
    });
}
