"""Boots with Debian's own ifupdown and systemd-networkd."""

import io
import tarfile
from pathlib import Path

import pytest

from . import cache, debian
from .node import Node
from .scenario import CONFIG, RAIL, apply, bring_up, cluster, try_apply, wait_for_status, wait_ready

WAIT_ONLINE = "systemd-networkd-wait-online.service"


def install_ifupdown(node: Node) -> None:
    def unpack(folder: Path) -> None:
        debian.unpack(["ifupdown"], folder)

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(cache.entry("ifupdown", [debian.SUITE], unpack), ".")
    node.run("tar -xm -C / --keep-directory-symlink --no-overwrite-dir --no-same-owner"
             " && mkdir -p /run/network && systemctl --quiet enable networking.service",
             stdin=archive.getvalue())
    node.write("/etc/network/interfaces", "source /etc/network/interfaces.d/*\n")


def addresses(node: Node) -> list[str]:
    return [each["local"] for link in node.json("ip -4 -j address show eth0")
            for each in link["addr_info"]]


@pytest.mark.slow
def test_a_link_of_ifupdown_is_left_to_it(node1: Node) -> None:
    install_ifupdown(node1)
    node1.write("/etc/network/interfaces.d/theirs",
                "iface eth0 inet static\n  address 203.0.113.9/24\n  mtu 2000\n")
    node1.run("ifup eth0")
    assert "ifupdown manages eth0" in try_apply(node1, cluster(RAIL % "mtu = 4200;"), "--force").err

    node1.run("echo auto eth0 >>/etc/network/interfaces.d/theirs")
    node1.write(CONFIG, cluster(RAIL % "mtu = 4000;"))
    node1.reboot()
    assert wait_for_status(node1, "ifupdown manages eth0")["state"] == "failed"
    assert addresses(node1) == ["203.0.113.9"] and node1.read("/sys/class/net/eth0/mtu") == "2000\n"

    bring_up(cluster('{ name = "rail0"; subnet = "203.0.113.0/24"; soft = "rxe";'
                     ' manage = "rdma"; }',
                     'rail0 = "auto";'), node1)

    node1.run("ifdown eth0 && rm /etc/network/interfaces.d/theirs")
    bring_up(cluster(), node1)
    assert addresses(node1) == ["192.0.2.1"]


@pytest.mark.slow
@pytest.mark.parametrize("other", [None, "eth1", "vlan7"])
def test_plan_says_what_a_clean_boot_takes_after_a_takeover(node1: Node, other: str | None) -> None:
    def add_network(link: str, address: str) -> None:
        node1.write(f"/etc/systemd/network/{link}.network",
                    f"[Match]\nName={link}\n[Network]\nAddress={address}\nLinkLocalAddressing=no\n")

    add_network("eth0", "203.0.113.9/24")
    if other:
        add_network(other, "198.51.100.1/24")
    if other == "vlan7":
        node1.write("/etc/systemd/network/vlan7.netdev",
                    "[NetDev]\nName=vlan7\nKind=vlan\n[VLAN]\nId=7\n")
        node1.write("/etc/systemd/network/eth1.network", "[Match]\nName=eth1\n[Link]\n"
                    "RequiredForOnline=no\n[Network]\nVLAN=vlan7\n")
    node1.write(f"/etc/systemd/system/{WAIT_ONLINE}.d/sooner.conf",
                "[Service]\nTimeoutStartSec=30\n")
    node1.run("systemctl --quiet enable --now systemd-networkd"
              " && systemctl --quiet add-wants multi-user.target network-online.target"
              f" && systemctl start {WAIT_ONLINE}")
    text = cluster(RAIL % "takeover = true;")

    warnings = node1.json(f"cat >{CONFIG} && rdmactl plan --json", stdin=text)["warnings"]
    assert len(warnings) == (0 if other else 1)
    assert apply(node1, text)["warnings"] == warnings
    if warnings:
        node1.run(f"! /lib/systemd/{WAIT_ONLINE.removesuffix('.service')} --timeout 3")
        node1.run(warnings[0].partition("; run ")[2])
        assert node1.json("rdmactl plan --json")["warnings"] == []

    node1.reboot()
    wait_ready(node1)
    assert node1.run("systemctl is-system-running --wait", check=False).out == "running\n"
    assert addresses(node1) == ["192.0.2.1"]


@pytest.mark.long
def test_networkmanager_lets_go_of_an_uncabled_link_whatever_its_other_files_say(
        node1: Node) -> None:
    def state() -> str:
        return node1.run("nmcli -g GENERAL.STATE device show eth0").out

    node1.pull_cable("eth0")
    node1.write("/etc/NetworkManager/conf.d/99-x.conf",
                "[keyfile]\nunmanaged-devices=interface-name:eth1;interface-name:eth2\n")
    node1.run("systemctl start NetworkManager")
    node1.wait_until("nmcli -g GENERAL.STATE device show eth0 | grep unavailable")
    assert "NetworkManager manages eth0" in try_apply(node1, cluster()).err

    apply(node1, cluster(RAIL % "takeover = true;"))
    node1.plug_cable("eth0")
    wait_ready(node1)
    assert "unmanaged" in state()

    released = "/etc/NetworkManager/conf.d/00-rdmad-eth0.conf"
    node1.run(f"systemctl stop rdmad && mv {released.replace('00', 'zzz')} {released}"
              " && systemctl start rdmad")
    node1.wait_until(f"rdmactl status && ! test -e {released}")
    assert "unmanaged" in state()
