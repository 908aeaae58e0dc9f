"""The files under /run are written again when they are lost, and the node is degraded meanwhile."""

import socket
from pathlib import Path

import pytest

from lab.wait import wait_for

from . import test_apply
from .files import cluster
from .sandbox import Sandbox
from .test_apply import apply, link

node = test_apply.node


def run_file(box: Sandbox, name: str) -> Path:
    return next((box.root / "run/rdmad").glob(name), box.root / "run/rdmad" / name)


def is_written(box: Sandbox, name: str) -> bool:
    try:
        return run_file(box, name).stat().st_size > 1
    except FileNotFoundError:
        return False


def fill_run(box: Sandbox) -> None:
    box.run("sh", "-c", "mount -o remount,size=1m /run && ! cat /dev/zero >/run/ballast")


def wait_for_state(box: Sandbox, state: str) -> None:
    wait_for(lambda: box.get("Manager.State") == state, f"the node to be {state}", 10)
    wait_for(lambda: box.rdmactl("status", "--json", status=None).json["state"] == state,
             f"status to say {state}", 10)


@pytest.mark.parametrize("damage", ["rm", "truncate -s 1"])
def test_a_lost_file_is_written_again(node: Sandbox, damage: str) -> None:
    apply(node, cluster("mtu = 4200;"), "--confirm", "600")
    copies = {name: run_file(node, name).read_bytes() for name in ("current", "trial", "roster-*")}

    for name in (*copies, "table", "notes.json", "host.json", "ledger.json"):
        node.run(*damage.split(), f"/run/rdmad/{run_file(node, name).name}")
        wait_for(lambda: is_written(node, name), f"{name} to be written again", 5)

    assert {name: run_file(node, name).read_bytes() for name in copies} == copies
    node.rdmactl("status")


def test_after_all_were_lost_the_next_daemon_can_put_everything_back(node: Sandbox) -> None:
    node.run("sh", "-c", "rm /run/rdmad/*")
    wait_for(run_file(node, "events").exists, "the socket", 5)
    with socket.socket(socket.AF_UNIX) as events:
        events.connect(str(run_file(node, "events")))
        assert int(events.recv(100).split()[0]) > 0

    node.stop()
    node.start()
    apply(node, "version = 1;")

    assert link(node) == (1500, [])


def test_a_change_while_run_is_full(node: Sandbox) -> None:
    fill_run(node)
    node.run("ip", "link", "set", "eth0-peer", "down")
    wait_for(lambda: node.get("Manager.State") == "waiting", "the loss of carrier")
    node.run("ip", "link", "set", "eth0-peer", "up")

    wait_for_state(node, "degraded")
    assert "No space left" in node.get("Manager.Reason")

    node.run("rm", "/run/ballast")
    wait_for_state(node, "ready")
    assert all(is_written(node, name) for name in ("table", "notes.json", "host.json", "current"))


def test_files_that_are_lost_while_run_is_full(node: Sandbox) -> None:
    current = run_file(node, "current").read_bytes()
    fill_run(node)
    # Moved away, they keep their space.
    node.run("sh", "-c",
             "mkdir /run/away && cd /run/rdmad && mv table current notes.json /run/away")

    wait_for_state(node, "degraded")
    assert node.rdmactl("status", "--json", status=1).json["networks"][0]["state"] == "ready"

    node.run("rm", "/run/ballast")
    wait_for_state(node, "ready")
    assert is_written(node, "table") and run_file(node, "current").read_bytes() == current


def test_a_trial_is_undone_while_run_is_full(node: Sandbox) -> None:
    apply(node, cluster("mtu = 4200;"), "--confirm", "600")
    fill_run(node)

    node.rdmactl("rollback")

    assert link(node)[0] == 2000
    assert node.rdmactl("status", "--json", status=1).json["confirm"] is None
