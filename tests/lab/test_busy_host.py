"""Jobs, listeners, cloned disks and driver upgrades."""

import pytest

from .labnic import Driver
from .node import Node
from .scenario import (CONFIG, RAIL, UNLOAD_CORE, Traffic, apply, bring_up, cluster, listen, rping,
                       status, try_apply, wait_for_status, wait_ready)
from .state import cm_default
from .wait import together, wait_for

MTU = "/sys/class/net/eth0/mtu"
SYSCTL = "net.ipv4.conf.lab0.arp_accept"
MOVED = cluster(addresses='rail0 = "192.0.2.[11-12]";')
LACP = cluster(RAIL.replace('netdev = "eth0"', 'bond = "bond0"') % "", rest="""
    bonds = ( { name = "bond0"; mode = "802.3ad"; members = ["eth1", "eth2"]; } );""")
UNLOAD = f"rmmod rdma_rxe && sleep 2 && {UNLOAD_CORE}"


@pytest.mark.parametrize("address", ["192.0.2.1", "0.0.0.0"])
def test_a_listener_is_a_user_and_the_responder_is_not(node1: Node, address: str) -> None:
    bring_up(cluster(), node1)
    node1.wait_until("rdma resource show cm_id | grep 'LISTEN.*rdmad-probe'")
    server = listen(node1, address)

    for text in (MOVED, "version = 1;"):
        refused = try_apply(node1, text)
        assert refused.status == 1 and "rping" in refused.err and "listening" in refused.err
        assert "rdmad-probe" not in refused.err
    apply(node1, cluster(RAIL % "mtu = 4200;"))
    assert server.running()

    server.kill()
    node1.wait_until("! rdma resource show cm_id | grep rping")
    apply(node1, MOVED)


@pytest.mark.slow
def test_a_file_that_only_a_job_holds_back_is_taken_at_boot(node1: Node, node2: Node) -> None:
    bring_up(cluster(), node1, node2)
    Traffic(node1, node2, "192.0.2.2")

    assert try_apply(node1, cluster(RAIL % "mtu = 4200;")).status == 1
    assert "The next boot takes it" in node1.run("rdmactl status").out

    node1.reboot()
    wait_ready(node1)
    assert node1.read(MTU) == "4200\n"


def test_systemctl_reload_returns_with_the_outcome(node1: Node) -> None:
    bring_up(cluster(RAIL % "mtu = 2000;"), node1)
    daemon = node1.run("pidof rdmad").out

    assert node1.run(f"for mtu in 3000 4200; do sed -i \"s/mtu = [0-9]*/mtu = $mtu/\" {CONFIG}"
                     f" && systemctl reload rdmad || exit; done; cat {MTU}").out == "4200\n"

    assert node1.run(f"echo 'mut = 1;' >>{CONFIG} && systemctl reload rdmad", check=False).status
    assert node1.run("systemctl -q is-active rdmad && pidof rdmad").out == daemon


def test_ping_works_during_the_first_trial(node1: Node, node2: Node) -> None:
    together(*(lambda node=node: apply(node, cluster(), "--confirm 600")
               for node in (node1, node2)))

    node1.wait_until("rdmactl ping node2", 30)

    node2.run("rdmactl rollback --force")
    node2.wait_until("! systemctl -q is-active rdmad-probe")


def test_lacp_forms_between_clones(node1: Node, node2: Node) -> None:
    node2.write("/etc/machine-id", node1.read("/etc/machine-id"))
    node2.run("systemctl restart systemd-udevd")

    bring_up(LACP, node1, node2)

    for node in (node1, node2):
        assert node.run("udevadm settle; cat /sys/class/net/bond0/address").out.strip() \
            == node.mac("eth1")
    rping(node1, node2, "192.0.2.2")


@pytest.mark.long
def test_ib_core_unloads_and_the_node_recovers(node1: Node) -> None:
    bring_up(cluster(), node1)
    node1.wait_until("rdma resource show cm_id | grep 'LISTEN.*rdmad-probe'")

    node1.run(UNLOAD)

    assert wait_for_status(node1, "rdma_rxe has been unloaded")["state"] == "failed"
    # Long enough for a rescan, and for the pause before a repair.
    node1.run("for verb in plan devices doctor snapshot; do rdmactl $verb; done; sleep 22")
    assert "ib_core" not in node1.read("/proc/modules")

    node1.run("modprobe -a ib_uverbs rdma_ucm")
    wait_ready(node1)
    node1.wait_until("rdmactl ping node1")


@pytest.mark.long
def test_a_device_that_our_own_step_remakes_is_no_rival(node1: Node, driver: Driver) -> None:
    """Its link and its RDMA device are made anew, with the MTU, ToS and sysctls of a new one."""
    def file(size: int) -> str:
        return cluster(
            '{ name = "rail0"; subnet = "192.0.2.0/24"; port = { pci = "41:00.0"; }; mtu = 4200;'
            " dscp = 26; pfc = [3]; }",
            rest=f'firmware = ( {{ match = {{ pci = "41:00.0"; }};'
                 f" devlink = {{ io_eq_size = {size}; }}; }} );"
                 f' sysctl = ["{SYSCTL}=1"];')

    bring_up(file(128), node1)
    for _ in range(2):
        node1.run(f"devlink dev param set {driver[0].devlink} name io_eq_size value 256"
                  " cmode driverinit")
        reloads = driver[0].get("reloads")
        wait_for(lambda: driver[0].get("reloads") > reloads, "the repair", 30)
        wait_ready(node1)
    node1.run(f"dcb pfc set dev lab0 prio-pfc 3:off; sysctl {SYSCTL}=0")

    node1.wait_until(f"sysctl -n {SYSCTL} | grep -x 1", 30)
    node1.wait_until("dcb pfc show dev lab0 prio-pfc | grep 3:on", 30)
    assert status(node1)["state"] == "ready"
    assert cm_default(node1, driver[0].rdma_device(), "default_roce_tos") == "106"
