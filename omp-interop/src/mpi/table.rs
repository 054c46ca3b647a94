//! The MPI functions that move a buffer or complete a request, by the positions of their arguments.

/// One buffer of a function.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub address: usize,
    pub amount: Amount,
    pub datatype: usize,
    pub is_written: bool,
    pub user: User,
}

/// How many elements a buffer has, and where.
#[derive(Clone, Copy)]
pub(super) enum Amount {
    Count(usize),
    /// That many for each peer.
    Each(usize),
    /// A list of counts and one of displacements, with an entry for each peer.
    Listed(usize, usize),
    /// The same in bytes, and with a list of datatypes.
    Typed(usize, usize),
    /// All of a list of counts, or this rank's entry.
    Sum(usize),
    Own(usize),
}

/// Which ranks use a buffer.
#[derive(Clone, Copy)]
pub(super) enum User {
    All,
    /// Unless this argument is `MPI_PROC_NULL`.
    WithPeer(usize),
    Root(usize),
    Others(usize),
}

/// Which of its requests a call has completed.
#[derive(Clone, Copy)]
pub(super) enum Completed {
    All,
    /// All, if this flag has been set.
    If(usize),
    /// The one whose index is in this argument.
    One(usize),
    /// A count, and a list of indices.
    Some(usize, usize),
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// The communicator is the last of this many arguments, leaving out a status.
    Moves(usize, Peers, &'static [Buffer]),
    /// Its first argument is one request, or else a count that is followed by a list of them.
    Completes {
        has_list: bool,
        which: Completed,
    },
    Starts {
        has_list: bool,
    },
    FreesRequest,
    FreesDatatype,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Peers {
    One,
    /// One, through a message and with no communicator.
    Matched,
    Ranks,
    Neighbours,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Blocking,
    /// `MPI_Isend`.
    Immediate,
    /// `MPI_Send_init`.
    Persistent,
}

#[derive(Clone, Copy)]
pub struct Function {
    pub(super) action: Action,
    pub form: Form,
    /// Its counts have 64 bits, as in `MPI_Send_c`.
    pub(super) is_large: bool,
}

const fn reads(address: usize, amount: Amount, datatype: usize, user: User) -> Buffer {
    Buffer {
        address,
        amount,
        datatype,
        is_written: false,
        user,
    }
}

const fn writes(address: usize, amount: Amount, datatype: usize, user: User) -> Buffer {
    Buffer {
        is_written: true,
        ..reads(address, amount, datatype, user)
    }
}

#[rustfmt::skip]
const ACTIONS: &[(&str, Action)] = {
    use {Action::*, Amount::*, Peers::*, User::*};
    const SEND: Buffer = reads(0, Count(1), 2, WithPeer(3));
    &[
        ("send ssend bsend rsend", Moves(6, One, &[SEND])),
        ("recv", Moves(6, One, &[writes(0, Count(1), 2, WithPeer(3))])),
        ("mrecv", Moves(4, Matched, &[writes(0, Count(1), 2, All)])),
        ("sendrecv", Moves(11, One, &[SEND, writes(5, Count(6), 7, WithPeer(8))])),
        ("sendrecv_replace", Moves(8, One, &[SEND, writes(0, Count(1), 2, WithPeer(5))])),
        ("bcast", Moves(5, Ranks, &[reads(0, Count(1), 2, Root(3)), writes(0, Count(1), 2, Others(3))])),
        ("reduce", Moves(7, Ranks, &[reads(0, Count(2), 3, All), writes(1, Count(2), 3, Root(5))])),
        ("allreduce scan exscan", Moves(6, Ranks, &[reads(0, Count(2), 3, All), writes(1, Count(2), 3, All)])),
        ("reduce_scatter_block", Moves(6, Ranks, &[reads(0, Each(2), 3, All), writes(1, Count(2), 3, All)])),
        ("reduce_scatter", Moves(6, Ranks, &[reads(0, Sum(2), 3, All), writes(1, Own(2), 3, All)])),
        ("gather", Moves(8, Ranks, &[reads(0, Count(1), 2, All), writes(3, Each(4), 5, Root(6))])),
        ("gatherv", Moves(9, Ranks, &[reads(0, Count(1), 2, All), writes(3, Listed(4, 5), 6, Root(7))])),
        ("scatter", Moves(8, Ranks, &[reads(0, Each(1), 2, Root(6)), writes(3, Count(4), 5, All)])),
        ("scatterv", Moves(9, Ranks, &[reads(0, Listed(1, 2), 3, Root(7)), writes(4, Count(5), 6, All)])),
        ("allgather", Moves(7, Ranks, &[reads(0, Count(1), 2, All), writes(3, Each(4), 5, All)])),
        ("allgatherv", Moves(8, Ranks, &[reads(0, Count(1), 2, All), writes(3, Listed(4, 5), 6, All)])),
        ("alltoall", Moves(7, Ranks, &[reads(0, Each(1), 2, All), writes(3, Each(4), 5, All)])),
        ("alltoallv", Moves(9, Ranks, &[reads(0, Listed(1, 2), 3, All), writes(4, Listed(5, 6), 7, All)])),
        ("alltoallw", Moves(9, Ranks, &[reads(0, Typed(1, 2), 3, All), writes(4, Typed(5, 6), 7, All)])),
        ("wait", Completes { has_list: false, which: Completed::All }),
        ("waitall", Completes { has_list: true, which: Completed::All }),
        ("test", Completes { has_list: false, which: Completed::If(1) }),
        ("testall", Completes { has_list: true, which: Completed::If(2) }),
        ("waitany testany", Completes { has_list: true, which: Completed::One(2) }),
        ("waitsome testsome", Completes { has_list: true, which: Completed::Some(2, 3) }),
        ("start", Starts { has_list: false }),
        ("startall", Starts { has_list: true }),
        ("request_free", FreesRequest),
        ("type_free", FreesDatatype),
    ]
};

impl Function {
    /// The function that has this symbol, such as `PMPI_Ineighbor_alltoallv_c`.
    pub fn named(symbol: &str) -> Option<Self> {
        let name = symbol
            .strip_prefix('P')
            .unwrap_or(symbol)
            .strip_prefix("MPI_")?;
        // Fortran's symbols can be all in capitals.
        let name = name
            .ends_with(|c: char| c.is_ascii_lowercase())
            .then(|| name.to_lowercase())?;
        let plain = name.strip_suffix("_c").unwrap_or(&name);
        let (stem, form) = match (plain.strip_suffix("_init"), plain.strip_prefix('i')) {
            (Some(stem), _) => (stem, Form::Persistent),
            (None, Some(stem)) => (stem, Form::Immediate),
            (None, None) => (plain, Form::Blocking),
        };
        let base = stem.strip_prefix("neighbor_").unwrap_or(stem);
        let (_, action) =
            (ACTIONS.iter()).find(|(names, _)| names.split(' ').any(|it| it == base))?;
        let action = match *action {
            Action::Moves(count, _, buffers) if base != stem => {
                Action::Moves(count, Peers::Neighbours, buffers)
            }
            action => action,
        };
        Some(Self {
            action,
            form,
            is_large: plain != name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_form_and_the_width_of_counts() {
        let of = |name| Function::named(name).map(|it| (it.form, it.is_large));
        assert_eq!(of("MPI_Send"), Some((Form::Blocking, false)));
        assert_eq!(
            of("PMPI_Ineighbor_alltoallv_c"),
            Some((Form::Immediate, true))
        );
        assert_eq!(of("MPI_Allreduce_init"), Some((Form::Persistent, false)));
        for other in [
            "MPI_Init",
            "MPI_SEND",
            "mpi_send_",
            "MPI_Send_f08",
            "MPI_Psend_init",
        ] {
            assert_eq!(of(other), None, "{other}");
        }
    }
}
