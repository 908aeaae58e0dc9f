"""How `plan` and `doctor` grow with the virtual functions, on synthetic snapshots."""

import resource
from pathlib import Path

import pytest

from lab import host, released
from support.program import run
from support.synthetic import file_for_vfs, node_with_vfs

from .measure import RELEASE, Figures

TURNS = 9


@pytest.fixture(scope="module")
def first_release(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The rdmactl of 0.1.0."""
    folder = tmp_path_factory.mktemp("release")
    host.run("dpkg-deb", "--extract", released.packages()["rdmad"], folder)
    return folder / "usr/bin/rdmactl"


def cpu_ms(program: Path, verb: str, snapshot: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert run([program, verb, "--config", snapshot.with_name("a.conf"), "--from", snapshot],
               status=None).out
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


@pytest.mark.parametrize("state", ["idle", "used"])
@pytest.mark.parametrize("verb", ["plan", "doctor"])
def test_many_vfs(verb: str, state: str, first_release: Path, figures: Figures,
                  tmp_path: Path) -> None:
    """The file removes the VFs, so that the guard has to look at each."""
    (tmp_path / "a.conf").write_text(file_for_vfs(0))
    snapshots = [node_with_vfs(vfs, state == "used").save(tmp_path / str(vfs)) for vfs in (64, 127)]

    turns = [[cpu_ms(RELEASE / "bin/rdmactl", verb, snapshot) for snapshot in snapshots]
             for _ in range(TURNS)]
    few, many = map(min, zip(*turns))
    before = cpu_ms(first_release, verb, snapshots[-1])

    figures.all_at_most(
        (2.5, f"{verb}, 8 cards of 127 / 64 {state} VFs", many / few,
         f"{many:.1f} ms / {few:.1f} ms of CPU"),
        (0.1, f"{verb}, 127 {state} VFs / release 0.1.0", many / before,
         f"{many:.1f} ms / {before:.0f} ms of CPU"))
