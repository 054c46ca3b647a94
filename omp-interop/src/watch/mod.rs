//! The checker and the run report. Callers test [`on`] before any other function but [`start`].

use crate::blocks::Block;
use crate::call::Operand;
use crate::ids::{Address, OmpDevice, Place};
use crate::openmp::Routine;
use std::ffi::CStr;

/// Called from the constructor, from `OnLoad` and from `__hipRegisterVar`, in any order.
pub fn start() {}

#[inline]
pub fn on() -> bool {
    false
}

pub fn hip_call(_name: &'static str, _operands: &[Operand]) {}
pub fn hip_free(_name: &'static str, _address: Address) {}
pub fn hip_variable(_host: Address, _size: usize, _name: &CStr) {}
pub fn omp_allocated(
    _routine: Routine,
    _address: Address,
    _size: usize,
    _device: Option<OmpDevice>,
) {
}
/// Whether to forward the free.
pub fn omp_freeing(_routine: Routine, _address: Address, _device: Option<OmpDevice>) -> bool {
    true
}
pub fn omp_copy(_target: (Address, OmpDevice), _source: (Address, OmpDevice), _size: usize) {}
pub fn block_seen(_block: &Block) {}
pub fn block_adopted(_block: &Block) {}
pub fn block_freed(_block: &Block) {}
pub fn hidden_gpu(_block: &Block) {}
pub fn foreign_allocated(_base: Address, _size: usize, _place: Place) {}
pub fn foreign_freed(_base: Address) {}
