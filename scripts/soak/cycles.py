"""Attaches to busy hosts and detaches again, over and over. None may be harmed, or keep growing."""

import argparse
import contextlib
import itertools
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .command import bytes_under, heapsieve
from .programs import Failure

WORKS = ("allocating loading forking handling interrupted computing sleeping polling "
         "awaiting_signal reading receiving_all writing living_in_handler").split()
ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
              "mimalloc": "libmimalloc.so.2"}
THREADS = (1, 3)
ORDER, RESTING, ROUNDS = range(3)  # the words of `struct control` in tests/attach/busy.c
WORK, REST, END = range(3)
PATIENCE_SECONDS = 30
GAVE_UP = "safe moment"
DETACH_TRIES = 5
WARM_CYCLES = 2  # the first loads the library, and the second is the first to record every block
ROW = "{:<18}{:<9}{:>8}{:>7}{:>9}{:>9}{:>9}{:>12}  {}"


@dataclass(frozen=True)
class Size:
    kib: int = 0  # anonymous and resident
    mappings: int = 0
    descriptors: int = 0


@dataclass
class Outcome:
    cycles: int = 0
    give_ups: int = 0
    growth: Size = field(default_factory=Size)
    failure: str = ""


@dataclass(frozen=True)
class Host:
    process: subprocess.Popen[bytes]
    control: memoryview
    threads: int
    home: Path

    def harm(self, what: str) -> Failure:
        return Failure(f"HARMED: {what}. {(self.home / 'log').read_text().strip()}")

    def wait_for(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if self.process.poll() is not None:
                raise self.harm(f"it ended with status {self.process.returncode}")
            if time.monotonic() > deadline:
                raise self.harm("a thread hangs")
            time.sleep(0.001)

    def await_work(self) -> None:
        """Until each thread has done a whole round."""
        rounds = self.control[ROUNDS:ROUNDS + self.threads]
        before = rounds.tolist()
        self.wait_for(lambda: all(now >= then + 2 for now, then in zip(rounds, before)))

    def size(self) -> Size:
        self.control[ORDER] = REST
        self.wait_for(lambda: self.control[RESTING] == self.threads)
        proc = Path(f"/proc/{self.process.pid}")
        size = Size(int((proc / "smaps_rollup").read_text().split("Anonymous:")[1].split()[0]),
                    (proc / "maps").read_text().count("\n"), len(os.listdir(proc / "fd")))
        self.control[ORDER] = WORK
        self.wait_for(lambda: not self.control[RESTING])
        return size

    def end(self) -> None:
        self.control[ORDER] = END
        self.wait_for(lambda: self.process.poll() == 0)
        if (self.home / "log").read_text():
            raise self.harm("it printed something")


@contextlib.contextmanager
def started(build: Path, work: str, allocator: str, threads: int) -> Iterator[Host]:
    with (tempfile.TemporaryDirectory() as home, open(f"{home}/control", "w+b") as control,
          open(f"{home}/log", "wb") as log):
        control.truncate(mmap.PAGESIZE)
        process = subprocess.Popen([build / "tests/attach/busy", work, str(threads)], cwd=home,
                                   env={"LD_PRELOAD": ALLOCATORS[allocator]}, stdout=log, stderr=log,
                                   stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            yield Host(process, memoryview(mmap.mmap(control.fileno(), 0)).cast("Q"), threads,
                       Path(home))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def order(build: Path, host: Host, outcome: Outcome, verb: str, *flags: str | Path) -> bool:
    """Returns false if the command gave up. Whatever it says, the host must work on."""
    try:
        heapsieve(build, verb, host.process.pid, *flags)
    except Failure as failure:
        if GAVE_UP not in str(failure):
            raise
        outcome.give_ups += 1
        return False
    finally:
        host.await_work()
    return True


def repeat(build: Path, host: Host, cycles: int, outcome: Outcome) -> None:
    host.await_work()
    warm = None
    for _ in range(2 * cycles):
        interval = "exact" if outcome.cycles % 2 else "auto"
        if not order(build, host, outcome, "attach", "--interval", interval, "--output", host.home):
            continue
        if not any(order(build, host, outcome, "detach") for _ in range(DETACH_TRIES)):
            raise Failure("it could not be detached")
        outcome.cycles += 1
        profiles = list(host.home.glob(f"*.{host.process.pid}.*heap"))
        if len(profiles) != 1:
            raise Failure(f"a cycle left {len(profiles)} profiles")
        is_last_exact = outcome.cycles == cycles - cycles % 2
        if is_last_exact and not bytes_under(build, profiles[0], "passing_block", "total"):
            raise Failure("the profile lacks the host's blocks")
        for profile in host.home.glob("*.heap"):
            profile.unlink()
        if outcome.cycles == WARM_CYCLES:
            warm = host.size()
        if warm and outcome.cycles == cycles:
            last = host.size()
            outcome.growth = Size(last.kib - warm.kib, last.mappings - warm.mappings,
                                  last.descriptors - warm.descriptors)
            return host.end()
    raise Failure("the command gave up more often than not")


def run(build: Path, work: str, allocator: str, threads: int, cycles: int) -> Outcome:
    outcome = Outcome()
    try:
        with started(build, work, allocator, threads) as host:
            repeat(build, host, cycles, outcome)
    except (Failure, subprocess.TimeoutExpired) as failure:
        outcome.failure = str(failure)
    growth = outcome.growth
    # An allocator that is still warming up maps a little more, but not at every cycle.
    if growth.descriptors > 0 or growth.mappings >= max(cycles - WARM_CYCLES, 10):
        outcome.failure = outcome.failure or "it keeps growing"
    print(ROW.format(work, allocator, threads, outcome.cycles, outcome.give_ups, f"{growth.kib:+}",
                     f"{growth.mappings:+}", f"{growth.descriptors:+}", outcome.failure or "ok"),
          flush=True)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-attach ARGS=", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="the build directory")
    add("--cycles", type=int, default=21, help="of each host (21)")
    add("--works", nargs="+", choices=WORKS, default=WORKS)
    add("--allocators", nargs="+", choices=ALLOCATORS, default=list(ALLOCATORS))
    add("--threads", nargs="+", type=int, choices=range(1, 9), default=THREADS)
    arguments = parser.parse_args()
    if arguments.cycles < WARM_CYCLES:
        parser.error(f"--cycles must be at least {WARM_CYCLES}")
    print(ROW.format("work", "malloc", "threads", "cycles", "give-ups", "KiB", "mappings",
                     "descriptors", "").rstrip())
    outcomes = [run(arguments.build.resolve(), work, allocator, threads, arguments.cycles)
                for allocator, work, threads
                in itertools.product(arguments.allocators, arguments.works, arguments.threads)]
    failed = sum(bool(outcome.failure) for outcome in outcomes)
    print(f"{sum(outcome.cycles for outcome in outcomes):,} cycles and "
          f"{sum(outcome.give_ups for outcome in outcomes)} give-ups; "
          f"{failed} of {len(outcomes)} hosts failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
