"""rdmactl compare on synthetic snapshots, and the command lines of the verbs that probe."""

from pathlib import Path

import pytest

from support.program import rdmactl
from support.synthetic import Snapshot


def snapshots(folder: Path, count: int, odd: int = 0) -> list[Path]:
    files = []
    for number in range(1, count + 1):
        node = Snapshot(f"gpu{number:02}")
        node.data["kernel"] = "6.1.0"
        device = node.connectx("eth0", "0000:18:00.0", f"192.0.2.{number}/24")
        device["firmware"] = "20.31" if number == odd else "20.39"
        files.append(node.save(folder / f"{number}.json"))
    return files


def test_the_odd_node_is_named_and_the_rest_are_folded(tmp_path: Path) -> None:
    lines = rdmactl("compare", *snapshots(tmp_path, 5, odd=3), status=1).out.splitlines()

    assert lines[0].startswith("5 nodes differ in 1 of")
    assert [line.split() for line in lines[3:]] == [
        ["firmware", "mlx5_0/1", "20.39", "gpu[01-02,04-05]"], ["20.31", "gpu03", "odd"]]


def test_without_a_majority_all_are_odd(tmp_path: Path) -> None:
    facts = rdmactl("compare", "--json", *snapshots(tmp_path, 2, odd=1), status=1).json["facts"]

    assert [[group["odd"] for group in fact["groups"]] for fact in facts if fact["differs"]] == [
        [True, True]]


def test_what_is_unknown_is_no_difference(tmp_path: Path) -> None:
    files = [*snapshots(tmp_path, 2), Snapshot("bare").save(tmp_path / "bare.json")]

    assert rdmactl("compare", *files).out.startswith("3 nodes agree")
    kernel, = (fact for fact in rdmactl("compare", "--json", *files).json["facts"]
               if fact["fact"] == "kernel")
    assert [(group["value"], group["nodes"]) for group in kernel["groups"]] == [
        ("6.1.0", ["gpu01", "gpu02"]), (None, ["bare"])]


def test_a_file_that_is_no_snapshot_is_named(tmp_path: Path) -> None:
    (tmp_path / "empty").write_text("")

    assert "empty" in rdmactl("compare", *snapshots(tmp_path, 1), tmp_path / "empty", status=1).err


@pytest.mark.parametrize("line, message", [
    ("compare one.json", "two snapshots or more"),
    ("compare a b --role x", "does not apply"),
    ("ping --from a.json", "a snapshot cannot send"),
    ("ping node1 --role x", "not both"),
    ("ping --parallel 0", "from 1 to 512"),
    ("ping --timeout 0", "at least 1 second"),
    ("doctor --peers --from a.json", "a snapshot cannot send"),
    ("wait --role x", "--role needs --peers")])
def test_wrong_usage_is_explained(line: str, message: str) -> None:
    assert message in rdmactl(*line.split(), status=2).err
