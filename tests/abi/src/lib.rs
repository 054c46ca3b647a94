//! Generates `omphip.h` from the Rust source of the public API.

use std::error::Error;
use std::path::{Path, PathBuf};

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

/// The text that `c-headers/omphip.h` must have.
pub fn header() -> Result<String, Box<dyn Error>> {
    let mut config = cbindgen::Config::from_file(checkout("tests/abi/cbindgen.toml"))?;
    config.after_includes = Some(format!(
        "\n#define OMPHIP_VERSION_MAJOR {}\n\
         #define OMPHIP_VERSION_MINOR {}\n\
         #define OMPHIP_VERSION_PATCH {}",
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ));
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(checkout("omp-interop/src/api/types.rs"))
        .with_src(checkout("shim/src/api.rs"))
        .generate()?
        .write(&mut text);
    // C99 forbids repeating a typedef, and HIP's headers name this type by its tag alone.
    Ok(String::from_utf8(text)?.replace(
        "typedef struct ihipStream_t ihipStream_t;",
        "struct ihipStream_t;",
    ))
}
