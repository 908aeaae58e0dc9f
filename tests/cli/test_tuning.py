"""The keys that tune a port, and tuning that is not rdmad's, on made-up snapshots."""

import json
from pathlib import Path
from typing import Any

import pytest

from support.program import Result, rdmactl
from support.synthetic import Object

from .test_drivers import PF, Card, rail

SRIOV = 'sriov = ( { port = { netdev = "eth0"; }; vfs = %d; mac = "auto"; guid = "auto"; } );'


@pytest.fixture
def card(tmp_path: Path) -> Card:
    return Card(tmp_path)


def check(folder: Path, text: str, status: int = 0) -> Result:
    (folder / "a.conf").write_text(f"version = 1;\n{text}\n")
    return rdmactl("check", folder / "a.conf", "--node", "node1", *["--json"] * (status == 0),
                   status=status)


def row(settings: str, rest: str = "") -> str:
    return (f'networks = ( {{ name = "a"; subnet = "192.0.2.0/24";\n{settings} }} );\n{rest}'
            'nodes = ( { name = "node1"; addresses = { a = "192.0.2.1"; }; } );')


def named(**values: object) -> list[Object]:
    return [{"name": name, "value": str(value)} for name, value in values.items()]


def found(card: Card, name: str, file: str = "") -> list[Any]:
    return [each for each in card.ask("doctor", "--json", file=file or rail()).json["findings"]
            if each["id"] == name]


@pytest.mark.parametrize("settings, dscp, priority, pfc, ets, cnp", [
    ("", 26, 3, [3], [10, 0, 0, 90, 0, 0, 0, 0], 48),
    ("dscp = 34;", 34, 4, [4], [10, 0, 0, 0, 90, 0, 0, 0], 48),
    ("pfc = [5];", 26, 5, [5], [10, 0, 0, 0, 0, 90, 0, 0], 48),
    ("dscp = 0;", 0, 0, [0], [100, 0, 0, 0, 0, 0, 0, 0], 48),
    ("qos = { cnp_dscp = 4; ets = [50, 0, 0, 50, 0, 0, 0, 0]; };", 26, 3, [3],
     [50, 0, 0, 50, 0, 0, 0, 0], 4),
    ('link = "iwarp";', 26, 3, [3], [10, 0, 0, 90, 0, 0, 0, 0], None)])
def test_lossless_expands_and_given_keys_win(tmp_path: Path, settings: str, dscp: int,
                                             priority: int, pfc: list[int], ets: list[int],
                                             cnp: object) -> None:
    network, = check(tmp_path, row(f"lossless = true; {settings}")).json["networks"]

    assert (network["dscp"], network["priority"], network["pfc"]) == (dscp, priority, pfc)
    assert (network["qos"]["ets"], network["qos"]["cnp_dscp"]) == (ets, cnp)
    assert network["qos"]["pause"] is False and network["qos"]["dcbx"] is None


def test_an_override_changes_one_key_of_a_group(tmp_path: Path) -> None:
    network, = check(tmp_path, row(
        'ethtool = { rx_ring = 512; speed = "100 Gb/s"; }; irq = [3, 1, 2];',
        'overrides = ( { match = { name = "node1"; };'
        " networks = { a = { ethtool = { rx_ring = 64; }; }; }; } );")).json["networks"]

    assert (network["ethtool"]["rx_ring"], network["ethtool"]["speed"]) == (64, "100G")
    assert network["irq"] == "1-3"


