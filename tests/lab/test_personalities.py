"""Bring-up, undo and the guard on the test driver as mlx5, bnxt_en and ice."""

from typing import Any

import pytest

from .labnic import PERSONALITIES, Driver, Personality
from .node import Node
from .scenario import apply, bring_up, cluster, status, try_apply, wait_for_status, wait_ready
from .standin import Mstconfig
from .state import kernel_state
from .wait import wait_for

pytestmark = pytest.mark.usefixtures("_driver_built")

ON = '{ name = "rail0"; subnet = "192.0.2.0/24"; port = { %s; }; %s }'
BOND = 'bonds = ( { name = "bond0"; mode = "active-backup"; members = ["lab0", "lab1"]; } );'
REPORT = "/usr/libexec/rdmad/hardware-report"


def on_lab(number: int, settings: str = "", rest: str = "") -> str:
    return cluster(ON % (f'netdev = "lab{number}"', settings), rest=rest)


def devlink(pci: str, parameters: str) -> str:
    return f'firmware = ( {{ match = {{ pci = "{pci}"; }}; devlink = {{ {parameters} }}; }} );'


def pfc(node: Node, link: str = "lab0") -> list[int]:
    enabled = node.json(f"dcb -j pfc show dev {link}")["prio_pfc"]
    return [priority for priority, on in enumerate(enabled) if on]


def assert_refused(node: Node, text: str, user: str) -> None:
    __tracebackhide__ = True
    result = try_apply(node, text)
    assert result.status == 1 and user in result.err and "--force" in result.err, result.err


@pytest.mark.parametrize("personality", PERSONALITIES)
def test_pfc_comes_moves_and_goes(node1: Node, personality: Personality) -> None:
    card = Driver(node1, cards=1, personality=personality)[0]
    before = kernel_state(node1)

    bring_up(on_lab(0, "mtu = 4200; dscp = 26; pfc = [3];"), node1)
    assert (pfc(node1), card.dscp_map()) == ([3], ["26:3"])
    assert node1.run(REPORT).out.count(" values agree") == 5
    first = kernel_state(node1)

    moved = on_lab(0, "mtu = 4200; dscp = 26; priority = 4; pfc = [4];")
    card.set("job")
    assert_refused(node1, moved, "the kernel's labnic")
    apply(node1, moved, "--force --confirm 300")
    assert (pfc(node1), card.dscp_map()) == ([4], ["26:4"])
    node1.run("rdmactl rollback")
    assert kernel_state(node1) == first

    apply(node1, "version = 1;", "--force")
    assert kernel_state(node1) == before


@pytest.mark.long
@pytest.mark.parametrize("personality", PERSONALITIES)
def test_a_dscp_moves_under_the_pfc_and_routes_of_another(node1: Node,
                                                          personality: Personality) -> None:
    card = Driver(node1, cards=1, personality=personality)[0]
    node1.run("dcb app add dev lab0 dscp-prio 26:2 && dcb ets set dev lab0 prio-tc all:0 3:1"
              " tc-tsa all:strict 0:ets 1:ets tc-bw all:0 0:30 1:70"
              " && dcb pfc set dev lab0 prio-pfc 3:on && ip link set lab0 up"
              " && ip address add 192.0.2.1/24 dev lab0"
              " && ip route add 203.0.113.0/24 via 192.0.2.9 proto static")
    before = kernel_state(node1)
    text = on_lab(0, "dscp = 26; priority = 3;")

    if personality == "ice":
        assert_refused(node1, text, "the route to 203.0.113.0/24")
    apply(node1, text, "--force --confirm 300")
    assert (pfc(node1), card.dscp_map()) == ([3], ["26:3"])
    node1.run("rdmactl rollback")
    assert kernel_state(node1) == before


@pytest.mark.long
@pytest.mark.parametrize("personality, way_out", [("bnxt", "NVRAM"), ("ice", "fw-lldp-agent")])
def test_firmware_that_owns_dcb_is_named(node1: Node, personality: Personality,
                                         way_out: str) -> None:
    card = Driver(node1, cards=1, personality=personality)[0]
    card.set("lldp_agent")

    result = try_apply(node1, on_lab(0, "pfc = [3];"))
    assert result.status == 1 and "owns its DCB settings" in result.err and way_out in result.err
    assert card.get("pfc_writes") == 0


