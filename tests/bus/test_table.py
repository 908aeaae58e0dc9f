"""org.rdmad1.Nodes, and who may call what."""

from pathlib import Path

import pytest
from jeepney.wrappers import DBusErrorResponse

from lab.wait import wait_for

from .files import cluster
from .sandbox import NAME, PATH, Sandbox

BUSCTL = ["busctl", "call", NAME, PATH]


def test_rows_by_name_address_and_role(box: Sandbox) -> None:
    box.start(cluster())

    row = {"id": 1, "name": "node2", "roles": ["worker"], "labels": {"rack": "a"},
           "state": "unknown", "endpoints": [{"network": "net", "address": "192.0.2.2"}]}
    assert box.call("Nodes.GetNode", "s", "NODE2") == row
    assert box.call("Nodes.GetNode", "s", "192.0.2.2") == row
    assert box.call("Nodes.GetSelf")["endpoints"][0]["reason"] == "there is no link eth0"

    generation, rows = box.call("Nodes.ListNodes", "a{sv}", {"role": ("s", "login")})
    assert [(row["id"], row["endpoints"]) for row in rows] == [(3, [])]
    assert generation == box.get("Nodes.Generation")
    assert box.get("Nodes.Digest") == box.rdmactl("nodes", "--json").json["digest"]

    with pytest.raises(DBusErrorResponse, match="Error.NoSuchNode"):
        box.call("Nodes.GetNode", "s", "node4")
    with pytest.raises(DBusErrorResponse, match='InvalidArgs.*"roll"'):
        box.call("Nodes.ListNodes", "a{sv}", {"roll": ("s", "login")})


def test_with_no_file_the_node_is_a_table_of_one(box: Sandbox) -> None:
    box.start()

    assert box.call("Nodes.GetSelf")["name"] == "node1"
    assert box.get("Manager.State") == "ready"
    assert "No RDMA device: " in box.rdmactl("status", nobody=True).out
    assert box.run("find", "/var/lib/rdmad", "-type", "f").out == ""


def test_a_change_is_signalled_and_the_generation_never_repeats(box: Sandbox) -> None:
    box.start(cluster())
    before = box.get("Nodes.Generation")

    with box.subscribe("Changed") as signals:
        box.add_link("eth0")
        wait_for(lambda: signals.receive(timeout=30).body[0] > before, "Changed")
    box.rdmactl("wait", nobody=True)

    before = box.get("Nodes.Generation")
    box.stop()
    box.start()
    assert box.get("Nodes.Generation") > before


def test_a_node_without_a_row_changes_nothing_until_it_has_one(box: Sandbox) -> None:
    box.add_link("eth0")
    box.set_hostname("stranger")
    box.start(cluster("mtu = 4200;"))

    assert box.get("Manager.State") == "failed" and "stranger" in box.get("Manager.Reason")
    with pytest.raises(DBusErrorResponse, match="Error.NoSuchNode"):
        box.call("Nodes.GetSelf")
    assert box.call("Nodes.GetNode", "s", "node1")["id"] == 0
    assert "mtu 1500" in box.run("ip", "link", "show", "eth0").out

    box.run("ip", "address", "add", "192.0.2.3/24", "dev", "eth0")
    box.rdmactl("wait")
    assert box.call("Nodes.GetSelf")["name"] == "node3"
    assert "mtu 4200" in box.run("ip", "link", "show", "eth0").out


@pytest.mark.parametrize("method", ["Apply", "Confirm", "Rollback"])
def test_the_policy_lets_anyone_read_and_only_root_change(box: Sandbox, method: str) -> None:
    box.start(cluster())

    assert "192.0.2.2" in box.run(*BUSCTL, f"{NAME}.Nodes", "GetNode", "s", "node2",
                                  nobody=True).out
    assert "only root" in box.rdmactl(method.lower(), status=1, nobody=True).err
    box.stop()
    assert "policy file" in box.run("/run/bin/rdmad", status=1, nobody=True).err


@pytest.mark.usefixtures("_namespaces")
def test_the_daemon_checks_for_root_itself(tmp_path: Path) -> None:
    policy = tmp_path / "open.conf"
    policy.write_text(f'<busconfig><policy context="default"><allow own="{NAME}"/>'
                      f'<allow send_destination="{NAME}"/></policy></busconfig>')
    box = Sandbox(tmp_path, policy)
    try:
        box.add_link("eth0")
        box.start()
        box.configure(cluster("mtu = 4200;"))

        box.run(*BUSCTL, f"{NAME}.Manager", "Apply", "a{sv}", "0", status=1, nobody=True)
        assert box.call("Nodes.GetSelf")["endpoints"] == []
        box.run(*BUSCTL, f"{NAME}.Manager", "Apply", "a{sv}", "0")
        assert box.call("Nodes.GetSelf")["endpoints"] != []
    finally:
        box.close()


def test_a_second_daemon_stays_out(box: Sandbox) -> None:
    box.start()

    assert "another rdmad is running" in box.run("/run/bin/rdmad", status=1).err
