"""Runs one program's job, which is a script in jobs/ that prints its results."""

import contextlib
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

JOBS = Path(__file__).resolve().parent / "jobs"
NAMES = sorted(path.stem for path in JOBS.glob("*.sh"))
MODES = {"exact": "exact", "default": "auto"}
USES_JIT = {"java", "node"}
USES_JEMALLOC = {"redis"}
HUNG_SECONDS = 300

# A job puts `profiled` before each command under test. It gets the variables as arguments.
PRELUDE = 'set -euo pipefail; settings=("$@"); profiled() { env "${settings[@]}" "$@"; }; . "$0"'


class Failure(Exception):
    """A run, a request or a command went wrong."""


@dataclass(frozen=True)
class Result:
    output: bytes  # with the errors
    seconds: float


def settings(name: str, mode: str, build: Path, directory: Path) -> list[str]:
    if mode not in MODES:
        return []
    library = "libheapsieve-jemalloc.so" if name in USES_JEMALLOC else "libheapsieve.so"
    return [f"LD_PRELOAD={build / library}", f"HEAPSIEVE_OUTPUT={directory / 'profiles'}",
            f"HEAPSIEVE_INTERVAL={MODES[mode]}", "HEAPSIEVE_DEPTH=1024", "HEAPSIEVE_MAX_SIZE=1G"]


def run(name: str, mode: str, build: Path, directory: Path) -> Result:
    (directory / "profiles").mkdir(parents=True)
    # The system's own programs come first: what PATH finds may be a version manager's script.
    environment = {"PATH": f"/usr/bin:/usr/sbin:{os.environ['PATH']}", "HOME": str(directory),
                   "LC_ALL": "C", "JOBS": str(JOBS), "SOURCE": str(JOBS.parents[2]),
                   "CACHE": str(build / "soak")}
    command = ["bash", "-c", PRELUDE, str(JOBS / f"{name}.sh"),
               *settings(name, mode, build, directory)]
    path, start = directory / "output", time.monotonic()
    with path.open("wb") as output:
        job = subprocess.Popen(command, cwd=directory, env=environment, stdin=subprocess.DEVNULL,
                               stdout=output, stderr=output, start_new_session=True)
    try:
        status = job.wait(HUNG_SECONDS)
    except subprocess.TimeoutExpired:
        raise Failure(f"the {mode} run took over {HUNG_SECONDS} s; see {path}") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)  # a server must not outlive a job that failed
    if status or not path.stat().st_size:
        raise Failure(f"the {mode} run ended with status {status}; see {path}")
    return Result(path.read_bytes(), time.monotonic() - start)
