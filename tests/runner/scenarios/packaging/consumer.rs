//! A user's CMake project, `tests/packaging/consumer`, built in a temporary folder.

use std::path::{Path, PathBuf};

use omphip_tests::{Launch, Output, Result, Stack, product};
use tempfile::TempDir;

use super::installation::BUILD_TIMEOUT;

/// What each main job prints.
pub const SUM: &str = "sum 7000";

pub struct Consumer(TempDir);

impl Consumer {
    pub fn configure(
        stack: &'static Stack,
        languages: &str,
        options: &[String],
    ) -> Result<(Self, Output)> {
        stack.needs("cmake")?;
        let project = Self(TempDir::new()?);
        let output = Launch::tool(stack, "cmake")
            .arg("-S")
            .arg(product::root().join("tests/packaging/consumer"))
            .arg("-B")
            .arg(project.0.path())
            .arg(format!("-DLANGUAGES={languages}"))
            // The compiler checks would link offload programs, which is slow.
            .arg("-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY")
            // Not LDFLAGS: clang's library folder holds a libgomp that gfortran must not find.
            .args(["C", "CXX"].map(|language| {
                format!(
                    "-DCMAKE_{language}_STANDARD_LIBRARIES={}",
                    stack.setting("CLANG_LINK_FLAGS")
                )
            }))
            .arg("--no-warn-unused-cli")
            .args(options)
            .env("CC", stack.setting("CLANG"))
            .env("CXX", stack.setting("CLANGXX"))
            .env("FC", stack.setting("GFORTRAN"))
            .env("CFLAGS", clang_flags(stack))
            .env("CXXFLAGS", clang_flags(stack))
            .env("FFLAGS", stack.setting("GCC_OFFLOAD_FLAGS"))
            .run()?;
        Ok((project, output))
    }

    pub fn build(stack: &'static Stack, languages: &str, options: &[String]) -> Result<Self> {
        let (project, output) = Self::configure(stack, languages, options)?;
        output.success()?.stderr_lacks("Warning")?;
        Launch::tool(stack, "cmake")
            .arg("--build")
            .arg(project.0.path())
            .timeout(BUILD_TIMEOUT)
            .run()?
            .success()?;
        Ok(project)
    }

    pub fn install(&self, stack: &'static Stack, prefix: &Path) -> Result {
        Launch::tool(stack, "cmake")
            .arg("--install")
            .arg(self.0.path())
            .arg("--prefix")
            .arg(prefix)
            .run()?
            .success()?;
        Ok(())
    }

    pub fn path(&self, program: &str) -> PathBuf {
        self.0.path().join(program)
    }
}

fn clang_flags(stack: &'static Stack) -> String {
    format!(
        "{} {}",
        stack.setting("CLANG_OFFLOAD_FLAGS"),
        stack.setting("HIP_CFLAGS")
    )
}

/// The start of a command that compiles and links a C offload program.
pub fn clang_command(stack: &'static Stack) -> String {
    format!(
        "{} -O1 {} {}",
        stack.setting("CLANG"),
        clang_flags(stack),
        stack.setting("CLANG_LINK_FLAGS")
    )
}

/// Runs a program with only the simulator preloaded.
pub fn run_linked(stack: &'static Stack, program: &Path) -> Result<Output> {
    Launch::new(stack, program).without_shim().run()
}
