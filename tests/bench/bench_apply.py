"""rdmactl apply against scripts that reach the same state, in one VM."""

import re
import statistics
from collections.abc import Sequence

from lab.labnic import Driver, Function
from lab.node import Node
from lab.scenario import CONFIG, apply
from lab.state import kernel_state, tuning_state

from .measure import Figures, milliseconds, service_cpu_ms

# The first turn is not counted, as the emulator has yet to translate the programs.
TURNS, QUICK_TURNS, LONG_TURNS = 1 + 13, 1 + 21, 1 + 5

SETTINGS = """version = 1;
bonds = ( { name = "bond0"; mode = "802.3ad"; members = ["eth1", "eth2"]; } );
networks = (
  { name = "rail0"; subnet = "192.0.2.0/24"; port = { netdev = "eth0"; }; soft = "rxe";
    mtu = 4200; roce = "v2"; dscp = 26; },
  { name = "store"; subnet = "198.51.100.0/24"; port = { bond = "bond0"; }; link = "ip"; } );
nodes = ( { name = "node1"; addresses = { rail0 = "192.0.2.1"; store = "198.51.100.1"; }; } );
hugepages = ( { size = "2M"; count = 16; numa = "each"; } );
"""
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

TUNED_RAIL = """
  {{ name = "rail{n}"; subnet = "10.0.0.0/8"; prefix = 24; gateway = "last"; address = "10.{n}.0.1";
     port = {{ pci = "{pci}"; }}; mtu = 4200; lossless = true; qos = {{ dcbx = "host"; }};
     rdma_name = "mlx5_rail{n}";
     ethtool = {{ rx_ring = 8192; tx_ring = 8192; channels = 16; fec = "rs";
                  features = {{ gro = false; }}; coalesce = {{ adaptive_rx = true; }}; }}; }}"""
# The lab's wrapper of dcb would slow the script down. Without it, dcb can fail after it has made
# its change (tests/lab/guest/still-time.c). Any other failure ends the script.
DCB = 'dcb() { /usr/sbin/dcb "$@" 2>/run/dcb.err || grep "Protocol error" /run/dcb.err; }'
TUNING_SCRIPT = """
rdma dev set {device} name mlx5_rail{n}
ethtool -G {netdev} rx 8192 tx 8192
ethtool -L {netdev} combined 16
ethtool --set-fec {netdev} encoding rs
ethtool -K {netdev} gro off
ethtool -C {netdev} adaptive-rx on
dcb dcbx set dev {netdev} host cee ieee
dcb app add dev {netdev} dscp-prio 26:3 48:6
dcb ets set dev {netdev} prio-tc all:0 3:3 6:6 tc-tsa all:strict 0:ets 3:ets tc-bw all:0 0:10 3:90
dcb pfc set dev {netdev} prio-pfc 3:on
ethtool -A {netdev} autoneg off rx off tx off
ip link set {netdev} mtu 4200 up
ip address add 10.{n}.0.1/24 dev {netdev}
ip route add 10.{n}.0.0/24 dev {netdev} table {table} metric {table} proto static
ip route add 10.0.0.0/8 via 10.{n}.0.254 dev {netdev} table {table} metric {table} proto static
ip route add 10.0.0.0/8 via 10.{n}.0.254 dev {netdev} metric {table} proto static
ip rule add from 10.{n}.0.1 table {table} priority 30000
echo 1 >/proc/sys/net/ipv4/conf/{netdev}/arp_ignore
echo 2 >/proc/sys/net/ipv4/conf/{netdev}/arp_announce
echo 48 >/sys/kernel/debug/mlx5/{pci}/cc_params/np_cnp_dscp
cm=/sys/kernel/config/rdma_cm/mlx5_rail{n}
mkdir $cm
echo 106 >$cm/ports/1/default_roce_tos
rmdir $cm
"""


def in_one_batch(script: str) -> str:
    """The same requests to the kernel from a single ip: about the least that any tool can take."""
    requests = "".join(re.findall(r"^ip (.*\n)", script, re.MULTILINE))
    return f"ip -batch - <<END\n{requests}END\n" + re.sub(r"(?m)^ip .*\n", "", script)


def medians(*series: Sequence[float]) -> list[float]:
    return [statistics.median(times[1:]) for times in series]


def apply_without_priority(node: Node, text: str) -> float:
    """With the script's share of the CPU, which the daemon keeps until it is started again."""
    node.run("prlimit --nice=0 --pid $(pidof rdmad)")
    node.write(CONFIG, text)
    took = milliseconds(node, "rdmactl apply")
    apply(node, "version = 1;\n")
    return took


