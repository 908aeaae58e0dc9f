"""One QEMU process and its monitor."""

from __future__ import annotations

import functools
import json
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import host
from .errors import LabError
from .wait import wait_for

# The parent-death signal comes when the *thread* that forked ends, so one lasting thread forks.
_LAUNCHER = ThreadPoolExecutor(1)
_MONITOR_TIMEOUT = 120


def connect(path: Path) -> socket.socket | None:
    """Connect to a Unix socket, however long its path. None if nothing listens there."""
    folder = os.open(path.parent, os.O_PATH)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(f"/proc/self/fd/{folder}/{path.name}")
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    finally:
        os.close(folder)
    return connection


@functools.cache
def _long_queues() -> list[str]:
    """A prefix that gives a command systemd's queue length for datagram sockets, if we may.

    poll() does not see a full queue at the other end of a cable. With the kernel's default of 10,
    QEMU spins on it while the peer's NIC is down, and its guest runs several times slower.
    """
    prefix = ["unshare", "--net", "sh", "-c",
              'echo 512 >/proc/sys/net/unix/max_dgram_qlen && exec "$@"', "sh"]
    try:
        host.run(*prefix, "true")
    except LabError:
        return []
    return prefix


class Qemu:
    """Starts paused, and never outlives this process."""

    def __init__(self, name: str, command_line: list[str], folder: Path) -> None:
        self._name = name
        self._folder = folder
        self._log = folder / f"{name}.log"
        self._lock = threading.Lock()

        # The shell covers a parent that died before setpriv asked for the signal.
        guard = ["setpriv", "--pdeathsig", "KILL",
                 "sh", "-c", f'[ "$PPID" = {os.getpid()} ] && exec "$@"', "sh"]
        # Its own group keeps Ctrl-C away. Its own session would also set it apart from nice(1).
        with self._log.open("w") as log:
            self._process = _LAUNCHER.submit(
                subprocess.Popen, [*guard, *_long_queues(), *command_line, "-S"], cwd=folder,
                env=host.environment(), stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                process_group=0).result()

        monitor = self.channel("qmp")
        monitor.settimeout(_MONITOR_TIMEOUT)
        with monitor:
            self._monitor = monitor.makefile("rw")
        self.command("qmp_capabilities")

    def channel(self, use: str) -> socket.socket:
        def attempt() -> socket.socket | None:
            if not self.running():
                raise self._ended()
            return connect(self._folder / f"{self._name}.{use}")

        return wait_for(attempt, f"QEMU to open {self._name}.{use}", interval=0.01)

    def command(self, name: str, arguments: dict[str, Any] | None = None) -> Any:
        with self._lock:
            try:
                print(json.dumps({"execute": name, "arguments": arguments or {}}),
                      file=self._monitor, flush=True)
                for line in self._monitor:
                    message = json.loads(line)
                    if "return" in message:
                        return message["return"]
                    if "error" in message:
                        raise LabError(f"{self._name}: {name}: {message['error']['desc']}")
            except OSError as error:
                raise self._ended() from error
            raise self._ended()

    def human(self, line: str) -> None:
        """Run a command of the human monitor, which prints something only when it fails."""
        if complaint := self.command("human-monitor-command", {"command-line": line}):
            raise LabError(f"{self._name}: {line}: {complaint.strip()}")

    def running(self) -> bool:
        return self._process.poll() is None

    def quit(self) -> None:
        """End the process and leave its disk whole."""
        self._process.terminate()
        self._process.wait()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _ended(self) -> LabError:
        return LabError(f"{self._name}: QEMU has ended or hangs\n{self._log.read_text()}")
