"""The tables and targets of the estimates: coverage, the peak, and the interval of `auto`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from bench.output import Verdict, paragraph, table

from .score import FIGURES, KIB, UNITS, Score

COVERAGE = 0.93
CHANCE = 0.01  # fewer hits than a coverage of 93% gives this often are too few
COARSEST = 512 * KIB

Groups = dict[str, list[Score]]


@dataclass(frozen=True)
class Cell:
    hits: int
    checks: int
    runs: int
    lacks_interval: bool

    @property
    def share(self) -> float:
        return 0 if self.lacks_interval else self.hits / self.checks if self.checks else 1

    @property
    def is_surely_low(self) -> bool:
        """A run's sites miss together, so they count as half as many, and at least as one."""
        count = max(self.runs, self.checks // 2)
        return self.lacks_interval or self.share < COVERAGE and CHANCE > sum(
            math.exp(math.lgamma(count + 1) - math.lgamma(k + 1) - math.lgamma(count - k + 1)
                     + k * math.log(COVERAGE) + (count - k) * math.log(1 - COVERAGE))
            for k in range(round(self.share * count) + 1))

    def __str__(self) -> str:
        if self.lacks_interval or not self.checks:
            return "none" if self.checks else "-"
        text = f"{100 * self.hits // self.checks}%"
        return f"**{text}**" if self.is_surely_low else text


def cell(scores: list[Score], scope: str, figure: tuple[str, str]) -> Cell:
    runs = [[check.holds for check in score.checks
             if check.scope == scope and (check.view, check.unit) == figure] for score in scores]
    results = [holds for run in runs for holds in run]
    return Cell(results.count(True), len(results), sum(map(bool, runs)), None in results)


def coverage(kind: str, groups: Groups, scope: str, is_strict: bool) -> Verdict:
    everyone = [score for scores in groups.values() for score in scores]
    overall = [cell(everyone, scope, figure) for figure in FIGURES]
    rows = sorted(((name, [cell(scores, scope, figure) for figure in FIGURES])
                   for name, scores in groups.items()),
                  key=lambda row: min(one.share for one in row[1]))
    paragraph(f"### Coverage of the 95% interval by {kind}: {scope}")
    table([kind.capitalize(), "Runs", *(f"{view.capitalize()} {UNITS[unit]}" for view, unit in FIGURES)],
          [[name, str(len(groups[name])), *map(str, cells)] for name, cells in rows]
          + [["all", str(len(everyone)), *map(str, overall)]])
    cells = [one for _, row in rows for one in row if one.checks]
    low = sum(one.share < COVERAGE for one in cells)
    surely = sum(one.is_surely_low for one in cells)
    paragraph(f"{low} of {len(cells)} figures are under {COVERAGE:.0%}. The {surely} in bold are "
              "further under it than chance explains.")
    is_met = not (low if is_strict else surely) and all(one.share >= COVERAGE for one in overall)
    return Verdict(f"Coverage of {scope}, each {kind}",
                   f"≥ {COVERAGE:.0%}" + ("" if is_strict else " overall; none in bold"),
                   f"{surely} bold, {low} under; worst {min(one.share for one in rows[0][1]):.0%} "
                   f"({rows[0][0]}); overall from {min(one.share for one in overall):.1%}", is_met)


def peaks(kind: str, groups: Groups) -> Iterator[Verdict]:
    ratios = {name: found for name, scores in groups.items()
              if (found := [score.peak_ratio for score in scores if score.peak_ratio is not None])}
    if not ratios:
        return
    names = sorted(ratios, key=lambda name: -abs(median(ratios[name]) - 1))
    paragraph(f"### The peak over the truth by {kind}, for heaps of 10 MiB or more")
    table([kind.capitalize(), "Runs", "Median", "Lowest", "Highest"],
          [[name, str(len(ratios[name])), *(f"{pick:.3f}" for pick in (
              median(ratios[name]), min(ratios[name]), max(ratios[name])))] for name in names])
    worst = median(ratios[names[0]])
    yield Verdict(f"Median peak, each {kind}", "within 10%", f"{worst - 1:+.1%} ({names[0]})",
                  abs(worst - 1) <= 0.1)


def is_too_coarse(interval: float, samples: int) -> bool:
    """It is measured from a count of samples, so it must pass the limit by 4 standard errors."""
    return interval * (1 - 4 / math.sqrt(samples)) > COARSEST


def intervals(groups: Groups) -> Iterator[Verdict]:
    measured = {name: found for name, scores in groups.items()
                if (found := [pair for score in scores for pair in score.intervals])}
    if not measured:
        return
    names = sorted(measured, key=lambda name: max(measured[name]), reverse=True)
    paragraph("### The widest interval, as a site's mean over its run")
    table(["Family", "KiB", "From samples"],
          [[name, f"{max(measured[name])[0] / KIB:.0f}", str(max(measured[name])[1])]
           for name in names])
    yield Verdict("Widest interval", f"≤ {COARSEST // KIB} KiB",
                  f"{max(measured[names[0]])[0] / KIB:.0f} KiB ({names[0]})",
                  not any(is_too_coarse(*pair) for found in measured.values() for pair in found))


def show(kind: str, groups: Groups, is_strict: bool) -> list[Verdict]:
    return [coverage(kind, groups, "totals", is_strict), coverage(kind, groups, "sites", is_strict),
            *peaks(kind, groups), *intervals(groups)]
