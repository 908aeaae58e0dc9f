"""init hands out no address that is someone else's."""

from __future__ import annotations

import ipaddress
import json
import re

import pytest

from support.program import Result, rdmactl
from support.synthetic import Snapshot


def init(addresses: list[str], routes: list[tuple[str, str | None]], status: int = 0) -> Result:
    """On a node with a management link, and a port that has no address yet."""
    host = Snapshot()
    host.connectx("eth0", "0000:18:00.0")
    host.link("eno1", *addresses)
    host.data["routes"] = [{"destination": destination, "gateway": gateway, "netdev": "eno1",
                            "table": 254} for destination, gateway in routes]
    return rdmactl("init", "--nodes", "node[1-3]", "--from", "-", stdin=json.dumps(host.data),
                   status=status)


@pytest.mark.parametrize("addresses, routes, taken", [
    (["10.7.0.5/8"], [("10.0.0.0/8", None), ("0.0.0.0/0", "10.100.0.1")], "10.0.0.0/8"),
    (["192.0.2.5/32"], [("0.0.0.0/0", "10.100.0.1")], "10.100.0.0/16"),
    (["10.100.0.2/24"], [], "10.100.0.0/16"),
    (["192.0.2.5/24"], [("10.96.0.0/12", "192.0.2.1")], "10.96.0.0/12"),
], ids=["wide subnet", "gateway on the link", "link that is down", "routed"])
def test_a_subnet_in_use_is_passed_over(addresses: list[str], routes: list[tuple[str, str | None]],
                                        taken: str) -> None:
    given = re.findall(r'rail0 = "(.*?)"', init(addresses, routes).out)

    assert len(set(given)) == 3
    assert not any(ipaddress.ip_address(each) in ipaddress.ip_network(taken) for each in given)


def test_the_default_route_of_a_vpn_takes_no_subnet() -> None:
    assert "10.100.0.1" in init([], [("0.0.0.0/1", "192.0.2.1"), ("128.0.0.0/1", "192.0.2.1")]).out


def test_with_no_subnet_free_nothing_is_handed_out() -> None:
    private = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10")
    result = init([], [(each, "192.0.2.1") for each in private], status=1)

    assert result.out == "" and "no private subnet free" in result.err
