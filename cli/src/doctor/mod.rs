//! `omphip doctor`: what is installed, and what happens without and with omphip.

pub mod child;
mod children;
mod linkage;
mod probes;
mod rocm;
mod settings;
mod show;

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::process::ExitCode;
use std::time::Duration;

use clap::ValueEnum;
use serde::Serialize;

use crate::arguments::DoctorOptions;
use crate::failure::Failure;
use crate::preload::{self, Shim};
use crate::{program, text};
use child::{Gpu, Libraries};
use children::{Answer, Children};
use probes::Probe;

/// Everything that `doctor` learned. This is also the form of `--json`.
#[derive(Serialize)]
struct Diagnosis {
    format: &'static str,
    version: u32,
    omphip: &'static str,
    library: String,
    kernel: Option<String>,
    amdgpu_driver: Option<String>,
    program: Option<linkage::Linkage>,
    rocm: Option<Libraries>,
    gpus: Vec<Gpu>,
    settings: Vec<settings::Setting>,
    tried_on_device: Option<usize>,
    calls: Vec<Trial>,
    verdict: Verdict,
    explanation: String,
}

#[derive(Serialize)]
struct Trial {
    name: String,
    title: &'static str,
    without: Outcome,
    with: Outcome,
    /// The same call on `hipMalloc` memory, tried only when it failed with omphip.
    control: Option<Outcome>,
}

#[derive(Serialize)]
struct Outcome {
    result: String,
    messages: Vec<String>,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    NoRocm,
    NoGpu,
    Needed,
    NotNeeded,
    NotWorking,
}

type Conclusion = (Verdict, String);

pub fn run(options: &DoctorOptions) -> Result<ExitCode, Failure> {
    let shim = Shim::find()?;
    let timeout = Duration::from_secs(options.timeout.into());
    let path = options.program.as_deref().map(program::find).transpose()?;
    let program = path.map(|path| linkage::examine(&path, timeout));
    let children = Children {
        executable: preload::own_executable()?,
        hip: (program.as_ref()).and_then(|program| Some(program.hip_library.clone()?.into())),
        timeout,
    };
    let first_line = |path| Some(fs::read_to_string(path).ok()?.trim().to_owned());
    let mut diagnosis = Diagnosis {
        format: "omphip-doctor",
        version: 1,
        omphip: env!("CARGO_PKG_VERSION"),
        library: shim.path.to_string_lossy().into_owned(),
        kernel: first_line("/proc/sys/kernel/osrelease"),
        amdgpu_driver: first_line("/sys/module/amdgpu/version"),
        program,
        rocm: None,
        gpus: Vec::new(),
        settings: settings::read(),
        tried_on_device: None,
        calls: Vec::new(),
        verdict: Verdict::NoRocm,
        explanation: String::new(),
    };
    (diagnosis.verdict, diagnosis.explanation) = match diagnosis.survey(&children) {
        Err(conclusion) => conclusion,
        Ok(()) => {
            diagnosis.try_calls(&children, &shim, options.device)?;
            diagnosis.conclude()
        }
    };

    if options.json {
        let json = serde_json::to_string_pretty(&diagnosis);
        text::print(&(json.map_err(|error| Failure::own(error.to_string()))? + "\n"))?;
    } else {
        text::print_lines(&show::lines(&diagnosis))?;
    }
    let works = matches!(diagnosis.verdict, Verdict::Needed | Verdict::NotNeeded);
    let shut_out = (diagnosis.program).is_some_and(|program| program.takes_hold == Some(false));
    Ok(u8::from(!works || shut_out).into())
}

impl Diagnosis {
    /// Finds ROCm and the GPUs, or concludes that there is nothing to try.
    fn survey(&mut self, children: &Children) -> Result<(), Conclusion> {
        let no_rocm = |cause| (Verdict::NoRocm, format!("No ROCm: {cause}."));
        let no_gpu = |cause| (Verdict::NoGpu, format!("No AMD GPU: {cause}."));
        let broken = |cause| {
            (
                Verdict::NotWorking,
                format!("ROCm does not start: {cause}."),
            )
        };
        let libraries = children
            .ask::<Result<_, String>>(&["libraries"], None)
            .result;
        self.rocm = Some(libraries.map_err(broken)?.map_err(no_rocm)?);
        self.gpus = match children.ask::<Vec<Gpu>>(&["gpus"], None).result {
            Ok(gpus) if !gpus.is_empty() => gpus,
            Ok(_) => return Err(no_gpu(why_no_gpu("ROCr lists none".into()))),
            Err(cause) => return Err(no_gpu(why_no_gpu(cause))),
        };
        let numbering = children.ask::<Vec<usize>>(&["numbering"], None).result;
        let numbering = numbering.map_err(|cause| {
            let explanation = format!("HIP can use no GPU: {cause}.");
            (Verdict::NoGpu, explanation)
        })?;
        for gpu in &mut self.gpus {
            gpu.hip_device = numbering.iter().position(|&n| n == gpu.openmp_device);
        }
        Ok(())
    }

