"""Runs one workload once, in a directory of its own, and checks that the run was sound."""

import contextlib
import json
import math
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import memcached, redis
from .configs import Config
from .workloads import Workload

HUNG_SECONDS = 1800.0
# memcached sets its limit to 1,024. valgrind keeps 12 for itself, and refuses any change.
VALGRINDS_FILES = 1024 + 12
LOADS = {"redis": redis.load, "memcached": memcached.load}


class BadRun(Exception):
    """A run whose figures would mean nothing."""


@dataclass(frozen=True)
class Stats:
    """What a profile says of itself."""
    samples: int = 0
    dropped_samples: int = 0
    timed_ns: float = math.nan  # the mean of a sample and its free, by the library's own timers


@dataclass(frozen=True)
class Run:
    wall: float  # seconds
    cpu: float = math.nan  # seconds
    resident: float = math.nan  # bytes, at the peak
    profile_bytes: int = 0
    output: str = ""
    capped: bool = False  # stopped at the time limit, so `wall` is a lower bound
    stats: Stats = Stats()


def stats_of(build: Path, directory: Path) -> Stats:
    """Of the program that started last: valgrind's launcher leaves a profile too."""
    found = json.loads(subprocess.check_output(
        [build / "heapsieve", "stats", "--format", "json", *directory.glob("*.heap")]))
    stats = max(found["processes"], key=lambda each: float(each["process"]["started_unix_seconds"]))
    totals, costs = stats["process"]["totals"], stats["profiler"]
    timed_ns = sum(costs[phase]["ns"] / costs["timed_one_in"] / max(costs[phase]["timed_passes"], 1)
                   for phase in ("walk", "record", "free"))
    return Stats(totals["samples"], totals["dropped_samples"], timed_ns)


def variables(workload: Workload, config: Config) -> list[str]:
    preload = {"LD_PRELOAD": ":".join(config.preload)} if config.preload else {}
    # A loop is held by the bounds on the interval, which setting a rate would lift.
    rate = {} if workload.is_loop else config.slowed_rate
    merged = {**workload.environment, **config.environment, **rate, **preload}
    return [f"{name}={value}" for name, value in merged.items()]


def stop(process: "subprocess.Popen[bytes]") -> None:
    """Kills the process's own group. heaptrack then cannot remove its pipe, so this does."""
    children: list[str] = []
    with contextlib.suppress(OSError):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for child in children:
        Path(f"/tmp/heaptrack_fifo{child}").unlink(missing_ok=True)


def execute(command: list[str], workload: Workload, directory: Path, limit: float,
            processor: int | None = None) -> float | None:
    """Returns the seconds that a server's load took, or None for any other program."""
    (directory / "stdin").write_text(workload.stdin)
    if workload.server == "redis":
        redis.prepare(directory)
    if processor is not None:
        command = ["taskset", "--cpu-list", str(processor), *command]
    environment = {"PATH": os.environ["PATH"], "HOME": str(directory), "LC_ALL": "C"}
    with (open(directory / "stdin") as stdin, open(directory / "stdout", "w") as stdout,
          open(directory / "stderr", "w") as stderr):
        process = subprocess.Popen(command, cwd=directory, env=environment, stdin=stdin,
                                   stdout=stdout, stderr=stderr, start_new_session=True)
    try:
        seconds = None
        if workload.server:
            load, allowed = LOADS[workload.server], os.sched_getaffinity(0)
            seconds = load(process, directory, workload.requests, limit,
                           allowed - {processor} or allowed)
        if process.wait(limit) != 0:
            raise ChildProcessError(f"exit status {process.returncode}")
        return seconds
    except (ChildProcessError, subprocess.CalledProcessError) as error:
        raise BadRun(f"{error}\n{(directory / 'stderr').read_text()[-2000:]}".strip()) from error
    finally:
        if process.poll() is None:
            stop(process)


def check_profiler_ran(workload: Workload, config: Config, directory: Path) -> int:
    """Returns the size of what it left. A library that fails to load only warns."""
    errors = (directory / "stderr").read_text().replace(workload.farewell, "")
    if errors and (not config.talks or "ld.so" in errors):
        raise BadRun(f"unexpected message: {errors[-2000:].strip()}")
    if not config.leaves:
        return 0
    size = sum(path.stat().st_size for path in directory.glob(config.leaves))
    if workload.allocates and not size:
        raise BadRun("the profiler left no profile")
    return size


def time_run(build: Path, workload: Workload, config: Config, directory: Path, cap: float,
             processor: int | None = None) -> Run:
    command = [str(build / "bench/launch"), "cost", str(workload.repeats),
               *variables(workload, config), *config.wrapper, *workload.command]
    try:
        load_seconds = execute(command, workload, directory, cap if config.slow else HUNG_SECONDS,
                               processor)
    except subprocess.TimeoutExpired:
        if not config.slow:
            raise
        return Run(cap, capped=True)
    lines = [line.split() for line in (directory / "cost").read_text().splitlines()]
    wall, cpu, resident = (median(float(line[i]) for line in lines) for i in range(3))
    return Run(load_seconds or wall, cpu, resident, check_profiler_ran(workload, config, directory),
               (directory / "stdout").read_text(),
               stats=stats_of(build, directory) if config.reads_stats else Stats())


@dataclass(frozen=True)
class Count:
    instructions: int
    in_profilers: int  # for a server: in them, libgcc and jemalloc, with their calls to libc
    seconds: float


def count_in_profilers(callgrinds_text: str) -> int:
    """The line after a call gives the callee's cost, not the caller's own."""
    count, is_profiler, is_call, calls_libc = 0, False, False, False
    for line in callgrinds_text.splitlines():
        if line.startswith("ob="):
            is_profiler = bool(re.search("/lib(heapsieve|forward|jemalloc|gcc)", line))
        elif line.startswith("cob="):
            calls_libc = "/libc.so" in line
        elif re.match(r"[\d+*-]\S* \d", line):
            if is_profiler and (calls_libc or not is_call):
                count += int(line.split()[1])
            calls_libc = False
        is_call = line.startswith("calls=")
    return count


def count_instructions(workload: Workload, config: Config, directory: Path) -> Count:
    """The count restarts at an exec, so `env` keeps the preload out of valgrind at no cost.

    cachegrind is several times quicker than callgrind, but does not tell modules apart.
    """
    tool, option = (("callgrind", "--compress-strings=no") if workload.requests
                    else ("cachegrind", "--cache-sim=no"))
    command = ["prlimit", f"--nofile={VALGRINDS_FILES}",
               "valgrind", f"--tool={tool}", option, f"--{tool}-out-file={tool}.out",
               "--trace-children=yes", "--log-file=valgrind.log", "env",
               *variables(workload, config), *workload.command]
    start = time.monotonic()
    seconds = execute(command, workload, directory, HUNG_SECONDS) or time.monotonic() - start
    check_profiler_ran(workload, config, directory)
    text = (directory / f"{tool}.out").read_text()
    total = re.search(r"^summary: (\d+)", text, re.MULTILINE)
    if not total:
        raise BadRun(f"{tool} wrote no total")
    return Count(int(total[1]), count_in_profilers(text) if workload.requests else 0, seconds)