@pytest.mark.long
@pytest.mark.parametrize("personality", PERSONALITIES)
def test_the_users_of_vfs_are_guarded(node1: Node, personality: Personality) -> None:
    def file(vfs: int, settings: str = "", rest: str = "") -> str:
        return on_lab(4, settings,
                      f'sriov = ( {{ port = {{ netdev = "lab4"; }}; vfs = {vfs}; }} ); {rest}')

    card = Driver(node1, cards=0, personality=personality).plug_sriov_card()
    bring_up(file(2), node1)
    vf = card.vf(1)
    changes = (file(3), file(2, "pfc = [3];"), file(2, rest=devlink(card.pci, "io_eq_size = 128;")))

    vf.set("job")
    for text in changes:
        assert_refused(node1, text, f"the kernel's labnic on {vf.rdma_device()}")
    vf.set("job", 0)

    holder = vf.hold_context()
    assert_refused(node1, file(3), "hold-context")
    assert try_apply(node1, changes[1], "--dry-run").status == (personality == "mlx5")
    holder.kill()

    node1.run(f"ip netns add guest && ip link set {vf.netdev} netns guest")
    assert_refused(node1, file(3), f"the network namespace that has {vf.pci}")

    node1.run(f"cd {vf.sysfs} && echo lab_vfio_pci >driver_override"
              f" && echo {vf.pci} >driver/unbind && echo {vf.pci} >/sys/bus/pci/drivers_probe"
              " && readlink driver | grep vfio")
    for text in changes:
        assert_refused(node1, text, f"lab_vfio_pci holds {vf.pci}")
    assert node1.read(f"{card.sysfs}/sriov_numvfs") == "2\n"

    apply(node1, file(3), "--force")
    assert node1.read(f"{card.sysfs}/sriov_numvfs") == "3\n"


@pytest.mark.long
def test_ice_goes_from_roce_to_iwarp_and_back(node1: Node) -> None:
    def protocol() -> str:
        return node1.json(f"rdma -d -j dev show {card.rdma_device()}")[0]["node_type"]

    card = Driver(node1, cards=1, personality="ice")[0]
    text = on_lab(0, 'link = "iwarp";',
                  devlink(card.pci, "enable_iwarp = true; enable_roce = false;"))
    card.hold_context()
    assert_refused(node1, text, "hold-context")

    apply(node1, text, "--force")
    wait_ready(node1)
    assert (protocol(), status(node1)["networks"][0]["gid"]) == (
        "rnic", "0000:5e00:5300:0000:0000:0000:0000:0000")

    bring_up(on_lab(0), node1)
    assert protocol() == "ca"


@pytest.mark.long
@pytest.mark.parametrize("personality, state, reason", [
    ("mlx5", "degraded", "the firmware may lack LAG"), ("bnxt", "degraded", "has no RoCE LAG"),
    ("ice", "waiting", "turns RDMA off")])
def test_a_bond_that_stays_two_devices(node1: Node, personality: Personality, state: str,
                                       reason: str) -> None:
    driver = Driver(node1, cards=1, personality=personality)
    driver[0].set("lag_refused")

    apply(node1, cluster(ON % ('bond = "bond0"', ""), rest=BOND))
    assert wait_for_status(node1, reason)["state"] == state
    assert ("not yet made one RDMA device" in node1.journal()) == (personality == "mlx5")
    if state == "degraded":
        node1.run("rdmactl wait --timeout 10")
        assert status(node1)["networks"][0]["device"] == driver[0].rdma_device()


