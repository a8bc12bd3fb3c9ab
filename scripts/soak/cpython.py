"""Runs CPython's own tests bare and under the profiler, and compares the result of each case."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

SUITES = ["test_gc", "test_fork1", "test_thread", "test_threading", "test_ctypes",
          "test_tracemalloc", "test_asyncio.test_tasks", "test_asyncio.test_futures",
          "test_asyncio.test_base_events", "test_asyncio.test_taskgroups",
          "test_asyncio.test_queues", "test_asyncio.test_locks"]

Results = list[tuple[str, str]]


def run_suite(python: str, suite: str, prefix: list[str], directory: Path) -> Results:
    """Each case, and how it ended. A crash leaves only the exit status."""
    record = directory / "results.xml"
    record.unlink(missing_ok=True)
    status = subprocess.run([*prefix, python, "-m", "test", "--timeout", "900", "--junit-xml",
                             str(record), suite], cwd=directory, capture_output=True).returncode
    cases = ElementTree.parse(record).iter("testcase") if record.exists() else ()
    return sorted([("exit status", str(status))] + [
        (case.get("name", ""),
         next((part.tag for part in case if part.tag in ("error", "failure", "skipped")), "passed"))
        for case in cases])


def compare(python: str, suite: str, heapsieve: Path, interval: str) -> bool:
    with tempfile.TemporaryDirectory(prefix="heapsieve-cpython-") as name:
        directory = Path(name)
        bare = run_suite(python, suite, [], directory)
        profiled = run_suite(python, suite, [str(heapsieve), "run", "--interval", interval, "-o",
                                             f"{directory}/profiles/", "--"], directory)
        profiles = len(list(directory.glob("profiles/*.heap")))
    passed = sum(result == "passed" for _, result in bare)
    is_sound = bare == profiled and passed > 0 and profiles > 0
    print(f"{'ok' if is_sound else 'FAILED':6} {suite}: {len(bare) - 1} cases, {passed} pass bare, "
          f"{profiles} profiles", flush=True)
    for case, result in sorted(set(bare) ^ set(profiled)):
        print(f"    {case}: {result}, only {'bare' if (case, result) in bare else 'profiled'}")
    return is_sound


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-python ARGS=", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, metavar="SUITE")
    parser.add_argument("--python", default="/usr/bin/python3", help="one that has its test package")
    parser.add_argument("--interval", default="auto")
    parser.add_argument("--build", type=Path, default=Path("build"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    heapsieve = arguments.build.resolve() / "heapsieve"
    results = [compare(arguments.python, suite, heapsieve, arguments.interval)
               for suite in arguments.suites]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
