"""rdmad-etcd and the daemon against real etcd. The peers are synthetic records."""

import base64
import contextlib
import ipaddress
import json
import signal
import socket
import threading
from collections.abc import Iterator
from typing import Any

import pytest
from jeepney.wrappers import DBusErrorResponse

from lab.wait import wait_for
from support.metrics import Metrics
from support.synthetic import gid_of

from .etcd import AS_SERVICE, PASSWORD, Etcd, Service, inside, record, service  # noqa: F401
from .sandbox import NAME, PATH, Sandbox
from .test_library import PIPES, SHELL, talking

# flake8 takes a fixture's use for a redefinition.
# flake8: noqa: F811

CLUSTER = """version = 1;
networks = ( { name = "boot"; link = "ip"; subnet = "203.0.113.0/24"; manage = false;
               port = { netdev = "eth0"; }; required = false; },
             { name = "rail"; subnet = "192.0.2.0/24"; manage = false; required = false; },
             { name = "ib"; link = "infiniband"; manage = false; required = false; } );
nodes = ( { name = "node[1-3]"; roles = ["worker"];
            addresses = { boot = "auto"; rail = "auto"; ib = "none"; }; },
          { name = "Meta"; roles = ["server", "Meta"]; addresses = { rail = "192.0.2.9"; }; },
          { name = "spare[1-2500]"; } );
"""
GID = "fe80:0000:0000:0000:0002:c903:00a1:b2c3"
NODE2 = record({"network": "rail", "address": "192.0.2.2"}, {"network": "ib", "gid": GID, "lid": 7},
               state="degraded", kernel="6.1")
LEARNED = [{"network": "boot"},
           {"network": "rail", "address": "192.0.2.2", "gid": gid_of("192.0.2.2")},
           {"network": "ib", "gid": GID, "lid": 7}]


def node(box: Sandbox, name: str) -> Any:
    return box.call("Nodes.GetNode", "s", name)


def wait_for_state(box: Sandbox, name: str, state: str) -> None:
    wait_for(lambda: node(box, name)["state"] == state, f"{name} to be {state}", 60, interval=0.02)


def assert_status_says(box: Sandbox, synced: bool) -> None:
    def status(*options: str) -> str:
        return box.rdmactl("status", *options, nobody=True, status=None).out

    assert json.loads(status("--json"))["etcd_synced"] is synced
    assert ("Out of step with etcd" in status()) != synced
    assert Metrics(status("--prometheus")).values("rdmad_etcd_synced") == {"": synced}


def join(box: Sandbox, service: Service, settings: str) -> None:
    box.add_link("eth0")
    box.start(CLUSTER + settings)
    service.start()


@pytest.fixture
def etcd(box: Sandbox, service: Service) -> Etcd:
    """One member, with node2 up, and this node in step."""
    made = Etcd(box)
    made.start()
    made.put("worker/node2", NODE2)
    join(box, service, made.settings("lease = 4;"))
    service.wait_until_synced()
    return made


def test_facts_reach_the_bus_rdmactl_and_the_library(box: Sandbox, etcd: Etcd) -> None:
    assert [node(box, name)["state"] for name in ("node1", "node2", "node3")] == ["up", "up", "down"]
    assert node(box, "node2")["endpoints"] == LEARNED
    assert box.call("Nodes.ListNodes", "a{sv}", {"limit": ("x", 2)})[1][1] == node(box, "node2")
    assert box.call("Nodes.ListSummaries", "a{sv}", {"after": ("x", 0)}) == [
        {"id": 1, "node": "node2", "state": "degraded", "version": 1, "kernel": "6.1",
         "networks": []}]

    def listed() -> list[str]:
        return box.rdmactl("nodes", "--network", "ib", "--format", "{state} {gid} {lid}",
                           nobody=True).out.splitlines()[1:]
    wait_for(lambda: listed() == [f"up {GID} 7", "down - -"], "rdmactl to know", 30)

    with talking(box.spawn(SHELL, **PIPES)) as library:
        assert library("open") == 0
        assert library("find node2")["state"] == 1
        assert library("find node2")["endpoints"][1:] == [
            ["rail", "192.0.2.2", gid_of("192.0.2.2")], ["ib", "", GID]]

        with box.subscribe("Changed") as subscriber:
            etcd.delete("worker/node2")
            subscriber.receive(timeout=30)
        while library("find node2")["state"] != 2:
            assert library("wait") == 1
        assert library("find node2")["endpoints"][1][1] == ""


