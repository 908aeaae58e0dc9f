"""Cost follows what rdmad manages: a host full of other people's links and routes, beside a clean
one."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from bus import crowd, files
from bus.sandbox import Sandbox
from lab import scenario
from lab.node import Node
from lab.wait import together

from .measure import Figures

ROUTED = 'mtu = 4200; prefix = 28; gateway = "last"; routes = ["198.51.100.0/24"];'
IDLE_SECONDS = 60
TURNS = 9
CALLS = 10
CONTAINERS = 50


@dataclass
class Host:
    bash: Callable[[str], str]
    pid: int

    def daemon_ms(self) -> float:
        return int(self.bash(f"cat /proc/{self.pid}/schedstat").split()[0]) / 1e6

    def mebibytes(self, key: str) -> float:
        return int(self.bash(f"grep ^{key}: /proc/{self.pid}/status").split()[1]) / 1024

    def daemon_ms_during(self, script: str) -> float:
        before = self.daemon_ms()
        self.bash(script)
        return self.daemon_ms() - before

    def status_ms(self) -> tuple[float, float]:
        """The CPU time of a call, with the daemon's part, and the time on the clock."""
        before = self.daemon_ms()
        clock, user, system = map(float, self.bash(
            f"TIMEFORMAT='%R %U %S'; exec 2>&1\n"
            f"time for _ in {{1..{CALLS}}}; do rdmactl status >/dev/null; done").split())
        return ((user + system) * 1000 + self.daemon_ms() - before) / CALLS, clock * 1000 / CALLS


def batch(requests: str) -> str:
    return f"ip -batch - <<END\n{requests}END\n"


def in_namespaces(box: Sandbox, crowded: bool) -> Host:
    def bash(script: str) -> str:
        (box.root / "run/script").write_text(f"PATH=/run/bin:$PATH\n{script}")
        return box.run("bash", "-e", "/run/script").out

    box.add_link("eth0")
    if crowded:
        bash(batch(crowd.links() + crowd.routes()))
    box.start(files.cluster(ROUTED))
    box.rdmactl("wait")
    assert box.daemon
    return Host(bash, box.daemon.pid)


def in_a_vm(node: Node, crowded: bool) -> Host:
    def bash(script: str) -> str:
        return node.run("cat >/run/script && exec bash -e /run/script", stdin=script,
                        timeout=900).out

    # Under emulation, udev would take many minutes over the links.
    bash("systemctl stop rdmad 'systemd-udevd*'")
    if crowded:
        bash(batch(crowd.links() + crowd.routes()))
    bash("systemctl start rdmad")
    scenario.bring_up(scenario.cluster(scenario.RAIL % ROUTED), node)
    return Host(bash, int(bash("systemctl show -P MainPID rdmad")))


@pytest.fixture
def second_box(box: Sandbox, tmp_path: Path) -> Iterator[Sandbox]:
    with contextlib.closing(Sandbox(tmp_path / "second")) as sandbox:
        yield sandbox


def compare(crowded: Host, clean: Host, figures: Figures, where: str) -> None:
    def ratio(what: str, mine: float, reference: float) -> tuple[str, float, str]:
        return (f"{what}, crowded / clean", mine / reference,
                f"{mine:.1f} ms / {reference:.1f} ms {where}")

    hosts = crowded, clean
    # Until the new links have their addresses, and the daemon has slowed to its rescans.
    time.sleep(30)
    before = [host.daemon_ms() for host in hosts]
    time.sleep(IDLE_SECONDS)
    idle = [host.daemon_ms() - start for host, start in zip(hosts, before)]

    turns = [[host.status_ms() for host in hosts] for _ in range(TURNS)]
    cpu, clock = ([statistics.median(turn[host][part] for turn in turns) for host in (0, 1)]
                  for part in (0, 1))

    churn = f"for _ in {{1..{CONTAINERS}}}; do\n{batch(crowd.CHURN)}sleep 0.1; done"
    figures.show(*ratio(f"CPU as {CONTAINERS} containers pass",
                        *(host.daemon_ms_during(churn) for host in hosts)))
    figures.show(*ratio("status on the clock", *clock))
    figures.all_at_most(
        (2, *ratio("CPU of status", *cpu)),
        (2, *ratio(f"Idle CPU in {IDLE_SECONDS} s", *idle)),
        (16, "MiB resident at the peak, crowded", crowded.mebibytes("VmHWM"),
         f"{crowded.mebibytes('VmRSS'):.1f} at the end; clean, {clean.mebibytes('VmHWM'):.1f}"))


def test_crowded_namespace(box: Sandbox, second_box: Sandbox, figures: Figures) -> None:
    compare(in_namespaces(box, True), in_namespaces(second_box, False), figures, "in namespaces")


def test_crowded_vm(node1: Node, node2: Node, figures: Figures) -> None:
    compare(*together(lambda: in_a_vm(node1, True), lambda: in_a_vm(node2, False)), figures,
            "in VMs")
