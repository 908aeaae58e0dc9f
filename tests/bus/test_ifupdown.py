"""Links that ifupdown configures."""

import pytest

from lab.wait import wait_for

from .files import cluster
from .sandbox import Sandbox

STANZA = "iface eth0 inet dhcp\n"


def install(box: Sandbox, files: dict[str, str]) -> None:
    """The name "ifstate" stands for its state, and the others are below /etc/network."""
    (box.root / "run/network").mkdir()
    for name, text in files.items():
        file = box.root / "run/network/ifstate" if name == "ifstate" else box.etc / "network" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def addresses(box: Sandbox) -> list[str]:
    found = box.run("ip", "-j", "address", "show", "eth0").json[0]
    return [each["local"] for each in found["addr_info"] if each["family"] == "inet"]


OWNED = {
    "auto": {"interfaces": f"auto lo eth0\n{STANZA}"},
    "hotplug": {"interfaces": f"{STANZA}\tallow-hotplug\teth0\r\n"},
    "auto-within": {"interfaces": f"{STANZA}  auto\n"},
    "continued": {"interfaces": f"# a comment does not go on \\\nauto lo \\\n  eth0\n{STANZA}"},
    "by-hand": {"interfaces": STANZA, "ifstate": "lo=lo\neth0=eth0\n"},
    "stanza-deleted": {"ifstate": "eth0=home\n"},
    "source": {"interfaces": "auto eth0\nsource /etc/network/d/*.cfg\n", "d/a.cfg": STANZA},
    "source-directory": {"interfaces": "source-directory d\n", "d/a": "source ../more\n",
                         "more": f"source interfaces\nauto eth0\n{STANZA}"},
    "alias": {"interfaces": "auto eth0:1\niface eth0:1 inet static\n address 203.0.113.9/24\n"},
    "bond": {"interfaces": "auto bond0\niface bond0 inet dhcp\n bond-slaves eth1 eth0\n"},
    "bridge": {"interfaces": "auto br0\niface br0 inet dhcp\n bridge_ports eth0\n"},
    "parent-of-vlan": {"interfaces": f"auto eth0.7\niface eth0.7 inet dhcp\n{STANZA}"},
    "pattern": {"interfaces": "auto /eth?=any\niface any inet dhcp\n"},
    "mapping": {"interfaces": "auto eth0\nmapping eth*\n script /bin/true\n"},
}
NOT_OWNED = {
    "comment": {"interfaces": f"  # auto eth0\n{STANZA}"},
    "no-stanza": {"interfaces": "auto eth0\n"},
    "other-link": {"interfaces": "auto eth00\niface eth00 inet dhcp\n up echo eth0\n",
                   "ifstate": "eth00=eth0\n"},
    "backup-file": {"interfaces": "source-directory d\n", "d/a.bak": f"auto eth0\n{STANZA}"},
    "unused-bond": {"interfaces": "iface bond0 inet dhcp\n bond-slaves eth0\n"},
    "only-a-vlan": {"interfaces": "auto eth0.7\niface eth0.7 inet dhcp\n"},
    "broken": {"interfaces": "iface\nauto\nsource\nsource .\nauto / = //\nsource ./interfaces \\"},
}


@pytest.mark.parametrize("case", [*OWNED, *NOT_OWNED])
def test_a_link_is_refused_if_ifupdown_would_configure_it(box: Sandbox, case: str) -> None:
    box.add_link("eth0")
    install(box, (OWNED | NOT_OWNED)[case])
    box.configure(cluster())

    result = box.rdmactl("plan", status=int(case in OWNED), nobody=True)

    assert ("ifupdown manages eth0" in result.out) == (case in OWNED)


def test_the_refusal_names_the_ways_out(box: Sandbox) -> None:
    box.add_link("eth0")
    install(box, OWNED["source"])
    box.start("version = 1;")

    for keys in ("", "takeover = true;"):
        box.configure(cluster(keys))
        message = box.rdmactl("apply", "--force", status=1).err
        assert all(part in message for part in (
            "ifdown", "/etc/network/d/a.cfg", 'manage = "rdma"'))
    assert addresses(box) == []

    box.configure(cluster('manage = "rdma";'))
    box.rdmactl("apply")

    (box.etc / "network/d/a.cfg").unlink()
    box.configure(cluster())
    box.rdmactl("apply")
    assert addresses(box) == ["192.0.2.1"]


def test_a_boot_leaves_the_link_to_ifupdown_too(box: Sandbox) -> None:
    box.add_link("eth0")
    install(box, OWNED["auto"])

    box.start(cluster())

    wait_for(lambda: "ifupdown manages eth0" in box.rdmactl("status", status=1).out,
             "the reason", 30)
    assert addresses(box) == []


def test_a_file_that_the_first_release_had_in_force_is_still_brought_up(box: Sandbox) -> None:
    text = ('version = 1; networks = ( { name = "net"; link = "ip"; subnet = "192.0.2.0/24";\n'
            '  address = "192.0.2.1"; port = { netdev = "eth0"; }; } );')
    box.add_link("eth0")
    install(box, OWNED["auto"])
    (box.root / "var/lib/rdmad/last-good").write_text(
        "rdmad-sources 1\nforced 0\nconfig 21\n/etc/rdmad/rdmad.conf\n"
        f"text 138\n{text}\ndigest 4355929791640329484\n")

    for _ in range(2):
        box.start(text)
        box.rdmactl("wait", "--timeout", 30)
        assert addresses(box) == ["192.0.2.1"]
        assert "ifupdown manages eth0" in box.rdmactl("apply", status=1).err

        box.forget_this_boot()
        box.run("ip", "address", "flush", "eth0")
