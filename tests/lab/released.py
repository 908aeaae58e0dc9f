"""The first release, built from this project's own history."""

import tempfile
from pathlib import Path

from . import cache, host
from .errors import LabError, MissingPrerequisite
from .node import Node

COMMIT = "8a7dffb6bd5abfbaea22437a692bafd04e0c91a1"


def unpack(folder: Path) -> None:
    """Put its sources there."""
    host.require("git", "git")
    archive = folder / "sources.tar"
    try:
        host.run("git", "-C", host.CHECKOUT, "archive", f"--output={archive}", COMMIT)
    except LabError as error:
        raise MissingPrerequisite(f"the history lacks the release: {error}") from None
    host.run("tar", "-xf", archive, "-C", folder)
    archive.unlink()


def packages() -> dict[str, Path]:
    """Its Debian packages, by name."""
    def build(folder: Path) -> None:
        host.require("dh", "debhelper")
        sources = folder / "sources"
        sources.mkdir()
        unpack(sources)
        with host.step("building the packages of the release (once)"):
            # --assume-old: a test installs nothing on this machine.
            host.run("make", "-C", sources, "deb", "--assume-old=deps-deb", "BUILD=build")
        for path in sources.glob("build/deb/*.deb"):
            path.rename(folder / path.name)
        host.run("rm", "-r", sources)

    built = cache.entry("release", [COMMIT], build)
    return {path.name.partition("_")[0]: path for path in sorted(built.glob("*.deb"))}


def install(node: Node, debs: dict[str, Path]) -> None:
    """Install the daemon and the library, or upgrade to them. The node's file stays."""
    for name in ("rdmad", "librdmad1"):
        node.write(f"/root/debs/{name}.deb", debs[name].read_bytes())
    node.run("dpkg --install --force-confold /root/debs/*.deb", timeout=300)


def install_client(node: Node) -> None:
    """Install `client`, an application that is built with the release's header and library."""
    with tempfile.TemporaryDirectory() as folder:
        debs = packages()
        for name in ("librdmad1", "librdmad-dev"):
            host.run("dpkg-deb", "--extract", debs[name], folder)
        (library,) = Path(folder).rglob("librdmad.so")
        host.run("cc", f"-I{folder}/usr/include", "-o", f"{folder}/client",
                 host.CHECKOUT / "tests/release/client.c", library)
        node.run("cat >/usr/local/bin/client && chmod 755 /usr/local/bin/client",
                 stdin=Path(folder, "client").read_bytes())
