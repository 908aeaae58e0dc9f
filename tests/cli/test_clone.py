"""From a clone to an installation and back, built with clang."""

import os
from pathlib import Path

import pytest

from support import ROOT, missing
from support.building import JOBS, STRICT, output, require, version

pytestmark = pytest.mark.long

# Whatever a command writes to the system's folders lands in $1/upper, and the next command sees it.
OVERLAID = """
    for folder in etc usr var; do
        mkdir -p "$1/upper/$folder" "$1/work/$folder"
        mount -t overlay -o "lowerdir=/$folder,upperdir=$1/upper/$folder,workdir=$1/work/$folder" \
            overlay "/$folder"
    done
    cd "$1/clone"
    exec sh -ec "$2"
"""


def clone(folder: Path) -> None:
    """Clone the checkout as it stands, with what is not committed yet."""
    origin = folder / "origin.git"
    git = ("git", f"--git-dir={origin}", f"--work-tree={ROOT}")
    output("git", "init", "--bare", origin)
    output(*git, "add", "--all")
    output(*git, "-c", "user.name=test", "-c", "user.email=test@example.org",
           "commit", "--no-gpg-sign", "--no-verify", "--message=Test")
    output("git", "clone", origin.as_uri(), folder / "clone")


def test_make_install_and_uninstall(tmp_path: Path) -> None:
    def overlaid(command: str) -> str:
        return output("unshare", "--mount", "--propagation=private", "sh", "-ec", OVERLAID, "sh",
                      tmp_path, command)

    def written(folder: str) -> set[str]:
        upper = tmp_path / "upper"
        return {f"/{path.relative_to(upper)}" for path in (upper / folder).rglob("*")
                if path.is_file() or path.is_symlink()}

    require("git", "git")
    require("clang", "clang")
    require("systemd-sysusers", "systemd")
    if os.geteuid() != 0:
        missing("root, to make a mount namespace")
    clone(tmp_path)

    overlaid(f"make {JOBS} CC=clang CFLAGS='-O0 {STRICT}' && make install")

    assert overlaid("git status --porcelain") == ""
    assert overlaid("/usr/local/bin/rdmactl --version") == f"rdmactl {version()}\n"
    overlaid("/usr/local/bin/rdmactl check /usr/local/share/doc/rdmad/examples/lab.conf")
    overlaid("getent passwd rdmad-etcd")
    programs = overlaid("sed -n 's/^ExecStart=\\([^ ]*\\).*/\\1/p'"
                        " /usr/local/lib/systemd/system/rdma*.service").split()
    assert "/usr/local/libexec/rdmad/rdmad" in programs and set(programs) <= written("usr")
    assert "librdmad.so.1 => /usr/local/lib/" in overlaid(
        "cc -o build/rc-hello /usr/local/share/doc/rdmad/programs/rc-hello.c"
        " $(pkg-config --cflags --libs librdmad libibverbs) && ldd build/rc-hello")

    overlaid("echo 'version = 1;' >/etc/rdmad/rdmad.conf && make install && make uninstall")

    assert written("usr") == set()
    assert {path for path in written("etc") if "rdma" in path} == {"/etc/rdmad/rdmad.conf"}
    assert overlaid("cat /etc/rdmad/rdmad.conf") == "version = 1;\n"
    assert "librdmad" not in overlaid("/sbin/ldconfig --print-cache")