@pytest.mark.parametrize("settings, cause", [
    ("qos = { ets = [10, 90]; };", "each of the 8 priorities"),
    ("qos = { ets = [10, 0, 0, 80, 0, 0, 0, 0]; };", "add up to 90"),
    ("qos = { cable = 0; };", "1 to 999"),
    ('qos = { dcbx = "os"; };', "host, firmware"),
    ("qos = { cnp_priority = 6; };", "cnp_dscp"),
    ("qos = { cabel = 5; };", 'did you mean "cable"'),
    ("qos = true;", "group"),
    ("lossless = true; dscp = 48;", "a DSCP of their own"),
    ("lossless = true; qos = { pause = true; };", "both PFC and global pause"),
    ('link = "infiniband"; lossless = true;', "infiniband"),
    ('link = "ip"; rdma_name = "a";', "ip"),
    ("ethtool = { speed = 400; };", "with its unit"),
    ('ethtool = { speed = "50GB/s"; };', "with its unit"),
    ("ethtool = { autoneg = false; };", '"speed"'),
    ("ethtool = { rx_ring = -1; };", "1 to 1048576"),
    ('ethtool = { features = { lro = "maybe"; }; };', "true or false"),
    ("ethtool = { coalesce = { rx_usec = 1; }; };", 'did you mean "rx_usecs"'),
    ('irq = "7-3";', "list of CPUs"),
    ("irq = [];", "list of CPUs"),
    ('rdma_name = "a/b";', "a/b"),
    (f'rdma_name = "{"a" * 64}";', "63"),
    ('expect = { pcie_speed = "gen5"; };', "32GT/s"),
    ('expect = { firmware = "new"; };', "a version")])
def test_a_bad_value_is_refused_with_its_line(tmp_path: Path, settings: str, cause: str) -> None:
    message = check(tmp_path, row(settings), status=1).err

    assert "a.conf:3: " in message and cause in message, message


def test_two_ports_cannot_have_one_name(tmp_path: Path) -> None:
    networks = ", ".join(f'{{ name = "n{n}"; subnet = "10.{n}.0.0/24"; rdma_name = "same";'
                         f' port = {{ netdev = "eth{n}"; }}; }}' for n in (0, 1))
    (tmp_path / "a.conf").write_text(f"version = 1;\nnetworks = ( {networks} );")

    assert "a.conf:2: " in rdmactl("check", tmp_path / "a.conf", status=1).err


@pytest.mark.parametrize("expect, reason", [
    ('speed = "100G"; lanes = 4; pcie_width = 8; pcie_speed = "16GT/s"; firmware = "28.39";', None),
    ('speed = "25G"; firmware = ">28.9";', None),
    ('speed = "400G";', "the speed of eth0 is 100G, not the expected 400G"),
    ("lanes = 8;", "is 4, not the expected 8"),
    ("pcie_width = 16;", "is 8, not the expected 16"),
    ('pcie_speed = "32GT/s";', "not the expected 32GT/s"),
    ('firmware = ">=28.100";', "is 28.39.1002, not the expected >=28.100")])
def test_a_missed_expectation_degrades(card: Card, expect: str, reason: Any) -> None:
    card.values(link_speed=100000, lanes=4)
    card.pf["values"] = named(pcie_width=8, pcie_speed="16.0 GT/s PCIe")
    card.rdma["firmware"] = "28.39.1002"

    network = card.network(rail(f"expect = {{ {expect} }};"))

    assert network["state"] == ("degraded" if reason else "ready")
    assert not reason or reason in network["reason"]


def test_compare_shows_the_slow_node(card: Card, tmp_path: Path) -> None:
    for number, rate in enumerate((400000, 100000, 400000)):
        card.data["hostname"], card.port["rate_mbps"] = f"node{number}", rate
        card.save(tmp_path / f"{number}.json")

    facts = rdmactl("compare", *sorted(tmp_path.glob("?.json")), "--json", status=1).json["facts"]

    assert [(fact["fact"], group["value"], group["nodes"]) for fact in facts
            for group in fact["groups"] if group["odd"]] == [("speed", "100G", ["node1"])]


def test_the_macs_of_vfs_are_unique_and_stay(card: Card) -> None:
    def macs(own: str) -> list[str]:
        card.eth0["permanent_mac"] = own
        return [to for kind, _, to in card.steps(SRIOV % 8) if kind == "vf"]

    cards = [f"{maker}:00:53:{serial:02x}" for maker in ("00:00:5e", "02:00:5e")
             for serial in range(4)]
    given = [mac for own in cards for mac in macs(own)]

    assert len({*given, *cards}) == 8 * 8 + 8 and macs(cards[0]) == given[:8]
    assert all(int(mac[:2], 16) & 3 == 2 for mac in given)


