"""A node with the file as it is installed."""

from support import ROOT
from support.metrics import Metrics

from .files import cluster
from .sandbox import Sandbox

DEFAULT = (ROOT / "etc/rdmad.conf").read_text()


def metrics(box: Sandbox) -> Metrics:
    return Metrics(box.rdmactl("status", "--prometheus", nobody=True).out)


def test_it_counts_as_none_until_a_drop_in_comes(box: Sandbox) -> None:
    box.add_link("eth0")
    links = box.run("ip", "address").out
    box.start(DEFAULT)

    box.rdmactl("wait", "--timeout", "10")
    assert box.rdmactl("status").out.startswith("node1 is ready: nothing is configured in ")
    assert box.run("ip", "address").out == links

    (box.etc / "rdmad/conf.d").mkdir()
    (box.etc / "rdmad/conf.d/a.conf").write_text(cluster().removeprefix("version = 1;"))
    box.rdmactl("apply")
    assert "192.0.2.1/24" in box.run("ip", "address").out
    found = metrics(box)
    assert found.values("rdmad_configured") == found.values("rdmad_daemon_running") == {"": 1}


def test_it_is_no_last_good_file_to_fall_back_on(box: Sandbox) -> None:
    box.start(DEFAULT)
    box.forget_this_boot()
    box.configure(cluster("mut = 4200;"))
    assert metrics(box).raised("rdmad_state", "state") == {"failed"}

    box.start()

    assert 'unknown key "mut"' in box.rdmactl("wait", "--timeout", "0", status=1).err
    assert box.get("Manager.State") == "failed"
