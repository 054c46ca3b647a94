//! Runs a case at one point of its matrix, and judges the result.

use std::collections::BTreeMap;
use std::env;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use super::{Case, Ending};
use crate::build::stem;
use crate::directives::Resolved;
use crate::point::{CONTROL, Point};
use crate::{Build, Launch, Output, Result, Stop};

/// Each of the checker's findings has such a line.
const FINDING: &str = "omphip:   cure";

/// The runs of this process that ended as expected, which the support table need not repeat.
static ENDINGS: Mutex<BTreeMap<String, Ending>> = Mutex::new(BTreeMap::new());

impl Case {
    pub fn run(&self, point: &Point) -> Result {
        let directives = self.directives.at(point);
        self.check_runnable(point)?;
        if let Some(cause) = directives.last("control-fails") {
            self.confirm_control_fails(point)?;
            return Err(Stop::skipped(cause));
        }
        let launch = self.launch(point)?;
        for _ in 0..directives.number("repeat")?.map_or(1, NonZeroU32::get) {
            let output = launch.run()?;
            if point.shim {
                self.judge(&output, point)
            } else {
                judge_without_shim(&output, &directives)
            }?;
            if let Ok(ending) = Ending::of(&output) {
                ENDINGS.lock()?.insert(self.key(point), ending);
            }
        }
        Ok(())
    }

    /// How the case ends at a point, whatever it expects there.
    pub fn measure(&self, point: &Point) -> Result<Ending> {
        self.check_runnable(point)?;
        if let Some(cause) = self.directives.at(point).last("control-fails") {
            return Err(Stop::skipped(cause));
        }
        if let Some(&ending) = ENDINGS.lock()?.get(&self.key(point)) {
            return Ok(ending);
        }
        Ending::of(&self.launch(point)?.run()?)
    }

    fn key(&self, point: &Point) -> String {
        format!("{} {} {point}", self.program.display(), self.name)
    }

    /// A skip unless the stack has what the case needs.
    fn check_runnable(&self, point: &Point) -> Result {
        let directives = self.directives.at(point);
        point.stack.fingerprint()?;
        directives
            .all_words("needs")
            .iter()
            .try_for_each(|feature| point.stack.needs(feature))?;
        directives
            .last("skip")
            .map_or(Ok(()), |cause| Err(Stop::skipped(cause)))
    }

    /// Keeps an excuse from outliving the fault that it names.
    fn confirm_control_fails(&self, point: &Point) -> Result {
        if point.origin.is_some_and(|origin| origin != CONTROL) {
            return Ok(());
        }
        let output = self
            .launch(&Point {
                shim: false,
                ..point.clone()
            })?
            .run()?;
        match ending(&output, &self.directives.at(point))? {
            Ending::Passes => {
                Err(output.failure("the control passes, although the case says that it fails"))
            }
            _ => Ok(()),
        }
    }

    fn launch(&self, point: &Point) -> Result<Launch> {
        let directives = self.directives.at(point);
        let mut launch = Launch::new(point.stack, Build::new(&self.program).at(point)?)
            .args(
                directives
                    .last_words("args")
                    .unwrap_or_else(|| vec![self.name.clone()]),
            )
            .launcher(directives.last_words("launcher").unwrap_or_default())
            .bar(point.bar)
            .gpus(directives.number("gpus")?.unwrap_or(1));
        if let Some(mib) = directives.number("vram-mib")? {
            launch = launch.vram_mib(mib);
        }
        if directives.last("shared-vram").is_some() {
            launch = launch.shared_vram()?;
        }
        if let Some(seconds) = directives.number("timeout")? {
            launch = launch.timeout(Duration::from_secs(seconds));
        }
        if let Some(origin) = point.origin {
            launch = launch.env("OMPHIP_TEST_ORIGIN", origin);
        }
        for source in directives.all_paths("library") {
            launch = launch.env(
                format!("LIBRARY_{}", stem(&source)),
                Build::new(&source).shared().at(point)?,
            );
        }
        for assignment in self.assignments(point) {
            let (name, value) = assignment
                .split_once('=')
                .ok_or_else(|| Stop::failed(format!("{assignment:?} is not VARIABLE=value")))?;
            launch = launch.env(name, value);
        }
        preload(launch, &directives, point)
    }

