"""The bus API as a whole: its XML, paging, Resolve, OpenSnapshot, and clients that misbehave."""

import contextlib
import fcntl
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest
from jeepney import DBusAddress, DBusErrorResponse, MessageFlag, new_method_call
from jeepney.io.blocking import DBusConnection

from support import BUILD, ROOT

from .sandbox import NAME, PATH, Sandbox

XML = ROOT / "rdmad/org.rdmad1.xml"
CLUSTER = """version = 1;
networks = ( { name = "rail"; subnet = "10.0.0.0/16"; manage = false; required = false; } );
nodes = ( { name = "node[1-%d]"; labels = { note = "%s"; }; addresses = { rail = "10.0.0.1+1"; }; },
          { name = "apart"; id = 5000; roles = ["login"]; } );
"""


def members(root: ElementTree.Element) -> dict[tuple[str, str, str], Any]:
    return {(interface.attrib["name"], member.tag, member.attrib["name"]):
            (member.attrib, [(child.tag, child.attrib) for child in member])
            for interface in root if interface.attrib["name"].startswith(NAME)
            for member in interface}


def test_the_xml_is_what_the_daemon_serves(box: Sandbox) -> None:
    box.start()
    served = ElementTree.fromstring(box.call("org.freedesktop.DBus.Introspectable.Introspect"))
    assert members(served) == members(ElementTree.parse(XML).getroot())


def test_the_xml_lists_the_errors_of_each_method() -> None:
    text = XML.read_text()
    comments = re.findall(r"<!--((?:(?!<!--).)*?)-->\s*<method ", text, re.DOTALL)
    assert len(comments) == text.count("<method ")
    assert all("Errors:" in comment for comment in comments)
    for name in re.findall(r'"\.Error\.(\w+)"', (ROOT / "rdmad/core/ipc/names.h").read_text()):
        assert any(name in comment.partition("Errors:")[2] for comment in comments), name


def refusal(box: Sandbox, *call: Any) -> str:
    with pytest.raises(DBusErrorResponse) as caught:
        box.call(*call)
    assert len(caught.value.data[0]) < 1024
    return caught.value.name.rpartition(".")[2]


def test_resolve_names_its_errors(box: Sandbox) -> None:
    box.start(CLUSTER % (2, "x"))
    for peer, options, error in (
            ("node3", {}, "NoSuchNode"), ("é" * 100_000, {}, "NoSuchNode"), ("", {}, "NoSuchNode"),
            ("apart", {}, "NoPath"), ("192.0.2.1", {}, "NoPath"), ("node2", {}, "NotReady"),
            ("node2", {"network": ("s", "other")}, "InvalidArgs"),
            ("node2", {"é" * 100_000: ("s", "")}, "InvalidArgs")):
        assert refusal(box, "Nodes.Resolve", "sa{sv}", peer, options) == error
    example = box.run(BUILD / "examples/bus-resolve", "apart", status=1)
    assert "shares no RDMA network with apart" in example.err


def list_pages(box: Sandbox, **options: Any) -> list[list[int]]:
    pages: list[list[int]] = []
    while page := box.call("Nodes.ListNodes", "a{sv}", options)[1]:
        pages.append([node["id"] for node in page])
        options["after"] = ("x", pages[-1][-1])
    return pages


def test_pages_cover_the_table_once(box: Sandbox) -> None:
    box.start(CLUSTER % (1100, "x"))
    pages = list_pages(box)
    assert [len(page) for page in pages] == [1000, 101]
    assert sum(pages, []) == [*range(1100), 5000]
    assert list_pages(box, after=("u", 1096), limit=("y", 2)) == [[1097, 1098], [1099, 5000]]
    assert list_pages(box, role=("s", "login")) == [[5000]]

    generation = box.get("Nodes.Generation")
    box.configure(CLUSTER % (700, "x" * 250))
    box.rdmactl("apply")
    assert refusal(box, "Nodes.ListNodes", "a{sv}", {"generation": ("t", generation)}) == "Stale"
    pages = list_pages(box)
    assert len(pages) == 2 and sum(pages, []) == [*range(700), 5000]


