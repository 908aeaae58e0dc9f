"""From one file to working RDMA."""

import pytest

from support import ROOT

from .node import Node, reboot_all
from .scenario import (CONFIG, RAIL, UNLOAD_CORE, apply, bring_up, cluster, kernel_gids, rping,
                       status, wait_for_status, wait_ready)
from .state import kernel_state
from .wait import together, wait_for

pytestmark = pytest.mark.both_kernels

BUSCTL = "busctl --json=short call org.rdmad1 /org/rdmad1"
GID = "0000:0000:0000:0000:0000:ffff:c000:0201"


def published_gid_index(node: Node) -> int | None:
    row = node.json(f"{BUSCTL} org.rdmad1.Nodes GetSelf", user="nobody")["data"][0]
    return row["endpoints"]["data"][0].get("gid_index", {}).get("data")


def test_two_nodes_boot_to_working_rdma_from_the_file_alone(node1: Node, node2: Node) -> None:
    for node in (node1, node2):
        node.write(CONFIG, (ROOT / "etc/examples/lab.conf").read_text())
    reboot_all(node1, node2, settle=False)
    together(*(lambda node=node: node.wait_until("systemctl is-active rdma-online.target", 120)
               for node in (node1, node2)))

    rping(node1, node2, "192.0.2.2")
    assert kernel_gids(node1, "rxe_eth0")[published_gid_index(node1)] == GID
    assert "(5)" in node1.run("ibv_devinfo | grep active_mtu").out
    assert node1.run("cat /sys/devices/system/node/node[01]/hugepages/hugepages-2048kB/nr_hugepages"
                     ).out.split() == ["16", "16"]
    assert "registered" in node1.run("systemd-run -qP -p User=nobody register-memory 64").out

    peer = node1.json(f"{BUSCTL} org.rdmad1.Nodes GetNode s node2", user="nobody")["data"][0]
    assert peer["roles"]["data"] == ["worker"]
    assert peer["endpoints"]["data"][0]["address"]["data"] == "192.0.2.2"

    before = kernel_state(node1)
    outcome = node1.json("rdmactl apply --json")
    assert (outcome["changed"], outcome["steps"]) == (False, [])
    assert kernel_state(node1) == before
    assert node1.run("rdmactl status", user="tester").out.startswith("node1 is ready\n")


def test_without_a_file_nothing_changes(node1: Node) -> None:
    node1.run("systemctl stop rdmad; ip link set eth1 up mtu 2000;"
              " ip address add 198.51.100.1/24 dev eth1; rdma link add mine type rxe netdev eth1")
    before = kernel_state(node1)

    node1.run("rm -rf /run/rdmad/*; systemctl start rdmad && rdmactl apply")

    assert kernel_state(node1) == before
    assert node1.run("find /var/lib/rdmad /sys/kernel/config/rdma_cm -mindepth 1").out == ""
    assert "mine" in node1.run(f"{BUSCTL} org.rdmad1.Manager ListPorts", user="nobody").out


def test_the_published_gid_index_follows_the_kernel(node1: Node) -> None:
    node1.run("ip link set eth0 up; ip address add 192.0.2.1/24 dev eth0")
    bring_up(cluster(RAIL % 'manage = "rdma";'), node1)
    assert published_gid_index(node1) == 1

    node1.run("ip address del 192.0.2.1/24 dev eth0")
    wait_for(lambda: published_gid_index(node1) is None, "the index to go")
    node1.run("ip address add 198.51.100.1/24 dev eth0; ip address add 203.0.113.1/24 dev eth0;"
              " ip address add 192.0.2.1/24 dev eth0; ip address del 198.51.100.1/24 dev eth0")

    index = wait_for(lambda: published_gid_index(node1), "the new index")
    gids = kernel_gids(node1, "rxe_eth0")
    assert index == 3 and gids[index] == GID and 1 not in gids
    assert status(node1)["networks"][0]["gid_index"] == index


def test_status_follows_the_kernel_while_the_daemon_does_not(node1: Node) -> None:
    def network_after(command: str) -> dict:
        """With a daemon that has seen all but this command."""
        node1.run("systemctl kill -s CONT rdmad && rdmactl apply && rdmactl wait")
        node1.run(f"systemctl kill -s STOP rdmad && {command}")
        return status(node1)["networks"][0]

    address = "192.0.2.1/24 dev eth0"
    node1.run("ip link set eth0 up; ip address add 198.51.100.1/24 dev eth0;"
              f" ip address add {address}")
    bring_up(cluster(RAIL % 'manage = "rdma";'), node1)

    before = network_after(":")
    assert (before["gid_index"], before["mtu"]) == (2, 1024)
    assert "librxe" not in node1.run("LD_DEBUG=files rdmactl status").err
    assert network_after("ip link set eth0 mtu 4200")["mtu"] == 4096
    assert "librxe" in node1.run("LD_DEBUG=files rdmactl status", check=False).err

    assert network_after(
        f"ip -4 address flush dev eth0; ip address add {address}; until grep -q {GID}"
        " /sys/class/infiniband/rxe_eth0/ports/1/gids/1; do sleep 0.1; done")["gid_index"] == 1


def test_deleting_the_device_does_not_hang_and_it_comes_back(node1: Node) -> None:
    bring_up(cluster(), node1)
    index = node1.json("rdma -j dev")[0]["ifindex"]

    node1.run("rdma link delete rxe_eth0", timeout=20)

    node1.wait_until("rdma link | grep ACTIVE")
    assert node1.json("rdma -j dev")[0]["ifindex"] != index
    wait_ready(node1)


