"""Membership through etcd, which runs on node1 and is reached over eth2."""

import re
from typing import Any

import pytest

from .labnic import Driver
from .node import Node
from .scenario import RAIL, bring_up, cluster, kernel_gids, rping
from .wait import together, wait_for

LEASE = 10
URL = "http://203.0.113.1:2379"
ADMIN = '{ name = "admin"; link = "ip"; subnet = "203.0.113.0/24"; port = { netdev = "eth2"; }; }'
ETCD = f'etcd = {{ endpoints = ["{URL}"]; lease = {LEASE}; %s }};'
FILE = cluster(f"{RAIL % ''}, {ADMIN}", 'rail0 = "192.0.2.[1-2]"; admin = "203.0.113.[1-2]";',
               ETCD % "")


def start_etcd(node: Node) -> None:
    node.start("exec etcd --data-dir /run/etcd --listen-client-urls http://0.0.0.0:2379"
               f" --advertise-client-urls {URL} --logger zap --log-level error")


def wait_for_state(node: Node, peer: str, state: str) -> None:
    __tracebackhide__ = True
    node.wait_until(f"rdmactl nodes --format '{{name}} {{state}}' | grep -x '{peer} {state}'", 120)


@pytest.mark.long
def test_a_node_that_loses_power_is_down_and_then_up(node1: Node, node2: Node) -> None:
    start_etcd(node1)
    bring_up(FILE, node1, node2)
    wait_for_state(node1, "node2", "up")
    wait_for_state(node2, "node1", "up")
    assert node2.run("ps -o user:16= -C rdmad-etcd").out.split() == ["rdmad-etcd"]

    # The file's time, as polling under emulation would add seconds of its own.
    node2.run("sync")
    node2.cut_power()
    cut = float(node1.run("date +%s.%N").out)
    wait_for_state(node1, "node2", "down")
    took = float(node1.run("date -r /run/rdmad/peers +%s.%N").out) - cut
    # etcd looks for expired leases twice a second; the rest is for a busy machine.
    assert 0 < took < LEASE + 3

    node2.power_on(settle=False)
    wait_for_state(node1, "node2", "up")
    wait_for_state(node2, "node1", "up")


@pytest.mark.long
def test_bring_up_needs_no_etcd(node1: Node, node2: Node) -> None:
    bring_up(FILE, node1, node2)
    node2.run("systemctl start rdma-online.target")
    node2.wait_until("systemctl show -P StatusText rdmad-etcd | grep 'Cannot use'")
    wait_for_state(node2, "node1", "unknown")
    rping(node2, node1, "192.0.2.1")

    node2.run("ip address flush dev eth0")
    node2.wait_until("ip address show eth0 | grep -F 192.0.2.2/24")


@pytest.mark.long
def test_addresses_gids_and_lids_are_learned(node1: Node, node2: Node) -> None:
    start_etcd(node1)
    drivers = together(*(lambda node=node: Driver(node, cards=1, infiniband=True)
                         for node in (node1, node2)))
    for lid, (node, driver) in enumerate(zip((node1, node2), drivers), 11):
        driver[0].set("lid", lid)
        node.run(f"ip link set eth0 up && ip address add 192.0.2.{lid}/24 dev eth0")

    # The password is a credential, which root alone can read. This etcd asks for none.
    node1.run("cd /etc && (umask 077; echo hunter2 >rdmad/password)"
              " && mkdir systemd/system/rdmad-etcd.service.d"
              " && printf '[Service]\\nLoadCredential=password:/etc/rdmad/password\\n'"
              " >systemd/system/rdmad-etcd.service.d/password.conf")
    infiniband = (f'{{ name = "ib"; link = "infiniband"; port = {{ pci = "{drivers[0][0].pci}"; }};'
                  " manage = false; }")
    networks = ", ".join((RAIL % 'manage = "rdma";', infiniband, ADMIN))
    addresses = 'rail0 = "auto"; ib = "none"; admin = "203.0.113.[1-2]";'
    login = 'user = "rdmad"; password_file = "password";'
    together(lambda: bring_up(cluster(networks, addresses, ETCD % login), node1),
             lambda: bring_up(cluster(networks, addresses, ETCD % ""), node2))

    def seen() -> list[Any]:
        paths = node1.json("rdmactl resolve node2 --json")["paths"]
        return [(path["peer_address"], path["peer_gid"], path["peer_lid"]) for path in paths]

    roce = ("192.0.2.12", "0000:0000:0000:0000:0000:ffff:c000:020c", None)
    gid = kernel_gids(node2, drivers[1][0].rdma_device())[0]
    wait_for(lambda: seen() == [roce, (None, gid, 12)], "node2's facts", 120)
    assert re.findall(r"to (\S+)", node1.run("bus-resolve node2").out) == [roce[1], gid]

    drivers[1][0].set("lid", 99)
    wait_for(lambda: seen() == [roce, (None, gid, 99)], "the new LID", 120)
    assert node1.json("rdmactl compare --json", check=False)["source"] == "etcd"
    assert "hunter2" not in node1.journal()