def test_the_own_record_follows_the_node(box: Sandbox, etcd: Etcd) -> None:
    def own() -> list[Any]:
        value = base64.b64decode(etcd.get("worker/node1")["value"])
        return [json.loads(line) for line in value.splitlines()]

    assert own()[1]["table"] == box.get("Nodes.Digest")
    wait_for(lambda: "spare2500 down" in box.rdmactl("nodes", "--format", "{name} {state}").out,
             "the peers' file", 30)
    written = (box.root / "run/rdmad/peers").stat().st_mtime_ns
    box.run("sh", "-c", "ip link set eth0 up && ip address add 203.0.113.5/24 dev eth0")
    wait_for(lambda: own()[0]["endpoints"][0]["address"] == "203.0.113.5", "the new address", 30)

    # A local change must not cost more in a large cluster.
    assert (box.root / "run/rdmad/peers").stat().st_mtime_ns == written


def test_bad_records_are_dropped_and_counted(box: Sandbox, etcd: Etcd, service: Service) -> None:
    def on(network: str, **facts: Any) -> str:
        return record({"network": network, **facts})

    values = [
        "", "{}", b"\xff\0\n", "[]\n[]", "[" * 9999 + "\n{}", record() + "x", record(state="\x1b[m"),
        record().replace('"version":1', '"version":2', 1), record(kernel="\x1b[m"),
        record(padding="x" * 70_000), on("nowhere"), on("rail", address="198.51.100.1"),
        on("rail", address="192.0.2.9"), on("rail", address="nonsense"), on("rail", gid=GID),
        on("ib", address="192.0.2.3"), on("ib", lid=0xc000), on("ib", lid="7"),
        on("ib", gid="ff12::1"), record({"network": "ib"}, {"network": "IB"})]
    for count, value in enumerate(values, 1):
        etcd.put("worker/node3", record())
        wait_for_state(box, "node3", "up")
        etcd.put("worker/node3", value)
        wait_for_state(box, "node3", "unknown")
        assert box.get("Etcd.Dropped") == count, value

    etcd.put_all({"worker/stranger\x1b": record(), "server/node3": record()})
    etcd.put("meta,server/meta", on("rail", address="192.0.2.10"))
    etcd.put("worker/node3", record(), lease="0")
    wait_for(lambda: box.get("Etcd.Dropped") == len(values) + 4, "four more to be dropped", 30)
    assert node(box, "meta")["endpoints"][0]["address"] == "192.0.2.9"
    assert [node(box, name)["state"] for name in ("node2", "node3")] == ["up", "unknown"]
    assert "\x1b" not in service.log


def test_the_daemon_checks_its_caller_and_the_facts(box: Sandbox, service: Service) -> None:
    box.start(CLUSTER + Etcd(box).settings())
    attach = ("dbus-send", "--system", "--print-reply", f"--dest={NAME}", PATH,
              f"{NAME}.Etcd.Attach")
    assert "AccessDenied" in box.run(*attach, nobody=True, status=1).err
    assert "node1" in box.run(*AS_SERVICE, *attach).out

    def learn(*nodes: Any, summaries: Any = ()) -> None:
        box.call("Etcd.Learn", "aa{sv}a(syyia(sayayi))t", list(summaries), list(nodes), 0)

    def at(address: str) -> list[Any]:
        return [("rail", ipaddress.IPv6Address(f"::ffff:{address}").packed, bytes(16), -1)]

    with pytest.raises(DBusErrorResponse, match="Stale"):
        learn(("node2", 1, 0, -1, []))
    box.call("Etcd.Attach")
    learn(("stranger", 1, 0, -1, []), ("node2", 3, 0, -1, []), ("node2", 1, 4, -1, []),
          ("node2", 1, 0, 0, []), ("node2", 1, 0, -1, at("198.51.100.1")),
          ("meta", 1, 0, -1, at("192.0.2.10")), ("node3", 1, 0, -1, at("192.0.2.3")),
          ("node1", 2, 0, -1, []))
    assert box.get("Etcd.Dropped") == 6
    assert [node(box, name)["state"] for name in ("node1", "node2", "meta", "node3")] == [
        "up", "unknown", "unknown", "up"]

    with pytest.raises(DBusErrorResponse, match="InvalidArgs"):
        learn(("node2", 1, 0, -1, [("rail", b"short", bytes(16), -1)]))
    with pytest.raises(DBusErrorResponse, match="InvalidArgs"):
        learn(summaries=[{"version": ("x", 1), "kernel": ("s", "\x1b[m")}])


