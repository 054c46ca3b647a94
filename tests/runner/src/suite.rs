//! Gathers cases and scenarios as tests that `cargo test` and nextest can select, and runs them.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::{env, mem};

use libtest_mimic::{Arguments, Completion, Trial};

use crate::cases::{self, Case};
use crate::point::{Condition, Point};
use crate::summary::Summary;
use crate::{Result, Stack, Stop, cost, process};

/// The summary's column for tests that use no stack.
const NO_STACK: &str = "host";

#[derive(Default)]
pub struct Suite {
    group: String,
    trials: Vec<Trial>,
    summary: Arc<Mutex<Summary>>,
    /// Whether any case has a selected run.
    has_case_runs: bool,
}

impl Suite {
    /// A test that uses no stack, or chooses one itself.
    pub fn test(&mut self, name: &str, body: impl FnOnce() -> Result + Send + 'static) {
        self.add(name, NO_STACK, body);
    }

    /// A test on each selected stack that meets the condition, such as `hip>=5.7` or `""`.
    pub fn on_stacks(
        &mut self,
        name: &str,
        condition: &str,
        body: impl Fn(&'static Stack) -> Result + Send + Sync + 'static,
    ) {
        let body = Arc::new(body);
        for stack in stacks_where(&self.full_name(name), condition) {
            let body = Arc::clone(&body);
            self.on_stack(name, stack, move |stack| body(stack));
        }
    }

    /// A test on the newest selected stack that meets the condition.
    pub fn on_one_stack(
        &mut self,
        name: &str,
        condition: &str,
        body: impl FnOnce(&'static Stack) -> Result + Send + 'static,
    ) {
        match stacks_where(&self.full_name(name), condition).pop() {
            Some(stack) => self.on_stack(name, stack, body),
            None => {
                let cause = format!("no selected stack is {condition}");
                self.test(name, || Err(Stop::skipped(cause)));
            }
        }
    }

    /// Puts the tests that `register` adds into a group.
    pub fn group(&mut self, name: &str, register: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.group, name.to_owned());
        register(self);
        self.group = outer;
    }

    /// Adds the cases of every program under a folder of the checkout.
    pub fn add_programs(&mut self, folder: &str) {
        for (file, cases) in cases::discover(Path::new(folder)) {
            self.group(&cases::group_of(&file), |suite| match cases {
                Ok(cases) => cases.into_iter().for_each(|case| suite.add_case(case)),
                Err(error) => suite.test(&file.to_string_lossy(), || Err(error)),
            });
        }
    }

    /// Runs the tests that the command line selects, and prints the summary.
    pub fn run(mut self) -> ExitCode {
        let mut arguments = Arguments::from_args();
        if let Some(mistake) = self.empty_selection(&arguments) {
            eprintln!("error: {mistake}");
            return ExitCode::FAILURE;
        }
        if let Some(filters) = arguments.filter.take_if(|filter| filter.contains(',')) {
            self.trials.retain(|trial| {
                filters
                    .split(',')
                    .any(|filter| trial.name().contains(filter))
            });
        }
        // nextest runs each test in a process of its own, and does its own counting.
        let is_whole_run = !arguments.list && env::var_os("NEXTEST").is_none();
        if arguments.nocapture && is_whole_run {
            process::show_output();
        }
        let conclusion = libtest_mimic::run(&arguments, self.trials);
        if !arguments.list {
            println!("{}", self.summary.lock().expect("recording does not panic"));
        }
        if is_whole_run && conclusion.num_passed + conclusion.num_failed == 0 {
            eprintln!("error: no test passed or failed, so this run shows nothing");
            return ExitCode::FAILURE;
        }
        conclusion.exit_code()
    }

    /// A selector that matches nothing is a mistake, even if the others leave tests to run.
    fn empty_selection(&self, arguments: &Arguments) -> Option<String> {
        if !self.has_case_runs {
            return Some("OMPHIP_TEST_WHERE selects no case on the selected stacks".into());
        }
        let is_matched = |text: &&str| self.trials.iter().any(|trial| trial.name().contains(text));
        let unmatched = arguments
            .filter
            .as_ref()?
            .split(',')
            .find(|text| !is_matched(text))?;
        Some(format!("no test's name contains {unmatched:?}"))
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}::{name}", self.group)
    }

