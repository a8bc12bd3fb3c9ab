"""Records real programs: twice with `exact`, for the truth, and then sampled."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

from bench.process import BadRun
from bench.workloads import Workload

from .product import HUNG_SECONDS, Product, each

PATH = "/usr/bin:/bin"  # not the user's, which may lead to a version manager's script
EXACT = ("exact-1", "exact-2")


def is_installed(workload: Workload) -> bool:
    return shutil.which(workload.command[0], path=PATH) is not None


def record_one(product: Product, directory: Path, workload: Workload,
               run: tuple[str, int, str]) -> None:
    name, seed, interval = run
    output = directory / name
    output.mkdir()
    variables = product.variables(Path(name), seed, interval)
    with open(directory / "stdin") as stdin:
        done = subprocess.run(
            workload.command, cwd=directory, stdin=stdin, stdout=subprocess.DEVNULL, check=False,
            stderr=subprocess.PIPE, text=True, timeout=HUNG_SECONDS,
            env={"PATH": PATH, "LC_ALL": "C", **workload.environment, **variables})
    if done.returncode or not any(output.iterdir()):
        raise BadRun(f"{workload.label}: status {done.returncode}\n{done.stderr[-2000:]}")


def record(product: Product, directory: Path, workload: Workload, interval: str,
           seeds: range) -> None:
    directory.mkdir(parents=True)
    (directory / "stdin").write_text(workload.stdin)
    runs = [(name, 0, "exact") for name in EXACT] + [(str(seed), seed, interval) for seed in seeds]
    each(f"runs of {directory.name}", partial(record_one, product, directory, workload), runs)


def recorded(directory: Path) -> list[int]:
    return sorted(int(run.name) for run in directory.glob("[0-9]*"))


def profile_of(directory: Path, run: str) -> Path:
    """A launcher may leave a small profile of its own."""
    return max((directory / run).glob("*.heap"), key=lambda path: path.stat().st_size)
