//! A simulated gfx906 shader core, for tests.
