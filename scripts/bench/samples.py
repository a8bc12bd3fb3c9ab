"""The row for a sample and its free inside a real program, where the caches are cold."""

from collections.abc import Iterator
from dataclasses import replace

from . import workloads
from .figures import Figure, Series
from .output import Verdict, table
from .process import BadRun
from .runner import Runner

PROGRAMS = ("python", "compiler")
LIMIT_US = 1
ROUNDS_FACTOR = 3  # the samples are about 1% of a run, which is near the noise of one pair


def added_us(series: Series) -> Figure:
    def of_pair(added_seconds: float, added_samples: int) -> float:
        if added_samples <= 0:
            raise BadRun("the finer interval took no more samples")
        return added_seconds / added_samples * 1e6

    return Figure.of(of_pair(run.cpu - base.cpu, run.stats.samples - base.stats.samples)
                     for run, base in zip(series.runs, series.baseline))


def cold_sample(runner: Runner) -> Iterator[Verdict]:
    """The baseline has the same hooks and safepoints, and next to no samples."""
    configs = {name: replace(config, reads_stats=True) for name, config in runner.configs.items()}
    configs["default"] = replace(configs["default"], baseline="1G")
    configs["1G"] = replace(configs["1G"], baseline=None)
    runner = replace(runner, configs=configs, rounds=runner.rounds * ROUNDS_FACTOR)
    rows = []
    for name in PROGRAMS:
        for series in runner.time_in_pairs(workloads.REAL[name](runner.size), ["default"]).values():
            added = added_us(series)
            rows.append([name, f"{series.alone(lambda run: run.stats.samples).value:,.0f}",
                         f"{added:.2f}", f"{series.alone(lambda run: run.stats.timed_ns / 1e3):.2f}"])
            yield Verdict(f"a sample and its free, inside {name}", f"≤ {LIMIT_US} µs",
                          f"{added:.2f} µs", added.value <= LIMIT_US)
    table(["A sample and its free", "Samples", "µs, default less 1G", "µs, by its own timers"], rows)
