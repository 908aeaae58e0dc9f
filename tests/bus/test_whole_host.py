"""A snapshot has what the daemon leaves out on a host that is full of links."""

from .sandbox import Sandbox


def test_a_snapshot_has_every_link(box: Sandbox) -> None:
    (box.root / "run/batch").write_text(
        "".join(f"link add a{i} type veth peer name b{i}\n" for i in range(50)))
    box.run("ip", "-batch", "/run/batch")

    assert {link["name"] for link in box.rdmactl("snapshot").json["links"]} == {
        link["ifname"] for link in box.run("ip", "-json", "link").json}
