//! The things under test, built on first use so that no test sees a stale one.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use crate::{Launch, Result, Stop};

const BUILD_TIMEOUT: Duration = Duration::from_secs(1800);

/// The checkout.
pub fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package
        .ancestors()
        .nth(2)
        .expect("this package is tests/runner")
}

/// `libomphip.so`.
pub fn shim() -> Result<PathBuf> {
    static BUILT: OnceLock<Result<PathBuf>> = OnceLock::new();
    // As `make` does it. Built alone, the shim gets other features, and cargo would link it again.
    BUILT.get_or_init(|| build(".", "libomphip.so")).clone()
}

/// The `omphip` command, with the shim beside it.
pub fn cli() -> Result<PathBuf> {
    Ok(shim()?.with_file_name("omphip"))
}

/// `libsimgpu.so`.
pub fn simulator() -> Result<PathBuf> {
    static BUILT: OnceLock<Result<PathBuf>> = OnceLock::new();
    BUILT
        .get_or_init(|| build("tests/simulator/driver", "libsimgpu.so"))
        .clone()
}

/// Cargo, on the host.
pub fn cargo() -> Launch {
    Launch::on_host(env::var_os("CARGO").unwrap_or_else(|| "cargo".into())).timeout(BUILD_TIMEOUT)
}

fn build(package: &str, file: &str) -> Result<PathBuf> {
    let mut output = cargo()
        .args([
            "build",
            "--release",
            "--quiet",
            "--message-format=json-render-diagnostics",
        ])
        .arg(format!("--manifest-path={package}/Cargo.toml"))
        .run_uncharged()?;
    let messages = std::mem::take(&mut output.stdout);
    output.success()?;

    // Cargo alone knows where its configuration puts the results.
    for line in messages.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        let made = message["filenames"].as_array().into_iter().flatten();
        if let Some(path) = made
            .filter_map(|name| name.as_str())
            .map(Path::new)
            .find(|path| path.ends_with(file))
        {
            return Ok(path.to_owned());
        }
    }
    Err(Stop::failed(format!("building {package} made no {file}")))
}
