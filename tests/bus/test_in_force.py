"""A file comes into force only on purpose, and status says how /etc stands."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator
from typing import Any

import pytest
from jeepney import MessageType
from jeepney.bus_messages import Monitoring

from lab.wait import wait_for

from . import test_apply
from .files import cluster
from .sandbox import Sandbox
from .test_apply import FAILING, apply, link, wait_for_mtu

node = test_apply.node

JUMBO = cluster("mtu = 4200;")
STATE = "/var/lib/rdmad"


def reboot(box: Sandbox) -> None:
    """The default route is not there yet when the daemon starts."""
    box.forget_this_boot()
    box.run("sh", "-c", "ip address flush eth0 && ip link set eth0 down mtu 1500")
    box.start()
    box.rdmactl("wait")


def restart(box: Sandbox) -> None:
    box.stop(signal.SIGKILL)
    box.start()


def name(box: Sandbox, text: str) -> None:
    (box.etc / "rdmad/node").write_text(text + "\n")


def outlook(box: Sandbox) -> Any:
    return box.rdmactl("status", "--json", status=None, nobody=True).json["etc"]


def screen(box: Sandbox) -> str:
    return box.rdmactl("status", status=None).out


def add_default_route(box: Sandbox) -> None:
    box.run("ip", "route", "add", "default", "via", "192.0.2.254")


def wait_for_address(box: Sandbox, address: str) -> None:
    wait_for(lambda: link(box)[1] == [address], f"the address {address}", 30)


@contextlib.contextmanager
def held_in_an_apply(box: Sandbox, *options: str) -> Iterator[None]:
    """As by a slow disk: the file that it writes its notes to is a pipe, with no reader yet."""
    pipe = box.root / "run/rdmad/.notes.json.new"
    os.mkfifo(pipe)
    box.configure(JUMBO)
    caller = box.spawn("/run/bin/rdmactl", "apply", *options)
    wait_for((box.root / "run/rdmad/trial").exists, "the apply to begin", 30)
    try:
        yield
    finally:
        pipe.read_bytes()
    assert caller.wait(30) == 0


def call_reload(box: Sandbox) -> subprocess.Popen[str]:
    """Returns once the call is on its way to the daemon."""
    with box.connect() as monitor:
        monitor.send_and_get_reply(Monitoring().BecomeMonitor(["member='Reload'"]))
        child = box.spawn("/run/bin/rdmactl", "reload", stderr=subprocess.PIPE, text=True)
        while monitor.receive(timeout=30).header.message_type != MessageType.method_call:
            pass
    return child


def stored(box: Sandbox) -> dict[str, bytes]:
    files = [*(box.root / STATE[1:]).iterdir(), box.root / "run/rdmad/current"]
    return {file.name: file.read_bytes() for file in files}


@pytest.mark.parametrize("end", ["timeout", "kill", "rollback"])
def test_a_new_name_is_undone_with_the_rest(node: Sandbox, end: str) -> None:
    name(node, "node2")
    assert outlook(node) == {"differs": True, "next_boot": "etc", "reason": None}

    node.rdmactl("apply", *{"timeout": ["--confirm", 1], "kill": ["--confirm", 600]}.get(end, []))
    if end != "timeout":
        assert link(node)[1] == ["192.0.2.2"]
        restart(node) if end == "kill" else node.rdmactl("rollback")
    wait_for(lambda: "not in force" in node.get("Manager.Reason"), "the name to be undone", 10)
    wait_for_address(node, "192.0.2.1")

    for start in (restart, reboot):
        start(node)
        assert node.call("Nodes.GetSelf")["name"] == "node1" and link(node)[1] == ["192.0.2.1"]
        assert outlook(node)["next_boot"] == "last-good"

    node.rdmactl("apply")
    reboot(node)
    assert link(node)[1] == ["192.0.2.2"]


def test_a_node_without_a_row_takes_a_late_name_but_not_an_unconfirmed_one(node: Sandbox) -> None:
    name(node, "node2")
    node.rdmactl("apply", "--confirm", 600)

    node.set_hostname("stranger")
    node.forget_this_boot()
    node.run("ip", "address", "flush", "eth0")
    node.start()
    wait_for(lambda: "The node is" in node.log.read_text().rsplit("Applying")[-1], "it to settle")
    node.add_link("wake0")
    assert node.rdmactl("status", "--json", status=1).json["node"] is None and link(node)[1] == []

    name(node, "node3")
    node.add_link("wake1")
    wait_for_address(node, "192.0.2.3")


def test_a_copy_of_the_disk_never_falls_back_to_the_name_of_its_original(node: Sandbox) -> None:
    name(node, "node1")
    apply(node, JUMBO)

    name(node, "node3")
    node.configure("not a configuration")
    reboot(node)
    assert link(node) == (4200, ["192.0.2.3"])

    node.rdmactl("rollback")
    assert link(node) == (2000, ["192.0.2.3"])


@pytest.mark.parametrize("by", ["apply", "reload"])
def test_a_file_refused_for_the_default_route_stays_out(node: Sandbox, by: str) -> None:
    add_default_route(node)
    node.configure(JUMBO)
    assert "default route" in node.rdmactl(by, status=1).err
    before = screen(node)

    for _ in range(2):
        reboot(node)
        assert link(node)[0] == 2000
    assert "/etc/rdmad differs" in before and "The next boot passes it over" in before
    assert "was refused" in node.get("Manager.Reason")

    node.rdmactl(by)
    reboot(node)
    assert link(node)[0] == 4200 and node.get("Manager.State") == "ready"


def test_a_file_that_was_never_tried_is_announced_and_taken_at_boot(node: Sandbox) -> None:
    node.configure(JUMBO)

    assert "/etc/rdmad differs" in screen(node) and "The next boot takes it" in screen(node)
    assert outlook(node) == {"differs": True, "next_boot": "etc", "reason": None}

    reboot(node)
    assert link(node)[0] == 4200 and "/etc" not in screen(node)
    assert outlook(node) == {"differs": False, "next_boot": "etc", "reason": None}


def test_status_sees_each_kind_of_difference(node: Sandbox) -> None:
    rows = node.etc / "rdmad/nodes.csv"
    rows.write_text("name,net\nnode1,192.0.2.1\n")
    text = cluster().split("nodes =")[0] + 'nodes_file = "nodes.csv";'
    apply(node, text, "--confirm", "600")
    assert [outlook(node)[key] for key in ("differs", "next_boot")] == [False, "last-good"]
    assert "the next boot goes back" in screen(node)
    node.rdmactl("confirm")
    assert not outlook(node)["differs"]

    rows.write_text("name,net\nnode1,192.0.2.7\n")
    assert outlook(node)["differs"]

    node.configure(text + "mut = 1;")
    assert outlook(node)["next_boot"] == "last-good" and '"mut"' in outlook(node)["reason"]

    (node.etc / "rdmad/rdmad.conf").chmod(0o600)
    assert outlook(node) is None

    node.configure(None)
    assert outlook(node) == {"differs": True, "next_boot": "etc", "reason": None}


def test_an_unconfirmed_file_stays_out_after_a_rollback(node: Sandbox) -> None:
    apply(node, cluster("mtu = 3000;"))
    apply(node, JUMBO, "--confirm", "1")
    wait_for(lambda: "not confirmed" in node.get("Manager.Reason"), "the timeout")
    wait_for(lambda: not (node.root / "run/rdmad/trial").exists(), "the end of the undoing")
    node.rdmactl("rollback")

    reboot(node)
    assert link(node)[0] == 2000

    node.configure(cluster("mtu = 3000;"))
    reboot(node)
    assert link(node)[0] == 2000 and "rolled back" in node.get("Manager.Reason")


def test_a_failed_file_stays_out_whatever_is_tried_after_it(node: Sandbox) -> None:
    failing = cluster("mtu = 4200;", FAILING)
    apply(node, failing, status=1)
    apply(node, cluster("mtu = 3000;"))

    node.configure(failing)
    reboot(node)

    assert link(node)[0] == 3000


@pytest.mark.parametrize("damage", ["truncate -s 9", "rm"])
def test_a_restart_never_reads_etc_even_without_its_copy(node: Sandbox, damage: str) -> None:
    node.configure(JUMBO)
    node.stop()
    node.run(*damage.split(), "/run/rdmad/current")

    node.start()

    node.rdmactl("wait")
    assert link(node)[0] == 2000 and outlook(node)["differs"]


def test_a_restart_among_links_that_come_and_go_keeps_the_file(node: Sandbox) -> None:
    node.run("sh", "-c", "seq 1000 | sed 's/.*/link add a& type veth peer name b&/' | ip -batch -")
    node.configure(JUMBO)
    churn = node.spawn("sh", "-c", "yes 'link add c type veth peer name d\nlink del c\n"
                                   "link add type veth' | head -n 3000 | exec ip -batch -")

    for _ in range(3):
        node.stop()
        node.start()
        assert "differs" in node.rdmactl("status").out and link(node)[0] == 2000

    assert churn.poll() is None
    node.rdmactl("apply")
    assert link(node)[0] == 4200


def test_a_hang_up_during_a_job_is_not_lost(node: Sandbox) -> None:
    with held_in_an_apply(node):
        node.configure(cluster("mtu = 3000;"))
        node.daemon.send_signal(signal.SIGHUP)

    wait_for_mtu(node, 3000)


def test_reloads_wait_for_their_turn_and_return_with_the_last_edit(node: Sandbox) -> None:
    callers = []
    with held_in_an_apply(node):
        for mtu in (2500, 3000):
            node.configure(cluster(f"mtu = {mtu};"))
            callers.append(call_reload(node))

    assert [(caller.wait(30), link(node)[0]) for caller in callers] == [(0, 3000)] * 2


def test_a_reload_does_not_outwait_a_confirmation(node: Sandbox) -> None:
    with held_in_an_apply(node, "--confirm", "600"):
        caller = call_reload(node)

    assert "awaits rdmactl confirm" in caller.communicate(timeout=30)[1] and caller.returncode == 1
    node.rdmactl("rollback")
    node.rdmactl("apply", "--dry-run")
    assert link(node)[0] == 2000


def test_reload_fails_for_a_file_that_does_not_come_into_force(node: Sandbox) -> None:
    for text, cause in ((cluster("mut = 1;"), '"mut"'), (cluster(rest=FAILING), "Read-only")):
        node.configure(text)
        assert cause in node.rdmactl("reload", status=1).err

    apply(node, JUMBO, "--confirm", "600")
    assert "awaits rdmactl confirm" in node.rdmactl("reload", status=1).err
    node.rdmactl("confirm")

    node.configure(None)
    node.rdmactl("reload")
    assert link(node) == (4200, ["192.0.2.1"])


def test_a_dry_run_exits_as_apply_would_and_changes_nothing(node: Sandbox) -> None:
    add_default_route(node)
    before = stored(node)

    for text, options, status, words in (
            (cluster("mtu = 2000;"), [], 0, "Nothing to change"),
            (cluster("mut = 1;"), [], 1, '"mut"'),
            (JUMBO, ["--force", "--confirm", "5"], 0, "4200"),
            (JUMBO, ["--confirm", "0"], 2, "at least one second"),
            (JUMBO, [], 1, "default route")):
        node.configure(text)
        result = node.rdmactl("apply", "--dry-run", *options, status=status)
        assert words in result.out + result.err
        assert (stored(node), link(node)[0], node.get("Manager.State")) == (before, 2000, "ready")

    plan = node.rdmactl("plan", "--json").json
    assert node.rdmactl("apply", "--dry-run", "--force", "--json").json == {
        **plan, "ok": True, "dry_run": True}
    assert "only root" in node.rdmactl("apply", "--dry-run", nobody=True, status=1).err

    node.rdmactl("apply", "--force", "--confirm", "600")
    assert "awaits" in node.rdmactl("apply", "--dry-run", status=1).err
    node.stop()
    assert "not running" in node.rdmactl("apply", "--dry-run", status=1).err


def test_a_dry_run_knows_of_a_disk_that_takes_nothing(node: Sandbox) -> None:
    node.configure(JUMBO)
    node.run("mount", "-o", "remount,ro", "/var/lib")

    assert node.rdmactl("apply", "--dry-run", status=1).err == node.rdmactl("apply", status=1).err


def test_completion_offers_the_dry_run(box: Sandbox) -> None:
    assert "--dry-run" in box.rdmactl("--complete", "apply", "--d").out
