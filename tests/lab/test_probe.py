"""rdmactl ping, compare and wait --peers, and the responder that answers them."""

from typing import Any

import pytest

from .labnic import Driver
from .node import Node
from .scenario import RAIL, apply, bring_up, cluster
from .test_etcd import ADMIN, ETCD, start_etcd
from .wait import together

JUMBO = cluster(RAIL % "mtu = 4200;")
LISTENING = "rdma resource show cm_id | grep -q 'state LISTEN.* comm rdmad-probe'"
HOLDING = "rdma resource show ctx | grep -q 'comm rdmad-probe'"
DROP = ("nft 'add table inet lab; add chain inet lab in { type filter hook input priority 0; };"
        " add rule inet lab in udp dport 4791 %s drop'")


def answering(text: str, *nodes: Node) -> None:
    bring_up(text, *nodes)
    together(*(lambda node=node: node.wait_until(LISTENING) for node in nodes))


def ping(node: Node, options: str = "") -> Any:
    result, = node.json(f"rdmactl ping --json {options}", user="tester", check=False)["results"]
    return result


def verdict(node: Node, options: str = "") -> tuple[str, str]:
    result = ping(node, options)
    assert result["ok"] is False and result["evidence"] and result["reason"], result
    return result["failed_step"], result["cause"]


def hold_the_device(node1: Node) -> None:
    """Stopped, the process that answers cannot let go by falling idle."""
    child = "$(pgrep -P $(systemctl show -P MainPID rdmad-probe))"
    node1.wait_until(f"c={child}; kill -CONT $c; rdmactl ping node1 && kill -STOP $c && {HOLDING}")


def packets_sent(node: Node) -> int:
    return int(node.read("/sys/class/infiniband/rxe_eth0/ports/1/hw_counters/sent_pkts"))


def test_ping_crosses_every_shared_network(node1: Node, node2: Node) -> None:
    six = '{ name = "six"; subnet = "2001:db8::/64"; port = { netdev = "eth0"; }; vlan = 6; }'
    answering(cluster(RAIL % "mtu = 4200; dscp = 26;" + "," + six,
                      'rail0 = "192.0.2.[1-2]"; six = "2001:db8::[1-2]";'), node1, node2)
    node2.run(DROP.replace("drop", "counter") % "ip dscp 26 meta length gt 4096")
    before = packets_sent(node2)

    results = node1.json("rdmactl ping --json", user="tester")["results"]

    keys = ("peer", "network", "ok", "failed_step")
    assert [tuple(each[key] for key in keys) for each in results] == [
        ("node2", "rail0", True, None), ("node2", "six", True, None)]
    assert all(each["latency_us"] > 0 for each in results)
    assert packets_sent(node2) >= before + 2 * 9
    # One full packet by rdma_cm and one by plain verbs, both in the network's class.
    assert int(node2.run("nft list ruleset | grep -o 'packets [0-9]*'").out.split()[1]) >= 2

    heading, row = node2.run("rdmactl ping --role worker --parallel 1").out.splitlines()
    assert heading.split() == ["PEER", "rail0", "six"]
    assert row.split()[::2] == ["node1", "us", "us"]
    assert ping(node1, "node1 --network rail0")["ok"]


def test_ping_tells_faults_apart(node1: Node, node2: Node) -> None:
    answering(JUMBO, node1, node2)

    node2.run(DROP % "meta length gt 2000")
    assert verdict(node1) == ("full-mtu", "large-dropped")
    assert "retry counter exceeded" in ping(node1)["evidence"]

    node2.run(DROP % "")
    assert verdict(node1, "--timeout 3") == ("connect", "rdma-dropped")
    node2.run("nft flush ruleset")
    assert ping(node1)["ok"]

    node2.run("systemctl stop rdmad-probe")
    assert verdict(node1) == ("connect", "no-responder")
    text = node1.run("rdmactl ping node2", check=False)
    assert text.status == 1 and "RDMA_CM_EVENT_REJECTED, status 8" in text.out

    node1.run("systemctl stop rdmad; ip route del 192.0.2.0/24 dev eth0")
    assert verdict(node1) == ("route", "no-route")

    node1.pull_cable("eth0")
    node1.wait_until("grep 0 /sys/class/net/eth0/carrier")
    assert verdict(node1) == ("link", "link-down")


