"""Judges estimates and leak verdicts. Exits with 1 if a target is missed, and 2 if a run fails."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from bench.output import Verdict, paragraph, table, verdict_table
from bench.process import BadRun

from . import against_exact, against_truth, estimates, failures, generated, peer, real, verdicts
from .choices import Choices, parse
from .product import Product, each
from .programs import all_programs
from .score import MIB


def record(product: Product, root: Path, choices: Choices) -> None:
    interval = choices.options.interval
    if choices.seeds:
        generated.record(product, choices.options.tools / generated.GENERATOR, root / "generated",
                         interval, choices.seeds, choices.options.at_once)
    for name, (_, workload) in all_programs().items():
        if name not in choices.programs:
            continue
        if real.is_installed(workload):
            real.record(product, root / "real" / name, workload, interval, choices.program_seeds)
        else:
            paragraph(f"`{workload.command[0]}` is not installed, so {name} is left out.")


def judge_generated(product: Product, root: Path, choices: Choices) -> estimates.Groups:
    families = defaultdict(list)
    judge_one = partial(against_truth.judge, product, root, "verdicts" in choices.parts)
    for score in each("reports", judge_one, choices.seeds):
        families[score.group].append(score)
    return families


def judge_real(product: Product, root: Path, choices: Choices) -> estimates.Groups:
    programs, rows = {}, []
    for name, (language, _) in all_programs().items():
        seeds = [seed for seed in real.recorded(root / name)
                 if not choices.options.seeds or seed in choices.options.seeds]
        if name in choices.programs and seeds:
            truth, programs[name] = against_exact.judge(product, root / name,
                                                        seeds[:choices.options.runs])
            rows.append([name, language, f"{truth.peak_bytes / MIB:.1f}", f"{truth.difference:.2%}",
                         truth.unjudged()])
    if rows:
        paragraph("### Real programs, run twice with `exact`")
        table(["Program", "Language", "Peak, MiB", "Largest difference", "Too unsteady to judge"], rows)
        paragraph("`exact` slows a program, so a block that lived 1 to 10 ms under it may count as "
                  "temporary or not.")
    return programs


def judge(product: Product, root: Path, choices: Choices) -> list[Verdict]:
    options = choices.options
    results: list[Verdict] = []
    faults: list[failures.Fault] = []
    families = judge_generated(product, root / "generated", choices)
    if families and "estimates" in choices.parts:
        results += estimates.show("family", families, options.strict)
        faults += failures.of_estimates("estimates", families, options.every_fault, options.strict)
    if families and "verdicts" in choices.parts:
        results += verdicts.show(families)
        faults += failures.of_verdicts(families)
    if programs := judge_real(product, root / "real", choices):
        results += estimates.show("program", programs, options.strict)
        faults += failures.of_estimates("real", programs, options.every_fault, options.strict)
    if choices.programs and not options.only and (programs or not options.judge):
        results.append(Verdict("Real programs", "≥ 10", str(len(programs)), len(programs) >= 10))
    if choices.peer_programs:
        results += peer.measure(product.build, options.tools.resolve(), choices.peer_programs,
                                choices.peer_runs)
    if not results:
        raise BadRun("these choices leave nothing to judge")
    failures.show(faults, options)
    return results


def main() -> int:
    try:
        choices = parse(__doc__)
        options = choices.options
        product = Product(options.build.resolve())
        with tempfile.TemporaryDirectory(prefix="heapsieve-accuracy-") as scratch:
            root = Path(options.judge or options.keep or scratch).resolve()
            if not options.judge:
                root.mkdir(parents=True, exist_ok=True)
                if any(root.iterdir()):
                    raise BadRun(f"{root} is not empty")
                record(product, root, choices)
            results = judge(product, root, choices)
    except (BadRun, OSError, subprocess.SubprocessError) as error:
        print(f"accuracy: {error}", file=sys.stderr)
        return 2
    verdict_table(results)
    return 0 if all(verdict.met for verdict in results) else 1


if __name__ == "__main__":
    sys.exit(main())
