"""Checks that real programs give the same results when profiled, and that their stacks are whole."""

import argparse
import shutil
import sys
from pathlib import Path

from .programs import MODES, NAMES, USES_JIT, Failure, run
from .stacks import Shares, count

TARGET = 0.99
ROW = "{:<9}{:<9}{:>8}{:>11}{:>10}{:>13}  {}"


def percent(part: int, whole: int) -> str:
    """Rounds down, so that only all of them is 100%."""
    return f"{part * 10_000 // whole / 100:.2f}%" if whole else "-"


def judge(shares: Shares) -> str:
    if not shares.native:
        return "FAILED: no samples"
    if shares.native_whole >= TARGET * shares.native:
        return "ok"
    place, samples = shares.breaks.most_common(1)[0]
    return f"FAILED: under {TARGET:.0%}; {samples:,} end at {place}"


def show(name: str, mode: str, seconds: float, shares: Shares, verdict: str) -> None:
    print(ROW.format(name, mode, f"{seconds:.1f}", f"{shares.samples:,}",
                     percent(shares.whole, shares.samples),
                     percent(shares.native_whole, shares.native), verdict), flush=True)


def soak(name: str, build: Path) -> bool:
    home = build / "soak" / name
    shutil.rmtree(home, ignore_errors=True)
    bare = run(name, "bare", build, home / "bare")
    good = True
    for mode in MODES:
        result = run(name, mode, build, home / mode)
        shares = count(build / "heapsieve", home / mode / "profiles", name in USES_JIT)
        verdict = judge(shares)
        if result.output != bare.output:
            verdict = f"FAILED: {home / mode / 'output'} differs from the bare run's"
        show(name, mode, result.seconds, shares, verdict)
        good &= verdict == "ok"
    return good


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-programs ARGS=", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build directory")
    parser.add_argument("programs", nargs="*", metavar="PROGRAM",
                        help=f"any of {', '.join(NAMES)} (default: all)")
    arguments = parser.parse_args()
    for name in set(arguments.programs) - set(NAMES):
        parser.error(f"{name} is not one of {', '.join(NAMES)}")
    print(ROW.format("program", "mode", "seconds", "samples", "whole", "outside JIT", "").rstrip())
    failed = []
    for name in arguments.programs or NAMES:
        try:
            if not soak(name, arguments.build.resolve()):
                failed.append(name)
        except Failure as failure:
            print(f"{name:<9}FAILED: {failure}", flush=True)
            failed.append(name)
    print(f"Failed: {', '.join(failed)}" if failed else "All results are unchanged.")
    print(f"The profiles are in {arguments.build}/soak/PROGRAM/MODE/profiles.")
    return 1 if failed else 0


sys.exit(main())
