"""Prometheus scrapes `heapsieve serve` while nginx, PostgreSQL and gunicorn run under load, with the
shipped rules as they are. No alert may fire until gunicorn is made to leak, and then only that one."""

import argparse
import contextlib
import http.client
import json
import shutil
import signal
import subprocess
import sys
import time
import urllib.parse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from .programs import Failure
from .servers import HOST, LEAK_BYTES, SERVERS, Place, Server, fetch, place_for

RULES = Path(__file__).resolve().parents[2] / "deploy/alerts.yml"
PROGRAMS = {"nginx": "nginx", "postgresql": "postgres", "gunicorn": "python3"}
LEAKY, CULPRIT = "python3", "remember"
SCRAPE_SECONDS, LEAK_SECONDS, MOST_SECONDS = 5, 1, 900


def get(port: int, path: str) -> bytes:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, 60)) as link:
        link.request("GET", path)
        reply = link.getresponse()
        if reply.status != 200:
            raise Failure(f"{path} gave {reply.status}: {reply.read()!r}")
        return reply.read()


def query(prometheus: Place, expression: str, *labels: str) -> dict[str, float]:
    """The values, by those of their labels."""
    found = json.loads(get(prometheus.port, "/api/v1/query?query=" + urllib.parse.quote(expression)))
    return {" ".join(row["metric"].get(label, "") for label in labels): float(row["value"][1])
            for row in found["data"]["result"]}


def firing(prometheus: Place) -> set[str]:
    return set(query(prometheus, 'ALERTS{alertstate="firing"}', "alertname", "program"))


@contextlib.contextmanager
def under_load(server: Server, place: Place) -> Iterator[None]:
    done = Event()
    with ThreadPoolExecutor(1) as pool:
        client = pool.submit(server.load, done)
        try:
            yield
        finally:
            done.set()
        if not client.result():
            raise Failure(f"the client of port {place.port} made no request")


def start_prometheus(stack: contextlib.ExitStack, place: Place, target: Place) -> None:
    program = place.unpack("usr/bin/prometheus", "prometheus")
    shutil.copy(RULES, place.home)
    (place.home / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": f"{SCRAPE_SECONDS}s", "evaluation_interval": f"{SCRAPE_SECONDS}s"},
        "rule_files": [RULES.name],
        "scrape_configs": [{"job_name": "heapsieve",
                            "static_configs": [{"targets": [f"{HOST}:{target.port}"]}]}]}))
    stack.enter_context(place.serve(signal.SIGTERM, program, "--config.file", "prometheus.yml",
                                    "--storage.tsdb.path", "data",
                                    "--web.listen-address", f"{HOST}:{place.port}"))


def provoke(prometheus: Place, gunicorn: Place) -> float:
    """Returns the seconds until the alert fired."""
    start, leaks = time.monotonic(), 0
    while not firing(prometheus):
        if time.monotonic() - start > MOST_SECONDS:
            raise Failure("no alert fired")
        leaks += fetch(gunicorn.port, "/leak", 1)
        time.sleep(max(start + leaks * LEAK_SECONDS - time.monotonic(), 0))
    return time.monotonic() - start


def check(prometheus: Place, heapsieve: Place) -> str:
    metrics = get(heapsieve.port, "/metrics")
    subprocess.run([prometheus.home / "usr/bin/promtool", "check", "metrics"], input=metrics, check=True)
    fired = query(prometheus, 'count_over_time(ALERTS{alertstate="firing"}[1d])', "alertname", "program")
    rate = query(prometheus, "heapsieve_site_growth_bytes_per_second", "function").get(CULPRIT, 0)
    running = query(prometheus, "heapsieve_processes > 0", "program")
    for fault, text in [
        (set(fired) != {f"HeapsieveLeak {LEAKY}"}, f"these alerts fired: {fired}"),
        (not 0.5 < rate * LEAK_SECONDS / LEAK_BYTES < 1.5, f"{CULPRIT} grows by {rate} B/s"),
        (set(running) != set(PROGRAMS.values()), f"these programs run: {running}"),
        (query(prometheus, "min_over_time(up[1d]) < 1"), "a scrape failed"),
        (query(prometheus, "resets(heapsieve_allocated_bytes_total[1d]) > 0"), "a counter ran backwards"),
    ]:
        if fault:
            raise Failure(f"{text}\n{metrics.decode()}")
    return (f"{CULPRIT} grows by {rate / 1024:.0f} KiB/s, of a true {LEAK_BYTES // LEAK_SECONDS // 1024}; "
            f"{query(prometheus, 'count_over_time(up[1d])')['']:.0f} scrapes of "
            f"{sum(running.values()):.0f} processes")


def watch(stack: contextlib.ExitStack, build: Path, calm_seconds: int) -> str:
    places = {name: stack.enter_context(place_for(name, build))
              for name in ["heapsieve", "prometheus", *PROGRAMS]}
    heapsieve, prometheus = places["heapsieve"], places["prometheus"]
    for file in "heapsieve", "libheapsieve.so":  # the servers' user may not reach the build
        shutil.copy(build / file, heapsieve.home)
    stack.enter_context(heapsieve.serve(signal.SIGTERM, heapsieve.home / "heapsieve", "serve", ".",
                                        "--listen", f"{HOST}:{heapsieve.port}"))
    start_prometheus(stack, prometheus, heapsieve)
    for name in PROGRAMS:
        places[name].environment.update(LD_PRELOAD=f"{heapsieve.home}/libheapsieve.so",
                                        HEAPSIEVE_OUTPUT=f"{heapsieve.home}/%e.%p.heap")
        stack.enter_context(under_load(stack.enter_context(SERVERS[name](places[name])), places[name]))
    time.sleep(calm_seconds)
    if early := query(prometheus, 'ALERTS{alertname="HeapsieveLeak"}', "program"):
        raise Failure(f"an alert was due before the leak: {early}\n"
                      f"{get(heapsieve.port, '/metrics').decode()}")
    seconds = provoke(prometheus, places["gunicorn"])
    return (f"no alert in {calm_seconds} s; HeapsieveLeak fired {seconds:.0f} s into the leak; "
            f"{check(prometheus, heapsieve)}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-alerts ARGS=", description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="the build directory")
    parser.add_argument("--calm", type=int, default=330, metavar="SECONDS",
                        help="before the leak; the default is longer than the rule waits")
    arguments = parser.parse_args()
    try:
        with contextlib.ExitStack() as stack:
            summary = watch(stack, arguments.build.resolve(), arguments.calm)
    except (Failure, OSError, http.client.HTTPException, subprocess.SubprocessError) as failure:
        print(f"FAILED: {failure}")
        return 1
    print(summary)
    return 0


if __name__ == "__main__":
    sys.exit(main())
