//! The ways to get an installed tree, each into a temporary folder outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use omphip_tests::{Launch, Result, product};
use tempfile::TempDir;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The prefix that `make install` is told of. Nothing is ever there.
pub const CONFIGURED_PREFIX: &str = "/nowhere/omphip";
/// A guard against hangs for steps that compile Rust.
pub const BUILD_TIMEOUT: Duration = Duration::from_secs(1200);

pub struct Installation {
    pub prefix: PathBuf,
    _scratch: TempDir,
}

impl Installation {
    /// `make install` with `DESTDIR`, after which the tree is moved.
    pub fn staged_and_moved() -> Result<Self> {
        let scratch = TempDir::new()?;
        let stage = scratch.path().join("stage");
        // Other tests are running the built files, so cargo must not touch them.
        let arguments = [
            "--assume-old=build".into(),
            "install".into(),
            format!("DESTDIR={}", stage.display()),
            format!("PREFIX={CONFIGURED_PREFIX}"),
        ];
        make(product::root(), &target_directory()?, &arguments)?;
        let prefix = scratch.path().join("moved");
        fs::rename(
            stage.join(CONFIGURED_PREFIX.trim_start_matches('/')),
            &prefix,
        )?;
        Ok(Self {
            prefix,
            _scratch: scratch,
        })
    }

    /// `git clone` and `make install`, after which the clone and its build are removed.
    pub fn from_git() -> Result<Self> {
        let (scratch, work) = (TempDir::new()?, TempDir::new()?);
        let clone = work.path().join("clone");
        Launch::on_host("git")
            .args(["clone", "--quiet", &publish(work.path())?])
            .arg(&clone)
            .run()?
            .success()?;
        let prefix = scratch.path().join("a prefix");
        let arguments = ["install".into(), format!("PREFIX={}", prefix.display())];
        make(
            &clone,
            &seed_cargo_target(&work.path().join("target"))?,
            &arguments,
        )?;
        let moved = scratch.path().join("moved");
        fs::rename(prefix, &moved)?;
        Ok(Self {
            prefix: moved,
            _scratch: scratch,
        })
    }

    /// `make dist`, of which only the tarball is kept.
    pub fn from_tarball() -> Result<Self> {
        let (scratch, work) = (TempDir::new()?, TempDir::new()?);
        seed_cargo_target(&work.path().join("build"))?;
        let arguments = ["dist".into(), format!("DIST_DIR={}", work.path().display())];
        make(product::root(), &target_directory()?, &arguments)?;
        let name = format!("omphip-{VERSION}-x86_64-linux");
        let tarball = work.path().join(format!("{name}.tar.gz"));
        Launch::on_host("tar")
            .arg("-xzf")
            .arg(tarball)
            .arg("-C")
            .arg(scratch.path())
            .run()?
            .success()?;
        Ok(Self {
            prefix: scratch.path().join(name),
            _scratch: scratch,
        })
    }

    pub fn cmake_option(&self) -> String {
        format!("-DCMAKE_PREFIX_PATH={}", self.prefix.display())
    }

    pub fn check_contents(&self) -> Result {
        let modulefile = format!("share/modulefiles/omphip/{VERSION}.lua");
        for (file, text) in [
            ("include/omphip.h", "omphip_query_pointer"),
            ("include/omphip.hpp", "namespace omphip"),
            ("include/omphip.f90", "module omphip"),
            ("lib/cmake/omphip/omphip-config-version.cmake", VERSION),
            ("lib/pkgconfig/omphip.pc", VERSION),
            (&modulefile, VERSION),
            ("share/man/man1/omphip.1", "doctor"),
            ("share/bash-completion/completions/omphip", "doctor"),
            ("share/zsh/site-functions/_omphip", "doctor"),
            ("share/fish/vendor_completions.d/omphip.fish", "doctor"),
            ("share/doc/omphip/LICENSE-MIT", "Permission"),
        ] {
            let content = fs::read_to_string(self.prefix.join(file)).unwrap_or_default();
            assert!(
                content.contains(text),
                "{file} is missing, or lacks {text:?}"
            );
        }
        let dynamic = Launch::on_host("readelf")
            .arg("--dynamic")
            .arg(self.prefix.join("lib/libomphip.so"))
            .run()?;
        dynamic.success()?.stdout_has("[libomphip.so.0]")?;
        Launch::on_host(self.prefix.join("bin/omphip"))
            .arg("--version")
            .run()?
            .success()?
            .stdout_has(VERSION)?;
        Ok(())
    }
}

fn make(checkout: &Path, target: &Path, arguments: &[String]) -> Result {
    Launch::on_host("make")
        .args(arguments)
        .directory(checkout)
        .env("CARGO_TARGET_DIR", target)
        .env("MAKEFLAGS", "")
        .timeout(BUILD_TIMEOUT)
        .run()?
        .success()?;
    Ok(())
}

/// Cargo's target folder, once the product has been built in it.
pub fn target_directory() -> Result<PathBuf> {
    product::shim()?;
    Ok(product::cli()?
        .ancestors()
        .nth(2)
        .expect("the command is in TARGET/release")
        .to_owned())
}

/// Commits the working tree to a new repository in `folder`, and gives its URL.
pub fn publish(folder: &Path) -> Result<String> {
    let repository = folder.join("omphip.git");
    let script = "git init --quiet --bare \"$0\"; export GIT_DIR=\"$0\"; git symbolic-ref HEAD refs/heads/main
        git --work-tree=. add --all; git --work-tree=. -c user.name=test -c user.email= commit --quiet -m snapshot";
    Launch::on_host("sh")
        .args(["-ec", script])
        .arg(&repository)
        .directory(product::root())
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .run()?
        .success()?;
    Ok(format!("file://{}", repository.display()))
}

/// Makes a target folder that holds the compiled dependencies, to save time, but not the product.
pub fn seed_cargo_target(folder: &Path) -> Result<PathBuf> {
    let release = folder.join("release");
    fs::create_dir_all(&release)?;
    let script = "cp -a .fingerprint build deps \"$0\"; cd \"$0\"; rm -rf .fingerprint/omp* deps/libomp* deps/omp*";
    Launch::on_host("sh")
        .args(["-ec", script])
        .arg(&release)
        .directory(target_directory()?.join("release"))
        .run()?
        .success()?;
    Ok(folder.to_owned())
}
