"""The test driver and the stand-in for mstconfig, seen through the standard tools."""

import errno
from collections.abc import Iterator
from typing import Any

import pytest

from .labnic import Driver, Function
from .node import Node
from .standin import Mstconfig
from .wait import wait_for

pytestmark = pytest.mark.long

GID_OF_ADDRESS = "0000:0000:0000:0000:0000:ffff:c000:0201"
ADDRESS = "192.0.2.1/24"
CARD = "0000:41:00.0"


@pytest.fixture(autouse=True)
def no_kernel_warning(node1: Node) -> Iterator[None]:
    yield
    oops_or_warning = 1 << 7 | 1 << 9
    assert not int(node1.read("/proc/sys/kernel/tainted")) & oops_or_warning, node1.journal()


def port(function: Function) -> str:
    return f"{function.sysfs}/infiniband/*/ports/1"


def wait_for_state(node: Node, function: Function, state: str) -> None:
    node.wait_until(f"grep -w {state} {port(function)}/state")


def wait_for_gids(node: Node, function: Function, netdev: str) -> list[tuple[int, str]]:
    """The index and type of the two GIDs for ADDRESS on the netdev."""
    def pair() -> list[tuple[int, str]] | None:
        rows = node.run(f"cd {port(function)} && for i in $(grep -l {GID_OF_ADDRESS} gids/*); do"
                        " i=${i#gids/}; echo $i $(cat gid_attrs/ndevs/$i gid_attrs/types/$i); done",
                        check=False).out.splitlines()
        found = [(int(row.split()[0]), row.split(" ", 2)[2]) for row in rows
                 if row.split()[1:2] == [netdev]]
        return found if len(found) == 2 else None

    return wait_for(pair, f"the GIDs of {netdev}")


def parameter(node: Node, function: Function, name: str) -> Any:
    reply = node.json(f"devlink -j dev param show {function.devlink} name {name}")
    return reply["param"][function.devlink][0]["values"][0]["value"]


def setting(function: Function, name: str, value: object, mode: str) -> str:
    return f"devlink dev param set {function.devlink} name {name} value {value} cmode {mode}"


def bond(node: Node, mode: str, *members: str) -> None:
    node.run(f"ip link add bond0 up type bond mode {mode} miimon 100"
             + "".join(f" && ip link set {member} master bond0" for member in members)
             + f" && ip address add {ADDRESS} dev bond0")


def test_cards_have_an_identity_and_roce_gids(node1: Node, driver: Driver) -> None:
    by_name = {device["ifname"]: device for device in node1.json("rdma -j dev")}
    devices = [by_name[function.rdma_device()] for function in driver.functions]
    cards = [device["sys_image_guid"] for device in devices]
    assert cards[0] == cards[1] != cards[2] == cards[3]
    assert len({device["node_guid"] for device in devices}) == 4
    assert devices[0]["fw"] == "1.2.3000"
    assert node1.run("cat /sys/class/net/lab?/device/numa_node").out.split() == list("0011")
    assert node1.read("/sys/class/net/lab1/address").strip() == driver[1].mac
    assert node1.run("ibv_devices | grep -e roce -e labnic", check=False).out == ""

    wait_for_state(node1, driver[0], "DOWN")
    node1.run(f"ip link set lab0 up && ip address add {ADDRESS} dev lab0")
    wait_for_state(node1, driver[0], "ACTIVE")
    assert node1.read("/sys/class/net/lab0/speed") == "100000\n"
    assert wait_for_gids(node1, driver[0], "lab0") == [(2, "IB/RoCE v1"), (3, "RoCE v2")]
    driver[0].set("carrier", 0)
    wait_for_state(node1, driver[0], "DOWN")

    node1.run("rmmod labnic")
    assert node1.json("rdma -j dev") == []


