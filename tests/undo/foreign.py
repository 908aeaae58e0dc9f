"""Random state of other people's, as shell scripts. The kernel refuses a few of the requests."""

import itertools
from collections.abc import Collection, Iterator
from ipaddress import IPv4Interface, IPv6Interface, ip_interface, ip_network
from random import Random
from typing import Any, Union

from .files import HOSTS, PORTS, SUBNETS, VLANS

Link = dict[str, Any]
"""As `ip -json address` prints it."""
Address = Union[IPv4Interface, IPv6Interface]

MADE_AGAIN = ("bird", "zebra", "ra")
"""Protocols whose routes are left to their owner to make again."""

_HOSTS = range(8, 13)
_TABLES = (100, 200, 70000)
_PROTOCOLS = ("boot", "static", "dhcp") * 4 + MADE_AGAIN
_METRICS = ("mtu 1300", "mtu lock 1290", "advmss 1200", "initcwnd 20 initrwnd 30", "hoplimit 9",
            "rto_min 50ms", "congctl reno", "features ecn", "quickack 1")
_SYSCTLS = {"ipv4/conf/{}/rp_filter": 2, "ipv4/conf/{}/promote_secondaries": 1,
            "ipv4/conf/{}/proxy_arp": 1, "ipv4/conf/{}/forwarding": 1,
            "ipv4/conf/{}/accept_redirects": 0, "ipv4/neigh/{}/gc_stale_time": 90,
            "ipv6/conf/{}/keep_addr_on_down": 1, "ipv6/conf/{}/accept_ra": 0,
            "ipv6/conf/{}/hop_limit": 99, "ipv6/conf/{}/mtu": 1280, "ipv6/conf/{}/proxy_ndp": 1,
            "ipv6/neigh/{}/gc_stale_time": 90}
_ARP_SYSCTLS = {"ipv4/conf/{}/arp_ignore": 2, "ipv4/conf/{}/arp_announce": 1}
# Duplicate address detection takes up to two seconds, which only some seeds can afford.
_QUICK_DETECTION = """for link in /proc/sys/net/ipv6/conf/*; do
    echo 0 >$link/router_solicitation_delay; echo 0 >$link/dad_transmits
done
"""


def is_theirs(section: str, entry: dict[str, Any]) -> bool:
    """Whether an entry of a listing is one that neither a file nor the kernel would make."""
    if section == "address":
        return entry["scope"] == "global" and ip_interface(entry["local"]).packed[-1] % 64 in _HOSTS
    if section.startswith("route"):
        return entry["dst"].startswith(("default", "198.19.", "198.51.100.", "2001:db8:b:"))
    return not section.startswith("rule")


def _batch(requests: list[str], option: str = "") -> str:
    lines = "".join(f"{' '.join(request.split())}\n" for request in requests)
    return f"ip {option}-force -batch - <<END\n{lines}END\n" if requests else ""