@pytest.mark.long
def test_a_listing_has_pages(box: Sandbox, service: Service) -> None:
    etcd = Etcd(box)
    etcd.start()
    etcd.put_all({f"-/spare{n}": record(kernel=str(n % 3)) for n in range(1, 2500)})
    # Together they are more than a reply may hold.
    for n in range(30):
        etcd.put(f"-/large{n}", "x" * 1_000_000)
    join(box, service, etcd.settings("lease = 60;"))
    service.wait_until_synced()

    found: list[Any] = [{"id": 3}]
    while page := box.call("Nodes.ListSummaries", "a{sv}", {"after": ("x", found[-1]["id"])}):
        found += page
    assert [(entry["node"], entry["kernel"]) for entry in found[1:]] == [
        (f"spare{n}", str(n % 3)) for n in range(1, 2500)]
    assert node(box, "spare2500")["state"] == "down"
    assert box.get("Etcd.Dropped") == 30


@pytest.mark.long
@pytest.mark.parametrize("roles, states, watches", [
    ('"meta"', ["unknown", "up"], 1), ('"server", "worker"', ["up", "up"], 2),
    ("", ["unknown", "unknown"], 0)])
def test_a_watch_is_limited_to_roles(box: Sandbox, service: Service, roles: str, states: list[str],
                                     watches: int) -> None:
    etcd = Etcd(box)
    etcd.start()
    # A node that received the last would count it as dropped.
    etcd.put_all({"worker/node2": NODE2, "meta,server/meta": record(), "-/stranger": ""})
    join(box, service, etcd.settings(f"watch = [{roles}];"))
    service.wait_until_synced()

    assert [node(box, name)["state"] for name in ("node2", "meta", "spare1")] == [*states, "unknown"]
    assert box.get("Etcd.Dropped") == 0
    assert etcd.get("worker/node1")
    assert f"\netcd_debugging_mvcc_watcher_total {watches}\n".encode() in etcd.request("/metrics")


@pytest.mark.long
def test_leases_run_out(box: Sandbox, etcd: Etcd, service: Service) -> None:
    etcd.put("worker/node2", NODE2, etcd.grant(2))
    wait_for_state(box, "node2", "down")

    service.signal(signal.SIGSTOP)
    wait_for(lambda: not etcd.get("worker/node1"), "our own lease to run out", 60)
    service.signal(signal.SIGCONT)
    wait_for(lambda: etcd.get("worker/node1"), "our record to be back", 60)
    assert "The lease has run out" in service.log

    etcd.delete("worker/node1")
    wait_for(lambda: etcd.get("worker/node1"), "our deleted record to be back", 60)


@pytest.mark.long
def test_etcd_goes_away_and_comes_back_empty(box: Sandbox, etcd: Etcd, service: Service) -> None:
    assert_status_says(box, synced=True)
    etcd.kill()
    service.wait_until_synced(False)
    assert_status_says(box, synced=False)
    assert node(box, "node2")["state"] == "unknown"
    assert node(box, "node2")["endpoints"] == LEARNED
    assert box.call("Nodes.ListSummaries", "a{sv}", {}) == []

    box.stop()
    box.start()
    assert node(box, "node2")["endpoints"] == LEARNED

    box.run("sh", "-c", "rm -r /var/lib/etcd-*")
    etcd.start()
    wait_for_state(box, "node2", "down")
    service.wait_until_synced()
    assert etcd.get("worker/node1")


@pytest.mark.long
@pytest.mark.parametrize("mishap, message", [("compact", "has compacted"), ("wipe", "lacks changes")])
def test_history_is_lost(box: Sandbox, service: Service, mishap: str, message: str) -> None:
    etcd = Etcd(box)
    etcd.start()
    for _ in range(5):
        etcd.put("worker/node2", NODE2)
    join(box, service, etcd.settings("lease = 120;"))
    service.wait_until_synced()

    service.signal(signal.SIGSTOP)
    etcd.kill()
    if mishap == "wipe":
        box.run("sh", "-c", "rm -r /var/lib/etcd-*")
    etcd.start()
    etcd.put("worker/node3", record())
    if mishap == "compact":
        etcd.delete("worker/node2")
        etcd.put("worker/node3", record())
        etcd.call("kv/compaction", revision=etcd.get("worker/node3")["mod_revision"], physical=True)
    service.signal(signal.SIGCONT)

    wait_for_state(box, "node3", "up")
    wait_for_state(box, "node2", "down")
    assert message in service.log


@pytest.mark.long
def test_it_follows_the_daemon(box: Sandbox, etcd: Etcd, service: Service) -> None:
    box.rdmactl("apply")
    assert node(box, "node2")["state"] == "up"

    box.configure(CLUSTER + etcd.settings('prefix = "/elsewhere";'))
    box.rdmactl("apply", "--confirm", "600")
    wait_for_state(box, "node2", "down")
    box.rdmactl("rollback")
    wait_for_state(box, "node2", "up")

    box.stop()
    with talking(box.spawn(SHELL, **PIPES)) as library:
        assert library("open") == 0
        assert library("find node2")["state"] == 0
    box.start()
    wait_for_state(box, "node2", "up")

    service.stop()
    wait_for_state(box, "node2", "unknown")


