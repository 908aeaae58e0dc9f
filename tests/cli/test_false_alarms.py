"""doctor has nothing to say of a healthy node's own services, and still sees a job's faults."""

from pathlib import Path

import pytest

from support.synthetic import Examined, bonded_node

from .test_doctor import faults

PROBE = {"name": "rdmad-probe", "unit": "rdmad-probe.service", "memlock": 64 << 20}


def with_unit(unit: str, name: str, **fields: object) -> Examined:
    node = bonded_node()
    node.target(name, unit=unit, leads_unit=True, **fields)
    node.evidence.update(target_pid=None, target_unit=unit)
    return node


def ids(node: Examined, *options: object) -> list[str]:
    return [each["id"] for each in faults(node, *options)]


@pytest.mark.parametrize("rest", ["", 'memlock = { limit = "unlimited"; };'])
@pytest.mark.parametrize("process", [
    PROBE, {**PROBE, "name": "rdmad-probe.service", "pid": None},
    {"name": "rdmad", "unit": "rdmad.service", "memlock": 8 << 20},
    {"name": "rdmad-etcd", "unit": "rdmad-etcd.service", "memlock": 8 << 20},
], ids=lambda process: process["name"])
def test_our_own_units_have_what_they_need(tmp_path: Path, process: dict[str, str],
                                           rest: str) -> None:
    (tmp_path / "file").write_text(f"version = 1; {rest}")

    assert ids(with_unit(**process), "--config", tmp_path / "file") == ids(
        bonded_node(), "--config", tmp_path / "file")


def test_a_responder_that_runs_out_of_memory_is_a_fault() -> None:
    assert ids(with_unit(**PROBE, pinned=63 << 20)) == ["memlock.process"]


def test_an_idle_slurmd_is_no_job_on_tcp() -> None:
    node = with_unit("slurmd.service", "slurmd")
    assert ids(node) == []

    node.target("slurmstepd", pid=4243, unit="slurmd.service")
    assert ids(node) == []

    node.target("python3", pid=4244, unit="slurmd.service")
    assert ids(node) == ["process.no-rdma"]


def test_slurmd_still_hands_its_limit_to_jobs() -> None:
    assert ids(with_unit("slurmd.service", "slurmd", memlock=8 << 20)) == ["memlock.process"]
