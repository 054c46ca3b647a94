from pathlib import Path

from spack.package import EnvironmentModifications, Executable, Prefix, Spec, depends_on, license, requires, version
from spack_repo.builtin.build_systems.generic import Package


class Omphip(Package):
    """Makes GPU memory that OpenMP offload owns into first-class HIP memory."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT OR Apache-2.0")

    version("main", branch="main")

    requires("platform=linux")

    # The library finds whichever ROCm the program loads, so it depends on none.
    depends_on("c", type="build")
    depends_on("gmake", type="build")
    depends_on("rust@1.90:", type="build")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        env.set("CARGO_HOME", str(Path(self.stage.path) / "cargo"))

    def install(self, spec: Spec, prefix: Prefix) -> None:
        Executable("make")("install", f"PREFIX={prefix}")

    def test_version(self) -> None:
        """the command starts"""
        Executable(self.prefix.bin.omphip)("--version")
