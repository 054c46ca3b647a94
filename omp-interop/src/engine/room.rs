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

/// Other threads can take what an eviction has freed, and park more.
const MOST_EVICTIONS: usize = 8;

fn could_fit(Request { place, size }: Request) -> bool {
    limits::could_fit(size, REGISTRY.parked_usage(place), release::capacity(place))
}

fn can_evict_for(request: Request) -> bool {
    REGISTRY.parked_usage(request.place).in_large_blocks > 0 && could_fit(request)
}

fn evict(request: Request) {
    release::evict(request.place, GRACE, || could_fit(request));
    park::make_due();
}

/// Frees parked memory in ever more costly ways, and calls `attempt` after each, until it succeeds.
#[cold]
pub fn retry(request: Request, mut attempt: impl FnMut() -> bool) {
    if !hip::has_started() {
        return;
    }
    let place = request.place;
    let has_parked = || REGISTRY.parked_places().contains(&place);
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
        let is_needed = release::is_under_way(place) || has_parked();
        is_needed.then(|| release::urgently(|| release::when_idle(place, patience)));
    };
    let had_parked = has_parked() || release::is_under_way(place);
    if succeeds_after(&when_idle) || !had_parked && !has_parked() {
        return;
    }
    for _ in 0..MOST_EVICTIONS {
        if succeeds_after(&|| evict(request)) {
            return;
        }
        if !can_evict_for(request) {
            break;
        }
    }
    if has_parked() && could_fit(request) || release::is_under_way(place) {
        succeeds_after(&|| _ = release::urgently(|| release::waiting(place)));
    }
}

/// For an allocation inside HIP or ROCr's loader, under whose locks HIP cannot be called. Tells
/// whether to try it again.
#[cold]
pub fn make_without_hip(request: Request) -> bool {
    let _errno = KeepErrno::new();
    let is_worth_it = release::is_under_way(request.place) || can_evict_for(request);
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

/// Stands for a request that HIP has refused by itself, if the current device has parked blocks.
pub fn request_on_current_device(size: usize) -> Option<Request> {
    let scope = HipScope::begin().ok()?;
    let mut gpus = REGISTRY
        .parked_places()
        .into_iter()
        .filter(|&place| place != Place::Host);
    let place = gpus.find(|&place| devices::is_only_on(place, scope.saved_device()))?;
    Some(Request { place, size })
}
