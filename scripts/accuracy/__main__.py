"""Measures bias, coverage and error. Exits with 1 if a target is missed, and 2 if a run fails."""

import argparse
import subprocess
import sys
from pathlib import Path

from bench.output import Verdict, verdict_table
from bench.process import BadRun
from bench.workloads import SIZES

from . import known, real


def several(text: str) -> int:
    if not text.isdigit() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make accuracy ARGS=", description=__doc__)
    parts = ["patterns", *real.PROGRAMS]
    parser.add_argument("--build", type=Path, default=Path("build"), help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=several, default=200, help="runs of each pattern")
    parser.add_argument("--runs", type=several, default=60, help="runs of each real program")
    parser.add_argument("--size", choices=SIZES, default="short", help="of the real programs")
    options = parser.parse_args()
    build = options.build.resolve()
    verdicts: list[Verdict] = []
    try:
        if "patterns" in options.only:
            verdicts += known.measure(build, options.seeds)
        verdicts += real.measure(build, [name for name in real.PROGRAMS if name in options.only],
                                 options.size, options.runs)
    except (BadRun, OSError, subprocess.SubprocessError) as error:
        print(f"accuracy: {error}", file=sys.stderr)
        return 2
    verdict_table(verdicts)
    return 0 if all(verdict.met for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
