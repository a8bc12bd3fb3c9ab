"""Lists the runs that got something wrong, each with the command that shows it again."""

import argparse
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from bench.output import paragraph

from .estimates import COARSEST, COVERAGE, Groups, cell, is_too_coarse
from .score import FIGURES, KIB, Leaks

MOST_SHOWN = 3  # faults of one run


@dataclass(frozen=True)
class Fault:
    part: str
    group: str
    seed: int
    texts: list[str]


def leak_faults(run: Leaks) -> Iterator[str]:
    if run.is_due and not run.is_named:
        yield "the leak is only unsure" if run.is_doubted else "the leak is not named"
    if run.is_due and run.status == 0 or not run.is_leaking and run.status != 0:
        yield f"--fail-above {run.limit} gives {run.status}"
    yield from (f"{site} is accused" for site in run.accused)
    if run.status and not run.is_leaking:
        yield from (f"{site} is unsure" for site in run.doubted)


def of_verdicts(groups: Groups) -> list[Fault]:
    return [Fault("verdicts", score.group, score.seed, texts)
            for scores in groups.values() for score in scores
            if score.leaks and (texts := list(leak_faults(score.leaks)))]


def of_estimates(part: str, groups: Groups, wants_all: bool, is_strict: bool) -> Iterator[Fault]:
    """One interval in twenty should miss, so a miss is a fault only where too many do."""
    for scores in groups.values():
        cells = {(scope, *figure): cell(scores, scope, figure)
                 for scope in ("totals", "sites") for figure in FIGURES}
        low = {key for key, one in cells.items()
               if wants_all or one.is_surely_low or is_strict and one.share < COVERAGE}
        for score in scores:
            texts = [check.detail for check in score.checks
                     if check.holds is False and (check.scope, check.view, check.unit) in low]
            if any(is_too_coarse(*pair) for pair in score.intervals):
                texts.insert(0, f"the interval is over {COARSEST // KIB} KiB")
            if texts:
                yield Fault(part, score.group, score.seed, texts)


def command(fault: Fault, options: argparse.Namespace) -> str:
    words = ["--part", fault.part, "--only", fault.group, "--seeds", str(fault.seed)]
    if fault.part != "verdicts":
        words.append("--every-fault")
    if options.build != options.tools:
        words += ["--build", str(options.build)]
    if kept := options.judge or options.keep:
        words += ["--judge", str(kept)]
    elif options.interval != "auto":
        words += ["--interval", options.interval]
    return f"make accuracy ARGS={shlex.quote(shlex.join(words))}"


def show(faults: list[Fault], options: argparse.Namespace) -> None:
    lines = []
    for fault in sorted(faults, key=lambda fault: (fault.part, fault.group, fault.seed)):
        texts = fault.texts if options.every_fault else fault.texts[:MOST_SHOWN]
        if left_out := len(fault.texts) - len(texts):
            texts.append(f"{left_out} more")
        lines.append(f"- {fault.group} {fault.seed}: {'; '.join(texts)}. `{command(fault, options)}`")
    if lines:
        paragraph("### Failing seeds")
        paragraph("\n".join(lines))
