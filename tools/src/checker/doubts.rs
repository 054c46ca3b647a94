//! Possible races. Each is told once, and is judged again when one of its kernels is next watched.

use super::kernels::lessons::{self, Signature, Writes};
use super::kernels::touches;
use super::order::{Conflict, Race, Side};
use super::races::{self, Operation};
use super::state;
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_DOUBTS: usize = 4096;

/// By the sites of the two halves. One that has become certain is no longer kept.
#[derive(Default)]
pub struct Doubts(BTreeMap<[usize; 2], Option<Race<Operation>>>);

/// Tells whether the race is new.
pub fn add(race: &Race<Operation>) -> bool {
    let sites = [&race.first, &race.second].map(|side| lessons::key_of(&side.operation.at));
    state::with(|state| {
        let is_new = !state.doubts.0.contains_key(&sites) && state.doubts.0.len() < MOST_DOUBTS;
        if is_new {
            state.doubts.0.insert(sites, Some(race.clone()));
            sites
                .into_iter()
                .for_each(|site| state.kernels.lessons.suspect(site));
        }
        is_new
    })
}

/// A launch has been seen to write this. Gives all that is now known of it.
pub fn learn(launch: &Signature, seen: Writes) -> Arc<Writes> {
    let (writes, proved) = state::with(|state| {
        let writes = state.kernels.lessons.learn(launch, seen);
        let mut proved = Vec::new();
        for (_, doubt) in state
            .doubts
            .0
            .iter_mut()
            .filter(|(sites, _)| sites.contains(&launch.site))
        {
            let mut revise = |side: &mut Side<Operation>| {
                let (pointer, its) = (side.touch.pointer?, side.operation.launch.as_ref()?);
                let (known, bytes) = (state.kernels.lessons.recall(its)?, side.touch.bytes);
                // Only a touch that starts at its pointer has yet to be narrowed.
                let runs = known
                    .get(pointer)?
                    .as_ref()
                    .filter(|it| !it.is_empty() && side.touch.mode != super::order::Mode::Write)?;
                side.touch = touches::seen_to_write(
                    side.touch.block,
                    bytes.start,
                    bytes.end(),
                    runs,
                    pointer,
                )?;
                Some(())
            };
            proved.extend(doubt.take_if(|race| {
                let is_revised =
                    revise(&mut race.first).is_some() | revise(&mut race.second).is_some();
                race.is_certain = is_revised
                    && race.first.touch.conflict_with(&race.second.touch) == Conflict::Certain;
                race.is_certain
            }));
        }
        (writes, proved)
    });
    proved.iter().for_each(races::report);
    writes
}
