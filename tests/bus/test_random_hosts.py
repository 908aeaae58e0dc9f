"""Undo restores a random host. The lab runs the same seeds, with bonds and VLANs for certain."""

from __future__ import annotations

import signal
import subprocess

import pytest

from support import BUILD
from support.program import Result
from undo.files import PORTS
from undo.trial import Trial, seeds

from .sandbox import Sandbox

LIMITS = {118: "the kernel takes back no route whose gateway a later rule hides"}
"""Seeds that meet a limit in docs/bring-up.md, on a kernel without bonds and VLANs."""


class Namespace:
    patience = 5

    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self._killer: subprocess.Popen[bytes] | None = None
        box.allow_network_sysctls()
        self.kinds = self.sh("""
            ip link add parent type veth peer name other
            for kind in bond bridge 'vlan id 1'; do
                ip link add link parent name trial type $kind && ip link delete trial && echo $kind
            done
            ip link delete parent""").out.split()
        # The far ends are no part of the node. As in the lab, the last port has no carrier.
        for port in PORTS:
            box.run("sh", "-ec", f"""
                ip link add {port} type veth peer name far-{port}
                echo 1 >/proc/sys/net/ipv6/conf/far-{port}/disable_ipv6
                [ {port} = {PORTS[-1]} ] || ip link set far-{port} up""")
        box.start()

    def sh(self, script: str) -> Result:
        return self._box.run("sh", "-c", f"PATH=/run/bin:$PATH\n{script}", status=None)

    def kill_at(self, change: int) -> None:
        assert self._box.daemon
        self._killer = self._box.spawn(BUILD / "tests/programs/kill-at-change",
                                       self._box.daemon.pid, change, stdout=subprocess.PIPE)
        assert self._killer.stdout and self._killer.stdout.readline() == b"watching\n"

    def restart(self) -> None:
        assert self._killer
        self._killer.kill()
        self._box.stop(signal.SIGKILL)
        self._box.start()


@seeds(200, in_ci=range(1, 9))
def test_undo_restores_the_host(box: Sandbox, seed: int, request: pytest.FixtureRequest) -> None:
    if seed in LIMITS:
        request.applymarker(pytest.mark.xfail(reason=LIMITS[seed]))
    Trial(Namespace(box), seed).run()
