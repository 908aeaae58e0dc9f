"""explain on the log of a job of 1,000 ranks, which is made as it is read."""

import os
import re
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from .measure import RELEASE, Figures

RANKS, RANKS_ON_A_HOST = 1000, 8
TENTH = (1 << 30) // 10
BANNER = "NCCL INFO NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_3:1/RoCE ; OOB eth0:192.0.2.{host}<0>"
BODY = ("NCCL INFO Channel 03/0 : {rank}[1] -> 7[0] [send] via NET/IB/1/GDRDMA",
        "NCCL INFO AllReduce: opCount 1f sendbuff 0x7f00 recvbuff 0x7f00 count 1048576 datatype 7",
        "step 1200 loss 2.1034 lr 0.00031 tokens/s 40211")
FAILURE = ("NCCL WARN NET/IB: Got completion from peer 192.0.2.77<4100> with status=12 opcode=0"
           " len=0 vendor err 129 (Send) hca mlx5_3",
           "ncclRemoteError: remote process exited or there was a network error")


def from_each_rank(*texts: str) -> bytes:
    return "".join(f"gpu{host}:{rank}:95 [{gpu}] {text.format(host=host, rank=rank)}\n"
                   for text in texts for rank in range(RANKS)
                   for host, gpu in [divmod(rank, RANKS_ON_A_HOST)]).encode()


def explain(tenths: int, after_each: Callable[[], None] = lambda: None) -> tuple[float, float, str]:
    """Seconds of CPU, the peak in MiB, and the output."""
    body = from_each_rank(*BODY)
    with subprocess.Popen([RELEASE / "bin/rdmactl", "explain", "--offline"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        child.stdin.write(from_each_rank(BANNER))
        for _ in range(tenths):
            child.stdin.writelines([body] * (TENTH // len(body) + 1))
            after_each()
        child.stdin.write(from_each_rank(*FAILURE))
        child.stdin.flush()

        # rusage's peak would be that of the Python that forked.
        peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{child.pid}/status").read_text())[0]
        child.stdin.close()
        out = child.stdout.read().decode()
        usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, int(peak) / 1024, out


def test_a_gibibyte(figures: Figures) -> None:
    # A machine's speed drifts, so the short logs are read between the parts of the long one.
    short: list[tuple[float, float]] = []
    large, peak, out = explain(10, lambda: short.append(explain(1)[:2]))
    small, small_peak = map(statistics.mean, zip(*short))

    assert "involve gpu77" in out and "involve mlx5_3" in out
    figures.all_at_most(
        (12, "explain: time, 1 GiB / a tenth of it", large / small,
         f"{large:.1f} s / {small:.1f} s of CPU"),
        (64, "explain: MiB resident for 1 GiB of log", peak, f"{small_peak:.1f} for a tenth"),
        (40, "explain: lines of output", len(out.splitlines()), "from 1,000 ranks"))
