"""Scores the sampled runs of a real program against its two exact runs."""

from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from pathlib import Path

from .product import Json, Product, each
from .real import EXACT, profile_of
from .score import FIGURES, UNITS, VIEWS, Score

TOP_SITES = 10
MOST_DIFFERENCE = 0.02  # a figure that differs more between the exact runs is not judged
LEAST_SLACK = 0.001  # the profiler's own variables differ, and a program may copy them
SLOWED_NS = 1_000_000, 10_000_000  # lives that may be under a millisecond at full speed

Stack = tuple[object, ...]
Range = tuple[float, float]


@dataclass(frozen=True)
class Truth:
    totals: dict[tuple[str, str], Range]
    sites: dict[tuple[Stack, str, str], Range]
    peak_bytes: float
    difference: float  # the largest between the two runs' totals

    def unjudged(self) -> str:
        names = [f"{view} {UNITS[unit]}" for view, unit in FIGURES
                 if (view, unit) not in self.totals]
        return ", ".join(names) or "nothing"


def frame_key(frame: Json) -> object:
    """Code that was compiled at run time has no module, and no address that lasts."""
    if frame["function"]:
        return frame["function"], frame["file"], frame["line"]
    return frame["module"] and (frame["module"], frame["offset"])


def sites_of(report: Json) -> dict[Stack, Json | None]:
    """None stands for sites that cannot be told apart."""
    sites: dict[Stack, Json | None] = {}
    for site in report["sites"]:
        stack = tuple(map(frame_key, site["frames"]))
        sites[stack] = None if stack in sites else site
    return sites


def difference(values: list[float]) -> float:
    return (max(values) - min(values)) / max(*values, 1)


def slowed(site: Json, unit: str) -> float:
    """What may have missed being temporary only because `exact` slows the program."""
    size = sum(one["bytes"] for one in site["lifetimes"]
               if SLOWED_NS[0] <= one["from_ns"] < SLOWED_NS[1])
    lasting = {name: site["total"][name] - site["live"][name] - site["temporary"][name]
               for name in UNITS}
    return float(lasting[unit] * min(1, size / max(lasting["bytes"], 1)))


def agreed(values: list[float], sites: list[Json], view: str, unit: str) -> Range | None:
    """A third run may fall outside the two, so the range is widened by their difference."""
    slack = max(difference(values), LEAST_SLACK)
    if slack > MOST_DIFFERENCE:
        return None
    more = sum(slowed(site, unit) for site in sites) if view == "temporary" else 0
    return min(values) * (1 - slack), max(values) * (1 + slack) + more


def read_truth(product: Product, directory: Path) -> Truth:
    reports = each("exact runs", product.report, [profile_of(directory, run) for run in EXACT])
    first, second = ({stack: site for stack, site in sites_of(report).items() if site}
                     for report in reports)
    values = {(view, unit): [report["totals"][view][unit] for report in reports]
              for view, unit in FIGURES}
    sites = {}
    for view in VIEWS:
        sizes = {stack: site[view]["bytes"] for stack, site in first.items() if stack in second}
        for stack in nlargest(TOP_SITES, sizes, key=sizes.__getitem__):
            for unit in UNITS:
                if both := agreed([first[stack][view][unit], second[stack][view][unit]],
                                  [first[stack]], view, unit):
                    sites[stack, view, unit] = both
    totals = {figure: both for figure in FIGURES
              if (both := agreed(values[figure], reports[0]["sites"], *figure))}
    return Truth(totals, sites, sum(values["peak", "bytes"]) / 2,
                 max(map(difference, values.values())))


def judge_one(product: Product, directory: Path, truth: Truth, seed: int) -> Score:
    report = product.report(profile_of(directory, str(seed)))
    score = Score(directory.name, seed)
    for (view, unit), both in truth.totals.items():
        score.check("totals", "totals", (view, unit), report["totals"][view], both)
    if ("peak", "bytes") in truth.totals:
        score.note_peak(report, truth.peak_bytes)
    sites = sites_of(report)
    for (stack, view, unit), both in truth.sites.items():
        if stack not in sites and (view, unit) == ("total", "bytes"):
            score.note_absent(f"the site at {stack[0]}", both[0])
        if site := sites.get(stack):
            name = next((frame["function"] for frame in site["frames"] if frame["function"]), "?")
            score.check("sites", name[:40], (view, unit), site[view], both)
    return score


def judge(product: Product, directory: Path, seeds: list[int]) -> tuple[Truth, list[Score]]:
    truth = read_truth(product, directory)
    return truth, each(f"reports of {directory.name}",
                       partial(judge_one, product, directory, truth), seeds)