def test_the_nearest_gpus_go_by_the_pci_tree(card: Card) -> None:
    def nearest(**gpus: Object) -> Any:
        card.evidence["pci"] = []
        tree = {"rp": None, "up": "rp", "d1": "up", "d2": "up", "d3": "up", "up2": "d3",
                "d4": "up2", "rp2": None}
        for bridge, parent in tree.items():
            card.pci(bridge, "bridge", bridge=parent, root="pci0000:10", numa_node=0)
        card.pci(PF, bridge="d1", root="pci0000:10", numa_node=0)
        for address, place in gpus.items():
            card.pci(address, "gpu", **{"root": "pci0000:10", "numa_node": 0, **place})
        port = card.ask("devices", "--topology", "--json").json["ports"][0]
        return port["gpus"], port["gpu_distance"]

    gpus: dict[str, Object] = {
        "SYS": {"root": "pci0000:90", "numa_node": 1}, "NODE": {"root": "pci0000:20"},
        "PHB": {"bridge": "rp2"}, "PXB": {"bridge": "d4"}, "PIX": {"bridge": "d2"}}

    assert nearest() == ([], None)
    for count, distance in enumerate(gpus, 1):
        assert nearest(**dict([*gpus.items()][:count])) == ([distance], distance)
    assert nearest(a=gpus["PIX"], b=gpus["PIX"], c=gpus["PXB"]) == (["a", "b"], "PIX")
    assert "a,b" in card.ask("devices", "--topology").out.replace(" ", "")
    card.data["routes"] = [{"destination": "192.0.2.0/24", "netdev": "eth0", "table": 254,
                            "metric": 0}]
    path, = card.ask("resolve", "192.0.2.9", "--json", file=rail()).json["paths"]
    assert (path["gpus"], path["gpu_distance"]) == (["a", "b"], "PIX")


@pytest.mark.parametrize("control, ids", [
    (0x5010, []), (0x2010, ["pcie.read-request"]), (0x5000, ["pcie.ordering"])])
def test_pcie_settings_are_only_named(card: Card, control: int, ids: list[str]) -> None:
    card.pci(PF, control=control)

    findings = card.ask("doctor", "--json", file=rail()).json["findings"]

    assert [(each["id"], each["severity"]) for each in findings
            if each["id"].startswith("pcie")] == [(each, "info") for each in ids]


def test_the_governor_is_only_named(card: Card) -> None:
    card.fact("governors", "performance")
    assert found(card, "cpu.governor") == []
    card.fact("governors", "powersave")
    assert [each["severity"] for each in found(card, "cpu.governor")] == ["info"]


def test_a_rival_is_a_warning_only_where_it_undoes_the_file(card: Card) -> None:
    def severities(name: str, settings: str = "") -> list[str]:
        return [each["severity"] for each in found(card, name, rail(settings))]

    card.data["values"] = named(cpus="0-3", irqbalance="/usr/sbin/irqbalance --foreground")
    card.fact("lldpad", 1)

    assert severities("irq.balance") + severities("qos.agent") == ["info", "info"]
    assert severities("irq.balance", 'irq = "local";') == ["warning"]
    assert severities("qos.agent", "pfc = [3];") == ["warning"]


def test_interrupts_take_the_cards_cpus_in_turn(card: Card) -> None:
    card.data["values"] = named(cpus="0-4")
    card.pf["values"] = named(cpus="2-5", **{f"irq.{n}": "0-4" for n in range(98, 102)})

    assert [to for kind, _, to in card.steps(rail('irq = "local";')) if kind == "irq"] == [
        "2", "3", "4", "2"]


def test_a_redacted_snapshot_keeps_the_tuning_and_hides_the_vfs(card: Card) -> None:
    card.values(**{"rx_ring": 512, "vf0.mac": "0c:42:a1:12:34:56"})

    redacted = card.ask("snapshot", "--redact", file=rail('ethtool = { fec = "rs"; };')).out

    assert "12:34:56" not in redacted and '"rs"' in redacted
    assert named(rx_ring=512)[0] in json.loads(redacted)["links"][0]["values"]
