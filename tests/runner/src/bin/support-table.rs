//! Measures every stack, and rewrites the table in `docs/reference/support.md`.

fn main() -> omphip_tests::Result {
    omphip_tests::support::regenerate()
}
