//! One call of an MPI function: the memory that it names, and the requests that it starts or ends.

use super::library::{self, Extent, Family, Handle};
use super::table::{Action, Amount, Buffer, Completed, Form, Function, Peers, User};
use crate::base::ids::Address;
use std::ffi::c_int;

pub struct Call<'a> {
    /// As the standard has it, whichever language or prefix the program has used.
    pub name: &'static str,
    pub function: Function,
    family: Family,
    arguments: &'a [usize],
}

/// Elements of one datatype that follow one another.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    pub address: Address,
    pub count: usize,
    pub extent: Extent,
    /// Whether the call sends what is there, and whether it receives into it.
    pub is_read: bool,
    pub is_written: bool,
    datatype: Handle,
    group: Option<&'a usize>,
}

impl Part<'_> {
    /// Tells the part's datatype from every other, until it is freed.
    pub fn datatype(&self) -> Handle {
        self.datatype
    }

    /// The span of one element, with zeros in its gaps.
    pub fn stencil(&self) -> Option<Vec<u8>> {
        // SAFETY: the call that has given both handles is still in progress.
        unsafe { library::stencil(self.datatype, self.extent, *self.group?) }
    }
}

impl<'a> Call<'a> {
    /// # Safety
    /// The program is calling `function` with these arguments, and they are valid for it.
    pub unsafe fn new(
        name: &'static str,
        function: Function,
        family: Family,
        arguments: &'a [usize],
    ) -> Self {
        Self {
            name,
            function,
            family,
            arguments,
        }
    }

