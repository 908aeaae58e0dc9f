"""Verbs, flags, JSON keys, exit codes, finding ids, D-Bus members and symbols are only added to."""

import pytest

from bus.sandbox import Sandbox
from support import BUILD
from support.program import run

from . import LAB, RECORDED
from .interface import SURVEYS


@pytest.mark.parametrize("name", SURVEYS)
def test_nothing_of_the_interface_has_gone(box: Sandbox, name: str) -> None:
    promised = (RECORDED / f"interface-{name}.txt").read_text().splitlines()

    assert sorted({*promised} - SURVEYS[name](box)) == []


@pytest.mark.parametrize("program", ["client", "rebuilt-client"])
def test_an_application_reads_the_table_as_it_did(program: str) -> None:
    """The first is built with the release's header, and the second with today's."""
    printed = run([BUILD / "tests/release" / program, LAB / "run/rdmad"]).out

    assert printed == (LAB / "client.txt").read_text()


def test_probe_messages_are_written_and_read_as_they_were() -> None:
    program = BUILD / "tests/release/messages"
    recorded = (RECORDED / "probe-messages.txt").read_text()
    messages = recorded.partition("\n")[2]

    assert run([program, "write"]).out == recorded
    assert run([program, "read"], stdin=messages).out == messages
