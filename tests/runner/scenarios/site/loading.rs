//! Programs and tools that use the loader in ways which a preloaded library can break.

use std::path::{Path, PathBuf};

use omphip_tests::{Launch, Result};
use tempfile::TempDir;

const PROGRAMS: &str = "tests/programs/site/loading";

/// Where the programs are built, and for which C library.
pub struct Host {
    folder: TempDir,
    shim: PathBuf,
    /// The root of an older glibc, and the folder of its libgcc. Without them it is the machine's.
    old: Option<(PathBuf, PathBuf)>,
}

type Trial = fn(&Host) -> Result;

/// These need nothing but the C library, so they run on the oldest one too.
pub const ON_ANY_GLIBC: [(&str, Trial); 6] = [
    ("a_resolver_calls_dlsym", |host| {
        host.with_library("resolver.c")
    }),
    ("a_library_has_its_own_onload", |host| {
        host.with_library("same_names.c")
    }),
    ("another_tool_wraps_dlsym", |host| {
        host.beside_tool("-DWRAPS_DLSYM")
    }),
    ("another_tool_wraps_dlvsym", |host| {
        host.beside_tool("-DWRAPS_DLVSYM")
    }),
    ("forked_children_load_and_unload", |host| {
        host.compare(&host.reloads(&[])?.arg("fork"), &[])
    }),
    ("gprof", |host| host.compare(&host.reloads(&["-pg"])?, &[])),
];

pub const WITH_TOOLS: [(&str, Trial); 3] = [
    ("valgrind", |host| {
        let program = host.compile("exports.c", "program", &["-rdynamic"])?;
        host.compare(&Launch::on_host("valgrind").arg("-q").arg(program), &[])
    }),
    ("heap_profiler", |host| {
        let launch = host
            .reloads(&[])?
            .env("HEAPPROFILE", host.folder.path().join("heap"));
        host.compare(&launch, &["libtcmalloc.so.4".as_ref()])
    }),
    ("thread_sanitizer", |host| {
        let launch = host.reloads(&["-fsanitize=thread"])?;
        host.compare(&launch.launcher(["setarch", "--addr-no-randomize"]), &[])
    }),
];

impl Host {
    pub fn new(shim: PathBuf, old: Option<(PathBuf, PathBuf)>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { folder, shim, old })
    }

    fn compile(&self, source: &str, name: &str, flags: &[&str]) -> Result<PathBuf> {
        let result = self.folder.path().join(name);
        let mut compiler = Launch::on_host("cc").args(["-g", "-Wall", "-Wextra", "-Werror"]);
        if let Some((root, libgcc)) = &self.old {
            let (root, libgcc) = (root.display(), libgcc.display());
            compiler = compiler.args([
                format!("--sysroot={root}"),
                format!("-B{root}/usr/lib64"),
                format!("-Wl,--dynamic-linker={root}/lib64/ld-2.28.so"),
                format!("-Wl,--disable-new-dtags,-rpath,{root}/lib64:{libgcc}"),
            ]);
        }
        let compiler = compiler.arg(format!("{PROGRAMS}/{source}")).args(flags);
        compiler
            .args(["-pthread", "-ldl", "-o"])
            .arg(&result)
            .run()?
            .success()?;
        Ok(result)
    }

    fn library(&self, source: &str, role: &str) -> Result<PathBuf> {
        self.compile(
            source,
            "libown.so",
            &[role, "-shared", "-fPIC", "-Wl,-z,now"],
        )
    }

    fn program(&self, source: &str, flags: &[&str]) -> Result<Launch> {
        let program = self.compile(source, "program", flags)?;
        Ok(Launch::on_host(program).directory(self.folder.path()))
    }

    fn with_library(&self, source: &str) -> Result {
        let library = self.library(source, "-DLIBRARY")?;
        self.compare(&self.program(source, &[&library.to_string_lossy()])?, &[])
    }

    fn beside_tool(&self, role: &str) -> Result {
        let tool = self.library("look_up_tool.c", role)?;
        self.compare(&self.program("look_up_tool.c", &[])?, &[&tool])
    }

    fn reloads(&self, flags: &[&str]) -> Result<Launch> {
        Ok(self
            .program("reloads.c", flags)?
            .arg(self.library("reloads.c", "-DLIBRARY")?))
    }

    /// With the shim before the other preloads, and after them, the program does as it does without.
    fn compare(&self, launch: &Launch, others: &[&Path]) -> Result {
        let preloading = |libraries: &[&Path]| {
            let launch = libraries.iter().fold(launch.clone(), Launch::preload_after);
            let output = launch.run()?;
            output
                .success()?
                .shim_is_silent()?
                .stdout_has("done 2")
                .map(|it| it.stdout.clone())
        };
        let (control, shim) = (preloading(others)?, &[&*self.shim][..]);
        for order in [[shim, others], [others, shim]]
            .iter()
            .take(1 + others.len())
        {
            assert_eq!(preloading(&order.concat())?, control);
        }
        Ok(())
    }
}