@pytest.mark.long
def test_ping_and_compare_find_an_mtu_mismatch(node1: Node, node2: Node) -> None:
    answering(JUMBO, node1, node2)
    assert "2 nodes agree" in node1.run("rdmactl compare", user="tester").out
    apply(node2, cluster(RAIL % "mtu = 1500;"))

    larger, smaller = together(lambda: verdict(node1), lambda: verdict(node2))

    assert larger == ("full-mtu", "mtu-mismatch")
    assert smaller == ("verbs-full-mtu", "mtu-mismatch")
    compared = node1.json("rdmactl compare --json", check=False)
    assert {fact["fact"]: {group["nodes"][0]: group["value"] for group in fact["groups"]}
            for fact in compared["facts"] if fact["differs"] and fact["network"]} == {
        "mtu": {"node1": "4096", "node2": "1024"}, "link-mtu": {"node1": "4200", "node2": "1500"}}


@pytest.mark.long
def test_doctor_has_findings_about_peers(node1: Node, node2: Node) -> None:
    def about_peers(key: str) -> list[Any]:
        result = node1.json("rdmactl doctor --peers --json", user="tester", check=False)
        return [each for each in result[key] if each["id"].startswith("peer.")]

    answering(JUMBO, node1, node2)
    assert about_peers("findings") == []

    apply(node2, cluster(RAIL % "mtu = 1500;"))
    unreachable, *differs = about_peers("findings")
    assert (unreachable["id"], unreachable["severity"]) == ("peer.unreachable", "error")
    assert "node2 on rail0" in unreachable["summary"] and "full-mtu" in unreachable["evidence"]
    assert ("peer.differs", "4096 on node1; 1024 on node2") in [
        (each["id"], each["evidence"]) for each in differs]

    node2.run("systemctl stop rdmad-probe")
    assert [each["id"] for each in about_peers("skipped")] == ["peer.unreachable", "peer.differs"]


@pytest.mark.long
def test_compare_finds_the_odd_one_of_three(node1: Node, node2: Node, node3: Node) -> None:
    # node3 is the switch as well, and its own port is the bridge.
    node3.run("set -e; ip link add switch type bridge; for port in eth0 eth1; do"
              " ip link set $port mtu 4200 up master switch; done")
    override = '{ match = { name = "%s"; }; networks = { rail0 = { %s }; }; }'
    on_switch = override % ("node3", 'port = { netdev = "switch"; };')
    text = cluster(RAIL.replace("eth0", "eth3") % "mtu = 4200;", 'rail0 = "192.0.2.[1-3]";',
                   "overrides = ( %s );").replace("node[1-2]", "node[1-3]")
    answering(text % on_switch, node1, node2, node3)
    node1.wait_until("rdmactl wait --peers --timeout 20")
    assert "3 nodes agree" in node1.run("rdmactl compare", user="tester").out
    on_a_terminal = node1.run("TERM=xterm script -qec 'rdmactl ping' /dev/null").out
    assert "\x1b[K" in on_a_terminal and on_a_terminal.count(" us") == 2

    answering(text % f"{on_switch}, {override % ('node2', 'mtu = 1500;')}", node1, node2, node3)

    compared = node1.json("rdmactl compare --json", user="tester", check=False)
    assert {fact["fact"]: [(group["nodes"], group["value"]) for group in fact["groups"]
                           if group["odd"]]
            for fact in compared["facts"] if fact["differs"]} == {
        "mtu": [(["node2"], "1024")], "link-mtu": [(["node2"], "1500")]}
    assert "node[1,3]" in node1.run("rdmactl compare", check=False).out


@pytest.mark.long
def test_the_responder_caps_connections_and_their_lifetime(node1: Node, node2: Node) -> None:
    answering(cluster(), node1, node2)
    # With the requests to disconnect lost, each probe leaves its connection behind.
    node2.run(DROP % "@th,104,24 1 @th,352,16 0x15")

    out = node1.run("for i in $(seq 10); do rdmactl ping --timeout 14 --json & done; wait").out

    assert out.count('"ok": true') <= 8 and '"cause": "busy"' in out
    node2.wait_until(f"! {HOLDING}")
    assert ping(node1)["ok"]


