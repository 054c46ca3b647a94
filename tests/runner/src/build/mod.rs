//! Builds a program or a shared library inside a stack, one cached step for each file.

mod cache;
mod includes;
mod toolchain;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::directives::{Resolved, Source};
use crate::point::Point;
use crate::{Compiler, Launch, Result, Stack, Stop, product};
pub(crate) use toolchain::Language;
use toolchain::{OpenMp, Toolchain};

const STEP_TIMEOUT: Duration = Duration::from_secs(900);

/// The harness's sources that use OpenMP.
const OFFLOADING_HARNESS: [&str; 3] = ["regions.c", "buffer.c", "exercise.c"];

/// What to build. The source's own directives apply first.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Build {
    main: PathBuf,
    compiler: Option<Compiler>,
    sources: Vec<PathBuf>,
    flags: Vec<String>,
    link: Vec<String>,
    shared: bool,
}

struct Object {
    path: PathBuf,
    /// The harness's sources that belong to the headers it includes.
    harness: BTreeSet<PathBuf>,
}

impl Build {
    /// Paths are relative to the checkout, or absolute.
    pub fn new(source: impl AsRef<Path>) -> Self {
        Self {
            main: source.as_ref().to_owned(),
            ..Self::default()
        }
    }

    /// By default clang, and GCC for Fortran.
    pub fn compiler(self, compiler: Compiler) -> Self {
        Self {
            compiler: Some(compiler),
            ..self
        }
    }

    /// One more source, compiled before the main one.
    pub fn source(mut self, source: impl AsRef<Path>) -> Self {
        self.sources.push(source.as_ref().to_owned());
        self
    }

    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Flags for the link. They go ahead of HIP's library.
    pub fn link(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.link.extend(flags.into_iter().map(Into::into));
        self
    }

    /// A shared library instead of a program.
    pub fn shared(self) -> Self {
        Self {
            shared: true,
            ..self
        }
    }

    /// Builds it, unless the cache has it, and gives its path.
    pub fn on(&self, stack: &'static Stack) -> Result<PathBuf> {
        let sources = Source::read(&self.main)?
            .directives
            .paths_everywhere("source");
        let all = sources.iter().chain(&self.sources).chain([&self.main]);
        let compiler = self.compiler.unwrap_or_else(|| default_compiler(all));
        self.at(&Point {
            compiler,
            ..Point::on(stack)
        })
    }

    pub(crate) fn at(&self, point: &Point) -> Result<PathBuf> {
        let source = Source::read(&self.main)?;
        let directives = source.directives.at(point);
        let tools = Toolchain {
            stack: point.stack,
            compiler: point.compiler,
            openmp: openmp(&directives)?,
        };
        let shared = self.shared || directives.last("shared").is_some();

        let mut sources = [
            directives.all_paths("source"),
            self.sources.clone(),
            directives.all_paths("part"),
        ]
        .concat();
        sources.extend(Language::of(&self.main).map(|_| self.main.clone()));
        let flags = [directives.all_words("flags"), self.flags.clone()].concat();
        let objects = compile_all(tools, &sources, &flags, shared)?;

        let languages: BTreeSet<_> = sources
            .iter()
            .filter_map(|source| Language::of(source))
            .collect();
        let leading = *languages
            .last()
            .ok_or_else(|| Stop::failed(format!("{} names no source", self.main.display())))?;
        let mut words = tools.link(leading)?;
        words.extend(shared.then(|| "-shared".to_owned()));
        words.extend(objects.iter().map(|object| text(object)));
        words.extend(self.libraries(&directives, point)?);
        if leading == Language::Fortran
            && (languages.contains(&Language::Cxx) || languages.contains(&Language::Hip))
        {
            words.push("-lstdc++".into());
        }

        let stem = stem(&self.main);
        step(
            point.stack,
            &if shared {
                format!("lib{stem}.so")
            } else {
                stem
            },
            &words,
            (),
            None,
        )
    }

