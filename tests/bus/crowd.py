"""Requests for `ip -batch` that fill a host with other people's links and routes."""

from ipaddress import ip_address

LINKS = 2000
ROUTES = 100_000

CHURN = """link add brief0 up type veth peer name brief1
link set brief1 up
address add 203.0.113.1/25 dev brief0
address add 2001:db8:c::1/64 dev brief0 nodad
route add 203.0.113.128/26 via 203.0.113.2
route add 2001:db8:d::/64 dev brief0 table 100
link delete brief0
"""
"""A container's whole life."""


def links() -> str:
    """Pairs of veths that are up, with an address on each pair."""
    return "".join(f"link add near{n} up type veth peer name far{n}\nlink set far{n} up\n"
                   f"address add {ip_address('198.18.0.0') + 4 * n + 1}/30 dev near{n}\n"
                   for n in range(LINKS // 2))


def routes() -> str:
    """Through those veths. A tenth are in another table, and a tenth are IPv6."""
    def route(n: int) -> str:
        to = ip_address("2001:db8:b::" if n % 10 == 0 else "198.18.16.0") + n
        return f"route add {to} dev near{n // 10 % 100} table {100 if n % 10 == 1 else 'main'}\n"

    return "".join(map(route, range(ROUTES)))
