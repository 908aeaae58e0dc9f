"""Which nodes there are, and how they are cabled."""

from typing import NamedTuple

NODES = ("node1", "node2", "node3")
PAIR = NODES[:2]
"""Those of the demo, and of nearly all tests."""
NICS = ("eth0", "eth1", "eth2", "eth3")


class End(NamedTuple):
    node: str
    nic: str


CABLES = (
    *((End("node1", nic), End("node2", nic)) for nic in NICS[:3]),
    (End("node1", "eth3"), End("node3", "eth0")),
    (End("node2", "eth3"), End("node3", "eth1")),
    (End("node3", "eth2"), End("node3", "eth3")),
)


def far_end(end: End) -> End:
    for one, other in CABLES:
        if end in (one, other):
            return other if end == one else one
    raise ValueError(f"{end.node} has no cable in {end.nic}")


def number(node: str) -> int:
    return NODES.index(node) + 1


def mac(end: End) -> str:
    return f"52:54:00:00:{number(end.node):02x}:{NICS.index(end.nic):02x}"