    /// Variables in order, so that a later one overrides an earlier one.
    fn assignments(&self, point: &Point) -> Vec<String> {
        let directives = self.directives.at(point);
        let mut variants = directives
            .all("variant")
            .map(|value| directives.words_of(value));
        let variant = variants.find(|words| words.first() == point.variant.as_ref());

        let mut assignments = Vec::from_iter(point.checked.then(|| "OMPHIP_CHECK=1".to_owned()));
        assignments.extend(directives.words_of(&env::var("OMPHIP_TEST_ENV").unwrap_or_default()));
        assignments.extend(directives.all_words("env"));
        assignments.extend(variant.into_iter().flatten().skip(1));
        assignments
    }

    fn judge(&self, output: &Output, point: &Point) -> Result {
        type Check = for<'a> fn(&'a Output, &str) -> Result<&'a Output>;
        let checks: [(&str, Check); 4] = [
            ("stdout", Output::stdout_has),
            ("stderr", Output::stderr_has),
            ("stderr-once", Output::stderr_has_once),
            ("stderr-not", Output::stderr_lacks),
        ];
        let directives = self.directives.at(point);
        output.status_is(directives.number("status")?.unwrap_or(0))?;
        for (key, check) in checks {
            directives
                .all(key)
                .try_for_each(|text| check(output, text).map(drop))?;
        }
        let logs = self
            .assignments(point)
            .iter()
            .any(|word| word.starts_with("OMPHIP_LOG="));
        let may_print = ["stderr", "stderr-once", "shim-may-print"]
            .iter()
            .any(|key| directives.last(key).is_some());
        if !logs && !may_print {
            output.shim_is_silent()?;
        }
        if point.checked {
            output.stderr_lacks(FINDING)?;
        }
        Ok(())
    }
}

/// MPICH's `mpirun` sometimes exits with 0 after its ranks have failed, so the output counts too.
fn ending(output: &Output, directives: &Resolved) -> Result<Ending> {
    let is_missing = |text: &str| !output.stdout.contains(text);
    Ok(match Ending::of(output)? {
        Ending::Passes if directives.all("stdout").any(is_missing) => Ending::Wrong,
        ending => ending,
    })
}

fn judge_without_shim(output: &Output, directives: &Resolved) -> Result {
    let expected = directives.last("without-shim").unwrap_or("passes");
    if expected == "passes" {
        return output
            .status_is(directives.number("status")?.unwrap_or(0))
            .map(drop);
    }
    let ending = ending(output, directives)?;
    if ending.is(expected)? {
        return Ok(());
    }
    Err(output.failure(format!(
        "without the shim the outcome is {:?}, not {expected:?}",
        ending.name()
    )))
}

fn preload(mut launch: Launch, directives: &Resolved, point: &Point) -> Result<Launch> {
    let is_shim = |item: &Path| item.ends_with("shim");
    let items = directives.last_paths("preload");
    let shim_is_preloaded = items
        .as_ref()
        .map_or(directives.last("shim") != Some("link"), |items| {
            items.iter().any(|item| is_shim(item))
        });
    let mut behind_shim = false;
    for item in items.unwrap_or_default() {
        if is_shim(&item) {
            behind_shim = true;
            continue;
        }
        let library = Build::new(item).shared().at(point)?;
        launch = if behind_shim {
            launch.preload_after(library)
        } else {
            launch.preload_before(library)
        };
    }
    Ok(match (point.shim, shim_is_preloaded) {
        (false, _) => launch.without_shim(),
        (true, false) => launch.with_linked_shim(),
        (true, true) => launch,
    })
}
