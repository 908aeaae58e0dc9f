"""Every reversible kind: apply; the plan is empty; take it out of the file; all is as it was."""

import re
from dataclasses import dataclass

import pytest

from support import ROOT

from .labnic import Driver
from .node import Node
from .scenario import apply
from .state import cm_default, kernel_state

ONE_WAY = {"module", "address-fault", "soft-fault", "devlink-permanent", "mstconfig"}
# These need a personality of the driver, a second CPU or a reboot, and test_tuning.py undoes each.
TUNING = {"ethtool", "rdma-name", "tclass", "dcbx", "pause", "ets", "cable", "congestion", "irq",
          "vf", "netns"}


@dataclass
class Case:
    kinds: set[str]
    text: str
    before: str = "true"
    driver: str | None = None


def network(keys: str, netdev: str = "eth0") -> str:
    return (f'networks = ( {{ name = "n"; subnet = "192.0.2.0/24"; address = "192.0.2.1";'
            f' port = {{ netdev = "{netdev}"; }}; {keys} }} );')


CASES = {
    "link": Case({"link", "mtu", "address", "soft"}, network('mtu = 4200; soft = "rxe";'),
                 "ip link set eth0 mtu 2000; ip address add 192.0.2.1/25 dev eth0"),
    "ipv6": Case({"link", "address"}, network("").replace("192.0.2.0/24", "2001:db8::/64")
                 .replace("192.0.2.1", "2001:db8::1")),
    "bond": Case({"bond", "member", "vlan"},
                 'bonds = ( { name = "bond0"; mode = "802.3ad"; members = ["eth1", "eth2"]; } );'
                 + network("vlan = 7; mtu = 9000;", "bond0"), "ip link set eth1 up mtu 2000"),
    "foreign-bond": Case({"bond", "member"},
                         'bonds = ( { name = "old"; mode = "802.3ad"; members = ["eth1"]; } );',
                         "ip link add old up type bond mode active-backup miimon 250;"
                         " ip link set eth3 master old"),
    "routing": Case({"route", "rule", "arp"},
                    network('prefix = 28; gateway = "last"; routes = ["203.0.113.0/24"];'),
                    "echo 2 >/proc/sys/net/ipv4/conf/eth0/arp_ignore"),
    "system": Case({"memlock", "hugepages", "sysctl"},
                   'memlock = { units = ["slurmd"]; };'
                   ' hugepages = ( { size = "2M"; count = 9; } );'
                   ' sysctl = ["kernel.shmmax=68719476736", "vm.max_map_count=262144"];',
                   "echo 3 >/sys/devices/system/node/node1/hugepages/"
                   "hugepages-2048kB/nr_hugepages"),
    "takeover": Case({"takeover"}, network("takeover = true;")),
    "qos": Case({"roce", "tos", "pfc", "dscp"},
                network('roce = "v1"; dscp = 26; pfc = [3];', "lab0"),
                "dcb pfc set dev lab0 prio-pfc 5:on; dcb app add dev lab0 dscp-prio 26:1", "roce"),
    "devlink": Case({"devlink", "devlink-init"},
                    'firmware = ( { match = { pci = "41:00.0"; };'
                    ' devlink = { flow_steering_mode = "smfs"; io_eq_size = 128; }; } );',
                    driver="roce"),
    "sriov": Case({"sriov"}, 'sriov = ( { port = { netdev = "lab4"; }; vfs = 3; } );',
                  "echo 1 >/sys/class/net/lab4/device/sriov_numvfs", "sriov"),
    "partition": Case({"partition"}, network('link = "infiniband"; pkey = "0x8001";', "ib0"),
                      "modprobe ib_ipoib", "infiniband"),
}


def test_the_cases_cover_every_kind() -> None:
    sources = "".join(path.read_text() for path in (ROOT / "rdmad/core/kinds").glob("*.c"))
    kinds = set(re.findall(r'^const Kind \w+ = {\n +\.name = "([^"]+)"', sources, re.MULTILINE))
    # A family with no row has no setting. tests/bus/test_extending.py gives this one a row.
    if "ATTRIBUTE_OF_" not in (ROOT / "rdmad/core/host/attributes.c").read_text().split("};")[0]:
        kinds.remove("sysfs")

    assert kinds - ONE_WAY - TUNING == set().union(*(case.kinds for case in CASES.values()))


@pytest.mark.usefixtures("_driver_built")
@pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
def test_a_setting_that_leaves_the_file_is_put_back(node1: Node, case: Case) -> None:
    device = None
    if case.driver:
        driver = Driver(node1, cards=1, infiniband=case.driver == "infiniband")
        device = driver[0].rdma_device() if "tos" in case.kinds else None
        if case.driver == "sriov":
            driver.plug_sriov_card()
    node1.run(case.before)

    def state() -> object:
        return kernel_state(node1), device and [
            cm_default(node1, device, name) for name in ("default_roce_mode", "default_roce_tos")]

    found = state()

    outcome = apply(node1, f"version = 1; {case.text}")
    assert case.kinds <= {step["kind"] for step in outcome["steps"] if not step["waiting"]}
    assert state() != found
    assert node1.json("rdmactl plan --json", user="tester")["steps"] == []

    apply(node1, "version = 1;")
    assert state() == found
    assert node1.run("ls /run/rdmad/ledger.json /var/lib/rdmad/ledger.json", check=False).out == ""
