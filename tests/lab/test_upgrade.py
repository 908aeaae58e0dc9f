"""From the packages of the first release to today's, on one node of a cluster that is at work."""

import re
from pathlib import Path

import pytest

from support import missing
from support.building import debian_packages

from . import released
from .errors import MissingPrerequisite
from .node import Node
from .scenario import (CONFIG, RAIL, Traffic, bring_up, cluster, kernel_gids, rping, status,
                       wait_for_status)
from .standin import Mstconfig
from .wait import together

pytestmark = [pytest.mark.slow, pytest.mark.bare("node1", "node2")]

STORE = '{ name = "store"; link = "ip"; subnet = "198.51.100.0/24"; port = { bond = "bond0"; }; }'
FILE = cluster(f'{RAIL % "mtu = 4200;"}, {STORE}',
               'rail0 = "192.0.2.[1-2]"; store = "198.51.100.[1-2]";', """
    bonds = ( { name = "bond0"; mode = "active-backup"; members = ["eth1", "eth2"]; } );
    memlock = { limit = "unlimited"; };
""")
FIRMWARE = 'firmware = ( { match = { pci = "01:00.0"; }; mstconfig = { NUM_OF_VFS = 5; }; } );'

# What the release let pass, and a new apply refuses: ifupdown has the rail, and a member of the
# bond has someone's address and route, at each boot before rdmad starts.
FOREIGN = {
    "/etc/network/interfaces": "auto eth0\niface eth0 inet static\n    address 192.0.2.1/24\n",
    "/etc/systemd/system/site.service":
        "[Unit]\nBefore=rdmad.service\n[Service]\nType=oneshot\nExecStart=sh -ec '"
        "until ip link set eth1 up; do sleep 1; done;"
        " ip address add 203.0.113.1/25 dev eth1; ip route add 203.0.113.128/25 dev eth1;"
        " mkdir -p /run/network; echo eth0=eth0 | tee /run/network/ifstate;"
        " echo eth0 >/run/network/ifstate.eth0'\n",
    "/etc/systemd/system/multi-user.target.d/site.conf": "[Unit]\nWants=site.service\n",
}

# As in a container whose image was built before the upgrade.
KEEP_OLD_PROGRAMS = "mkdir /old && cp -L /usr/bin/rdmactl /usr/lib/*/librdmad.so.1 /old"


@pytest.fixture(scope="session")
def debs() -> tuple[dict[str, Path], dict[str, Path]]:
    """The release's, and today's."""
    try:
        return released.packages(), debian_packages()
    except MissingPrerequisite as error:
        missing(str(error))


def links(node: Node) -> object:
    """What would differ had a link, an address, a route or the connection been touched."""
    return kernel_gids(node, "rxe_eth0"), node.run(
        "cd /sys/class/net && grep . */address */ifindex */mtu */carrier_changes;"
        " ip -4 -br address; ip -4 route show table all; rdma -d link;"
        " rdma resource show qp | grep 'type RC' | grep -o 'lqpn [0-9]*'").out


def application_sees(node: Node) -> str:
    """The same with either library."""
    old, new = (re.sub(r"generation \d+\n", "", node.run(f"{variable} client").out)
                for variable in ("LD_LIBRARY_PATH=/old", ""))
    assert old == new and "to node2: 1\n" in new
    return new


def assert_one_cluster(new: Node, old: Node) -> None:
    for node, peer in ((new, old), (old, new)):
        node.wait_until(f"rdmactl ping {peer} && rdmactl wait --peers --timeout 30", 120)
        node.run(f"ping -c 1 -w 30 198.51.100.{peer.name[-1]}")
    assert status(new)["digest"] == status(old)["digest"]
    new.run("/old/rdmactl wait --timeout 30")


def test_the_upgrade_disturbs_nothing_and_the_file_stays_in_force(
        debs: tuple[dict[str, Path], dict[str, Path]], node1: Node, node2: Node) -> None:
    old, new = debs
    mstconfig = Mstconfig(node1)
    together(lambda: released.install(node1, old), lambda: released.install(node2, old))
    released.install_client(node1)
    node1.run(KEEP_OLD_PROGRAMS)
    bring_up(FILE, node1, node2)

    for path, content in FOREIGN.items():
        node1.write(path, content)
    node1.write("/etc/rdmad/conf.d/firmware.conf", FIRMWARE)
    node1.run("systemctl daemon-reload && systemctl start site && rdmactl apply")
    wait_for_status(node1, "reboot needed")
    traffic = Traffic(node1, node2, "192.0.2.2")
    undisturbed, seen = links(node1), application_sees(node1)
    daemon = node1.run("systemctl show -P MainPID rdmad").out

    released.install(node1, new)

    assert node1.run("systemctl show -P MainPID rdmad").out not in (daemon, "0\n")
    node1.run("! cmp -s /old/rdmactl /usr/bin/rdmactl && rdmactl wait --timeout 60")
    networks = wait_for_status(node1, "reboot needed")["networks"]
    assert [network["state"] for network in networks] == ["ready", "ready"]
    traffic.assert_flowing()
    assert (links(node1), application_sees(node1)) == (undisturbed, seen)
    traffic.stop()
    assert_one_cluster(node1, node2)

    node1.reboot()

    node1.run("systemctl show -P Result site | grep -x success && ls /run/network/ifstate")
    node1.wait_until("rdmactl status")
    assert node1.run("cat /sys/class/net/bond0/bonding/slaves /sys/class/net/eth0/mtu"
                     ).out.split() == ["eth1", "eth2", "4200"]
    rping(node1, node2, "192.0.2.2")
    assert_one_cluster(node1, node2)
    assert application_sees(node1) == seen
    assert node1.read(CONFIG) == FILE and len(mstconfig.sets()) == 1

    refused = node1.run(f"sed -i s/4200/4300/ {CONFIG} && rdmactl apply", check=False)
    assert refused.status == 1 and "ifupdown" in refused.out + refused.err
