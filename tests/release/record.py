"""Fills the folder of a release, by running it in the lab and in sandboxes.

    git worktree add ../release COMMIT && make -C ../release sanitized
    BUILD=$(realpath ../release/build) PYTHONPATH=tests python3 -m release.record
"""

import base64
import contextlib
import io
import json
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bus.sandbox import Sandbox
from lab import cluster, host, image, kernel, product, released, rootfs, topology
from lab.labnic import Driver
from lab.node import Node
from lab.scenario import CONFIG
from lab.standin import Mstconfig
from lab.wait import together
from support import BUILD

from . import HERE, LAB, RECORDED, interface, scenes

SOURCES = BUILD.parent.parent

FILE = """version = 1;
cluster = { name = "first"; probe = true; };
bonds = ( { name = "bond0"; mode = "balance-xor"; members = ["eth1", "0000:04:00.0"];
            miimon = 200; xmit_hash_policy = "layer2+3"; } );
networks = (
  { name = "rail0"; subnet = "192.0.2.0/24"; port = { netdev = "eth0"; }; soft = "rxe"; mtu = 4200;
    roce = "v2"; dscp = 26; gateway = "last"; routes = ["198.51.100.0/24"]; takeover = true; },
  { name = "admin"; link = "ip"; subnet = "203.0.113.0/24"; manage = false; },
  { name = "ib"; link = "infiniband"; port = { pci = "41:00.0"; number = 1; }; manage = "rdma"; },
  { name = "store"; link = "ip"; subnet = "2001:db8::/64"; port = { bond = "bond0"; }; vlan = 7;
    required = false; } );
nodes = (
  { name = "node[1-2]"; roles = ["worker"]; labels = { rack = "a"; };
    addresses = { rail0 = "192.0.2.[1-2]"; admin = "auto"; ib = "none"; \
store = "2001:db8::1+1"; }; },
  { name = "gone"; retired = true; },
  { name = "store1"; id = 10; roles = ["replica", "meta-server", "manager"];
    addresses = { rail0 = "192.0.2.10"; admin = "203.0.113.10"; ib = "none"; };
    gids = { ib = "fe80::2:c903:a1:b2c3"; }; } );
nodes_file = "nodes.csv";
memlock = { limit = "unlimited"; units = ["slurmd"]; };
hugepages = ( { size = "2M"; count = 4; numa = "each"; } );
sysctl = ["vm.max_map_count=262144"];
modules = ["ib_umad"];
etcd = { endpoints = ["http://203.0.113.1:2379"]; lease = 60; };
overrides = (
  { match = { name = "store1"; }; bonds = (); profiles = ["spdk"]; etcd = { watch = ["worker"]; };
    sriov = ( { port = { mac = "00:00:5e:00:53:10"; }; vfs = 2; } );
    networks = { rail0 = { prefix = 28; gateway = "first"; pfc = [3]; priority = 3; };
                 ib = { port = { guid = "0x0002c90300a1b2c3"; }; pkey = "0x8001"; }; }; } );
"""
NODES = "name,host,roles,rail0\nnic1,store1,nic,192.0.2.11\n"
FIRMWARE = """firmware = (
  { match = { pci = "01:00.0"; }; mstconfig = { NUM_OF_VFS = 5; }; },
  { match = { network = "ib"; }; devlink = { flow_steering_mode = "smfs"; \
msix_vec_per_pf_max = 64; }; } );
"""


