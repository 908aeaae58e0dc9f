"""The harness itself: every other test relies on what these show."""

import re
import signal
import time

import pytest

from .agent import CommandFailed
from .cluster import Cluster
from .errors import Timeout
from .node import Node, reboot_all
from .wait import wait_for


def connect(node1: Node, node2: Node, nic: str) -> None:
    for number, node in enumerate((node1, node2), 1):
        node.run(f"ip address add 192.0.2.{number}/24 dev {nic} && ip link set {nic} mtu 9000 up")


def wait_for_carrier(node: Node, nic: str, carrier: int) -> None:
    node.wait_until(f"grep -x {carrier} /sys/class/net/{nic}/carrier")


@pytest.mark.parametrize("visit", ["first", "second"])
def test_restore_undoes_the_previous_test(node1: Node, visit: str) -> None:
    assert node1.run("test -e /etc/mark || pgrep -x sleep", check=False).status == 1
    assert node1.read("/sys/class/net/eth0/operstate") == "down\n"
    assert abs(float(node1.run("date +%s.%N").out) - time.time()) < 5
    node1.run("ip link set eth0 up")
    wait_for_carrier(node1, "eth0", 1)

    node1.write("/etc/mark", visit)
    node1.run("sync")
    node1.start("sleep 1000")
    node1.pull_cable("eth0")


def test_no_time_passes_between_a_snapshot_and_its_restore(node1: Node, lab: Cluster) -> None:
    def uptime() -> float:
        return float(node1.read("/proc/uptime").split()[0])

    node1.run("sleep 2")
    before = uptime()
    lab.restore(["node1"])
    assert uptime() < before


def test_commands(node1: Node) -> None:
    result = node1.run("cat; id -un >&2; exit 3", check=False, user="tester", stdin="in")
    assert (result.out, result.err, result.status) == ("in", "tester\n", 3)
    with pytest.raises(CommandFailed):
        node1.run("false")
    with pytest.raises(Timeout):
        node1.run("sleep 1000", timeout=0.2)

    text = "".join(f"line {number}\n" for number in range(30000))
    node1.write("/tmp/new folder/file", text)
    assert node1.read("/tmp/new folder/file") == text

    job = node1.start("echo started; sleep 1000")
    wait_for(lambda: job.output() == "started\n", "the job's output")
    assert job.running()
    job.kill(signal.SIGTERM)
    assert job.wait(check=False).status == 128 + signal.SIGTERM


def test_a_node_starts_bare_with_no_route_out(node1: Node) -> None:
    links = {link["ifname"]: link for link in node1.json("ip -json address")}
    assert sorted(links) == ["eth0", "eth1", "eth2", "eth3", "lo"]
    del links["lo"]
    for name, link in links.items():
        assert (link["address"], link["addr_info"]) == (node1.mac(name), [])
        assert "UP" not in link["flags"]
    assert node1.run("ip -4 route; ip -6 route show default").out == ""

    assert re.match(r".*\+deb13" if node1.kernel == "backports" else re.escape(node1.kernel + "."),
                    node1.run("uname -r").out)
    assert node1.read("/sys/devices/system/node/has_memory") == "0-1\n"
    states = node1.run("systemctl is-active rdmad NetworkManager systemd-networkd").out
    assert states.split() == ["active", "inactive", "inactive"]


def test_a_pulled_cable_is_dead_at_both_ends(node1: Node, node2: Node) -> None:
    connect(node1, node2, "eth2")
    jumbo_ping = "ping -c 1 -W 1 -M do -s 8972 192.0.2.2"
    node1.wait_until(jumbo_ping)

    node2.pull_cable("eth2")
    for node in (node1, node2):
        wait_for_carrier(node, "eth2", 0)
    assert node1.run(jumbo_ping, check=False).status == 1

    node1.plug_cable("eth2")
    node1.wait_until(jumbo_ping)


@pytest.mark.long
def test_a_nic_can_be_unplugged(node1: Node, node2: Node) -> None:
    node1.unplug_nic("eth1")
    assert node1.run("ls /sys/class/net").out.split() == ["eth0", "eth2", "eth3", "lo"]

    node1.plug_nic("eth1")
    connect(node1, node2, "eth1")
    node1.wait_until("ping -c 1 -W 1 192.0.2.2")


@pytest.mark.long
def test_a_reboot_keeps_the_disk_only(node1: Node, node2: Node) -> None:
    for node in (node1, node2):
        node.run("touch /etc/mark /run/mark && logger before the reboot")
    reboot_all(node1, node2)

    for node in (node1, node2):
        assert node.run("ls /etc/mark /run/mark", check=False).out == "/etc/mark\n"
        assert node.run("uname -n").out == f"{node.name}\n"
        assert node.run("systemctl is-system-running").out == "running\n"
        assert node.run("systemctl is-active rdmad").out == "active\n"
        assert "before the reboot" in node.journal()


@pytest.mark.long
def test_a_power_cut_loses_what_was_not_synced(node1: Node, node2: Node) -> None:
    connect(node1, node2, "eth0")
    node1.run("echo kept >/etc/synced && sync && echo lost >/etc/unsynced")
    node1.cut_power()
    wait_for_carrier(node2, "eth0", 0)

    node1.power_on()
    assert node1.run("cat /etc/synced /etc/unsynced", check=False).out == "kept\n"
    wait_for_carrier(node2, "eth0", 1)
