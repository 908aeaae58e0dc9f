"""siw and netdevsim, which we did not write, as they are in Debian's source of Linux 6.12."""

import pytest

from . import kbuild
from .node import Node
from .scenario import apply, bring_up, cluster, rping, status, try_apply
from .wait import together

pytestmark = [pytest.mark.long, pytest.mark.kernel("6.12")]

IWARP = ('{ name = "rail0"; subnet = "192.0.2.0/24"; port = { netdev = "eth0"; }; link = "iwarp";'
         ' soft = "siw"; %s }')


def install(node: Node, name: str) -> None:
    """Where modprobe finds it, and so the kernel when it is asked for such a device."""
    node.run(f"cat >/usr/local/lib/{name}.ko && printf '%s\\n' 'alias rdma-link-{name} {name}'"
             f" 'install {name} modprobe -a ib_uverbs iw_cm libcrc32c psample macsec;"
             f" insmod /usr/local/lib/{name}.ko' >/etc/modprobe.d/{name}.conf",
             stdin=kbuild.unbuilt_module(name).read_bytes())


def add_netdevsim(node: Node) -> None:
    """Makes sim0, with four queues."""
    install(node, "netdevsim")
    node.run("modprobe netdevsim && echo 1 1 4 >/sys/bus/netdevsim/new_device && udevadm settle"
             " && ip link set $(ls /sys/bus/netdevsim/devices/netdevsim1/net) name sim0")


def test_iwarp_carries_traffic(node1: Node, node2: Node) -> None:
    together(lambda: install(node1, "siw"), lambda: install(node2, "siw"))
    bring_up(cluster(IWARP % "mtu = 4200;"), node1, node2)

    gid = node1.read("/sys/class/infiniband/siw_eth0/ports/1/gids/0").strip()
    assert status(node1)["networks"][0]["gid"] == gid and gid.startswith("5254:0000:0100:0000")
    resolved = node1.run("rdmactl resolve node2 --json").out
    assert all(word in resolved for word in ("siw_eth0", "iwarp", "192.0.2.2"))
    rping(node1, node2, "192.0.2.2")
    node1.wait_until("rdmactl ping node2")
    assert [each for each in node1.json("rdmactl doctor --json", check=False)["findings"]
            if each["severity"] == "error"] == []
    node1.run("/usr/libexec/rdmad/hardware-report")

    listener = node2.start("exec rping -s -a 192.0.2.2")
    node2.wait_until("rdma resource show cm_id | grep -q 'LISTEN.* comm rping'")
    client = node1.start("exec rping -c -a 192.0.2.2")
    node1.wait_until("rdma resource show qp | grep 'RC state RTS.*rping'")
    assert "would disturb rping" in try_apply(node1, cluster(IWARP % "mtu = 2000;")).err
    client.kill()
    listener.kill()

    node1.wait_until("! rdma resource show qp | grep rping")
    apply(node1, "version = 1;")
    assert node1.json("rdma -j dev") == []


def test_netdevsim_has_representors_and_no_dcb(node1: Node) -> None:
    add_netdevsim(node1)
    node1.run("ethtool -A sim0 rx on && echo 2 >/sys/bus/netdevsim/devices/netdevsim1/sriov_numvfs"
              " && devlink dev eswitch set netdevsim/netdevsim1 mode switchdev")
    bring_up(cluster('{ name = "rail0"; subnet = "192.0.2.0/24"; port = { netdev = "sim0"; };'
                     ' soft = "rxe"; mtu = 4200; }'), node1)

    links = {link["port_name"]: link for link in node1.json("rdmactl snapshot")["links"]}
    assert {"pf0vf0", "pf0vf1"} < {*links} and links["p1"]["name"] == "sim0"
    assert {"name": "pause", "value": "rx"} in links["p1"]["values"] and links["p1"]["pfc"] is None
    node1.run("/usr/libexec/rdmad/hardware-report")
