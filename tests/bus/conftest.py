from collections.abc import Iterator
from pathlib import Path

import pytest

from support import missing

from .sandbox import Sandbox, can_make_namespaces


@pytest.fixture(scope="session")
def _namespaces() -> None:
    if not can_make_namespaces():
        missing("root, to make namespaces and to call as a second user")


@pytest.fixture
def box(_namespaces: None, tmp_path: Path) -> Iterator[Sandbox]:
    """With the bus running, and the daemon not yet."""
    sandbox = Sandbox(tmp_path)
    yield sandbox
    if sandbox.log.exists():
        print(sandbox.log.read_text())
    sandbox.close()
