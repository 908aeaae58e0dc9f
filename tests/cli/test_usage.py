"""The command line itself."""

import re
from pathlib import Path

import pytest

from support import ROOT
from support.program import make, rdmactl

LAB = ROOT / "etc/examples/lab.conf"


def test_every_verb_has_help_of_its_own() -> None:
    verbs = re.findall(r"^  ([a-z]+) ", rdmactl("--help").out, re.MULTILINE)

    assert {"status", "devices", "check", "plan", "apply", "wait", "nodes", "snapshot"} <= {*verbs}
    for verb in verbs:
        text = rdmactl(verb, "--help").out
        assert text.startswith(f"Usage: rdmactl {verb} ") and "--json" in text


@pytest.mark.parametrize("arguments, message", [
    (["stauts"], 'unknown verb "stauts"'),
    (["nodes", "--roles=a"], "unknown option --roles=a"),
    (["nodes", "--role"], "--role needs a value"),
    (["status", "extra"], 'unexpected "extra"'),
    (["apply", "--config", "x"], "neither --config nor --from"),
    (["apply", "--confirm", "0"], "at least one second"),
    (["wait", "--timeout", "soon"], 'not "soon"'),
    (["check", "a", "--config", "b"], "give the file once"),
    (["nodes", "--format", "{nmae}"], '"{nmae}"')])
def test_wrong_usage_exits_with_2(arguments: list[str], message: str) -> None:
    assert message in rdmactl(*arguments, status=2).err


def test_json_goes_before_or_after_the_verb() -> None:
    assert rdmactl("--json", "check", LAB).json == rdmactl("check", LAB, "--json").json


def test_check_names_the_place_and_the_cause(tmp_path: Path) -> None:
    bad = tmp_path / "bad.conf"
    bad.write_text(LAB.read_text().replace("mtu", "mut"))

    assert rdmactl("check", LAB).out == f"{LAB} is valid: 2 nodes, 1 network\n"
    assert f'{bad}:7: unknown key "mut"' in rdmactl("check", bad, status=1).err
    assert rdmactl("check", bad, "--json", status=1).json["valid"] is False
    assert "No such file" in rdmactl("check", tmp_path / "none", status=1).err


def test_check_shows_what_one_node_gets() -> None:
    assert "  address: 192.0.2.2" in rdmactl("check", LAB, "--node", "node2").out
    assert "node9" in rdmactl("check", LAB, "--node", "node9", status=1).err


def test_uninstall_removes_what_install_has_put(tmp_path: Path) -> None:
    def files_after(target: str) -> list[str]:
        make(target, tmp_path, "/opt/x")
        return [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")
                if not path.is_dir()]

    assert {"opt/x/bin/rdmactl", "etc/dbus-1/system.d/org.rdmad1.conf"} <= {
        *files_after("install")}
    unit = (tmp_path / "opt/x/lib/systemd/system/rdmad.service").read_text()
    assert "ExecStart=/opt/x/libexec/rdmad/rdmad\n" in unit
    assert files_after("uninstall") == []
