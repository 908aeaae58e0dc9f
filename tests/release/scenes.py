"""The situations in a sandbox that the release was recorded in, and that the tests make again."""

import shutil
from pathlib import Path
from typing import Any

from bus.sandbox import Sandbox

from . import LAB

FOUND_MTU, PREVIOUS_MTU, GOOD_MTU, TRIAL_MTU = 2000, 3000, 4000, 5000
CONFIG = "/etc/rdmad/rdmad.conf"


def configure(box: Sandbox, mtu: int) -> None:
    """A main file, a drop-in and a CSV file, which the daemon stores as one."""
    box.configure(f"""version = 1;
networks = ( {{ name = "net"; link = "ip"; subnet = "192.0.2.0/24"; port = {{ netdev = "eth0"; }};
               mtu = {mtu}; gateway = "last"; routes = ["198.51.100.0/24"]; }} );
nodes_file = "nodes.csv";
""")
    (box.etc / "rdmad/nodes.csv").write_text("name,roles,net\nnode[1-2],worker,192.0.2.[1-2]\n")
    (box.etc / "rdmad/conf.d").mkdir(exist_ok=True)
    (box.etc / "rdmad/conf.d/name.conf").write_text('cluster = { name = "old"; };\n')


def restore(box: Sandbox, recorded: Path, *folders: str) -> None:
    for folder in folders:
        shutil.copytree(recorded / folder, box.root / folder, dirs_exist_ok=True)


def restore_lab(box: Sandbox) -> None:
    """The files of the lab's node, with links of the same names. They are for rdmactl alone."""
    restore(box, LAB, "etc", "run", "var")
    for link in ("eth0", "eth1", "eth2", "eth3", "bond0", "bond0.7"):
        box.run("ip", "link", "add", link, "mtu", "1400", "up", "type", "veth")
    shutil.copy(LAB / "snapshot.json", box.root / "run")


def readings(box: Sandbox) -> dict[str, Any]:
    """What rdmactl makes of the files of the lab's node."""
    def ask(*arguments: object) -> Any:
        return box.rdmactl("--json", *arguments, status=None).json

    restore_lab(box)
    (box.root / "run/empty.conf").write_text("version = 1;")
    answers = {"file": ask("check"),
               "steps back": sorted([step["kind"], step["target"], step["to"]]
                                    for step in ask("plan", "/run/empty.conf")["steps"])}
    for name in ("node1", "node2", "store1", "nic1"):
        answers[f"file for {name}"] = ask("check", "--node", name)

    shutil.rmtree(box.etc / "rdmad")
    return answers | {"nodes in force": ask("nodes")}
