"""The rows that run a whole program under every profiler."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from . import memcached, workloads
from .figures import Metric, Series, cpu, resident_mib, wall
from .output import Verdict, paragraph, table
from .runner import Counts, Runner
from .workloads import Workload

PROGRAMS = (*workloads.REAL, "clang-tidy", "memcached")
FLOORS = ("floor", "jemalloc-floor")
SAMPLING = ("512K", "default", "jemalloc-512K", "jemalloc-default", "jemalloc-prof")


def workload_of(runner: Runner, name: str, size: str) -> Workload:
    if name == "memcached":
        return workloads.memcached(memcached.binary(runner.build), size)
    return {**workloads.REAL, "clang-tidy": workloads.clang_tidy}[name](size)


def paired(runner: Runner) -> tuple[str, ...]:
    return (*SAMPLING, "bare-again", *runner.extra(*FLOORS))


def time_in_pairs(runner: Runner, workload: Workload, names: Iterable[str]) -> dict[str, Series]:
    timed = runner.time_in_pairs(workload, names)
    table([f"`{workload.label}`, in pairs", "Added CPU time", "Added resident MiB"],
          [[name, f"{series.slower(cpu):+.1%}", f"{series.added(resident_mib).value:+.1f}"]
           for name, series in timed.items()])
    return timed


def share_of_peer(what: str, timed: dict[str, Series], ours: str, peer: str, parts: int,
                  metric: Metric) -> Iterator[Verdict]:
    """A peer that was stopped adds more than was measured, which can only count against us."""
    if ours in timed and peer in timed:
        added, peer_added = (timed[name].added(metric).value for name in (ours, peer))
        over, peer_over = ("over " * timed[name].capped for name in (ours, peer))
        yield Verdict(f"{what}, {ours}: added time", f"≤ 1/{parts} of {peer}'s",
                      f"{over}{added:.3f} s against {peer_over}{peer_added:.3f} s",
                      not over and added <= peer_added / parts)


def recording(runner: Runner, what: str, workload: Workload,
              extras: Iterable[str] = ("jemalloc-exact", "gperftools")) -> Iterator[Verdict]:
    """heaptrack works on a second processor, so these run alone and are timed by the clock."""
    def cells(series: Series) -> list[str]:
        if not series.baseline:
            return [f"{series.alone(wall).value:.3f} s", f"{series.alone(cpu).value:.3f} s",
                    f"{series.alone(resident_mib).value:.1f}"]
        if series.capped:
            return [f"over {series.ratio(wall).value:.1f}: stopped", "", ""]
        return [f"{series.ratio(wall):.2f}", f"{series.ratio(cpu):.2f}",
                f"{series.added(resident_mib).value:+.1f}"]

    names = ("exact", "heaptrack", *runner.extra(*extras))
    [timed] = runner.time([workload], names, runner.slow_rounds)
    table([f"`{workload.label}`, alone", "Wall time ratio", "CPU time ratio", "Resident MiB"],
          [[name, *cells(series)] for name, series in timed.items()])
    return share_of_peer(what, timed, "exact", "heaptrack", 3, wall)


def beside_jemalloc(what: str, timed: dict[str, Series], name: str,
                    noise: float | None) -> Iterator[Verdict]:
    if "jemalloc-prof" in timed:
        ours, theirs = (timed[each].slower(cpu).value for each in (name, "jemalloc-prof"))
        aside = "" if noise is None else f", noise {noise:.1%}"
        yield Verdict(f"{what}, {name}: time", "≤ jemalloc-prof's, within the noise",
                      f"{ours:+.1%} against {theirs:+.1%}{aside}", ours <= theirs + (noise or 0))


def distance_to_goal(slower: float) -> str:
    return f"{abs(slower - 0.01) * 100:.1f} points {'over' if slower > 0.01 else 'under'} 1%"


def time_verdicts(what: str, timed: dict[str, Series]) -> Iterator[Verdict]:
    noise = timed["bare-again"].noise(cpu) if "bare-again" in timed else None
    aside = "" if noise is None else f", noise {noise:.1%}"
    for name, series in timed.items():
        slower, added = series.slower(cpu), series.added(resident_mib).value
        if name.endswith(("512K", "default")):
            yield from beside_jemalloc(what, timed, name, noise)
        if name.endswith("512K"):
            yield Verdict(f"{what}, {name}: time", "≤ 2%", f"{slower:+.1%}", slower.value <= 0.02)
        if name.endswith("default"):
            yield Verdict(f"{what}, {name}: time", "≤ 2%",
                          f"{slower.value:+.1%}, {distance_to_goal(slower.value)}",
                          slower.value <= 0.02)
            yield Verdict(f"{what}, {name}: time", "≤ 1% or the noise", f"{slower:+.1%}{aside}",
                          slower.value <= max(0.01, noise or 0))
            yield Verdict(f"{what}, {name}: memory", "≤ 4 MiB", f"{added:+.1f} MiB", added <= 4)


def count_instructions(runner: Runner, workload: Workload, names: Iterable[str]) -> Counts:
    counts = runner.count(workload, names)
    table([f"`{workload.label}`", "Instructions", "Added"],
          [[config, f"{count:,}", f"{count / base - 1:+.2%}" * (count != base)]
           for config, (count, base) in counts.items()])
    return counts


def instructions(runner: Runner, name: str, counted: Iterable[str]) -> Iterator[Verdict]:
    counts = count_instructions(runner, workload_of(runner, name, runner.counted_size), counted)
    for config, (count, base) in counts.items():
        if config.endswith("default"):
            yield Verdict(f"{name}, {config}: instructions", "≤ 1%",
                          f"{count / base - 1:+.2%}", count <= base * 1.01)


def real_program(name: str, runner: Runner) -> Iterator[Verdict]:
    workload = workload_of(runner, name, runner.size)
    counted = ("default", "jemalloc-default", *runner.extra("floor", "512K", "jemalloc-prof"))
    if workload.server:
        paragraph("CPU time is the server's; wall time is the load's.")
        counted += runner.extra("bare-again")
    if workload.server == "redis":
        paragraph("Redis is linked with jemalloc, which is thus what `bare` runs over.")
        profiler = replace(runner.configs["jemalloc-prof"], baseline="bare", preload=())
        runner = replace(runner, configs={**runner.configs, profiler.name: profiler},
                         chosen=[n for n in runner.chosen
                                 if n == profiler.name or not n.startswith("jemalloc")])
    yield from time_verdicts(name, time_in_pairs(runner, workload, paired(runner)))
    yield from recording(runner, name, workload)
    yield from instructions(runner, name, counted)


def small_blocks(runner: Runner) -> Iterator[Verdict]:
    pairs = {"tiny": 500_000, "short": 4_000_000, "full": 20_000_000}[runner.size]
    workload = workloads.program(runner.build, "churn", pairs, 1, 256, 16)
    time_in_pairs(runner, workload, paired(runner))
    return recording(runner, "small blocks", workload)


def large_buffers(runner: Runner) -> Iterator[Verdict]:
    pairs = {"tiny": 100_000, "short": 1_000_000, "full": 3_000_000}[runner.size]
    workload = workloads.program(runner.build, "churn", pairs, 1, 65536, 16)
    timed = time_in_pairs(runner, workload, paired(runner))
    for ours in ("default", "jemalloc-default"):
        yield from share_of_peer("large buffers", timed, ours, "jemalloc-prof", 4, cpu)
    yield from recording(runner, "large buffers", workload)


def exact_threads(runner: Runner) -> Iterator[Verdict]:
    pairs = {"tiny": 320_000, "short": 1_600_000, "full": 4_800_000}[runner.size]
    for threads in (2, 64):
        workload = workloads.program(runner.build, "churn", pairs // threads, threads, 256, 16)
        yield from recording(runner, f"{threads} threads", workload, extras=())
