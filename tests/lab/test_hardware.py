"""What Soft-RoCE lacks, on the test driver."""

import errno

import pytest

from .labnic import Driver
from .node import Node
from .scenario import apply, bring_up, cluster, status, try_apply, wait_for_status, wait_ready
from .state import cm_default, kernel_state
from .wait import wait_for

ON_LAB0 = '{ name = "rail0"; subnet = "192.0.2.0/24"; port = { pci = "41:00.0"; }; %s }'
ON_BOND = '{ name = "rail0"; subnet = "192.0.2.0/24"; port = { bond = "bond0"; }; %s }'
BOND = 'bonds = ( { name = "bond0"; mode = "active-backup"; members = ["lab0", "%s"]; } );'
DEVLINK = 'firmware = ( { match = { network = "rail0"; }; devlink = { %s }; } );'


def test_a_device_without_a_provider_is_shown_whole(node1: Node, driver: Driver) -> None:
    bring_up(cluster(ON_LAB0 % "", rest='hugepages = ({ size = "2M"; count = 4; numa = "nic"; });'),
             node1)

    ports = {port["pci"]: port for port in node1.json("rdmactl devices --json")["ports"]}
    assert [ports[function.pci]["numa_node"] for function in driver.functions] == [0, 0, 1, 1]
    port = ports[driver[0].pci]
    assert (port["device"], port["netdev"], port["state"], port["link_layer"]) == (
        driver[0].rdma_device(), "lab0", "active", "ethernet")
    assert port["firmware"] == node1.run(f"cat {driver[0].sysfs}/infiniband/*/fw_ver").out.strip()
    assert port["rate_mbps"] > 0 and port["mtu"] is None and "no provider" in port["no_verbs"]
    assert [(gid["index"], gid["type"], gid["networks"]) for gid in port["gids"]] == [
        (0, "v1", []), (1, "v2", []), (2, "v1", []), (3, "v2", ["rail0"])]
    assert node1.run("cat /sys/devices/system/node/node[01]/hugepages/hugepages-2048kB/nr_hugepages"
                     ).out.split() == ["4", "0"]


def test_roce_mode_and_tos_are_set_again_when_the_device_registers_anew(node1: Node,
                                                                        driver: Driver) -> None:
    bring_up(cluster(ON_LAB0 % 'roce = "v1"; dscp = 26;'), node1)
    assert status(node1)["networks"][0]["gid_index"] == 2

    # More often than would make a conflict on one device.
    for _ in range(4):
        driver[0].reregister()
        device = driver[0].rdma_device()
        wait_for(lambda: cm_default(node1, device, "default_roce_tos") == "106", "the ToS")
        assert cm_default(node1, device, "default_roce_mode") == "IB/RoCE v1"
    wait_ready(node1)


def test_a_hardware_lag_is_followed(node1: Node, driver: Driver) -> None:
    bring_up(cluster(ON_BOND % "dscp = 26; pfc = [3, 4];", rest=BOND % "lab1"), node1)

    device = driver[0].rdma_device()
    assert driver[1].rdma_device() is None
    assert cm_default(node1, device, "default_roce_tos") == "106"
    network = status(node1)["networks"][0]
    assert network["device"] == device
    assert node1.read(f"/sys/class/infiniband/{device}/ports/1/gid_attrs/ndevs/"
                      f"{network['gid_index']}") == "bond0\n"
    for member in ("lab0", "lab1"):
        assert "2:off 3:on 4:on 5:off" in node1.run(f"dcb pfc show dev {member} prio-pfc").out
        assert "26:3" in node1.run(f"dcb -N app show dev {member} dscp-prio").out

    driver[0].set("carrier", 0)
    assert wait_for_status(node1, "is degraded: rail0: in bond0, lab0 has no carrier")
    assert "state ACTIVE" in node1.run(f"rdma link show {device}/1").out

    apply(node1, "version = 1;")
    wait_for(driver[1].rdma_device, "the second device to come back")


@pytest.mark.long
def test_a_bond_that_hardware_will_not_join_is_named(node1: Node, driver: Driver) -> None:
    text = cluster(ON_BOND % "", rest=BOND % "lab2")
    node1.write("/tmp/new.conf", text)
    assert "will not become one RDMA device" in node1.run("rdmactl plan /tmp/new.conf").out

    apply(node1, text)
    assert wait_for_status(node1, "is degraded: rail0: bond0 will not become one RDMA device")

    driver[0].set("lag_refused")
    driver[1].set("lag_refused")
    apply(node1, cluster(ON_BOND % "", rest=BOND % "lab1"))
    assert wait_for_status(node1, "has not made one RDMA device of bond0")["state"] == "degraded"


@pytest.mark.parametrize("switch, value, message", [
    ("dcb_error", errno.EINVAL, "pfc lab0: cannot set it to 3: the driver refused it: Invalid arg"),
    ("dcb_ignored", 1, "pfc lab0: did not stick")], ids=["hidden-errno", "ignored"])
