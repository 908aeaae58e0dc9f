"""What the suites that need no VM share."""

import os
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD") or ROOT / "build") / "sanitized"
"""Where the programs are that were built with ASan and UBSan."""
RDMAD = BUILD / "bin/rdmad"
RDMACTL = BUILD / "bin/rdmactl"

# Apart from every status that the programs give by themselves.
SANITIZER_EXIT = 99
ENVIRONMENT = {**os.environ, "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}",
               "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1"}


def missing(prerequisite: str) -> NoReturn:
    """Skip the test, or in CI fail it."""
    if os.environ.get("CI"):
        pytest.fail(f"needs {prerequisite}", pytrace=False)
    pytest.skip(f"needs {prerequisite}")


def captures() -> Path:
    """The folder of data recorded on real hardware. It is other people's, and so is optional."""
    folder = Path(os.environ.get("RDMAD_CAPTURES") or ROOT.parent / "shared/captures")
    if not folder.is_dir():
        pytest.skip("no recorded hardware data; RDMAD_CAPTURES names its folder")
    return folder
