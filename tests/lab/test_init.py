"""init on a host whose routes are too many for an observation to hold."""

import re

import pytest

from .node import Node

pytestmark = pytest.mark.slow


def test_a_gateway_among_many_routes_keeps_its_address(node1: Node) -> None:
    node1.run("ip link set eth0 up && rdma link add rxe0 type rxe netdev eth0"
              " && ip link add mgmt up type veth && ip address add 192.0.2.1/32 dev mgmt"
              " && ip route add 10.100.0.1 dev mgmt && ip route add default via 10.100.0.1")
    node1.run("ip -batch -", stdin="".join(f"route add 198.18.{i // 256}.{i % 256} dev mgmt\n"
                                           for i in range(2500)))

    assert re.findall(r'rail0 = "(.*?)"', node1.run("rdmactl init --nodes node1,node2").out) == [
        "10.101.0.1", "10.101.0.2"]
