"""Which file is in force, and how an apply ends."""

from __future__ import annotations

import json
import signal

import pytest
from jeepney.wrappers import DBusErrorResponse

from lab.wait import wait_for

from .files import cluster
from .sandbox import Sandbox

# /proc/sys is read-only here, so this step fails, after those of the link.
FAILING = 'sysctl = ["net.ipv4.conf.eth0.arp_filter=1"];'


@pytest.fixture
def node(box: Sandbox) -> Sandbox:
    """With an MTU of 2000 in force."""
    box.add_link("eth0")
    box.start(cluster("mtu = 2000;"))
    box.rdmactl("wait")
    return box


def link(box: Sandbox) -> tuple[int, list[str]]:
    found = box.run("ip", "-j", "address", "show", "eth0").json[0]
    return found["mtu"], [each["local"] for each in found["addr_info"] if each["scope"] != "link"]


def apply(box: Sandbox, text: str | None, *options: str, status: int = 0) -> dict:
    box.configure(text)
    return box.rdmactl("apply", "--json", *options, status=status).json


def wait_for_mtu(box: Sandbox, mtu: int) -> None:
    wait_for(lambda: link(box)[0] == mtu, f"an MTU of {mtu}", 30)


def test_plan_shows_what_apply_then_does(node: Sandbox) -> None:
    node.configure(cluster("mtu = 4200;", address="192.0.2.[11-13]"))

    plan = node.rdmactl("plan", "--json", nobody=True).json
    assert [(step["kind"], step["target"], step["from"], step["to"]) for step in plan["steps"]] == [
        ("address", "eth0/192.0.2.1", "192.0.2.1/24", "none"),
        ("mtu", "eth0", "2000", "4200"),
        ("address", "eth0/192.0.2.11", "none", "192.0.2.11/24")]
    assert link(node) == (2000, ["192.0.2.1"])

    outcome = node.rdmactl("apply", "--json").json
    assert outcome["changed"] and outcome["steps"] == plan["steps"]
    assert link(node) == (4200, ["192.0.2.11"])
    assert node.rdmactl("apply").out == "Nothing to change.\nThe node is ready\n"


def test_removing_our_address_spares_a_later_one_in_its_subnet(node: Sandbox) -> None:
    node.run("ip", "address", "add", "192.0.2.99/24", "dev", "eth0")

    apply(node, "version = 1;")

    assert link(node) == (1500, ["192.0.2.99"])


def test_a_failed_step_undoes_the_rest_and_marks_the_file(node: Sandbox) -> None:
    outcome = apply(node, cluster("mtu = 4200;", FAILING, "192.0.2.[11-13]"), status=1)

    assert outcome["undone"] and not outcome["changed"] and "Read-only" in outcome["message"]
    assert link(node) == (2000, ["192.0.2.1"])
    assert node.get("Manager.State") == "degraded"

    node.forget_this_boot()
    node.start()
    assert node.call("Nodes.GetSelf")["endpoints"][0]["address"] == "192.0.2.1"
    assert "is not in force" in node.rdmactl("status", status=1).out

    assert apply(node, cluster("mtu = 4200;"))["state"] == "ready"


def test_at_boot_a_failed_step_holds_back_no_other(box: Sandbox) -> None:
    box.add_link("eth0")
    box.start(cluster("mtu = 4200;", FAILING))

    assert "Read-only" in box.rdmactl("wait").err
    assert link(box) == (4200, ["192.0.2.1"])

    box.rdmactl("apply", status=1)
    assert link(box)[0] == 4200 and "not in force" not in box.get("Manager.Reason")


def test_an_invalid_file_changes_nothing_and_degrades_until_mended(node: Sandbox) -> None:
    node.configure(cluster("mut = 4200;"))

    with pytest.raises(DBusErrorResponse, match='Error.InvalidConfig.*rdmad.conf:3: .*"mtu"'):
        node.call("Manager.Apply", "a{sv}", {})
    node.stop()
    node.start()
    assert node.get("Manager.State") == "degraded" and link(node)[0] == 2000

    assert apply(node, cluster("mtu = 2000;"))["state"] == "ready"


def test_an_invalid_first_file_fails_the_node(box: Sandbox) -> None:
    box.start("version = 2;")

    assert box.get("Manager.State") == "failed"
    assert "rdmad.conf:1: " in box.rdmactl("wait", "--timeout", "0", status=1).err


def test_a_restart_resumes_and_a_boot_reads_etc(node: Sandbox) -> None:
    node.configure(cluster("mtu = 4200;"))
    node.stop()
    node.set_hostname("node2")
    node.start()
    node.rdmactl("status")
    assert link(node) == (2000, ["192.0.2.1"])

    node.forget_this_boot()
    node.start()
    wait_for_mtu(node, 4200)


