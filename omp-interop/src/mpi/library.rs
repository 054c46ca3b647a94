//! The MPI library that is loaded, and what the shim asks it. Every call is to a `PMPI` name, so
//! that other tools see none of them.

use crate::base::ids::Address;
use crate::loader::{LazySymbol, Module, Search};
use std::ffi::{CStr, c_int};

/// The two families of MPI, which differ in their handles and constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Mpich,
    OpenMpi,
}

/// A communicator, datatype or request. MPICH's have 32 bits.
pub type Handle = usize;

macro_rules! ask {
    ($name:ident($($argument:expr),*)) => {{
        static REAL: LazySymbol = LazySymbol::new(crate::c_name!($name), Search::First);
        let real = REAL.get::<unsafe extern "C" fn($(ask!(@type $argument)),*) -> c_int>();
        real.filter(|real| real($($argument),*) == 0).map(drop)
    }};
    (@type $argument:expr) => { _ };
}

/// Where the bytes of one element of a datatype lie, from its address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// The bytes that are moved, and the first and the span of them.
    pub size: usize,
    pub first: isize,
    pub span: usize,
    /// The distance to the next element.
    pub stride: isize,
}

impl Family {
    /// That of the module which holds MPI's own functions.
    pub fn of(module: &Module<'_>) -> Option<Self> {
        const WORLD: &CStr = c"ompi_mpi_comm_world";
        let has = |name| module.symbol(name, None).is_some();
        match has(c"PMPI_Send") && !module.is_named("libmpi_abi") {
            true if has(c"MPIR_Dup_fn") => Some(Self::Mpich),
            true if has(WORLD) || module.imports().any(|import| import.name() == WORLD) => {
                Some(Self::OpenMpi)
            }
            _ => None,
        }
    }

    pub(super) fn is_in_place(self, address: Address) -> bool {
        address.0 == if self == Self::Mpich { usize::MAX } else { 1 }
    }

    pub(super) fn is_no_peer(self, rank: c_int) -> bool {
        rank == if self == Self::Mpich { -1 } else { -2 }
    }

    pub(super) fn handle(self, argument: usize) -> Handle {
        if self == Self::Mpich {
            argument & 0xffff_ffff
        } else {
            argument
        }
    }

    /// # Safety
    /// `list` has more than `index` handles.
    pub(super) unsafe fn handle_in(self, list: usize, index: usize) -> Handle {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Mpich => *(list as *const u32).add(index) as usize,
                Self::OpenMpi => *(list as *const usize).add(index),
            }
        }
    }

    /// For each neighbour that sends to this rank, or else that it sends to, whether it exists.
    ///
    /// # Safety
    /// `group` is a communicator with a topology.
    pub(super) unsafe fn neighbours(self, group: Handle, are_sources: bool) -> Option<Vec<bool>> {
        const DISTRIBUTED_GRAPH: c_int = 3;
        let grid: c_int = if self == Self::Mpich { 2 } else { 1 };
        let [mut kind, mut count, mut other, mut weighted] = [0 as c_int; 4];
        // SAFETY: these are the functions' types, and each result is a live local.
        unsafe {
            ask!(PMPI_Topo_test(group, &raw mut kind))?;
            if kind == grid {
                ask!(PMPI_Cartdim_get(group, &raw mut count))?;
                let sides = (0..count).flat_map(|dimension| {
                    let [mut below, mut above] = [0 as c_int; 2];
                    ask!(PMPI_Cart_shift(
                        group,
                        dimension,
                        1 as c_int,
                        &raw mut below,
                        &raw mut above
                    ));
                    [below, above].map(|rank| !self.is_no_peer(rank))
                });
                return Some(sides.collect());
            } else if kind == DISTRIBUTED_GRAPH {
                ask!(PMPI_Dist_graph_neighbors_count(
                    group,
                    &raw mut count,
                    &raw mut other,
                    &raw mut weighted
                ))?;
                count = if are_sources { count } else { other };
            } else {
                let (rank, _) = rank_and_size(group)?;
                ask!(PMPI_Graph_neighbors_count(group, rank, &raw mut count))?;
            }
        }
        Some(vec![true; usize::try_from(count).ok()?])
    }
}

/// `None` for an intercommunicator, whose collectives are not followed.
///
/// # Safety
/// `group` is a communicator.
pub(super) unsafe fn rank_and_size(group: Handle) -> Option<(c_int, usize)> {
    let [mut is_inter, mut rank, mut size] = [0 as c_int; 3];
    // SAFETY: these are the functions' types, and each result is a live local.
    unsafe {
        ask!(PMPI_Comm_test_inter(group, &raw mut is_inter))?;
        ask!(PMPI_Comm_rank(group, &raw mut rank))?;
        ask!(PMPI_Comm_size(group, &raw mut size))?;
    }
    (is_inter == 0).then_some((rank, size as usize))
}

/// # Safety
/// `datatype` is one.
pub(super) unsafe fn extent(datatype: Handle) -> Option<Extent> {
    let (mut it, mut lower) = (Extent::default(), 0_isize);
    // SAFETY: these are the functions' types, and each result is a live local of 64 bits.
    unsafe {
        ask!(PMPI_Type_size_x(datatype, &raw mut it.size))?;
        ask!(PMPI_Type_get_extent(
            datatype,
            &raw mut lower,
            &raw mut it.stride
        ))?;
        ask!(PMPI_Type_get_true_extent(
            datatype,
            &raw mut it.first,
            &raw mut it.span
        ))?;
    }
    Some(it)
}

/// The span of one element, with zeros in its gaps and ones elsewhere. MPI itself unpacks it, so
/// every kind of datatype is understood.
///
/// # Safety
/// `extent` is that of the committed `datatype`, and `group` is a communicator.
pub(super) unsafe fn stencil(datatype: Handle, extent: Extent, group: Handle) -> Option<Vec<u8>> {
    let (size, mut position) = (c_int::try_from(extent.size).ok()?, 0 as c_int);
    let (ones, mut span) = (vec![u8::MAX; extent.size], vec![0_u8; extent.span]);
    let start = span.as_mut_ptr().wrapping_offset(-extent.first);
    // SAFETY: this is the function's type, and one element at `start` lies inside `span`.
    unsafe {
        ask!(PMPI_Unpack(
            ones.as_ptr(),
            size,
            &raw mut position,
            start,
            1 as c_int,
            datatype,
            group
        ))
    }?;
    Some(span)
}
