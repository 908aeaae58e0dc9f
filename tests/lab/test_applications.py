"""Programs move data with only what rdmad supplies, between nodes whose GID indexes differ."""

import re

import pytest

from support.synthetic import gid_of

from .agent import Job
from .labnic import Driver
from .node import Node
from .scenario import RAIL, apply, bring_up, cluster, kernel_gids, wait_ready
from .wait import wait_for


def gid_index(node: Node, address: str) -> int:
    device = node.run("ls /sys/class/infiniband").out.strip()
    return wait_for(lambda: [index for index, gid in kernel_gids(node, device).items()
                             if gid == gid_of(address)], f"a GID for {address}")[0]


@pytest.fixture
def indexes(node1: Node, node2: Node) -> tuple[int, int]:
    """On node2, an address that leads nowhere has the slot that every framework would guess."""
    node2.run("ip address add 198.51.100.2/24 dev eth0")
    bring_up(cluster(RAIL % "mtu = 4200; dscp = 26;"), node1, node2)
    found = gid_index(node1, "192.0.2.1"), gid_index(node2, "192.0.2.2")
    assert found[0] == gid_index(node2, "198.51.100.2") != found[1]
    return found


def serve(node: Node, command: str, port: int) -> Job:
    job = node.start(f"exec {command}")
    node.wait_until(f"ss -Hltn sport = {port} | grep .")
    return job


def packets_received(node: Node) -> int:
    return int(node.run("cat /sys/class/infiniband/*/ports/1/hw_counters/rcvd_pkts").out)


def test_perftest_and_ucx(node1: Node, node2: Node, indexes: tuple[int, int]) -> None:
    command = "ib_write_bw $(rdmactl env --for perftest) -n 20 -s 8192 -F"
    server = serve(node1, command, 18515)
    out = node2.run(f"{command} 192.0.2.1").out
    server.wait()
    assert re.search(rf"GID index +: {indexes[1]}\n", out) and re.search(r"Mtu +: 4096", out)
    assert re.search(r"^ *8192 +20 ", out, re.MULTILINE), out

    before = packets_received(node1)
    # Debian 13's is built with MPI, and would look for its peer there.
    command = "rdmactl exec -- ucx_perftest" + " -P 0" * (node1.kernel == "backports")
    server = serve(node1, command, 13337)
    out = node2.run(f"{command} 192.0.2.1 -t tag_bw -n 20 -w 2 -s 8192").out
    server.wait()
    assert re.search(r"Final: +20 ", out), out
    assert packets_received(node1) - before >= 20 * 8192 // 4096


def test_the_example_follows_a_moving_index(node1: Node, node2: Node,
                                            indexes: tuple[int, int]) -> None:
    follower = node2.start("exec rc-hello --follow node1", user="tester")
    out = node1.run("rc-hello node2", user="tester").out
    assert f"GID index {indexes[0]}, MTU 4096: hello from node2, GID index {indexes[1]}" in out

    listener = node2.start("exec busctl monitor --match type=signal,member=Changed")
    wait_for(lambda: "Monitoring" in listener.output(), "busctl to listen")
    node2.wait_until("! rdma resource show qp | grep 'type RC'")
    node2.run("systemctl kill -s STOP rdmad && ip address del 192.0.2.2/24 dev eth0")
    node2.wait_until(f"grep -x '[0:]*' /sys/class/infiniband/*/ports/1/gids/{indexes[1]}")
    node2.run("ip address add 203.0.113.2/24 dev eth0 && systemctl kill -s CONT rdmad")
    moved = gid_index(node2, "192.0.2.2")
    assert moved != indexes[1]

    assert f"hello from node2, GID index {moved}" in node1.run("rc-hello node2").out
    wait_for(lambda: "Member=Changed" in listener.output(), "the signal")
    assert f"GID index {moved}, to {gid_of('192.0.2.1')}" in node2.run(
        "bus-resolve node1", user="tester").out
    assert follower.running()
    assert "another network namespace" in node2.run("unshare -n rc-hello node1", check=False).err


def test_bare_addresses_with_no_configuration(node1: Node, node2: Node) -> None:
    for number, node in enumerate((node1, node2), 1):
        node.run("ip link set eth0 mtu 4200 up && rdma link add rxe0 type rxe netdev eth0"
                 " && ip link add link eth0 name eth0.7 mtu 1500 up type vlan id 7"
                 f" && ip address add 2001:db8::{number}/64 dev eth0.7 nodad")
    node1.wait_until("bus-resolve 2001:db8::2")
    node2.wait_until("bus-resolve 2001:db8::1")

    peer = node2.start("exec rc-hello 2001:db8::1")
    out = node1.run("rc-hello 2001:db8::2").out
    peer.wait()
    assert f"GID index {gid_index(node1, '2001:db8::1')}, MTU 1024: hello from node2" in out


def test_systemd_reads_the_environment_back(node1: Node) -> None:
    bring_up(cluster(), node1)
    text = "a'b\"c $HOME `d` \\ %n"
    node1.run('MC_IB_PORT="$(cat)" rdmactl env --format systemd >/run/app.env', stdin=text)
    assert node1.run("systemd-run -qP -p EnvironmentFile=/run/app.env"
                     " printenv MC_IB_PORT NCCL_IB_HCA").out == f"{text}\n=rxe_eth0:1\n"


def test_device_positions_are_those_of_libibverbs(node1: Node) -> None:
    node1.run("for n in 3 1 2; do rdma link add rxe$n type rxe netdev eth$n; done;"
              " ip link set eth1 up")
    apply(node1, f"""version = 1; networks = ( {RAIL % ""} );
        nodes = ( {{ name = "node1"; roles = ["manager"];
                     addresses = {{ rail0 = "192.0.2.1"; }}; }} );""")
    wait_ready(node1)

    listed = re.findall(r"^ +(\S+)\s+[0-9a-f]{16}$", node1.run("ibv_devices").out, re.MULTILINE)
    devices = node1.json("rdmactl export lite --json")["devices"]
    assert len(listed) == 4
    assert {each["device"]: each["verbs_position"] for each in devices} == {
        name: position for position, name in enumerate(listed)}
    assert node1.json("rdmactl export erpc --json")["phy_port"] == 1


@pytest.mark.long
def test_pairs_of_v1_and_v2(driver: Driver, node1: Node) -> None:
    rail = '{ name = "rail0"; subnet = "192.0.2.0/24"; port = { netdev = "lab2"; }; roce = "%s"; }'
    for version in ("v1", "v2"):
        bring_up(cluster(rail % version), node1)
        path, = node1.json("rdmactl resolve node2 --json")["paths"]
        port = f"/sys/class/infiniband/{driver[2].rdma_device()}/ports/1"
        assert node1.read(f"{port}/gids/{path['gid_index']}").strip() == gid_of("192.0.2.1")
        assert version in node1.read(f"{port}/gid_attrs/types/{path['gid_index']}")
        assert path["numa_node"] == 1
        node1.wait_until(f"bus-resolve node2 | grep 'GID index {path['gid_index']},'")
