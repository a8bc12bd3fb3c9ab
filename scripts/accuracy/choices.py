"""The command line, and the runs that it picks."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from . import generated, peer
from .product import CORES
from .programs import all_programs

SEED_SETS = {"tuning": range(1_000_000), "reporting": range(1_000_000, 2_000_000)}
PARTS = ("estimates", "verdicts", "real", "jemalloc")
FAMILY_RUNS, PROGRAM_RUNS, PEER_RUNS = 50, 20, 20
QUICK_FAMILY_RUNS = 8
RUNS_A_CORE = 6  # the generated workloads mostly sleep


@dataclass(frozen=True)
class Choices:
    options: argparse.Namespace
    parts: list[str]
    seeds: list[int]  # of the generator
    programs: list[str]
    program_seeds: range
    peer_programs: list[str]
    peer_runs: int


def count(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def seed_range(text: str) -> range:
    if text in SEED_SETS:
        return SEED_SETS[text]
    ends = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
    if not ends or not (seeds := range(int(ends[1]), int(ends[2] or ends[1]) + 1)):
        raise argparse.ArgumentTypeError(f"{text} is not tuning, reporting, a seed or FIRST-LAST")
    return seeds


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="make accuracy ARGS=", description=description)
    add = parser.add_argument
    add("--part", nargs="+", choices=PARTS,
        help="the first two judge generated workloads; the default is all but jemalloc")
    add("--only", nargs="+", metavar="NAME", help="families or programs; a wrong name lists them")
    add("--seeds", type=seed_range, metavar="tuning|reporting|N|A-B",
        help="tune on the first set and report on the second, which is the default")
    add("--runs", type=count, metavar="N",
        help=f"of each family ({FAMILY_RUNS}) and each program ({PROGRAM_RUNS})")
    add("--quick", action="store_true",
        help=f"defaults to --part estimates verdicts --seeds tuning --runs {QUICK_FAMILY_RUNS}")
    add("--every-fault", action="store_true",
        help="list every interval that misses, not just those of figures in bold")
    add("--at-once", type=count, default=RUNS_A_CORE * CORES, metavar="N",
        help="generated workloads to run side by side (%(default)s)")
    add("--strict", action="store_true",
        help="miss the target for any coverage under 93%%, even one that chance explains")
    add("--interval", default="auto", help="to record with; exact checks the judge itself")
    add("--build", type=Path, default=Path("build"), metavar="DIR", help="the build to judge")
    add("--tools", type=Path, default=Path("build"), metavar="DIR",
        help="the build that holds the generator")
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--keep", type=Path, metavar="DIR", help="keep profiles and truths in a new DIR")
    kept.add_argument("--judge", type=Path, metavar="DIR", help="judge what was kept, and run nothing")
    return parser


def pick_seeds(options: argparse.Namespace, families: list[str], names: list[str]) -> list[int]:
    """A set gives so many runs of each family. A range, or what was kept, is taken whole."""
    seeds: range = options.seeds or SEED_SETS["reporting"]
    runs = options.runs
    if options.judge:
        pool = {seed: family for seed, family in generated.recorded(options.judge / "generated").items()
                if not options.seeds or seed in seeds}
    else:
        runs = runs or (FAMILY_RUNS if seeds in SEED_SETS.values() else len(seeds))
        pool = {seed: families[seed % len(families)] for seed in seeds[:runs * len(families)]}
    return sorted(seed for name in set(names)
                  for seed in sorted(seed for seed in pool if pool[seed] == name)[:runs])


def parse(description: str | None) -> Choices:
    parser = make_parser(description)
    options = parser.parse_args()
    if options.quick:
        options.part = options.part or PARTS[:2]
        options.seeds = options.seeds or SEED_SETS["tuning"]
        options.runs = options.runs or QUICK_FAMILY_RUNS
    parts = list(options.part or PARTS[:3])
    if options.judge and "jemalloc" in parts:
        parser.error("the runs beside jemalloc are not kept, so --judge has none")
    families, programs = generated.families(options.tools), list(all_programs())
    known = list(dict.fromkeys([*families, *programs, *peer.PROGRAMS]))
    names = options.only or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no {unknown[0]}; choose from {', '.join(known)}")
    seeds: range = options.seeds or SEED_SETS["reporting"]
    return Choices(
        options, parts,
        seeds=pick_seeds(options, families, names) if {"estimates", "verdicts"} & {*parts} else [],
        programs=[name for name in programs if name in names and "real" in parts],
        program_seeds=seeds[:options.runs or PROGRAM_RUNS],
        peer_programs=[name for name in peer.PROGRAMS if name in names and "jemalloc" in parts],
        peer_runs=max(options.runs or PEER_RUNS, 2))
