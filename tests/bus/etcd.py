"""Real etcd on the loopback of a sandbox, rdmad-etcd beside it, and synthetic records."""

from __future__ import annotations

import base64
import ctypes
import http.client
import json
import os
import shutil
import signal
import ssl
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import pytest

from lab.wait import wait_for
from support import missing
from support.program import run

from .sandbox import Sandbox

T = TypeVar("T")

UID = 64999
AS_SERVICE = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups", "--pdeathsig=KILL"]
FOLDER = "/rdmad/default/nodes/"
PASSWORD = 'hunter2 "é\\'
SECRETS = "/run/secrets"

_CLONE_NEWNET = 0x40000000


def inside(box: Sandbox, action: Callable[[], T]) -> T:
    """Call it in a thread that is in the sandbox's network namespace. Sockets stay there."""
    def enter_and_act() -> T:
        with open(box.root.parent / "ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0
        return action()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(enter_and_act).result()


def encode(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def record(*endpoints: dict[str, Any], state: str = "ready", **summary: Any) -> str:
    lines = ({"version": 1, "state": state, "endpoints": endpoints}, {"version": 1, **summary})
    return "\n".join(json.dumps(line, separators=(",", ":")) for line in lines)


def make_certificates(folder: Path) -> None:
    """Two authorities, and from the first a server's and a client's certificate."""
    def make(name: str, subject: str, *options: object) -> None:
        run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", subject, "-keyout", folder / f"{name}.key",
             "-out", folder / f"{name}.pem", *options])

    make("ca", "/O=authority")
    make("other-ca", "/O=stranger")
    for name in ("server", "client"):
        make(name, f"/O={name}", "-CA", folder / "ca.pem", "-CAkey", folder / "ca.key",
             "-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1",
             "-addext", "extendedKeyUsage=serverAuth,clientAuth")


class Etcd:
    def __init__(self, box: Sandbox, members: int = 1, secure: bool = False) -> None:
        if "Version: 3.3" in box.run("etcd", "--version").out:
            pytest.skip("needs etcd 3.4 or later; this is the 3.3 of Debian 11")
        self.box, self.secure = box, secure
        self.ports = [12379 + n for n in range(members)]
        self.processes: dict[int, subprocess.Popen[bytes]] = {}
        self.secrets = box.root / SECRETS[1:]
        self.secrets.mkdir(exist_ok=True)
        self._logs_in = False
        if secure:
            make_certificates(self.secrets)
            (self.secrets / "password").write_text(PASSWORD + "\r\n")
            for file in self.secrets.iterdir():
                os.chown(file, UID, UID)
                file.chmod(0o400)

    def url(self, port: int) -> str:
        return f"http{'s' * self.secure}://127.0.0.1:{port}"

    def settings(self, more: str = "lease = 2;", ports: Iterable[int] = ()) -> str:
        urls = json.dumps([self.url(port) for port in ports or self.ports])
        if self.secure:
            more += (f' ca = "{SECRETS}/ca.pem"; certificate = "{SECRETS}/client.pem";'
                     ' key = "client.key"; user = "rdmad"; password_file = "password";')
        return f"etcd = {{ endpoints = {urls}; {more} }};"

    def start(self, *ports: int, options: Iterable[str] = ()) -> None:
        def peer(port: int) -> str:
            return f"http://127.0.0.1:{port + 100}"

        tls = [f"--cert-file={SECRETS}/server.pem", f"--key-file={SECRETS}/server.key",
               f"--trusted-ca-file={SECRETS}/ca.pem", "--client-cert-auth", "--bcrypt-cost=4"]
        for port in ports or self.ports:
            with self.box.log.with_name("etcd.log").open("ab") as log:
                self.processes[port] = self.box.spawn(
                    "etcd", f"--name={port}", f"--data-dir=/var/lib/etcd-{port}",
                    f"--listen-client-urls={self.url(port)}",
                    f"--advertise-client-urls={self.url(port)}", f"--listen-peer-urls={peer(port)}",
                    f"--initial-advertise-peer-urls={peer(port)}",
                    "--initial-cluster=" + ",".join(f"{p}={peer(p)}" for p in self.ports),
                    "--heartbeat-interval=50", "--election-timeout=500",
                    *(tls if self.secure else ()), *options, stderr=log)
        for port in ports or self.ports:
            wait_for(lambda: self.answers(port), "etcd to answer", 60, interval=0.05)

    def kill(self, *ports: int) -> None:
        for port in ports or list(self.processes):
            process = self.processes.pop(port)
            process.kill()
            process.wait()

    def answers(self, port: int) -> bool:
        try:
            return bool(self.call("kv/range", port, key=encode("x")))
        except (OSError, AssertionError):
            return False

    def request(self, path: str, body: Any = None, port: int = 0, token: str = "") -> bytes:
        port = port or next(iter(self.processes))
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        if self.secure:
            context = ssl.create_default_context(cafile=self.secrets / "ca.pem")
            context.load_cert_chain(self.secrets / "client.pem", self.secrets / "client.key")
            connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=30, context=context)
        try:
            inside(self.box, connection.connect)
            connection.request("POST" if body is not None else "GET", path,
                               None if body is None else json.dumps(body).encode(),
                               {"Authorization": token} if token else {})
            response = connection.getresponse()
            data = response.read()
            assert response.status == 200, data
            return data
        finally:
            connection.close()

    def call(self, path: str, port: int = 0, /, **body: Any) -> Any:
        token = ""
        if self._logs_in:
            login = {"name": "root", "password": "root"}
            token = json.loads(self.request("/v3/auth/authenticate", login, port))["token"]
        return json.loads(self.request(f"/v3/{path}", body, port, token))

    def require_password(self) -> None:
        """The user rdmad gets our prefix and no more."""
        for name, password in (("root", "root"), ("rdmad", PASSWORD)):
            self.call("auth/user/add", name=name, password=password, options={"no_password": False})
            self.call("auth/role/add", name=name)
            self.call("auth/user/grant", user=name, role=name)
        self.call("auth/role/grant", name="rdmad", perm={
            "permType": "READWRITE", "key": encode("/rdmad/"), "range_end": encode("/rdmad0")})
        self.call("auth/enable")
        self._logs_in = True

    def leader(self) -> int:
        statuses = {port: self.call("maintenance/status", port) for port in self.processes}
        return next(port for port, status in statuses.items()
                    if status["leader"] == status["header"]["member_id"])

    def grant(self, seconds: int = 3600) -> str:
        return self.call("lease/grant", TTL=seconds)["ID"]

    def put(self, key: str, value: str | bytes, lease: str = "") -> None:
        self.put_all({key: value}, lease)

    def put_all(self, values: dict[str, Any], lease: str = "") -> None:
        lease = lease or self.grant()
        puts = [{"request_put": {"key": encode(FOLDER + key), "value": encode(value),
                                 "lease": lease}} for key, value in values.items()]
        for start in range(0, len(puts), 128):
            self.call("kv/txn", success=puts[start:start + 128])

    def get(self, key: str) -> Any:
        return self.call("kv/range", key=encode(FOLDER + key)).get("kvs", [None])[0]

    def delete(self, key: str) -> str:
        return self.call("kv/deleterange", key=encode(FOLDER + key))["header"]["revision"]