def test_apply_of_a_small_file(node1: Node, figures: Figures) -> None:
    ours, daemon, level, theirs, batched = [], [], [], [], []
    for _ in range(TURNS):
        node1.write(CONFIG, SETTINGS)
        before = service_cpu_ms(node1, "rdmad")
        ours.append(milliseconds(node1, "rdmactl apply"))
        daemon.append(service_cpu_ms(node1, "rdmad") - before)
        # The daemon makes the same directory in configfs whenever it looks.
        outcome = node1.run(f"systemctl stop rdmad\n{OUTCOME}systemctl start rdmad").out
        apply(node1, "version = 1;\n")
        level.append(apply_without_priority(node1, SETTINGS))

        node1.run("systemctl stop rdmad")
        for times, script in (theirs, SCRIPT), (batched, in_one_batch(SCRIPT)):
            times.append(milliseconds(node1, script))
            assert node1.run(OUTCOME).out == outcome
            node1.run(UNDO)
        node1.run("systemctl start rdmad")

    mine, cpu, even, reference, floor = medians(ours, daemon, level, theirs, batched)
    figures.show("apply without priority / the script, small", even / reference,
                 f"{even:.0f} ms")
    figures.show("The script with ip -batch / the script", floor / reference, f"{floor:.0f} ms")
    figures.show("The daemon's CPU time / rdmactl apply", cpu / mine, f"{cpu:.0f} ms")
    figures.at_most(1, "rdmactl apply / the script, a small file", mine / reference,
                    f"{mine:.0f} ms / {reference:.0f} ms in a VM")


def test_apply_with_nothing_to_do(node1: Node, figures: Figures) -> None:
    apply(node1, SETTINGS)
    assert not node1.json("rdmactl apply --json")["changed"]

    # The bond has no partner, so the node is not ready.
    turns = [(milliseconds(node1, "rdmactl apply"), milliseconds(node1, "! rdmactl status"))
             for _ in range(QUICK_TURNS)]
    mine, reference = medians(*zip(*turns))
    figures.at_most(2, "rdmactl apply with nothing to do / status", mine / reference,
                    f"{mine:.0f} ms / {reference:.0f} ms in a VM")


def tuning_script(node: Node, functions: list[Function], tables: dict[str, str]) -> str:
    devices = node.run("ls -d " + " ".join(f"{each.sysfs}/infiniband/*" for each in functions)).out
    return DCB + "".join(TUNING_SCRIPT.format(
        n=n, netdev=each.netdev, pci=each.pci, table=tables[f"10.{n}.0.1"],
        device=re.findall(f"{each.pci}/infiniband/(.*)", devices)[0])
        for n, each in enumerate(functions))


def test_apply_of_eight_rails(node1: Node, figures: Figures) -> None:
    def outcome() -> set[str]:
        """Of the tuning, that of the first and the last port, as it takes long to ask for."""
        state = kernel_state(node1)
        return {*map(str, state.pop("links").items()), *sum(state.values(), []),
                *(f"{n} {line}" for n in (0, 7) for line in tuning_state(node1, driver[n].netdev))}

    driver = Driver(node1, personality="mlx5")
    driver.plug_more_cards()
    rails = ",".join(TUNED_RAIL.format(n=n, pci=each.pci)
                     for n, each in enumerate(driver.functions))
    text = f"version = 1;\nnetworks = ( {rails} );\n"

    ours, level, theirs = [], [], []
    for turn in range(LONG_TURNS):
        node1.write(CONFIG, text)
        ours.append(milliseconds(node1, "rdmactl apply"))
        node1.run("rdmactl wait --timeout 0")
        reached = turn or outcome()
        tables = {rule["src"]: rule["table"] for rule in node1.json("ip -j rule")}
        apply(node1, "version = 1;\n")
        level.append(apply_without_priority(node1, text))

        node1.run("systemctl stop rdmad")
        driver.swap_cards(0)
        theirs.append(milliseconds(node1, tuning_script(node1, driver.functions, tables)))
        if turn == 0:
            assert outcome() == reached
        node1.run("ip rule flush priority 30000")
        driver.swap_cards(0)
        node1.run("systemctl start rdmad")

    mine, even, reference = medians(ours, level, theirs)
    figures.show("apply without priority / the script, 8 rails", even / reference,
                 f"{even:.0f} ms")
    figures.at_most(0.5, "rdmactl apply / the script, 8 tuned rails", mine / reference,
                    f"{mine:.0f} ms / {reference:.0f} ms in a VM")
