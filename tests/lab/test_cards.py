"""A write to firmware belongs to the card that got it, wherever the disk or the card goes."""

import json

import pytest

from .labnic import Driver
from .node import Node
from .scenario import apply, status, wait_for_status
from .standin import STATE, Mstconfig
from .wait import wait_for

LEDGER = "/var/lib/rdmad/ledger.json"
VIRTIO = ('version = 1; firmware = ( { match = { pci = "01:00.0"; };'
          ' mstconfig = { SRIOV_EN = true; }; } );')
LABNIC = ('version = 1; firmware = ( { match = { pci = "41:00.0"; };'
          ' mstconfig = { SRIOV_EN = true; }; devlink = { msix_vec_per_pf_max = 99; }; } );')


def wait_until_nothing_sticks(node: Node) -> None:
    wait_for(lambda: all("did not stick" in (item["reason"] or "")
                         for item in status(node)["settings"]),
             "the knobs to be read and left alone")


def test_a_new_card_is_written_once_and_an_old_one_not_again(node1: Node, driver: Driver,
                                                             mstconfig: Mstconfig) -> None:
    def writes() -> tuple[int, int]:
        return ([call.status for call in mstconfig.sets()].count(0),
                driver[0].get("permanent_writes"))

    def plug_blank_cards(batch: int) -> None:
        node1.run(f"rm -rf {STATE}/0000:41:00")
        driver.swap_cards(batch)

    driver[0].set("permanent_forgotten")
    apply(node1, LABNIC)
    assert writes() == (1, 1)

    plug_blank_cards(1)
    wait_for(lambda: writes() == (2, 2), "the new card to be written")
    wait_for(lambda: {item["reason"] for item in status(node1)["settings"]} == {"reboot needed"},
             "the new card to be read back")

    for batch in (0, 1):
        plug_blank_cards(batch)
        wait_until_nothing_sticks(node1)
    assert writes() == (2, 2)


@pytest.mark.slow
def test_a_cloned_disk_writes_the_card_that_it_finds(node1: Node, node2: Node,
                                                     mstconfig: Mstconfig) -> None:
    apply(node1, VIRTIO)
    disk = node1.run("tar -cC / etc/rdmad var/lib/rdmad | base64").out
    clone = Mstconfig(node2)
    clone.set_fault("reverting", "SRIOV_EN")
    node2.run("systemctl stop rdmad && base64 -d | tar -xC /", stdin=disk)

    node2.reboot()
    wait_for_status(node2, "reboot needed")
    node2.reboot()
    wait_until_nothing_sticks(node2)

    assert len(mstconfig.sets()) == len(clone.sets()) == 1


@pytest.mark.slow
def test_a_ledger_that_names_no_card_causes_no_second_write(node1: Node, driver: Driver,
                                                            mstconfig: Mstconfig) -> None:
    """The first release wrote it so."""
    mstconfig.set_fault("reverting", "SRIOV_EN")
    driver[0].set("permanent_forgotten")
    apply(node1, LABNIC)
    node1.run("systemctl stop rdmad")
    ledger = json.loads(node1.read(LEDGER))
    ledger["entries"] = [{key: value for key, value in entry.items() if not key.startswith("card_")}
                         for entry in ledger["entries"]]
    node1.write(LEDGER, json.dumps(ledger))

    node1.reboot()
    wait_until_nothing_sticks(node1)
    assert (len(mstconfig.sets()), driver[0].get("permanent_writes")) == (1, 1)

    driver.swap_cards(1)
    wait_for(lambda: (len(mstconfig.sets()), driver[0].get("permanent_writes")) == (2, 2),
             "the next card to be written")
