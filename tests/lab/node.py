"""A node as a test sees it."""

from __future__ import annotations

import functools
import json
import shlex
from pathlib import PurePosixPath
from typing import Any

from . import host, machine, topology
from .agent import Job, Result
from .cables import Cables
from .errors import LabError, Timeout
from .topology import End
from .vm import BOOT_TIMEOUT, Vm
from .wait import together, wait_for


def parse_json(text: str) -> Any:
    """The `rdma -j link` of iproute2 6.15 does not close its list."""
    return json.loads(text + "]" * (text.startswith("[") and text.rstrip().endswith("}")))


class Node:
    def __init__(self, vm: Vm, cables: Cables, kernel: str) -> None:
        self.vm = vm
        self.name = vm.name
        self.kernel = kernel
        """The kernel's series: "6.1", "6.12" or "backports"."""
        self._cables = cables

    def __repr__(self) -> str:
        return self.name

    def start(self, command: str, user: str | None = None, stdin: str | bytes | None = None) -> Job:
        """Start a command of /bin/sh. A user is switched to directly, without PAM."""
        data = stdin.encode() if isinstance(stdin, str) else stdin or b""
        return self.vm.agent.start(command, user, data)

    def run(self, command: str, check: bool = True, timeout: float = 120, user: str | None = None,
            stdin: str | bytes | None = None) -> Result:
        __tracebackhide__ = True
        job = self.start(command, user, stdin)
        try:
            return job.wait(timeout, check)
        finally:
            job.kill()

    def json(self, command: str, **options: Any) -> Any:
        """Run a command, with the options of run(), and parse its output."""
        __tracebackhide__ = True
        result = self.run(command, **options)
        try:
            return parse_json(result.out)
        except ValueError as error:
            raise LabError(f"{self}: `{command}` printed no JSON ({error})\n"
                           f"{result.out}{result.err}") from None

    def read(self, path: str) -> str:
        return self.run(f"exec cat {shlex.quote(path)}").out

    def write(self, path: str, content: str | bytes) -> None:
        """Write a file, making its folder if need be. Like any write, it is not synced."""
        folder = shlex.quote(str(PurePosixPath(path).parent))
        self.run(f"[ -d {folder} ] || mkdir -p {folder}; exec cat >{shlex.quote(path)}",
                 stdin=content)

    def wait_until(self, command: str, timeout: float = 60, user: str | None = None) -> Result:
        """Run a command again and again until it succeeds."""
        __tracebackhide__ = True
        last = Result("", "", 0)

        def attempt() -> bool:
            nonlocal last
            last = self.run(command, check=False, timeout=timeout, user=user)
            return last.status == 0

        try:
            wait_for(attempt, f"`{command}` to succeed on {self}", timeout, interval=0.2)
        except Timeout as error:
            raise Timeout(f"{error}\n{last.out}{last.err}") from None
        return last

    def mac(self, nic: str) -> str:
        return topology.mac(End(self.name, nic))

    def pull_cable(self, nic: str) -> None:
        self._cables.set_plugged(End(self.name, nic), False)

    def plug_cable(self, nic: str) -> None:
        self._cables.set_plugged(End(self.name, nic), True)

    def unplug_nic(self, nic: str) -> None:
        """Take the card out of its PCI slot. The peer keeps its carrier."""
        self.vm.remove_device(nic)

    def plug_nic(self, nic: str) -> None:
        """Put the card back. The kernel gives it the lowest free ethN."""
        self.vm.add_device(machine.nic_device(End(self.name, nic)))
        self.wait_until(f"grep -qx {self.mac(nic)} /sys/class/net/*/address")
        self._cables.update()

    def reboot(self, settle: bool = True) -> None:
        """Reboot in good order. See wait_for_boot() for settle."""
        self.start("systemctl --no-wall reboot")
        self.vm.agent.abandon_jobs()
        self.wait_for_boot(settle)

    def cut_power(self) -> None:
        """Stop dead: what had not reached the disk is lost, and the peer loses carrier."""
        self.vm.pause()
        self.vm.qemu.command("system_reset")
        self._cables.set_powered(self.name, False)

    def power_on(self, settle: bool = True) -> None:
        self.vm.resume()
        self._cables.set_powered(self.name, True)
        self.wait_for_boot(settle)

    def wait_for_boot(self, settle: bool = True) -> None:
        """Wait until a new boot takes commands and, with settle, systemd has no job left of it."""
        self.vm.wait_for_agent(other_than=self.vm.boot_id)
        if settle:
            self.run("systemctl is-system-running --wait", check=False, timeout=BOOT_TIMEOUT)

    def journal(self) -> str:
        """The journal since the test began, over all boots."""
        return self.run("journalctl --no-hostname --output=short-precise "
                        f"--since=@{self.vm.since:.6f}", timeout=20).out

    def report(self) -> dict[str, str]:
        """What helps to understand a failure, by title."""
        try:
            journal = self.journal()
        except LabError as error:
            journal = f"cannot be read: {error}"
        return {f"{self} journal": host.tail(journal, 300),
                f"{self} console": host.tail(self.vm.console(), 40) or "(nothing)"}


def reboot_all(*nodes: Node, settle: bool = True) -> None:
    together(*(functools.partial(node.reboot, settle) for node in nodes))
