"""How long attaching pauses a process, what it then costs, and what it leaves behind."""

import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .figures import Figure
from .output import Verdict, progress, table
from .process import BadRun, stop
from .runner import Runner

THREADS = 4
SETTLE_SECONDS = 0.05  # for a paused thread to end its round
PAUSE_TARGET_MS = 20
OURS = ("First attach", "Detach", "Later attach")
Pair = tuple[float, float]


@dataclass(frozen=True)
class Host:
    runner: Runner
    process: "subprocess.Popen[bytes]"
    home: str

    def ask(self, question: bytes) -> Pair:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(question)
        words = self.process.stdout.readline().split()
        if len(words) != 2:
            raise BadRun(f"the host ended with status {self.process.wait()}")
        return float(words[0]), float(words[1])

    def pause_ms(self) -> Pair:
        """Since it was last asked."""
        time.sleep(SETTLE_SECONDS)
        clock_ns, unqueued_ns = self.ask(b"p")
        return clock_ns / 1e6, unqueued_ns / 1e6

    def order(self, verb: str) -> None:
        flags = ["--interval", "512K", "--output", self.home] if verb == "attach" else []
        result = subprocess.run([self.runner.build / "heapsieve", verb, str(self.process.pid), *flags],
                                capture_output=True, text=True, check=False)
        if result.returncode:
            raise BadRun(f"{verb} failed: {result.stderr}")


@contextmanager
def started(runner: Runner, threads: int, preload: str = "") -> Iterator[Host]:
    with (tempfile.TemporaryDirectory(prefix="heapsieve-bench-", dir="/dev/shm") as home,
          subprocess.Popen([runner.build / "bench/attached", str(threads)], cwd=home, bufsize=0,
                           env={"LD_PRELOAD": preload, "HEAPSIEVE_INTERVAL": "512K"},
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process):
        try:
            host = Host(runner, process, home)
            host.pause_ms()
            yield host
        finally:
            process.kill()


def heaptrack_pause_ms(host: Host) -> Pair:
    with subprocess.Popen(["heaptrack", "-o", "heaptrack", "-p", str(host.process.pid)],
                          cwd=host.home, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, start_new_session=True) as heaptrack:
        assert heaptrack.stdout
        try:
            if not any(b"injection finished" in line for line in heaptrack.stdout):
                raise BadRun("heaptrack did not attach")
            with open(f"/proc/{host.process.pid}/maps") as maps:
                if "libheaptrack" not in maps.read():
                    raise BadRun("heaptrack did not load its library")
            return host.pause_ms()
        finally:
            stop(heaptrack)
            Path(f"/tmp/heaptrack_fifo{heaptrack.pid}").unlink(missing_ok=True)


def attach_pause(runner: Runner) -> Iterator[Verdict]:
    pauses: dict[str, list[Pair]] = defaultdict(list)
    for number in range(runner.rounds):
        progress(f"attach-pause, round {number + 1}")
        with started(runner, THREADS) as host:
            pauses["Nothing"].append(host.pause_ms())
            for name, verb in zip(OURS, ("attach", "detach", "attach")):
                host.order(verb)
                pauses[name].append(host.pause_ms())
    for _ in range(runner.slow_rounds if "heaptrack" in runner.chosen else 0):
        with started(runner, THREADS) as host:
            pauses["heaptrack -p"].append(heaptrack_pause_ms(host))
    worst = {name: max(pause[1] for pause in runs) for name, runs in pauses.items()}
    table(["Longest pause, ms", "By the clock", "Less waits for a processor", "Worst of those"],
          [[name, *(f"{Figure.of(column):.1f}" for column in zip(*runs)), f"{worst[name]:.1f}"]
           for name, runs in pauses.items()])
    for name in OURS:
        yield Verdict(f"{name.lower()}: longest pause", f"< {PAUSE_TARGET_MS} ms",
                      f"{worst[name]:.1f} ms", worst[name] < PAUSE_TARGET_MS)


def attach_cost(runner: Runner) -> Iterator[Verdict]:
    costs: dict[str, Pair] = {}
    with started(runner, 1, str(runner.build / "libheapsieve.so")) as host:
        costs["Preloaded"] = host.ask(b"c")
    with started(runner, 1) as host:
        costs["Bare"] = host.ask(b"c")
        for name, verb in (("Attached", "attach"), ("Detached", "detach")):
            host.order(verb)
            costs[name] = host.ask(b"c")
    added = {name: cost[0] - costs["Bare"][0] for name, cost in costs.items()}
    if min(added["Preloaded"], added["Attached"]) <= 0:
        raise BadRun("the library's instructions were not counted")
    table(["A malloc and its free", "Instructions", "Added", "ns"],
          [[name, f"{count:.2f}", f"{added[name]:.2f}", f"{ns:.1f}"]
           for name, (count, ns) in costs.items()])
    yield Verdict("attached: instructions added to a pair", f"≤ {added['Preloaded']:.2f}, as preloaded",
                  f"{added['Attached']:.2f}", added["Attached"] <= added["Preloaded"])
    yield Verdict("detached: instructions added to a pair", "0", f"{added['Detached']:.2f}",
                  added["Detached"] == 0)