class Foreign:
    def __init__(self, dice: Random, kinds: Collection[str]) -> None:
        self._dice = dice
        self._kinds = kinds
        self._numbers = itertools.count(1)
        # Hosts that have little get past the guard, and so try other paths than full ones.
        self._density = dice.choice((0.3, 0.6, 1, 1))

    def ports(self) -> str:
        """The ports of a fresh node, and what is on them."""
        script = _QUICK_DETECTION if self._dice.random() < 0.85 else ""
        requests, links = [], []
        for port in PORTS:
            mtu = self._dice.choice((1500, 1500, 1500, 1400, 4200, 9000))
            # Up once in any case: a link shows its queueing discipline only from then on.
            requests.append(f"link set {port} mtu {mtu} {self._maybe(0.15, self._mac('address'))}"
                            f" {self._maybe(0.1, 'txqueuelen 500 alias theirs')} up")
            links.append({"ifname": port, "mtu": mtu, "addr_info": [], "flags": ["UP"]})
            if self._dice.random() < 0.25:
                requests.append(f"link set {port} down")
                links[-1]["flags"] = []

        if self._often(0.2):
            kind = self._dice.choice([kind for kind in ("bridge", "bond") if kind in self._kinds])
            port = self._dice.choice(links)
            port["master"] = "theirs"
            requests += [f"link add theirs {self._mac('address')} up type {kind}",
                         f"link set {port['ifname']} down",
                         f"link set {port['ifname']} master theirs up"]
            links.append({"ifname": "theirs", "mtu": 1400, "addr_info": [], "flags": ["UP"]})
        return script + _batch(requests) + self._sysctls(links, _ARP_SYSCTLS) + self.on_links(links)

    def on_links(self, links: list[Link], in_force: str = "") -> str:
        """Stacked links, sysctls and addresses, none of which the file `in_force` is against."""
        links = [link for link in links if "master" not in link]
        requests = []
        for link in list(links):
            # On a link that is down, the kernel would leave the carrier of a new one stale.
            while link["mtu"] >= 1280 and "UP" in link["flags"] and self._often(0.3):
                links.append(self._stack(link, requests))
                link = self._dice.choice((link, links[-1]))
        addresses = [request for link in links for request in self._addresses(link)]
        return _batch(requests) + self._sysctls(links, _SYSCTLS, in_force) + _batch(addresses)

    def on_addresses(self, links: list[Link]) -> str:
        """Routes, next hops, rules and neighbours."""
        script = ""
        for version in (4, 6):
            ways = [(link["ifname"], address) for link in links
                    if "UP" in link["flags"] and "master" not in link
                    for entry in link["addr_info"] if entry["scope"] == "global"
                    if not entry.get("noprefixroute")
                    if (address := ip_interface(f"{entry['local']}/{entry['prefixlen']}"))
                    .version == version and address.network.num_addresses >= 16]
            requests = [request for _ in range(2 * len(ways)) if self._often(0.6)
                        for request in self._route(ways)]
            requests += [self._neighbour(*way) for way in ways if self._often(0.3)]
            # A rule may have no address to tell its family by, and a group must have no family.
            rules = [request for request in requests if request.startswith("rule")]
            # Rules first, as they decide which gateways the kernel accepts.
            script += _batch(rules, f"-{version} ")
            script += _batch([request for request in requests if request not in rules])
        return script

    def _often(self, chance: float) -> bool:
        return self._dice.random() < chance * self._density

    def _maybe(self, chance: float, words: str) -> str:
        return words if self._dice.random() < chance else ""

    def _mac(self, keyword: str) -> str:
        return f"{keyword} 02:00:5e:00:" + next(self._numbers).to_bytes(2, "big").hex(":")

    def _stack(self, parent: Link, requests: list[str]) -> Link:
        name = f"up{next(self._numbers)}"
        mtu = self._dice.choice((parent["mtu"], parent["mtu"], max(1280, parent["mtu"] - 100)))
        kind = f"{self._mac('address')} type macvlan mode bridge"
        vlan = self._dice.choice((*VLANS, 100 + next(self._numbers), 100 + next(self._numbers)))
        if self._dice.random() < 0.6 and "vlan" in self._kinds:
            kind = f"type vlan id {vlan}"
        requests.append(f"link add {name} link {parent['ifname']} mtu {mtu} {kind}")
        requests.append(f"link set {name} up")
        flags = ["UP"] if self._dice.random() < 0.85 else []
        if not flags:
            requests.append(f"link set {name} down")
        return {"ifname": name, "mtu": mtu, "addr_info": [], "flags": flags}

    def _sysctls(self, links: list[Link], values: dict[str, int], in_force: str = "") -> str:
        return "".join(f"echo {value} >/proc/sys/net/{name.format(link['ifname'])}\n"
                       for link in links for name, value in values.items()
                       if self._often(0.12) and name.rpartition("/")[2] not in in_force)

    def _addresses(self, link: Link) -> Iterator[str]:
        subnets = [ip_interface(f"{entry['local']}/{entry['prefixlen']}").network
                   for entry in link["addr_info"] if entry["scope"] == "global"]
        # On a link that is down, the kernel gives them routes or not as its history has it.
        ipv6 = link["mtu"] >= 1280 and "UP" in link["flags"]
        for version in (4, 4, 6, 6) if ipv6 else (4, 4):
            number = next(self._numbers) % 256
            subnet = ip_network(f"198.18.{number}.0/24" if version == 4
                                else f"2001:db8:a:{number}::/64")
            known = [each for each in subnets if each.version == version and each.num_addresses > 8]
            host = self._dice.choice(_HOSTS)
            if known and self._dice.random() < 0.6:
                subnet = self._dice.choice(known)
            elif self._dice.random() < 0.2:
                # Where a file may put the node too, even at the very address.
                subnet = self._dice.choice(SUBNETS[version])
                host = self._dice.choice((host, host, *HOSTS))
            if self._often(0.6):
                subnets.append(subnet)
                yield self._address(link["ifname"],
                                    ip_interface(f"{subnet[host]}/{subnet.prefixlen}"))
        if ipv6 and self._often(0.1):
            yield f"address add fe80::{next(self._numbers)}/64 dev {link['ifname']}"

    def _address(self, link: str, address: Address) -> str:
        valid = self._dice.randrange(3600, 90000)
        preferred = self._dice.choice((valid, valid // 2, 0))
        words = [f"{address.ip} peer {address.network[13]}" if self._dice.random() < 0.1
                 else str(address), f"dev {link}",
                 self._maybe(0.35, f"valid_lft {valid} preferred_lft {preferred}"),
                 self._maybe(0.15, f"metric {next(self._numbers)}"),
                 self._maybe(0.1, "noprefixroute")]
        if address.version == 4:
            words += [self._maybe(0.2, f"label {link}:x"), self._maybe(0.3, "broadcast +"),
                      self._maybe(0.05, "scope link")]
        else:
            words += [self._maybe(0.3, "nodad"), self._maybe(0.05, "home")]
        return f"address add {' '.join(words)}"

    def _route(self, ways: list[tuple[str, Address]]) -> Iterator[str]:
        link, address = self._dice.choice(ways)
        number = next(self._numbers)
        v4 = address.version == 4
        to = f"198.19.{number % 256}.0/24" if v4 else f"2001:db8:b:{number}::/64"
        default = self._dice.random() < 0.2
        if default:
            to = "0.0.0.0/0" if v4 else "::/0"
        table = self._dice.choice(("main", "main", "main", *_TABLES))
        if table != "main":
            selector = self._dice.choice((f"from {address.ip}", f"oif {link}", f"fwmark {number}"))
            yield f"rule add {selector} priority {1000 + number} table {table}"

        hops = [f"via {each.network[14]} dev {name}"
                for name, each in self._dice.sample(ways, min(len(ways), 3))]
        way = f"via {address.network[14]} dev {link}"
        shape = self._dice.choice(("gateway", "gateway", "gateway", "device", "onlink", "inet6",
                                   "multipath", "object", "group", "twins", "behind", "nowhere"))
        if shape == "device":
            way = f"dev {link}"
        elif shape == "onlink":
            way = f"via {'198.51.100.1' if v4 else '2001:db8:c::1'} dev {link} onlink"
        elif shape == "inet6":
            way = f"via inet6 fe80::1 dev {link}"
        elif shape == "multipath":
            way = " ".join(f"nexthop {hop} weight {self._dice.randint(1, 3)}" for hop in hops)
        elif shape in ("object", "group"):
            ids = [next(self._numbers) for _ in (hops if shape == "group" else hops[:1])]
            yield from (f"nexthop add id {each} {hop}" for each, hop in zip(ids, hops))
            if shape == "group":
                yield f"nexthop add id {number} group " + "/".join(
                    f"{each},{self._dice.randint(1, 3)}" for each in ids)
            way = f"nhid {number if shape == 'group' else ids[0]}"
        elif shape == "behind":
            # The gateway is reached only by another route, which has to come back first.
            gateway = f"198.51.100.{2 + number % 250}" if v4 else f"2001:db8:c::1:{number}"
            yield f"route add {gateway} dev {link}"
            way = f"via {gateway} dev {link}"

        words = [f"{to} table {table} proto {self._dice.choice(_PROTOCOLS)}",
                 self._maybe(1 if default else 0.4, f"metric {number}"),
                 self._maybe(0.25, f"src {address.ip}"),
                 self._maybe(0.3, self._dice.choice(_METRICS))]
        if v4:
            words += [self._maybe(0.05, "tos 0x10"), self._maybe(0.05, "realm 5")]
        else:
            words += [self._maybe(0.3, f"expires {self._dice.randrange(3600, 90000)}"),
                      self._maybe(0.2, "pref high"), self._maybe(0.05, "from 2001:db8:d::/48")]
        route = " ".join(words)
        yield f"route add blackhole {route}" if shape == "nowhere" else f"route add {route} {way}"
        if shape == "twins":
            yield f"route append {route} via {address.network[13]} dev {link}"

    def _neighbour(self, link: str, address: Address) -> str:
        neighbour = address.network[self._dice.choice((7, 13, 14))]
        if self._dice.random() < 0.3:
            return f"neighbour replace proxy {neighbour} dev {link}"
        return (f"neighbour replace {neighbour} dev {link} {self._mac('lladdr')} nud permanent"
                f" {self._maybe(0.2, 'router')}")
