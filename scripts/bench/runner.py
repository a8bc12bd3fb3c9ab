"""Schedules the runs: singly, in pairs that share a processor, or counted two at a time."""

import contextlib
import os
import random
import re
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from .configs import Config
from .figures import Series
from .output import progress
from .process import BadRun, Count, Run, count_instructions, time_run
from .workloads import Workload

Counts = dict[str, tuple[int, int]]
KEEPING = threading.Lock()  # two runs of one configuration may end together


def padded(config: Config, chance: random.Random) -> Config:
    """The environment's size moves the stack and some heaps, which can be worth 2% either way."""
    padding = {f"PADDING_{i}": "x" * chance.randrange(300) for i in range(chance.randrange(8))}
    return replace(config, environment={**config.environment, **padding})


@dataclass(frozen=True)
class Runner:
    build: Path
    configs: dict[str, Config]
    chosen: list[str]  # configurations
    measures: list[str]
    size: str
    counted_size: str
    rounds: int
    slow_rounds: int
    cap_seconds: float
    keep: Path | None
    everything: bool  # also the comparisons that no target needs

    def extra(self, *names: str) -> tuple[str, ...]:
        return names if self.everything else ()

    def select(self, names: Iterable[str], measure: str) -> list[Config]:
        """Those of `names` that the user chose, with their baselines."""
        wanted = {name for name in names if name in self.chosen and measure in self.measures}
        needed = wanted | {self.configs[name].baseline for name in wanted}
        return [config for config in self.configs.values() if config.name in needed]

    def slowed(self, times: float) -> "Runner":
        """For programs that get so many times less done in a second than they would alone."""
        return replace(self, configs={name: c.slowed(times) for name, c in self.configs.items()})

    @contextlib.contextmanager
    def directory(self, workload: Workload, config: Config, what: str,
                  parent: Path | None = None) -> Iterator[Path]:
        label = f"{workload.label}, {config.name}, {what}"
        progress(label)
        with tempfile.TemporaryDirectory(prefix="heapsieve-bench-", dir=parent) as path:
            try:
                yield Path(path)
            except BadRun as error:
                raise BadRun(f"{label}: {error}") from error
            finally:
                if self.keep:
                    kept = self.keep / re.sub(r"[^\w.]+", "-", label)
                    with KEEPING:
                        shutil.rmtree(kept, ignore_errors=True)
                        shutil.copytree(path, kept, ignore=shutil.ignore_patterns("redis-s*", "*.sock"))

    def time_once(self, workload: Workload, config: Config, processor: int | None = None) -> Run:
        with self.directory(workload, config, "timed") as directory:
            return time_run(self.build, workload, config, directory, self.cap_seconds, processor)

    def time(self, workloads: Sequence[Workload], names: Iterable[str],
             rounds: int | None = None) -> list[dict[str, Series]]:
        """Each round runs every workload in every configuration, in an order of its own."""
        configs = self.select(names, "time")
        runs: list[dict[str, list[Run]]] = [{c.name: [] for c in configs} for _ in workloads]
        for turn in range(rounds or self.rounds):
            shuffler = random.Random(turn)
            for workload, runs_of in zip(workloads, runs):
                for config in shuffler.sample(configs, len(configs)):
                    earlier = runs_of[config.name]
                    if not any(run.capped for run in earlier):
                        earlier.append(self.time_once(workload, config))
        timed = [{c.name: Series(runs_of[c.name], runs_of.get(c.baseline or "", []))
                  for c in configs} for runs_of in runs]
        for workload, series in zip(workloads, timed):
            self.check_outputs(workload, series)
        return timed

    def time_pair(self, workload: Workload, config: Config, processor: int,
                  turn: int) -> tuple[Run, Run]:
        """Runs a configuration and its baseline at once, on one processor."""
        chance, order = random.Random(f"{config.name} {turn}"), 1 if turn % 2 else -1
        both = [padded(c, chance) for c in (config, self.configs[config.baseline or ""])]
        with ThreadPoolExecutor(2) as pool:
            runs = list(pool.map(lambda c: self.time_once(workload, c, processor), both[::order]))
        run, baseline = runs[::order]
        return run, baseline

    def time_in_pairs(self, workload: Workload, names: Iterable[str]) -> dict[str, Series]:
        """The two of a pair take turns of a few milliseconds, so the machine's moods hit both."""
        runner = self.slowed(2)
        configs = [c for c in runner.select(names, "time") if c.baseline]
        # A server leaves the other processor to its clients.
        processors = sorted(os.sched_getaffinity(0))[:1 if workload.requests else 2]
        timed = {c.name: Series([], []) for c in configs}

        def work(lane: int) -> list[tuple[str, tuple[Run, Run]]]:
            return [(c.name, runner.time_pair(workload, c, processors[lane], turn))
                    for turn in range(lane * self.rounds // len(processors),
                                      (lane + 1) * self.rounds // len(processors))
                    for c in random.Random(turn).sample(configs, len(configs))]

        with ThreadPoolExecutor(len(processors)) as pool:
            for pairs in pool.map(work, range(len(processors))):
                for name, (run, baseline) in pairs:
                    timed[name].runs.append(run)
                    timed[name].baseline.append(baseline)
        self.check_outputs(workload, timed)
        return timed

    def check_outputs(self, workload: Workload, timed: dict[str, Series]) -> None:
        outputs = {run.output: name for name, series in timed.items()
                   for run in (*series.runs, *series.baseline)
                   if not run.capped and not self.configs[name].talks}
        if len(outputs) > 1 and not workload.times_itself:
            raise BadRun(f"{workload.label}: the output differs: {outputs}")

    def count_once(self, workload: Workload, config: Config) -> Count:
        with self.directory(workload, config, "counted") as directory:
            return count_instructions(workload, config, directory)

    def count(self, workload: Workload, names: Iterable[str]) -> Counts:
        """For each configuration, its instructions and those of its baseline, or its own again."""
        configs = self.select(names, "instructions")
        if not configs:
            return {}
        bare = [c for c in configs if not c.baseline]
        native_seconds = self.time_once(workload, bare[0]).wall
        with ThreadPoolExecutor(2) as pool:
            results = {c.name: result for c, result in
                       zip(bare, pool.map(lambda c: self.count_once(workload, c), bare))}
            slowdown = results[bare[0].name].seconds / native_seconds
            rest = [c.slowed(slowdown) for c in configs if c.baseline]
            results |= {c.name: result for c, result in
                        zip(rest, pool.map(lambda c: self.count_once(workload, c), rest))}

        def compare(count: Count, base: Count) -> tuple[int, int]:
            # A server's own work varies by up to 1%, with its random seeds and its timers.
            added = (count.in_profilers - base.in_profilers if workload.requests
                     else count.instructions - base.instructions)
            return base.instructions + added, base.instructions

        return {c.name: compare(results[c.name], results[c.baseline or c.name]) for c in configs}
