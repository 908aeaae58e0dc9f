"""What a local GID change costs the daemon. It takes a real GID table, and so the lab."""

import statistics

from lab.node import Node
from lab.scenario import apply
from lab.wait import together

from .measure import Figures, cluster

ROUNDS = 9
PORT = 'port = { netdev = "eth0"; }; soft = "rxe"; manage = "rdma";'

# Two addresses trade their slots while the daemon is stopped, so that it sees one change. Its CPU
# time counts until the table is replaced. The shell waits with its builtins, on the only CPU.
MOVE = """
pid=$(pidof rdmad)
ln -f /run/rdmad/table /run/rdmad/seen
kill -STOP $pid
ip address flush dev eth0 scope global
sleep 0.1
ip address add %s dev eth0
ip address add %s dev eth0
sleep 0.1
read -r before _ </proc/$pid/schedstat
kill -CONT $pid
while [ /run/rdmad/table -ef /run/rdmad/seen ]; do :; done
read -r after _ </proc/$pid/schedstat
echo $((after - before))
"""


def test_gid_change(node1: Node, node2: Node, figures: Figures) -> None:
    def prepare(node: Node, nodes: int) -> None:
        node.run("echo node1 >/etc/rdmad/node && ip link set eth0 up")
        apply(node, cluster(nodes, 8, PORT))

    together(lambda: prepare(node1, 100), lambda: prepare(node2, 100_000))

    costs: dict[Node, list[float]] = {node1: [], node2: []}
    addresses = ("10.0.0.1/15", "198.51.100.1/24")
    for turn in range(ROUNDS):
        for node, samples in costs.items():
            samples.append(int(node.run(MOVE % addresses).out) / 1e6)
            node.wait_until(f"bus-resolve node2 | grep 'GID index {1 + turn % 2},'")
        addresses = addresses[::-1]

    small, large = map(statistics.median, costs.values())
    figures.at_most(2, "A GID change, 100,000 / 100 nodes", large / small,
                    f"{large:.0f} ms / {small:.0f} ms of CPU in the lab's VMs")