def member_in_use(service: Service) -> int:
    return int(service.log.rsplit("In step with ", 1)[1].split(":")[2][:5])


@pytest.mark.long
def test_failover_with_tls_and_a_password(box: Sandbox, service: Service) -> None:
    etcd = Etcd(box, members=3, secure=True)
    etcd.start()
    etcd.require_password()
    join(box, service, etcd.settings("lease = 20;"))
    service.wait_for_log("In step")
    own = etcd.get("worker/node1")

    def change_arrives() -> None:
        wait_for(lambda: etcd.answers(next(iter(etcd.processes))), "a leader", 60)
        etcd.put("worker/node2", NODE2)
        wait_for_state(box, "node2", "up")
        etcd.delete("worker/node2")
        wait_for_state(box, "node2", "down")

    for choose in (etcd.leader, lambda: member_in_use(service)):
        victim = choose()
        etcd.kill(victim)
        change_arrives()
        etcd.start(victim)

    # A member that takes connections and answers nothing.
    frozen = etcd.processes.pop(member_in_use(service))
    frozen.send_signal(signal.SIGSTOP)
    change_arrives()

    assert etcd.get("worker/node1") == own
    assert "unknown" not in service.log and "hunter2" not in service.log


@pytest.mark.long
def test_a_member_without_a_quorum_is_not_believed(box: Sandbox, service: Service) -> None:
    etcd = Etcd(box, members=3)
    etcd.start()
    etcd.put("worker/node2", NODE2)
    join(box, service, etcd.settings("lease = 4;", ports=etcd.ports[:1]))
    wait_for_state(box, "node2", "up")

    others = [etcd.processes[port] for port in etcd.ports[1:]]
    for process in others:
        process.send_signal(signal.SIGSTOP)
    wait_for_state(box, "node2", "unknown")
    service.wait_for_log("no leader")
    for process in others:
        process.send_signal(signal.SIGCONT)
    wait_for_state(box, "node2", "up")


@pytest.mark.long
def test_wrong_credentials_are_named_and_can_be_mended(box: Sandbox, service: Service) -> None:
    etcd = Etcd(box, secure=True)
    etcd.start(options=["--auth-token-ttl=1"])
    etcd.require_password()
    ca, password = etcd.secrets / "ca.pem", etcd.secrets / "password"
    right = ca.read_text()

    ca.write_text((etcd.secrets / "other-ca.pem").read_text())
    password.rename(password.with_name("aside"))
    join(box, service, etcd.settings())
    service.wait_for_log("a credential needs LoadCredential=")
    password.with_name("aside").rename(password)
    password.write_text("hunter3")
    password.chmod(0o644)
    service.wait_for_log("every user can read the password_file")
    password.chmod(0o400)
    service.wait_for_log("SSL certificate problem")
    ca.write_text(right)
    service.wait_for_log("invalid user ID or password")
    assert not box.get("Etcd.Synced")

    password.write_text(PASSWORD)
    service.wait_until_synced()
    service.wait_for_log("invalid auth token")
    wait_for(lambda: service.log.count("In step") > 1, "a new login", 60)
    assert "hunter" not in service.log


@contextlib.contextmanager
def impostor(box: Sandbox, replies: list[bytes]) -> Iterator[list[bytes]]:
    """A server on etcd's port that gives each connection the next reply. Yields those left."""
    listener = inside(box, lambda: socket.create_server(("127.0.0.1", 12379)))
    left = list(replies)

    def serve() -> None:
        while left:
            with listener.accept()[0] as connection, contextlib.suppress(OSError):
                connection.recv(65536)
                connection.sendall(left.pop())

    threading.Thread(target=serve, daemon=True).start()
    with listener:
        yield left


@pytest.mark.long
def test_a_server_that_is_not_etcd(box: Sandbox, service: Service) -> None:
    etcd = Etcd(box)
    ok = b"HTTP/1.0 200 OK\r\n\r\n"
    replies = [b"", b"junk", ok, ok + b"[]", ok + b"{}", ok + b'{"header":1,"kvs":[1],"more":true}',
               b"HTTP/1.0 502 No\r\n\r\n<html>\x1b[m", ok + b"x" * 40_000_000]
    with impostor(box, replies * 2) as left:
        join(box, service, etcd.settings())
        wait_for(lambda: not left, "every reply to be taken", 120)
    assert not box.get("Etcd.Synced") and "\x1b" not in service.log

    etcd.start()
    service.wait_until_synced()