@pytest.mark.long
@pytest.mark.parametrize("subsystem", ["net", "infiniband"])
def test_udev_gives_its_names_first(node1: Node, driver: Driver, subsystem: str) -> None:
    bring_up(cluster(ON % ('pci = "41:00.0"', "")), node1)
    rename = ', NAME="fabric0"' if subsystem == "net" else ""
    node1.write("/etc/udev/rules.d/10-slow.rules",
                f'ACTION=="add", SUBSYSTEM=="{subsystem}", KERNELS=="{driver[0].pci}",'
                f' PROGRAM="/bin/sleep 6"{rename}\n')
    node1.run(f"udevadm control --reload && devlink dev reload {driver[0].devlink}")

    wait_for_status(node1, "udev has not finished with")
    network = node1.json("rdmactl wait --timeout 25 >&2 && rdmactl status --json")["networks"][0]
    assert (network["device"], network["netdev"]) == (
        driver[0].rdma_device(), "fabric0" if rename else "lab0")
    assert network["device"].startswith("roce")


@pytest.mark.long
@pytest.mark.parametrize("personality", ["mlx5", "ice"])
def test_only_a_flap_on_the_wire_counts(node1: Node, personality: Personality) -> None:
    def flaps() -> list[Any]:
        return [each for each in node1.json("rdmactl doctor --json", check=False)["findings"]
                if "flaps" in each["summary"]]

    card = Driver(node1, cards=1, personality=personality)[0]
    # ice has no count of its own, and neither has Linux 6.1.
    if personality == "mlx5" and node1.kernel != "6.1":
        node1.run("ip link set lab0 up; for n in 1 2 3 4 5 6; do ip link set lab0 mtu 200$n; done")
        assert flaps() == []
    for mtu in range(3001, 3008):
        bring_up(on_lab(0, f"mtu = {mtu};"), node1)
    assert int(node1.read("/sys/class/net/lab0/carrier_down_count")) > 5 and flaps() == []

    for _ in range(5):
        card.set("carrier", 0)
        card.set("carrier", 1)
    finding, = flaps()
    assert "5 times" in finding["evidence"] and "became ready" in finding["evidence"]


@pytest.mark.long
def test_the_traffic_class_of_ofed_is_noticed(node1: Node) -> None:
    card = Driver(node1, cards=1, personality="mlx5")[0]
    card.set("ofed")
    card.reregister()
    bring_up(on_lab(0, "dscp = 26;"), node1)

    node1.run(f"echo 96 >/sys/class/infiniband/{card.rdma_device()}/tc/1/traffic_class")
    assert wait_for_status(node1, "96, not 106")["state"] == "degraded"


@pytest.mark.long
def test_a_knob_in_base_16_gets_its_number(node1: Node, mstconfig: Mstconfig) -> None:
    apply(node1, 'version = 1; firmware = ( { match = { pci = "01:00.0"; };'
                 ' mstconfig = { MODULE_MAX_POWER_OVERRIDE = 0x10; }; } );')

    wait_for(mstconfig.sets, "the write")
    assert "0x10(16)" in node1.run("mstconfig -d 01:00.0 query MODULE_MAX_POWER_OVERRIDE").out
    assert wait_for_status(node1, "reboot needed")


@pytest.mark.long
def test_the_report_names_a_disagreement_and_nothing_of_the_site(node1: Node) -> None:
    card = Driver(node1, cards=1, personality="mlx5")[0]
    bring_up(cluster(), node1)
    before = kernel_state(node1)
    node1.write("/tmp/bin/rdmactl",
                "#!/bin/sh\n/usr/bin/rdmactl $1 | sed -e 's/\"pfc\": 0/\"pfc\": 8/'"
                " -e 's/ffff:c000:0201/ffff:c000:0209/' -e 's/0000:5eef/0000:5eee/'"
                " -e 's/\"netdev\": \"lab0/\"netdev\": \"lab9/'\n")

    result = node1.run(f"chmod +x /tmp/bin/rdmactl; PATH=/tmp/bin:$PATH {REPORT}", check=False)

    assert result.status == 1 and "PFC: rdmad says 8, and dcb says 0" in result.out
    assert all(f"{what}: rdmad says (redacted)" in result.out
               for what in ("guid", "GID 1", "netdev"))
    assert not [word for word in ("node1", "lab0", "eth0", "192.0.2", "c000", "5eef", "5e:00",
                                  card.rdma_device()) if word in result.out]
    assert kernel_state(node1) == before