@pytest.mark.long
def test_a_dcb_write_that_fails_quietly_undoes_the_apply(node1: Node, driver: Driver, switch: str,
                                                         value: int, message: str) -> None:
    bring_up(cluster(ON_LAB0 % "mtu = 2000;"), node1)
    before = kernel_state(node1)
    driver[0].set(switch, value)

    result = try_apply(node1, cluster(ON_LAB0 % "mtu = 4200; vlan = 5; pfc = [3];"))

    assert result.status == 1 and message in result.err and "gone back" in result.err
    assert kernel_state(node1) == before
    assert wait_for_status(node1, "is not in force")["state"] == "degraded"


@pytest.mark.long
def test_driverinit_parameters_come_before_the_bond_in_one_reload(node1: Node,
                                                                  driver: Driver) -> None:
    rest = BOND % "lab1" + DEVLINK
    node1.run(f"devlink dev param set {driver[0].devlink} name enable_roce value false"
              f" cmode driverinit && devlink dev reload {driver[0].devlink}")

    bring_up(cluster(ON_BOND % "", rest=rest % "enable_roce = true; io_eq_size = 128;"), node1)
    assert [(driver[i].get("reloads"), driver[i].get("io_eq_size")) for i in (0, 1)] == [
        (2, 128), (1, 128)]
    assert driver[1].rdma_device() is None

    # Now the LAG stands, and the card refuses a reload.
    bring_up(cluster(ON_BOND % "", rest=rest % "enable_roce = true; io_eq_size = 256;"), node1)
    assert [driver[i].get("io_eq_size") for i in (0, 1)] == [256, 256]
    assert sorted(node1.read("/sys/class/net/bond0/bonding/slaves").split()) == ["lab0", "lab1"]


def test_a_reload_that_fails_leaves_no_value_pending(node1: Node, driver: Driver) -> None:
    before = kernel_state(node1)
    driver[0].set("reload_error", errno.EIO)

    result = try_apply(node1, cluster(ON_LAB0 % "", rest=DEVLINK % "io_eq_size = 128;"))

    assert result.status == 1 and "cannot reload the driver" in result.err
    assert "going back failed" not in result.err and kernel_state(node1) == before


@pytest.mark.usefixtures("_driver_built")
def test_infiniband_waits_for_the_subnet_manager_and_the_partition(node1: Node) -> None:
    driver = Driver(node1, cards=1, infiniband=True)
    networks = ('{ name = "ib"; link = "infiniband"; subnet = "192.0.2.0/24"; pkey = "0x8001";'
                ' port = { pci = "41:00.0"; }; },'
                '{ name = "raw"; link = "infiniband"; port = { pci = "41:00.1"; }; }')
    addresses = 'ib = "192.0.2.[1-2]"; raw = "none";'

    assert apply(node1, cluster(networks, addresses))["state"] == "waiting"
    assert all("no subnet manager" in network["reason"] for network in status(node1)["networks"])

    driver[1].set("lid", 9)
    node1.run("rdmactl wait --network raw --timeout 30")
    raw = status(node1)["networks"][1]
    assert (raw["lid"], raw["gid_index"], raw["address"]) == (9, 0, None)
    assert raw["gid"] == node1.run(f"cat {driver[1].sysfs}/infiniband/*/ports/1/gids/0").out.strip()

    driver[0].set("lid", 7)
    wait_for_status(node1, "in partition 0x8001")
    driver[0].set_pkeys(0xffff, 0x8002, 0x8001)
    if "ib_ipoib" not in node1.read("/proc/modules"):
        wait_for_status(node1, "needs the module ib_ipoib")
    bring_up(cluster(networks, addresses, 'modules = ["ib_ipoib"];'), node1)

    ib = status(node1)["networks"][0]
    link = node1.run(f"ip -d address show {ib['netdev']}").out
    assert ib["pkey_index"] == 2 and "pkey 0x8001" in link and "192.0.2.1/24" in link


def test_vfs_are_refused_on_a_member_of_a_bond(node1: Node, driver: Driver) -> None:
    card = driver.plug_sriov_card()

    result = try_apply(node1, f'version = 1; {BOND % "lab4"}'
                              f' sriov = ( {{ port = {{ pci = "{card.pci}"; }}; vfs = 2; }} );')

    assert result.status == 1 and "lab4 is a member of bond0" in result.err
    assert node1.read(f"{card.sysfs}/sriov_numvfs") == "0\n"


def test_modules_are_loaded_from_inside_the_sandbox(node1: Node) -> None:
    apply(node1, 'version = 1; modules = ["macvlan"];')
    assert "macvlan " in node1.read("/proc/modules")

    result = try_apply(node1, 'version = 1; modules = ["nvidia-peermem"];')
    assert result.status == 1 and "`modprobe nvidia_peermem` says why" in result.err
