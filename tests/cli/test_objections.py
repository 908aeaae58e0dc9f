"""What plan says against a file: hugepages that cannot fit, and a boot that would not be clean."""

from pathlib import Path

import pytest

from support.program import rdmactl
from support.synthetic import Snapshot

GIB = 1 << 30


def warnings(folder: Path, host: Snapshot, text: str, status: int = 0) -> list[str]:
    (folder / "a.conf").write_text(f"version = 1; {text}")
    return rdmactl("plan", folder / "a.conf", "--json", "--from", host.save(folder / "host.json"),
                   status=status).json["warnings"]


def two_nodes(**first_pool: int) -> Snapshot:
    """Each has 60 of 64 GiB available, less what the first pool of 2M holds."""
    host = Snapshot()
    host.data["hugepages"] += [{"numa_node": node, "size": GIB, "count": 0} for node in (0, 1)]
    host.data["hugepages"][0].update(first_pool)
    host.data["memory"] = [{"numa_node": node, "total": 64 * GIB, "available": 60 * GIB}
                           for node in (0, 1)]
    held = first_pool.get("count", 0) + first_pool.get("surplus", 0)
    host.data["memory"][0]["available"] -= held * (2 << 20)
    return host


def pool(size: str, count: int, numa: str = "") -> str:
    return f'{{ size = "{size}"; count = {count}; {numa and f"numa = {numa};"} }}'


@pytest.mark.parametrize("pools, there, too_large", [
    ([pool("1G", 60, "[1]")], {}, []),
    ([pool("1G", 61, "[1]")], {}, ["node1/1G"]),
    ([pool("1G", 119)], {}, []),
    ([pool("1G", 120)], {}, ["node1/1G"]),
    ([pool("2M", 2 ** 29)], {}, ["node0/2M", "node1/2M"]),
    ([pool("1G", 40, "[0]"), pool("2M", 10240, "[0]")], {}, []),
    ([pool("1G", 41, "[0]"), pool("2M", 10240, "[0]")], {}, ["node0/1G"]),
    ([pool("2M", 30720, "[0]")], {"count": 30000}, []),
    ([pool("2M", 30720, "[0]")], {"surplus": 30000}, []),
    ([pool("1G", 50, "[0]")], {"count": 30000, "free": 30000}, ["node0/1G"]),
    ([pool("1G", 50, "[0]"), pool("2M", 0)], {"count": 30000, "free": 30000}, []),
    ([pool("1G", 50, "[0]"), pool("2M", 0)], {"count": 30000, "free": 9}, ["node0/1G"]),
])
def test_hugepages_have_to_fit_each_numa_node_and_the_machine(
        tmp_path: Path, pools: list[str], there: dict[str, int], too_large: list[str]) -> None:
    said = warnings(tmp_path, two_nodes(**there), f"hugepages = ( {', '.join(pools)} );")

    assert [each.split()[1].rstrip(":") for each in said if "cannot fit" in each] == too_large


def test_unknown_memory_is_no_reason_against_hugepages(tmp_path: Path) -> None:
    assert warnings(tmp_path, Snapshot(), f"hugepages = ( {pool('2M', 2 ** 29)} );") == []


@pytest.mark.parametrize("value, fits",
                         [("4194304", True), ("0x400000", True), ("134217728", False)])
def test_the_kernels_own_reserve_has_to_fit(tmp_path: Path, value: str, fits: bool) -> None:
    host = two_nodes()
    host.data["sysctl"] = [{"name": "vm.min_free_kbytes", "value": "90112"}]
    (tmp_path / "a.conf").write_text(f'version = 1; sysctl = ["vm.min_free_kbytes={value}"];')

    result = rdmactl("plan", tmp_path / "a.conf", "--from", host.save(tmp_path / "host.json"),
                     status=int(not fits))

    assert ("cannot fit" in result.out) != fits


def test_an_amount_and_its_ratio_cannot_both_be_set(tmp_path: Path) -> None:
    text = 'sysctl = ["vm.dirty_bytes=268435456", "vm.dirty_ratio=%d"];'

    assert "undo each other" in warnings(tmp_path, Snapshot(), text % 5, status=1)[0]
    assert warnings(tmp_path, Snapshot(), text % 0) == []


@pytest.mark.parametrize("enabled, other, warned", [
    (True, {}, True),
    (False, {}, False),
    (True, {"manager": "systemd-networkd", "required_for_online": True}, False),
    (True, {"manager": "systemd-networkd", "required_for_online": True, "carrier": False}, True),
    (True, {"manager": "systemd-networkd"}, True),
])
def test_taking_the_last_link_from_networkd_is_warned_of(tmp_path: Path, enabled: bool, other: dict,
                                                         warned: bool) -> None:
    host = Snapshot()
    host.data.update(link_managers=["systemd-networkd"], boot_awaits_networkd=enabled)
    host.link("eth0", manager="systemd-networkd", required_for_online=True)
    host.link("eth1", **other)

    said = warnings(tmp_path, host, 'networks = ( { name = "n"; link = "ip"; takeover = true;'
                    ' subnet = "192.0.2.0/24"; address = "192.0.2.1";'
                    ' port = { netdev = "eth0"; }; } );')

    assert any("mask systemd-networkd-wait-online.service" in each for each in said) == warned
