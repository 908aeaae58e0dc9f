"""A host's network as the kernel tells it, and how two such states differ."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .foreign import MADE_AGAIN, Link, is_theirs

LINKS = "ip -json -details address"
LOAD_MODULES = "modprobe tls"
"""The bonding driver needs it, and a read-only sysctl lists it."""
SCRIPT = r"""
printf '%s\n' address nexthop 'neighbour show nud permanent' 'neighbour show proxy' |
    ip -json -details -batch -
for version in 4 6; do
    printf '%s\n' 'route show table all' rule | ip -$version -json -details -batch -
done
cd /proc/sys && grep -rs '' net/ipv4 net/ipv6 || :
"""
_SECTIONS = ("link", "nexthop", "neighbour", "proxy", "route4", "rule4", "route6", "rule6")

# Ifindexes, counters and timers. Which member of a bond is active follows from the bond's timers.
_IGNORED = re.compile(r"ifindex|link_index|link_failure_count|\w+_timer|ad_aggregator_id")
_ELECTED = re.compile(r"linkinfo\.info_(data\.(active_slave|ad_info\..*)"
                      r"|slave_data\.(state|ad_\w+_oper_port_state\w*))")
# The kernel makes the link-local address of a bond, and of what is on it, of whichever MAC that has
# when it comes up.
_MADE_OF_A_MAC = re.compile(r"fe80::[\w:]*ff:fe\w\w:\w+")
_LIFETIMES = ("valid_life_time", "preferred_life_time", "expires")
_IDENTITY = ("id", "local", "dst", "table", "metric", "prefsrc", "dev")
_FOREVER = 2 ** 32 - 1
_LONGEST_TRIAL = 600


@dataclass(frozen=True, order=True)
class Fact:
    section: str
    text: str

    def __str__(self) -> str:
        return f"{self.section} {self.text}"

    @property
    def is_made_again(self) -> bool:
        return self.section.startswith("route") and any(
            f"protocol={name} " in f"{self.text} " for name in MADE_AGAIN)


def _flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not _IGNORED.fullmatch(key):
                yield from _flatten(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _flatten(item, f"{path}.{index}")
    elif not isinstance(value, list):
        yield path, value
    # It repeats the carrier of a route's link, and for some routes only once that has changed.
    elif words := [str(item) for item in value if item != "linkdown"]:
        yield path, ",".join(words)


class State:
    def __init__(self, output: str) -> None:
        """From what SCRIPT prints."""
        self.facts: dict[Fact, list[int]] = {}
        """Each with the seconds that are left of its finite lifetimes."""
        self.theirs: set[str] = set()
        """What others have set, without the details that a harmless step can change."""
        self._broken: set[Fact] = set()
        """Routes that an earlier change has left in a state that the kernel refuses to make."""
        lines = output.splitlines()
        sections = dict(zip(_SECTIONS, map(json.loads, lines)))
        self.links: list[Link] = sections.pop("link")
        self._addresses = {entry["local"] for link in self.links for entry in link["addr_info"]}

        for link in self.links:
            name = link["ifname"]
            # A working link says UNKNOWN until the kernel's next round over the carriers.
            running = {"operstate": link["operstate"].replace("UNKNOWN", "UP")}
            for key, value in _flatten({**link, **running, "addr_info": []}):
                if not (_ELECTED.fullmatch(key) and "bond" in link["linkinfo"].values()):
                    self.facts[Fact("link", f"{name} {key}={value}")] = []
            for address in link["addr_info"]:
                self._add("address", {"dev": name, **address})
        for section, entries in sections.items():
            for entry in entries:
                self._add(section, entry)
        for line in lines[len(_SECTIONS):]:
            self.facts[Fact("sysctl", line)] = []

    def _add(self, section: str, entry: dict[str, Any]) -> None:
        fields = dict(_flatten(entry))
        if fields.get("protocol") in MADE_AGAIN:
            fields.pop("prefsrc", None)  # The kernel takes it away with the address.
        finite = {key: fields[key] for key in _LIFETIMES if fields.get(key, _FOREVER) != _FOREVER}
        text = " ".join(f"{key}={'finite' if key in finite else value}"
                        for key, value in fields.items() if key in finite or key not in _LIFETIMES)
        if not fields.get("dev", "eth").startswith("eth"):
            text = _MADE_OF_A_MAC.sub("fe80::MAC", text)
        while Fact(section, text) in self.facts:
            text += " again"
        fact = Fact(section, text)
        self.facts[fact] = list(finite.values())
        if "dead" in fields.get("flags", "") or {fields.get("prefsrc")} - {None, *self._addresses}:
            self._broken.add(fact)
        elif is_theirs(section, entry) and not fact.is_made_again:
            self.theirs.add(" ".join([section, *(f"{key}={fields[key]}" for key in _IDENTITY
                                                 if key in fields)]))

    def differences(self, later: "State", after_steps: bool) -> list[str]:
        """Once steps have run, a route may be missing that its owner would make again."""
        lines = [(fact, "-") for fact in self.facts.keys() - later.facts.keys()
                 if not (after_steps and (fact.is_made_again or fact in self._broken))]
        lines += [(fact, "+") for fact in later.facts.keys() - self.facts.keys()]
        lines += [(fact, f"lifetime {old} became {new}:") for fact, lifetimes in self.facts.items()
                  for old, new in zip(lifetimes, later.facts.get(fact, []))
                  if not old - _LONGEST_TRIAL <= new <= old]
        return [f"{sign} {fact}" for fact, sign in sorted(lines)]


def is_settled(links: list[Link]) -> bool:
    """Whether the kernel has caught up with each carrier, and has tested each address."""
    def has_settled(link: Link) -> bool:
        if "LOWER_UP" not in link["flags"]:
            return link["operstate"] not in ("UP", "UNKNOWN")
        if link.get("linkinfo", {}).get("info_slave_kind") == "bond":
            return link["operstate"] == "UP"
        return link["operstate"] in ("UP", "UNKNOWN") and not any(
            entry.get("tentative") and not entry.get("dadfailed") for entry in link["addr_info"])

    return all(map(has_settled, links))
