"""Schedules the runs: timed ones singly and interleaved, counted ones two at a time."""

import contextlib
import random
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .configs import Config
from .figures import Series
from .output import progress
from .process import BadRun, Run, count_instructions, time_run
from .workloads import Workload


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

    def select(self, names: Iterable[str], measure: str) -> list[Config]:
        """Those of `names` that the user chose, with their baselines."""
        wanted = {name for name in names if name in self.chosen and measure in self.measures}
        needed = wanted | {self.configs[name].baseline for name in wanted}
        return [config for config in self.configs.values() if config.name in needed]

    @contextlib.contextmanager
    def directory(self, workload: Workload, config: Config, what: str) -> Iterator[Path]:
        label = f"{workload.label}, {config.name}, {what}"
        progress(label)
        with tempfile.TemporaryDirectory(prefix="heapsieve-bench-") as path:
            try:
                yield Path(path)
            except BadRun as error:
                raise BadRun(f"{label}: {error}") from error
            finally:
                if self.keep:
                    kept = self.keep / re.sub(r"[^\w.]+", "-", label)
                    shutil.rmtree(kept, ignore_errors=True)
                    shutil.copytree(path, kept, ignore=shutil.ignore_patterns("redis[-.]s*"))

    def time_once(self, workload: Workload, config: Config) -> Run:
        with self.directory(workload, config, "timed") as directory:
            return time_run(self.build, workload, config, directory, self.cap_seconds)

    def time(self, workloads: Sequence[Workload], names: Iterable[str],
             rounds: int | None = None) -> list[dict[str, Series]]:
        """Each round runs every workload in every configuration, in an order of its own."""
        configs = self.select(names, "time")
        runs: list[dict[str, list[Run]]] = [{c.name: [] for c in configs} for _ in workloads]
        for turn in range(rounds or self.rounds):
            shuffler = random.Random(turn)
            for workload, runs_of in zip(workloads, runs):
                # The slow ones go last, so that the others stay close to their baseline in time.
                for config in sorted(configs, key=lambda c: (c.slow, shuffler.random())):
                    if not config.slow or turn < self.slow_rounds:
                        runs_of[config.name].append(self.time_once(workload, config))
        for workload, runs_of in zip(workloads, runs):
            self.check_outputs(workload, runs_of)
        return [{c.name: Series(runs_of[c.name], runs_of.get(c.baseline or "", []))
                 for c in configs} for runs_of in runs]

    def check_outputs(self, workload: Workload, runs_of: dict[str, list[Run]]) -> None:
        outputs = {run.output: name for name, runs in runs_of.items() for run in runs
                   if not run.capped and not self.configs[name].talks}
        if len(outputs) > 1 and not workload.times_itself:
            raise BadRun(f"{workload.label}: the output differs: {outputs}")

    def count(self, workload: Workload, names: Iterable[str]) -> dict[str, tuple[int, int]]:
        """For each configuration, its instructions and those of its baseline, or its own again."""
        def count_one(config: Config) -> int:
            with self.directory(workload, config, "counted") as directory:
                return count_instructions(workload, config, directory)

        configs = self.select(names, "instructions")
        with ThreadPoolExecutor(2) as pool:
            counts = dict(zip((c.name for c in configs), pool.map(count_one, configs)))
        return {c.name: (counts[c.name], counts[c.baseline or c.name]) for c in configs}
