"""What differs between real cards, on snapshots that we made up from the drivers' source."""

import json
from pathlib import Path
from typing import Any

import pytest

from support import BUILD, ROOT
from support.program import Result, rdmactl, run
from support.synthetic import Examined, Object

PF, OTHER_PF, VF = "0000:18:00.0", "0000:18:00.1", "0000:18:00.2"
JOB = {"name": "trainer", "pid": 7, "port": 1, "queue_pairs": 16}
CONTEXT = {"name": "ucx", "pid": 8}
RELOAD = f'firmware = ( {{ match = {{ pci = "{PF}"; }}; devlink = {{ io_eq_size = 512; }}; }} );'
MORE_VFS = 'sriov = ( { port = { netdev = "eth0"; }; vfs = 4; } );'


def rail(settings: str = "", port: str = 'netdev = "eth0"') -> str:
    return ('networks = ( { name = "rail0"; subnet = "192.0.2.0/24"; address = "192.0.2.1";'
            f' port = {{ {port}; }}; {settings} }} );')


class Card(Examined):
    """eth0, with an address and an RDMA device."""

    def __init__(self, folder: Path, driver: str = "mlx5_core") -> None:
        super().__init__()
        self.folder = folder
        self.rdma = self.connectx("eth0", PF, "192.0.2.1/24", pfc=0)
        self.port, self.eth0 = self.rdma["ports"][0], self.data["links"][0]
        self.pf = self.data["functions"][0]
        self.pf.update(driver=driver, parameters=[
            {"name": "io_eq_size", "mode": "driverinit", "type": "u32", "value": "1024"}])

    def add_vf(self) -> Object:
        device = self.connectx("eth0v0", VF)
        self.data["functions"][-1].update(physical=PF)
        self.pf["vfs"] = 1
        return device

    def values(self, **values: object) -> None:
        self.eth0["values"] = [{"name": name, "value": str(each)} for name, each in values.items()]

    def ask(self, *arguments: object, file: str = "") -> Result:
        (self.folder / "a.conf").write_text(f"version = 1; {file}")
        return rdmactl(*arguments, "--from", "-", "--config", self.folder / "a.conf",
                       stdin=json.dumps(self.data), status=None)

    def steps(self, file: str) -> list[tuple[str, str, str]]:
        return [(step["kind"], step["target"], step["to"])
                for step in self.ask("plan", "--json", file=file).json["steps"]]

    def users(self, file: str) -> list[str]:
        return [user for step in self.ask("plan", "--json", file=file).json["steps"]
                for user in step["users"] if "the address" not in user]

    def network(self, file: str) -> Any:
        return self.ask("status", "--json", file=file).json["networks"][0]

    def findings(self, check: str, file: str = "") -> list[Any]:
        return [each for each in self.ask("doctor", "--json", file=file).json["findings"]
                if each["id"] == check]

    def draft(self, *options: str) -> list[str]:
        result = self.ask("init", *options)
        assert (result.status, result.err) == (0, "")
        return [line for line in result.out.splitlines() if "name = \"rail" in line]


@pytest.fixture
def card(tmp_path: Path) -> Card:
    return Card(tmp_path)


@pytest.mark.parametrize("file", [RELOAD, rail("pfc = [3];"), rail("mtu = 4200;")])
def test_what_disturbs_a_pf_disturbs_its_own_vfs_and_subfunctions(card: Card, file: str) -> None:
    card.add_vf()["users"] = [JOB]
    card.device("mlx5_sf", None, None, {}).update(subfunction_of=PF, users=[JOB])
    card.connectx("eth1", OTHER_PF)
    card.connectx("eth1v0", "0000:18:01.2")["users"] = [JOB]
    card.data["functions"][-1].update(physical=OTHER_PF)

    assert card.users(file) == ["trainer (pid 7) on mlx5_1", "trainer (pid 7) on mlx5_sf"]


def test_what_disturbs_a_vf_leaves_its_pf_alone(card: Card) -> None:
    card.add_vf()
    card.rdma["users"] = [JOB]

    assert card.users(MORE_VFS) == card.users(rail("mtu = 4200;", 'netdev = "eth0v0"')) == []


@pytest.mark.parametrize("file", [MORE_VFS, RELOAD, rail("pfc = [3];")])
@pytest.mark.parametrize("driver", ["vfio-pci", "mlx5_vfio_pci", None])
def test_a_vf_that_a_guest_has_is_in_use(card: Card, driver: Any, file: str) -> None:
    card.function(VF, driver or "mlx5_core", physical=PF)
    card.pf.update(vfs=1, lent=[] if driver else [VF])

    user, = card.users(file)
    assert VF in user and (driver or "network namespace") in user


