"""The commands of docs/getting-started.md, on two nodes that have never had the product."""

import re

import pytest

from support.building import debian_packages
from support.examples import of_kind

from .node import Node
from .wait import together

pytestmark = [pytest.mark.long, pytest.mark.bare("node1", "node2")]

COMMAND = re.compile(r"(?ms)^(\w+)# ([^\n]*<<END\n.*?^END|[^\n]*)\n(.*?)(?=^\w+# |\Z)")


def steady(output: str) -> list[list[str]]:
    """The words of each line, without measured times and the services that happen to run."""
    output = re.sub(r"[\d.]+ [mµu]?s\b|(?<=they restart for:).*", "", output)
    return [line.split() for line in output.strip().splitlines()]


def test_two_hosts_get_from_the_packages_to_a_ping(node1: Node, node2: Node) -> None:
    hosts = {"node1": [node1], "node2": [node2], "both": [node1, node2]}
    for node in hosts["both"]:
        for name, path in debian_packages().items():
            node.write(f"/root/{name}.deb", path.read_bytes())
    commands = COMMAND.findall("".join(block.text for block in of_kind("console")))
    assert "rdmactl ping" in [command for _, command, _ in commands]

    for prompt, command, shown in commands:
        results = together(*(lambda node=node: node.run(f"cd /root; {command}\n", timeout=180)
                             for node in hosts[prompt]))
        for result in results:
            assert steady(result.out) == steady(shown), command
