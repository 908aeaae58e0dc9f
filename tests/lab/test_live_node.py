"""Being safe on a node that is in use."""

import pytest

from .node import Node
from .scenario import (CONFIG, RAIL, Traffic, apply, bring_up, cluster, rping, status, try_apply,
                       wait_for_status, wait_ready)
from .state import cm_default, kernel_state
from .wait import wait_for

MTU = "/sys/class/net/eth0/mtu"


def test_drift_is_repaired_and_a_rival_is_not_fought(node1: Node) -> None:
    bring_up(cluster(RAIL % "mtu = 4200; dscp = 26;"), node1)

    node1.run("ip address flush dev eth0 scope global")
    node1.wait_until("ip address show eth0 | grep 192.0.2.1/24")
    node1.wait_until("cd /sys/kernel/config/rdma_cm && mkdir rxe_eth0"
                     " && echo 8 >rxe_eth0/ports/1/default_roce_tos && rmdir rxe_eth0")
    wait_for(lambda: cm_default(node1, "rxe_eth0", "default_roce_tos") == "106", "the ToS")
    for _ in range(2):
        node1.run("ip link set eth0 mtu 1500")
        node1.wait_until(f"grep 4200 {MTU}")

    node1.run("ip link set eth0 mtu 1500")
    assert wait_for_status(node1, "mtu eth0: conflict")["state"] == "degraded"

    # The repair of something else shows that the engine has been round again.
    node1.run("ip address flush dev eth0 scope global")
    node1.wait_until("ip address show eth0 | grep 192.0.2.1/24")
    assert node1.read(MTU) == "1500\n"

    node1.run("rdmactl apply")
    assert node1.read(MTU) == "4200\n"


def test_a_running_connection_is_not_cut(node1: Node, node2: Node) -> None:
    bring_up(cluster(RAIL % "mtu = 2200;"), node1, node2)
    traffic = Traffic(node1, node2, "192.0.2.2")
    pid = node1.run("pidof rping").out.strip()
    before = kernel_state(node1)

    for text in (cluster(RAIL % "mtu = 4200;"), "version = 1;"):
        result = try_apply(node1, text)
        assert result.status == 1 and f"rping (pid {pid}) on rxe_eth0" in result.err
    plan = node1.json("rdmactl plan --json", user="tester")
    assert any(step["disrupts"] for step in plan["steps"])

    # /etc now holds a file that would remove it all, and a restart does not read it.
    node1.run("systemctl restart rdmad; systemctl kill -s KILL rdmad")
    node1.run("rdmactl wait")
    traffic.assert_flowing()
    assert kernel_state(node1) == before

    # What only adds needs no force.
    extra = ('{ name = "more"; subnet = "198.51.100.0/24"; port = { netdev = "eth0"; }; vlan = 5;'
             ' mtu = 1800; }')
    apply(node1, cluster(RAIL % "mtu = 2200;" + "," + extra,
                         'rail0 = "192.0.2.[1-2]"; more = "198.51.100.[1-2]";'))
    traffic.assert_flowing()

    apply(node1, cluster(RAIL % "mtu = 4200;"), "--force")
    assert node1.read(MTU) == "4200\n"

    # That force does not extend to drift.
    node1.run("ip link set eth0 mtu 9000")
    assert wait_for_status(node1, "would disturb rping")["state"] == "degraded"
    assert node1.read(MTU) == "9000\n"
    traffic.stop()
    node1.wait_until(f"grep 4200 {MTU}")


@pytest.mark.long
def test_rdma_cm_works_after_the_link_was_set_down(node1: Node, node2: Node) -> None:
    """On Linux 6.12 that fails the soft device's management queue pair."""
    def flap() -> None:
        node1.run("ip link set eth0 down")
        node1.wait_until("rdma link | grep ACTIVE")

    def assert_works() -> None:
        wait_ready(node1)
        rping(node1, node2, "192.0.2.2")
        assert cm_default(node1, "rxe_eth0", "default_roce_tos") == "106"

    # The --force must not carry over to the later repairs.
    bring_up(cluster(RAIL % "dscp = 26;"), node2)
    apply(node1, cluster(RAIL % "dscp = 26;"), "--force")
    flap()
    assert_works()

    holder = node1.start("exec register-memory 1 hold")
    wait_for(lambda: "registered" in holder.output(), "the device to be open")
    index = node1.json("rdma -j dev")[0]["ifindex"]
    flap()
    if "type GSI state ERR" in node1.run("rdma resource show qp").out:
        assert wait_for_status(node1, "queue pair 1 has failed")["state"] == "degraded"
        assert "register-memory (pid" in node1.run("rdmactl plan").out
    node1.run("rdmactl apply && rdmactl apply --force")
    assert node1.json("rdma -j dev")[0]["ifindex"] == index
    holder.kill()
    assert_works()


