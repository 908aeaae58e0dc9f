"""rdmactl in a container that has /run/rdmad of a healthy node, and no bus."""

import json

import pytest

from lab.wait import wait_for

from .files import cluster
from .sandbox import Sandbox

ISOLATIONS = {
    "processes": ("--pid --fork --mount-proc", ":"),
    "files": ("--uts", "hostname box; mount -t tmpfs tmpfs /etc; mount -t tmpfs tmpfs /var/lib"),
    "network": ("--net", "mount -t sysfs sysfs /sys"),
    "all": ("--pid --fork --mount-proc --uts --net --ipc",
            "hostname box; mount -t tmpfs tmpfs /etc; mount -t tmpfs tmpfs /var/lib;"
            " mount -t sysfs sysfs /sys"),
}


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_status_is_that_of_the_node(box: Sandbox, isolation: str) -> None:
    options, setup = ISOLATIONS[isolation]

    def status(*arguments: str, expected: int = 0) -> str:
        return box.run("unshare", "--mount", *options.split(), "sh", "-ec",
                       f'{setup}; mount -t tmpfs tmpfs /run/dbus;'
                       ' exec /run/bin/rdmactl status "$@"',
                       "sh", *arguments, status=expected).out

    (box.etc / "NetworkManager/conf.d").mkdir(parents=True)
    box.add_link("eth0")
    box.start(cluster("mtu = 4200; takeover = true;"))
    box.rdmactl("wait")

    # What the /etc of the node holds cannot be seen from there.
    assert json.loads(status("--json")) | {"etc": None} == (
        box.rdmactl("status", "--json").json | {"etc": None})
    assert status() == box.rdmactl("status").out

    box.run("ip", "link", "set", "eth0-peer", "down")
    wait_for(lambda: box.get("Manager.State") == "waiting", "the daemon to notice", 30)
    assert "no carrier" in status(expected=1)
