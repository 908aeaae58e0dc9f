"""Real programs fail, explain confirms why, and its fix cures them."""

import json
import re
from typing import Any

import pytest

from .node import Node
from .scenario import apply, bring_up, cluster, kernel_gids


def explain(node: Node, command: str, user: str | None = None) -> Any:
    """The first error in what the command prints."""
    result = node.run(f"{command} 2>&1 | tee /dev/stderr | rdmactl explain --json", check=False,
                      user=user)
    assert result.status == 1, result.out + result.err
    return json.loads(result.out)["errors"][0]


def cause(error: Any, name: str) -> Any:
    return next(each for each in error["causes"] if each["id"] == name)


@pytest.mark.long
def test_a_registration_beyond_the_memlock_limit(node1: Node) -> None:
    bring_up(cluster(), node1)
    error = explain(node1, "register-memory 64", user="tester")
    assert (error["errno"], error["blame"]) == ("ENOMEM", "host")
    assert error["causes"][0] == cause(error, "memlock.process")
    assert error["causes"][0]["verdict"] == "confirmed"

    apply(node1, cluster(rest='memlock = { limit = "unlimited"; };'))
    node1.run("su - tester -c 'register-memory 64'")
    again = node1.json(f"su - tester -c 'rdmactl explain --json \"{error['text']}\"'", check=False)
    assert cause(again["errors"][0], "memlock.process")["verdict"] == "ruled-out"


def test_a_gid_index_that_has_gone_stale(node1: Node) -> None:
    node1.run("ip link set eth0 up && modprobe rdma_rxe && rdma link add rxe0 type rxe netdev eth0"
              " && ip address add 198.51.100.1/24 dev eth0 && ip address add 192.0.2.1/24 dev eth0")
    node1.wait_until("grep -q c000:0201 /sys/class/infiniband/rxe0/ports/1/gids/[0-4]")
    stale, = (index for index, gid in kernel_gids(node1, "rxe0").items() if "c633:6401" in gid)
    node1.run("ip address del 198.51.100.1/24 dev eth0")
    node1.wait_until("! grep -q c633:6401 /sys/class/infiniband/rxe0/ports/1/gids/[0-4]")

    def perftest(index: object, port: int) -> str:
        command = f"ib_write_lat -d rxe0 -x {index} -n 5 -F -p {port}"
        node1.start(f"exec {command}")
        node1.wait_until(f"ss -ltn | grep -q :{port}")
        return f"{command} 127.0.0.1"

    first = explain(node1, perftest(stale, 18515))["causes"][0]
    assert (first["id"], first["verdict"]) == ("gid.index", "confirmed")
    assert f"GID index {stale}, which on rxe0/1 is empty" in first["evidence"]
    node1.run(perftest(re.findall(r"use index (\d+)", first["fix"])[0], 18516))


@pytest.mark.long
def test_a_server_that_does_not_listen(node1: Node, node2: Node) -> None:
    bring_up(cluster(), node1, node2)
    node2.run("modprobe rdma_ucm")
    error = explain(node1, "rping -c -a 192.0.2.2 -C 1")
    assert (error["id"], error["event_status"], error["blame"]) == ("cm.rejected", 8, "application")


def test_no_device(node1: Node) -> None:
    assert cause(explain(node1, "ibv_devinfo"), "device.none")["verdict"] == "confirmed"
