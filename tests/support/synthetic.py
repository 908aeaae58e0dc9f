"""Made-up snapshots of hardware that the lab lacks. A key that is left out reads as unknown."""

import ipaddress
import json
from pathlib import Path
from typing import Any

Object = dict[str, Any]


def gid_of(address: str) -> str:
    parsed = ipaddress.ip_address(address)
    if parsed.version == 4:
        parsed = ipaddress.IPv6Address(0xffff << 32 | int(parsed))
    return parsed.exploded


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
