"""Shows each cmocka test of test-*.c as a test of its own."""

import functools
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from support import BUILD, ENVIRONMENT, ROOT


@functools.cache
def _run(program: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BUILD / "tests/unit" / program], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", timeout=300,
                          env=ENVIRONMENT, cwd=ROOT)


class CmockaTest(pytest.Item):
    def runtest(self) -> None:
        done = _run(self.path.stem)
        # A leak fails the program and none of its tests, so then it fails them all.
        blameless = done.returncode == 0 or "[  FAILED  ]" in done.stdout
        if f"[       OK ] {self.name}\n" not in done.stdout or not blameless:
            pytest.fail(done.stdout, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CmockaFile(pytest.File):
    def collect(self) -> Iterator[CmockaTest]:
        for name in re.findall(r"^TEST\((\w+)\)", self.path.read_text(), re.MULTILINE):
            yield CmockaTest.from_parent(self, name=name)


def pytest_collect_file(file_path: Path, parent: Any) -> CmockaFile | None:
    return CmockaFile.from_parent(parent, path=file_path) if file_path.match("test-*.c") else None
