"""Install conda-forge's glibc 2.28 (that of RHEL 8), and the libgcc built for it, into a folder."""

import asyncio
import os
import sys

import rattler


async def install(folder: str) -> None:
    packages = await rattler.solve(
        ["conda-forge"],
        ["sysroot_linux-64=2.28", "libgcc", "libgcc-devel_linux-64"],
        platforms=["linux-64", "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, folder, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
    # rattler's threads outlive the work, and sometimes abort an interpreter that is shutting down.
    os._exit(0)
