"""Random configurations for a node with the ports eth0 to eth3."""

from collections.abc import Collection, Sequence
from ipaddress import ip_network
from random import Random
from typing import Any, TypeVar

T = TypeVar("T")

EMPTY = "version = 1;\n"
PORTS = ("eth0", "eth1", "eth2", "eth3")
VLANS = (7, 8)
SUBNETS = {4: [ip_network(f"192.0.2.{64 * n}/26") for n in range(3)],
           6: [ip_network(f"2001:db8:{n + 1}::/64") for n in range(3)]}
HOSTS = (1, 2)
"""The addresses in a subnet that a file may give to the node."""

_MTUS = (None, None, None, 576, 1279, 1280, 1400, 1500, 4200, 9000)
_SYSCTLS = {"net.ipv4.conf.{}.rp_filter": (1, 2), "net.ipv4.conf.{}.arp_filter": (1,),
            "net.ipv4.conf.{}.forwarding": (0, 1), "net.ipv6.conf.{}.hop_limit": (32, 128),
            "net.ipv6.conf.{}.disable_ipv6": (0, 1), "net.ipv4.neigh.{}.ucast_solicit": (5,),
            "net.ipv4.tcp_ecn": (0, 1), "net.ipv4.ip_forward": (1,),
            "net.ipv6.conf.all.forwarding": (1,)}
# The kernel takes only a number. Sysctls come after all that is done to links.
_FAILING = "net.ipv4.conf.lo.tag=none"


class Files:
    """Each file repeats most choices of the one before, as an edit does."""

    def __init__(self, dice: Random, kinds: Collection[str]) -> None:
        self._dice = dice
        self._kinds = kinds
        self._chosen: dict[str, Any] = {}

    def next(self, failing: bool = False) -> str:
        bonds = self._bonds()
        ports = [f'bond = "{name}";' for name in bonds] * 3 + [
            f'netdev = "{port}";' for port in (*PORTS[:3], *PORTS[:2], *PORTS)
            if not any(port in members for members in bonds.values())]
        count = self._pick("networks", (1, 1, 1, 2, 2, 3, 0) if self._chosen.get("networks")
                           else (1, 1, 2, 3))
        sysctls = self._sysctls() + [_FAILING] * failing
        return (EMPTY + _list("bonds", [self._bond(*bond) for bond in bonds.items()])
                + _list("networks", [self._network(n, ports) for n in range(count)])
                + _list("sysctl", [f'"{each}"' for each in sysctls]))

    def _pick(self, what: str, options: Sequence[T]) -> T:
        if what not in self._chosen or self._chosen[what] not in options \
                or self._dice.random() < 0.4:
            self._chosen[what] = self._dice.choice(options)
        return self._chosen[what]

    def _bonds(self) -> dict[str, list[str]]:
        masters = self._pick("masters", ([None], ["bond0", None], ["bond0", "bond0", None],
                                         ["bond0", "bond1", None]))
        chosen = {port: self._pick(f"{port}.master", masters) for port in PORTS}
        bonds: dict[str, list[str]] = {}
        for port in self._pick("order", (PORTS, PORTS, PORTS[::-1])):
            if chosen[port] and "bond" in self._kinds:
                bonds.setdefault(chosen[port], []).append(port)
        return bonds

    def _bond(self, name: str, members: list[str]) -> str:
        mode = self._pick(f"{name}.mode", ("active-backup", "balance-xor", "802.3ad"))
        return _group(name=name, mode=mode, members=members,
                      miimon=self._pick(f"{name}.miimon", (None, 50)))

    def _network(self, number: int, ports: list[str]) -> str:
        def pick(key: str, options: Sequence[T]) -> T:
            return self._pick(f"net{number}.{key}", options)

        version = pick("version", (4, 4, 6))
        # Two ports in one subnet get source routing, like a network with a gateway.
        shared = number > 0 and pick("shared", (False, False, False, True))
        subnet = SUBNETS[version][0 if shared else number]
        routed = pick("routed", (False, False, True))
        vlan = pick("vlan", (None, None, None, *VLANS))
        far = f"203.0.113.{64 * number}/26" if version == 4 else f"2001:db8:f{number}::/48"
        return _group(
            f"port = {{ {pick('port', ports)} }};", name=f"net{number}", link="ip",
            subnet=str(subnet), address=str(subnet[pick("host", HOSTS) + 2 * number * shared]),
            vlan=vlan if "vlan" in self._kinds else None,
            mtu=pick("mtu", [mtu for mtu in _MTUS if version == 4 or not mtu or mtu >= 1280]),
            prefix=pick("prefix", (None, subnet.prefixlen + 2)) if routed else None,
            gateway=str(subnet[14]) if routed else None,
            routes=pick("routes", (None, [far])) if routed else None)

    def _sysctls(self) -> list[str]:
        return [f"{name.format(self._pick(f'{name} link', PORTS))}={self._pick(name, values)}"
                for name, values in _SYSCTLS.items() if self._pick(f"{name} set", range(12)) == 0]


def _group(*settings: str, **values: object) -> str:
    given = [f"{key} = {value!r};".replace("'", '"') for key, value in values.items() if value]
    return "{ " + " ".join([*given, *settings]) + " }"


def _list(key: str, items: list[str]) -> str:
    return f"{key} = (\n  " + ",\n  ".join(items) + " );\n" if items else ""