def test_registering_anew_loses_the_roce_mode(node1: Node, driver: Driver) -> None:
    folder = f"/sys/kernel/config/rdma_cm/{driver[0].rdma_device()}"
    mode = f"{folder}/ports/1/default_roce_mode"
    node1.run(f"modprobe rdma_cm && mkdir {folder} && echo IB/RoCE v1 >{mode}")
    assert node1.read(mode) == "IB/RoCE v1\n"

    driver[0].reregister()
    node1.run("udevadm settle")
    assert node1.read(mode) == "RoCE v2\n"
    assert driver[0].get("registrations") == 2


def test_dcb(node1: Node, driver: Driver) -> None:
    def pfc() -> list[int]:
        enabled = node1.json("dcb -j pfc show dev lab0")["prio_pfc"]
        return [priority for priority, on in enumerate(enabled) if on]

    node1.run("dcb pfc set dev lab0 prio-pfc 3:on && dcb dcbx set dev lab0 host ieee"
              " && dcb app add dev lab0 dscp-prio 26:2 && dcb app add dev lab0 dscp-prio 26:3")
    assert pfc() == [3]
    assert node1.run("dcb dcbx show dev lab0").out.split() == ["host", "ieee"]
    assert node1.json("dcb -j app show dev lab0")["dscp_prio"] == [[26, 3]]
    node1.run("dcb app del dev lab0 dscp-prio 26:3")
    assert not node1.json("dcb -j app show dev lab0").get("dscp_prio")

    driver[0].set("dcb_ignored")
    node1.run("dcb pfc set dev lab0 prio-pfc 4:on")
    driver[0].set("dcb_error", errno.EINVAL)
    # The error is only inside the reply, where this version of dcb does not look.
    node1.run("dcb pfc set dev lab0 prio-pfc 4:on")
    assert node1.run("dcb dcbx set dev lab0 host cee", check=False).status != 0
    assert pfc() == [3]
    assert driver[0].get("pfc_writes") == 3


def test_dcb_that_runs_into_the_next_second(node1: Node) -> None:
    card = Driver(node1, cards=1, personality="mlx5")[0]
    node1.run(f"echo 2 >{card.sysfs}/lab/hang")
    node1.start("exec ethtool -S lab0")
    node1.wait_until("grep msleep /proc/$(pidof ethtool)/stack")
    change = node1.start("exec dcb pfc set dev lab0 prio-pfc 3:on")
    node1.wait_until("grep rtnetlink_rcv_msg /proc/$(pidof dcb)/stack")

    node1.run(f"sleep 1; echo 0 >{card.sysfs}/lab/hang")

    change.wait()
    assert "3:on" in node1.run("dcb pfc show dev lab0 prio-pfc").out


def test_devlink_parameters_and_reload(node1: Node, driver: Driver) -> None:
    function = driver[0]
    reload = f"devlink dev reload {function.devlink} action driver_reinit"
    node1.run(setting(function, "flow_steering_mode", "smfs", "runtime"))
    assert parameter(node1, function, "flow_steering_mode") == "smfs"

    node1.run(setting(function, "enable_roce", "false", "driverinit"))
    node1.run(setting(function, "io_eq_size", 256, "driverinit"))
    assert parameter(node1, function, "enable_roce") is False
    assert node1.run(f"cat {port(function)}/gid_attrs/types/1").out == "RoCE v2\n"
    assert function.get("io_eq_size") == 1024

    ifindex = node1.read("/sys/class/net/lab0/ifindex")
    node1.run(reload)
    assert node1.read("/sys/class/net/lab0/ifindex") != ifindex
    assert function.rdma_device()
    assert node1.run(f"cat {port(function)}/gids/0", check=False).status != 0
    assert (function.get("io_eq_size"), function.get("parameter_writes")) == (256, 3)

    function.set("devlink_error", errno.EIO)
    function.set("reload_error", errno.EBUSY)
    for command in (setting(function, "io_eq_size", 512, "driverinit"), reload):
        assert "told the card to refuse" in node1.run(command, check=False).err
    assert function.get("reloads") == 1


