"""The benchmark's command line. Exits with 1 if a target is missed, and 2 if a run goes wrong."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from . import attach, longest, micro, python, reader, real, samples, scan, serve, stacks, sharing
from .configs import all_configs
from .output import Verdict, paragraph, progress, verdict_table
from .process import BadRun
from .runner import Runner
from .workloads import SIZES

ROWS: dict[str, Callable[[Runner], Iterator[Verdict]]] = {
    **{name: partial(real.real_program, name) for name in real.PROGRAMS},
    "python-pools": python.pools,
    "small-blocks": real.small_blocks,
    "large-buffers": real.large_buffers,
    "exact-threads": real.exact_threads,
    "exact-memory": micro.exact_memory,
    "exact-stacks": stacks.exact_stacks,
    "fast-path": micro.fast_path,
    "warm-sample": micro.warm_sample,
    "cold-sample": samples.cold_sample,
    "threads": micro.threads,
    "handoff": micro.handoff,
    "shared-lines": sharing.shared_lines,
    "live-blocks": micro.live_blocks,
    "start": micro.start,
    "fork": micro.fork,
    "longest-malloc": longest.longest_malloc,
    "bounded-memory": micro.bounded_memory,
    "report": reader.report,
    "scan": scan.scan,
    "leak-checkers": scan.leak_checkers,
    "attach-pause": attach.attach_pause,
    "attach-cost": attach.attach_cost,
    "serve": serve.serve,
}
ONLY_TIMED = ("report", "scan", "leak-checkers", "attach-pause", "serve")  # and run no configuration


def positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not NAME=VALUE")
    return "HEAPSIEVE_" + name.removeprefix("HEAPSIEVE_"), value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)

    def add_list(flag: str, known: Collection[str], what: str) -> None:
        def names(text: str) -> list[str]:
            for name in text.split(","):
                if name not in known:
                    raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(known)}")
            return text.split(",")

        parser.add_argument(flag, type=names, default=list(known), metavar="A,B",
                            help=f"{what}: {', '.join(known)}")

    add_list("--only", ROWS, "rows")
    add_list("--configs", all_configs(Path(), {}), "configurations, which bring their baselines")
    add_list("--measure", ("time", "instructions"), "what to measure (time includes memory)")
    add = parser.add_argument
    add("--everything", action="store_true",
        help="also the slow comparisons that no target needs, as when --configs names some")
    add("--rounds", type=positive, default=6, metavar="N", help="timed rounds (6)")
    add("--slow-rounds", type=positive, default=3, metavar="N",
        help="rounds for exact, heaptrack and gperftools (3)")
    add("--cap", type=positive, default=10, metavar="SECONDS", help="time limit for those (10)")
    add("--size", choices=SIZES, default="short", help="of the timed workloads (short)")
    add("--counted-size", choices=SIZES, default="short", help="of those under valgrind (short)")
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE",
        help="an option for every run of heapsieve, such as MAX_RATE=1000")
    add("--keep", type=Path, metavar="DIRECTORY", help="keep the profiles and valgrind's files")
    add("--build", type=Path, default=Path("build"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only is parser.get_default("only") and not arguments.everything:
        arguments.only.remove("leak-checkers")
    arguments.everything |= arguments.configs is not parser.get_default("configs")
    return arguments


def introduce(runner: Runner, settings: dict[str, str]) -> None:
    changed = "".join(f" `{name}={value}`." for name, value in settings.items())
    paragraph(f"{platform.machine()}, {os.cpu_count()} processors, "
              f"{' '.join(platform.libc_ver())}, load {os.getloadavg()[0]:.1f}.{changed}\n"
              "Figures are medians, against the same allocator bare. In brackets is the 95% "
              "interval, or under six rounds the range.\n"
              f"Timed workloads are of size {runner.size}; a profiler that records every block is "
              f"stopped after {runner.cap_seconds:g} s.\n"
              f"Workloads under valgrind are of size {runner.counted_size}.")


def main() -> int:
    arguments = parse_arguments()
    build, settings = arguments.build.resolve(), dict(arguments.set)
    runner = Runner(build, all_configs(build, settings), arguments.configs, arguments.measure,
                    arguments.size, arguments.counted_size, arguments.rounds,
                    arguments.slow_rounds, arguments.cap, arguments.keep, arguments.everything)
    introduce(runner, settings)
    verdicts: list[Verdict] = []
    broken = False
    for name in arguments.only:
        if name in ONLY_TIMED and "time" not in runner.measures:
            continue
        paragraph(f"### {name}")
        start = time.monotonic()
        try:
            verdicts.extend(ROWS[name](runner))
        except (BadRun, OSError, subprocess.SubprocessError) as error:
            progress("")
            print(f"bench: {error}", file=sys.stderr)
            verdicts.append(Verdict(name, "a sound run", "a run failed", False))
            broken = True
        paragraph(f"This row took {time.monotonic() - start:.0f} s.")
    verdict_table(verdicts)
    return 2 if broken else int(not all(verdict.met for verdict in verdicts))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
