"""All that rdmad can change, as the kernel and the file system tell it."""

from typing import Any

from .node import Node, parse_json

_SCRIPT = r"""
ip -j -d address
ip -j route show table all proto static
ip -j -6 route show table all proto static
ip -j rule
ip -j -6 rule
rdma -j link | tr -d '\n'; echo
exec 2>/dev/null
cd /proc/sys
grep -H . kernel/shmmax vm/max_map_count net/ipv4/conf/*/arp_ignore net/ipv4/conf/*/arp_announce \
    /sys/devices/system/node/node*/hugepages/*/nr_hugepages /sys/bus/pci/devices/*/sriov_numvfs \
    /sys/bus/pci/devices/*/lab/io_eq_size
grep -rH . /etc/security/limits.d /etc/systemd/system.conf.d /etc/systemd/user.conf.d \
    /etc/systemd/system/*.d /etc/systemd/network /etc/NetworkManager/conf.d
for link in /sys/class/net/lab?; do
    [ -e $link ] || continue
    name=${link##*/}
    echo $name $(dcb pfc show dev $name prio-pfc; dcb app show dev $name)
    echo $name $(dcb ets show dev $name prio-tc tc-tsa tc-bw; ethtool -a $name)
    echo $name $(cat $link/device/lab/dscp_map)
done
[ ! -e /sys/class/net/lab0 ] || devlink -j dev param show
"""
_TUNING = r"""
exec 2>/dev/null
card=/sys/class/net/$link/device
for option in -a -c -g -l --show-fec --show-priv-flags; do
    echo $(ethtool $option $link | grep -v 'n/a$\|^Active')
done
ethtool -k $link | grep ': on'
echo $(ethtool $link | sed -n '/Advertised link/,/Advertised pause/p; /Auto-neg/p')
echo $(dcb dcbx show dev $link; dcb pfc show dev $link prio-pfc delay; dcb app show dev $link)
echo $(dcb ets show dev $link prio-tc tc-tsa tc-bw)
ip link show $link | grep -w vf
ls $card/infiniband
grep -rh '' $card/infiniband/*/tc $card/lab/dscp_map
grep -rH . /sys/class/net/$link/ecn /sys/kernel/debug/mlx5 /etc/modprobe.d/90-rdmad.conf | sort
"""


def tuning_state(node: Node, link: str) -> list[str]:
    """What `dcb`, `ethtool` and the driver's files say of one port."""
    return node.run(f"link={link}{_TUNING}").out.splitlines()


def cm_default(node: Node, device: str, name: str) -> str:
    """default_roce_mode or default_roce_tos of port 1."""
    folder = f"/sys/kernel/config/rdma_cm/{device}"
    return node.wait_until(f"mkdir {folder} && cat {folder}/ports/1/{name} && rmdir {folder}"
                           ).out.strip()


def _link(link: Any) -> Any:
    data = link.get("linkinfo", {}).get("info_data", {})
    return {"up": "UP" in link["flags"], "mtu": link["mtu"], "master": link.get("master"),
            "options": {key: data.get(key)
                        for key in ("id", "mode", "miimon", "ad_lacp_rate", "xmit_hash_policy")},
            "addresses": sorted(f"{entry['local']}/{entry['prefixlen']}"
                                for entry in link["addr_info"] if entry["scope"] != "link")}


def kernel_state(node: Node) -> dict[str, Any]:
    lines = node.run(_SCRIPT).out.splitlines()
    links, routes, routes6, rules, rules6, ports = map(parse_json, lines[:6])
    return {
        "links": {link["ifname"]: _link(link) for link in links},
        "routes": sorted(str({**route, "flags": None}) for route in routes + routes6),
        "rules": sorted(map(str, rules + rules6)),
        "rdma": sorted(port.get("netdev", "") for port in ports),
        "rest": sorted(lines[6:]),
    }
