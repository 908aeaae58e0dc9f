"""The guests' root file system, which is the same for every kernel."""

import os
import shutil
from pathlib import Path

from . import buildroot, cache, debian, host

DEMO_PACKAGES = (
    "systemd", "systemd-sysv", "udev", "dbus", "kmod", "libpam-systemd", "login", "util-linux",
    "procps", "iproute2", "rdma-core", "ibverbs-providers", "ibverbs-utils", "rdmacm-utils",
    "perftest",
    # What the product links to.
    "libibverbs1", "librdmacm1", "libnl-3-200", "libnl-route-3-200", "libnl-genl-3-200",
    "libsystemd0", "libconfig9", "libjansson4", "libcurl4", "libsqlite3-0", "libibmad5",
    "libibumad3",
)
TEST_PACKAGES = DEMO_PACKAGES + ("network-manager", "ucx-utils", "nftables", "iputils-ping",
                                 "etcd-server", "ethtool", "python3", "irqbalance", "lldpad")
SITE_PACKAGES = TEST_PACKAGES + (
    "slurmd", "slurmctld", "slurm-client", "munge", "openssh-server", "openmpi-bin",
    "netpipe-openmpi", "mpich", "netpipe-mpich2", "libfabric-bin", "nvme-cli", "nfs-kernel-server",
    "e2fsprogs", "podman", "crun", "uidmap", "dbus-user-session", "lldpd", "ibsim-utils", "opensm",
    "infiniband-diags", "prometheus-node-exporter", "sqlite3",
)
"""The programs of a real site, for the tests that have the marker `site`."""

_INSTEAD = {buildroot.NEWEST: {"libconfig9": "libconfig11", "libcurl4": "libcurl4t64",
                               "librdmacm1": "librdmacm1t64", "dbus": "dbus-broker"}}

_GUEST = host.LAB / "guest"
_OPTIONS = (
    "--variant=essential",
    "--aptopt=Acquire::Retries 3",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale")),
    '--customize-hook=chroot "$1" useradd --create-home --shell /bin/bash tester',
    '--customize-hook=rm -f "$1"/etc/systemd/system/multi-user.target.wants/etcd.service',
)


def is_site() -> bool:
    return bool(os.environ.get("LAB_SITE"))


def test_packages() -> tuple[str, ...]:
    return SITE_PACKAGES if is_site() else TEST_PACKAGES


def image(packages: tuple[str, ...], suite: str) -> Path:
    """A raw ext4 image with the packages, the agent and the lab's settings."""
    instead = _INSTEAD.get(suite, {})
    archive = _bootstrap(tuple(instead.get(name, name) for name in packages), suite)

    def build(folder: Path) -> None:
        # Only root can unpack files that belong to others; fakeroot pretends for mke2fs.
        as_root = [] if os.geteuid() == 0 else ["fakeroot"]
        with host.step("making the root image"):
            host.run("cc", "-O2", "-o", folder / "lab-agent", _GUEST / "agent.c")
            host.run("cc", "-shared", "-o", folder / "still-time.so", _GUEST / "still-time.c")
            host.run(*as_root, "sh", _GUEST / "make-image.sh", archive, cwd=folder)
            shutil.rmtree(folder / "root")

    sources = [*(_GUEST / name for name in ("agent.c", "still-time.c", "dcb", "make-image.sh")),
               *sorted(_GUEST.glob("units/*"))]
    return cache.entry("root", [archive.parent.name, *sources], build) / "root.ext4"


def _bootstrap(packages: tuple[str, ...], suite: str) -> Path:
    def build(folder: Path) -> None:
        mode = "root" if os.geteuid() == 0 else "unshare"
        with host.step("installing Debian for the guests (once; about a minute)"):
            host.run("mmdebstrap", f"--mode={mode}", *_OPTIONS, "--include=" + ",".join(packages),
                     suite, folder / "root.tar", *debian.sources(suite))

    return cache.entry("debian", [suite, *packages, *_OPTIONS], build) / "root.tar"
