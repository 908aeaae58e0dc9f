"""Whatever interrupts an apply, the node ends wholly on the old configuration or the new."""

import itertools

import pytest

from .node import Node
from .scenario import CONFIG, RAIL, apply, bring_up, cluster, status, try_apply, wait_for_status
from .state import kernel_state
from .wait import wait_for

pytestmark = pytest.mark.long

OLD = cluster(RAIL % "mtu = 2200;", rest='sysctl = ["vm.max_map_count=100000"];')
NEW = cluster('{ name = "new"; subnet = "198.51.100.0/24"; port = { bond = "bond0"; }; vlan = 7;'
              ' soft = "rxe"; mtu = 4200; dscp = 26; prefix = 28; gateway = "last"; }',
              'new = "198.51.100.[1-2]";',
              'bonds = ( { name = "bond0"; mode = "balance-xor"; members = ["eth0", "eth1"]; } );'
              ' memlock = {}; hugepages = ( { size = "2M"; count = 4; } );'
              ' sysctl = ["kernel.shmmax=1073741824"];')

# An apply or its undoing has ended once the copy of the files on trial has gone.
AT_REST = "systemctl start rdmad && while [ -e /run/rdmad/trial ]; do sleep 0.2; done"


def test_the_daemon_killed_at_each_step(node1: Node) -> None:
    bring_up(OLD, node1)
    old = kernel_state(node1)
    bring_up(NEW, node1)
    new = kernel_state(node1)
    apply(node1, OLD)
    assert kernel_state(node1) == old
    node1.run("mkdir /run/systemd/system/rdmad.service.d; printf '[Service]\\nRestartSec=0\\n'"
              " >/run/systemd/system/rdmad.service.d/quick.conf; systemctl daemon-reload")
    outcomes = []

    for step in itertools.count(1):
        killer = node1.start(f"exec kill-at-change $(systemctl show -P MainPID rdmad) {step}")
        wait_for(lambda: "watching" in killer.output(), "the killer")
        try_apply(node1, NEW)
        killer.kill()
        if "killed" not in killer.output():
            break

        node1.run(AT_REST)
        state = kernel_state(node1)
        committed = "bond0" in node1.read("/var/lib/rdmad/last-good")
        assert state == (new if committed else old), f"after the kill at change {step}"
        outcomes.append(committed)
        if committed:
            apply(node1, OLD)

    assert outcomes.count(False) >= 25 and True in outcomes


def test_power_cut_inside_the_confirm_window(node1: Node) -> None:
    bring_up(OLD, node1)
    old = kernel_state(node1)
    node1.run(f"cat >{CONFIG} && sync && rdmactl apply --confirm 600", stdin=NEW)
    new = kernel_state(node1)
    assert new != old

    node1.cut_power()
    node1.power_on()

    wait_for(lambda: kernel_state(node1) == old, "the old configuration")
    assert wait_for_status(node1, "was not confirmed")["state"] == "degraded"
    assert node1.read(CONFIG) == NEW

    node1.run("rdmactl apply --confirm 600 && rdmactl confirm")
    node1.cut_power()
    node1.power_on()

    assert kernel_state(node1) == new and status(node1)["state"] == "ready"


def test_an_invalid_file_at_boot_gives_the_last_good_one(node1: Node) -> None:
    bring_up(OLD, node1)
    old = kernel_state(node1)
    node1.write(CONFIG, OLD.replace("mtu", "mut"))

    node1.reboot()

    node1.run("systemctl is-active rdma-online.target")
    assert kernel_state(node1) == old
    assert wait_for_status(node1, 'rdmad.conf:2: unknown key "mut"')["state"] == "degraded"
