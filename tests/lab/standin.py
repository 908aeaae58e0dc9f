"""The stand-in for mstconfig (mstconfig/), installed on a node."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from typing import Literal

from . import host
from .node import Node

Fault = Literal["stuck", "reverting", "failing"]

STATE = "/var/lib/mstconfig-standin"

_SOURCES = host.LAB / "mstconfig"
# What a real card keeps in its flash is in files here, which a sandboxed unit could not write.
_DROP_IN = "/etc/systemd/system/rdmad-.service.d/mstconfig-standin.conf"


@dataclass
class Call:
    verb: str
    """Either "query" or "set", however it was spelt."""
    device: str
    arguments: list[str]
    capabilities: int
    """The effective set, as a mask."""
    status: int | None = None
    """None while it runs, and for good if it was killed."""


class Mstconfig:
    """Installs the stand-in as /usr/bin/mstconfig. All of its state outlives a power cut."""

    def __init__(self, node: Node, version: Literal["4.21.0", "4.26.0"] = "4.21.0") -> None:
        self._node = node
        knobs = shlex.quote((_SOURCES / "knobs").read_text())
        node.write(_DROP_IN, f"[Service]\nReadWritePaths={STATE}\n")
        node.run("set -e; cat >/usr/bin/mstconfig; chmod 755 /usr/bin/mstconfig;"
                 f"mkdir -p {STATE}; cd {STATE}; printf %s {knobs} >knobs; echo {version} >version;"
                 "echo >stuck; echo >reverting; echo >failing; echo 0 >delay; : >log;"
                 "sync; systemctl daemon-reload",
                 stdin=(_SOURCES / "mstconfig").read_bytes())

    def set_fault(self, fault: Fault, *knobs: str) -> None:
        """Name the knobs that have the fault, on every card. With none, the fault is gone.

        stuck: Next Boot keeps the new value, and Current never follows.
        reverting: Next Boot falls back to Current at a boot.
        failing: a set fails on reaching the knob, having written those before it.
        """
        self._write(fault, " ".join(knobs))

    def set_delay(self, seconds: float) -> None:
        """Make each set take this long before it writes."""
        self._write("delay", str(seconds))

    def calls(self) -> list[Call]:
        """Every query and set that found its device, over all boots."""
        calls: dict[str, Call] = {}
        for line in self._node.read(f"{STATE}/log").splitlines():
            match line.split():
                case ["start", process, capabilities, device, verb, *arguments]:
                    calls[process] = Call(verb, device, arguments, int(capabilities, 16))
                case ["end", process, status]:
                    calls[process].status = int(status)
        return list(calls.values())

    def sets(self) -> list[Call]:
        return [call for call in self.calls() if call.verb == "set"]

    def _write(self, file: str, line: str) -> None:
        self._node.run(f"echo {shlex.quote(line)} >{STATE}/{file} && sync {STATE}/{file}")
