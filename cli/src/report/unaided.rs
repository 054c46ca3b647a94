//! What a call on OpenMP's memory does without omphip, from the library's table of HIP's past.

use omp_interop::hip::call::Shape;
use omp_interop::hip::past::{End, Past, Transfer, Unaided, Use};
use omphip_common::report::{CallSite, Memory};

/// `None` stands for an outcome that has not been measured.
pub type Outcome = Option<Unaided>;

pub fn describe(outcome: Outcome, call: &str) -> &'static str {
    match outcome {
        Some(Unaided::Crashed) => "crashed",
        Some(Unaided::Refused) => "refused",
        Some(Unaided::Wrong) => "wrong result",
        Some(Unaided::ByCpu) if call.contains("Async") => "blocked, done by the CPU",
        Some(Unaided::ByCpu) => "done by the CPU",
        Some(Unaided::Same) => "the same",
        None => "not measured",
    }
}

/// `None` for a release that has not been measured.
pub fn past_of(hip_version: &str) -> Option<Past> {
    let (major, minor) = hip_version.split_once('.')?;
    let past = Past::of((major.parse().ok()?, minor.parse().ok()?), |_| None);
    past.is_measured().then_some(past)
}

/// A report names each call, and its calls at one site are all on one side of HIP's threshold.
pub fn outcome(past: Past, site: &CallSite) -> Outcome {
    let operation = site.call.strip_prefix("hip")?.trim_end_matches("_spt");
    let (shape, is_pitched) = match operation.trim_end_matches("Async") {
        "Memset" | "MemsetD8" | "MemsetD16" | "MemsetD32" | "GraphAddMemsetNode" => {
            (Shape::Fill, false)
        }
        "Memset2D" | "Memset3D" | "MemsetD2D8" | "MemsetD2D16" | "MemsetD2D32" => {
            (Shape::Fill, true)
        }
        "Memcpy" | "MemcpyWithStream" | "MemcpyHtoD" | "MemcpyDtoH" | "MemcpyDtoD"
        | "MemcpyPeer" => (Shape::Linear, false),
        "Memcpy2D" | "Memcpy3D" | "MemcpyParam2D" | "DrvMemcpy3D" => (Shape::Pitched, false),
        "MemcpyToSymbol" | "MemcpyFromSymbol" => return past.of_use(Use::SymbolCopy),
        "PointerGetAttributes" => return past.of_use(Use::Attributes),
        "MemGetAddressRange" => return past.of_use(Use::AddressRange),
        "StreamWriteValue32" | "StreamWriteValue64" => return past.of_use(Use::WriteValue),
        "IpcGetMemHandle" => return past.of_use(Use::Ipc),
        _ => return None,
    };
    let end = |memory: Option<&Memory>| match memory? {
        Memory::Openmp => Some(End::Block {
            is_called_device: site.directed.unwrap_or(true),
        }),
        Memory::Map => Some(End::Map),
        Memory::Device => Some(End::Device { is_remote: false }),
        Memory::Pinned => Some(End::Pinned),
        Memory::Pageable => Some(End::Pageable),
        Memory::OpenmpPeer | Memory::Other => None,
    };
    if site.memory.contains(&Memory::OpenmpPeer) {
        return past.of_peer_copy(site.large_bar?);
    }
    let transfer = Transfer {
        shape,
        target: end(site.memory.first())?,
        source: end(site.memory.last())?,
        bytes: site.bytes.div_ceil(site.calls.max(1)) as usize,
    };
    let has_large_bar = site.large_bar.unwrap_or(true);
    match is_pitched {
        true => past.of_pitched_fill(transfer, has_large_bar),
        false => past.of_transfer(transfer, has_large_bar),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Memory::{Map, Openmp, Pinned};

    fn of(
        version: &str,
        call: &str,
        memory: &[Memory],
        bytes: u64,
        large_bar: bool,
    ) -> &'static str {
        let site = CallSite {
            call: call.into(),
            memory: memory.into(),
            large_bar: Some(large_bar),
            calls: 2,
            bytes: 2 * bytes,
            ..CallSite::default()
        };
        describe(past_of(version).and_then(|past| outcome(past, &site)), call)
    }

    #[test]
    fn an_outcome_follows_the_release_the_bar_and_the_memory() {
        let fill = |version, call, large_bar| of(version, call, &[Openmp], 8, large_bar);
        assert_eq!(fill("5.2", "hipMemset", true), "refused");
        assert_eq!(fill("6.4", "hipMemset", false), "crashed");
        assert_eq!(fill("6.4", "hipMemset", true), "done by the CPU");
        assert_eq!(
            fill("6.4", "hipMemsetAsync_spt", true),
            "blocked, done by the CPU"
        );
        assert_eq!(fill("6.4", "hipMemset2D", true), "wrong result");
        assert_eq!(fill("7.2", "hipMemset", false), "the same");
        assert_eq!(fill("7.2", "hipMemAdvise", true), "not measured");
        assert_eq!(fill("7.15", "hipMemset", true), "not measured");
        assert_eq!(of("7.2", "hipMemset", &[Map], 8, true), "refused");
    }

    #[test]
    fn a_copy_goes_by_its_real_size() {
        for ends in [[Openmp, Openmp], [Pinned, Openmp]] {
            let copy = |bytes| of("7.2", "hipMemcpyAsync", &ends, bytes, true);
            assert_eq!(
                [16384, 16385].map(copy),
                ["the same", "blocked, done by the CPU"]
            );
        }
    }
}
