//! Replays what real programs have told the model. Each file in `tools/recorded/` holds the lines
//! with `order:` of a run under `OMPHIP_CHECK=1 OMPHIP_LOG=trace`.

use super::{Actor, History, Order, Touch};

/// For each race, the lines of its two halves among the operations, and whether it is certain.
fn races(recording: &str, is_left_out: impl Fn(&str) -> bool) -> Vec<(usize, usize, bool)> {
    let (mut order, mut history, mut found) = (Order::default(), History::default(), Vec::new());
    let mut operations = 0..;
    for line in recording.lines().filter(|line| !is_left_out(line)) {
        match serde_json::from_str::<(Actor, Vec<Touch>)>(line) {
            Ok((actor, touches)) => {
                let races = history.add(&mut order, actor, &touches, &operations.next().unwrap());
                found.extend(
                    races
                        .iter()
                        .map(|it| (it.first.operation, it.second.operation, it.is_certain)),
                );
            }
            Err(_) => _ = order.take(serde_json::from_str(line).unwrap()),
        }
    }
    found
}

#[test]
fn a_correct_run_has_a_race_only_without_its_wait() {
    for (recording, wait) in [
        (
            include_str!("../../../recorded/two_streams.jsonl"),
            "StreamWaitsForEvent",
        ),
        (
            include_str!("../../../recorded/taskwait.jsonl"),
            "TaskWaitedForChildren",
        ),
        (
            include_str!("../../../recorded/request.jsonl"),
            "RequestCompleted",
        ),
    ] {
        assert_eq!(races(recording, |_| false), [], "{wait}");
        let without = races(recording, |line| line.contains(wait));
        assert!(
            without
                .iter()
                .any(|&(first, second, is_certain)| is_certain && first != second),
            "{wait}"
        );
    }
}