    fn libraries(&self, directives: &Resolved, point: &Point) -> Result<Vec<String>> {
        let mut words = Vec::new();
        if directives.choice("shim", &["preload", "link"])? == "link" && point.shim {
            let shim = product::shim()?;
            let folder = text(shim.parent().unwrap_or(&shim));
            words.extend([format!("-L{folder}"), format!("-Wl,-rpath,{folder}")]);
            words.push("-Wl,--push-state,--no-as-needed,-lomphip,--pop-state".into());
        }
        for library in directives.all_paths("link-library") {
            words.push(text(&Self::new(library).shared().at(point)?));
        }
        words.extend(directives.all_words("link"));
        words.extend_from_slice(&self.link);
        if directives.choice("hip", &["link", "none"])? == "link" {
            words.extend(directives.words_of("${HIP_LIBS}"));
        }
        words.extend(["-ldl", "-lm"].map(String::from));
        Ok(words)
    }
}

pub(crate) fn default_compiler<'a>(mut sources: impl Iterator<Item = &'a PathBuf>) -> Compiler {
    if sources.any(|source| Language::of(source) == Some(Language::Fortran)) {
        Compiler::Gcc
    } else {
        Compiler::Clang
    }
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn openmp(directives: &Resolved) -> Result<OpenMp> {
    Ok(
        match directives.choice("openmp", &["offload", "openacc", "host", "none"])? {
            "offload" => OpenMp::Offload,
            "openacc" => OpenMp::OpenAcc,
            "host" => OpenMp::Host,
            _ => OpenMp::None,
        },
    )
}

/// The objects of the sources, and of the parts of the harness that they use.
fn compile_all(
    tools: Toolchain,
    sources: &[PathBuf],
    flags: &[String],
    shared: bool,
) -> Result<Vec<PathBuf>> {
    let (mut objects, mut harness, mut modules) = (Vec::new(), BTreeSet::new(), Vec::new());
    for source in sources {
        let is_fortran = Language::of(source) == Some(Language::Fortran);
        let object = compile(
            tools,
            source,
            &[flags, if is_fortran { &modules } else { &[] }].concat(),
        )?;
        if is_fortran {
            modules.extend(
                object
                    .path
                    .parent()
                    .map(|folder| format!("-I{}", folder.display())),
            );
        }
        harness.extend(object.harness);
        objects.push(object.path);
    }
    if !harness.is_empty() && !shared {
        harness.insert(Path::new(includes::HARNESS).join("main.c"));
    }
    for source in harness {
        let offloads = OFFLOADING_HARNESS.iter().any(|name| source.ends_with(name));
        let openmp = if offloads {
            OpenMp::Offload
        } else {
            OpenMp::None
        };
        objects.push(compile(Toolchain { openmp, ..tools }, &source, &[])?.path);
    }
    Ok(objects)
}

fn compile(tools: Toolchain, source: &Path, flags: &[String]) -> Result<Object> {
    let language = Language::of(source)
        .ok_or_else(|| Stop::failed(format!("{} is in no known language", source.display())))?;
    let mut words = tools.compile(language)?;
    words.extend(includes::FOLDERS.map(|folder| format!("-I{folder}")));
    words.extend_from_slice(flags);
    words.push(text(source));

    let folders: Vec<_> = words
        .iter()
        .filter_map(|word| word.strip_prefix("-I"))
        .map(PathBuf::from)
        .collect();
    let files = includes::closure(source, &folders)?;
    let module_option = (language == Language::Fortran).then(|| tools.module_option());
    let path = step(
        tools.stack,
        &format!("{}.o", stem(source)),
        &words,
        &files,
        module_option,
    )?;

    let beside_headers = files
        .keys()
        .filter(|file| file.starts_with(includes::HARNESS))
        .map(|file| file.with_extension("c"));
    Ok(Object {
        path,
        harness: beside_headers
            .filter(|file| product::root().join(file).exists())
            .collect(),
    })
}

/// Runs a compiler that writes the file `name` into a cache entry, and gives that file.
fn step(
    stack: &'static Stack,
    name: &str,
    words: &[String],
    inputs: impl std::hash::Hash,
    module_option: Option<&str>,
) -> Result<PathBuf> {
    let folder = cache::entry(stack, name, (words, inputs), |folder| {
        let mut launch = Launch::tool(stack, &words[0])
            .args(&words[1..])
            .timeout(STEP_TIMEOUT);
        if let Some(option) = module_option {
            launch = launch.arg(option).arg(folder);
        }
        Ok(launch
            .arg("-o")
            .arg(folder.join(name))
            .run_uncharged()?
            .success()?
            .cpu)
    })?;
    Ok(folder.join(name))
}
