"""Two nodes that have only the product and its example file."""

import contextlib
import sys
from collections.abc import Iterator

from . import cluster, host, image, kernel, product, rootfs, terminal
from .errors import LabError
from .node import Node
from .wait import together

_CONFIGURATION = host.CHECKOUT / "etc/examples/lab.conf"
_NODES_CALL = "busctl call org.rdmad1 /org/rdmad1 org.rdmad1.Nodes"
_SERVER = "192.0.2.2"


def show() -> None:
    with _online() as (node1, node2):
        _type(node1, "rdmactl status")
        _type(node1, f"{_NODES_CALL} ListNodes 'a{{sv}}' 0", user="tester")
        _type(node1, f"{_NODES_CALL} GetNode s node2", user="tester")

        _serve(node2, f"rping -s -a {_SERVER} -p 7174 -C 3", port=7174)
        _type(node1, f"rping -c -a {_SERVER} -p 7174 -C 3 -v")
        _serve(node2, _pingpong(node2), port=18515)
        _type(node1, f"{_pingpong(node1)} {_SERVER}")
    print()
    host.say("the nodes are stopped; `make lab` leaves them up and opens a shell")


def _pingpong(node: Node) -> str:
    """Plain verbs, with the device and the GID index that rdmad has found."""
    rail = node.json("rdmactl status --json")["networks"][0]
    return f"ibv_rc_pingpong -d {rail['device']} -g {rail['gid_index']} -p 18515 -n 200 -e"


def shell() -> None:
    with _online("systemd.wants=lab-shell.service") as nodes:
        for node in nodes:
            node.wait_until("pgrep -t ttyS1 -x bash")
        host.say("this is node1; `exit` or Ctrl-] stops both nodes. For node2, in a new terminal:")
        host.say(f"  PYTHONPATH={host.LAB.parent} {sys.executable} -m lab attach node2")
        terminal.attach("node1")


@contextlib.contextmanager
def _online(*kernel_arguments: str) -> Iterator[tuple[Node, Node]]:
    image.require_tools()
    built, archive = together(lambda: image.get(kernel.chosen(), rootfs.DEMO_PACKAGES),
                              lambda: product.pack(configuration=_CONFIGURATION))
    with cluster.occupy(built) as lab:
        node1, node2 = lab.nodes["node1"], lab.nodes["node2"]
        with host.step("booting node1 and node2"):
            lab.boot(archive, kernel_arguments)
        try:
            with host.step("waiting for rdma-online.target"):
                for job in [node.start("systemctl start rdma-online.target")
                            for node in (node1, node2)]:
                    job.wait(timeout=240)
            yield node1, node2
        except LabError:
            for title, text in (node1.report() | node2.report()).items():
                print(f"--- {title}\n{text}", file=sys.stderr)
            raise


def _prompt(node: Node, command: str, user: str = "root") -> None:
    line = f"{user}@{node}{'#' if user == 'root' else '$'} {command}"
    print(f"\n\033[1m{line}\033[0m" if sys.stdout.isatty() else f"\n{line}", flush=True)


def _type(node: Node, command: str, user: str = "root") -> None:
    _prompt(node, command, user)
    print(node.run(f"{command} 2>&1", user=user).out, end="", flush=True)


def _serve(node: Node, command: str, port: int) -> None:
    _prompt(node, f"{command} &")
    node.start(command)
    node.wait_until(f"{{ rdma resource show cm_id; ss -ltn; }} | grep 'LISTEN.*:{port}'")
