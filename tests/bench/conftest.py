"""The benchmarks' fixtures: those of the bus sandbox and the lab, and a table of figures."""

from typing import Any

import pytest

from bus import sandbox
from bus.conftest import _namespaces, box  # noqa: F401
from lab.conftest import _restored, lab, node1, node2  # noqa: F401

from .measure import RELEASE, Figures

_FIGURES = Figures()


@pytest.fixture(autouse=True)
def _without_sanitizers(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sandbox, "RDMAD", RELEASE / "bin/rdmad")


@pytest.fixture
def figures() -> Figures:
    return _FIGURES


def pytest_terminal_summary(terminalreporter: Any) -> None:
    terminalreporter.section("figures")
    for line in _FIGURES.lines:
        terminalreporter.line(line)
