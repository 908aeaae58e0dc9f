"""On a host whose links never stand still, the kernel interrupts nearly every long listing."""

import signal
from collections.abc import Iterator

import pytest

from . import crowd
from .files import cluster
from .sandbox import Sandbox

pytestmark = pytest.mark.slow

ROUTED = 'prefix = 28; gateway = "last"; routes = ["198.51.100.0/24"];'
# Far quicker than links can come and go.
FLICKER = "address add 203.0.113.200/32 dev near0\naddress delete 203.0.113.200/32 dev near0\n" * 50


@pytest.fixture
def crowded(box: Sandbox) -> Iterator[Sandbox]:
    box.add_link("eth0")
    for name, requests in ("links", crowd.links()), ("churn", crowd.CHURN), ("flicker", FLICKER):
        (box.root / "run" / name).write_text(requests)
    box.run("ip", "-batch", "/run/links")
    loops = [box.spawn("sh", "-c", f"while ip -batch /run/{name}; do :; done")
             for name in ("churn", "flicker")]
    yield box
    assert [loop.poll() for loop in loops] == [None, None]


def mtu(box: Sandbox) -> int:
    return int(box.run("cat", "/sys/class/net/eth0/mtu").out)


def test_start_status_and_apply_succeed(crowded: Sandbox) -> None:
    crowded.start(cluster(f"mtu = 2000; {ROUTED}"))
    crowded.rdmactl("wait", "--timeout", "30")
    assert mtu(crowded) == 2000

    for wanted in 3000, 4200, 2000:
        crowded.configure(cluster(f"mtu = {wanted}; {ROUTED}"))
        crowded.rdmactl("plan")
        crowded.rdmactl("apply")
        assert mtu(crowded) == wanted
        crowded.rdmactl("status")
    assert crowded.run("ip", "-j", "route", "get", "198.51.100.1").json[0]["dev"] == "eth0"


def test_a_restart_leaves_out_a_file_that_was_never_applied(crowded: Sandbox) -> None:
    crowded.start(cluster("mtu = 2000;"))
    crowded.rdmactl("wait", "--timeout", "30")
    crowded.configure(cluster("mtu = 4200;"))

    for how in (signal.SIGTERM, signal.SIGKILL) * 2:
        crowded.stop(how)
        crowded.start()
        crowded.rdmactl("wait", "--timeout", "30")
        crowded.rdmactl("status")
        assert mtu(crowded) == 2000
