"""On a healthy node, nothing of ours raises an alarm."""

import re

import pytest

from .node import Node
from .scenario import RAIL, bring_up, cluster

pytestmark = pytest.mark.slow

# No etcd has to answer for rdmad-etcd to run.
FILE = cluster(RAIL % "", rest='etcd = { endpoints = ["http://192.0.2.2:2379"]; };')
UNITS = ("rdmad", "rdmad-probe", "rdmad-etcd")


def complaints_of_systemd(node: Node) -> list[str]:
    return re.findall(r"(?m)^.* rdma\S+: (?:Failed with|Main process exited|Scheduled restart).*",
                      node.journal())


def test_doctor_finds_no_fault_with_our_units(node1: Node) -> None:
    def findings(options: str) -> list[str]:
        return [each["summary"] for each in node1.json(f"rdmactl --json doctor {options}",
                                                       check=False)["findings"]
                if each["severity"] != "info"]

    bring_up(FILE + 'memlock = { limit = "unlimited"; };', node1)
    node1.wait_until("rdmactl ping node1")

    assert [findings(f"--unit {unit}") for unit in UNITS] == [findings("")] * len(UNITS)


def test_no_unit_fails_at_shutdown(node1: Node) -> None:
    bring_up(FILE, node1)
    node1.run("systemctl start rdma-online.target")
    node1.wait_until(f"systemctl is-active {' '.join(UNITS)} | grep -cx active | grep -x 3")
    node1.pull_cable("eth0")
    # A job that is slow to stop keeps our units running while the rest of the system goes down.
    node1.run("systemd-run -p After=rdma-online.target -p 'ExecStop=sleep 3' sleep infinity")
    node1.reboot(settle=False)

    # This time it is still waiting for the rail.
    node1.wait_until("pgrep -f '^/usr/bin/rdmactl wait'", 120)
    node1.reboot(settle=False)

    assert complaints_of_systemd(node1) == []


def test_a_wait_that_is_killed_does_not_reach_the_target(node1: Node) -> None:
    bring_up(FILE, node1)
    node1.pull_cable("eth0")
    node1.wait_until("! rdmactl wait --timeout 0")
    node1.run("systemctl stop rdma-online.target rdmad-wait-online")
    start = node1.start("systemctl start rdma-online.target")
    node1.wait_until("pgrep -f '^/usr/bin/rdmactl wait'")

    node1.run("systemctl kill rdmad-wait-online")

    assert start.wait(60, check=False).status != 0
