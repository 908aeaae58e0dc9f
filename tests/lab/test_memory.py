"""Hugepages and the sysctls of vm.*, which no namespace has for itself."""

import re

import pytest

from .node import Node
from .scenario import CONFIG, apply, try_apply, wait_for_status

NOTHING = "version = 1;"


def pool(count: int, numa: str = "") -> str:
    return f'version = 1; hugepages = ( {{ size = "2M"; count = {count}; {numa} }} );'


def sysctls(*assignments: str) -> str:
    return "version = 1; sysctl = [%s];" % ", ".join(f'"vm.{each}"' for each in assignments)


def read(node: Node, *names: str) -> list[int]:
    return [int(word) for word in node.run(f"cd /proc/sys/vm && cat {' '.join(names)}").out.split()]


def assert_fit_for_work(node: Node) -> None:
    node.run("dd if=/dev/zero of=/dev/null bs=100M count=1")
    assert node.run("grep oom_kill /proc/vmstat").out == "oom_kill 0\n"


def test_what_cannot_fit_is_refused_and_when_forced_stops_short(node1: Node) -> None:
    for text, options in ((pool(5000), ""), (sysctls("min_free_kbytes=4194304"), "--force")):
        assert "cannot fit" in try_apply(node1, text, options).err
    assert read(node1, "nr_hugepages") == [0] and read(node1, "min_free_kbytes") < [100000]

    for _ in range(2):
        assert apply(node1, pool(5000), "--force")["state"] == "degraded"
        assert read(node1, "nr_hugepages") > [100]
        assert_fit_for_work(node1)

    # Debian 13 leaves less memory free.
    pages = 200 if node1.kernel == "backports" else 300
    assert apply(node1, pool(pages))["state"] == "ready"
    assert read(node1, "nr_hugepages") == [pages]
    apply(node1, NOTHING)
    assert read(node1, "nr_hugepages") == [0]


@pytest.mark.slow
def test_a_pool_that_cannot_fit_stops_short_at_boot(node1: Node) -> None:
    node1.write(CONFIG, pool(5000, 'numa = "each";') + 'sysctl = ["vm.min_free_kbytes=4194304"];')

    node1.reboot()

    assert wait_for_status(node1, "of 5000")["state"] == "degraded"
    assert read(node1, "nr_hugepages") > [100] and read(node1, "min_free_kbytes") < [100000]
    assert_fit_for_work(node1)


@pytest.mark.slow
def test_nearly_the_largest_pools_that_are_accepted_kill_nothing(node1: Node) -> None:
    entries = []
    for numa in (0, 1):
        entries.append(f'{{ size = "2M"; count = 5000; numa = [{numa}]; }}')
        plan = node1.run(f"cat >{CONFIG} && rdmactl plan",
                         stdin=f"version = 1; hugepages = ( {', '.join(entries)} );").out
        most = int(re.findall(r"memory for (\d+) at most", plan)[0])
        entries[-1] = entries[-1].replace("5000", str(most - 5))

        apply(node1, f"version = 1; hugepages = ( {', '.join(entries)} );")

    assert read(node1, "nr_hugepages") > [350]
    assert node1.run("grep oom_kill /proc/vmstat").out == "oom_kill 0\n"


def test_an_amount_is_put_back_through_its_ratio(node1: Node) -> None:
    names = ("dirty_bytes", "dirty_ratio", "dirty_background_bytes", "dirty_background_ratio",
             "overcommit_kbytes", "overcommit_ratio")
    amounts = sysctls("dirty_bytes=0x4000000", "dirty_background_bytes=33554432",
                      "overcommit_kbytes=900000")
    ratios = sysctls("dirty_ratio=30", "dirty_background_ratio=3", "overcommit_ratio=70")
    node1.run("sysctl vm.dirty_ratio=15 vm.dirty_background_bytes=8388608 vm.overcommit_ratio=80")
    found = [0, 15, 8388608, 0, 0, 80]
    assert read(node1, *names) == found

    for text, values in ((amounts, [1 << 26, 0, 1 << 25, 0, 900000, 0]), (NOTHING, found),
                         (ratios, [0, 30, 0, 3, 0, 70]),
                         (amounts, [1 << 26, 0, 1 << 25, 0, 900000, 0]),
                         (NOTHING, found)):
        assert apply(node1, text)["state"] == "ready"
        assert read(node1, *names) == values

    apply(node1, amounts, "--confirm 600")
    node1.run("systemctl kill -s KILL rdmad")
    node1.wait_until("grep -x 15 /proc/sys/vm/dirty_ratio")
    assert read(node1, *names) == found


def test_an_amount_whose_ratio_was_not_recorded_goes_back_to_the_default(node1: Node) -> None:
    """This is the ledger with which the first release failed every apply."""
    node1.write("/run/rdmad/ledger.json", '{"version": 1, "entries": '
                '[{"kind": "sysctl", "target": "vm.dirty_bytes", "found": "0"}]}')
    node1.run("sysctl vm.dirty_bytes=67108864 && systemctl restart rdmad")

    assert apply(node1, sysctls("swappiness=010"))["state"] == "ready"

    assert read(node1, "dirty_bytes", "dirty_ratio", "swappiness") == [0, 20, 8]
