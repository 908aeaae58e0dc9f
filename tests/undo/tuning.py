"""Random tuning of the test driver's lab4, by hand and in a file, within what it can take."""

from collections.abc import Sequence
from random import Random


def _some(dice: Random, *choices: Sequence[str]) -> list[str]:
    return [dice.choice(each) for each in choices if each and dice.random() < 0.45]


def foreign_tuning(dice: Random, device: str, personality: str) -> str:
    return "\n".join(["ip link set lab4 up", *_some(
        dice,
        ["dcb app add dev lab4 dscp-prio 26:2", "dcb app add dev lab4 dscp-prio 10:1 48:7"],
        ["dcb ets set dev lab4 prio-tc all:0 1:1 tc-tsa all:strict 0:ets 1:ets"
         " tc-bw all:0 0:30 1:70 && dcb pfc set dev lab4 prio-pfc 1:on delay 20"],
        ["ethtool -A lab4 rx on tx off", "ethtool -A lab4 rx off tx off"],
        ["ethtool -G lab4 rx 256", "ethtool -G lab4 tx 2048"],
        ["ethtool -L lab4 combined 3"],
        ["ethtool -C lab4 rx-usecs 20", "ethtool -C lab4 adaptive-rx on"],
        ["ethtool -K lab4 gro off"],
        ["ethtool --set-fec lab4 encoding baser", "ethtool --set-fec lab4 encoding off"],
        ["ethtool -s lab4 speed 25000 duplex full autoneg off",
         "ethtool -s lab4 advertise 400000baseCR4/Full off"],
        ["ethtool --set-priv-flags lab4 rx_cqe_compress on"] * (personality == "mlx5"),
        [f"rdma dev set {device} name theirs"],
        ["echo 2 >/sys/class/net/lab4/device/sriov_numvfs && udevadm settle"
         " && ip link set lab4 vf 1 mac 02:00:00:00:00:07 trust on"])])


def tuning_file(dice: Random, personality: str, failing: bool = False) -> str:
    mlx5 = personality == "mlx5"
    recipe = dice.choice(["lossless = true;", "lossless = true; dscp = 34;", "",
                          "dscp = 26; pfc = [3];", "pfc = [];"])
    qos = _some(dice, ["ets = [40, 0, 0, 0, 60, 0, 0, 0];" if "34" in recipe
                       else "ets = [50, 0, 0, 50, 0, 0, 0, 0];"],
                ["ecn = true;", "ecn = false;"], ["cnp_dscp = 40;", "cnp_dscp = 10;"],
                ["cable = 3;", "cable = 100;"],
                ["pause = false;"] + ["pause = true;"] * ("[]" in recipe),
                ['dcbx = "host";'] + ['dcbx = "firmware";'] * mlx5)
    ethtool = _some(
        dice, ["rx_ring = 100;", "rx_ring = 8192;"], ["tx_ring = 512;"],
        ["channels = 2;", "channels = 32;"] * (personality != "ice"),
        ['fec = "rs";', 'fec = "auto";', 'fec = "off";'],
        ['speed = "100G";', 'speed = "400G"; autoneg = false;', "autoneg = true;"],
        ["features = { gro = false; };", "features = { gro = true; };"],
        ["flags = { dropless_rq = true; rx_cqe_compress = false; };"] * mlx5,
        ["coalesce = { adaptive_rx = false; rx_usecs = 4; };", "coalesce = { tx_usecs = 64; };"])
    rest = _some(dice, ['rdma_name = "mlx5_a";', 'rdma_name = "mlx5_b";'], ['irq = "local";'])
    top = _some(dice, [f'sriov = ( {{ port = {{ netdev = "lab4"; }}; vfs = 2; {each} }} );'
                       for each in ('mac = "auto";', 'guid = "auto"; trust = false;')],
                ['rdma = { netns = "shared"; };'])
    return "\n".join([
        "version = 1;", *top, *['sysctl = ["net.ipv4.conf.lo.tag=none"];'] * failing,
        'networks = ( { name = "rail0"; subnet = "192.0.2.0/24"; address = "192.0.2.1";',
        f'  port = {{ netdev = "lab4"; }}; {recipe} {" ".join(rest)}',
        f'  qos = {{ {" ".join(qos)} }};', f'  ethtool = {{ {" ".join(ethtool)} }}; }} );\n'])
