"""What `heapsieve serve` costs with many processes, and as they come and go."""

import contextlib
import http.client
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .output import Verdict, progress, table
from .process import BadRun
from .runner import Runner

WORKERS, WAVES, SCRAPE_SECONDS, SETTLING_WAVES, FLAT_MB = 1000, 10, 15, 2, 1


@dataclass(frozen=True)
class Server:
    pid: int
    address: str

    def scrape(self) -> tuple[float, str]:
        """The seconds that it took, and the text."""
        start = time.monotonic()
        with contextlib.closing(http.client.HTTPConnection(self.address)) as link:
            link.request("GET", "/metrics")
            text = link.getresponse().read().decode()
        seconds = time.monotonic() - start
        if value_of(text, "heapsieve_processes") != WORKERS + 1:
            raise BadRun(f"serve did not count {WORKERS} workers and their parent:\n{text}")
        return seconds, text

    def cpu_seconds(self) -> float:
        """With that of its children."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, label: str) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(label)[1].split()[0]) * 1024 / 1e6


def value_of(text: str, series: str) -> float:
    return sum(map(float, re.findall(rf"^{series}\b.* (\S+)$", text, re.MULTILINE)))


def await_wave(workers: "subprocess.Popen[bytes]") -> None:
    if not workers.stdout or workers.stdout.readline() != b"ready\n":
        raise BadRun("the workers did not start")


def steady_cost(server: Server, scrapes: int) -> tuple[float, float, float]:
    """The slowest scrape, the share of a processor, and the age of the oldest verdict."""
    slowest, text = server.scrape()
    start, before = time.monotonic(), server.cpu_seconds()
    for i in range(scrapes):
        progress(f"serve: scrape {i + 1} of {scrapes}")
        time.sleep(SCRAPE_SECONDS)
        seconds, text = server.scrape()
        slowest = max(slowest, seconds)
    share = (server.cpu_seconds() - before) / (time.monotonic() - start)
    if not value_of(text, 'heapsieve_verdict_processes.*"steady'):
        raise BadRun(f"serve judged no worker:\n{text}")
    return slowest, share, value_of(text, "heapsieve_analysis_age_seconds")


def turn_over(server: Server, workers: "subprocess.Popen[bytes]", watched: Path,
              away: Path) -> list[float]:
    """The resident megabytes after each wave. The files of the ended are taken away, as if pruned."""
    assert workers.stdin
    sizes, allocated = [], 0.0
    for wave in range(WAVES):
        progress(f"serve: wave {wave + 1} of {WAVES}")
        ended = [path for path in watched.iterdir() if f".{workers.pid}." not in path.name]
        os.write(workers.stdin.fileno(), b"\n")
        await_wave(workers)
        server.scrape()
        for path in ended:
            path.rename(away / f"{wave}.{path.name}")
        before, allocated = allocated, value_of(server.scrape()[1], "heapsieve_allocated_bytes_total")
        if allocated <= before:
            raise BadRun("the counter did not rise with a wave")
        sizes.append(server.megabytes("VmRSS:"))
    return sizes


def serve(runner: Runner) -> Iterator[Verdict]:
    with contextlib.ExitStack() as stack:
        watched, away = (Path(stack.enter_context(tempfile.TemporaryDirectory(
            prefix="heapsieve-bench-", dir="/dev/shm"))) for _ in range(2))
        workers = stack.enter_context(subprocess.Popen(
            [runner.build / "bench/workers", str(WORKERS)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={"LD_PRELOAD": str(runner.build / "libheapsieve.so"),
                 "HEAPSIEVE_OUTPUT": f"{watched}/workers.%p.heap"}))
        await_wave(workers)
        process = stack.enter_context(subprocess.Popen(
            [runner.build / "heapsieve", "serve", "--listen", "127.0.0.1:0", watched],
            stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        assert process.stdout
        server = Server(process.pid, process.stdout.readline().partition("//")[2].rstrip("/\n"))
        slowest, share, age = steady_cost(server, runner.rounds)
        sizes = turn_over(server, workers, watched, away)
        for path in list(away.iterdir()):
            path.rename(watched / path.name)
        unpruned_seconds, unpruned_mb = max(server.scrape()[0] for _ in range(3)), server.megabytes("VmRSS:")
        peak_mb = server.megabytes("VmHWM:")
        process.terminate()
        peak_mb += os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6  # its largest child's, at least
    gain = max(sizes[SETTLING_WAVES:]) - max(sizes[:SETTLING_WAVES])
    table(["Oldest verdict", "Server after each wave, MB", f"With {WAVES * WORKERS:,} ended files kept"],
          [[f"{age:.0f} s", " ".join(f"{mb:.1f}" for mb in sizes),
            f"{unpruned_seconds:.2f} s, {unpruned_mb:.1f} MB"]])
    yield Verdict(f"slowest scrape of {WORKERS:,} processes", "< 1 s", f"{slowest:.2f} s", slowest < 1)
    yield Verdict("serve's memory, with its largest child", "< 200 MB", f"{peak_mb:.0f} MB", peak_mb < 200)
    yield Verdict(f"serve's CPU, at a scrape in {SCRAPE_SECONDS} s", "< 2%", f"{share:.1%}", share < 0.02)
    yield Verdict(f"serve's gain over {WAVES * WORKERS:,} processes", f"< {FLAT_MB} MB", f"{gain:.1f} MB",
                  gain < FLAT_MB)
