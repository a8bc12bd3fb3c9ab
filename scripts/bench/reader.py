"""The time and memory that a report takes, and how they grow with the profile."""

import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from browser import browser

from .output import Verdict, table
from .runner import Runner

SITES, GROWTH, HEADER_BYTES, FRAME_WORDS = 100_000, 4, 2048, 2
BROWSER_START_SECONDS = 3  # Chromium answers while it is still busy starting


def made_up_profile(sites: int) -> bytes:
    """Stacks form a binary tree, with a site and an address of its own at each frame."""
    module = HEADER_BYTES // 8
    records = [struct.pack("<HH84x", 2, 11)]
    first = module + 11
    for i in range(sites):
        caller = first + (i - 1) // 2 * FRAME_WORDS if i else 0
        records.append(struct.pack("<HHIII", 3, FRAME_WORDS, caller, module, 16 * i))
    for i in range(sites):
        tally = (64.0 + i, 1.0, 0.0, 1.0, 0.0)
        records.append(struct.pack("<HHIIIQQd20d", 5, 25, first + i * FRAME_WORDS, 0, 0, 0, 0, 0.0,
                                   *tally * 4))
    body = b"".join(records)
    header = struct.pack("<8sIIQ", b"\x89HSIEVE\n", 1, HEADER_BYTES, HEADER_BYTES + len(body))
    return header.ljust(HEADER_BYTES, b"\0") + body


def measure(runner: Runner, profile: Path, form: str) -> tuple[float, float]:
    """The median seconds and resident megabytes."""
    cost = profile.with_name("cost")
    subprocess.run([runner.build / "bench/launch", cost, str(runner.rounds),
                    runner.build / "heapsieve", "report", "--format", form, profile],
                   stdout=subprocess.DEVNULL, check=True)
    lines = [line.split() for line in cost.read_text().splitlines()]
    return median(float(x[0]) for x in lines), median(float(x[2]) for x in lines) / 1e6


def page_seconds(runner: Runner, profile: Path) -> float:
    """The median time from asking a running Chromium for the HTML report until it is drawn."""
    path, seconds = profile.with_suffix(".html"), []
    subprocess.run([runner.build / "heapsieve", "report", "-o", path, profile], check=True)
    for _ in range(runner.rounds):
        with browser() as page:
            time.sleep(BROWSER_START_SECONDS)
            start = time.monotonic()
            page.open(path)
            seconds.append(time.monotonic() - start)
            assert page.text("#row-count") == f"{SITES:,} lines"
    return median(seconds)


def report(runner: Runner) -> Iterator[Verdict]:
    rows = []
    with tempfile.TemporaryDirectory(prefix="heapsieve-bench-") as directory:
        small, large = Path(directory, "small"), Path(directory, "large")
        small.write_bytes(made_up_profile(SITES // GROWTH))
        large.write_bytes(made_up_profile(SITES))
        for form in ("text", "json", "pprof", "folded", "svg", "html"):
            less, more = measure(runner, small, form), measure(runner, large, form)
            rows.append([form, *(f"{s:.2f} s, {mb:.0f} MB" for s, mb in (less, more))])
            yield Verdict(f"{form} report of {SITES:,} sites", "< 2 s, 200 MB", rows[-1][2],
                          more[0] < 2 and more[1] < 200)
            growth = max(more[0] / less[0], more[1] / less[1])
            yield Verdict(f"{form} report at {GROWTH}× the sites", f"≤ {2 * GROWTH}× the cost",
                          f"{growth:.1f}×", growth <= 2 * GROWTH)
        seconds = page_seconds(runner, large)
        yield Verdict(f"html page of {SITES:,} sites opens in", "< 2 s", f"{seconds:.2f} s",
                      seconds < 2)
    table(["Format", f"{SITES // GROWTH:,} sites", f"{SITES:,} sites"], rows)
