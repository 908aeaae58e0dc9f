"""Shows each cmocka test of test-*.c as a test of its own."""

import functools
import re
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ENVIRONMENT, ROOT

CASES = [(path.stem, name) for path in sorted(Path(__file__).parent.rglob("test-*.c"))
         for name in re.findall(r"(?m)^TEST\((\w+)\)", path.read_text())]


@functools.cache
def _run(program: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BUILD / "tests/unit" / program], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", timeout=300,
                          env=ENVIRONMENT, cwd=ROOT)


@pytest.mark.parametrize("program, name", CASES)
def test_cmocka(program: str, name: str) -> None:
    done = _run(program)
    # A leak fails the program and none of its tests, so then it fails them all.
    blameless = done.returncode == 0 or "[  FAILED  ]" in done.stdout
    if f"[       OK ] {name}\n" not in done.stdout or not blameless:
        pytest.fail(done.stdout, pytrace=False)
