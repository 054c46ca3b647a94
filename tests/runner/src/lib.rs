//! Builds real programs and runs them on real ROCm stacks.
