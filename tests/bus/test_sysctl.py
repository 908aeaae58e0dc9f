"""Sysctls, against the kernel: those of the sandbox's own network namespace."""

import pytest

from lab.wait import wait_for

from .sandbox import Sandbox

NET = "/proc/sys/net"
EVERYTHING = f"cd {NET} && grep -rs '' ipv?/conf ipv?/neigh ipv4/ip_forward | sort"


@pytest.fixture
def node(box: Sandbox) -> Sandbox:
    box.allow_network_sysctls()
    box.add_link("eth0")
    box.add_link("eth0.7")
    box.start("version = 1;")
    return box


def path(name: str) -> str:
    return "/proc/sys/" + name.replace(".", "/").replace("eth0/7", "eth0.7")


def read(box: Sandbox, name: str) -> str:
    return " ".join(box.run("cat", path(name)).out.split())


def write(box: Sandbox, *assignments: str) -> None:
    for name, value in (each.split("=") for each in assignments):
        box.run("sh", "-c", f"echo '{value}' >{path(name)}")


def configure(box: Sandbox, *assignments: str) -> None:
    listed = ", ".join(f'"{each}"' for each in assignments)
    box.configure(f"version = 1; sysctl = [{listed}];")


def apply(box: Sandbox, *assignments: str) -> dict:
    configure(box, *assignments)
    return box.rdmactl("apply", "--json").json


SPELLINGS = [
    "net.core.somaxconn=0x400",
    "net.ipv4.tcp_syn_retries=010",
    "net.ipv4.tcp_adv_win_scale=-0x2",
    "net.ipv4.tcp_rmem=0x2000",
    "net.ipv4.tcp_wmem=8192   020000 0X100000",
    "net.ipv4.ip_default_ttl=65 66",
    "net.ipv4.ip_local_reserved_ports=9002,8080,9000-9001,9001,0x10-16,",
    "net.ipv6.icmp.ratemask=3,1,2",
]
REWRITTEN = [
    "net.ipv4.neigh.eth0.retrans_time_ms=1001",
    "net.ipv4.icmp_ratelimit=1",
    "net.ipv4.tcp_fastopen_key=A-B-C-D",
]


@pytest.mark.parametrize("assignment", SPELLINGS + REWRITTEN)
def test_a_value_sticks_however_the_kernel_prints_it(node: Sandbox, assignment: str) -> None:
    name = assignment.split("=")[0]
    found = read(node, name)
    write(node, assignment)
    wanted = read(node, name)
    write(node, f"{name}={found}")

    assert apply(node, assignment)["state"] == "ready"
    assert read(node, name) == wanted != found
    only_for_root = name.endswith("_key")
    assert node.rdmactl("plan", "--json", nobody=not only_for_root).json["steps"] == []

    node.stop()
    node.start()
    assert not apply(node, assignment)["changed"]

    write(node, f"{name}={found}")
    assert apply(node, assignment)["state"] == "ready" and read(node, name) == wanted

    apply(node)
    assert read(node, name) == found


def test_a_value_that_is_there_in_another_spelling_takes_no_step(node: Sandbox) -> None:
    write(node, *SPELLINGS)

    assert not apply(node, *SPELLINGS)["changed"]


def test_the_rest_of_a_vector_is_left_to_others(node: Sandbox) -> None:
    apply(node, "net.ipv4.tcp_rmem=8192")
    write(node, "net.ipv4.tcp_rmem=4096 50000 60000")

    apply(node, "net.ipv4.tcp_rmem=8192")

    assert read(node, "net.ipv4.tcp_rmem") == "8192 50000 60000"


@pytest.mark.parametrize("value", ["+5", "08", "5x", "-5"])
def test_what_the_kernel_cannot_read_is_not_taken_for_a_number(node: Sandbox, value: str) -> None:
    write(node, f"net.ipv4.ip_default_ttl={8 if value == '08' else 5}")
    configure(node, f"net.ipv4.ip_default_ttl={value}")

    assert "Invalid argument" in node.rdmactl("apply", status=1).err


@pytest.mark.parametrize("assignment, theirs", [
    ("net.ipv4.ip_forward=1",
     ["net.ipv4.conf.eth0.7.forwarding=1", "net.ipv4.conf.all.accept_redirects=0"]),
    ("net.ipv4.conf.all.forwarding=1", ["net.ipv4.conf.default.forwarding=1"]),
    ("net.ipv6.conf.all.forwarding=1", ["net.ipv6.conf.eth0.forwarding=1"]),
    ("net.ipv6.conf.all.ignore_routes_with_linkdown=1",
     ["net.ipv6.conf.eth0.ignore_routes_with_linkdown=1"]),
    ("net.ipv4.neigh.eth0.unres_qlen=7", ["net.ipv4.neigh.eth0.unres_qlen_bytes=100001"]),
])
def test_what_a_write_changes_in_passing_is_put_back(node: Sandbox, assignment: str,
                                                     theirs: list[str]) -> None:
    write(node, "net.ipv4.ip_forward=0", *theirs)
    before = node.run("sh", "-c", EVERYTHING).out

    assert apply(node, assignment)["state"] == "ready"
    status = node.rdmactl("status", "--json", nobody=True).json
    assert [item["target"] for item in status["settings"]] == [assignment.split("=")[0]]
    node.stop()
    node.start()
    assert not apply(node, assignment)["changed"]

    apply(node)
    assert node.run("sh", "-c", EVERYTHING).out == before


def test_a_link_that_came_later_does_not_keep_what_it_inherited(node: Sandbox) -> None:
    write(node, "net.ipv4.ip_forward=0")
    apply(node, "net.ipv4.ip_forward=1")
    node.add_link("late")
    apply(node, "net.ipv4.conf.all.forwarding=1")

    apply(node)

    assert read(node, "net.ipv4.ip_forward") == read(node, "net.ipv4.conf.late.forwarding") == "0"


def test_two_names_of_one_sysctl_cannot_have_two_values(node: Sandbox) -> None:
    configure(node, "net.ipv4.ip_forward=0", "net.ipv4.conf.all.forwarding=1")
    assert "undo each other" in node.rdmactl("apply", status=1).err

    apply(node, "net.ipv4.ip_forward=0x1", "net.ipv4.conf.all.forwarding=1")
    assert read(node, "net.ipv4.ip_forward") == "1"


def test_one_that_cannot_be_put_back_blocks_no_other_and_no_later_apply(node: Sandbox) -> None:
    stuck, other = "net.ipv4.ip_default_ttl", "net.ipv4.tcp_syn_retries"
    found = read(node, stuck), read(node, other)
    apply(node, f"{stuck}=70", f"{other}=2")
    node.run("mount", "-o", "bind,ro", path(stuck), path(stuck))

    outcome = apply(node)
    assert outcome["state"] == "degraded" and stuck in outcome["reason"]
    assert (read(node, stuck), read(node, other)) == ("70", found[1])

    apply(node, f"{other}=3")
    configure(node, f"{other}=4")
    node.rdmactl("apply", "--confirm", "600")
    node.rdmactl("rollback")
    assert read(node, other) == "3"

    node.run("umount", path(stuck))
    apply(node)
    wait_for(lambda: (read(node, stuck), read(node, other)) == found, "both to be put back", 30)
