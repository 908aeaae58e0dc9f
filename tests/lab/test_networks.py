"""RDMA over bonds, VLANs, IPv6, gateways and shared subnets."""

import pytest

from . import kernel
from .errors import Timeout
from .node import Node
from .scenario import (RAIL, Traffic, apply, bring_up, cluster, rping, status, wait_for_status,
                       wait_ready)

pytestmark = pytest.mark.both_kernels

BOND = 'bonds = ( { name = "bond0"; mode = "%s"; members = ["eth1", "0000:03:00.0"]; } );'
ON_BOND = '{ name = "%s"; subnet = "%s"; port = { bond = "bond0"; }; soft = "rxe"; %s }'


@pytest.mark.xfail(kernel.chosen() == "backports", raises=Timeout, strict=False,
                   reason="on Linux 7.3, Soft-RoCE's traffic sometimes stalls at the failover")
def test_rdma_over_lacp_survives_a_pulled_cable(node1: Node, node2: Node) -> None:
    bring_up(cluster(ON_BOND % ("rail0", "192.0.2.0/24", ""), rest=BOND % "802.3ad"), node1, node2)
    bond = node1.read("/proc/net/bonding/bond0")
    assert "802.3ad" in bond and "LACP rate: fast" in bond and "Number of ports: 2" in bond
    traffic = Traffic(node1, node2, "192.0.2.2")

    # One connection uses one member in each direction, so each cable has its turn.
    for member in ("eth1", "eth2"):
        # Soft-RoCE does not always recover a packet that is lost in the cable, with or without
        # rdmad. So the connection is silent until both ends have failed over.
        node1.run("kill -STOP $(pidof rping) && sleep 0.3")
        node1.pull_cable(member)
        for node in (node1, node2):
            assert wait_for_status(node, f"{member} has no carrier")["state"] == "degraded"
        node1.run("kill -CONT $(pidof rping)")
        traffic.assert_flowing()
        node1.plug_cable(member)
        wait_ready(node1)
        wait_ready(node2)


@pytest.mark.long
def test_rdma_over_two_vlans_of_one_bond(node1: Node, node2: Node) -> None:
    networks = (ON_BOND % ("a", "192.0.2.0/24", "vlan = 7; mtu = 4200;") + ","
                + ON_BOND % ("b", "198.51.100.0/24", "vlan = 8; mtu = 2200;"))
    bring_up(cluster(networks, 'a = "192.0.2.[1-2]"; b = "198.51.100.[1-2]";',
                     BOND % "balance-xor"), node1, node2)

    assert node1.run("cd /sys/class/net; cat eth1/mtu bond0/mtu bond0.7/mtu bond0.8/mtu"
                     ).out.split() == ["4200", "4200", "4200", "2200"]
    for network in status(node1)["networks"]:
        attributes = f"/sys/class/infiniband/{network['device']}/ports/1/gid_attrs"
        assert node1.read(f"{attributes}/ndevs/{network['gid_index']}").strip() == network["netdev"]
    rping(node1, node2, "192.0.2.2")


def test_the_mode_of_a_bond_changes_in_place(node1: Node) -> None:
    network = ON_BOND % ("rail0", "192.0.2.0/24", "vlan = 7;")
    bring_up(cluster(network, rest=BOND % "active-backup"), node1)
    index = node1.read("/sys/class/net/bond0.7/ifindex")

    bring_up(cluster(network, rest=BOND % "balance-xor"), node1)

    assert node1.run("cd /sys/class/net/bond0/bonding; cat mode slaves xmit_hash_policy"
                     ).out.split() == ["balance-xor", "2", "eth1", "eth2", "layer3+4", "1"]
    assert node1.read("/sys/class/net/bond0.7/ifindex") == index
    assert "type GSI state RTS" in node1.run("rdma resource show qp").out


def test_rdma_over_ipv6(node1: Node, node2: Node) -> None:
    bring_up(cluster('{ name = "six"; subnet = "2001:db8::/64"; port = { netdev = "eth0"; };'
                     ' soft = "rxe"; }', 'six = "2001:db8::[1-2]";'), node1, node2)

    assert status(node1)["networks"][0]["gid"] == "2001:0db8:0000:0000:0000:0000:0000:0001"
    rping(node1, node2, "2001:db8::2")


