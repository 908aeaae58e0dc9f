"""The changes in docs/adding-a-setting.md, applied to a copy of the source."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

import pytest

from lab.wait import wait_for
from support import ROOT
from support.examples import of_kind
from support.program import run
from support.synthetic import Snapshot, bonded_node

from . import sandbox
from .files import cluster
from .sandbox import Sandbox

pytestmark = pytest.mark.long

QUEUE = "sys/class/net/eth0/tx_queue_len"


@pytest.fixture(scope="module")
def programs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    tree = tmp_path_factory.mktemp("source") / "rdmad"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build", ".git"))
    for change in of_kind("diff"):
        assert change.text.count("+++ b/") <= 3
        run(["patch", "--fuzz=0", "-p1", "-d", tree], stdin=change.text)
    run(["make", "-s", "-C", tree, f"-j{os.cpu_count()}", "BUILD=build", "CFLAGS=-O0 -Werror",
         "build/bin/rdmad", "build/bin/rdmactl"], timeout=900)
    return tree / "build/bin"


@pytest.fixture(autouse=True)
def _changed_programs(programs: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sandbox, "RDMAD", programs / "rdmad")


def test_the_setting_is_planned_overridden_repaired_and_put_back(box: Sandbox) -> None:
    def queue() -> int:
        return int((box.root / QUEUE).read_text())

    box.add_link("eth0")
    box.allow_link_attributes()
    box.run("ip", "link", "set", "eth0", "txqueuelen", 700)
    box.start(cluster())

    box.configure(cluster("tx_queue = -1;"))
    assert '"tx_queue" must be a number from 0 to 1000000' in box.rdmactl("check", status=1).err

    box.configure(cluster("tx_queue = 3000;") + """overrides = (
        { match = { name = "node1"; }; networks = { net = { tx_queue = 5000; }; }; } );""")
    assert [box.rdmactl("check", "--json", "--node", node).json["networks"][0]["tx_queue"]
            for node in ("node1", "node2")] == [5000, 3000]
    assert [(step["kind"], step["target"], step["from"], step["to"])
            for step in box.rdmactl("plan", "--json").json["steps"]] == [
                ("sysfs", "eth0/tx_queue", "700", "5000")]

    box.rdmactl("apply")
    assert queue() == 5000
    box.run("ip", "link", "set", "eth0", "txqueuelen", 1)
    wait_for(lambda: queue() == 5000, "the repair", 30)

    box.configure(cluster())
    box.rdmactl("apply")
    assert queue() == 700


def test_status_and_doctor_show_a_difference(box: Sandbox, tmp_path: Path, programs: Path) -> None:
    box.add_link("eth0")
    box.run("ip", "link", "set", "eth0", "up", "txqueuelen", 700)
    box.run("ip", "address", "add", "192.0.2.1/24", "dev", "eth0")
    box.start(cluster("tx_queue = 5000; manage = false;"))
    assert "sysfs eth0/tx_queue: 700, not 5000" in box.rdmactl("status", status=None).out

    # The sandbox has no RDMA device, without which doctor leaves out the check.
    snapshot = box.rdmactl("snapshot").json
    snapshot["devices"] = [Snapshot().connectx("eth5", "0000:18:00.0")]
    found = run([programs / "rdmactl", "doctor", "--json", "--from", "-"], None,
                json.dumps(snapshot)).json["findings"]

    assert ("qos.mismatch", "the value of eth0/tx_queue is 700, not 5000") in [
        (finding["id"], finding["summary"]) for finding in found]


def test_the_check_runs_at_its_rank(programs: Path) -> None:
    node = bonded_node()
    node.data["devices"][0]["ports"][0]["rate_mbps"] = 10000

    doctor = run([programs / "rdmactl", "doctor", "--json", "--from", "-"], 0,
                 json.dumps(node.data)).json

    assert "mlx5_bond_0/1 runs at 10000 Mb/s" in [each["summary"] for each in doctor["findings"]]
    assert doctor["checks"].index("port.slow") == doctor["checks"].index("port.down") + 1
