"""Attaches to real servers under load. No request may fail, and a later leak must be named."""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

from .command import bytes_under, heapsieve
from .programs import Failure
from .servers import LEAK_BYTES, LEAKS, Server, family_of, parse_arguments, soak

MIB = 1 << 20
# At this interval, a leaked block is missed with a chance of e^-8.
LEAK_INTERVAL, LEAST_FOUND = LEAK_BYTES // 8, 0.95


def trial(build: Path, cycles: int, server: Server, home: Path) -> str:
    def attach(interval: str | int) -> None:
        heapsieve(build, "attach", server.pid, "--children", "--interval", interval, "--output", home)

    def detach() -> None:
        heapsieve(build, "detach", server.pid, "--children")

    for cycle in range(cycles - 1):
        attach("exact" if cycle % 2 else "auto")
        time.sleep(0.05)
        detach()
        for profile in home.glob("*.heap"):
            profile.unlink()
    processes = len(family_of(server.pid))
    attach(LEAK_INTERVAL)
    with server.leak():
        time.sleep(0.2)
        detach()
    found, leaked = bytes_under(build, home, server.culprit, "live"), LEAKS * LEAK_BYTES
    summary = f"{server.culprit} holds {found / MIB:.1f} MiB after a leak of {leaked // MIB}"
    if found < LEAST_FOUND * leaked:
        raise Failure(f"{summary}\n{heapsieve(build, 'report', home)}")
    return f"{cycles} cycles of {processes} processes; {summary}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-servers ARGS=", description=__doc__)
    parser.add_argument("--cycles", type=int, default=20, help="of each server")
    arguments = parse_arguments(parser, ["redis", "nginx", "postgresql", "python", "node", "java"])
    chosen = partial(trial, arguments.build, arguments.cycles)
    return 0 if all([soak(name, arguments.build, chosen) for name in arguments.servers]) else 1


if __name__ == "__main__":
    sys.exit(main())
