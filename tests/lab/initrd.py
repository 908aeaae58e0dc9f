"""The initial RAM disk: busybox, the modules that reach the root disk, and guest/init."""

from __future__ import annotations

from pathlib import Path

from . import cache, debian, host
from .kernel import Kernel

_INIT = host.LAB / "guest/init"
_FOLDER, _PROGRAM = 0o040755, 0o100755


def get(kernel: Kernel) -> Path:
    def build(folder: Path) -> None:
        busybox = cache.entry("busybox", [debian.SUITE],
                              lambda target: debian.unpack(["busybox-static"], target))
        files = {"init": _INIT.read_bytes(), "bin/busybox": (busybox / "bin/busybox").read_bytes()}
        files |= {f"modules/{path.name}": path.read_bytes()
                  for path in kernel.boot_modules.iterdir()}
        (folder / "initrd").write_bytes(archive(files))

    inputs: list[str | Path] = [kernel.vmlinux.parent.name, _INIT, Path(__file__)]
    return cache.entry("initrd", inputs, build) / "initrd"


def archive(files: dict[str, bytes]) -> bytes:
    """A cpio archive in the "newc" format. The kernel accepts several, end to end."""
    folders = sorted({name.rpartition("/")[0] for name in files} - {""})
    members = [_member(name, _FOLDER, b"") for name in folders]
    members += [_member(name, _PROGRAM, data) for name, data in files.items()]
    return b"".join(members) + _member("TRAILER!!!", 0, b"")


def _member(name: str, mode: int, data: bytes) -> bytes:
    def padded(part: bytes) -> bytes:
        return part + bytes(-len(part) % 4)

    # Inode, mode, owner, group, links, time, size, four device numbers, name size, checksum.
    fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
    header = "070701" + "".join(f"{field:08x}" for field in fields)
    return padded(f"{header}{name}\0".encode()) + padded(data)
