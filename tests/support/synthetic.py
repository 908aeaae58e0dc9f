"""Made-up snapshots of hardware that the lab lacks. A key that is left out reads as unknown."""

from __future__ import annotations

import ipaddress
import json
from pathlib import Path
from typing import Any

Object = dict[str, Any]
UNLIMITED = 2 ** 63 - 1


def gid_of(address: str) -> str:
    parsed = ipaddress.ip_address(address)
    if parsed.version == 4:
        parsed = ipaddress.IPv6Address(0xffff << 32 | int(parsed))
    return parsed.packed.hex(":", 2)


class Snapshot:
    def __init__(self, hostname: str = "node1") -> None:
        self.data: Object = {
            "version": 1, "hostname": hostname, "users_known": True, "devices": [], "links": [],
            "functions": [], "routes": [], "rules": [],
            "hugepages": [{"numa_node": node, "size": 2 << 20, "count": 0} for node in (0, 1)]}

    def link(self, name: str, *addresses: str, **fields: Any) -> Object:
        link = {"name": name, "ifindex": len(self.data["links"]) + 2, "link_layer": "ethernet",
                "up": True, "carrier": True, "mtu": 1500, "arp_ignore": 0, "arp_announce": 0,
                "addresses": [{"address": address} for address in addresses], **fields}
        self.data["links"].append(link)
        return link

    def function(self, pci: str, driver: str = "mlx5_core", **fields: Any) -> Object:
        function = {"pci": pci, "driver": driver, "numa_node": 0, "vfs": 0, "max_vfs": 8, **fields}
        self.data["functions"].append(function)
        return function

    def device(self, name: str, pci: str, netdev: str | None,
               gids: dict[int, tuple[str, str, str | None]], **port: Any) -> Object:
        """A device of one port. `gids` maps an index to an address, a type and a netdev."""
        table = [{"index": index, "gid": gid_of(address), "type": kind, "netdev": link}
                 for index, (address, kind, link) in gids.items()]
        device = {"name": name, "index": len(self.data["devices"]), "pci": pci, "numa_node": 0,
                  "users": [],
                  "ports": [{"port": 1, "link_layer": "ethernet", "state": "active", "mtu": 1024,
                             "max_mtu": 4096, "netdev": netdev, "cm_roce": "v2", "cm_tos": 0,
                             "gids": table, **port}]}
        self.data["devices"].append(device)
        return device

    def connectx(self, netdev: str, pci: str, address: str | None = None, **link: Any) -> Object:
        """A whole port, whose GIDs come in pairs of v1 and v2. Gives its device."""
        self.function(pci)
        self.link(netdev, *([address] if address else []), pci=pci, pci_port=1, **link)
        addresses = ["fe80::1", *([address.split("/")[0]] if address else [])]
        entries = [(each, kind, netdev) for each in addresses for kind in ("v1", "v2")]
        return self.device(f"mlx5_{len(self.data['devices'])}", pci, netdev,
                           dict(enumerate(entries)))

    def save(self, path: Path) -> Path:
        path.write_text(json.dumps(self.data))
        return path


class Examined(Snapshot):
    """A snapshot with the evidence of doctor, of a node on which nothing is wrong so far."""

    def __init__(self) -> None:
        super().__init__()
        self.data.update(kernel="6.1.0-18-amd64", lockdown="none",
                         modules=["ib_core", "mlx5_core", "mlx5_ib"])
        self.caller: Object = {
            "role": "caller", "pid": 900, "name": "rdmactl", "uid": 1000, "groups": ["1000"],
            "ipc_lock": "no", "memlock": UNLIMITED, "pinned": 0, "max_files": 1024, "files": 5,
            "mappings": 90, "shm_size": 8 << 30, "other_netns": "no", "variables_known": True,
            "libraries": ["/usr/lib/x86_64-linux-gnu/libibverbs.so.1.14.44.0"], "variables": []}
        self.evidence: Object = {
            "collected": True, "uptime": 86400 * 30, "first_netns": "yes", "shared_netns": "yes",
            "interfaces": ["ib_uverbs", "rdma_ucm", "ib_umad"], "providers": ["mlx5"],
            "modules": [{"name": name} for name in self.data["modules"]], "ofed_library": "no",
            "legacy_verbs": "no", "default_hugepage_size": 2 << 20, "pci": [], "trials": [],
            "transparent_hugepages": "always", "processes": [self.caller], "facts": []}
        self.data["evidence"] = self.evidence
        for name in ("kernel.shmmax", "kernel.shmall"):
            self.fact(name, 2 ** 64 - 2 ** 24 - 1)
        self.fact("vm.max_map_count", 65530)

    def fact(self, name: str, value: object) -> None:
        self.evidence["facts"].insert(0, {"name": name, "value": str(value)})

    def pci(self, address: str, kind: str = "nic", **fields: Any) -> Object:
        """A ConnectX-5, unless `fields` say otherwise."""
        entry = {"pci": address, "kind": kind, "vendor": 0x15b3, "model": 0x1017,
                 "driver": "mlx5_core", "speed": 16000, "max_speed": 16000, "width": 16,
                 "max_width": 16, **fields}
        self.evidence["pci"].append(entry)
        return entry

    def passes_trials(self, device: Object, gid_index: int) -> None:
        self.evidence.setdefault("verbs_order", []).append(device["name"])
        self.evidence["trials"] += [
            {"device": device["name"], "port": 1, "gid_index": gid_index, "step": step,
             "works": "yes"}
            for step in ("open", "resources", "address-handle", "rtr", "loopback", "dct")]

    def target(self, name: str = "python3", **fields: Any) -> Object:
        process = {**self.caller, "role": "target", "pid": 4242, "name": name, **fields}
        self.evidence["processes"].append(process)
        self.evidence["target_pid"] = process["pid"]
        return process


