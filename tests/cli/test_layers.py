"""What `make lint` refuses in the includes."""

import shutil
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.program import run


@pytest.mark.parametrize(("file", "line", "fault"), [
    ("rdmad/core/model/lag.c", '#include "plan/step.h"', "rdmad/core/model may not include"),
    ("rdmad/client/waker.c", '#include "model/spec.h"', "rdmad/client may not include"),
    ("rdmactl/cli/grid.c", '#include "engine/track.h"', "rdmactl/cli may not include"),
    ("rdmad/engine/round.c", '#include "engine/engine.h"', "a circle of includes"),
    ("rdmad/core/ipc/wire.h", "typedef struct Batch {", "defines the type Batch too"),
    ("rdmad/core/kinds/mtu.c", '#include "model/counters.h"', "may not see counters.h"),
    ("rdmad/core/host/watch.h", '#include "host/counters.h"', "engine may not see counters.h"),
    ("rdmad/new/part.c", "", "its folder has no row")])
def test_a_fault_is_named(file: str, line: str, fault: str, tmp_path: Path) -> None:
    lint = [sys.executable, ROOT / "tests/lint-includes.py", tmp_path]
    for top in "rdmad", "rdmactl":
        shutil.copytree(ROOT / top, tmp_path / top)
    run(lint)

    (tmp_path / file).parent.mkdir(exist_ok=True)
    with (tmp_path / file).open("a") as source:
        print(line, file=source)

    assert fault in run(lint, status=1).err
