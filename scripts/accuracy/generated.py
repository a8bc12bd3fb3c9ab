"""Records composed workloads, each as a profile and its truth in a directory named by its seed."""

import json
import os
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path

from bench.process import BadRun

from .product import Product, each

GENERATOR = "accuracy/composed"


def families(tools: Path) -> list[str]:
    return subprocess.check_output([tools / GENERATOR, "--families"], text=True).split()


def record_one(product: Product, root: Path, interval: str, seed: int) -> None:
    directory = root / str(seed)
    directory.mkdir()
    profile = directory / "profile.heap"
    asked = subprocess.check_output([root / "composed", "--variables", str(seed)], text=True)
    variables = product.variables(profile, seed, interval)
    variables |= dict(line.split("=") for line in asked.split())
    with subprocess.Popen([root / "composed", str(seed)], stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, env=variables) as process:
        assert process.stdout
        truth = process.stdout.readline()
        ending = json.loads(truth)["ending"] if truth else None
        if ending == "wait":
            product.call("snapshot", str(process.pid), "-o", directory / "running.heap")
    if not ending or process.returncode != (-signal.SIGKILL if ending == "kill" else 0):
        raise BadRun(f"seed {seed}: status {process.returncode}")
    if ending == "wait":
        os.replace(directory / "running.heap", profile)
    (directory / "truth.json").write_text(truth)


def record(product: Product, generator: Path, root: Path, interval: str, seeds: list[int],
           at_once: int) -> None:
    """The generator is kept with the profiles, since their names come from it."""
    root.mkdir()
    shutil.copy(generator, root)
    each("generated runs", partial(record_one, product, root, interval), seeds, at_once)


def recorded(root: Path) -> dict[int, str]:
    """The family of each seed."""
    return {int(truth.parent.name): json.loads(truth.read_text())["family"]
            for truth in root.glob("*/truth.json")}