class Service:
    """rdmad-etcd, as its own user."""

    def __init__(self, box: Sandbox) -> None:
        self.box = box
        self.process: subprocess.Popen[bytes] | None = None
        self._log = box.log.with_name("rdmad-etcd.log")
        self._log.touch()
        with (box.etc / "passwd").open("r+") as passwd:
            others = [line for line in passwd if not line.startswith("rdmad-etcd:")]
            passwd.seek(0)
            passwd.writelines([f"rdmad-etcd:x:{UID}:{UID}::/:/usr/sbin/nologin\n", *others])
            passwd.truncate()

    def start(self, network_of: Sandbox | None = None) -> None:
        """`network_of` is the sandbox whose etcd it is to reach, if that is not its own."""
        move = ["nsenter", f"--net={network_of.root.parent}/ns/net"] if network_of else []
        with self._log.open("ab") as log:
            self.process = self.box.spawn(
                *move, *AS_SERVICE, "env", f"CREDENTIALS_DIRECTORY={SECRETS}",
                "RDMAD_LOG_LEVEL=debug", "/run/bin/rdmad-etcd", stderr=log)

    def signal(self, number: signal.Signals) -> None:
        assert self.process
        self.process.send_signal(number)

    def stop(self) -> None:
        """It has to end well, which shows too that it has not leaked."""
        process, self.process = self.process, None
        if process:
            process.send_signal(signal.SIGCONT)
            process.terminate()
            assert process.wait(30) == 0, self.log

    @property
    def log(self) -> str:
        return self._log.read_text()

    def wait_for_log(self, text: str) -> None:
        wait_for(lambda: text in self.log, f"'{text}' in the log", 60, interval=0.05)

    def wait_until_synced(self, synced: bool = True, interval: float = 0.02) -> None:
        wait_for(lambda: self.box.get("Etcd.Synced") == synced, f"Synced to be {synced}", 120,
                 interval=interval)


@pytest.fixture
def service(box: Sandbox) -> Iterator[Service]:
    if not all(map(shutil.which, ("etcd", "etcdctl", "openssl"))):
        missing("etcd-server, etcd-client and openssl")
    made = Service(box)
    yield made
    print(made.log[-6000:])
    made.stop()
