"""The error of the top ten sites of real programs, beside that of jemalloc's profiler."""

import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, stdev

from bench.configs import Config, all_configs
from bench.output import Verdict, paragraph, progress, table
from bench.process import HUNG_SECONDS, BadRun, time_run
from bench.workloads import REAL, Workload

from .dumps import Dump, read_heapsieve, read_jemalloc

PROGRAMS = ("python", "sqlite", "compiler", "lua", "redis")
PEER = {"MALLOC_CONF": "prof:true,prof_accum:true,prof_final:true"}


def run_once(tools: Path, workload: Workload, config: Config, _turn: int = 0) -> Dump:
    progress(f"{workload.label}, {config.name}")
    with tempfile.TemporaryDirectory(prefix="heapsieve-accuracy-") as directory:
        if time_run(tools, workload, config, Path(directory), HUNG_SECONDS).capped:
            raise BadRun(f"{workload.label}, {config.name}: it did not end")
        path = max(Path(directory).glob("*.heap"), key=lambda found: found.stat().st_size)
        return read_jemalloc(path) if path.name.startswith("jeprof") else read_heapsieve(path)


def compare(build: Path, tools: Path, workload: Workload, runs: int) -> tuple[list[str], Verdict]:
    configs = all_configs(build, {})
    peer_config = replace(configs["jemalloc-prof"], environment=PEER, leaves=None)
    exact = run_once(tools, workload, configs["jemalloc-exact"])
    with ThreadPoolExecutor(2) as pool:
        ours, peers = (list(pool.map(partial(run_once, tools, workload, config), range(runs)))
                       for config in (configs["jemalloc-default"], peer_config))
    top = sorted(exact.allocated, key=exact.allocated.__getitem__, reverse=True)[:10]
    our_errors, peer_errors = (
        [[dump.allocated.get(site, 0) / exact.allocated[site] - 1 for dump in dumps] for site in top]
        for dumps in (ours, peers))
    if max(peer_errors[0]) == -1:
        raise BadRun(f"{workload.label}: jemalloc's dumps lack the top site, {top[0]}")
    weights = [exact.allocated[site] for site in top]
    error, peer_error = (fmean([math.sqrt(fmean(e * e for e in site)) for site in errors], weights)
                         for errors in (our_errors, peer_errors))
    # jemalloc counts sizes rounded up to its classes, which is no fault of its sampling.
    peer_scatter = fmean([stdev(site) / max(1 + fmean(site), 1) for site in peer_errors], weights)
    leans = [dump.peak_bytes / exact.peak_bytes - 1 for dump in ours]
    interval = sum(exact.allocated.values()) / fmean(dump.samples for dump in ours)
    row = [f"`{workload.label}`", f"{interval / 1024:.0f}", f"{error:.1%}", f"{peer_error:.1%}",
           f"{peer_scatter:.1%}", f"{fmean(leans):+.1%} ± {stdev(leans) / math.sqrt(runs):.1%}"]
    ratio = error / min(peer_error, peer_scatter)
    return row, Verdict(f"Error of the top ten sites, {workload.label}", "≤ 0.5 of jemalloc's",
                        f"{ratio:.2f}", ratio <= 0.5)


def measure(build: Path, tools: Path, names: list[str], runs: int) -> Iterator[Verdict]:
    results = [compare(build, tools, REAL[name]("short"), runs) for name in names]
    paragraph("### The top ten sites, beside jemalloc's profiler")
    table(["Program", "KiB a sample", "Error", "jemalloc's error", "jemalloc's scatter",
           "Lean of the peak"], [row for row, _ in results])
    return (verdict for _, verdict in results)
