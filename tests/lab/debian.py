"""Debian's packages, from wherever this machine's apt gets them."""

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
        for archive in Path(downloads).glob("*.deb"):
            host.run("dpkg-deb", "--extract", archive, folder)