@pytest.mark.long
@pytest.mark.usefixtures("_driver_built")
def test_infiniband_without_ip_is_not_probed(node1: Node) -> None:
    driver = Driver(node1, cards=1, infiniband=True)
    driver[0].set("lid", 5)
    network = f'{{ name = "ib"; link = "infiniband"; port = {{ pci = "{driver[0].pci}"; }}; }}'
    bring_up(cluster(network, 'ib = "none";'), node1)

    result = ping(node1)

    assert (result["ok"], result["failed_step"], result["cause"]) == (None, None, "no-address")
    assert "node2  not probed" in node1.run("rdmactl ping", check=False).out


@pytest.mark.long
def test_the_responder_answers_only_its_table(node1: Node, node2: Node) -> None:
    answering(cluster(), node2)
    moved = cluster(addresses='rail0 = "192.0.2.[3,2,9]";').replace("node[1-2]", "node[1-3]")
    bring_up(moved, node1)

    assert verdict(node1, "node2") == ("connect", "not-in-table")
    assert verdict(node1, "node3") == ("address", "no-neighbour")

    pid = node2.run("systemctl show -P MainPID rdmad-probe").out.strip()
    apply(node2, moved)
    assert ping(node1, "node2")["ok"]

    # Another program's request is turned away, even from an address in the table.
    refused = node1.run("rping -c -a 192.0.2.2 -p 18633 -C 1", check=False)
    assert "RDMA_CM_EVENT_REJECTED" in refused.err
    status = dict(line.split(":\t") for line in node2.read(f"/proc/{pid}/status").splitlines()
                  if ":\t" in line)
    assert status["Name"] == "rdmad-probe" and int(status["CapBnd"], 16) == 0
    assert "0" not in status["Uid"].split()


@pytest.mark.long
def test_the_responder_never_holds_a_device_up(node1: Node) -> None:
    answering(cluster(), node1)
    node1.run(f"! {HOLDING}")
    assert ping(node1, "node1")["ok"]
    node1.wait_until(f"! {HOLDING}")

    hold_the_device(node1)
    node1.run("rdma link delete rxe_eth0", timeout=60)

    node1.wait_until("rdmactl ping node1")


@pytest.mark.long
def test_the_responder_holds_up_neither_a_bond_nor_a_shutdown(node1: Node) -> None:
    bond = 'bonds = ( { name = "bond0"; mode = "balance-xor"; members = ["eth0", "eth1"]; } );'
    answering(cluster((RAIL % "").replace('netdev = "eth0"', 'bond = "bond0"'), rest=bond), node1)

    hold_the_device(node1)
    node1.run("ip link delete bond0", timeout=60)

    hold_the_device(node1)
    node1.run("systemctl stop rdmad-probe")
    assert node1.run("systemctl show -P Result rdmad-probe").out == "success\n"
    node1.reboot()
    node1.wait_until("rdmactl ping node1")


@pytest.mark.long
def test_addresses_from_etcd_are_probed_and_answered(node1: Node, node2: Node) -> None:
    start_etcd(node1)
    for number, node in enumerate((node1, node2), 11):
        node.run(f"ip link set eth0 up && ip address add 192.0.2.{number}/24 dev eth0")
    bring_up(cluster(RAIL % 'manage = "rdma";' + "," + ADMIN,
                     'rail0 = "auto"; admin = "203.0.113.[1-2]";', ETCD % ""), node1, node2)

    node2.wait_until("rdmactl nodes; systemctl show -P StatusText rdmad-etcd;"
                     " rdmactl nodes | grep -F 192.0.2.11")
    node1.wait_until("rdmactl ping")

    assert ping(node1)["peer_address"] == "192.0.2.12"
    node1.wait_until("rdmactl compare | grep '2 nodes agree.*from etcd'")


@pytest.mark.long
def test_wait_is_a_barrier(node1: Node, node2: Node) -> None:
    bring_up(cluster(), node1)
    early = node1.run("rdmactl wait --peers --timeout 2", check=False)
    assert early.status == 1 and "timed out" in early.err and "node2 on rail0" in early.err
    waiting = node1.start("exec rdmactl wait --peers --role worker --timeout infinity")

    node1.wait_until("ip neighbour show 192.0.2.2 | grep -E 'INCOMPLETE|FAILED'")
    node1.run("rdma link delete rxe_eth0", timeout=60)
    assert waiting.running()
    answering(cluster(), node2)

    assert waiting.wait().status == 0
