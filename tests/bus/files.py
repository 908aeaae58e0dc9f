"""Configurations that work in a network namespace."""


def cluster(network: str = "", rest: str = "", address: str = "192.0.2.[1-3]") -> str:
    return f"""version = 1;
        networks = ( {{ name = "net"; link = "ip"; subnet = "192.0.2.0/24";
                        port = {{ netdev = "eth0"; }}; {network} }} );
        nodes = ( {{ name = "node[1-3]"; roles = ["worker"]; labels = {{ rack = "a"; }};
                     addresses = {{ net = "{address}"; }}; }},
                  {{ name = "login"; roles = ["login"]; }} );
        {rest}"""