def infiniband_node() -> Examined:
    """A healthy dual-port card, of which the second port has no cable."""
    node = Examined()
    for number, state in enumerate(("active", "down")):
        pci = f"0000:18:00.{number}"
        node.function(pci)
        node.pci(pci)
        node.link(f"ib{number}", *([] if number else ["203.0.113.1/24"]), kind="ipoib", pci=pci,
                  pci_port=1, link_layer="infiniband", mtu=2044, up=not number, carrier=not number)
        node.device(f"mlx5_{number}", pci, f"ib{number}",
                    {0: (f"fe80::2:c903:a1:b2c{number}", "v1", None)}, link_layer="infiniband",
                    state=state, mtu=4096, lid=7, sm_lid=1, rate_mbps=100000,
                    pkeys=[{"index": 0, "pkey": 0xffff}])
    node.passes_trials(node.data["devices"][0], 0)
    return node


def bonded_node() -> Examined:
    """A healthy ConnectX whose two ports are one RDMA device."""
    node = Examined()
    node.link("bond0", "192.0.2.1/24", kind="bond", bond_mode="802.3ad", mtu=4200)
    for number in (0, 1):
        pci = f"0000:18:00.{number}"
        node.function(pci)
        node.pci(pci)
        node.link(f"eth{number}", pci=pci, pci_port=1, master="bond0", mtu=4200, pfc=1 << 3,
                  dscp=[{"dscp": 26, "priority": 3}])
    entries = [(each, kind, "bond0") for each in ("fe80::1", "192.0.2.1") for kind in ("v1", "v2")]
    node.passes_trials(node.device("mlx5_bond_0", "0000:18:00.0", "eth0", dict(enumerate(entries)),
                                   mtu=4096, cm_tos=106, rate_mbps=100000), 3)
    return node


def node_with_vfs(vfs: int, in_use: bool = False) -> Examined:
    """Eight healthy cards with so many VFs each, which are down or else have addresses."""
    node = Examined()
    for card in range(8):
        pf = f"0000:{0x10 + card:02x}:00.0"
        node.passes_trials(node.connectx(f"eth{card}", pf, f"198.18.{card}.1/24", arp_ignore=1,
                                         arp_announce=2), 3)
        node.data["functions"][-1].update(vfs=vfs, max_vfs=127)
        node.pci(pf)
        for vf in range(1, vfs + 1):
            pci = f"0000:{0x10 + card:02x}:{vf // 8:02x}.{vf % 8}"
            address = f"198.19.{card * 16 + vf // 8}.{vf % 8 * 32 + 1}/27" if in_use else None
            device = node.connectx(f"eth{card}v{vf}", pci, address, up=in_use, carrier=in_use)
            device["ports"][0]["state"] = "active" if in_use else "down"
            node.data["functions"][-1].update(physical=pf, max_vfs=0)
            node.pci(pci, speed=None, max_speed=None, width=None, max_width=None)
    return node


def file_for_vfs(vfs: int) -> str:
    """A file for that node. It changes the MTU of each card, and asks for so many VFs."""
    networks = ", ".join(f'{{ name = "rail{card}"; subnet = "198.18.{card}.0/24"; mtu = 4200;'
                         f' dscp = 26; port = {{ netdev = "eth{card}"; }}; }}' for card in range(8))
    sriov = ", ".join(f'{{ port = {{ netdev = "eth{card}"; }}; vfs = {vfs}; }}'
                      for card in range(8))
    return f"version = 1;\nnetworks = ( {networks} );\nsriov = ( {sriov} );\n"
