"""How `plan` grows with the routes in the file."""

import resource

import pytest

from bus.sandbox import Sandbox

from .measure import Figures

NETWORKS = 16
ROUTES = 250
TURNS = 7


def routed(routes: int) -> str:
    """A list holds at most 256 routes, so it takes several networks to have many."""
    def network(n: int) -> str:
        subnets = ", ".join(f'"198.19.{n}.{route}/32"' for route in range(routes))
        return (f'{{ name = "net{n}"; link = "ip"; subnet = "198.18.{n}.0/24"; gateway = "last";'
                f' address = "198.18.{n}.1"; port = {{ netdev = "eth{n}"; }};'
                f" routes = [{subnets}]; }}")

    return f"version = 1;\nnetworks = ( {', '.join(map(network, range(NETWORKS)))} );\n"


def plan_ms(box: Sandbox) -> float:
    """The CPU time of one plan, less that of entering the sandbox."""
    def cpu_ms(*argv: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        box.run(*argv)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000

    return (min(cpu_ms("/run/bin/rdmactl", "plan") for _ in range(TURNS))
            - min(cpu_ms("true") for _ in range(TURNS)))


@pytest.mark.parametrize("when", ["before", "after"])
def test_plan_with_many_routes(box: Sandbox, figures: Figures, when: str) -> None:
    box.allow_network_sysctls()
    for n in range(NETWORKS):
        box.add_link(f"eth{n}")
    box.start()

    times = []
    for routes in ROUTES // 10, ROUTES:
        box.configure(routed(routes))
        if when == "after":
            box.rdmactl("apply")
            assert len(box.run("ip", "-j", "route", "show", "root", "198.19.0.0/16").json) \
                == NETWORKS * routes
        steps = box.rdmactl("plan", "--json").json["steps"]
        assert not steps if when == "after" else len(steps) > 2 * NETWORKS * routes
        times.append(plan_ms(box))

    few, many = times
    total = NETWORKS * ROUTES
    figures.at_most(12, f"plan {when} apply, {total} / {total // 10} routes", many / few,
                    f"{many:.1f} ms / {few:.1f} ms of CPU")
