//! A simulated AMD kernel driver and its queues, for tests.
