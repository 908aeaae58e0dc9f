"""The readers of sysfs and of mstconfig's output, on data recorded from real cards."""

import tarfile
from pathlib import Path
from typing import Any

from support import BUILD, captures
from support.program import run

READER = BUILD / "tests/unit/read-capture"


def read_sysfs(name: str, folder: Path) -> Any:
    with tarfile.open(captures() / f"{name}.tar.gz") as archive:
        archive.extractall(folder)
    return run([READER, "sysfs", folder / name / "sys"]).json


def test_connectx_7_with_a_bluefield_bond(tmp_path: Path) -> None:
    devices = read_sysfs("sysfs-gpud-h100-cx7-bond", tmp_path)["devices"]

    ports = {device["name"]: device["ports"][0] for device in devices}
    bond = ports.pop("mlx5_bond_0")
    assert (bond["link_layer"], bond["rate_mbps"]) == ("ethernet", 200000)
    assert len(ports) == 8 and all(device["firmware"] for device in devices)
    assert {(port["link_layer"], port["state"], port["physical_state"], port["rate_mbps"])
            for port in ports.values()} == {("infiniband", "active", "LinkUp", 400000)}
    assert {device["pci"] for device in devices} == {None}


def test_connectx_3_beside_a_dangling_link(tmp_path: Path) -> None:
    host = read_sysfs("sysfs-hwloc-mlx4-fdr", tmp_path)

    device, dangling = host["devices"]
    assert (dangling["name"], dangling["ports"]) == ("scif0", [])
    assert (device["pci"], device["numa_node"], device["firmware"], device["guid"]) == (
        "0000:82:00.0", 1, "2.11.500", "0002:c903:00f9:bfa0")
    assert [gid["index"] for gid in device["ports"][0]["gids"]] == [0]
    assert [(pool["numa_node"], pool["size"]) for pool in host["hugepages"]] == [
        (0, 2 << 20), (1, 2 << 20)]


def test_qlogic_with_empty_slots(tmp_path: Path) -> None:
    port = read_sysfs("sysfs-hwloc-qib-qdr", tmp_path)["devices"][0]["ports"][0]

    assert (port["lid"], port["sm_lid"], port["rate_mbps"]) == (0x12a, 1, 40000)
    assert port["gids"] == [{"index": 0, "gid": "fe80:0000:0000:0000:0011:7500:0077:cfc8",
                             "type": None, "netdev": None}]
    assert port["pkeys"] == [{"index": 0, "pkey": 0xffff}]


def test_a_whole_query_of_a_connectx_4() -> None:
    path = captures() / "mstconfig-cx4lx-e-query-full/query-e.txt"
    rows = [line.lstrip("*").split() for line in path.read_text().splitlines()
            if line.startswith(("  ", "*"))]

    knobs = run([READER, "mstconfig", path]).json["functions"][0]["knobs"]

    assert len(rows) > 100
    assert [[knob[key] for key in ("name", "default", "current", "next")] for knob in knobs] == rows


def test_the_error_of_mstconfig_4_21() -> None:
    path = captures() / "mstconfig-4.21-errors/no-such-device.stdout"

    assert run([READER, "mstconfig", path]).json["functions"][0]["knobs_error"] == (
        "Failed to open the device")
