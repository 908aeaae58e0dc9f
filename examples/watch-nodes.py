#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Prints the cluster's nodes, and again whenever they change. It needs jeepney."""

from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, MatchRule, message_bus, new_method_call
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

NODES = DBusAddress("/org/rdmad1", bus_name="org.rdmad1", interface="org.rdmad1.Nodes")


def list_nodes(bus: DBusConnection) -> list[str]:
    """Page by page. A variant is a pair of its signature and its value."""
    lines: list[str] = []
    options: dict[str, tuple[str, Any]] = {}
    while True:
        call = new_method_call(NODES, "ListNodes", "a{sv}", (options,))
        try:
            generation, page = unwrap_msg(bus.send_and_get_reply(call))
        except DBusErrorResponse as error:
            if error.name != "org.rdmad1.Error.Stale":
                raise
            lines, options = [], {}
            continue
        if not page:
            return lines
        for node in page:
            addresses = [each["address"][1] for each in node["endpoints"][1] if "address" in each]
            lines.append(" ".join([node["name"][1], *addresses]))
        options = {"after": page[-1]["id"], "generation": ("t", generation)}


def main() -> None:
    bus = open_dbus_connection("SYSTEM")
    changed = MatchRule(type="signal", path=NODES.object_path, interface=NODES.interface,
                        member="Changed")
    # Subscribe before reading, so that no change falls between the two.
    bus.send_and_get_reply(message_bus.AddMatch(changed))
    with bus.filter(changed) as signals:
        shown = None
        while True:
            lines = list_nodes(bus)
            if lines != shown:
                print(*lines, "", sep="\n", flush=True)
            shown = lines
            bus.recv_until_filtered(signals)


if __name__ == "__main__":
    main()
