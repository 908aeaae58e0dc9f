"""rdmactl and librdmad when the daemon or the bus has stopped answering, or has gone."""

import contextlib
import json
import os
import signal
from collections.abc import Iterator

import pytest

from .files import cluster
from .sandbox import Sandbox
from .test_library import PIPES, SHELL, talking

# Far beyond each deadline here, and short of the 25 s that a call on the bus has by default.
BOUNDED = ("timeout", 15, "/run/bin/rdmactl")


@contextlib.contextmanager
def frozen(pid: int) -> Iterator[None]:
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.fixture
def daemon(box: Sandbox) -> int:
    """Its pid, on a node that is ready."""
    box.add_link("eth0")
    box.start(cluster())
    box.rdmactl("wait")
    assert box.daemon
    return box.daemon.pid


@pytest.mark.parametrize("options", ["--timeout 0", "--timeout 2", "--timeout 1 --peers"])
def test_wait_keeps_its_deadline_with_a_frozen_daemon(box: Sandbox, daemon: int,
                                                      options: str) -> None:
    with frozen(daemon):
        result = box.run(*BOUNDED, "wait", *options.split(), status=1)

    assert "timed out: rdmad does not answer" in result.err


def test_wait_keeps_its_deadline_with_a_frozen_bus(box: Sandbox, daemon: int) -> None:
    with frozen(int(box.root.parent.name)):
        assert "timed out" in box.run(*BOUNDED, "wait", "--timeout", 1, status=1).err
        assert "cannot be asked" in box.run(*BOUNDED, "doctor", "--unit", "absent", status=1).err


def test_what_only_looks_needs_no_answer(box: Sandbox, daemon: int) -> None:
    with frozen(daemon), talking(box.spawn(SHELL, **PIPES)) as library:
        assert box.run(*BOUNDED, "status", "--json").json["daemon"] is True
        for command in ("nodes", "plan", "devices", "snapshot", "doctor", "compare", "env",
                        "export hosts", "resolve node2", "ping --timeout 1"):
            assert box.run(*BOUNDED, *command.split(), status=None).status in (0, 1), command

        assert library("open") == 0
        assert library("find node2")["name"] == "node2"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_pid_that_is_reused_is_not_the_daemon(box: Sandbox, daemon: int,
                                                how: signal.Signals) -> None:
    box.stop(how)
    notes = box.root / "run/rdmad/notes.json"
    notes.write_text(json.dumps(json.loads(notes.read_text()) | {"pid": os.getpid()}))

    for nobody in (False, True):
        assert box.rdmactl("status", "--json", nobody=nobody).json["daemon"] is False
        assert "rdmad is not running" in box.rdmactl("status", nobody=nobody).out


def test_the_bus_knows_of_a_daemon_whose_socket_is_gone(box: Sandbox, daemon: int) -> None:
    (box.root / "run/rdmad/events").unlink()

    assert box.rdmactl("status", "--json", status=None).json["daemon"] is True
