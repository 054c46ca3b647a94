//! The table in `docs/reference/support.md` says what the stacks do today.

use omphip_tests::{Suite, support};

pub fn register(suite: &mut Suite) {
    suite.test("has_every_check", support::check_rows);
    suite.on_stacks("shows_what_is_measured", "", support::check_stack);
}
