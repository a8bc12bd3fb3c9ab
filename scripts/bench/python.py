"""The row for Python as people run it, with its own pools, beside the profilers made for it."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from . import real, workloads
from .figures import cpu
from .output import Verdict, paragraph, table
from .runner import Runner

MEMRAY_FLAGS = {"memray": (), "memray-pools": ("--trace-python-allocators",)}


def python_with_memray(build: Path) -> Path:
    prefix = build / "bench/memray"
    if not (prefix / "bin/memray").exists():
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge",
                        "python=3.11", "memray"], check=True)
    return prefix / "bin/python"


def beside_peers(runner: Runner) -> None:
    """All run under conda-forge's interpreter, which memray is built for."""
    names = ("default", "exact", "tracemalloc", *MEMRAY_FLAGS)
    if not runner.select(names[2:], "time"):
        return
    workload = workloads.default_python(runner.size)
    interpreter = str(python_with_memray(runner.build))
    workload = replace(workload, command=workload.command[1:])
    configs = {name: replace(config, wrapper=(interpreter,))
               for name, config in runner.configs.items()}
    for name, flags in MEMRAY_FLAGS.items():
        configs[name] = replace(configs[name], wrapper=(
            interpreter, "-m", "memray", "run", "--quiet", "-o", "memray.bin", *flags))
    [timed] = replace(runner, configs=configs).time([workload], names, runner.slow_rounds)
    paragraph("`memray-pools` is memray with `--trace-python-allocators`, which sees small objects.")
    table([f"`{workload.label}`, alone", "CPU time ratio"],
          [[name, "stopped" if series.capped else f"{series.ratio(cpu):.2f}"]
           for name, series in timed.items() if series.baseline])


def pools(runner: Runner) -> Iterator[Verdict]:
    timed = real.time_in_pairs(runner, workloads.default_python(runner.size),
                               ("default", "bare-again", *runner.extra("512K")))
    if "default" in timed:
        slower = timed["default"].slower(cpu)
        yield Verdict("python-pools, default: time", "≤ 5%", f"{slower:+.1%}", slower.value <= 0.05)
    if runner.everything:
        beside_peers(runner)
        real.count_instructions(runner, workloads.default_python(runner.counted_size),
                                ("512K", "default"))