def test_a_forced_removal_does_not_wait_for_whoever_holds_the_device(node1: Node) -> None:
    before = kernel_state(node1)
    bring_up(cluster(), node1)
    holder = node1.start("exec register-memory 1 hold")
    wait_for(lambda: "registered" in holder.output(), "the device to be open")
    assert "register-memory (pid" in try_apply(node1, "version = 1;").err

    apply(node1, "version = 1;", "--force")

    assert holder.running() and kernel_state(node1) == before
    holder.kill()
    node1.wait_until("[ $(pgrep -cx rdmad) = 1 ]")


@pytest.mark.parametrize("trouble, mend, message", [
    ("mount -t tmpfs -o size=4k full /var/lib/rdmad && cat /dev/zero >/var/lib/rdmad/ballast",
     "umount /var/lib/rdmad", "No space left on device"),
    ("mount -o bind,ro /etc/systemd/user.conf.d /etc/systemd/user.conf.d",
     "umount /etc/systemd/user.conf.d", "Read-only file system")], ids=["full", "read-only"])
@pytest.mark.long
def test_a_disk_that_cannot_be_written_loses_nothing(node1: Node, trouble: str, mend: str,
                                                     message: str) -> None:
    bring_up(cluster(RAIL % "mtu = 2200;"), node1)
    before = kernel_state(node1)
    new = cluster(RAIL % "mtu = 4200;", rest="memlock = {};")
    node1.run(f"{trouble}; systemctl restart rdmad")

    result = try_apply(node1, new)

    assert result.status == 1 and message in result.err
    assert kernel_state(node1) == before and node1.read(CONFIG) == new
    node1.run(f"{mend} && systemctl restart rdmad && rdmactl apply")
    assert node1.read(MTU) == "4200\n"


@pytest.mark.long
def test_a_disk_that_fills_in_the_confirm_window_does_not_stop_the_undoing(node1: Node) -> None:
    node1.run("mount -t tmpfs -o size=64k small /var/lib/rdmad; systemctl restart rdmad")
    before = kernel_state(node1)
    apply(node1, cluster(rest="memlock = {};"), "--confirm 600")
    node1.run("! cat /dev/zero >/var/lib/rdmad/ballast")

    node1.run("rdmactl rollback")

    assert kernel_state(node1) == before


MANAGERS = {
    "systemd-networkd": (
        "printf '[Match]\\nName=eth0\\n[Network]\\nAddress=203.0.113.9/24\\n'"
        " >/etc/systemd/network/10-theirs.network; systemctl start systemd-networkd",
        "networkctl --no-legend list eth0 | grep -q unmanaged"),
    "NetworkManager": (
        "systemctl start NetworkManager; nmcli connection add type ethernet ifname eth0"
        " con-name theirs ipv4.method manual ipv4.addresses 203.0.113.9/24"
        " && nmcli connection up theirs",
        "nmcli -g GENERAL.STATE device show eth0 | grep -q unmanaged"),
}


@pytest.mark.parametrize("manager", ["systemd-networkd",
                                     pytest.param("NetworkManager", marks=pytest.mark.long)])
def test_a_link_of_another_manager(node1: Node, manager: str) -> None:
    start, is_unmanaged = MANAGERS[manager]
    has_their_address = "ip address show eth0 | grep -q 203.0.113.9/24"
    node1.run(start)
    node1.wait_until(has_their_address)
    node1.wait_until(f"rdmactl snapshot | grep -q '\"manager\": \"{manager}\"'")

    result = try_apply(node1, cluster())
    assert result.status == 1
    assert all(word in result.err for word in (f"{manager} manages eth0", "takeover", "manage ="))
    assert node1.run("rdma link").out == ""

    bring_up(cluster('{ name = "rail0"; subnet = "203.0.113.0/24"; soft = "rxe"; dscp = 8;'
                     ' manage = "rdma"; }', 'rail0 = "auto";'), node1)
    assert status(node1)["networks"][0]["address"] == "203.0.113.9"
    node1.run(f"! {is_unmanaged}")

    bring_up(cluster(RAIL % "takeover = true; mtu = 4200;"), node1)
    node1.run(is_unmanaged)
    node1.run(f"systemctl restart {manager}")
    node1.wait_until(is_unmanaged)
    wait_ready(node1)
    assert node1.read(MTU) == "4200\n" and "192.0.2.1/24" in node1.run("ip address show eth0").out

    apply(node1, "version = 1;")
    node1.wait_until(f"! {is_unmanaged} && {has_their_address}")
    assert node1.run("ls /etc/systemd/network /etc/NetworkManager/conf.d").out.count("rdmad") == 0


def test_monitor_and_reload(node1: Node) -> None:
    monitor = node1.start("rdmactl monitor", user="tester")
    wait_for(lambda: "node: state ready" in monitor.output(), "the first state")

    node1.write(CONFIG, cluster())
    node1.run("systemctl reload rdmad")
    wait_for(lambda: "job: ok yes, changed yes" in monitor.output(), "the reload")
    node1.run("rdmactl wait")
    node1.pull_cable("eth0")

    wait_for(lambda: "reason rail0: eth0 has no carrier" in monitor.output(), "the change")
    assert "gid rxe_eth0/1/1: gid 0000:0000:0000:0000:0000:ffff:c000:0201" in monitor.output()
