"""Another release of Debian in a folder, with all that `make check` needs, to run commands in."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from . import cache, debian, host
from .errors import LabError, MissingPrerequisite

OLDEST, NEWEST = "bullseye", "trixie"

_LISTS = ("packages.txt", "tests/packages.txt")
_BESIDES = ("make", "git", "libelf1")
# The tests' D-Bus client, which is pure Python. The oldest suite's cannot pass descriptors.
_JEEPNEY = "/usr/lib/python3/dist-packages/jeepney"


def prefix(suite: str) -> list[str | Path]:
    """What runs a command there. It sees the checkout, the cache and /tmp, and has no network."""
    if suite == debian.SUITE:
        return []
    return ["unshare", "--mount", "--net", "sh", host.LAB / "enter-root.sh", _get(suite),
            host.CHECKOUT, cache.ROOT]


def build_folder(suite: str) -> str:
    return f"build/{suite}"


def check(suite: str, arguments: list[str]) -> None:
    """Build there, with warnings as errors, and run `make check`."""
    make = [*prefix(suite), "make", "-C", host.CHECKOUT, f"BUILD={build_folder(suite)}"]
    for targets in ([f"-j{os.cpu_count()}", "CPPFLAGS=-Werror", "all"], ["check", *arguments]):
        if subprocess.run([*make, *targets], env=host.environment()).returncode != 0:
            raise LabError(f"`make {' '.join(targets)}` has failed in Debian's {suite}")


def _get(suite: str) -> Path:
    if os.geteuid() != 0:
        raise MissingPrerequisite(f"entering a root of Debian's {suite} takes root")
    host.require("mmdebstrap", "mmdebstrap")

    # Of "new|old", the oldest suite has only the second.
    packages = [word.split("|")[-1 if suite == OLDEST else 0] for name in _LISTS
                for line in (host.CHECKOUT / name).read_text().splitlines()
                for word in line.partition("#")[0].split()]

    def build(folder: Path) -> None:
        with host.step(f"installing Debian's {suite} to build in (once; some minutes)"):
            host.run("mmdebstrap", "--mode=root", "--variant=apt", "--aptopt=Acquire::Retries 3",
                     "--dpkgopt=force-unsafe-io", "--include=" + ",".join([*packages, *_BESIDES]),
                     suite, folder / "root", *debian.sources(suite))
            if suite == OLDEST:
                shutil.copytree(_JEEPNEY, folder / f"root{_JEEPNEY}", dirs_exist_ok=True,
                                ignore=shutil.ignore_patterns("__pycache__"))

    return cache.entry(f"buildroot-{suite}", [*packages, *_BESIDES], build) / "root"