@pytest.mark.parametrize("driver, file, counts", [
    ("mlx5_core", rail("mtu = 4200;"), True), ("bnxt_en", rail("mtu = 4200;"), False),
    ("bnxt_en", RELOAD, True), ("novel", RELOAD, True),
    ("novel", 'bonds = ( { name = "bond0"; mode = "802.3ad"; members = ["eth0"]; } );', True)])
def test_an_open_context_is_a_user(tmp_path: Path, driver: str, file: str, counts: bool) -> None:
    card = Card(tmp_path, driver)
    card.rdma["users"] = [CONTEXT]

    assert card.users(file) == (["ucx (pid 8) on mlx5_0"] if counts else [])


def test_a_runtime_change_of_protocol_is_guarded_and_turns_off_first(tmp_path: Path) -> None:
    card = Card(tmp_path, "ice")
    card.pf["parameters"] = [{"name": name, "mode": "runtime", "type": "bool", "value": value}
                             for name, value in (("enable_roce", "true"),
                                                 ("enable_iwarp", "false"))]
    card.rdma["users"] = [CONTEXT]
    file = ('firmware = ( { match = { driver = "ice"; };'
            ' devlink = { enable_iwarp = true; enable_roce = false; }; } );')

    assert card.steps(file) == [("devlink", f"{PF}/enable_roce", "false"),
                                ("devlink", f"{PF}/enable_iwarp", "true")]
    assert set(card.users(file)) == {"ucx (pid 8) on mlx5_0"}


@pytest.mark.parametrize("given", ["0x10", "16"])
def test_a_knob_in_base_16_is_written_so(card: Card, given: str) -> None:
    card.pf.update(knobs_read=True, knobs=[{"name": "SPLIT[0]", "next": "0xFF(255)"},
                                           {"name": "NUM_OF_VFS", "next": "8"}])

    assert [to for *_, to in card.steps(
        f'firmware = ( {{ match = {{ pci = "{PF}"; }};'
        f' mstconfig = ["SPLIT[0]={given}", "NUM_OF_VFS={given}"]; }} );')] == ["0x10", "16"]


def read_sysfs(root: Path, files: dict[str, str], device: str = "") -> Any:
    folder = root / "class/infiniband/dev0"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    (root / "devices" / device).mkdir(parents=True)
    (folder / "device").symlink_to(root / "devices" / device)
    return run([BUILD / "tests/unit/read-capture", "sysfs", root]).json["devices"][0]


@pytest.mark.parametrize("layer, gid, is_set", [
    ("Ethernet", "0200:0000:0001", True), ("Ethernet", "2001:0db8:0000", True),
    ("Ethernet", "fe80:0000:0000", False), ("Ethernet", "0000:0000:0000", False),
    ("InfiniBand", "fec0:0000:0001", False)])
def test_a_gid_without_a_lower_half(tmp_path: Path, layer: str, gid: str, is_set: bool) -> None:
    device = read_sysfs(tmp_path, {"ports/1/link_layer": layer,
                                   "ports/1/gids/0": gid + ":0000" * 5})

    assert len(device["ports"][0]["gids"]) == is_set


def test_sysfs_tells_a_subfunction_and_the_class_of_ofed(tmp_path: Path) -> None:
    device = read_sysfs(tmp_path, {
        "ports/1/link_layer": "Ethernet",
        "tc/1/traffic_class": "Global tclass=96\nsrc_ip=192.0.2.1,tclass=8"},
        f"{PF}/mlx5_core.sf.2")

    assert (device["pci"], device["subfunction_of"]) == (None, PF)
    assert (device["ports"][0]["forced_class"], device["ports"][0]["ruled_classes"]) == (96, ["8"])


@pytest.mark.parametrize("found, steps", [
    ("0,1,2,3,4,5,6,7:strict", ["0,1,2,4,5,6,7:50% 3:50%", "3"]),
    ("0,1,2,4,5,7:10% 3:90% 6:strict", ["3"])])
def test_pfc_on_broadcom_gets_a_class_first(tmp_path: Path, found: str, steps: list[str]) -> None:
    card = Card(tmp_path, "bnxt_en")
    card.values(ets=found, pfc_cap=1, dcbx="host")

    assert [to for *_, to in card.steps(rail("pfc = [3];"))] == steps


@pytest.mark.parametrize("driver, said", [("bnxt_en", "NVRAM"), ("ice", "fw-lldp-agent"),
                                          ("mlx5_core", None)])
def test_firmware_that_owns_dcb_is_named(tmp_path: Path, driver: str, said: Any) -> None:
    card = Card(tmp_path, driver)
    card.values(ets="0,1,2,3,4,5,6,7:100%", dcbx="firmware")

    warnings = card.ask("plan", "--json", file=rail("pfc = [3];")).json["warnings"]
    assert [said in each for each in warnings] == ([True] if said else [])


