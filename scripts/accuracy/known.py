"""Bias and coverage, from a program that knows what each of its sites allocated."""

import json
import math
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, stdev

from bench.output import Verdict, progress, table
from bench.process import BadRun

MOST_STANDARD_ERRORS = 3.5  # a fair sampler fails one of a dozen sites in under 1% of runs
MANY_SAMPLES = 20


@dataclass(frozen=True)
class Figure:
    error: float  # relative
    samples: int
    is_covered: bool


def run_once(build: Path, pattern: str, seed: int) -> dict[str, Figure]:
    progress(f"{pattern}, seed {seed}")
    with tempfile.TemporaryDirectory(prefix="heapsieve-accuracy-") as directory:
        truths = subprocess.check_output([build / "tests/hosts/patterns", pattern], text=True, env={
            "LD_PRELOAD": str(build / "libheapsieve.so"), "HEAPSIEVE_OUTPUT": directory,
            "HEAPSIEVE_SEED": str(seed)})
        report = json.loads(subprocess.check_output(
            [build / "heapsieve", "report", "--format", "json", directory],
            env={**os.environ, "DEBUGINFOD_URLS": ""}))
    figures = {}
    for name, total, live in map(str.split, truths.splitlines()):
        view, truth = ("live", int(live)) if int(live) else ("total", int(total))
        found = [site[view] for site in report["sites"]
                 if site["frames"] and site["frames"][0]["function"] == name]
        if len(found) > 1:
            raise BadRun(f"{pattern}: {name} has {len(found)} stacks")
        sums = found[0] if found else defaultdict(int)
        figures[f"{pattern}, {name}, {view}"] = Figure(
            sums["bytes"] / truth - 1, sums["samples"],
            sums["bytes_low"] <= truth <= sums["bytes_high"])
    return figures


def coverage_verdict(what: str, figures: list[Figure], most: float) -> Verdict:
    shown = [figure.is_covered for figure in figures if figure.samples]
    coverage = fmean(shown)
    return Verdict(f"Coverage, {what}", f"93% to {most:.0%}", f"{coverage:.1%} of {len(shown)}",
                   0.93 <= coverage <= most)


def measure(build: Path, seeds: int) -> Iterator[Verdict]:
    sites: dict[str, list[Figure]] = defaultdict(list)
    for pattern in subprocess.check_output([build / "tests/hosts/patterns"], text=True).split():
        with ThreadPoolExecutor(2) as pool:
            for figures in pool.map(partial(run_once, build, pattern), range(seeds)):
                for name, figure in figures.items():
                    sites[name].append(figure)
    rows, worst = [], 0.0
    many: list[Figure] = []
    few: list[Figure] = []
    for name, runs in sites.items():
        errors, samples = [run.error for run in runs], fmean(run.samples for run in runs)
        bias, error = fmean(errors), stdev(errors) / math.sqrt(seeds)
        worst = max(worst, abs(bias) / max(error, 1e-9))
        (many if samples >= MANY_SAMPLES else few).extend(runs)
        shown = [run.is_covered for run in runs if run.samples]
        rows.append([name, f"{samples:.0f}", f"{bias:+.1%} ± {error:.1%}",
                     f"{sum(shown)} of {len(shown)}"])
    table(["Site", "Samples", "Bias ± standard error", "Covered"], rows)
    yield Verdict("Bias of any site", f"≤ {MOST_STANDARD_ERRORS} standard errors", f"{worst:.1f}",
                  worst <= MOST_STANDARD_ERRORS)
    yield coverage_verdict(f"sites of {MANY_SAMPLES} samples or more", many, 0.99)
    yield coverage_verdict("smaller sites", few, 1)
