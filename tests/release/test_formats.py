"""All that the release has stored still opens whole."""

import base64
import json
import shutil
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import pytest

from bus.etcd import Etcd, Service
from bus.sandbox import Sandbox
from lab.wait import wait_for
from support.program import rdmactl

from . import LAB, RECORDED, scenes
from .scenes import FOUND_MTU, GOOD_MTU, PREVIOUS_MTU, TRIAL_MTU


def losses(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """Where `new` does not say what `old` said. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(value, new.get(key, "absent"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from losses(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path}: {old!r} has become {new!r}"


def link(box: Sandbox) -> Any:
    return box.run("ip", "-json", "-4", "address", "show", "eth0").json


def wait_for_mtu(box: Sandbox, mtu: int) -> None:
    wait_for(lambda: [each["mtu"] for each in link(box)] == [mtu], f"the MTU {mtu}", 30)
    box.rdmactl("wait")


def leave_as_the_release_did(box: Sandbox, state: str, mtu: int) -> None:
    scenes.restore(box, RECORDED / state, "etc", "run", "var")
    box.add_link("eth0")
    box.run("sh", "-ec", f"ip link set eth0 up mtu {mtu}; ip address add 192.0.2.1/24 dev eth0")


def test_the_files_of_a_node_mean_what_they_meant(box: Sandbox) -> None:
    recorded, now = json.loads((RECORDED / "readings.json").read_text()), scenes.readings(box)
    steps = now["steps back"]

    assert [step for step in recorded.pop("steps back") if step not in steps] == []
    assert list(losses(recorded, now)) == []


@pytest.mark.parametrize("name", ["snapshot.json", "run/rdmad/host.json"])
def test_a_snapshot_reads_back_whole(name: str) -> None:
    recorded = json.loads((LAB / name).read_text())
    again = rdmactl("snapshot", "--from", LAB / name).json

    # Their order was the kernel's, and means nothing.
    for snapshot in (recorded, again):
        snapshot["routes"].sort(key=itemgetter("destination", "table", "metric", "netdev"))
    assert list(losses(recorded, again)) == []


def test_the_daemon_carries_on_from_the_stored_files_and_the_ledger(box: Sandbox) -> None:
    leave_as_the_release_did(box, "committed", GOOD_MTU)
    # Only the notes say which row is this node's, and only the stored copy has the files.
    box.set_hostname("renamed")
    box.run("ip", "address", "flush", "eth0")
    box.start("not a configuration")

    wait_for_mtu(box, GOOD_MTU)
    assert [each["local"] for each in link(box)[0]["addr_info"]] == ["192.0.2.1"]
    assert box.rdmactl("status", "--json", status=None).json["cluster"] == "old"

    box.set_hostname("node1")
    box.rdmactl("rollback")
    wait_for_mtu(box, PREVIOUS_MTU)

    shutil.rmtree(box.etc / "rdmad/conf.d")
    box.configure("version = 1;")
    box.rdmactl("apply")
    (after,) = box.run("ip", "-json", "link", "show", "eth0").json
    assert (after["mtu"], "UP" in after["flags"], link(box)) == (FOUND_MTU, False, [])


def test_an_apply_that_was_left_unconfirmed_is_undone(box: Sandbox) -> None:
    leave_as_the_release_did(box, "on-trial", TRIAL_MTU)
    box.start()

    wait_for_mtu(box, GOOD_MTU)


@pytest.mark.parametrize("state", ["committed", "on-trial"])
def test_a_boot_takes_the_last_good_files(box: Sandbox, state: str) -> None:
    scenes.restore(box, RECORDED / state, "etc", "var")
    box.add_link("eth0")
    box.start()

    wait_for_mtu(box, GOOD_MTU)


def test_the_ledger_keeps_what_it_knows_of_firmware(box: Sandbox) -> None:
    def firmware(text: str) -> list[Any]:
        return [entry for entry in json.loads(text)["entries"] if entry["kind"] == "mstconfig"]

    def digest(node: Path) -> str:
        return json.loads((node / "run/rdmad/notes.json").read_text())["digest"]

    # An entry stays while the file that it was written for is in force, going by its digest.
    recorded = (LAB / "var/lib/rdmad/ledger.json").read_text().replace(
        digest(LAB), digest(RECORDED / "committed"))
    leave_as_the_release_did(box, "committed", GOOD_MTU)
    ledger = box.root / "var/lib/rdmad/ledger.json"
    ledger.write_text(recorded)
    box.start()

    wait_for(lambda: "memlock" not in ledger.read_text(), "the ledger to be written anew", 30)
    assert list(losses(firmware(recorded), firmware(ledger.read_text()))) == []


def test_records_in_etcd_are_read_and_written_as_they_were(box: Sandbox, service: Service) -> None:
    recorded = (LAB / "etcd-record-of-node2").read_text()
    claim, summary = map(json.loads, recorded.splitlines())
    etcd = Etcd(box)
    etcd.start()
    etcd.put("worker/node2", recorded)
    box.start("""version = 1;
        networks = ( { name = "admin"; link = "ip"; subnet = "203.0.113.0/24"; manage = false; },
                     { name = "ib"; link = "infiniband"; manage = false; } );
        nodes = ( { name = "node[1-2]"; roles = ["worker"];
                    addresses = { admin = "auto"; ib = "none"; }; } );""" + etcd.settings(""))
    service.start()
    service.wait_until_synced()

    def known(value: Any) -> Any:
        """As on the bus, which leaves out what is unknown."""
        if isinstance(value, dict):
            return {key: known(each) for key, each in value.items() if each is not None}
        return [known(each) for each in value] if isinstance(value, list) else value

    assert box.call("Nodes.GetNode", "s", "node2")["endpoints"] == known(claim["endpoints"])
    (brought,) = box.call("Nodes.ListSummaries", "a{sv}", {"after": ("x", 0)})
    assert list(losses(known(summary), brought)) == []

    own = base64.b64decode(etcd.get("worker/node1")["value"])
    first, second = map(json.loads, own.splitlines())
    for old, new in ((claim, first), (summary, second)):
        assert new["version"] == 1 and old.keys() <= new.keys()
