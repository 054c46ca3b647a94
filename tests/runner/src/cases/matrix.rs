//! Expands a case's directives into the points at which it runs.

use super::Case;
use crate::build::default_compiler;
use crate::hardware::hardware;
use crate::point::{CONTROL, Condition, ORIGINS, Point};
use crate::{Bar, Compiler, Result, Stack, Stop};

impl Case {
    pub fn points(&self, stack: &'static Stack) -> Result<Vec<Point>> {
        self.directives.check_conditions()?;
        let mut points = vec![Point::on(stack)];
        for axis in [
            Self::compilers,
            Self::bars,
            Self::variants,
            Self::origins,
            Self::shims,
        ] {
            let along_axis: Result<Vec<_>> = points.iter().map(|point| axis(self, point)).collect();
            points = along_axis?.concat();
        }
        let mut kept = Vec::new();
        for point in points {
            if self.is_kept(&point)? {
                kept.push(point);
            }
        }
        Ok(kept)
    }

    /// Whether the point meets every `only` directive.
    pub(super) fn is_kept(&self, point: &Point) -> Result<bool> {
        let directives = self.directives.at(point);
        let conditions: Result<Vec<Condition>> = directives.all("only").map(str::parse).collect();
        Ok(conditions?.iter().all(|condition| condition.holds(point)))
    }

    fn compilers(&self, point: &Point) -> Result<Vec<Point>> {
        let sources = self.directives.paths_everywhere("source");
        let default = default_compiler(sources.iter().chain([&self.program]));
        let listed = self
            .listed(point, "compilers", &Compiler::ALL, Compiler::name)?
            .unwrap_or(vec![default]);
        let present = listed
            .into_iter()
            .filter(|compiler| point.stack.has_compiler(*compiler));
        Ok(present
            .map(|compiler| Point {
                compiler,
                ..point.clone()
            })
            .collect())
    }

    fn bars(&self, point: &Point) -> Result<Vec<Point>> {
        let in_support_table = self.directives.at(point).last("support").is_some();
        let default = if in_support_table {
            Bar::DISCRETE.to_vec()
        } else {
            vec![Bar::Small]
        };
        let listed = self
            .listed(point, "bars", &Bar::ALL, Bar::name)?
            .unwrap_or(default);
        // A physical GPU has one BAR, which stands for both.
        let mut bars: Vec<_> = listed
            .into_iter()
            .map(|bar| match hardware() {
                Some(hardware) if bar != Bar::Apu => hardware.bar,
                _ => bar,
            })
            .collect();
        bars.dedup();
        Ok(bars
            .into_iter()
            .map(|bar| Point {
                bar,
                ..point.clone()
            })
            .collect())
    }

    fn variants(&self, point: &Point) -> Result<Vec<Point>> {
        let directives = self.directives.at(point);
        let names = directives
            .all("variant")
            .filter_map(|value| value.split_whitespace().next());
        let points: Vec<_> = names
            .map(|name| Point {
                variant: Some(name.to_owned()),
                ..point.clone()
            })
            .collect();
        Ok(if points.is_empty() {
            vec![point.clone()]
        } else {
            points
        })
    }

    fn origins(&self, point: &Point) -> Result<Vec<Point>> {
        if matches!(
            self.directives.at(point).last("origins"),
            None | Some("none")
        ) {
            return Ok(vec![point.clone()]);
        }
        let listed = self
            .listed(point, "origins", &ORIGINS, |(name, _)| name)?
            .unwrap_or_default();
        let present = listed.into_iter().filter(|(name, compiler)| {
            *name != CONTROL && compiler.is_none_or(|only| only == point.compiler)
        });
        let origins = [CONTROL].into_iter().chain(present.map(|(name, _)| name));
        Ok(origins
            .map(|origin| Point {
                origin: Some(origin),
                ..point.clone()
            })
            .collect())
    }

    fn shims(&self, point: &Point) -> Result<Vec<Point>> {
        let without = Point {
            shim: false,
            ..point.clone()
        };
        let directives = self.directives.at(&without);
        let asked =
            directives.last("without-shim").is_some() && directives.last("control-fails").is_none();
        let both = asked && point.origin != Some(CONTROL);
        Ok([point.clone()]
            .into_iter()
            .chain(both.then(|| without.clone()))
            .collect())
    }

    /// The members of `all` that the directive `key` names.
    fn listed<T: Copy>(
        &self,
        point: &Point,
        key: &str,
        all: &[T],
        name: fn(T) -> &'static str,
    ) -> Result<Option<Vec<T>>> {
        let find = |word: &String| {
            let found = all.iter().copied().find(|member| name(*member) == word);
            found.ok_or_else(|| Stop::failed(format!("{key}: there is no {word:?}")))
        };
        let words = self.directives.at(point).last_words(key);
        words
            .map(|words| words.iter().map(find).collect())
            .transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::directives::Source;

    fn points(stack: &str, directives: &str) -> Result<Vec<String>> {
        let text: String = directives
            .split("; ")
            .flat_map(|line| ["//@ ", line, "\n"])
            .collect();
        let directives = Source::parse(&text, "".as_ref())?.directives;
        let case = Case {
            file: "f".into(),
            name: "n".into(),
            program: "f.c".into(),
            directives,
        };
        // The BAR axis depends on the machine.
        let names = case
            .points(Stack::for_test(stack))?
            .into_iter()
            .map(|point| Point {
                bar: Bar::Small,
                ..point
            });
        Ok(names
            .map(|point| point.to_string().replace("/small", ""))
            .collect())
    }

    #[test]
    fn the_control_is_added_and_never_runs_without_the_shim() -> Result {
        let expected = [
            "hip6.4/clang/hip_malloc",
            "hip6.4/clang/map",
            "hip6.4/clang/map/no-shim",
        ];
        assert_eq!(
            points("hip6.4", "origins: map; without-shim: fails")?,
            expected
        );
        Ok(())
    }

    #[test]
    fn what_a_stack_or_a_compiler_lacks_is_left_out() -> Result {
        let directives = "compilers: clang gcc; origins: acc_malloc omp_alloc; only: !hip_malloc";
        assert_eq!(
            points("hip6.4", directives)?,
            ["hip6.4/clang/omp_alloc", "hip6.4/gcc/acc_malloc"]
        );
        assert_eq!(points("hip5.2", directives)?, ["hip5.2/clang/omp_alloc"]);
        Ok(())
    }

    #[test]
    fn variants_are_an_axis() -> Result {
        let directives = "variant: on A=1; variant: off A=0; only: on|hip>=7";
        assert_eq!(points("hip6.4", directives)?, ["hip6.4/clang/on"]);
        assert_eq!(
            points("hip7.2", directives)?,
            ["hip7.2/clang/on", "hip7.2/clang/off"]
        );
        Ok(())
    }

    #[test]
    fn misspelt_names_are_refused() {
        for directives in [
            "origins: mapp",
            "compilers: icc",
            "only: smal",
            "skip[gc]: cause",
        ] {
            assert!(points("hip6.4", directives).is_err(), "{directives}");
        }
    }
}
