"""Everything that a node boots from."""

import os
from dataclasses import dataclass
from pathlib import Path

from . import debian, host, initrd, kernel, rootfs
from .wait import together


@dataclass(frozen=True)
class Image:
    kernel: kernel.Kernel
    initrd: Path
    root: Path


def require_tools() -> None:
    debian.require_host()
    host.require("qemu-system-x86_64", "qemu-system-x86")
    host.require("qemu-img", "qemu-utils")
    host.require("mmdebstrap", "mmdebstrap")
    host.require("mke2fs", "e2fsprogs")
    host.require("depmod", "kmod")
    host.require("cc", "gcc")
    host.require("make", "make")
    if os.geteuid() != 0:
        host.require("fakeroot", "fakeroot")
        host.require("newuidmap", "uidmap")


def get(series: str, packages: tuple[str, ...]) -> Image:
    def kernel_and_initrd() -> tuple[kernel.Kernel, Path]:
        linux = kernel.get(series)
        return linux, initrd.get(linux)

    require_tools()
    (linux, ram_disk), root = together(kernel_and_initrd,
                                       lambda: rootfs.image(packages, kernel.suite_of(series)))
    return Image(linux, ram_disk, root)
