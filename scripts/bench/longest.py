"""The row for the longest single malloc: on tmpfs, beside a suspended thread and on a busy disk."""

import contextlib
import os
import random
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .configs import Config
from .figures import MIB, Metric, Series
from .micro import scaled
from .output import Verdict, table
from .process import Run, time_run
from .runner import Runner
from .workloads import program

TMPFS = Path("/dev/shm")
LIMIT_MS = 2.5
WRITTEN_MIB, MOST_REWRITES = 64, 32


@dataclass(frozen=True)
class Case:
    name: str
    parent: Path  # of the run's directory, where the profile goes
    suspends: bool = False
    is_busy: bool = False


def printed_ms(column: int) -> Metric:
    return lambda run: float(run.output.split()[column]) / 1e6


LONGEST, OTHERS, PERCENTILE = map(printed_ms, range(3))


def write_heavily(directory: Path, ended: threading.Event) -> None:
    """Syncs the profile too: only a page that has been written back makes its next store wait."""
    data = os.urandom(MIB)
    with tempfile.TemporaryFile(dir=directory) as file:
        for _ in range(MOST_REWRITES):
            if ended.is_set():
                return
            for i in range(WRITTEN_MIB):
                os.pwrite(file.fileno(), data, i * MIB)
            for path in directory.glob("*.heap"):
                with path.open("rb") as profile:
                    os.fsync(profile)
            os.fsync(file)
            file.truncate(0)


@contextlib.contextmanager
def busy_disk(directory: Path) -> Iterator[None]:
    ended = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write_heavily, directory, ended)
        try:
            yield
        finally:
            ended.set()
        writer.result()


def run_once(runner: Runner, case: Case, config: Config) -> Run:
    workload = program(runner.build, "longest", scaled(runner, 3000), int(case.suspends))
    with (runner.directory(workload, config, case.name, case.parent) as directory,
          busy_disk(directory) if case.is_busy else contextlib.nullcontext()):
        return time_run(runner.build, workload, config, directory, runner.cap_seconds)


def measure(runner: Runner, case: Case) -> dict[str, Series]:
    peers = () if case.suspends else runner.extra("jemalloc-prof")
    configs = runner.select(["default", *peers], "time")
    runs: dict[str, list[Run]] = {config.name: [] for config in configs}
    for turn in range(runner.rounds):
        for config in random.Random(turn).sample(configs, len(configs)):
            runs[config.name].append(run_once(runner, case, config))
    return {c.name: Series(runs[c.name], runs.get(c.baseline or "", [])) for c in configs}


def longest_malloc(runner: Runner) -> Iterator[Verdict]:
    for case in (Case("on tmpfs", TMPFS), Case("beside a suspended thread", TMPFS, suspends=True),
                 Case("on a busy disk", runner.build, is_busy=True)):
        if case.is_busy and not runner.everything:
            continue
        timed = measure(runner, case)
        table([f"Wall ms, {case.name}", "Longest call", "In the worst round", "Of other threads",
               "99.99th percentile"],
              [[name, f"{series.alone(LONGEST):.2f}", f"{max(map(LONGEST, series.runs)):.2f}",
                f"{series.alone(OTHERS):.2f}", f"{series.alone(PERCENTILE).value:.3f}"]
               for name, series in timed.items()])
        if "default" in timed and not case.is_busy:
            added = timed["default"].added(LONGEST).value
            yield Verdict(f"the longest malloc, {case.name}", f"≤ {LIMIT_MS} ms added",
                          f"{added:+.2f} ms", added <= LIMIT_MS)