def test_rails_in_two_subnets_keep_their_arp_apart(card: Card) -> None:
    card.connectx("eth1", OTHER_PF, "198.51.100.1/24", arp_ignore=2)
    second = (', { name = "rail1"; subnet = "198.51.100.0/24"; address = "198.51.100.1";'
              ' port = { netdev = "eth1"; }; %s } );')
    file = rail().removesuffix(" );") + second

    assert card.steps(file % "") == [("arp", "eth0/arp_ignore", "1"),
                                     ("arp", "eth0/arp_announce", "2"),
                                     ("arp", "eth1/arp_announce", "2")]
    assert card.steps(rail()) == card.steps(file % 'link = "ip";') == []
    assert [each["severity"] for each in card.findings("route.arp", file % "")] == ["warning"]


@pytest.mark.parametrize("driver, awaits, state, said", [
    ("mlx5_core", 5, "waiting", "not yet"), ("mlx5_core", None, "degraded", "may lack LAG"),
    ("qede", None, "degraded", "qedr has no RoCE LAG"), ("novel", None, "degraded", "only mlx5_0")])
def test_a_bond_without_a_lag(tmp_path: Path, driver: str, awaits: Any, state: str,
                              said: str) -> None:
    card = Card(tmp_path, driver)
    card.connectx("eth1", OTHER_PF, master="bond0")
    card.eth0.update(master="bond0", addresses=[], awaits_lag=awaits)
    card.link("bond0", "192.0.2.1/24", kind="bond", bond_mode="active-backup")
    for gid in card.port["gids"]:
        gid["netdev"] = "bond0"

    network = card.network(rail(port='netdev = "bond0"'))
    assert (network["state"], network["device"], network["gid_index"]) == (state, "mlx5_0", 3)
    assert said in network["reason"]


def add_representor(card: Card, **fields: Any) -> None:
    card.data["links"].insert(0, {**card.eth0, "name": "pf0vf0", "addresses": [], **fields})


@pytest.mark.parametrize("fields", [{"ifindex": 1, "port_name": "pf0vf0"}, {"ifindex": 1},
                                    {"ifindex": 1, "port_name": "c1pf0sf7"}])
@pytest.mark.parametrize("has_port", [False, True])
def test_a_representor_is_never_the_port(card: Card, fields: Object, has_port: bool) -> None:
    add_representor(card, **fields)
    if has_port:
        card.rdma["ports"] += [{**card.port, "port": number, "netdev": netdev, "gids": []}
                               for number, netdev in ((2, "pf0vf0"), (300, None))]

    assert card.steps(rail("mtu = 4200;", f'pci = "{PF}"')) == [("mtu", "eth0", "4200")]
    assert len(card.draft()) == 1
    assert not [each for each in card.ask("doctor", "--json").json["findings"]
                if "mlx5_0/2" in each["summary"] or "/300" in each["summary"]]


def test_a_partition_leaves_the_mtu_of_its_parent_alone(card: Card) -> None:
    card.port.update(link_layer="infiniband", netdev="ib0")
    card.link("ib0", kind="ipoib", link_layer="infiniband", mtu=2044, pkey=0xffff)
    card.link("ib0.8001", "192.0.2.1/24", kind="ipoib", link_layer="infiniband", mtu=2044,
              pkey=0x8001, parent="ib0")

    for settings, port in (("pkey = 0x8001;", "ib0"), ("", "ib0.8001")):
        assert card.steps(rail(f'link = "infiniband"; mtu = 4092; {settings}',
                               f'netdev = "{port}"')) == [("mtu", "ib0.8001", "4092")]


@pytest.mark.parametrize("layout, nic_port, gpu_port, warns", [
    ("ats", 0x5d, 0x1d, False), ("ats", 0x1d, 0x1d, True), ("ats", 0, 0, True),
    ("dma", 0x19, 0x15, False), ("dma", 0x1d, 0x1d, True), ("dma", 0, 0, True)])
def test_acs_with_ats_or_data_direct(card: Card, layout: str, nic_port: int, gpu_port: int,
                                     warns: bool) -> None:
    card.pci("0000:11:00.0", "bridge")
    for port, word in (("0000:12:00.0", nic_port), ("0000:12:01.0", gpu_port)):
        card.pci(port, "bridge", bridge="0000:11:00.0", acs=word,
                 acs_redirects="yes" if word else "no")
    card.pci("0000:19:00.0", "gpu", bridge="0000:12:01.0")
    card.pci(PF, bridge="0000:12:00.0", ats="yes" if layout == "ats" else "no")
    if layout == "dma":
        card.pci("0000:17:00.0", "dma", bridge="0000:12:00.0", model=0x2100)

    found = card.findings("pcie.acs")
    assert [(each["command"], "rdma_topo" in each["fix"]) for each in found] == (
        [(None, True)] if warns else [])


