"""Traces a pandas peak and a gunicorn leak to their lines, with memray's answer beside ours.
Exits with 1 if the two name different lines first, or a line's bytes differ beyond the noise."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from accuracy.gunicorn import WORKLOADS, serve
from bench.output import paragraph, table

REQUESTS = 3000
DEPTH = "1024"  # nested imports make deep stacks
LEAST_SHARE = 0.02
# memray's own hooks change what a program allocates a little.
SLACK = 0.02

# What memray has imported for itself, `import pandas` does not import again.
AFTER_MEMRAYS_IMPORTS = "import memray.commands, runpy, sys; runpy.run_path(sys.argv[1])"

# Prints the bytes of each line of a file, at the heap's peak, by the innermost frame in that file.
# memray counts mappings with the heap. They are kept apart, since our heap has none.
READ_MEMRAY = """
import collections, json, memray, sys
lines, mapped = collections.Counter(), collections.Counter()
for record in memray.FileReader(sys.argv[1]).get_high_watermark_allocation_records():
    line = next((n for _, file, n in record.stack_trace() if file == sys.argv[2]), 0)
    (mapped if record.allocator == memray.AllocatorType.MMAP else lines)[line] += record.size
json.dump([lines, mapped], sys.stdout)
"""


@dataclass
class Estimate:
    size: float = 0
    variance: float = 0


@dataclass(frozen=True)
class Tools:
    heapsieve: str
    python: str


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def variance_of(view: dict[str, float]) -> float:
    """As if the site's blocks were of one size. If they are not, its interval bounds that."""
    if not view["samples"] or not view["count"]:
        return 0
    unsampled = max(1 - view["samples"] / view["count"], 0)
    return min(view["bytes"] ** 2 / view["samples"] * unsampled,
               ((view["bytes_high"] - view["bytes"]) / 1.96) ** 2)


def our_lines(tools: Tools, profile: Path, source: Path) -> dict[int, Estimate]:
    lines: dict[int, Estimate] = defaultdict(Estimate)
    report = json.loads(output_of(tools.heapsieve, "report", str(profile), "--format", "json"))
    for site in report["sites"]:
        line = next((frame["line"] for frame in site["frames"] if frame["file"] == str(source)), 0)
        peak = site["peak"]
        lines[line].size += peak["bytes"]
        lines[line].variance += variance_of(peak)
    return lines


def compare(tools: Tools, profile: Path, capture: Path, source: Path) -> bool:
    ours = our_lines(tools, profile, source)
    read, mapped = json.loads(output_of(tools.python, "-c", READ_MEMRAY, str(capture), str(source)))
    theirs: dict[int, float] = {int(line): size for line, size in read.items() if line != "0"}
    ours.pop(0, None)
    lines = sorted({*ours, *theirs}, key=lambda line: -theirs.get(line, 0))
    agrees = max(ours, key=lambda line: ours[line].size) == lines[0]
    code = source.read_text().splitlines()
    rows = []
    for line in lines:
        size, truth, deviation = ours[line].size, theirs.get(line, 0), math.sqrt(ours[line].variance)
        if max(size, truth) < LEAST_SHARE * sum(theirs.values()):
            continue
        is_close = abs(size - truth) <= 3 * deviation + SLACK * truth
        agrees &= is_close
        rows.append([f"{source.name}:{line}", f"`{code[line - 1].strip()}`",
                     f"{size / 2**20:.1f} ±{1.96 * deviation / 2**20:.1f}", f"{truth / 2**20:.1f}",
                     f"{mapped.get(str(line), 0) / 2**20:.1f}", "yes" if is_close else "**no**"])
    table(["Line", "Code", "heapsieve, MiB", "memray, MiB", "and its mappings", "Agree"], rows)
    return agrees


def memray_command(tools: Tools, capture: Path) -> list[str]:
    return [tools.python, "-m", "memray", "run", "-q", "--trace-python-allocators", "--aggregate",
            "--follow-fork", "-o", str(capture)]


def pandas_peak(tools: Tools, directory: Path) -> bool:
    source, profile, capture = WORKLOADS / "frames.py", directory / "pandas", directory / "pandas.bin"
    output_of(tools.heapsieve, "run", "--depth", DEPTH, "-o", f"{profile}/", "--", tools.python,
              "-c", AFTER_MEMRAYS_IMPORTS, str(source))
    # Without native stacks, memray sums a line's mappings and blocks as one.
    output_of(*memray_command(tools, capture), "--native", str(source))
    paragraph("### A pandas peak")
    paragraph(f"```\n{output_of(tools.heapsieve, 'report', str(profile), '--top', '5')}```")
    return compare(tools, profile, capture, source)


def gunicorn_leak(tools: Tools, directory: Path) -> bool:
    profile, capture = directory / "gunicorn", directory / "gunicorn.bin"
    serve([tools.heapsieve, "run", "--depth", DEPTH, "-o", f"{profile}/", "--", tools.python, "-m", "gunicorn"],
          REQUESTS)
    serve([*memray_command(tools, capture), "-m", "gunicorn"], REQUESTS)
    paragraph("### A gunicorn leak")
    paragraph(f"```\n{output_of(tools.heapsieve, 'leaks', str(profile))}```")
    (worker,) = directory.glob("gunicorn.bin.*")
    return compare(tools, profile, worker, WORKLOADS / "sessions.py")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heapsieve")
    parser.add_argument("python", help="an interpreter with pandas, gunicorn and memray")
    arguments = parser.parse_args()
    tools = Tools(arguments.heapsieve, arguments.python)
    os.environ.pop("PYTHONPATH", None)
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    with tempfile.TemporaryDirectory() as directory:
        return 0 if all([case(tools, Path(directory)) for case in (pandas_peak, gunicorn_leak)]) else 1


if __name__ == "__main__":
    sys.exit(main())
