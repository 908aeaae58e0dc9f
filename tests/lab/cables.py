"""Carrier on the cables between the nodes."""

import threading

from . import topology
from .topology import End
from .vm import Vm


class Cables:
    def __init__(self, vms: dict[str, Vm]) -> None:
        self._vms = vms
        self._pulled: set[End] = set()
        self._dead: set[End] = set()
        self._lock = threading.RLock()

    def reset(self) -> None:
        self._pulled.clear()
        self._dead.clear()

    def pull_all(self) -> None:
        self._mark(self._pulled, {end for cable in topology.CABLES for end in cable}, True)

    def set_plugged(self, end: End, plugged: bool) -> None:
        self._mark(self._pulled, {end, topology.far_end(end)}, not plugged)

    def set_powered(self, node: str, powered: bool) -> None:
        self._mark(self._dead, {End(node, nic) for nic in topology.NICS}, not powered)

    def update(self) -> None:
        """Tell QEMU.

        A node that merely takes no part in a test leaves its peer's carrier on. Its own ends go
        down, so that QEMU discards frames for it; otherwise they would queue up, stall the sender
        and arrive in a later test.
        """
        with self._lock:
            for cable in topology.CABLES:
                whole = (self._pulled | self._dead).isdisjoint(cable)
                for end in cable:
                    vm = self._vms[end.node]
                    if vm.launched():
                        vm.set_carrier(end.nic, whole and vm.powered)

    def _mark(self, marked: set[End], ends: set[End], mark: bool) -> None:
        with self._lock:
            if mark:
                marked |= ends
            else:
                marked -= ends
            self.update()
