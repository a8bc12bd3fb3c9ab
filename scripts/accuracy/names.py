"""usage: names FRAMES [ROW]... Compares our frames with llvm-symbolizer's, at the call instructions
of each build. A ROW picks the builds that have all its words. Exits with 1 if a frame is wrong or
lacking."""

import bisect
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from accuracy.name_builds import BUILDS, Build
from bench.output import progress, table

MOST_CALLS = 20000
VERDICTS = ("agree", "folded", "lacking", "wrong")


class Frame(NamedTuple):
    symbol: str
    file: str
    line: int


class Symbol(NamedTuple):
    start: int
    end: int
    name: str


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True,
                          env={**os.environ, "DEBUGINFOD_URLS": ""}).stdout


class Symbols:
    """A file's functions, from its debug file if it has one."""

    def __init__(self, path: Path):
        files = [path, *path.parent.glob(f"{path.resolve().name}.dbg")]
        listing = output_of(["llvm-readelf", "-sW", str(files[-1])])
        rows = re.findall(r"(?m)^ *\d+: (\w+) +(\d+) I?FUNC +\w+ +\w+ +\d+ ([^@\s]+)", listing)
        self.all = sorted({Symbol(int(start, 16), int(start, 16) + int(size), name)
                           for start, size, name in rows if size != "0"})
        self.starts = [symbol.start for symbol in self.all]
        self.named = defaultdict(list)
        for symbol in self.all:
            self.named[symbol.name].append(symbol)

    def at(self, address: int) -> list[Symbol]:
        end = bisect.bisect_right(self.starts, address)
        first = bisect.bisect_left(self.starts, self.starts[end - 1]) if end else 0
        return [symbol for symbol in self.all[first:end] if address < symbol.end]


def calls_in(path: Path) -> list[int]:
    """The last byte of each call, which is the address that a profile holds."""
    listing = output_of(["objdump", "-d", "--insn-width=16", "-j", ".text", str(path)])
    calls = [int(address, 16) + len(code.replace(" ", "")) // 2 - 1 for address, code in
             re.findall(r"(?m)^ *(\w+):\t([^\t\n]+)\t(?:addr32 )?(?:call|blr?\s)", listing)]
    return sorted(random.Random(0).sample(calls, min(len(calls), MOST_CALLS)))


def frames_from(command: list[str], addresses: list[int], pattern: str) -> dict[int, list[Frame]]:
    answers = output_of(command, "".join(f"{address:#x}\n" for address in addresses))
    return {address: [Frame(symbol.replace("??", ""), file.replace("??", ""), int(line))
                      for symbol, file, line in re.findall(pattern, answer)]
            for address, answer in zip(addresses, answers.split("\n\n")[:-1], strict=True)}


def is_same_file(ours: str, theirs: str) -> bool:
    """Ours may be relative to the compiler's directory."""
    return os.path.normpath("/" + theirs).endswith(os.path.normpath("/" + ours))


def agree(ours: list[Frame], theirs: list[Frame], aliases: set[str]) -> bool:
    return (len(ours) == len(theirs) and ours[-1].symbol in aliases
            and all(a.symbol == b.symbol for a, b in zip(ours[:-1], theirs))
            and all(a.line == b.line and (not a.line or is_same_file(a.file, b.file))
                    for a, b in zip(ours, theirs)))


def verdict_of(build: Build, ours: list[Frame], truths: dict[str, list[Frame]]) -> str:
    """`truths` has the frames for each function at the address."""
    truth = truths.get(ours[-1].symbol, [])
    if agree(ours, truth, set(truths)):
        return "agree"
    if not truth or len(ours) > 1 or ours[0].line:
        return "wrong"
    places = {(frames[0].file, frames[0].line) for frames in truths.values()}
    return "folded" if build.folds and len(places) > 1 else "lacking"


def judge(frames: str, build: Build, directory: Path) -> Counter[str]:
    subprocess.run(["bash", "-ec", build.script], cwd=directory, check=True)
    app, truth = directory / "app", directory / "truth"
    in_app, in_truth = Symbols(app), Symbols(truth)
    is_relinked = in_app.all != in_truth.all

    def in_truth_of(address: int, symbol: Symbol) -> list[int]:
        if not is_relinked:
            return [address]
        return [twin.start + address - symbol.start for twin in in_truth.named[symbol.name]]

    places = {call: [(symbol.name, place) for symbol in in_app.at(call)
                     for place in in_truth_of(call, symbol)]
              for call in calls_in(app) if in_app.at(call)}
    ours = frames_from([frames, str(app)], list(places), r"(?m)^([^@\n]*).*\t(.*)\t(\d+)$")
    theirs = frames_from(["llvm-symbolizer", "--no-demangle", f"--obj={truth.resolve()}"],
                         sorted({place for pairs in places.values() for _, place in pairs}),
                         r"(?m)^([^@\n]*).*\n(.*):(\d+):\d+$")
    counts: Counter[str] = Counter()
    for call, pairs in places.items():
        truths = {name: theirs[place] for name, place in pairs}
        verdict = verdict_of(build, ours[call], truths)
        counts.update({verdict: 1, "calls": 1, "frames": sum(f.line > 0 for f in ours[call])})
        if verdict in ("wrong", "lacking") and counts[verdict] <= 2:
            print(f"{build.name}: {call:#x} is {verdict}\n  ours: {ours[call]}\n  theirs: {truths}")
    if not counts["frames"]:
        print(f"{build.name}: no frame has a line.")
        counts["lacking"] += 1
    return counts


def main(frames: str, rows: list[str]) -> int:
    def run(build: Build) -> Counter[str]:
        progress(build.name)
        with tempfile.TemporaryDirectory() as directory:
            return judge(frames, build, Path(directory)) + Counter(builds=1)

    builds = [build for build in BUILDS
              if not rows or any(set(row.split()) <= set(build.name.split()) for row in rows)]
    if not builds:
        print("names: no build has those words", file=sys.stderr)
        return 2
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    with ThreadPoolExecutor(2) as pool:
        for build, counts in zip(builds, pool.map(run, builds)):
            sums[build.group] += counts
    sums["all"] = sum(sums.values(), Counter())
    columns = ("builds", "calls", "frames", *VERDICTS)
    progress("")
    table(["", *map(str.capitalize, columns)],
          [[group, *(f"{counts[column]:,}" for column in columns)] for group, counts in sums.items()])
    return 1 if sums["all"]["wrong"] or sums["all"]["lacking"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
