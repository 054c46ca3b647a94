//! Giving an allocation that has failed the memory that is parked.

use super::{devices, limits, park, release};
use crate::base::ids::Place;
use crate::base::system::KeepErrno;
use crate::base::thread::Request;
use crate::blocks::REGISTRY;
use crate::hip::{self, HipScope};
use std::time::Duration;

/// How long a busy GPU is given to finish before its parked blocks are evicted. A program that
/// frees a block under an asynchronous copy survives that way, and one whose stream waits for what
/// the host does next still goes on.
const GRACE: Duration = Duration::from_secs(1);

fn could_fit(Request { place, size }: Request) -> bool {
    limits::could_fit(size, REGISTRY.parked_usage(place), release::capacity(place))
}

fn evict(request: Request) {
    release::evict(request.place, GRACE);
    park::make_due();
}

/// Frees parked memory in ever more costly ways, and calls `attempt` after each, until it succeeds.
#[cold]
pub fn retry(request: Request, mut attempt: impl FnMut() -> bool) {
    if !hip::has_started() {
        return;
    }
    let place = request.place;
    let has_hope = || REGISTRY.parked_places().contains(&place) && could_fit(request);
    // Another thread may be releasing the very blocks that this request needs.
    let patience = if could_fit(request) || release::is_under_way(place) {
        GRACE
    } else {
        Duration::ZERO
    };
    let mut succeeds_after = |step: &dyn Fn()| {
        let errno = KeepErrno::new();
        step();
        drop(errno);
        attempt()
    };
    let when_idle = || {
        let is_needed = release::is_under_way(place) || REGISTRY.parked_places().contains(&place);
        is_needed.then(|| release::urgently(|| release::when_idle(place, patience)));
    };
    let _ = succeeds_after(&when_idle)
        || has_hope() && succeeds_after(&|| evict(request))
        || (has_hope() || release::is_under_way(place))
            && succeeds_after(&|| _ = release::urgently(|| release::waiting(place)));
}

/// For an allocation inside HIP or ROCr's loader, under whose locks HIP cannot be called. Tells
/// whether to try it again.
#[cold]
pub fn make_without_hip(request: Request) -> bool {
    let _errno = KeepErrno::new();
    let is_worth_it = release::is_under_way(request.place)
        || REGISTRY.parked_usage(request.place).in_large_blocks > 0 && could_fit(request);
    is_worth_it.then(|| evict(request)).is_some()
}

/// For an allocation that HIP would put in host memory without a word, if VRAM were short.
pub fn make_beforehand() {
    if REGISTRY.has_parked() && release::is_invisible_here() {
        for place in REGISTRY.parked_places() {
            release::if_idle(place, || REGISTRY.parked(place));
        }
    }
}

/// Stands for a request of unknown size on the current device, if that has parked blocks.
pub fn any_request_on_current_device() -> Option<Request> {
    let scope = HipScope::begin().ok()?;
    let mut gpus = REGISTRY
        .parked_places()
        .into_iter()
        .filter(|&place| place != Place::Host);
    let place = gpus.find(|&place| devices::is_only_on(place, scope.saved_device()))?;
    Some(Request { place, size: 0 })
}
