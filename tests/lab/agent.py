"""Commands in a guest. guest/agent.c is the other end, and describes the messages."""

from __future__ import annotations

import contextlib
import itertools
import signal
import socket
import threading
import time
from dataclasses import dataclass

from .errors import LabError, Timeout

_INPUT_CHUNK = 128 * 1024
_SEND_TIMEOUT = 60

# Never reused, so that a late answer from before a restore matches nothing.
_IDS = itertools.count(time.time_ns() // 1000)


@dataclass(frozen=True)
class Result:
    out: str
    err: str
    status: int
    """As in the shell: 128 plus the signal's number if one ended the command."""


class CommandFailed(LabError):
    def __init__(self, title: str, result: Result) -> None:
        super().__init__(f"{title} exited with {result.status}\n{result.out}{result.err}")
        self.result = result


class Job:
    """A command that has been started."""

    def __init__(self, agent: "Agent", title: str) -> None:
        self.id = next(_IDS)
        self.stdout = bytearray()
        self.stderr = bytearray()
        self._agent = agent
        self._title = title
        self._status: int | None = None
        self._over = threading.Event()

    def running(self) -> bool:
        return not self._over.is_set()

    def output(self) -> str:
        """What it has written so far: standard output, then standard error."""
        return _text(self.stdout) + _text(self.stderr)

    def wait(self, timeout: float = 120, check: bool = True) -> Result:
        __tracebackhide__ = True
        if not self._over.wait(timeout):
            raise Timeout(f"{self._title} still runs after {timeout:g} s\n{self.output()}")
        if self._status is None:
            raise LabError(f"{self._title} was lost with its node\n{self.output()}")
        result = Result(_text(self.stdout), _text(self.stderr), self._status)
        if check and result.status != 0:
            raise CommandFailed(self._title, result)
        return result

    def kill(self, signal_number: int = signal.SIGKILL) -> None:
        """Signal the command and its children, without waiting for them."""
        if self.running():
            self._agent.send(("kill", self.id, bytes([signal_number])))

    def finish(self, status: int | None) -> None:
        if self.running():
            self._status = status
            self._over.set()


class Agent:
    def __init__(self, node: str, connection: socket.socket) -> None:
        self._node = node
        self._connection = connection
        self._jobs: dict[int, Job] = {}
        self._sending = threading.Lock()
        connection.settimeout(_SEND_TIMEOUT)
        threading.Thread(target=self._receive, daemon=True).start()

    def start(self, command: str, user: str | None, stdin: bytes) -> Job:
        job = self._new_job(f"`{command}`")
        self.send(*(("input", job.id, stdin[start:start + _INPUT_CHUNK])
                    for start in range(0, len(stdin), _INPUT_CHUNK)),
                  ("run", job.id, f"{user or ''}\0{command}".encode()))
        return job

    def hello(self, timeout: float) -> str | None:
        """Wake the agent. Return the boot id, or None without an answer."""
        job = self._new_job("hello")
        self.send(("hello", job.id, b""))
        try:
            return job.wait(timeout).out.strip()
        except Timeout:
            return None

    def set_clock(self) -> None:
        self.send(("clock", 0, str(time.time()).encode()))

    def park(self) -> None:
        job = self._new_job("park")
        self.send(("park", job.id, b""))
        job.wait()

    def abandon_jobs(self) -> None:
        jobs, self._jobs = self._jobs, {}
        for job in list(jobs.values()):
            job.finish(None)

    def send(self, *messages: tuple[str, int, bytes]) -> None:
        with self._sending:
            try:
                for verb, job_id, payload in messages:
                    self._connection.sendall(f"\n{verb} {job_id} {payload.hex()}\n".encode())
            except OSError as error:
                raise LabError(f"{self._node}: cannot reach the agent: {error}") from error

    def _new_job(self, title: str) -> Job:
        job = Job(self, f"{self._node}: {title}")
        self._jobs[job.id] = job
        return job

    def _receive(self) -> None:
        pending = b""
        while True:
            try:
                data = self._connection.recv(1 << 16)
            except TimeoutError:
                continue
            except OSError:
                break
            if not data:
                break
            *lines, pending = (pending + data).split(b"\n")
            for line in filter(None, lines):
                # A torn line, or one about an abandoned job.
                with contextlib.suppress(ValueError, LookupError):
                    self._dispatch(line.decode())
        self._connection.close()
        self.abandon_jobs()

    def _dispatch(self, line: str) -> None:
        verb, job_id, payload = line.split(" ")
        job, data = self._jobs[int(job_id)], bytes.fromhex(payload)
        if verb == "out":
            job.stdout += data
        elif verb == "err":
            job.stderr += data
        elif verb == "exit":
            job.finish(data[0])


def _text(data: bytearray) -> str:
    return bytes(data).decode(errors="replace")
