"""Debian's packages, from wherever this machine's apt gets them."""

import os
import platform
import re
import tempfile
from pathlib import Path

from . import cache, host
from .errors import MissingPrerequisite

SUITE = "bookworm"


def require_host() -> None:
    # Programs that are compiled here run in the guests, against the guests' libraries.
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    if (release, platform.machine()) != (SUITE, "x86_64"):
        raise MissingPrerequisite("the lab needs Debian 12 on x86-64")


def sources() -> list[str]:
    """This machine's sources of Debian itself, as sources.list lines."""
    listing = host.run("apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main",
                       "Created-By: Packages", "Origin: Debian", "Component: main")
    suites = (SUITE, f"{SUITE}-updates", f"{SUITE}-security", "stable", "oldstable")
    lines = sorted({line for line in listing.splitlines() if line.split()[2] in suites})
    if not lines:
        raise MissingPrerequisite(f"apt has no package list for {SUITE}: run apt-get update")
    return lines


def dependency(package: str, pattern: str) -> str:
    """The name of the package's dependency that matches the pattern."""
    def ask_apt(folder: Path) -> None:
        (folder / "depends").write_text(host.run("apt-cache", "depends", f"?exact-name({package})"))

    # apt takes seconds to answer, and its answer changes only with its lists.
    lists = [f"{path.name} {path.stat().st_mtime}"
             for path in sorted(Path("/var/lib/apt/lists").glob("*_Packages*"))]
    answer = (cache.entry(f"apt-{package}", lists, ask_apt) / "depends").read_text()
    found = re.search(rf"Depends: ({pattern})$", answer, re.MULTILINE)
    if not found:
        raise MissingPrerequisite(f"apt does not know {package}: enable {SUITE}-security "
                                  "and run apt-get update")
    return found[1]


def unpack(packages: list[str], folder: Path) -> None:
    """Unpack the packages, without installing them or their dependencies."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        host.run("apt-get", "download", "-o", "Acquire::Retries=3", *packages, cwd=downloads)
        _extract(Path(downloads), folder)


def sysroot(architecture: str, packages: list[str]) -> Path:
    """A tree of another architecture's packages and their dependencies, to compile against."""
    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as state:
            _download_foreign(architecture, packages, Path(state))
            _extract(Path(state, "archives"), folder)
        # An absolute link would lead out of the tree.
        for link in [path for path in folder.rglob("*") if path.is_symlink()]:
            if (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(folder / target.relative_to("/"), link.parent))

    return cache.entry(f"sysroot-{architecture}", [SUITE, *packages], build)


def _download_foreign(architecture: str, packages: list[str], state: Path) -> None:
    """apt keeps its lists in `state` and takes nothing for installed: its own are not touched."""
    (state / "lists/partial").mkdir(parents=True)
    (state / "archives/partial").mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text("\n".join(sources()) + "\n")
    # The hooks of this machine's apt act on its own folders, whatever the options say.
    (state / "apt.conf").write_text(f"""
        #clear APT::Update::Post-Invoke; #clear APT::Update::Post-Invoke-Success;
        #clear APT::Architectures;
        APT {{ Architecture "{architecture}"; Architectures {{ "{architecture}"; }}; }};
        Acquire {{ Languages "none"; Retries "3"; }};
        Dir {{ State "{state}"; State::status "{state}/status"; Cache "{state}"; }};
        Dir::Etc {{ SourceList "{state}/sources.list"; SourceParts "/dev/null"; }};
    """)
    apt = ("apt-get", "--config-file", state / "apt.conf", "--yes")
    host.run(*apt, "update", "--error-on=any")
    host.run(*apt, "install", "--download-only", "--no-install-recommends", *packages)


def _extract(downloads: Path, folder: Path) -> None:
    for archive in downloads.glob("*.deb"):
        host.run("dpkg-deb", "--extract", archive, folder)
