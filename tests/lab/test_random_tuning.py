"""Undo restores a port that someone has tuned at random, on each personality of the test driver."""

from random import Random

import pytest

from undo.files import EMPTY
from undo.trial import seeds
from undo.tuning import foreign_tuning, tuning_file

from .labnic import PERSONALITIES, Driver
from .node import Node
from .scenario import try_apply
from .state import tuning_state
from .wait import wait_for

ENDINGS = ("rollback", "rollback in the window", "timeout", "failed step", "kill", "empty file")


@seeds(36, in_ci=(1, 2, 3))
@pytest.mark.usefixtures("_driver_built")
def test_undo_restores_the_port(node1: Node, seed: int) -> None:
    def run(script: str) -> None:
        print(script, node1.run(script, check=False).err, sep="\n")

    def apply(text: str, options: str = "") -> int:
        result = try_apply(node1, text, f"--force {options}")
        print(text, options, result.out, result.err, sep="\n")
        assert "rdmad.conf:" not in result.err, "the file is invalid"
        return result.status

    def state() -> list[str]:
        return tuning_state(node1, "lab4") + node1.run(
            "while [ -e /run/rdmad/trial ]; do sleep 0.05; done;"
            " cat /proc/irq/*/smp_affinity_list").out.splitlines()

    dice, personality = Random(seed), PERSONALITIES[seed % 3]
    ending = ENDINGS[(seed // 3 + seed) % len(ENDINGS)]
    card = Driver(node1, cards=0, personality=personality).plug_sriov_card()
    card.set("ofed", dice.random() < 0.5)
    card.reregister()
    run(foreign_tuning(dice, card.rdma_device() or "", personality))
    assert apply(EMPTY) == 0
    untouched = state()
    if dice.random() < 0.5:
        assert apply(tuning_file(dice, personality)) == 0
    before = state()

    text = tuning_file(dice, personality, failing=ending == "failed step")
    if ending == "kill":
        killer = node1.start(f"exec kill-at-change $(pidof -s rdmad) {dice.randint(1, 16)}")
        wait_for(lambda: "watching" in killer.output(), "the killer", interval=0.02)
        apply(text, "--confirm 600")
        killer.kill()
        run("systemctl kill --signal=KILL rdmad; systemctl restart rdmad")
    else:
        window = {"timeout": "--confirm 1", "rollback in the window": "--confirm 600"}
        assert apply(text, window.get(ending, "")) == (ending == "failed step")
    if ending.startswith("rollback"):
        run("rdmactl rollback --force")

    if ending != "empty file":
        node1.wait_until("test ! -e /run/rdmad/trial")
        assert state() == before, f"{personality}, after the {ending}"
    assert apply(EMPTY) == 0
    assert state() == untouched, f"{personality}, with an empty file"
