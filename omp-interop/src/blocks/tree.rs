//! An ordered map from addresses, for the look-ups in every allocation and free.
//!
//! It is a trie of hexadecimal digits, in which an entry sits as high as its neighbours allow.
//! Beside ROCr's microsecond, a `BTreeMap` compares too much and a hash table misses the cache.

use crate::base::ids::Address;
use slab::Slab;
use std::collections::BTreeMap;

const DIGIT_BITS: u32 = 4;
/// Each trie takes the addresses that agree above this many bits. A process has only a few.
const TRIE_BITS: u32 = 32;
const LATELY_BITS: u32 = 5;
const NO_LIMIT: Address = Address(usize::MAX);

/// Zero, or one more than a key of the entries, or the negative of that for the nodes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Link(i32);

enum Target {
    Nothing,
    Entry(usize),
    Node(usize),
}

impl Link {
    const NOTHING: Self = Self(0);

    fn to_entry(key: usize) -> Self {
        Self(key as i32 + 1)
    }

    fn to_node(key: usize) -> Self {
        Self(!(key as i32))
    }

    #[inline]
    fn target(self) -> Target {
        match self.0 {
            ..0 => Target::Node(!self.0 as usize),
            0 => Target::Nothing,
            1.. => Target::Entry(self.0 as usize - 1),
        }
    }
}

type Node = [Link; 1 << DIGIT_BITS];

/// The digit of `address` that starts `shift` bits up.
#[inline]
fn digit(address: Address, shift: u32) -> usize {
    (address.0 >> shift) % (1 << DIGIT_BITS)
}

pub struct Tree<T> {
    entries: Slab<(Address, T)>,
    /// Only a root can be empty, so a search seldom has to back out of one.
    nodes: Slab<Node>,
    roots: BTreeMap<usize, usize>,
    /// Guesses at the keys of entries that were looked up lately, which save the walk.
    lately: [u32; 1 << LATELY_BITS],
}

impl<T> Tree<T> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            entries: Slab::new(),
            nodes: Slab::new(),
            roots: BTreeMap::new(),
            lately: [0; _],
        }
    }

    /// Leaves an entry that is there already as it is, and then gives `false`.
    #[inline]
    pub fn insert(&mut self, address: Address, value: T) -> bool {
        let mut node = self.root(address).unwrap_or_else(|| self.new_root(address));
        let mut shift = TRIE_BITS;
        loop {
            shift -= DIGIT_BITS;
            let link = &mut self.nodes[node][digit(address, shift)];
            node = match link.target() {
                Target::Node(next) => next,
                Target::Nothing => {
                    *link = Link::to_entry(self.entries.insert((address, value)));
                    return true;
                }
                Target::Entry(key) if self.entries[key].0 == address => return false,
                Target::Entry(key) => {
                    let mut below = Node::default();
                    below[digit(self.entries[key].0, shift - DIGIT_BITS)] = *link;
                    let next = self.nodes.insert(below);
                    self.nodes[node][digit(address, shift)] = Link::to_node(next);
                    next
                }
            };
        }
    }

    #[inline]
    pub fn get_mut(&mut self, address: Address) -> Option<&mut T> {
        let place = address.scatter(LATELY_BITS);
        let mut key = self.lately[place] as usize;
        if self.entries.get(key).is_none_or(|entry| entry.0 != address) {
            key = self.walk(address, |_| ())?;
            self.lately[place] = key as u32;
        }
        let (found, value) = &mut self.entries[key];
        (*found == address).then_some(value)
    }

    #[inline]
    pub fn remove_if(&mut self, address: Address, wanted: impl Fn(&T) -> bool) -> Option<T> {
        let (mut path, mut depth) = ([0; (TRIE_BITS / DIGIT_BITS) as usize], 0);
        let key = self.walk(address, |node| {
            path[depth] = node;
            depth += 1;
        })?;
        let (found, value) = &self.entries[key];
        if *found != address || !wanted(value) {
            return None;
        }
        for (level, &node) in path[..depth].iter().enumerate().rev() {
            let links = &mut self.nodes[node];
            let at = digit(address, TRIE_BITS - DIGIT_BITS * (level as u32 + 1));
            let count = links.iter().filter(|&&link| link != Link::NOTHING).count();
            if level == 0 || count > 1 {
                links[at] = Link::NOTHING;
                break;
            }
            self.nodes.remove(node);
        }
        Some(self.entries.remove(key).1)
    }

    /// The entry at `limit`, or the nearest below it.
    pub fn last_up_to(&self, limit: Address) -> Option<&(Address, T)> {
        let trie = limit.0 >> TRIE_BITS;
        (self.roots.range(..=trie).rev()).find_map(|(&number, &root)| {
            let limit = if number == trie { limit } else { NO_LIMIT };
            self.last_under(Link::to_node(root), TRIE_BITS, limit)
        })
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &(Address, T)> {
        self.entries.iter().map(|(_, entry)| entry)
    }

    #[inline]
    fn root(&self, address: Address) -> Option<usize> {
        self.roots.get(&(address.0 >> TRIE_BITS)).copied()
    }

    #[cold]
    fn new_root(&mut self, address: Address) -> usize {
        let root = self.nodes.insert(Node::default());
        self.roots.insert(address.0 >> TRIE_BITS, root);
        root
    }

    /// The only entry that can be at `address`. Shows `visit` the nodes on the way.
    #[inline]
    fn walk(&self, address: Address, mut visit: impl FnMut(usize)) -> Option<usize> {
        let (mut node, mut shift) = (self.root(address)?, TRIE_BITS);
        loop {
            visit(node);
            shift -= DIGIT_BITS;
            match self.nodes[node][digit(address, shift)].target() {
                Target::Nothing => return None,
                Target::Entry(key) => return Some(key),
                Target::Node(next) => node = next,
            }
        }
    }

    /// The addresses under `link` differ only below `shift`.
    fn last_under(&self, link: Link, shift: u32, limit: Address) -> Option<&(Address, T)> {
        match link.target() {
            Target::Nothing => None,
            Target::Entry(key) => Some(&self.entries[key]).filter(|entry| entry.0 <= limit),
            Target::Node(node) => {
                let shift = shift - DIGIT_BITS;
                let last = digit(limit, shift);
                (0..=last).rev().find_map(|at| {
                    let limit = if at == last { limit } else { NO_LIMIT };
                    self.last_under(self.nodes[node][at], shift, limit)
                })
            }
        }
    }
}