def test_memlock_reaches_services_logins_and_named_units(node1: Node) -> None:
    node1.write("/etc/systemd/system/job.service",
                "[Service]\nUser=nobody\nLimitMEMLOCK=1M\nExecStart=/bin/sleep infinity\n")
    node1.run("systemctl start job")
    bring_up(cluster(), node1)
    as_nobody = "systemd-run -qP -p User=nobody register-memory 64"
    assert "Cannot allocate memory" in node1.run(as_nobody, check=False).err

    apply(node1, cluster(rest='memlock = { limit = "256M"; units = ["job"]; };'))

    assert node1.run(as_nobody).out == "registered 67108864 bytes\n"
    for user in ("tester", "root"):
        assert node1.run(f"su - {user} -c 'ulimit -l'").out == "262144\n"
    node1.run("systemctl start user@$(id -u tester)")
    node1.run("XDG_RUNTIME_DIR=/run/user/$(id -u) systemd-run --user sh -c 'ulimit -l >/tmp/limit'",
              user="tester")
    assert node1.wait_until("grep . /tmp/limit").out == "262144\n"

    assert status(node1)["needs_restart"][0] == "job.service"
    assert "restart for: job.service" in node1.run("rdmactl status", user="tester").out
    node1.run("systemctl restart job")
    node1.wait_until("grep 'locked memory *268435456'"
                     " /proc/$(systemctl show -P MainPID job)/limits")
    assert "job.service" not in status(node1)["needs_restart"]


def test_a_hugepage_shortfall_degrades_and_fails_nothing(node1: Node) -> None:
    too_many = 'hugepages = ( { size = "2M"; count = 5000; numa = [1]; } );'
    outcome = apply(node1, cluster(rest=too_many), "--force")

    got = int(node1.read("/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages"))
    assert outcome["ok"] and 0 < got < 5000
    assert wait_for_status(node1, f"only {got} of 5000")["state"] == "degraded"
    node1.run("rdmactl wait --timeout 30")


def test_a_port_is_followed_through_hot_plug_and_a_rename(node1: Node) -> None:
    text = cluster('{ name = "rail0"; subnet = "192.0.2.0/24"; port = { pci = "02:00.0"; };'
                   ' soft = "rxe"; mtu = 4200; }')
    node1.unplug_nic("eth1")
    assert apply(node1, text)["state"] == "waiting"
    assert status(node1)["networks"][0]["reason"] == "no port has pci 0000:02:00.0"

    node1.plug_nic("eth1")
    wait_ready(node1)
    assert node1.read("/sys/class/net/eth1/mtu") == "4200\n"

    # Linux 6.12 needs a new soft device once the link has been down, so the device is renamed last.
    node1.run("printf 'link set eth1 down\nlink set eth1 name fast0\n' | chrt 50 ip -batch -")
    node1.wait_until(f"{BUSCTL} org.rdmad1.Nodes GetSelf | grep fast0 | grep ready")
    node1.run("rdma dev set $(ls /sys/class/infiniband) name renamed")
    node1.wait_until(f"{BUSCTL} org.rdmad1.Nodes GetSelf | grep fast0 | grep renamed | grep ready")
    port = node1.json("rdmactl devices --json")["ports"][0]
    assert (port["device"], port["netdev"], port["pci"], port["mtu"], port["networks"]) == (
        "renamed", "fast0", "0000:02:00.0", 4096, ["rail0"])

    apply(node1, "version = 1;")
    assert kernel_state(node1)["links"]["fast0"] == kernel_state(node1)["links"]["eth2"]


def test_one_dead_rail_holds_back_no_other(node1: Node) -> None:
    node1.pull_cable("eth1")
    rail1 = ('{ name = "rail1"; subnet = "198.51.100.0/24"; port = { netdev = "eth1"; };'
             ' soft = "rxe"; }')
    apply(node1, cluster(f"{rail1}, {RAIL % ''}",
                         'rail0 = "192.0.2.[1-2]"; rail1 = "198.51.100.[1-2]";'))

    node1.run("rdmactl wait --network rail0 --timeout 30")
    assert "rail1: eth1 has no carrier" in node1.run("rdmactl wait --timeout 0", check=False).err

    waiting = node1.start("rdmactl wait")
    node1.plug_cable("eth1")
    waiting.wait()
    assert node1.run("rdma link").out.count("state ACTIVE") == 2


def test_a_kernel_without_rdma_still_serves_the_table(node1: Node) -> None:
    node1.write("/etc/modprobe.d/no-rdma.conf", "install ib_core /bin/false\n")
    node1.write(CONFIG, cluster(RAIL.replace(' soft = "rxe";', "") % ""))
    node1.run("systemctl stop rdmad; rm -rf /run/rdmad/*;"
              f" {UNLOAD_CORE} && systemctl start rdmad")

    assert "192.0.2.2" in node1.run(f"{BUSCTL} org.rdmad1.Nodes GetNode s node2").out
    assert wait_for_status(node1, "this kernel has no RDMA support")["state"] == "waiting"
    assert "ib_core" not in node1.read("/proc/modules")


def test_init_prints_a_file_that_works(node1: Node, node2: Node) -> None:
    for node in (node1, node2):
        node.run("ip link set eth2 up")
    text = node1.run("rdmactl init --nodes 'node[1-2]'", user="tester").out

    bring_up(text, node1, node2)

    rping(node1, node2, "10.100.0.2")
