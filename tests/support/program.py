"""Running our programs."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import BUILD, ENVIRONMENT, RDMACTL, ROOT, SANITIZER_EXIT


@dataclass
class Result:
    out: str
    err: str
    status: int

    @property
    def json(self) -> Any:
        return json.loads(self.out)


def run(argv: Sequence[object], status: int | None = 0, stdin: str | None = None,
        timeout: float = 60) -> Result:
    """Run a program, which has to exit with `status`; with None, with any of its own."""
    __tracebackhide__ = True
    done = subprocess.run([str(word) for word in argv], input=stdin or "", capture_output=True,
                          text=True, errors="replace", timeout=timeout, env=ENVIRONMENT, cwd=ROOT)
    result = Result(done.stdout, done.stderr, done.returncode)
    assert 0 <= result.status != SANITIZER_EXIT, result.err
    assert status is None or result.status == status, f"{result.status}\n{result.out}{result.err}"
    return result


def rdmactl(*arguments: object, status: int | None = 0, stdin: str | None = None) -> Result:
    __tracebackhide__ = True
    return run([RDMACTL, *arguments], status, stdin)


def make(target: str, stage: Path, prefix: str = "/usr") -> None:
    """Install into a folder, or uninstall from it."""
    __tracebackhide__ = True
    run(["make", "-s", target, f"DESTDIR={stage}", f"PREFIX={prefix}", f"BUILD={BUILD}",
         "CFLAGS=-fsanitize=address,undefined"], timeout=600)
