"""Install packages from conda-forge, without their dependencies: FOLDER CACHE NAME=VERSION..."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(folder: str, cache: Path, specs: list[str]) -> None:
    gateway = rattler.Gateway(cache_dir=cache / "lists")
    packages = []
    for spec in specs:
        found = await gateway.query(["conda-forge"], ["linux-64"], [spec], recursive=False)
        builds = [record for records in found for record in records]
        if not builds:
            sys.exit(f"conda-forge has no {spec}")
        packages.append(max(builds, key=lambda record: (record.version, record.build_number)))
    await rattler.install(packages, folder, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
    # rattler's threads outlive the work, and sometimes abort an interpreter that is shutting down.
    os._exit(0)