    fn add_case(&mut self, case: Case) {
        let name = format!("{}::{}", case.file, case.name);
        let mut points = match selected_points(&self.full_name(&name), &case) {
            Ok(points) => points,
            Err(error) => return self.test(&name, || Err(error)),
        };
        self.has_case_runs |= !points.is_empty();
        if points.is_empty() && selects_everything() {
            return self.test(&name, || {
                Err(Stop::failed("its directives leave it no run on any stack"))
            });
        }
        // Neighbours then differ in their stack, so that threads do not wait for one compilation.
        points.sort_by_key(|(rank, _)| *rank);
        let case = Arc::new(case);
        for (_, point) in points {
            let case = Arc::clone(&case);
            self.add(&format!("{name}::{point}"), &point.stack.name, move || {
                case.run(&point)
            });
        }
    }

    fn on_stack(
        &mut self,
        name: &str,
        stack: &'static Stack,
        body: impl FnOnce(&'static Stack) -> Result + Send + 'static,
    ) {
        self.add(&format!("{name}::{}", stack.name), &stack.name, move || {
            stack.fingerprint().and_then(|_| body(stack))
        });
    }

    fn add(
        &mut self,
        name: &str,
        column: &'static str,
        body: impl FnOnce() -> Result + Send + 'static,
    ) {
        let (group, summary) = (self.group.clone(), Arc::clone(&self.summary));
        self.trials
            .push(Trial::ignorable_test(self.full_name(name), move || {
                let result = catch_panic(body);
                summary
                    .lock()?
                    .record(&group, column, &result, cost::take());
                match result {
                    Ok(()) => Ok(Completion::Completed),
                    Err(Stop::Skipped(cause)) => Ok(Completion::ignored_with(cause)),
                    Err(Stop::Failed(message)) => Err(message.into()),
                }
            }));
    }
}

/// The selected stacks on which a test runs.
fn stacks_of(test: &str) -> impl Iterator<Item = &'static Stack> {
    let stacks = Stack::selected().iter();
    stacks.filter(move |stack| stack.runs(test))
}

/// The case's points that `OMPHIP_TEST_WHERE` and the stack's own `TEST_WHERE` select, each with
/// its rank within its stack.
fn selected_points(test: &str, case: &Case) -> Result<Vec<(usize, Point)>> {
    let wanted: Condition = env::var("OMPHIP_TEST_WHERE").unwrap_or_default().parse()?;
    let mut points = Vec::new();
    for stack in stacks_of(test) {
        let affordable: Condition = stack.setting("TEST_WHERE").parse()?;
        let mut own = case.points(stack)?;
        own.extend(case.checked_points(&own)?);
        points.extend(
            own.into_iter()
                .filter(|point| wanted.holds(point) && affordable.holds(point))
                .enumerate(),
        );
    }
    Ok(points)
}

fn stacks_where(test: &str, condition: &str) -> Vec<&'static Stack> {
    let parsed = condition
        .parse()
        .and_then(|parsed: Condition| parsed.check_words(&[]).map(|()| parsed));
    let condition =
        parsed.unwrap_or_else(|error| panic!("in the condition {condition:?}: {error}"));
    // A compiler's name selects the stacks that have it.
    let meets = |stack: &&'static Stack| {
        let mut compilers = crate::Compiler::ALL
            .into_iter()
            .filter(|compiler| stack.has_compiler(*compiler));
        compilers.any(|compiler| {
            condition.holds(&Point {
                compiler,
                ..Point::on(stack)
            })
        })
    };
    stacks_of(test).filter(meets).collect()
}

fn selects_everything() -> bool {
    let is_selected = |name: &String| Stack::selected().iter().any(|stack| stack.name == *name);
    env::var_os("OMPHIP_TEST_WHERE").is_none() && Stack::packaged_names().iter().all(is_selected)
}

fn catch_panic(body: impl FnOnce() -> Result) -> Result {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        Err(Stop::failed(message.unwrap_or("the test panicked")))
    })
}
