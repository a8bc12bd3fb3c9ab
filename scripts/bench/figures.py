"""Medians with their spread, and the comparison of interleaved runs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median

from .process import Run

MIB = 1024 * 1024
Metric = Callable[[Run], float]


def wall(run: Run) -> float:
    return run.wall


def cpu(run: Run) -> float:
    return run.cpu


def resident_mib(run: Run) -> float:
    return run.resident / MIB


def printed_ns(run: Run) -> float:
    return float(run.output)


@dataclass(frozen=True)
class Figure:
    """A median and its 95% interval. Under six rounds there is none, and it is their range."""
    value: float
    low: float
    high: float
    rounds: int

    @staticmethod
    def of(measured: Iterable[float]) -> "Figure":
        values = sorted(value for value in measured if not math.isnan(value))
        if not values:
            return Figure(math.nan, math.nan, math.nan, 0)
        # How many of the values lie below the true median is binomial.
        n, dropped = len(values), 0
        while 40 * sum(math.comb(n, below) for below in range(dropped + 2)) <= 2 ** n:
            dropped += 1
        return Figure(median(values), values[dropped], values[-1 - dropped], n)

    def __format__(self, style: str) -> str:
        if not self.rounds:
            return ""
        spread = f" ({self.low:{style}} to {self.high:{style}})" if self.rounds > 1 else ""
        return f"{self.value:{style}}{spread}"


@dataclass(frozen=True)
class Series:
    """The runs of one configuration, and those of its baseline, round by round."""
    runs: list[Run]
    baseline: list[Run]

    @property
    def capped(self) -> bool:
        return any(run.capped for run in self.runs)

    def alone(self, metric: Metric) -> Figure:
        return Figure.of(metric(run) for run in self.runs)

    def slower(self, metric: Metric) -> Figure:
        return Figure.of(metric(a) / metric(b) - 1 for a, b in zip(self.runs, self.baseline))

    def ratio(self, metric: Metric) -> Figure:
        return Figure.of(metric(a) / metric(b) for a, b in zip(self.runs, self.baseline))

    def added(self, metric: Metric, scale: float = 1) -> Figure:
        return Figure.of((metric(a) - metric(b)) * scale for a, b in zip(self.runs, self.baseline))

    def noise(self, metric: Metric) -> float:
        """For bare against bare: the median distance of the ratio from 1."""
        return median(abs(metric(a) / metric(b) - 1) for a, b in zip(self.runs, self.baseline))
