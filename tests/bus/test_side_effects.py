"""Undo restores what a step changes in passing. Random hosts found each of these."""

import pytest

from lab.wait import wait_for
from undo import state
from undo.state import State

from .sandbox import Sandbox
from .test_random_hosts import Namespace

BRIDGE = "ip link add br0 up type bridge; ip link set eth0 master br0"
IPV6_MTU = "echo 1280 >/proc/sys/net/ipv6/conf/{}/mtu"


def file(*networks: str, port: str = "eth0", rest: str = "") -> str:
    entries = ", ".join(f'{{ name = "net{i}"; link = "ip"; subnet = "192.0.2.0/24"; {settings}'
                        f' port = {{ netdev = "{port}"; }}; }}'
                        for i, settings in enumerate(networks))
    return f"version = 1; networks = ( {entries} ); {rest}"


def own(last: int, mtu: int = 1500) -> str:
    return f'address = "192.0.2.{last}"; mtu = {mtu};'


EMPTY = "version = 1;"
CASES = {
    "the MTU of a bridge's port": (EMPTY, BRIDGE, file(own(1, 4200))),
    "IPv6 on a bridge whose MTU follows its port's": (
        EMPTY, f"{BRIDGE}; ip address add 2001:db8::1/64 dev br0", file(own(1, 1279))),
    "the IPv6 MTU of a link without carrier": (
        EMPTY, IPV6_MTU.format("eth3"), file(own(1, 4200), port="eth3")),
    "the IPv6 MTU when IPv6 is turned on again": (
        EMPTY, IPV6_MTU.format("eth0"),
        file(own(1, 4200), rest='sysctl = ["net.ipv6.conf.eth0.disable_ipv6=1"];')),
    "the order of two of our addresses": (file(own(2), own(6)), ":", file(own(1), own(6))),
}


def apply(host: Namespace, text: str, flags: str = "--force") -> int:
    return host.sh(f"echo '{text}' >/etc/rdmad/rdmad.conf; rdmactl apply {flags}").status


def prepared(box: Sandbox, earlier: str, foreign: str) -> tuple[Namespace, State]:
    host = Namespace(box)
    host.sh("ip link set eth0 up; ip link set eth3 up")
    assert apply(host, earlier) == 0

    def settle() -> None:
        wait_for(lambda: state.is_settled(State(host.sh(state.SCRIPT).out).links), "the links")

    settle()
    assert host.sh(f"set -e; {foreign}").status == 0
    settle()
    return host, State(host.sh(state.SCRIPT).out)


@pytest.mark.parametrize("case", CASES)
def test_a_rollback_restores(box: Sandbox, case: str) -> None:
    earlier, foreign, tried = CASES[case]
    host, before = prepared(box, earlier, foreign)

    assert apply(host, tried) == 0
    assert before.differences(State(host.sh(state.SCRIPT).out), after_steps=True)
    assert host.sh("rdmactl rollback --force").status == 0

    wait_for(lambda: not before.differences(State(host.sh(state.SCRIPT).out), after_steps=True),
             "the host to be as it was", timeout=10)


def test_taking_ipv6_from_a_bridge_needs_force(box: Sandbox) -> None:
    earlier, foreign, tried = CASES["IPv6 on a bridge whose MTU follows its port's"]
    host, before = prepared(box, earlier, foreign)

    assert apply(host, tried, flags="") == 1

    assert "2001:db8::1" in host.sh("rdmactl plan").out
    assert not before.differences(State(host.sh(state.SCRIPT).out), after_steps=False)
