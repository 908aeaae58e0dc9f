"""A network is ready only if its packets can leave, and others' addresses stay as they are."""

from typing import Any

from lab.wait import wait_for

from . import test_apply
from .files import cluster
from .sandbox import Sandbox
from .test_apply import apply

node = test_apply.node

IPV6 = cluster(address="2001:db8::[1-3]").replace("192.0.2.0/24", "2001:db8::/64")


def ip(box: Sandbox, words: str) -> Any:
    result = box.run("ip", "-j", *words.split())
    return result.json if result.out else None


def addresses(box: Sandbox) -> dict[str, Any]:
    return {each["local"]: each for each in ip(box, "address show eth0")[0]["addr_info"]}


def wait_for_fault(box: Sandbox, words: str) -> None:
    wait_for(lambda: words in box.get("Manager.Reason"), f"the reason to say {words}", 15)
    assert words in box.rdmactl("status", status=1).out


def test_a_later_address_keeps_its_lifetimes_label_and_routes(node: Sandbox) -> None:
    ip(node, "address add 192.0.2.99/24 dev eth0 label eth0:dhcp broadcast + noprefixroute"
             " valid_lft 5000 preferred_lft 4000")
    ip(node, "route add 203.0.113.0/24 dev eth0 src 192.0.2.99")

    apply(node, cluster("mtu = 2000;", address="192.0.2.[11-13]"))

    theirs = addresses(node)["192.0.2.99"]
    assert 4900 < theirs["valid_life_time"] <= 5000 and 3900 < theirs["preferred_life_time"] <= 4000
    assert (theirs["label"], theirs["broadcast"], theirs["noprefixroute"]) == (
        "eth0:dhcp", "192.0.2.255", True)
    assert ip(node, "route show 203.0.113.0/24")[0]["prefsrc"] == "192.0.2.99"


def test_the_route_of_the_subnet_is_put_back(node: Sandbox) -> None:
    ip(node, "route delete 192.0.2.0/24")

    wait_for(lambda: ip(node, "route show 192.0.2.0/24"), "the route", 15)
    assert ip(node, "route get 192.0.2.2")[0]["dev"] == "eth0"
    node.rdmactl("wait")


def test_a_port_in_a_bridge_is_not_ready(node: Sandbox) -> None:
    ip(node, "link add theirs up type bridge")
    ip(node, "link set eth0 master theirs")
    wait_for_fault(node, "theirs")

    ip(node, "link set eth0 nomaster")
    wait_for(lambda: node.get("Manager.State") == "ready", "the node to be ready", 15)


def test_a_network_whose_packets_leave_by_another_link_is_not_ready(node: Sandbox) -> None:
    node.add_link("vpn0")
    ip(node, "link set vpn0 up")
    ip(node, "route add 192.0.2.0/25 dev vpn0")

    wait_for_fault(node, "would leave by vpn0")


def test_a_duplicate_address_is_tried_again(box: Sandbox) -> None:
    box.add_link("eth0")
    ip(box, "address add 2001:db8::1/64 dev eth0-peer nodad")
    box.start(IPV6)
    wait_for(lambda: addresses(box).get("2001:db8::1", {}).get("dadfailed"), "the duplicate", 15)
    box.rdmactl("status", status=1)

    ip(box, "address delete 2001:db8::1/64 dev eth0-peer")

    box.rdmactl("wait", "--timeout", "20")
    assert "tentative" not in addresses(box)["2001:db8::1"]


def test_the_rule_follows_an_address_that_is_not_ours(box: Sandbox) -> None:
    def sources() -> list[str]:
        return [rule["src"] for rule in ip(box, "rule") if rule["priority"] == 30000]

    box.allow_network_sysctls()
    box.add_link("eth0")
    ip(box, "address add 192.0.2.50/24 dev eth0")
    box.start(cluster('gateway = "192.0.2.254";', address="auto"))
    wait_for(lambda: sources() == ["192.0.2.50"], "the rule", 15)

    ip(box, "address delete 192.0.2.50/24 dev eth0")
    ip(box, "address add 192.0.2.60/24 dev eth0")

    wait_for(lambda: sources() == ["192.0.2.60"], "the rule to follow", 15)
