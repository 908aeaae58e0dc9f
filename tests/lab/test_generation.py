"""Only a change of the table wakes those who follow it."""

import time

from .node import Node
from .scenario import Traffic, bring_up, cluster

RESCAN_SECONDS = 10
GENERATION = "busctl get-property org.rdmad1 /org/rdmad1 org.rdmad1.Nodes Generation"


def test_traffic_leaves_the_generation_alone(node1: Node, node2: Node) -> None:
    bring_up(cluster(), node1, node2)
    node1.wait_until("ip address show eth0 scope link -tentative | grep inet6")
    traffic = Traffic(node1, node2, "192.0.2.2")
    before = node1.run(GENERATION).out

    time.sleep(RESCAN_SECONDS + 2)
    traffic.assert_flowing()
    assert node1.run(GENERATION).out == before

    node1.run("ip address add 192.0.2.77/24 dev eth0")
    node1.wait_until(f"{GENERATION} | grep -vx '{before.strip()}'")
