"""Uses heapsieve as a user does: the library by its variables, the command by its JSON."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from bench.output import progress
from bench.process import BadRun

Json = dict[str, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")
CORES = len(os.sched_getaffinity(0))
HUNG_SECONDS = 300


@dataclass(frozen=True)
class Product:
    build: Path

    def variables(self, output: Path, seed: int, interval: str) -> dict[str, str]:
        return {"LD_PRELOAD": str(self.build / "libheapsieve.so"), "HEAPSIEVE_OUTPUT": str(output),
                "HEAPSIEVE_SEED": str(seed), "HEAPSIEVE_INTERVAL": interval}

    def call(self, *words: str | Path, is_gate: bool = False) -> tuple[int, bytes]:
        done = subprocess.run([self.build / "heapsieve", *words], capture_output=True, check=False,
                              env={**os.environ, "DEBUGINFOD_URLS": ""}, timeout=HUNG_SECONDS)
        if done.returncode and not (is_gate and done.returncode in (1, 2) and done.stdout):
            raise BadRun(f"heapsieve {' '.join(map(str, words))}: status {done.returncode}\n"
                         + done.stderr.decode(errors="replace"))
        return done.returncode, done.stdout

    def report(self, profile: Path) -> Json:
        return dict(json.loads(self.call("report", "--format", "json", profile)[1]))

    def leaks(self, profile: Path, limit: int) -> tuple[int, Json]:
        status, text = self.call("leaks", "--format", "json", "--fail-above", str(limit), profile,
                                 is_gate=True)
        return status, json.loads(text)


def each(doing: str, work: Callable[[Item], Result], items: Sequence[Item],
         at_once: int = CORES) -> list[Result]:
    results: list[Result] = []
    with ThreadPoolExecutor(at_once) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress(f"{doing}: {len(results)} of {len(items)}")
    return results
