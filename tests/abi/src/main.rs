//! Rewrites `c-headers/omphip.h`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = omphip_abi::checkout("c-headers/omphip.h");
    Ok(std::fs::write(path, omphip_abi::header()?)?)
}