def test_permanent_parameters_outlive_a_power_cut(node1: Node, driver: Driver) -> None:
    functions = driver.functions[:3]

    def values() -> list[int]:
        return [parameter(node1, function, "msix_vec_per_pf_max") for function in functions]

    driver[1].set("permanent_ignored")
    driver[2].set("permanent_forgotten")
    for function in functions:
        node1.run(setting(function, "msix_vec_per_pf_max", 300, "permanent"))
    assert values() == [300, 64, 300]

    node1.cut_power()
    node1.power_on()
    assert values() == [300, 64, 64]
    assert [function.get("permanent_writes") for function in driver.functions] == [1, 1, 1, 0]
    assert driver[1].get("permanent_ignored") == 1


def test_infiniband_with_ipoib(node1: Node) -> None:
    function = Driver(node1, cards=1, infiniband=True)[0]
    assert node1.run(f"cd {port(function)}; cat link_layer state").out == "InfiniBand\n2: INIT\n"
    node1.run("modprobe ib_ipoib && ip link add link ib0 name ib0.8001 type ipoib pkey 0x8001"
              " && ip link set ib0 up && ip link set ib0.8001 up")
    assert node1.read("/sys/class/net/ib0/carrier") == "0\n"

    function.set("lid", 7)
    assert node1.run(f"cd {port(function)}; cat state lid").out == "4: ACTIVE\n0x7\n"
    node1.wait_until("grep 1 /sys/class/net/ib0/carrier")
    assert node1.read("/sys/class/net/ib0.8001/carrier") == "0\n"

    function.set_pkeys(0xffff, 0x8001)
    assert node1.run(f"cat {port(function)}/pkeys/1").out == "0x8001\n"
    node1.wait_until("grep 1 /sys/class/net/ib0.8001/carrier")
    function.set("ipoib_carrier", 0)
    assert node1.read("/sys/class/net/ib0/carrier") == "0\n"

    node1.run("ip link del ib0.8001")
    function.set("infiniband", 0)
    assert node1.run(f"ls {function.sysfs}/net").out == "lab0\n"
    assert "not completed" not in node1.journal()


@pytest.mark.parametrize("mode", ["active-backup", "balance-xor", "802.3ad"])
def test_a_bond_of_both_functions_makes_one_device(node1: Node, driver: Driver, mode: str) -> None:
    bond(node1, mode, "lab0", "lab1")
    wait_for(lambda: driver[0].get("registrations") == 2, "the LAG device")
    assert driver[1].rdma_device() is None
    assert node1.json(f"rdma -j link show {driver[0].rdma_device()}/1")[0]["netdev"] == "lab0"
    wait_for_gids(node1, driver[0], "bond0")
    for command in (f"devlink dev reload {driver[1].devlink}",
                    setting(driver[0], "enable_roce", "false", "driverinit")):
        assert "ports are bonded" in node1.run(command, check=False).err

    driver[0].set("carrier", 0)
    node1.wait_until("grep down /sys/class/net/lab0/bonding_slave/mii_status")
    wait_for_state(node1, driver[0], "ACTIVE")
    wait_for_gids(node1, driver[0], "bond0")
    driver[1].set("carrier", 0)
    wait_for_state(node1, driver[0], "DOWN")

    node1.run("ip link del bond0")
    wait_for(driver[1].rdma_device, "the second function's device to come back")
    assert driver[0].get("registrations") == 3


def test_other_bonds_leave_the_devices_alone(node1: Node, driver: Driver) -> None:
    def assert_no_lag() -> None:
        # Any write to a switch makes the card look at the bond before it returns.
        driver[0].set("carrier")
        assert driver[1].rdma_device()
        node1.run("ip link del bond0")

    for mode, members in (("balance-rr", "lab0 lab1"), ("802.3ad", "lab1 lab2"),
                          ("802.3ad", "lab2 lab0 lab1")):
        bond(node1, mode, *members.split())
        assert_no_lag()
    driver[0].set("lag_refused")
    bond(node1, "802.3ad", "lab0", "lab1")
    assert_no_lag()


