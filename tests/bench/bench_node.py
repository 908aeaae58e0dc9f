"""rdmactl and the daemon against the tools that they replace, in one VM."""

import re
import statistics
import time

from lab.node import Node
from lab.scenario import CONFIG, RAIL, apply, bring_up, cluster

from .measure import RELEASE, Figures

TURNS = 9
RESCAN_SECONDS = 10

SETTINGS = """version = 1;
bonds = ( { name = "bond0"; mode = "802.3ad"; members = ["eth1", "eth2"]; } );
networks = (
  { name = "rail0"; subnet = "192.0.2.0/24"; port = { netdev = "eth0"; }; soft = "rxe";
    mtu = 4200; roce = "v2"; dscp = 26; },
  { name = "store"; subnet = "198.51.100.0/24"; port = { bond = "bond0"; }; link = "ip"; } );
nodes = ( { name = "node1"; addresses = { rail0 = "192.0.2.1"; store = "198.51.100.1"; }; } );
hugepages = ( { size = "2M"; count = 16; numa = "each"; } );
"""
ANY_ADDRESS = """version = 1;
networks = ( %s );
nodes = ( { name = "node1"; addresses = { rail0 = "auto"; }; },
          { name = "node2"; addresses = { rail0 = "192.0.2.2"; }; } );
""" % (RAIL % 'manage = "rdma";')
SCRIPT = """
ip link add bond0 type bond mode 802.3ad miimon 100 lacp_rate fast xmit_hash_policy layer3+4
ip link set eth1 master bond0
ip link set eth2 master bond0
ip link set bond0 up
ip address add 198.51.100.1/24 dev bond0
ip link set eth0 mtu 4200 up
ip address add 192.0.2.1/24 dev eth0
rdma link add rxe_eth0 type rxe netdev eth0
cm=/sys/kernel/config/rdma_cm/rxe_eth0
mkdir $cm
echo "RoCE v2" >$cm/ports/1/default_roce_mode
echo 106 >$cm/ports/1/default_roce_tos
rmdir $cm
for node in 0 1; do
    echo 16 >/sys/devices/system/node/node$node/hugepages/hugepages-2048kB/nr_hugepages
done
"""
OUTCOME = """
ip -brief -4 address; rdma link; grep HugePages_Total /proc/meminfo
cat /sys/class/net/eth0/mtu; cd /sys/class/net/bond0/bonding; cat mode miimon lacp_rate xmit* slaves
cm=/sys/kernel/config/rdma_cm/rxe_eth0; mkdir $cm; cat $cm/ports/1/*; rmdir $cm
"""
UNDO = """
rdma link delete rxe_eth0; ip link delete bond0; ip address flush dev eth0
ip link set eth0 mtu 1500 down; echo 0 >/proc/sys/vm/nr_hugepages
"""


def milliseconds(node: Node, commands: str) -> float:
    """How long they take in a shell that is already running, once the node has come to rest."""
    node.run("udevadm settle")
    time.sleep(1.5)
    script = (f"start=$EPOCHREALTIME\n{{ {commands}\n}} >/dev/null\n"
              "echo $((${EPOCHREALTIME/./} - ${start/./}))\n")
    return int(node.run("exec bash -e", stdin=script).out) / 1000


def in_one_batch(script: str) -> str:
    """The same requests to the kernel from a single ip: about the least that any tool can take."""
    requests = "".join(re.findall(r"^ip (.*\n)", script, re.MULTILINE))
    return f"ip -batch - <<END\n{requests}END\n" + re.sub(r"(?m)^ip .*\n", "", script)


def daemon_cpu_ms(node: Node) -> float:
    return int(node.read("/sys/fs/cgroup/system.slice/rdmad.service/cpu.stat").split()[1]) / 1000


def test_apply(node1: Node, figures: Figures) -> None:
    ours, daemon, theirs, batched = [], [], [], []
    for _ in range(TURNS):
        node1.write(CONFIG, SETTINGS)
        before = daemon_cpu_ms(node1)
        ours.append(milliseconds(node1, "rdmactl apply"))
        daemon.append(daemon_cpu_ms(node1) - before)
        # The daemon makes the same directory in configfs whenever it looks.
        outcome = node1.run(f"systemctl stop rdmad\n{OUTCOME}systemctl start rdmad").out
        apply(node1, "version = 1;\n")

        node1.run("systemctl stop rdmad")
        for times, script in (theirs, SCRIPT), (batched, in_one_batch(SCRIPT)):
            times.append(milliseconds(node1, script))
            assert node1.run(OUTCOME).out == outcome
            node1.run(UNDO)
        node1.run("systemctl start rdmad")

    mine, cpu, reference, floor = map(statistics.median, (ours, daemon, theirs, batched))
    figures.show("The script with ip -batch / the script", floor / reference, f"{floor:.0f} ms")
    figures.show("The daemon's CPU time / rdmactl apply", cpu / mine, f"{cpu:.0f} ms")
    figures.at_most(0.5, "rdmactl apply / the script", mine / reference,
                    f"{mine:.0f} ms / {reference:.0f} ms in a VM")


def test_status(node1: Node, figures: Figures) -> None:
    bring_up(cluster(RAIL % "mtu = 4200; dscp = 26;", rest='memlock = { limit = "unlimited"; };'
                     ' hugepages = ( { size = "2M"; count = 16; numa = "each"; } );'), node1)
    turns = [(milliseconds(node1, "rdmactl status"),
              milliseconds(node1, "ibv_devinfo; rdma link; ip addr")) for _ in range(TURNS)]
    mine, reference = map(statistics.median, zip(*turns))
    figures.at_most(1, "rdmactl status / ibv_devinfo, rdma link, ip addr", mine / reference,
                    f"{mine:.0f} ms / {reference:.0f} ms in a VM")


def test_gid_delay(node1: Node, figures: Figures) -> None:
    node1.write("/usr/local/bin/gid-delay", (RELEASE / "tests/bench/gid-delay").read_bytes())
    node1.run("chmod +x /usr/local/bin/gid-delay && ip link set eth0 up"
              " && ip address add 192.0.2.1/24 dev eth0")
    bring_up(ANY_ADDRESS, node1)

    ours, theirs = [], []
    for turn in range(TURNS):
        theirs.append(milliseconds(node1, "rdma link"))
        ours.append(int(node1.run(f"exec gid-delay eth0 192.0.2.{10 + turn}").out) / 1000)

    mine, reference = map(statistics.median, (ours, theirs))
    figures.at_most(3, "A GID change reaching a subscriber / rdma link", mine / reference,
                    f"{mine:.0f} ms / {reference:.0f} ms in a VM")


def test_idle(node1: Node, figures: Figures) -> None:
    seconds = 60
    node1.write(CONFIG, SETTINGS.replace('link = "ip";', 'link = "ip"; required = false;'))
    node1.run("rdmactl apply && rdmactl wait")
    time.sleep(3 * RESCAN_SECONDS)

    def read(key: str) -> int:
        status = node1.run("cat /proc/$(pidof rdmad)/status").out
        return int(re.findall(rf"^{key}:\s+(\d+)", status, re.MULTILINE)[0])

    before = read("voluntary_ctxt_switches")
    time.sleep(seconds)
    figures.at_most(seconds / RESCAN_SECONDS + 1, f"Wake-ups of the idle daemon in {seconds} s",
                    read("voluntary_ctxt_switches") - before, "the rescans and the watchdog")
    figures.at_most(10, "MiB resident in the idle daemon", read("VmRSS") / 1024,
                    f"{read('RssAnon') / 1024:.1f} of its own")
