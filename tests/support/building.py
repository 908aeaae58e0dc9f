"""Building the product in the ways that its users do."""

import os
import shutil
import subprocess
from pathlib import Path

from . import BUILD, ROOT, missing

STRICT = "-g0 -Werror"
JOBS = f"-j{os.cpu_count()}"

# What the make above us was told is not meant for the one below.
_OUTER_MAKE = ("BUILD", "MAKEFLAGS", "MAKELEVEL", "MFLAGS")


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        missing(f"{program}, of the package {package}")


def output(*argv: object, cwd: Path = ROOT) -> str:
    """Run a tool, which has to succeed. Gives its output and its diagnostics."""
    __tracebackhide__ = True
    environment = {name: value for name, value in os.environ.items() if name not in _OUTER_MAKE}
    done = subprocess.run([str(word) for word in argv], cwd=cwd, env=environment, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, errors="replace", timeout=900)
    assert done.returncode == 0, done.stdout[-8000:]
    return done.stdout


def listed(path: str) -> list[str]:
    """The packages in a list for tests/install-packages."""
    return [word for line in (ROOT / path).read_text().splitlines()
            for word in line.partition("#")[0].split()]


def version() -> str:
    return output("make", "--silent", "--eval", "version: ; @echo $(VERSION)", "version").strip()


def debian_packages() -> dict[str, Path]:
    """What `make deb` builds with gcc's warnings as errors, by name. make builds them once."""
    require("dh", "debhelper")
    folder = BUILD.parent / "strict"
    # --assume-old: a test installs nothing on this machine.
    output("make", "deb", "--assume-old=deps-deb", f"BUILD={folder}", f"DEB_CFLAGS_APPEND={STRICT}")
    return {path.name.partition("_")[0]: path for path in sorted(folder.glob("deb/*.deb"))}
