"""Undo restores a random host."""

from undo.state import LOAD_MODULES
from undo.trial import Trial, seeds

from .agent import Job, Result
from .node import Node
from .wait import wait_for


class Guest:
    kinds = ("bond", "bridge", "vlan")
    patience = 10

    def __init__(self, node: Node) -> None:
        self._node = node
        self._killer: Job | None = None
        node.run(LOAD_MODULES)

    def sh(self, script: str) -> Result:
        return self._node.run(script, check=False)

    def kill_at(self, change: int) -> None:
        killer = self._killer = self._node.start(f"exec kill-at-change $(pidof -s rdmad) {change}")
        wait_for(lambda: "watching" in killer.output(), "the killer", interval=0.02)

    def restart(self) -> None:
        assert self._killer
        self._killer.kill()
        if "killed" not in self._killer.output():
            self.sh("systemctl kill --signal=KILL rdmad")
        self._node.run("systemctl restart rdmad")


@seeds(200, in_ci=())
def test_undo_restores_the_host(node1: Node, seed: int) -> None:
    Trial(Guest(node1), seed).run()
