"""The life of the Debian packages on a node that has never had the product."""

from pathlib import Path

import pytest

from support.building import debian_packages, version

from . import host
from .node import Node
from .scenario import CONFIG, RAIL, Traffic, apply, cluster, kernel_gids, wait_for_status
from .standin import STATE, Mstconfig
from .wait import together, wait_for

pytestmark = [pytest.mark.long, pytest.mark.bare("node1")]

# It has every kind of drop-in, and both helper units. No etcd has to answer for rdmad-etcd to run.
FILE = cluster(RAIL % "takeover = true; mtu = 4200;", rest="""
    memlock = { limit = "unlimited"; units = ["job.service", "other.service"]; };
    etcd = { endpoints = ["http://192.0.2.2:2379"]; };
""")
FIRMWARE_FILE = "/etc/rdmad/conf.d/firmware.conf"
FIRMWARE = 'firmware = ( { match = { pci = "01:00.0"; }; mstconfig = { NUM_OF_VFS = %d; }; } );'
DROP_INS = ("/etc/security/limits.d/90-rdmad.conf /etc/systemd/system.conf.d/90-rdmad.conf"
            " /etc/systemd/user.conf.d/90-rdmad.conf"
            " /etc/systemd/system/job.service.d/90-rdmad.conf"
            " /etc/systemd/system/other.service.d/90-rdmad.conf"
            " /etc/systemd/network/00-rdmad-eth0.network"
            " /etc/NetworkManager/conf.d/zzz-rdmad-eth0.conf")

# Other people's files, close to rdmad's own.
NEIGHBOURS = {
    "/etc/systemd/system/job.service":
        "[Unit]\nRequires=rdma-online.target\nAfter=rdma-online.target\n[Service]\n"
        "ExecStartPre=grep -qrx 0000:0000:0000:0000:0000:ffff:c000:0201"
        " /sys/class/infiniband/rxe_eth0/ports/1/gids\nExecStart=tail -f /dev/null\n",
    "/etc/systemd/system/multi-user.target.d/job.conf": "[Unit]\nWants=job.service\n",
    "/etc/systemd/system/job.service.d/site.conf": "[Service]\nNice=1\n",
    "/etc/systemd/system/site.service.d/90-rdmad.conf": "[Unit]\nAfter=rdmad.service\n",
    "/etc/security/limits.d/50-site.conf": "tester - nofile 4096\n",
}
SITE_FILE = "/etc/rdmad/conf.d/site.conf"
SITE_CONTROL = ("Package: site\nVersion: 1\nArchitecture: all\n"
                "Maintainer: site <site@example.org>\nDescription: a part of the configuration\n")
# These keep the user rdmad-etcd.
ACCOUNTS = {f"/etc/{name}{backup}" for name in ("passwd", "group", "shadow", "gshadow")
            for backup in ("", "-")}


def pack(tree: Path) -> bytes:
    host.run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z1", "--build", tree)
    return tree.with_name(f"{tree.name}.deb").read_bytes()


@pytest.fixture(scope="session")
def debs(tmp_path_factory: pytest.TempPathFactory) -> dict[str, bytes]:
    """By their paths on the node: ours, ours again with a later version, and a site's own."""
    folder = tmp_path_factory.mktemp("debs")
    first = version()
    files = {}
    for name, path in debian_packages().items():
        files[f"/root/first/{name}.deb"] = path.read_bytes()
        host.run("dpkg-deb", "--raw-extract", path, folder / name)
        control = folder / name / "DEBIAN/control"
        control.write_text(control.read_text().replace(f"Version: {first}", f"Version: {first}+1")
                           .replace(f"(= {first})", f"(= {first}+1)"))
        files[f"/root/later/{name}.deb"] = pack(folder / name)

    site = folder / "site"
    host.run("mkdir", "-p", site / "DEBIAN", site / "etc/rdmad/conf.d", umask=0o022)
    (site / "DEBIAN/control").write_text(SITE_CONTROL)
    (site / SITE_FILE[1:]).write_text('cluster = { name = "site"; };\n')
    return files | {"/root/first/site.deb": pack(site)}


def files(node: Node) -> set[str]:
    """All of /etc with its checksums, and whatever bears our name elsewhere."""
    listing = node.run("find /etc -type f -exec md5sum {} + -o -print;"
                       " find /run /usr /var -xdev -path /usr/lib/modules -prune -o"
                       r" -regex '.*\(rdmad\|rdmactl\|rdma-online\).*' -print")
    return {line for line in listing.out.splitlines() if line.split()[-1] not in ACCOUNTS}


def processes(node: Node) -> dict[str, str]:
    """The pid of each of our programs that runs for long, by the file that it runs from."""
    listing = node.run("for pid in $(pgrep -P 1 -x 'rdmad|rdmad-etcd|rdmad-probe'); do"
                       " echo $pid $(readlink /proc/$pid/exe); done").out
    return {line.partition(" ")[2]: line.split()[0] for line in listing.splitlines()}


def wait_for_processes(node: Node) -> dict[str, str]:
    wanted = {f"/usr/libexec/rdmad/{name}" for name in ("rdmad", "rdmad-etcd", "rdmad-probe")}
    return wait_for(lambda: found if set(found := processes(node)) == wanted else None,
                    "the daemon and its helpers to run from the installed files")


