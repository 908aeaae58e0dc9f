"""Compiling the test driver against Debian's kernel headers, which are unpacked, not installed."""

import functools
import shlex
import shutil
from pathlib import Path

from . import cache, debian, host, kernel
from .wait import together

SOURCES = host.LAB / "driver"


def module(series: str) -> Path:
    return _built(series) / "labnic.ko"


def tidy() -> None:
    """Run clang-tidy on the driver, with the flags that the kernel's build gives the compiler."""
    host.require("clang-tidy", "clang-tidy")
    series = kernel.chosen()
    words = shlex.split((_built(series) / "command").read_text())

    # GCC's code generation flags mean nothing to clang, and the kernel's headers are not ours.
    flags = ["-nostdinc", "-fshort-wchar", "-Wno-gnu", "-O2"]
    for previous, word in zip(words, words[1:]):
        if word.startswith("-I"):
            flags += ["-isystem", word[2:]]
        elif word.startswith(("-D", "-std=", "-include")) or previous == "-include":
            flags.append(word)

    def check(sources: list[Path]) -> None:
        host.run("clang-tidy", "--quiet", "--header-filter=labnic", *sources, "--", *flags,
                 cwd=_headers(series))

    sources = sorted(SOURCES.glob("*.c"))
    with host.step("running clang-tidy on the driver"):
        together(*(functools.partial(check, sources[half::2]) for half in (0, 1)))


def _built(series: str) -> Path:
    headers = _headers(series)
    sources = [SOURCES / "Kbuild", *sorted(SOURCES.glob("*.[ch]"))]

    def build(folder: Path) -> None:
        work = folder / "work"
        work.mkdir()
        for source in sources:
            shutil.copy(source, work)
        # The Makefile beside the headers would look for this one under the real /usr/src.
        makefile, = headers.parent.glob("*-common/Makefile")
        with host.step(f"compiling the test driver for Linux {series}"):
            # Type information would need pahole, and nothing reads it.
            host.run("make", "-j2", "-C", headers, "-f", makefile, f"M={work}",
                     "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
            host.run("strip", "--strip-debug", "-o", folder / "labnic.ko", work / "labnic.ko")
        command = (work / ".main.o.cmd").read_text().splitlines()[0].partition(":=")[2]
        (folder / "command").write_text(command)
        shutil.rmtree(work)

    return cache.entry(f"driver-{series}", [str(headers), *sources], build)


def _headers(series: str) -> Path:
    package = f"linux-headers-{kernel.release_of(series)}"

    def build(folder: Path) -> None:
        with host.step(f"unpacking {package}"):
            debian.unpack([package, debian.dependency(package, r"linux-headers-\S+-common"),
                           debian.dependency(package, r"linux-kbuild-\S+")], folder)

    return cache.entry(f"headers-{series}", [package], build) / "usr/src" / package
