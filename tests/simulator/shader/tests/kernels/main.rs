//! Small kernels, as `llvm-mc -arch=amdgcn -mcpu=gfx906 -show-encoding` assembles them. They cover
//! what compiled code seldom shows; `tests/programs/shader` covers ordinary arithmetic.

mod gpu;
mod lanes;
mod memory;
mod scheduling;
