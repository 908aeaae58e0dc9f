"""compare on what real etcd brings. The peers are synthetic records."""

from typing import Any

from lab.wait import wait_for

from .etcd import Etcd, Service, record, service  # noqa: F401
from .sandbox import Sandbox

CLUSTER = """version = 1;
networks = ( { name = "rail"; subnet = "192.0.2.0/24"; manage = false; required = false; } );
nodes = ( { name = "node1"; addresses = { rail = "192.0.2.1"; }; },
          { name = "gpu[1-4]"; roles = ["gpu"]; addresses = { rail = "192.0.2.[11-14]"; }; } );
"""


def test_the_odd_one_of_three_and_the_one_that_is_down(box: Sandbox,
                                                       service: Service) -> None:  # noqa: F811
    etcd = Etcd(box)
    etcd.start()
    etcd.put_all({f"gpu/gpu{number}": record(networks=[{"name": "rail", "mtu": mtu}])
                  for number, mtu in ((1, 4096), (2, 1024), (3, 4096))})
    box.start(CLUSTER + etcd.settings("lease = 30;"))
    service.start()
    service.wait_until_synced()

    def compared() -> Any:
        return box.rdmactl("compare", "--role", "gpu", "--json", status=None, nobody=True).json
    wait_for(lambda: compared()["source"] == "etcd", "the summaries", 30)

    result = compared()
    assert [(fact["fact"], fact["groups"]) for fact in result["facts"] if fact["differs"]] == [
        ("mtu", [{"value": "4096", "nodes": ["gpu1", "gpu3"], "odd": False},
                 {"value": "1024", "nodes": ["gpu2"], "odd": True}])]
    assert [each["node"] for each in result["missing"]] == ["gpu4"]