def keep(archive: bytes, folder: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if member.isfile():
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(tar.extractfile(member).read())


def prepare(node: Node, number: int) -> None:
    Mstconfig(node)
    Driver(node, cards=1, infiniband=True)[0].set("lid", 10 + number)
    node.write("/etc/rdmad/nodes.csv", NODES)
    node.write(CONFIG, FILE)
    node.run(f"ip link set eth2 up && ip address add 203.0.113.{number}/24 dev eth2"
             " && rdmactl apply")
    node.write("/etc/rdmad/conf.d/firmware.conf", FIRMWARE)
    node.run("rdmactl apply && rdmactl wait")


def record_node(node1: Node, node2: Node) -> None:
    node1.start("exec etcd --data-dir /run/etcd --listen-client-urls http://0.0.0.0:2379"
                " --advertise-client-urls http://203.0.113.1:2379 --logger zap --log-level error")
    together(lambda: prepare(node1, 1), lambda: prepare(node2, 2))
    node1.wait_until("rdmactl nodes --format '{name} {state}' | grep -x 'node2 up'", 120)
    node1.wait_until("rdmactl ping node2 --network rail0")

    released.install_client(node1)
    packed = node1.run("cd / && client >/tmp/client && { find etc -path '*rdmad*' -type f"
                       " ! -path '*standin*'; find run/rdmad var/lib/rdmad -type f; }"
                       " | tar -cT - | base64").out
    keep(base64.b64decode(packed), LAB)
    (LAB / "client.txt").write_text(node1.read("/tmp/client"))
    (LAB / "snapshot.json").write_text(node1.run("rdmactl snapshot --register 1M").out)
    attached = node2.json("systemctl stop rdmad-etcd && busctl --json=short call org.rdmad1"
                          " /org/rdmad1 org.rdmad1.Etcd Attach")
    (LAB / "etcd-record-of-node2").write_text(attached["data"][2])


def record_lab() -> None:
    debs = released.packages()
    # The lab starts its nodes with some product. They are put back to before it.
    archive = product.pack()
    with cluster.occupy(image.get(kernel.chosen(), rootfs.TEST_PACKAGES)) as lab:
        lab.install(topology.PAIR, archive)
        lab.restore(topology.PAIR, bare=topology.PAIR)
        nodes = [lab.nodes[name] for name in topology.PAIR]
        together(*(lambda node=node: released.install(node, debs) for node in nodes))
        record_node(*nodes)


@contextlib.contextmanager
def sandbox() -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.closing(Sandbox(Path(folder), SOURCES / "units/org.rdmad1.conf")) as box:
            yield box


def record_daemon(box: Sandbox) -> None:
    def save(name: str) -> None:
        for folder in ("etc/rdmad", "run/rdmad", "var/lib/rdmad"):
            shutil.copytree(box.root / folder, RECORDED / name / folder,
                            ignore=shutil.ignore_patterns("events", "host.json"))

    box.add_link("eth0")
    box.run("ip", "link", "set", "eth0", "mtu", scenes.FOUND_MTU)
    box.start()
    for mtu in (scenes.PREVIOUS_MTU, scenes.GOOD_MTU):
        scenes.configure(box, mtu)
        box.rdmactl("apply")
    save("committed")

    scenes.configure(box, scenes.TRIAL_MTU)
    box.rdmactl("apply", "--confirm", 600)
    save("on-trial")


def record_messages() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ipc").symlink_to(SOURCES / "rdmad/probe")  # where the release has wire.h
        host.run("cc", "-D_GNU_SOURCE", "-Irdmad", f"-I{folder}", "-o", f"{folder}/messages",
                 HERE / "messages.c", "rdmad/probe/wire.c", cwd=SOURCES)
        (RECORDED / "probe-messages.txt").write_text(host.run(f"{folder}/messages", "write"))


def main() -> None:
    if host.run("git", "-C", SOURCES, "rev-parse", "HEAD").strip() != released.COMMIT:
        sys.exit(__doc__)

    RECORDED.mkdir(exist_ok=True)
    shutil.copy(SOURCES / "rdmad/client/rdmad.h", RECORDED)
    record_messages()
    if not LAB.exists():
        record_lab()
    if not (RECORDED / "committed").exists():
        with sandbox() as box:
            record_daemon(box)
    with sandbox() as box:
        (RECORDED / "readings.json").write_text(json.dumps(scenes.readings(box), indent=1) + "\n")
    for name, survey in interface.SURVEYS.items():
        with sandbox() as box:
            (RECORDED / f"interface-{name}.txt").write_text("\n".join(sorted(survey(box))) + "\n")


if __name__ == "__main__":
    main()
