"""The commented etc/rdmad.conf."""

import re
from pathlib import Path

from support import ROOT
from support.program import make, rdmactl
from support.synthetic import bonded_node

DEFAULT = ROOT / "etc/rdmad.conf"


def test_as_shipped_it_asks_for_nothing(tmp_path: Path) -> None:
    snapshot = bonded_node().save(tmp_path / "node.json")

    assert rdmactl("plan", DEFAULT, "--from", snapshot, "--json").json["steps"] == []
    assert "rdmactl init" in rdmactl("env", "--config", DEFAULT, "--from", snapshot, status=1).err


def test_its_examples_are_valid(tmp_path: Path) -> None:
    """An example has no blank after its "#", or two where it goes on."""
    file = tmp_path / "all.conf"
    file.write_text(re.sub(r"(?m)^#(?=\S| {2,4}\S)", "", DEFAULT.read_text()))

    assert not re.search(r"(?m)^#.*;$", file.read_text())
    assert "9 nodes, 3 networks" in rdmactl("check", file).out
    assert rdmactl("check", file, "--node", "node1", "--json").json["hugepages"]
    assert not rdmactl("check", file, "--node", "server", "--json").json["hugepages"]


def test_an_edited_one_outlasts_install_and_uninstall(tmp_path: Path) -> None:
    file = tmp_path / "etc/rdmad/rdmad.conf"

    make("install-configuration", tmp_path)
    assert file.read_text() == DEFAULT.read_text()

    file.write_text("mine")
    make("install-configuration", tmp_path)
    make("uninstall-configuration", tmp_path)
    assert file.read_text() == "mine"


def test_a_link_to_a_file_that_is_away_is_kept(tmp_path: Path) -> None:
    file = tmp_path / "etc/rdmad/rdmad.conf"
    file.parent.mkdir(parents=True)
    file.symlink_to(tmp_path / "unmounted")

    make("install-configuration", tmp_path)

    assert file.is_symlink() and not file.exists()
