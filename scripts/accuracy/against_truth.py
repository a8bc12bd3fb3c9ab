"""Scores the profile of a composed workload against the truth that it printed."""

import json
import math
from pathlib import Path

from bench.process import BadRun

from .product import Json, Product
from .score import FIGURES, KIB, MIB, Leaks, Score

THREAD_BYTES = 512  # glibc may allocate one block, of under this size, for a thread that it starts
DUE_SAMPLES, USUAL_INTERVAL = 20, 96 * KIB
MAPPER = "map_pages"  # the generator's function that calls mmap
STACKLESS = "a suspect with no stack"
NOT_FIRM = ("unsure", "unknown")
MOST_DELAY = 0.15  # of its length: a run that fell further behind did not keep to its shape


def true_range(views: Json, view: str, unit: str) -> tuple[float, float]:
    return views[view][unit], views["maybe_temporary" if view == "temporary" else view][unit]


def functions(site: Json) -> list[str]:
    return [frame["function"] for frame in site.get("frames") or []]


def score_totals(score: Score, truth: Json, report: Json) -> None:
    for view, unit in FIGURES:
        low, high = true_range(truth["totals"], view, unit)
        high += truth["threads_started"] * (THREAD_BYTES if unit == "bytes" else 1)
        score.check("totals", "totals", (view, unit), report["totals"][view], (low, high))
    score.note_peak(report, truth["totals"]["peak"]["bytes"])


def note_interval(score: Score, stack: Json, samples: int) -> None:
    """Finds the interval at which blocks of this mean size would be sampled so often."""
    size, count = stack["total"]["bytes"], stack["total"]["count"]
    if 100 <= samples < count / 2:
        score.intervals.append((size / count / -math.log1p(-samples / count), samples))


def score_sites(score: Score, truth: Json, report: Json) -> None:
    for site in truth["sites"]:
        for stack in site["stacks"]:
            names = [site["function"], stack["caller"]]
            found = [other for other in report["sites"] if functions(other)[:2] == names]
            if len(found) > 1:
                raise BadRun(f"seed {score.seed}: {names[0]} has {len(found)} stacks for one caller")
            if not found:
                score.note_absent(names[0], stack["total"]["bytes"])
            for reported in found:
                for view, unit in FIGURES:
                    score.check("sites", f"{names[0]} ({site['role']})", (view, unit),
                                reported[view], true_range(stack, view, unit))
                if site["largest_block"] <= 128 * KIB:
                    note_interval(score, stack, reported["total"]["samples"])


def is_due(score: Score, leak: Json, report: Json) -> bool:
    """By the samples that the report counts, or those that so many bytes should get."""
    if leak["function"] == MAPPER:
        return True
    counted = sum(site["live"]["samples"] for site in report["sites"]
                  if leak["function"] in functions(site))
    interval = max([USUAL_INTERVAL, *(interval for interval, _ in score.intervals)])
    return bool(max(counted, leak["leaked_bytes"] / interval) >= DUE_SAMPLES)


def judge_leaks(product: Product, profile: Path, score: Score, truth: Json, report: Json) -> Leaks:
    leak = next((site for site in truth["sites"] if site["leaked_bytes"]), None)
    limit = leak["leaked_bytes"] // 2 if leak else max(MIB, truth["totals"]["peak"]["bytes"] // 10)
    status, answer = product.leaks(profile, limit)
    suspects = [((functions(suspect) or [STACKLESS])[0], suspect["verdict"] not in NOT_FIRM)
                for suspect in answer["suspects"]]
    firm = {name for name, is_firm in suspects if is_firm}
    doubted = {name for name, _ in suspects} - firm
    healthy = {site["function"]: f"{site['function']} ({site['role']})"
               for site in truth["sites"] if site is not leak}
    if not leak:
        healthy[STACKLESS] = STACKLESS
    name = leak["function"] if leak else None
    if name == MAPPER and not truth["records_mappings"]:
        name = STACKLESS
    return Leaks(is_leaking=bool(leak), is_due=leak is not None and is_due(score, leak, report),
                 is_named=name in firm, is_doubted=name in doubted,
                 accused=[healthy[name] for name in healthy if name in firm],
                 doubted=[healthy[name] for name in healthy if name in doubted],
                 limit=limit, status=status)


def judge(product: Product, root: Path, wants_verdicts: bool, seed: int) -> Score:
    truth = json.loads((root / str(seed) / "truth.json").read_text())
    profile = root / str(seed) / "profile.heap"
    report = product.report(profile)
    score = Score(truth["family"], seed)
    score_totals(score, truth, report)
    score_sites(score, truth, report)
    score.was_stalled = truth["steady"] and truth["late_seconds"] > MOST_DELAY * truth["seconds"]
    if wants_verdicts and truth["steady"] and not score.was_stalled:
        score.leaks = judge_leaks(product, profile, score, truth, report)
    return score
