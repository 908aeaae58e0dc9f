"""Running programs on this machine, and saying what is going on."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .errors import LabError, MissingPrerequisite

LAB = Path(__file__).resolve().parent
CHECKOUT = LAB.parent.parent

# An ordinary user's PATH lacks the folders of mke2fs and depmod.
_PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
_HEARTBEAT_SECONDS = 15


def say(message: str) -> None:
    sys.stderr.write(f"lab: {message}\n")
    sys.stderr.flush()


@contextlib.contextmanager
def step(what: str) -> Iterator[None]:
    """Announce slow work, show that it is still alive, and say how long it took."""
    start = time.monotonic()
    over = threading.Event()

    def heartbeat() -> None:
        while not over.wait(_HEARTBEAT_SECONDS):
            say(f"{what}: {time.monotonic() - start:.0f} s so far")

    say(what)
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        over.set()
    say(f"{what}: done in {time.monotonic() - start:.1f} s")


def require(program: str, package: str) -> None:
    if not shutil.which(program, path=_PATH):
        raise MissingPrerequisite(f"{program} is missing: install the package {package}")


def environment() -> dict[str, str]:
    # The job server of a make above us is out of reach: Python closes its descriptors.
    inherited = {name: value for name, value in os.environ.items()
                 if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    return inherited | {"PATH": _PATH, "LC_ALL": "C.UTF-8"}


def run(*command: str | Path, **options: Any) -> str:
    """Return a program's output. Its diagnostics are shown only if it fails."""
    words = [str(word) for word in command]
    result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            errors="replace", env=environment(), **options)
    if result.returncode != 0:
        raise LabError(f"{shlex.join(words)} exited with {result.returncode}\n"
                       + tail(result.stdout + result.stderr, 60))
    return result.stdout


def tail(text: str, lines: int) -> str:
    return "\n".join(text.splitlines()[-lines:])
