"""The rows that isolate one cost each."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .figures import MIB, Figure, Metric, Series, printed_ns, resident_mib, wall
from .output import Verdict, table
from .process import BadRun, time_run
from .real import FLOORS, SAMPLING
from .runner import Runner
from .workloads import Workload, program, sqlite_orders

OURS = ("512K", "default")
MAX_SIZE_MIB = 64  # HEAPSIEVE_MAX_SIZE's default


def scaled(runner: Runner, count: int) -> int:
    return {"tiny": count // 10, "short": count, "full": count * 4}[runner.size]


def added_costs(runner: Runner, workloads: Sequence[Workload], names: Sequence[str], unit: str,
                metric: Metric, scale: float = 1) -> dict[str, list[Figure]]:
    """Prints what each configuration adds to each workload, and returns the same."""
    timed = runner.time(workloads, (*names, "bare-again"))

    def figure(series: Series) -> Figure:
        if series.baseline:
            return series.added(metric, scale)
        return Figure.of(metric(run) * scale for run in series.runs)

    figures = {name: [figure(each[name]) for each in timed] for name in timed[0]}
    table([unit, *(f"`{workload.label}`" for workload in workloads)],
          [[name, *(format(f, "+.2f" if timed[0][name].baseline else ".2f") for f in row)]
           for name, row in figures.items()])
    return figures


def fast_path(runner: Runner) -> Iterator[Verdict]:
    pairs = 1_000_000
    workload = program(runner.build, "churn", pairs, 1, 256, 16)
    counts = runner.count(workload, (*SAMPLING, *FLOORS))
    added = {name: (count - base) / pairs for name, (count, base) in counts.items()}
    table([f"`{workload.label}`", "Instructions", "Added a pair"],
          [[name, f"{count:,}", f"{added[name]:+.2f}" * (count != base)]
           for name, (count, base) in counts.items()])
    for name in ("512K", "jemalloc-512K"):
        if name in added:
            yield Verdict(f"fast path, {name}", "≤ 10 instructions a pair", f"{added[name]:+.2f}",
                          added[name] <= 10)


def check_every_block_has_32_frames(runner: Runner) -> None:
    """A sampler that skipped blocks or cut stacks short would look fast."""
    pairs, config = 10_000, runner.configs["every-block"]
    workload = program(runner.build, "deep", pairs)
    with runner.directory(workload, config, "checked") as directory:
        time_run(runner.build, workload, config, directory, runner.cap_seconds)
        report = json.loads(subprocess.check_output(
            [runner.build / "heapsieve", "report", "--format", "json", *directory.glob("*.heap")]))
        busiest = max(report["sites"], key=lambda site: float(site["total"]["count"]))
        frames = len(busiest["frames"])
        if report["totals"]["samples"] < pairs or frames < 32:
            raise BadRun(f"{report['totals']['samples']} samples of {frames} frames")


def warm_sample(runner: Runner) -> Iterator[Verdict]:
    workload = program(runner.build, "deep", scaled(runner, 100_000), times_itself=True)
    figures = added_costs(runner, [workload], ("every-block", "jemalloc-prof-every-block"),
                          "CPU ns a pair", printed_ns)
    if "every-block" in figures:
        check_every_block_has_32_frames(runner)
        [added] = figures["every-block"]
        yield Verdict("warm sample of 32 frames, with its free", "≤ 500 ns",
                      f"{added.value:.0f} ns", added.value <= 500)


def within(what: str, factor: float, of_what: str, cost: Figure, reference: Figure) -> Verdict:
    return Verdict(what, f"≤ {factor}× {of_what}",
                   f"{cost.value:+.2f} ns against {reference.value:+.2f} ns",
                   cost.value <= factor * reference.value)


def by_turns(runner: Runner, workloads: Sequence[Workload], unit: str) -> dict[str, list[Figure]]:
    """For programs that print what a library adds, and go past it for half of their time."""
    alone = {name: replace(config, baseline=None) for name, config in runner.configs.items()}
    timed = replace(runner, configs=alone).time(workloads, (*runner.extra("bare", "floor"), *OURS))
    figures = {name: [each[name].alone(printed_ns) for each in timed] for name in timed[0]}
    table([unit, *(f"`{workload.label}`" for workload in workloads)],
          [[name, *(f"{figure:+.2f}" for figure in row)] for name, row in figures.items()])
    return {name: row for name, row in figures.items() if name in OURS}


def threads(runner: Runner) -> Iterator[Verdict]:
    """With 4,096 blocks each, 64 threads outgrow the caches, and any added instruction costs more."""
    pairs, counts = scaled(runner, 6_400_000), (1, 2, 64)
    for slots in (64, 4096):
        workloads = [program(runner.build, "turns", pairs // n, n, slots, times_itself=True)
                     for n in counts]
        for name, (alone, *others) in by_turns(runner, workloads, "Added CPU ns a pair").items():
            for count, added in zip(counts[1:], others):
                for factor in (1.2, 1.5) if (count, slots) == (64, 4096) else (1.2,):
                    yield within(f"{count} threads of {slots} blocks, {name}: added CPU time a pair",
                                 factor, "one thread's", added, alone)


def handoff(runner: Runner) -> Iterator[Verdict]:
    pairs, counts = scaled(runner, 6_400_000), (1, 2, 64)
    workloads = [program(runner.build, "handoff", pairs // n, n, times_itself=True) for n in counts]
    for name, (alone, *others) in by_turns(runner, workloads, "Added CPU ns a pair").items():
        for count, added in zip(counts[1:], others):
            yield within(f"{count} threads that free each other's blocks, {name}: added CPU time a pair",
                         1.5, "one thread's", added, alone)


def exact_memory(runner: Runner) -> Iterator[Verdict]:
    """Tables grow in steps, so the heaps are spread over a doubling, and the worst is judged."""
    heaps = [scaled(runner, blocks) for blocks in (1_100_000, 1_300_000, 1_600_000, 1_900_000)]
    exact = replace(runner.configs["exact"], reads_stats=True)
    timed = replace(runner, configs={**runner.configs, "exact": exact}).time(
        [program(runner.build, "frees", blocks, 10_000, times_itself=True) for blocks in heaps],
        ["exact"], rounds=1)
    if "exact" not in timed[0]:
        return
    added = {}
    for blocks, each in zip(heaps, timed):
        stats = each["exact"].runs[0].stats
        if stats.samples < blocks or stats.dropped_samples:
            raise BadRun(f"exact did not record all of {blocks:,} blocks")
        added[blocks] = each["exact"].added(resident_mib, MIB / blocks).value
    table(["Live blocks", "Added resident bytes for each"],
          [[f"{blocks:,}", f"{each:.1f}"] for blocks, each in added.items()])
    worst = max(added.values())
    yield Verdict("exact: memory for each live block", "≤ 48 B", f"{worst:.1f} B", worst <= 48)


def live_blocks(runner: Runner) -> Iterator[Verdict]:
    workloads = [program(runner.build, "frees", live, scaled(runner, 5_000_000), times_itself=True)
                 for live in (10_000, 10_000_000)]
    for name, (small, large) in by_turns(runner, workloads, "Added CPU ns a free").items():
        yield within(f"10 million live blocks, {name}: added cost of free", 1.5, "a small heap's",
                     large, small)


def latency(runner: Runner, what: str, workload: Workload, metric: Metric, to_us: float,
            limit_us: int) -> Iterator[Verdict]:
    figures = added_costs(runner, [workload], ("floor", "default", "jemalloc-prof"), "Wall µs",
                          metric, to_us)
    for added in figures.get("default", []):
        yield Verdict(what, f"≤ {limit_us} µs added", f"{added.value:+.0f} µs",
                      added.value <= limit_us)


def start(runner: Runner) -> Iterator[Verdict]:
    workload = Workload("/bin/true", ("/bin/true",), repeats=scaled(runner, 50), allocates=False)
    return latency(runner, "start and exit of /bin/true", workload, wall, 1e6, 1000)


def fork(runner: Runner) -> Iterator[Verdict]:
    workload = program(runner.build, "forks", scaled(runner, 200), times_itself=True)
    return latency(runner, "a fork", workload, printed_ns, 1e-3, 100)


def bounded_memory(runner: Runner) -> Iterator[Verdict]:
    """Memory hardly varies between runs, so one round does."""
    pairs, rows = {"tiny": (1_000_000, 100_000), "short": (10_000_000, 1_000_000),
                   "full": (30_000_000, 3_000_000)}[runner.size]
    workloads = {"10× the run length": program(runner.build, "churn", pairs, 1, 65536, 16),
                 "10× the heap": sqlite_orders(rows)}
    timed = runner.time(list(workloads.values()), ["default"], rounds=1)
    lines = []
    for (what, workload), each in zip(workloads.items(), timed):
        if "default" not in each:
            continue
        added = each["default"].added(resident_mib).value
        profile = each["default"].runs[0].profile_bytes / MIB
        lines.append([f"`{workload.label}`", f"{added:+.1f}", f"{profile:.1f}"])
        yield Verdict(f"memory at {what}, default", f"≤ {MAX_SIZE_MIB} MiB",
                      f"{added:+.1f} MiB, profile {profile:.1f} MiB",
                      max(added, profile) <= MAX_SIZE_MIB)
    table(["default", "Resident MiB", "Profile MiB"], lines)
