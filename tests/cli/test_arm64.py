"""A cross-build for arm64, as on a BlueField, where char is unsigned. It runs under qemu-user."""

from pathlib import Path

import pytest

from lab import debian
from lab.errors import MissingPrerequisite
from support import BUILD, ROOT, missing
from support.building import JOBS, STRICT, listed, output, require
from support.program import rdmactl, run
from support.synthetic import bonded_node

pytestmark = pytest.mark.long

TRIPLET = "aarch64-linux-gnu"
FOLDER = BUILD.parent / "arm64"
# Those of the code that handles bytes. Emulation is too slow for them all.
UNIT_TESTS = [FOLDER / f"tests/unit/test-{name}"
              for name in ("address", "base", "mstconfig", "probe", "roster", "table-file")]


@pytest.fixture(scope="module")
def emulated() -> list[object]:
    """Builds everything, with warnings as errors. Gives the command that runs such a program."""
    require(f"{TRIPLET}-gcc", f"gcc-{TRIPLET}")
    require("qemu-aarch64", "qemu-user")
    try:
        debian.require_host()
        root = debian.sysroot("arm64", [name for name in (*listed("packages.txt"), "libcmocka-dev")
                                        if name.endswith("-dev")])
    except MissingPrerequisite as error:
        missing(f"Debian's packages for arm64: {error}")

    output("make", JOBS, "all", *UNIT_TESTS, f"BUILD={FOLDER}",
           f"CC={TRIPLET}-gcc --sysroot={root}", f"AR={TRIPLET}-ar",
           f"CFLAGS=-O2 -D_FORTIFY_SOURCE=2 {STRICT}", "LDFLAGS=-Wl,--fatal-warnings",
           f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={root}"
           f" PKG_CONFIG_LIBDIR={root}/usr/lib/{TRIPLET}/pkgconfig pkg-config")

    return ["qemu-aarch64", "-L", root]


def assert_as_native(emulated: list[object], *arguments: object, status: int) -> None:
    __tracebackhide__ = True
    native = rdmactl(*arguments, status=status)
    assert run([*emulated, FOLDER / "bin/rdmactl", *arguments], status) == native


@pytest.mark.parametrize("program", UNIT_TESTS, ids=lambda path: path.name)
def test_the_unit_tests_pass(emulated: list[object], program: Path) -> None:
    assert "[  PASSED  ]" in run([*emulated, program], timeout=300).err


def test_the_examples_are_read_alike(emulated: list[object]) -> None:
    examples = sorted(ROOT.glob("etc/examples/*.conf"))

    assert examples
    for example in examples:
        assert_as_native(emulated, "check", "--json", example, status=0)


def test_a_snapshot_is_judged_alike(emulated: list[object], tmp_path: Path) -> None:
    node = bonded_node()
    node.target("p\u00fdthon")
    snapshot = node.save(tmp_path / "host.json")
    (tmp_path / "empty.conf").write_text("version = 1;")

    for verb in (["devices", "--gids"], ["doctor"], ["snapshot"]):
        assert_as_native(emulated, *verb, "--from", snapshot, "--config", tmp_path / "empty.conf",
                         status=0)


def test_bytes_over_127_are_treated_alike(emulated: list[object], tmp_path: Path) -> None:
    file = tmp_path / "cluster.conf"
    for text in ('cluster = { name = "caf\u00e9"; };', 'nodes = ( { name = "n[1-\u00b2]"; } );',
                 'memlock = { limit = "8\u00b5"; };'):
        file.write_text(f"version = 1; {text}")
        assert_as_native(emulated, "check", file, status=1)