def test_get_node_gives_what_list_nodes_does(box: Sandbox) -> None:
    """The two have writers of their own."""
    box.start("""version = 1;
        networks = ( { name = "a"; subnet = "2001:db8::/64"; manage = false; },
                     { name = "ib"; link = "infiniband"; manage = false; } );
        nodes = ( { name = "node1"; addresses = { a = "auto"; }; }, { name = "bare"; },
          { name = "nic"; host = "bare"; roles = ["x", "y"]; labels = { k = "é"; l = "m"; };
            addresses = { a = "2001:db8::2"; ib = "none"; }; gids = { ib = "fe80::2"; }; },
          { name = "auto"; addresses = { a = "auto"; }; } );""")
    rows = box.call("Nodes.ListNodes", "a{sv}", {})[1]
    assert len(rows) == 4
    assert [box.call("Nodes.GetNode", "s", row["name"]) for row in rows] == rows


def test_a_snapshot_is_sealed_and_follows_the_node(box: Sandbox, tmp_path: Path) -> None:
    box.start()
    with (box.call("Manager.OpenSnapshot").to_file("rb") as first,
          box.call("Manager.OpenSnapshot").to_file("rb") as second):
        text = first.read()
        assert second.read() == text and json.loads(text)["hostname"] == "node1"
        assert fcntl.fcntl(first, fcntl.F_GET_SEALS) & fcntl.F_SEAL_WRITE
    (tmp_path / "snapshot").write_bytes(text)
    box.rdmactl("devices", "--from", tmp_path / "snapshot")

    box.add_link("eth7")
    box.rdmactl("apply")
    with box.call("Manager.OpenSnapshot").to_file("rb") as third:
        assert "eth7" in [link["name"] for link in json.load(third)["links"]]


def test_the_python_example_follows_the_table(box: Sandbox) -> None:
    box.start(CLUSTER % (1, "x"))
    lines = box.spawn(sys.executable, ROOT / "examples/watch-nodes.py", stdout=subprocess.PIPE,
                      text=True).stdout
    assert lines and [*iter(lines.readline, "\n")] == ["node1 10.0.0.1\n", "apart\n"]
    box.configure(CLUSTER % (2, "x"))
    box.rdmactl("apply")
    assert [lines.readline() for _ in range(2)] == ["node1 10.0.0.1\n", "node2 10.0.0.2\n"]


def send(client: DBusConnection, member: str, count: int, wants_reply: bool = True) -> None:
    interface, method = member.split(".")
    arguments = ("a{sv}", ({},)) if method == "ListNodes" else ()
    message = new_method_call(DBusAddress(PATH, NAME, f"{NAME}.{interface}"), method, *arguments)
    if not wants_reply:
        message.header.flags |= MessageFlag.no_reply_expected
    for _ in range(count):
        client.send(message)


def backlog(box: Sandbox) -> dict[str, int]:
    """By the bus's own count: it stops reading from the daemon at 127 MiB or 64 descriptors."""
    address = DBusAddress("/org/freedesktop/DBus", "org.freedesktop.DBus",
                          "org.freedesktop.DBus.Debug.Stats")
    call = new_method_call(address, "GetConnectionStats", "s", (NAME,))
    return {key: value for key, (_, value)
            in box.connection.send_and_get_reply(call).body[0].items()}


@pytest.mark.parametrize("member", ["Nodes.ListNodes", "Manager.OpenSnapshot"])
def test_clients_that_never_read_hold_up_nobody(box: Sandbox, member: str) -> None:
    box.start(CLUSTER % (1000, "x" * 250))
    with contextlib.ExitStack() as stack:
        for client in [stack.enter_context(box.connect()) for _ in range(4)]:
            for _ in range(5):
                send(client, member, 120)
                assert box.call("Nodes.GetNode", "s", "node7")["id"] == 6

        assert box.call("Nodes.ListNodes", "a{sv}", {"limit": ("x", 1)})[1]
        box.call("Manager.OpenSnapshot").close()
        held = backlog(box)
        assert 0 < held["PeakIncomingBytes"] < 32 << 20 and held["PeakIncomingFDs"] < 32


def test_a_flood_that_wants_no_replies_costs_no_pages(box: Sandbox) -> None:
    def seconds_of_cpu() -> float:
        assert box.daemon
        times = Path(f"/proc/{box.daemon.pid}/stat").read_text().split()[13:15]
        return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")

    box.start(CLUSTER % (1000, "x"))
    start = seconds_of_cpu()
    for _ in range(3):
        box.call("Nodes.ListNodes", "a{sv}", {})
    three_pages = seconds_of_cpu() - start

    send(box.connection, "Nodes.ListNodes", 3000, wants_reply=False)
    assert box.call("Nodes.GetSelf")["name"] == "node1"
    assert seconds_of_cpu() - start < 100 * three_pages + 1
