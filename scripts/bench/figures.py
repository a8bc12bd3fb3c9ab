"""Medians with their spread, and the comparison of interleaved runs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median, quantiles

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
    """A median and the quartiles around it."""
    value: float
    low: float
    high: float
    rounds: int

    @staticmethod
    def of(measured: Iterable[float]) -> "Figure":
        values = [value for value in measured if not math.isnan(value)]
        if len(values) < 2:
            only = values[0] if values else math.nan
            return Figure(only, only, only, len(values))
        low, middle, high = quantiles(values, method="inclusive")
        return Figure(middle, low, high, len(values))

    @property
    def error(self) -> float:
        """Half the width of the median's 95% interval, as a box plot's notch has it."""
        return 1.57 * (self.high - self.low) / math.sqrt(self.rounds)

    def __format__(self, style: str) -> str:
        if not self.rounds:
            return ""
        spread = f" ± {self.error:{style.lstrip('+')}}" if self.rounds > 1 else ""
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
