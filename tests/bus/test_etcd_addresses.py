"""A record from etcd gives a peer only an address that the file could have given it."""

import itertools

from .etcd import Etcd, Service, record, service  # noqa: F401
from .sandbox import Sandbox
from .test_etcd import node, wait_for_state

# flake8 takes a fixture's use for a redefinition.
# flake8: noqa: F811

CLUSTER = """version = 1;
networks = (
  { name = "flat"; subnet = "192.0.2.0/24"; gateway = "192.0.2.1"; manage = false; },
  { name = "routed"; subnet = "198.51.100.0/24"; prefix = 28; manage = false; },
  { name = "pair"; subnet = "203.0.113.0/31"; manage = false; },
  { name = "six"; subnet = "2001:db8::/120"; manage = false; },
  { name = "ib"; link = "infiniband"; manage = false; } );
nodes = (
  { name = "node1"; roles = ["worker"];
    addresses = { flat = "192.0.2.7"; routed = "198.51.100.1"; }; },
  { name = "node2"; roles = ["worker"];
    addresses = { flat = "auto"; routed = "auto"; pair = "auto"; six = "auto"; ib = "none"; }; } );
"""
FIT = [("flat", "192.0.2.254"), ("routed", "198.51.100.17"), ("pair", "203.0.113.0"),
       ("pair", "203.0.113.1"), ("six", "2001:db8::ff")]
UNFIT = [("flat", "address", "192.0.2.0"), ("flat", "address", "192.0.2.255"),
         ("flat", "address", "192.0.2.1"), ("routed", "address", "198.51.100.16"),
         ("routed", "address", "198.51.100.31"), ("six", "address", "2001:db8::"),
         ("ib", "gid", "fe80::")]


def test_an_address_that_no_host_can_have_is_dropped(box: Sandbox, service: Service) -> None:
    def addresses() -> list[str]:
        return [each["address"] for each in node(box, "node2")["endpoints"] if "address" in each]

    etcd = Etcd(box)
    etcd.start()
    box.start(CLUSTER + etcd.settings())
    assert node(box, "node2")["state"] == "unknown"
    service.start()
    service.wait_until_synced()

    for (good_network, good), (network, key, bad) in zip(itertools.cycle(FIT), UNFIT):
        etcd.put("worker/node2", record({"network": good_network, "address": good}))
        wait_for_state(box, "node2", "up")
        assert addresses() == [good]

        etcd.put("worker/node2", record({"network": network, key: bad}))
        wait_for_state(box, "node2", "unknown")
        assert addresses() == []
    assert box.get("Etcd.Dropped") == len(UNFIT)
