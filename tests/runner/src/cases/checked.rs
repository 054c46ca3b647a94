//! Correct programs double as the checker's test for false findings. The checker keeps calls off
//! the path that users run, so these runs come on top of a case's own and never replace one.

use std::collections::BTreeSet;
use std::env;

use super::Case;
use crate::point::{CONTROL, Point};
use crate::{Bar, Result};

/// The stack with the most compilers and libraries.
const CHECKED_STACK: &str = "hip6.4";

impl Case {
    /// The runs under the checker that go with the case's `points` on one stack.
    pub fn checked_points(&self, points: &[Point]) -> Result<Vec<Point>> {
        let chosen = env::var("OMPHIP_TEST_CHECK").unwrap_or_else(|_| CHECKED_STACK.to_owned());
        let mut candidates = Vec::new();
        for point in points {
            let point = Point {
                checked: true,
                ..point.clone()
            };
            let is_chosen = chosen == "all" || chosen == point.stack.name;
            if is_chosen && self.can_be_checked(&point) && self.is_kept(&point)? {
                candidates.push(point);
            }
        }
        Ok(if chosen == "all" {
            candidates
        } else {
            covering(candidates)
        })
    }

    fn can_be_checked(&self, point: &Point) -> bool {
        let directives = self.directives.at(point);
        let mut settings = directives.all("env").chain(directives.all("variant"));
        let exemptions = ["misuse", "skip", "control-fails"];
        point.shim
            && exemptions.iter().all(|key| directives.last(key).is_none())
            && !settings.any(|setting| setting.contains("OMPHIP_CHECK="))
    }
}

/// A few of the points, among which each compiler, OpenMP origin and variant occurs, and the APU.
fn covering(mut points: Vec<Point>) -> Vec<Point> {
    // The control is used only if there is nothing else. Of equals the last is taken.
    points.reverse();
    points.sort_by_key(|point| point.origin != Some(CONTROL));
    let mut covered = BTreeSet::from([CONTROL, Bar::Small.name(), Bar::Large.name()]);
    let mut chosen = Vec::new();
    loop {
        let news = |point: &Point| point.words().filter(|word| !covered.contains(word)).count();
        let best = points.iter().max_by_key(|point| news(point));
        let Some(best) = best.filter(|point| news(point) > 0) else {
            return chosen;
        };
        covered.extend(best.words());
        chosen.push(best.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Compiler, Stack};

    #[test]
    fn each_compiler_and_origin_is_checked_once() {
        let mut points = Vec::new();
        for compiler in [Compiler::Clang, Compiler::Gcc] {
            for bar in Bar::DISCRETE {
                points.extend(
                    [CONTROL, "target_alloc", "map", "global"].map(|origin| Point {
                        compiler,
                        bar,
                        origin: Some(origin),
                        ..Point::on(Stack::for_test("hip6.4"))
                    }),
                );
            }
        }
        let names: Vec<_> = covering(points).iter().map(Point::to_string).collect();
        let expected = [
            "hip6.4/clang/small/target_alloc",
            "hip6.4/gcc/small/map",
            "hip6.4/clang/small/global",
        ];
        assert_eq!(names, expected);
    }
}