    fn try_calls(
        &mut self,
        children: &Children,
        shim: &Shim,
        wanted: Option<usize>,
    ) -> Result<(), Failure> {
        let (openmp_device, hip_device) = (self.gpus.iter())
            .filter(|gpu| wanted.is_none_or(|wanted| wanted == gpu.openmp_device))
            .find_map(|gpu| Some((gpu.openmp_device, gpu.hip_device?)))
            .ok_or_else(|| {
                let wanted = wanted.unwrap_or(0);
                Failure::own(match wanted < self.gpus.len() {
                    true => format!("HIP cannot see OpenMP device {wanted}"),
                    false => format!("there is no OpenMP device {wanted}"),
                })
            })?;
        self.tried_on_device = Some(openmp_device);
        let devices = [openmp_device, hip_device].map(|number| number.to_string());
        for probe in Probe::value_variants() {
            let value = probe.to_possible_value().unwrap_or_default();
            let task = ["probe", value.get_name(), &devices[0], &devices[1]];
            let without = Outcome::from(children.ask(&task, None));
            let with = Outcome::from(children.ask(&task, Some(shim)));
            let control = || children.ask(&[&task[..], &["--control"]].concat(), None);
            self.calls.push(Trial {
                name: value.get_name().into(),
                title: probe.title(),
                control: (!with.passed()).then(|| control().into()),
                without,
                with,
            });
        }
        Ok(())
    }

    fn conclude(&self) -> Conclusion {
        // What fails on HIP's own memory too says nothing about omphip.
        let fair: Vec<_> = (self.calls.iter())
            .filter(|trial| trial.control.as_ref().is_none_or(Outcome::passed))
            .collect();
        let total = fair.len();
        let without = fair.iter().filter(|trial| !trial.without.passed()).count();
        let with = fair.iter().filter(|trial| !trial.with.passed()).count();
        let (verdict, explanation) = match (total, without, with) {
            (0, ..) => (
                Verdict::NotWorking,
                "HIP does not work here: every call fails on hipMalloc memory too.".into(),
            ),
            (_, 0, 0) => (
                Verdict::NotNeeded,
                format!("This ROCm passes all {total} calls without omphip, and with it."),
            ),
            (_, _, 0) => (
                Verdict::Needed,
                format!(
                    "You need omphip, and it works: {without} of {total} calls fail without it, \
                     none with it."
                ),
            ),
            _ => (
                Verdict::NotWorking,
                format!(
                    "omphip does not work here: {with} of {total} calls fail with it. If nothing \
                     above explains that, report it with the output of `omphip doctor --json`."
                ),
            ),
        };
        (verdict, explanation)
    }
}

impl Outcome {
    const PASSED: &str = "ok";

    fn passed(&self) -> bool {
        self.result == Self::PASSED
    }
}

impl From<Answer<()>> for Outcome {
    fn from(Answer { result, messages }: Answer<()>) -> Self {
        let result = result.err().unwrap_or_else(|| Self::PASSED.into());
        Self { result, messages }
    }
}

fn why_no_gpu(rocr_says: String) -> String {
    let driver = OpenOptions::new().read(true).write(true).open("/dev/kfd");
    match (driver, std::env::var("ROCR_VISIBLE_DEVICES")) {
        (Err(error), _) if error.kind() == ErrorKind::NotFound => {
            "there is no /dev/kfd; on a cluster, run this on a GPU node".into()
        }
        (Err(error), _) if error.kind() == ErrorKind::PermissionDenied => {
            "you may not open /dev/kfd; ask for a GPU in your job, or join its group".into()
        }
        (_, Ok(visible)) => format!("{rocr_says}, with ROCR_VISIBLE_DEVICES={visible}"),
        _ => rocr_says,
    }
}
