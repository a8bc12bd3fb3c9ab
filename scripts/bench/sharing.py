"""Counts the cache lines that threads share in the library, and estimates their cost on 64 cores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import mean, median

from .output import Verdict, paragraph, table
from .process import HUNG_SECONDS, BadRun, check_profiler_ran, execute, stats_of, variables
from .runner import Runner
from .workloads import program

PAIRS, LINE_BYTES, FAST_PATH_INSTRUCTIONS = 600, 64, 30
THREADS, MARKS, OUTSIDE = 2, 3, 2  # as in traced.c
SAMPLE, FREE, SAFEPOINT = "A sample", "Its free", "A safepoint"

# What the estimate assumes. Each busy thread keeps a thirty-second of the budget of samples.
CORES, TRANSFER_SECONDS, BYTES_A_SECOND = 64, 100e-9, 100e6
A_SECOND = {SAMPLE: 8000 / 32, FREE: 8000 / 32, SAFEPOINT: BYTES_A_SECOND / (256 * 1024)}


@dataclass
class Call:
    """What the library's own code did in one malloc or free."""
    thread: int
    instructions: int = 0
    written: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)

    @property
    def is_slow(self) -> bool:
        return self.instructions > FAST_PATH_INSTRUCTIONS


def calls_in(trace: Iterable[str], marks: int, code: range) -> list[Call]:
    """lackey writes a line for each instruction (I), load (L), store (S) and modification (M)."""
    calls: list[Call] = []
    call, is_ours = None, False
    for line in trace:
        kind = line[:2].strip()
        if kind not in ("I", "L", "S", "M"):
            continue
        digits, size = line[2:].split(",")
        address = int(digits, 16)
        if kind == "I":
            is_ours = address in code
            if call and is_ours:
                call.instructions += 1
        elif kind == "S" and 0 <= address - marks < THREADS * MARKS:
            thread, mark = divmod(address - marks, MARKS)
            call = None if mark == OUTSIDE else Call(thread)
            calls += [call] if call else []
        elif call and is_ours:
            lines = {address // LINE_BYTES, (address + int(size) - 1) // LINE_BYTES}
            call.touched |= lines
            if kind != "L":
                call.written |= lines
    return calls


def by_kind(calls: list[Call]) -> dict[str, list[Call]]:
    """Only one block is live at a time, so a free that leaves the fast path is of a sample."""
    pairs = list(zip(calls[::2], calls[1::2]))
    return {SAMPLE: [malloc for malloc, free in pairs if free.is_slow],
            FREE: [free for _, free in pairs if free.is_slow],
            SAFEPOINT: [malloc for malloc, free in pairs if malloc.is_slow and not free.is_slow]}


def traced_calls(runner: Runner) -> list[Call]:
    workload, config = program(runner.build, "traced", PAIRS), runner.configs["default"]
    with runner.directory(workload, config, "traced") as directory:
        execute(["valgrind", "--tool=lackey", "--trace-mem=yes", "--basic-counts=no",
                 "--trace-children=yes", "--log-file=trace", "env", "HEAPSIEVE_SEED=1",
                 *variables(workload, config), *workload.command], workload, directory, HUNG_SECONDS)
        check_profiler_ran(workload, config, directory)
        marks, start, end = map(int, (directory / "stdout").read_text().split())
        with open(directory / "trace") as trace:
            calls = calls_in(trace, marks, range(start, end))
        found, samples = len(by_kind(calls)[SAMPLE]), stats_of(runner.build, directory).samples
        if len(calls) != 2 * THREADS * PAIRS or abs(found - samples) > samples / 10:
            raise BadRun(f"the trace has {len(calls)} calls, and {found} of {samples} samples")
        return calls


def shared_lines(runner: Runner) -> Iterator[Verdict]:
    """It has no target. The first half of the run warms up, and is left out."""
    if "instructions" not in runner.measures:
        return
    calls = traced_calls(runner)[THREADS * PAIRS:]
    of_other = [[call for call in calls if call.thread != thread] for thread in range(THREADS)]
    written = [{line for call in other for line in call.written} for other in of_other]
    touched = [{line for call in other for line in call.touched} for other in of_other]
    rows, share = [], 0.0
    for kind, some in by_kind(calls).items():
        if not some:
            raise BadRun(f"the trace lacks {kind.lower()}")
        writes = [len(call.written & touched[call.thread]) for call in some]
        reads = [len((call.touched - call.written) & written[call.thread]) for call in some]
        share += A_SECOND[kind] * (mean(writes) + mean(reads)) * TRANSFER_SECONDS
        rows.append([kind, str(len(some)),
                     *(f"{median(counts):.0f}, mean {mean(counts):.1f}" for counts in (writes, reads))])
    table(["Shared cache lines", "Calls", "Written", "Only read"], rows)
    paragraph(f"An estimate for {CORES} cores that each allocate {BYTES_A_SECOND / 1e6:.0f} MB a second, "
              f"at {TRANSFER_SECONDS * 1e9:.0f} ns a line: moving lines adds {share:.2%} to each thread, "
              f"and holds a lock for at most {CORES * share:.0%} of the time.")
    yield from ()
