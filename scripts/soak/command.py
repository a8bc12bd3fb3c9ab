"""Calls the heapsieve command, and reads its reports."""

import json
import subprocess
from pathlib import Path

from .programs import HUNG_SECONDS, Failure


def heapsieve(build: Path, *arguments: str | int | Path) -> str:
    result = subprocess.run([build / "heapsieve", *map(str, arguments)], text=True, check=False,
                            capture_output=True, stdin=subprocess.DEVNULL, timeout=HUNG_SECONDS)
    if result.returncode:
        raise Failure(f"{arguments[0]} ended with status {result.returncode}: "
                      f"{(result.stderr or result.stdout).strip()}")
    return result.stdout


def bytes_under(build: Path, target: int | Path, function: str, view: str) -> float:
    """Sums the sites whose stacks have a function with that in its name."""
    report = json.loads(heapsieve(build, "report", "--format", "json", target))
    return float(sum(site[view]["bytes"] for site in report["sites"]
                     if any(function in (frame["function"] or "") for frame in site["frames"])))
