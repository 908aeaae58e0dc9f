"""Built things, kept outside the checkout under the hash of what went into them."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .host import say

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "rdmad-lab"

_ENTRIES = ROOT / "built"
_UNUSED_SECONDS = 14 * 24 * 3600


@contextlib.contextmanager
def lock(path: Path, what: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for {what}, which process {path.read_text().strip()} holds")
            fcntl.flock(file, fcntl.LOCK_EX)
        file.truncate(0)
        print(os.getpid(), file=file, flush=True)
        yield


def entry(name: str, inputs: Sequence[str | Path], build: Callable[[Path], None]) -> Path:
    """Return the folder that build() fills, building it first unless it exists.

    A Path among the inputs stands for that file's contents.
    """
    digest = hashlib.sha256()
    for item in inputs:
        data = item.read_bytes() if isinstance(item, Path) else item.encode()
        digest.update(hashlib.sha256(data).digest())
    folder = _ENTRIES / f"{name}-{digest.hexdigest()[:12]}"

    if not folder.exists():
        with lock(ROOT / "locks" / name, f"the build of {name}"):
            if not folder.exists():
                _build_atomically(folder, build)
    os.utime(folder)
    return folder


def _build_atomically(folder: Path, build: Callable[[Path], None]) -> None:
    partial = folder.with_name(folder.name + ".partial")
    renew(partial)
    build(partial)
    partial.rename(folder)


def renew(folder: Path) -> None:
    """Make the folder exist and be empty."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def prune() -> None:
    """Drop what has not been used lately. Other worktrees may still want anything newer."""
    for folder in _ENTRIES.glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder)