def test_only_an_explicit_apply_acts_on_a_missing_file(node: Sandbox) -> None:
    node.configure(None)
    with node.subscribe("JobFinished") as jobs:
        node.daemon.send_signal(signal.SIGHUP)
        jobs.receive(timeout=30)
    assert link(node) == (2000, ["192.0.2.1"])
    assert "earlier settings remain" in node.rdmactl("status", status=1).out

    node.rdmactl("apply")
    assert link(node) == (1500, [])
    node.rdmactl("status")


def test_an_apply_that_is_not_confirmed_is_undone(node: Sandbox) -> None:
    assert apply(node, cluster("mtu = 4200;"), "--confirm", "1")["steps"][0]["to"] == "4200"

    wait_for_mtu(node, 2000)
    assert "not confirmed within 1 s" in node.get("Manager.Reason")


def test_confirm_and_rollback(node: Sandbox) -> None:
    assert "no apply awaits" in node.rdmactl("confirm", status=1).err

    apply(node, cluster("mtu = 4200;"), "--confirm", "10m")
    assert "rdmactl confirm" in node.rdmactl("status").out
    with pytest.raises(DBusErrorResponse, match="Error.Busy"):
        node.call("Manager.Apply", "a{sv}", {})
    node.rdmactl("rollback")
    assert link(node)[0] == 2000

    node.rdmactl("apply", "--confirm", "600")
    node.rdmactl("confirm")
    node.stop(signal.SIGKILL)
    node.start()
    node.rdmactl("status")
    assert link(node)[0] == 4200

    assert node.rdmactl("rollback", "--json").json["state"] == "degraded"
    assert link(node)[0] == 2000
    node.forget_this_boot()
    node.start()
    assert "rolled back" in node.get("Manager.Reason") and link(node)[0] == 2000

    assert node.rdmactl("rollback", "--json").json["state"] == "ready"
    assert link(node)[0] == 4200


def test_a_rollback_that_was_cut_short_leaves_the_file_in_force(node: Sandbox) -> None:
    apply(node, cluster("mtu = 4200;"))
    node.stop(signal.SIGKILL)
    node.run("cp", "/var/lib/rdmad/previous", "/run/rdmad/trial")
    node.start()
    wait_for(lambda: not (node.root / "run/rdmad/trial").exists(), "the rollback to be undone")
    assert node.get("Manager.State") == "ready" and link(node)[0] == 4200


def test_a_daemon_that_dies_in_the_window_goes_back(node: Sandbox) -> None:
    apply(node, cluster("mtu = 4200;"), "--confirm", "600")

    node.stop(signal.SIGKILL)
    node.start()

    wait_for_mtu(node, 2000)
    assert node.get("Manager.State") == "degraded"


def test_the_default_route_needs_force_which_lasts_for_boots_but_not_drift(node: Sandbox) -> None:
    node.run("ip", "route", "add", "default", "via", "192.0.2.254")
    node.configure(cluster("mtu = 4200;"))

    with pytest.raises(DBusErrorResponse, match="Error.NeedsForce.*the default route on eth0"):
        node.call("Manager.Apply", "a{sv}", {})
    assert node.get("Manager.State") == "ready" and link(node)[0] == 2000
    node.rdmactl("apply", "--force")
    node.rdmactl("apply")

    node.run("ip", "link", "set", "eth0", "mtu", "1500")
    wait_for(lambda: "--force" in node.get("Manager.Reason"), "the drift to be reported")
    assert link(node)[0] == 1500

    node.forget_this_boot()
    node.start()
    wait_for_mtu(node, 4200)
    node.rdmactl("rollback")
    assert link(node)[0] == 2000


def test_a_ledger_that_cannot_be_read_is_kept(box: Sandbox) -> None:
    later = json.dumps({"version": 99, "entries": []})
    (box.root / "var/lib/rdmad/ledger.json").write_text(later)

    box.start(cluster())

    box.call("Nodes.GetSelf")
    assert (box.root / "var/lib/rdmad/ledger.json.unreadable").read_text() == later
    assert "needs a newer rdmad" in box.log.read_text()


def test_plan_warns_when_ids_would_move(node: Sandbox) -> None:
    node.configure(cluster("mtu = 2000;").replace("nodes = (", 'nodes = ( { name = "first"; },'))

    assert "4 ids would move, first that of node1 from 0 to 1" in node.rdmactl("plan").out


def test_verbs_say_when_the_daemon_is_not_running(box: Sandbox) -> None:
    box.configure(cluster())

    assert "rdmad is not running" in box.rdmactl("apply", status=1).err
    assert "rdmad is not running" in box.rdmactl("status", status=1).out
    assert box.rdmactl("nodes", "--format", "{name}", "--role", "login").out == "login\n"

    box.add_link("eth0")
    waiting = box.spawn("/run/bin/rdmactl", "wait")
    box.start()
    assert waiting.wait(30) == 0