def rail(node: Node) -> object:
    """What would differ had the link, the device, the connection or the job been interrupted."""
    return kernel_gids(node, "rxe_eth0"), node.run(
        "cat /sys/class/net/eth0/mtu /sys/class/net/eth0/carrier_changes; rdma -d link;"
        " rdma resource show qp | grep 'type RC' | grep -o 'lqpn [0-9]*';"
        " pgrep -fx '.*tail -f /dev/null'").out


def begin_firmware_write(node: Node, mstconfig: Mstconfig, count: int) -> None:
    """The stand-in reads its delay from a pipe, so it goes on until end_firmware_write()."""
    earlier = len(mstconfig.sets())
    node.run(f"rm {STATE}/delay && mkfifo {STATE}/delay")
    node.start(f"cat >{FIRMWARE_FILE} && rdmactl apply", stdin=FIRMWARE % count)
    wait_for(lambda: len(mstconfig.sets()) > earlier, "the write to begin")


def end_firmware_write(node: Node, mstconfig: Mstconfig) -> None:
    assert mstconfig.sets()[-1].status is None
    node.run(f"echo 0 >{STATE}/delay", timeout=30)
    wait_for(lambda: mstconfig.sets()[-1].status == 0, "the write to end")


def install(node: Node) -> None:
    """With the file there beforehand, and a dead rail that the installation must not wait for."""
    node.pull_cable("eth0")
    node.write(CONFIG, FILE)
    node.run("dpkg --install --force-confold /root/first/*.deb", timeout=300)

    assert node.run("systemctl is-active rdmad").out == "active\n"
    node.run("systemctl show -P InactiveExitTimestampMonotonic rdmad-wait-online | grep -x 0")
    node.wait_until(f"ls {DROP_INS}")
    node.run("getent passwd rdmad-etcd && ldconfig -p | grep -F x86_64-linux-gnu/librdmad.so.1")
    node.plug_cable("eth0")


def reboot(node: Node) -> None:
    node.reboot()

    node.run("systemctl is-active rdma-online.target && systemctl is-active job")
    assert "unlimited" in node.run("grep locked /proc/$(systemctl show -P MainPID job)/limits").out


def upgrade(node: Node, mstconfig: Mstconfig) -> None:
    def drop_ins() -> str:
        return node.run(f"stat -c '%n %i %y' {DROP_INS}").out

    begin_firmware_write(node, mstconfig, 5)
    old_processes, old_drop_ins = wait_for_processes(node), drop_ins()
    node.run("dpkg --install /root/later/*.deb", timeout=300)
    end_firmware_write(node, mstconfig)

    assert node.run("dpkg-query -Wf '${Version}' rdmad").out == f"{version()}+1"
    assert not set(wait_for_processes(node).values()) & set(old_processes.values())
    wait_for_status(node, "reboot needed")
    assert drop_ins() == old_drop_ins and node.read(CONFIG) == FILE
    assert len(mstconfig.sets()) == 1


def remove(node: Node, mstconfig: Mstconfig) -> None:
    begin_firmware_write(node, mstconfig, 6)
    removal = node.start("dpkg --remove rdmad")
    wait_for(lambda: "Waiting for mstconfig" in removal.output() or not removal.running(),
             "dpkg to reach the write", timeout=120)
    assert removal.running(), removal.output()
    end_firmware_write(node, mstconfig)
    removal.wait()

    node.wait_until("! pgrep ^rdmad")
    assert node.run("systemctl list-units --no-legend 'rdmad*' 'rdma-online*'").out == ""
    node.run(f"ls {DROP_INS} {FIRMWARE_FILE} /var/lib/rdmad/*")
    assert node.read(CONFIG) == FILE


def purge(node: Node) -> None:
    node.run("dpkg --purge rdmad librdmad1 librdmad-dev", timeout=300)

    assert node.run("find /etc/rdmad ! -type d").out == f"{SITE_FILE}\n"
    node.run("dpkg --purge site")


def test_install_reboot_upgrade_and_purge(debs: dict[str, bytes], node1: Node, node2: Node) -> None:
    node1.run("! ls -d /usr/bin/rdmactl && ! getent passwd rdmad-etcd")
    for path, content in (NEIGHBOURS | debs).items():
        node1.write(path, content)
    mstconfig = Mstconfig(node1)
    pristine = files(node1)

    together(lambda: install(node1), lambda: apply(node2, cluster(RAIL % "mtu = 4200;")))
    reboot(node1)

    traffic = Traffic(node1, node2, "192.0.2.2")
    undisturbed = rail(node1)
    upgrade(node1, mstconfig)
    traffic.assert_flowing()
    assert rail(node1) == undisturbed

    remove(node1, mstconfig)
    purge(node1)
    traffic.assert_flowing()
    assert rail(node1) == undisturbed
    purged = files(node1)
    assert purged - pristine == set()
    # deb-systemd-helper drops every empty folder of links, whichever package it purges.
    assert {path for path in pristine - purged if not path.endswith(".wants")} == set()
