"""Knobs in flash: mstconfig's stand-in, and the test driver's permanent parameters."""

from typing import Any

import pytest

from .labnic import Driver
from .node import Node
from .scenario import CONFIG, apply, status, try_apply, wait_for_status, wait_ready
from .standin import Mstconfig
from .wait import wait_for

CAP_SYS_RAWIO = 1 << 17
CAP_SYS_ADMIN = 1 << 21


def knobs(text: str, tool: str = "mstconfig", match: str = 'pci = "01:00.0";') -> str:
    return f"version = 1; firmware = ( {{ match = {{ {match} }}; {tool} = {{ {text} }}; }} );"


def settings(node: Node) -> dict[str, Any]:
    return {item["target"].split("/")[1]: item for item in status(node)["settings"]}


@pytest.mark.parametrize("version", ["4.21.0", "4.26.0"])
def test_only_what_differs_is_written_in_one_call(node1: Node, version: Any) -> None:
    mstconfig = Mstconfig(node1, version)

    apply(node1, knobs('SRIOV_EN = true; NUM_OF_VFS = 6; ROCE_CONTROL = "roce_enable";'))

    assert [call.arguments for call in mstconfig.sets()] == [["SRIOV_EN=1", "NUM_OF_VFS=6"]]
    assert "SRIOV_EN True(1)" in " ".join(node1.run("mstconfig -d 0000:01:00.0 q").out.split())
    items = settings(node1)
    assert [items["SRIOV_EN"][key] for key in ("current", "next_boot", "reason")] == [
        "False(0)", "True(1)", "reboot needed"]
    assert items["ROCE_CONTROL"]["state"] == "ready"
    node1.run("rdmactl wait --timeout 0")

    assert not apply(node1, knobs('SRIOV_EN = "True(1)"; NUM_OF_VFS = "0x6"; ROCE_CONTROL = 2;')
                     )["changed"]
    apply(node1, "version = 1;")
    assert len(mstconfig.sets()) == 1
    assert "SRIOV_EN was False(0)" in node1.journal()


def test_mstconfig_has_privileges_that_the_daemon_lacks(node1: Node, mstconfig: Mstconfig) -> None:
    apply(node1, knobs("SRIOV_EN = true;"))

    own = node1.run("grep CapBnd /proc/$(systemctl show -P MainPID rdmad)/status").out.split()[1]
    for capability in (CAP_SYS_ADMIN, CAP_SYS_RAWIO):
        assert mstconfig.sets()[0].capabilities & capability and not int(own, 16) & capability
    assert node1.run("stat -c %a /run/rdmad/mstconfig").out == "600\n"


@pytest.mark.long
def test_firmware_waits_for_the_commit_and_outlasts_the_daemon(node1: Node,
                                                               mstconfig: Mstconfig) -> None:
    apply(node1, knobs("SRIOV_EN = true;"), "--confirm 600")
    node1.run("rdmactl rollback")
    apply(node1, knobs("SRIOV_EN = true;"), "--confirm 600")
    assert mstconfig.sets() == []

    mstconfig.set_delay(8)
    node1.start("rdmactl confirm")
    wait_for(mstconfig.sets, "the write to begin")
    node1.run("busctl call org.rdmad1 /org/rdmad1 org.rdmad1.Nodes GetSelf;"
              " systemctl kill -s KILL rdmad; systemctl stop --no-block 'rdmad-mstconfig@*'")

    wait_for(lambda: mstconfig.sets()[0].status == 0, "the write to end")
    wait_for_status(node1, "reboot needed")
    assert len(mstconfig.sets()) == 1


@pytest.mark.long
def test_what_keeps_mstconfig_from_working_is_a_reason(node1: Node) -> None:
    apply(node1, knobs("SRIOV_EN = true;"))
    assert "mstconfig is not installed" in settings(node1)["SRIOV_EN"]["reason"]

    mstconfig = Mstconfig(node1)
    mstconfig.set_fault("failing", "SRIOV_EN")
    result = try_apply(node1, knobs("SRIOV_EN = true; NO_SUCH_KNOB = 1;"))
    assert result.status == 1 and "mstconfig exited with 3" in result.err
    assert settings(node1)["NO_SUCH_KNOB"]["reason"] == "the card has no knob NO_SUCH_KNOB"

    node1.run("echo integrity >/sys/kernel/security/lockdown")
    assert apply(node1, knobs("SRIOV_EN = true;"))["state"] == "degraded"
    assert "locked down (integrity)" in settings(node1)["SRIOV_EN"]["reason"]
    assert len(mstconfig.sets()) == 1


@pytest.mark.long
def test_three_reboots_with_knobs_that_never_stick_cause_one_write(node1: Node, driver: Driver,
                                                                   mstconfig: Mstconfig) -> None:
    mstconfig.set_fault("stuck", "SRIOV_EN")
    mstconfig.set_fault("reverting", "NUM_OF_VFS")
    driver[0].set("permanent_forgotten")
    node1.write(CONFIG, 'version = 1; firmware = ( { match = { pci = "41:00.0"; };'
                        ' mstconfig = { SRIOV_EN = true; NUM_OF_VFS = 6; LINK_TYPE_P1 = "IB"; };'
                        ' devlink = { msix_vec_per_pf_max = 99; }; } );')
    node1.reboot()
    wait_for(lambda: [item["reason"] for item in settings(node1).values()].count("reboot needed")
             >= 3, "the first boot to write")

    for _ in range(3):
        node1.reboot()
        wait_for(lambda: settings(node1)["LINK_TYPE_P1"]["state"] == "ready", "the query")
        items = settings(node1)
        for name in ("SRIOV_EN", "NUM_OF_VFS", "msix_vec_per_pf_max"):
            assert items[name]["reason"].startswith("did not stick")

    assert len(mstconfig.sets()) == 1 and driver[0].get("permanent_writes") == 1


@pytest.mark.long
def test_a_permanent_parameter_needs_a_reboot(node1: Node, driver: Driver) -> None:
    apply(node1, knobs("msix_vec_per_pf_max = 99;", "devlink", 'driver = "labnic";'))
    assert {item["reason"] for item in status(node1)["settings"]} == {"reboot needed"}

    node1.reboot()

    wait_ready(node1)
    assert node1.run("devlink dev param show | grep -c 'permanent value 99'").out == "4\n"
    assert [function.get("permanent_writes") for function in driver.functions] == [1] * 4
