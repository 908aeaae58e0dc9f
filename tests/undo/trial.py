"""One seed: a host in use, an apply, its end, and the comparison."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Collection
from random import Random
from typing import Protocol

import pytest

from lab.wait import wait_for

from . import state
from .files import EMPTY, Files
from .foreign import Foreign, Link
from .state import State

ENDINGS = ("timeout", "rollback in the window", "rollback", "failed step", "kill in the apply",
           "kill in the undo", "kill in the rollback")

# An apply or its undoing has ended once the copy of the files on trial has gone.
_AT_REST = "while [ -e /run/rdmad/trial ]; do sleep 0.05; done"
_MARK = "# on trial"


class Result(Protocol):
    out: str
    err: str
    status: int


class Machine(Protocol):
    """A node with the ports eth0 to eth3, on which rdmad runs with no configuration."""

    kinds: Collection[str]
    """The kinds of link that its kernel has, of bond, vlan and bridge."""
    patience: float
    """The seconds that carriers and addresses may take to come back."""

    def sh(self, script: str) -> Result: ...

    def kill_at(self, change: int) -> None:
        """Have the daemon killed at this change from now."""

    def restart(self) -> None:
        """Kill the daemon if that has not happened yet, and start it."""


def seeds(count: int, in_ci: Collection[int]) -> pytest.MarkDecorator:
    """Run a test for each `seed` from 1 to `count`, or for those in SEEDS, such as 3,10-20."""
    ranges = [part.split("-") for part in (os.environ.get("SEEDS") or f"1-{count}").split(",")]
    return pytest.mark.parametrize("seed", [
        pytest.param(seed, marks=() if seed in in_ci else pytest.mark.slow)
        for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)])


class Trial:
    def __init__(self, machine: Machine, seed: int) -> None:
        self._machine = machine
        self._seed = seed
        # Dice of their own, so that the one does not change with what a kernel lacks for the other.
        self._dice = Random(f"ending {seed}")
        self._files = Files(Random(f"files {seed}"), machine.kinds)
        self._foreign = Foreign(Random(f"foreign {seed}"), machine.kinds)
        self._ending = self._dice.choice(ENDINGS)
        self.transcript: list[str] = []

    def run(self) -> None:
        __tracebackhide__ = True
        try:
            self._try(self._prepare())
        except Exception as error:
            raise AssertionError("\n".join([
                f"With SEEDS={self._seed}, {error}", f"--- {self._ending}", *self.transcript])
            ) from error

    def _prepare(self) -> State:
        self._sh(self._foreign.ports())
        before = self._add_routes()

        if self._dice.random() < 0.5:
            earlier = self._files.next()
            self._write(earlier)
            if self._sh("rdmactl apply --force && { rdmactl wait --timeout 4 || :; }").status == 0:
                self._sh(self._foreign.on_links(self._links(), earlier))
                return self._add_routes()
            before = self._expect(before, "after the first apply failed")

        self._write(EMPTY)
        assert self._sh("rdmactl apply").status == 0
        return before

    def _try(self, before: State) -> None:
        __tracebackhide__ = True
        self._write(self._files.next(failing=self._ending == "failed step") + f"{_MARK}\n")
        change = self._dice.randint(1, self._dice.choice((6, 12, 24)))
        force = self._dice.random() < 0.4
        window = {"timeout": " --confirm 1", "rollback": "", "kill in the rollback": "",
                  "failed step": ""}.get(self._ending, " --confirm 600")

        if self._ending == "kill in the apply":
            self._kill_at(change)
        applied = self._sh(f"rdmactl apply{window}{' --force' * force}")
        if not force and applied.status != 0 and "--force" in applied.err:
            # Unless it was refused only on the way, no step has run.
            self._expect(before, "after the refusal", after_steps="gone back" in applied.err)
            force = True
            applied = self._sh(f"rdmactl apply{window} --force")
        assert "rdmad.conf:" not in applied.err, "the file is invalid"
        assert self._ending != "failed step" or applied.status != 0

        if self._ending == "kill in the apply":
            self._restart()
        elif applied.status == 0 and self._ending != "timeout":
            if not force:
                self._expect_no_loss(before)
            self._end_by_rollback(change)
        self._expect(before, f"after the {self._ending}")

    def _end_by_rollback(self, change: int) -> None:
        if self._ending.startswith("kill"):
            self._kill_at(change)
            self._roll_back()
            self._restart()
            # A rollback that is cut short leaves a committed file in force.
            if self._sh(f"{_AT_REST}; grep -q '{_MARK}' /var/lib/rdmad/last-good").status != 0:
                return
        self._roll_back()

    def _roll_back(self) -> None:
        # Removing an address can need force where adding it did not.
        result = self._sh("rdmactl rollback")
        if result.status != 0 and "--force" in result.err:
            self._sh("rdmactl rollback --force")

    def _expect(self, before: State, when: str, after_steps: bool = True) -> State:
        __tracebackhide__ = True
        deadline = None
        while True:
            now = State(self._machine.sh(_AT_REST + state.SCRIPT).out)
            if not (differences := before.differences(now, after_steps)):
                return now
            deadline = deadline or time.monotonic() + self._machine.patience
            if time.monotonic() > deadline:
                self._fail(f"the host differs {when}", differences)
            time.sleep(0.2)

    def _expect_no_loss(self, before: State) -> None:
        if lost := before.theirs - State(self._machine.sh(state.SCRIPT).out).theirs:
            self._fail("an apply without --force dropped what is not ours", sorted(lost))

    def _fail(self, what: str, lines: list[str]) -> None:
        raise AssertionError("\n".join([f"{what}:", *lines]))

    def _add_routes(self) -> State:
        self._sh(self._foreign.on_addresses(self._links()))

        def settled() -> State | None:
            now = State(self._machine.sh(state.SCRIPT).out)
            return now if state.is_settled(now.links) else None

        return wait_for(settled, "the links to settle")

    def _links(self) -> list[Link]:
        def settled() -> list[Link] | None:
            links = json.loads(self._machine.sh(state.LINKS).out)
            return links if state.is_settled(links) else None

        return sorted((link for link in wait_for(settled, "the links to settle")
                       if link["ifname"].startswith(("eth", "bond", "up", "theirs"))),
                      key=lambda link: link["ifname"])

    def _write(self, text: str) -> None:
        self._sh(f"cat >/etc/rdmad/rdmad.conf <<END\n{text}END")

    def _kill_at(self, change: int) -> None:
        self.transcript.append(f"kill-at-change $(pidof rdmad) {change} &")
        self._machine.kill_at(change)

    def _restart(self) -> None:
        self.transcript.append("# The daemon is killed, if it still runs, and started.")
        self._machine.restart()

    def _sh(self, script: str) -> Result:
        self.transcript.append(script.rstrip())
        result = self._machine.sh(script)
        self.transcript += [f"#   {line}" for line in (result.out + result.err).splitlines()]
        return result
