"""The Debian packages as files. tests/lab/test_package.py installs them."""

import re
from pathlib import Path

import pytest

from support import ROOT
from support.building import debian_packages, listed, output, require, version


def test_the_changelog_has_the_version_of_the_makefile() -> None:
    assert (ROOT / "debian/changelog").read_text().startswith(f"rdmad ({version()}) ")


def test_the_build_dependencies_are_those_that_make_installs() -> None:
    field = re.search(r"^Build-Depends:\n((?: .*\n)+)", (ROOT / "debian/control").read_text(),
                      re.MULTILINE)
    assert field
    named = set(re.findall(r"^ ([a-z0-9.+-]+)", field[1], re.MULTILINE))
    from_debhelper = {name for name in named if name.startswith(("debhelper", "dh-sequence-"))}
    build_essential = {"gcc", "libc6-dev", "make"}

    assert named - from_debhelper == set(listed("packages.txt")) - build_essential


@pytest.fixture(scope="module")
def packages() -> dict[str, Path]:
    def surroundings() -> set[Path]:
        return {*ROOT.parent.glob("*rdmad*"), *ROOT.iterdir(), *ROOT.glob("debian/**/*")}

    before = surroundings()
    built = debian_packages()
    assert surroundings() <= before | {ROOT / "build"}
    assert set(built) == {"rdmad", "librdmad1", "librdmad-dev"}
    return built


@pytest.mark.long
def test_lintian_finds_no_fault_and_no_lack_of_hardening(packages: dict[str, Path]) -> None:
    require("lintian", "lintian")
    report = output("lintian", "--no-cfg", "--display-info", "--fail-on=error,warning",
                    *packages["rdmad"].parent.glob("*.changes"))

    # lintian counts these as mere information.
    assert not re.search("hardening-|symbols|unused-override", report), report


@pytest.mark.long
def test_the_example_builds_from_the_packages_alone(packages: dict[str, Path],
                                                    tmp_path: Path) -> None:
    for name in ("librdmad1", "librdmad-dev"):
        output("dpkg-deb", "--extract", packages[name], tmp_path)
    libraries = tmp_path / "usr/lib" / output("cc", "-print-multiarch").strip()
    flags = output("env", f"PKG_CONFIG_SYSROOT_DIR={tmp_path}",
                   f"PKG_CONFIG_LIBDIR={libraries}/pkgconfig",
                   "pkg-config", "--cflags", "--libs", "librdmad").split()

    program = tmp_path / "rc-hello"
    output("cc", "-o", program, tmp_path / "usr/share/doc/rdmad/programs/rc-hello.c", *flags,
           "-libverbs")
    assert f"librdmad.so.1 => {libraries}/" in output("env", f"LD_LIBRARY_PATH={libraries}", "ldd",
                                                      program)