def put_under_netvsc(card: Card, port_names: str) -> None:
    card.link("synthetic", "192.0.2.1/24")
    card.eth0.update(master="synthetic", addresses=[])
    card.port["netdev"] = port_names
    for gid in card.port["gids"]:
        gid["netdev"] = "synthetic"


@pytest.mark.parametrize("driver, port_names", [("mana", "synthetic"), ("mlx5_core", "eth0")])
def test_a_port_under_netvsc_stands_for_its_master(tmp_path: Path, driver: str,
                                                   port_names: str) -> None:
    card = Card(tmp_path, driver)
    put_under_netvsc(card, port_names)

    for port in (f'pci = "{PF}"', 'netdev = "eth0"'):
        network = card.network(rail(port=port))
        assert (network["state"], network["netdev"]) == ("ready", "synthetic")
    line, = card.draft()
    assert '"synthetic"' in line and "required = false" in line

    card.port["gids"] = []
    card.connectx("eth1", OTHER_PF, "198.51.100.1/24")
    line, = card.draft()
    assert '"eth1"' in line


@pytest.mark.parametrize("mark", [{"management_only": True, "protocol": "ib"}, {}])
def test_a_device_for_the_subnet_manager_is_no_rail(card: Card, mark: Object) -> None:
    card.rdma["protocol"] = "roce"
    smi = card.device("aaa_smi0", PF, None, {0: ("fe80::2", "v1", None)}, link_layer="infiniband")
    smi.update(guid="0002:c903:0000:0001", no_verbs="no provider", **mark)

    assert len(card.draft()) == 1 and card.findings("stack.provider") == []


def test_a_routed_rail_takes_its_subnet_from_the_route(card: Card) -> None:
    card.eth0["addresses"] = [{"address": "192.0.2.1/31"}]
    card.data["routes"] = [{"destination": to, "gateway": "192.0.2.0", "netdev": "eth0",
                            "table": 254} for to in ("0.0.0.0/0", "192.0.0.0/16", "192.0.2.0/24")]

    line, = card.draft("--nodes", "node[1-2]")
    assert 'subnet = "192.0.2.0/24"; prefix = 31;' in line


def test_efa_needs_no_network(tmp_path: Path) -> None:
    card = Card(tmp_path, "efa")
    card.eth0["pci"] = None
    card.port.update(netdev=None, link_layer=None)

    assert card.draft() == card.draft("--nodes", "node[1-2]") == []
    assert "EFA needs no network" in card.ask("init").out


@pytest.mark.parametrize("forced, ruled, differs", [
    (None, [], False), (106, ["106"], False), (96, [], True), (None, ["106", "8"], True)])
def test_ofed_overrides_the_traffic_class(card: Card, forced: Any, ruled: list[str],
                                          differs: bool) -> None:
    card.port.update(cm_tos=106, has_class_override=True, forced_class=forced, ruled_classes=ruled)
    file = rail("dscp = 26;")

    assert card.network(file)["state"] == ("degraded" if differs else "ready")
    assert len(card.findings("qos.mismatch", file)) == differs and card.steps(file) == []


def test_no_example_demands_peer_memory() -> None:
    for example in ROOT.glob("etc/examples/*.conf"):
        assert not [line for line in example.read_text().splitlines()
                    if "peermem" in line.partition("#")[0]]


@pytest.mark.parametrize("driver, module", [
    ("ionic", "ionic_rdma"), ("mana", "mana_ib"), ("i40e", "irdma"), ("qede", "qedr"),
    ("cxgb4", "iw_cxgb4"),
    ((0x1ded, 0x107f), "erdma"), ((0x1d0f, 0xefa1), "efa"), ((0x8086, 0x24f0), "hfi1")])
def test_the_missing_module_is_named(tmp_path: Path, driver: Any, module: str) -> None:
    card = Card(tmp_path, driver if isinstance(driver, str) else "ena")
    card.data["devices"] = []
    if not isinstance(driver, str):
        card.pci(OTHER_PF, vendor=driver[0], model=driver[1], driver=None)

    assert [each["command"] for each in card.findings("device.none")] == [f"modprobe {module}"]


@pytest.mark.parametrize("driver, provider", [("ionic", "ionic"), ("mana", "mana"),
                                              ("erdma", "erdma"), ("hfi1", "hfi1verbs")])
def test_the_missing_provider_is_named(tmp_path: Path, driver: str, provider: str) -> None:
    card = Card(tmp_path, driver)
    card.rdma["no_verbs"] = "libibverbs has no provider for it"

    finding, = card.findings("stack.provider")
    assert finding["evidence"].endswith(f"the provider {provider}")