def test_sriov(node1: Node) -> None:
    function = Driver(node1, cards=0).plug_sriov_card()
    numvfs = f"/sys/class/net/{function.netdev}/device/sriov_numvfs"
    for count in (2, 0, 4):
        node1.run(f"echo {count} >{numvfs}")
        assert node1.run(f"ls {function.sysfs}/").out.count("virtfn") == count
    assert node1.run(f"echo 1 >{numvfs}", check=False).status != 0


def knobs(node: Node) -> dict[str, list[str]]:
    """Default, Current and Next Boot, by name."""
    table = node.run(f"mstconfig -d {CARD} -e q").out.partition("Next Boot\n")[2]
    return {row.split()[-4]: row.split()[-3:] for row in table.splitlines() if row[1] == " "}


def test_mstconfig_takes_effect_at_the_next_boot(node1: Node, mstconfig: Mstconfig) -> None:
    mstconfig.set_fault("stuck", "SRIOV_EN")
    mstconfig.set_fault("reverting", "NUM_OF_VFS")
    output = node1.run(f"mstconfig -d {CARD} -y set LINK_TYPE_P1=ib SRIOV_EN=1 NUM_OF_VFS=4").out
    assert "Applying... Done!" in output
    assert knobs(node1)["LINK_TYPE_P1"] == ["ETH(2)", "ETH(2)", "IB(1)"]

    node1.cut_power()
    node1.power_on()
    after = knobs(node1)
    assert after["LINK_TYPE_P1"] == ["ETH(2)", "IB(1)", "IB(1)"]
    assert after["SRIOV_EN"] == ["False(0)", "False(0)", "True(1)"]
    assert after["NUM_OF_VFS"] == ["8", "8", "8"]
    assert after["ROCE_CONTROL"] == ["ROCE_ENABLE(2)", "DEVICE_DEFAULT(0)", "ROCE_ENABLE(2)"]
    assert [(call.device, len(call.arguments), call.status) for call in mstconfig.sets()] == [
        (CARD, 3, 0)]


def test_mstconfig_failures(node1: Node, mstconfig: Mstconfig) -> None:
    mstconfig.set_fault("failing", "SRIOV_EN")
    for arguments, status, message in (
        ("-d nowhere q", 3, "Failed to open the device"),
        (f"-d {CARD} -j file q", 3, "invalid argument: -j"),
        (f"-d {CARD} -y set NO_SUCH=1", 3, "Unknown Parameter: NO_SUCH"),
        (f"-d {CARD} -y set 'LINK_TYPE_P1=ETH(2)'", 3, "Unknown value ETH(2)"),
        (f"-d {CARD} -y set NUM_OF_VFS=128", 3, "Parameter NUM_OF_VFS' value is larger"),
        (f"-d {CARD} set NUM_OF_VFS=1", 2, "Aborted by user."),
        (f"-d {CARD} -y set NUM_OF_VFS=2 SRIOV_EN=true", 3, "Failed to set"),
    ):
        result = node1.run(f"mstconfig {arguments}", check=False)
        assert result.status == status and f"-E- {message}" in result.out, arguments
    table = knobs(node1)
    assert (table["NUM_OF_VFS"][2], table["SRIOV_EN"][2]) == ("2", "False(0)")

    mstconfig.set_delay(1000)
    job = node1.start("setpriv --bounding-set=-all,+sys_admin "
                      f"mstconfig -d {CARD} -y set ATS_ENABLED=1")
    wait_for(lambda: "Applying" in job.output(), "the slow set to begin")
    job.kill()
    cap_sys_admin = 1 << 21
    assert (mstconfig.sets()[-1].capabilities, mstconfig.sets()[-1].status) == (cap_sys_admin, None)
    assert knobs(node1)["ATS_ENABLED"][2] == "False(0)"
