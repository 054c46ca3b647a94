//! The scripts that install and enter the stacks. None of these tests uses the network.

use omphip_tests::{Launch, Output, Result, Suite, product};
use tempfile::TempDir;

pub fn register(suite: &mut Suite) {
    suite.test("unknown_name_lists_the_stacks", || {
        with_empty_cache("install", &["hip1.0"])?
            .status_is(1)?
            .stderr_has("no stack is named hip1.0; there are: hip5.2")?;
        Ok(())
    });
    suite.test("missing_stack_says_how_to_install", || {
        with_empty_cache("enter", &["hip6.4", "true"])?
            .status_is(125)?
            .stderr_has("install hip6.4")?;
        Ok(())
    });
    suite.test("unwritable_cache_is_named", || {
        Launch::on_host(product::root().join("tests/stacks/install"))
            .arg("hip6.4")
            .env("OMPHIP_STACK_CACHE", "/dev/null/cache")
            .run()?
            .status_is(1)?
            .stderr_has("no permission to write to /dev/null/cache")?;
        Ok(())
    });
    // Only a machine that has a stack is sure to have the installer's tools.
    suite.on_one_stack("unreadable_mirror_is_named", "hip6.4", |_| {
        with_empty_cache("install", &["hip6.4"])?
            .status_is(1)?
            .stderr_has("cannot read the package lists from file:")?;
        Ok(())
    });
}

/// Runs one of the scripts with nothing installed, and an empty folder for a mirror.
fn with_empty_cache(script: &str, arguments: &[&str]) -> Result<Output> {
    let (cache, mirror) = (TempDir::new()?, TempDir::new()?);
    Launch::on_host(product::root().join("tests/stacks").join(script))
        .args(arguments)
        .env("OMPHIP_STACK_CACHE", cache.path())
        .env(
            "OMPHIP_DEBIAN_MIRROR",
            format!("file:{}", mirror.path().display()),
        )
        .run()
}
