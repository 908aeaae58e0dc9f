"""The spec file, under Debian's rpmbuild. Nothing here has run on an RPM system."""

import re
import tarfile
from pathlib import Path

import pytest

from support import ROOT
from support.building import debian_packages, output, require, version

SPEC = ROOT / "rpm/rdmad.spec"
TWINS = {"rdmad": "rdmad", "rdmad-libs": "librdmad1", "rdmad-devel": "librdmad-dev"}

# What Fedora's own macros would say. The flags only save time.
MACROS = {"_unitdir": "/usr/lib/systemd/system", "_sysusersdir": "/usr/lib/sysusers.d",
          "_libdir": "/usr/lib64", "_libexecdir": "/usr/libexec", "_docdir": "/usr/share/doc",
          "optflags": "-O0", "_build_id_links": "none"}

# Where Debian has a place of its own for the same file.
PLACES = {r"^/lib/": "/usr/lib/", r"^/usr/lib/[^/]*-linux-[^/]*/": "/usr/lib64/",
          r"/vendor-completions/": "/site-functions/", r"\.gz$": ""}
PAPERWORK = re.compile(r"/(copyright|changelog|LICENSE|README\.md)$|/lintian/")


def normalized(paths: list[str]) -> set[str]:
    for pattern, place in PLACES.items():
        paths = [re.sub(pattern, place, path) for path in paths]
    return {path for path in paths if not PAPERWORK.search(path)}


def files_of_deb(deb: Path) -> list[str]:
    return [line.split()[5][1:] for line in output("dpkg-deb", "--contents", deb).splitlines()
            if not line.startswith("d")]


def files_of_rpm(rpm: Path, database: Path) -> list[str]:
    listing = output("rpm", f"--dbpath={database}", "-qp", "--qf",
                     "[%{FILEMODES:perms} %{FILENAMES}\n]", rpm)
    return re.findall(r"(?m)^[-l]\S{9} (.*)$", listing)


def test_the_spec_has_the_version_of_the_makefile() -> None:
    assert re.search(rf"(?m)^Version: +{re.escape(version())}$", SPEC.read_text())


@pytest.mark.long
def test_rpmbuild_packs_the_files_of_the_debian_packages(tmp_path: Path) -> None:
    require("rpmbuild", "rpm")
    (tmp_path / "SOURCES").mkdir()
    with tarfile.open(tmp_path / f"SOURCES/rdmad-{version()}.tar.gz", "w:gz") as tar:
        for path in ROOT.iterdir():
            if path.name not in ("build", ".git"):
                tar.add(path, f"rdmad-{version()}/{path.name}")

    macros = {**MACROS, "_topdir": tmp_path, "_dbpath": tmp_path / "db"}
    output("rpmbuild", "-bb", "--nodeps", SPEC,
           *(f"--define={name} {value}" for name, value in macros.items()))

    debs = debian_packages()
    for name, twin in TWINS.items():
        rpm, = tmp_path.glob(f"RPMS/*/{name}-{version()}-*.rpm")
        files = normalized(files_of_rpm(rpm, tmp_path / "db"))
        assert files and files == normalized(files_of_deb(debs[twin]))
