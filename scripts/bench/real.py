"""The rows that run a whole program under every profiler."""

from collections.abc import Iterator
from dataclasses import replace

from . import workloads
from .figures import Metric, Series, cpu, resident_mib, wall
from .output import Verdict, paragraph, table
from .runner import Runner

SAMPLING = ("floor", "512K", "default", "jemalloc-floor", "jemalloc-512K", "jemalloc-default",
            "jemalloc-prof")
TIMED = (*SAMPLING, "bare-again", "exact", "jemalloc-exact", "heaptrack", "gperftools")
COUNTED = ("floor", "512K", "default", "jemalloc-default", "jemalloc-prof")


def time_table(label: str, timed: dict[str, Series]) -> None:
    def cells(series: Series) -> list[str]:
        if not series.baseline:
            return [f"{series.alone(wall).value:.3f} s", f"{series.alone(cpu).value:.3f} s",
                    f"{series.alone(resident_mib).value:.1f}"]
        if series.capped:
            return [f"over {series.ratio(wall).value:.1f}: stopped", "", ""]
        return [f"{series.ratio(wall):.3f}", f"{series.ratio(cpu):.3f}",
                f"{series.added(resident_mib).value:+.1f}"]

    table([f"`{label}`", "Rounds", "Wall time ratio", "CPU time ratio", "Resident MiB"],
          [[name, str(len(series.runs)), *cells(series)] for name, series in timed.items()])


def share_of_peer(what: str, timed: dict[str, Series], ours: str, peer: str,
                  parts: int) -> Iterator[Verdict]:
    """A peer that was stopped adds more than was measured, which can only count against us."""
    if ours in timed and peer in timed:
        added, peer_added = (timed[name].added(wall).value for name in (ours, peer))
        over, peer_over = ("over " * timed[name].capped for name in (ours, peer))
        yield Verdict(f"{what}, {ours}: added time", f"≤ 1/{parts} of {peer}'s",
                      f"{over}{added:.3f} s against {peer_over}{peer_added:.3f} s",
                      not over and added <= peer_added / parts)


def time_verdicts(what: str, timed: dict[str, Series], metric: Metric) -> Iterator[Verdict]:
    noise = timed["bare-again"].noise(metric) if "bare-again" in timed else None
    aside = "" if noise is None else f", noise {noise:.1%}"
    for name, series in timed.items():
        if name.endswith("512K"):
            slower = series.ratio(metric).value - 1
            yield Verdict(f"{what}, {name}: time", "≤ 2%", f"{slower:+.1%}{aside}", slower <= 0.02)
        if name.endswith("default"):
            slower, added = series.ratio(metric).value - 1, series.added(resident_mib).value
            yield Verdict(f"{what}, {name}: time", "≤ 1% or the noise", f"{slower:+.1%}{aside}",
                          slower <= max(0.01, noise or 0))
            yield Verdict(f"{what}, {name}: memory", "≤ 4 MiB", f"{added:+.1f} MiB", added <= 4)


def instructions(runner: Runner, name: str, counted: tuple[str, ...]) -> Iterator[Verdict]:
    workload = workloads.REAL[name](runner.counted_size)
    counts = runner.count(workload, counted)
    table([f"`{workload.label}`", "Instructions", "Added"],
          [[config, f"{count:,}", f"{count / base - 1:+.2%}" * (count != base)]
           for config, (count, base) in counts.items()])
    for config, (count, base) in counts.items():
        if config.endswith("default"):
            yield Verdict(f"{name}, {config}: instructions", "≤ 1%",
                          f"at most {count / base - 1:+.2%}", count <= base * 1.01)


def real_program(name: str, runner: Runner) -> Iterator[Verdict]:
    workload = workloads.REAL[name](runner.size)
    timed_names: tuple[str, ...] = TIMED
    counted_names: tuple[str, ...] = COUNTED
    if workload.requests:
        paragraph("Redis is linked with jemalloc, which is thus what `bare` runs over. "
                  "CPU time is the server's; wall time is the load's.")
        timed_names, counted_names = (
            tuple(n for n in names if n == "jemalloc-prof" or not n.startswith("jemalloc-"))
            for names in (TIMED, (*COUNTED, "bare-again")))
        profiler = replace(runner.configs["jemalloc-prof"], baseline="bare", preload=())
        runner = replace(runner, configs={**runner.configs, profiler.name: profiler})
    [timed] = runner.time([workload], timed_names)
    time_table(workload.label, timed)
    yield from time_verdicts(name, timed, cpu if workload.requests else wall)
    yield from share_of_peer(name, timed, "exact", "heaptrack", 3)
    yield from instructions(runner, name, counted_names)


def churn(runner: Runner, pairs: int, max_bytes: int) -> dict[str, Series]:
    workload = workloads.program(runner.build, "churn", pairs, 1, max_bytes, 16)
    [timed] = runner.time([workload], TIMED)
    time_table(workload.label, timed)
    return timed


def small_blocks(runner: Runner) -> Iterator[Verdict]:
    pairs = {"tiny": 500_000, "short": 4_000_000, "full": 20_000_000}[runner.size]
    yield from share_of_peer("small blocks", churn(runner, pairs, 256), "exact", "heaptrack", 3)


def large_buffers(runner: Runner) -> Iterator[Verdict]:
    pairs = {"tiny": 100_000, "short": 1_000_000, "full": 3_000_000}[runner.size]
    timed = churn(runner, pairs, 65536)
    for ours in ("default", "jemalloc-default"):
        yield from share_of_peer("large buffers", timed, ours, "jemalloc-prof", 4)
    yield from share_of_peer("large buffers", timed, "exact", "heaptrack", 3)
