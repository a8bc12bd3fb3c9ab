"""The tables and targets of `leaks`: what it names, whom it accuses, and what its gate passes."""

from collections.abc import Iterator

from bench.output import Verdict, paragraph, table

from .estimates import Groups
from .score import Leaks

LEAST_NAMED, MOST_ACCUSED, MOST_STOPPED = 0.95, 0.02, 0.02

Runs = dict[str, list[Leaks]]


def share(flags: list[bool]) -> float:
    return sum(flags) / max(len(flags), 1)


def shown(flags: list[bool]) -> str:
    return f"{share(flags):.1%} ({sum(flags)} of {len(flags)})" if flags else "-"


def named(runs: list[Leaks]) -> list[bool]:
    return [run.is_named for run in runs if run.is_due]


def passed(runs: list[Leaks]) -> int:
    return sum(run.is_due and run.status == 0 for run in runs)


def accused(runs: list[Leaks]) -> list[bool]:
    return [bool(run.accused) for run in runs]


def stopped(runs: list[Leaks]) -> list[bool]:
    return [run.status != 0 for run in runs if not run.is_leaking]


def leak_table(families: Runs, everyone: list[Leaks]) -> Iterator[Verdict]:
    rows = sorted(((name, runs) for name, runs in families.items() if named(runs)),
                  key=lambda row: (share(named(row[1])), -passed(row[1])))
    if not rows:
        return
    paragraph("### Leaks that reach 20 samples")
    table(["Family", "Named", "Only unsure", "Gate gives 0", "Gate gives 2"],
          [[name, shown(named(runs)), str(sum(run.is_due and run.is_doubted for run in runs)),
            str(passed(runs)), str(sum(run.is_due and run.status == 2 for run in runs))]
           for name, runs in [*rows, ("all", everyone)]])
    paragraph("The gate is `leaks --fail-above` at half the true leak. A leak through `mmap` has no "
              "samples, and is of 10 MiB or more.")
    yield Verdict("Leaks named", f"≥ {LEAST_NAMED:.0%}", shown(named(everyone)),
                  share(named(everyone)) >= LEAST_NAMED)
    yield Verdict("Leaks that pass the gate", "0", str(passed(everyone)), not passed(everyone))


def health_table(families: Runs, everyone: list[Leaks]) -> Iterator[Verdict]:
    rows = sorted(families.items(),
                  key=lambda row: -max(share(accused(row[1])), share(stopped(row[1]))))
    paragraph("### Healthy sites")
    table(["Family", "Runs that accuse one", "Runs unsure of one", "Leak-free, but the gate is not 0"],
          [[name, shown(accused(runs)), shown([bool(run.doubted) for run in runs]),
            shown(stopped(runs))] for name, runs in [*rows, ("all", everyone)]])
    paragraph("Without a leak, the gate is at a tenth of the true peak, and at least 1 MiB.")
    yield Verdict("Runs that accuse a healthy site", f"≤ {MOST_ACCUSED:.0%}",
                  shown(accused(everyone)), share(accused(everyone)) <= MOST_ACCUSED)
    if stopped(everyone):
        yield Verdict("Leak-free runs that the gate stops", f"≤ {MOST_STOPPED:.0%}",
                      shown(stopped(everyone)), share(stopped(everyone)) <= MOST_STOPPED)


def show(groups: Groups) -> list[Verdict]:
    families = {name: runs for name, scores in groups.items()
                if (runs := [score.leaks for score in scores if score.leaks])}
    everyone = [run for runs in families.values() for run in runs]
    verdicts = [*leak_table(families, everyone), *health_table(families, everyone)] if families else []
    if stalled := sum(score.was_stalled for scores in groups.values() for score in scores):
        verdicts.append(Verdict("Runs too far behind their clock to judge `leaks` by", "≤ 10%",
                                f"{stalled} of {stalled + len(everyone)}", 9 * stalled <= len(everyone)))
    return verdicts
