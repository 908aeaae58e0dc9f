"""Waiting for conditions, and for several things at once."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from .errors import Timeout

T = TypeVar("T")


def wait_for(predicate: Callable[[], T | None], what: str, timeout: float = 60,
             interval: float = 0.1) -> T:
    """Call predicate until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        if time.monotonic() > deadline:
            raise Timeout(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return result


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run the jobs side by side. Return their results, or raise the first job's failure."""
    pool = ThreadPoolExecutor(max(len(jobs), 1))
    futures = [pool.submit(job) for job in jobs]
    # Not a "with" block, which would wait all over again after Ctrl-C.
    pool.shutdown()
    return [future.result() for future in futures]