    /// The buffers as the program gives them. To learn these, MPI is not asked anything.
    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        let buffers = match self.function.action {
            Action::Moves(.., buffers) => buffers,
            _ => &[],
        };
        let all = buffers.iter().map(|it| Address(self.arguments[it.address]));
        all.filter(|&address| !self.family.is_in_place(address))
    }

    /// Whether the call starts persistent requests.
    pub fn is_start(&self) -> bool {
        matches!(self.function.action, Action::Starts { .. })
    }

    pub fn frees_request(&self) -> bool {
        matches!(self.function.action, Action::FreesRequest)
    }

    /// Before the call: the datatype that it frees.
    pub fn freed_datatype(&self) -> Option<Handle> {
        let is_freed = matches!(self.function.action, Action::FreesDatatype);
        is_freed.then(|| self.handles(0, 1).pop())?
    }

    /// Before the call: the memory that this rank's part in it uses.
    pub fn parts(&self) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        if let Action::Moves(count, peers, buffers) = self.function.action {
            for buffer in buffers {
                // SAFETY: the arguments are valid, and only those that count on this rank are used.
                unsafe { self.add_parts(buffer, peers, &self.arguments[count - 1], &mut parts) };
            }
            // A reduction in place sends what it then replaces.
            if let [sent, received] = buffers
                && sent.datatype == received.datatype
                && self
                    .family
                    .is_in_place(Address(self.arguments[sent.address]))
            {
                parts.iter_mut().for_each(|part| part.is_read = true);
            }
        }
        parts
    }

    /// # Safety
    /// `buffer`, `peers` and `group` are this call's.
    unsafe fn add_parts(
        &self,
        buffer: &Buffer,
        peers: Peers,
        group: &'a usize,
        parts: &mut Vec<Part<'a>>,
    ) -> Option<()> {
        let (family, arguments) = (self.family, self.arguments);
        let address =
            Some(Address(arguments[buffer.address])).filter(|&it| !family.is_in_place(it))?;
        let is_large = self.function.is_large;
        // SAFETY: each list has an entry for each peer, and the handles are the call's.
        unsafe {
            let (rank, size) = match peers {
                Peers::One | Peers::Matched => (0, 0),
                Peers::Ranks | Peers::Neighbours => library::rank_and_size(*group)?,
            };
            let is_used = match buffer.user {
                User::All => true,
                User::WithPeer(at) => !family.is_no_peer(arguments[at] as c_int),
                User::Root(at) => arguments[at] as c_int == rank,
                User::Others(at) => arguments[at] as c_int != rank,
            };
            is_used.then_some(())?;
            let number = |at: usize| {
                if is_large {
                    arguments[at] as isize
                } else {
                    arguments[at] as c_int as isize
                }
            };
            let entry = |list: usize, index: usize, is_wide: bool| match is_wide {
                true => *(arguments[list] as *const isize).add(index),
                false => *(arguments[list] as *const c_int).add(index) as isize,
            };
            // The part is `offset` elements and then `bytes` from the buffer's address.
            let mut add = |count: isize, datatype: usize, offset: isize, bytes: isize| {
                let (count, datatype) = (
                    usize::try_from(count).ok().filter(|&it| it > 0)?,
                    family.handle(datatype),
                );
                let extent = library::extent(datatype).filter(|extent| extent.size > 0)?;
                parts.push(Part {
                    address: address
                        .plus(offset.wrapping_mul(extent.stride).wrapping_add(bytes) as usize),
                    count,
                    extent,
                    is_read: !buffer.is_written,
                    is_written: buffer.is_written,
                    datatype,
                    group: (peers != Peers::Matched).then_some(group),
                });
                Some(())
            };
            let each_peer = || {
                let exist = match peers {
                    Peers::Neighbours => family.neighbours(*group, buffer.is_written),
                    _ => Some(vec![true; size]),
                };
                (0..)
                    .zip(exist.unwrap_or_default())
                    .filter_map(|(index, exists)| exists.then_some(index))
            };
            let datatype = arguments[buffer.datatype];
            match buffer.amount {
                Amount::Count(at) => _ = add(number(at), datatype, 0, 0),
                Amount::Each(at) if peers == Peers::Ranks => {
                    _ = add(number(at) * size as isize, datatype, 0, 0)
                }
                Amount::Sum(at) => {
                    _ = add(
                        (0..size).map(|peer| entry(at, peer, is_large)).sum(),
                        datatype,
                        0,
                        0,
                    )
                }
                Amount::Own(at) => _ = add(entry(at, rank as usize, is_large), datatype, 0, 0),
                Amount::Each(at) => each_peer()
                    .for_each(|peer| _ = add(number(at), datatype, number(at) * peer as isize, 0)),
                Amount::Listed(counts, offsets) => each_peer().for_each(|peer| {
                    add(
                        entry(counts, peer, is_large),
                        datatype,
                        entry(offsets, peer, is_large),
                        0,
                    );
                }),
                Amount::Typed(counts, offsets) => each_peer().for_each(|peer| {
                    let bytes = entry(offsets, peer, is_large || peers == Peers::Neighbours);
                    add(
                        entry(counts, peer, is_large),
                        family.handle_in(datatype, peer),
                        0,
                        bytes,
                    );
                }),
            }
        }
        Some(())
    }

    /// Before the call: the requests that it is given.
    pub fn requests(&self) -> Vec<Handle> {
        match self.function.action {
            Action::Completes { has_list: true, .. } | Action::Starts { has_list: true } => {
                self.handles(1, self.arguments[0] as c_int)
            }
            Action::Completes { .. } | Action::Starts { .. } | Action::FreesRequest => {
                self.handles(0, 1)
            }
            Action::Moves(..) | Action::FreesDatatype => Vec::new(),
        }
    }

    /// After it has succeeded: which of those it has completed.
    pub fn completed(&self, requests: &[Handle]) -> Vec<Handle> {
        // SAFETY: MPI has just written each of these results.
        let result =
            |at: usize, index: usize| unsafe { *(self.arguments[at] as *const c_int).add(index) };
        let at_index = |index: c_int| requests.get(usize::try_from(index).ok()?).copied();
        let Action::Completes { which, .. } = self.function.action else {
            return Vec::new();
        };
        match which {
            Completed::If(flag) if result(flag, 0) == 0 => Vec::new(),
            Completed::All | Completed::If(_) => requests.into(),
            Completed::One(index) => at_index(result(index, 0)).into_iter().collect(),
            Completed::Some(count, list) => (0..result(count, 0))
                .filter_map(|at| at_index(result(list, at as usize)))
                .collect(),
        }
    }

    /// After it has succeeded: the request that it has made.
    pub fn new_request(&self) -> Option<Handle> {
        let position = match (self.function.action, self.function.form) {
            // A persistent collective takes an info first.
            (Action::Moves(count, Peers::Ranks | Peers::Neighbours, _), Form::Persistent) => {
                count + 1
            }
            (Action::Moves(count, ..), Form::Immediate | Form::Persistent) => count,
            _ => return None,
        };
        self.handles(position, 1).pop()
    }

    fn handles(&self, position: usize, count: c_int) -> Vec<Handle> {
        let list = self.arguments[position];
        let indices = (0..count).filter(|_| list != 0);
        // SAFETY: the argument is a list of that many handles.
        indices
            .map(|index| unsafe { self.family.handle_in(list, index as usize) })
            .collect()
    }
}
