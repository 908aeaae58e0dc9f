"""Compiling modules against Debian's kernel headers, which are unpacked, not installed."""

import functools
import shlex
import shutil
from pathlib import Path

from . import buildroot, cache, debian, host, kernel
from .wait import together

SOURCES = host.LAB / "driver"

_KERNEL_SOURCE = "linux-source-6.12"
_UNBUILT = {"siw": ("drivers/infiniband/sw/siw", "CONFIG_RDMA_SIW=m"),
            "netdevsim": ("drivers/net/netdevsim", "CONFIG_NETDEVSIM=m")}


def module(series: str) -> Path:
    return _built(series) / "labnic.ko"


def unbuilt_module(name: str) -> Path:
    """A module for Linux 6.12 that Debian does not build, from Debian's source as it is."""
    def build(folder: Path) -> None:
        with host.step(f"compiling {' and '.join(_UNBUILT)} from {_KERNEL_SOURCE}"):
            work = folder / "work"
            debian.unpack([_KERNEL_SOURCE], work)
            host.run("tar", "-xf", f"usr/src/{_KERNEL_SOURCE}.tar.xz", "--strip-components=1",
                     *(f"{_KERNEL_SOURCE}/{path}" for path, _ in _UNBUILT.values()), cwd=work)
            for each, (path, option) in _UNBUILT.items():
                _compile("6.12", work / path, folder / f"{each}.ko", option)
            shutil.rmtree(work)

    return cache.entry("unbuilt", [str(_headers("6.12")), repr(_UNBUILT)], build) / f"{name}.ko"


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


def _compile(series: str, work: Path, result: Path, *options: str) -> None:
    headers = _headers(series)
    # The Makefile beside the headers would look for this one under the real /usr/src.
    makefile, = headers.parent.glob("*-common/Makefile")
    # Type information would need pahole, and nothing reads it.
    host.run(*buildroot.prefix(kernel.suite_of(series)), "make", "-j2", "-C", headers,
             "-f", makefile, f"M={work}", f"KBUILD_OUTPUT={headers}",
             "CONFIG_DEBUG_INFO_BTF_MODULES=", *options, "modules")
    host.run("strip", "--strip-debug", "-o", result, work / result.name)


def _built(series: str) -> Path:
    sources = [SOURCES / "Kbuild", *sorted(SOURCES.glob("*.[ch]"))]

    def build(folder: Path) -> None:
        work = folder / "work"
        work.mkdir()
        for source in sources:
            shutil.copy(source, work)
        with host.step(f"compiling the test driver for Linux {series}"):
            _compile(series, work, folder / "labnic.ko")
        command = (work / ".main.o.cmd").read_text().splitlines()[0].partition(":=")[2]
        (folder / "command").write_text(command)
        shutil.rmtree(work)

    return cache.entry(f"driver-{series}", [str(_headers(series)), *sources], build)


def _headers(series: str) -> Path:
    package = f"linux-headers-{kernel.release_of(series)}"

    def build(folder: Path) -> None:
        with host.step(f"unpacking {package}"):
            kernel.unpack(series, package, folder)

    return cache.entry(f"headers-{series}", [package], build) / "usr/src" / package
