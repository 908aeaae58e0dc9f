"""Debian's packages, from wherever this machine's apt gets them."""

import os
import platform
import re
import tempfile
from pathlib import Path

from . import cache, host
from .errors import MissingPrerequisite

SUITE = "bookworm"
"""This machine's."""

# The hooks of this machine's apt act on its own folders, whatever the options say.
_APT_CONF = """
    #clear APT::Update::Post-Invoke; #clear APT::Update::Post-Invoke-Success;
    #clear APT::Architectures;
    Acquire { Languages "none"; Retries "3"; };
"""


def require_host() -> None:
    # Programs that are compiled here run in the guests, against the guests' libraries.
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    if (release, platform.machine()) != (SUITE, "x86_64"):
        raise MissingPrerequisite("the lab needs Debian 12 on x86-64")


def sources(suite: str = SUITE) -> list[str]:
    """The sources of a suite, as sources.list lines, on this machine's mirror."""
    listing = host.run("apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main",
                       "Created-By: Packages", "Origin: Debian", "Component: main")
    suites = (SUITE, f"{SUITE}-updates", f"{SUITE}-security", "stable", "oldstable")
    lines = sorted({line for line in listing.splitlines() if line.split()[2] in suites})
    mirrors = [line.split()[1] for line in lines if "-" not in line.split()[2]]
    if not mirrors:
        raise MissingPrerequisite(f"apt has no package list for {SUITE}: run apt-get update")
    return lines if suite == SUITE else [f"deb {mirrors[0]} {suite} main"]


def dependencies(package: str, pattern: str, suite: str = SUITE) -> list[str]:
    """The names of the package's dependencies that match the pattern."""
    def ask_apt(folder: Path) -> None:
        (folder / "depends").write_text(
            host.run("apt-cache", *_options(suite), "depends", f"?exact-name({package})"))

    # apt takes seconds to answer, and its answer changes only with its lists.
    answer = (cache.entry(f"apt-{package}", [suite, *_lists()], ask_apt) / "depends").read_text()
    if not answer:
        raise MissingPrerequisite(f"apt does not know {package}: enable {SUITE}-security "
                                  "and run apt-get update")
    return re.findall(rf"Depends: ({pattern})$", answer, re.MULTILINE)


def unpack(packages: list[str], folder: Path, suite: str = SUITE) -> None:
    """Unpack the packages, without installing them or their dependencies."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        host.run("apt-get", *_options(suite), "download", "-o", "Acquire::Retries=3", *packages,
                 cwd=downloads)
        _extract(Path(downloads), folder)


def sysroot(architecture: str, packages: list[str]) -> Path:
    """A tree of another architecture's packages and their dependencies, to compile against."""
    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
            Path(downloads, "partial").mkdir()
            host.run("apt-get", *_options(SUITE, architecture), "--yes", "install",
                     "-o", f"Dir::Cache::archives={downloads}", "--download-only",
                     "--no-install-recommends", *packages)
            _extract(Path(downloads), folder)
        # An absolute link would lead out of the tree.
        for link in [path for path in folder.rglob("*") if path.is_symlink()]:
            if (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(folder / target.relative_to("/"), link.parent))

    return cache.entry(f"sysroot-{architecture}", [SUITE, *packages], build)


def _lists() -> list[str]:
    """Differs after each apt-get update that has brought something."""
    return [f"{path.name} {path.stat().st_mtime}"
            for path in sorted(Path("/var/lib/apt/lists").glob("*_Packages*"))]


def _options(suite: str, architecture: str = "amd64") -> list[str]:
    """Makes apt use lists of its own, and take nothing for installed, unless the host's will do."""
    def options(state: Path) -> list[str]:
        return [f"--config-file={state}/apt.conf", *(f"--option={option}" for option in (
            f"APT::Architecture={architecture}", f"APT::Architectures::={architecture}",
            f"Dir::State={state}", f"Dir::State::status={state}/status", f"Dir::Cache={state}",
            f"Dir::Etc::SourceList={state}/sources.list", "Dir::Etc::SourceParts=/dev/null"))]

    def update(state: Path) -> None:
        (state / "lists/partial").mkdir(parents=True)
        (state / "status").touch()
        (state / "apt.conf").write_text(_APT_CONF)
        (state / "sources.list").write_text("\n".join(sources(suite)) + "\n")
        host.run("apt-get", *options(state), "update", "--error-on=any")

    if (suite, architecture) == (SUITE, "amd64"):
        return []
    return options(cache.entry(f"lists-{suite}-{architecture}", _lists(), update))


def _extract(downloads: Path, folder: Path) -> None:
    for archive in downloads.glob("*.deb"):
        host.run("dpkg-deb", "--extract", archive, folder)
