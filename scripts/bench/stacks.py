"""How many deep stacks `exact` fits into the default size."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .figures import MIB
from .micro import MAX_SIZE_MIB
from .output import Verdict, table
from .process import HUNG_SECONDS, time_run
from .reader import measure
from .runner import Runner
from .workloads import program

STACKS = 250_000
SITE, EXACT_SITE, OVERFLOW = 5, 16, 3  # as in layout.h


def count_sites(profile: bytes) -> tuple[int, float]:
    """The sites that have a stack, and the bytes of the one that has none."""
    place, end = struct.unpack_from("<IQ", profile, 12)
    sites, overflow_bytes = 0, 0.0
    while place < end:
        kind, words = struct.unpack_from("<HH", profile, place)
        if kind == SITE and profile[place + 12] == OVERFLOW:
            overflow_bytes = struct.unpack_from("<d", profile, place + 40)[0]
        elif kind in (SITE, EXACT_SITE):
            sites += 1
        place += 8 * words
    return sites, overflow_bytes


def exact_stacks(runner: Runner) -> Iterator[Verdict]:
    """The second run has more stacks than fit, to show how many do."""
    rows = []
    for stacks in (STACKS, 2 * STACKS):
        workload = program(runner.build, "recursive", stacks, 1)
        with tempfile.TemporaryDirectory(prefix="heapsieve-bench-") as directory:
            bare, exact = (time_run(runner.build, workload, runner.configs[name], Path(directory),
                                    HUNG_SECONDS) for name in ("bare", "exact"))
            profile, = Path(directory).glob("*.heap")
            sites, overflow_bytes = count_sites(profile.read_bytes())
            seconds, megabytes = measure(runner, profile, "text")
        added, size = (exact.resident - bare.resident) / MIB, exact.profile_bytes / MIB
        rows.append([f"{stacks:,}", f"{sites:,}", f"{overflow_bytes / int(exact.output):.0%}",
                     f"{added:+.1f}", f"{size:.1f}", f"{seconds:.2f} s, {megabytes:.0f} MB"])
        if stacks == STACKS:
            yield Verdict(f"exact: bytes in [overflow] with {stacks:,} deep stacks", "0",
                          f"{overflow_bytes:,.0f}", sites >= stacks and not overflow_bytes)
        yield Verdict(f"exact: memory with {stacks:,} deep stacks", f"≤ {MAX_SIZE_MIB} MiB",
                      f"{added:+.1f} MiB, profile {size:.1f} MiB", max(added, size) <= MAX_SIZE_MIB)
    table(["Stacks", "Sites", "In [overflow]", "Resident MiB", "Profile MiB", "Text report"], rows)