@pytest.mark.parametrize("subnet, prefix, own, gateways", [
    pytest.param("192.0.2.0/24", 31, ("192.0.2.1", "192.0.2.3"), ("192.0.2.0", "192.0.2.2"),
                 id="ipv4"),
    pytest.param("2001:db8::/64", 127, ("2001:db8::3", "2001:db8::5"),
                 ("2001:db8::2", "2001:db8::4"), id="ipv6", marks=pytest.mark.long)])
def test_rdma_through_a_gateway(node1: Node, node2: Node, subnet: str, prefix: int,
                                own: tuple[str, str], gateways: tuple[str, str]) -> None:
    # The router is a namespace of node2, between its eth0 and the far end of its rail.
    node2.run(f"""set -e
        ip netns add router
        ip link set eth0 netns router
        ip link add eth0 type veth peer name far netns router
        ip netns exec router sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
        ip -n router address add {gateways[0]}/{prefix} dev eth0
        ip -n router address add {gateways[1]}/{prefix} dev far
        ip -n router link set eth0 up
        ip -n router link set far up""")
    bring_up(cluster(f'{{ name = "routed"; subnet = "{subnet}"; port = {{ netdev = "eth0"; }};'
                     f' soft = "rxe"; prefix = {prefix}; gateway = "peer"; }}',
                     f'routed = "{own[0]}+2";'), node1, node2)

    route = node1.json(f"ip -j route get {own[1]} from {own[0]}")[0]
    assert route["gateway"] == gateways[0] and int(route["table"]) >= 10000
    assert node1.run("ip route show default; ip -6 route show default").out == ""
    node1.wait_until(f"ping -c 1 -W 1 {own[1]}")
    rping(node1, node2, own[1])


def test_rdma_on_each_of_two_ports_in_one_subnet(node1: Node, node2: Node) -> None:
    networks = ",".join(f'{{ name = "rail{i}"; subnet = "192.0.2.0/24"; soft = "rxe";'
                        f' port = {{ netdev = "eth{i}"; }}; }}' for i in (0, 1))
    bring_up(cluster(networks, 'rail0 = "192.0.2.[1-2]"; rail1 = "192.0.2.[11-12]";'), node1, node2)

    for port, source, peer in ((1, "192.0.2.11", "192.0.2.12"), (0, "192.0.2.1", "192.0.2.2")):
        rping(node1, node2, peer, source)
        neighbours = node1.json(f"ip -j neighbour show {peer}")
        assert [(entry["dev"], entry["lladdr"]) for entry in neighbours] == [
            (f"eth{port}", node2.mac(f"eth{port}"))]
        node2.wait_until("! rdma resource show cm_id | grep rping")


def test_an_unmanaged_network_is_checked_and_left_alone(node1: Node) -> None:
    node1.run("ip link set eth0 up; ip address add 192.0.2.77/24 dev eth0;"
              " rdma link add theirs type rxe netdev eth0")

    outcome = apply(node1, cluster('{ name = "rail0"; subnet = "192.0.2.0/24"; mtu = 4200;'
                                   ' manage = false; }', 'rail0 = "auto";'))

    assert not outcome["changed"] and node1.read("/sys/class/net/eth0/mtu") == "1500\n"
    network = wait_for_status(node1, "1500, not 4200")["networks"][0]
    assert (network["state"], network["address"], network["device"]) == (
        "degraded", "192.0.2.77", "theirs")


@pytest.mark.long
def test_rails_of_two_subnets_on_one_switch_answer_only_for_themselves(node1: Node,
                                                                       node2: Node) -> None:
    node2.run("ip link add switch type bridge && ip link set switch up"
              " && for nic in eth0 eth1; do ip link set $nic up master switch; done"
              " && ip address add 192.0.2.2/24 dev switch"
              " && ip address add 198.51.100.2/24 dev switch")
    bring_up(cluster(RAIL % "" + ', { name = "rail1"; subnet = "198.51.100.0/24"; soft = "rxe";'
                                 ' port = { netdev = "eth1"; }; }',
                     'rail0 = "192.0.2.[1-2]"; rail1 = "198.51.100.[1-2]";'), node1)

    for address, nic, other in (("192.0.2.1", "eth0", "eth1"), ("198.51.100.1", "eth1", "eth0")):
        node2.run(f"ip link set {nic} nomaster && ! ping -c 2 -W 1 {address}"
                  f" && ! ip neighbour show {address} | grep {node1.mac(other)}"
                  f" && ip link set {nic} master switch")
        node2.wait_until(f"ping -c 1 {address} && ip neighbour show {address}"
                         f" | grep {node1.mac(nic)}")
