//! Measures every stack, and rewrites the table in `docs/support.md`.

fn main() -> omphip_tests::Result {
    omphip_tests::support::regenerate()
}
