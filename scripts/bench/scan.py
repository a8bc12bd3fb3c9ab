"""What a scan costs, beside the leak checks of Memcheck and LeakSanitizer."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .output import Verdict, progress, table
from .process import BadRun
from .runner import Runner

SMALL, LARGE, LOST_PART = 1_000_000, 10_000_000, 100
POINTERS = (1, 4, 11)  # in each block; the last fills the smaller blocks
COMPARED_POINTERS = 4
STALE_BLOCKS = 10  # that the workload's own stack and registers may keep

# How to run each, and a sign that it checked.
CHECKERS: dict[str, tuple[list[str], str]] = {
    "Bare": ([], ""),
    "Memcheck": (["valgrind", "--leak-check=summary", "--undef-value-errors=no"], "definitely lost"),
    "LeakSanitizer": (["env", "LD_PRELOAD=liblsan.so.0", "LSAN_OPTIONS=exitcode=0"], "Direct leak"),
}


@dataclass(frozen=True)
class Cost:
    pause_ms: float
    seconds: float
    bytes_per_block: float


@contextmanager
def built_heap(runner: Runner, blocks: int, pointers: int,
               prefix: Sequence[str] = ()) -> Iterator["subprocess.Popen[str]"]:
    command = [*prefix, str(runner.build / "bench/linked"), str(blocks), str(pointers)]
    progress(" ".join(command))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        if not process.stdout or process.stdout.readline() != "ready\n":
            raise BadRun(f"{' '.join(command)} built no heap: {process.communicate()[1]}")
        yield process


def scan_once(runner: Runner, pid: int, blocks: int) -> tuple[float, float, float]:
    with tempfile.NamedTemporaryFile("r", prefix="heapsieve-bench-") as cost:
        found = json.loads(subprocess.check_output(
            [runner.build / "bench/launch", cost.name, "1", runner.build / "heapsieve",
             "scan", str(pid), "--format", "json"]))
        seconds, _, resident_bytes = map(float, cost.read().split())
    if not 0 <= blocks // LOST_PART - found["lost"]["count"] <= STALE_BLOCKS:
        raise BadRun(f"a scan of {blocks:,} blocks found {found['lost']['count']:,} lost")
    return found["paused_seconds"] * 1e3, seconds, resident_bytes / blocks


def measure(runner: Runner, blocks: int, pointers: int) -> Cost:
    with built_heap(runner, blocks, pointers) as process:
        runs = [scan_once(runner, process.pid, blocks) for _ in range(runner.slow_rounds)]
    return Cost(*(median(run[i] for run in runs) for i in range(3)))


def scan(runner: Runner) -> Iterator[Verdict]:
    rows = []
    for pointers in POINTERS:
        less, more = measure(runner, SMALL, pointers), measure(runner, LARGE, pointers)
        rows += [[f"{blocks:,}", str(pointers), f"{cost.pause_ms:.0f} ms", f"{cost.seconds:.2f} s",
                  f"{cost.bytes_per_block:.0f} B"] for blocks, cost in ((SMALL, less), (LARGE, more))]
        what = f"scan of {LARGE:,} {pointers}-pointer blocks"
        yield Verdict(f"{what}: pause", "< 100 ms", rows[-1][2], more.pause_ms < 100)
        yield Verdict(f"{what}: time", "≤ 10 s", rows[-1][3], more.seconds <= 10)
        yield Verdict(f"{what}: memory a block", "≤ 64 B", rows[-1][4], more.bytes_per_block <= 64)
        growth = more.seconds / less.seconds
        yield Verdict(f"{what}: time over a tenth's", "≤ 20×", f"{growth:.1f}×", growth <= 20)
    table(["Blocks", "Pointers in each", "Pause", "Time", "Memory a block"], rows)


def time_checker(runner: Runner, blocks: int, prefix: Sequence[str], sign: str) -> str:
    start = time.monotonic()
    with built_heap(runner, blocks, COMPARED_POINTERS, prefix) as process:
        built = time.monotonic()
        errors = process.communicate()[1]
    end = time.monotonic()
    if process.returncode or sign not in errors:
        raise BadRun(f"{' '.join(prefix)} did not check for leaks: {errors}")
    return f"{end - start:.1f} s, {end - built:.1f} s"


def leak_checkers(runner: Runner) -> Iterator[Verdict]:
    """It has no target. Each cell is of one run: the whole of it, and then its exit alone."""
    table(["Whole run, and leak check", f"{SMALL:,} blocks", f"{LARGE:,} blocks"],
          [[name, *(time_checker(runner, blocks, *checker) for blocks in (SMALL, LARGE))]
           for name, checker in CHECKERS.items()])
    yield from ()
