"""Scans real servers over and over while they are under load. No request may fail."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from .programs import Failure
from .servers import Server, family_of, parse_arguments, soak


def scan(command: Path, pid: int) -> float:
    """Returns the pause in milliseconds."""
    before = len(family_of(pid))
    result = subprocess.run([command, "scan", "--format", "json", str(pid)], text=True,
                            capture_output=True, check=False)
    if result.returncode or result.stderr or len(family_of(pid)) > before:
        raise Failure(f"the scan of {pid} failed, or left a child: {result.stderr}")
    return float(json.loads(result.stdout)["paused_seconds"]) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-scans ARGS=", description=__doc__)
    parser.add_argument("--scans", type=int, default=100, help="of each server")
    arguments = parse_arguments(parser, ["memcached", "nginx", "postgresql"])
    command, scans = arguments.build / "heapsieve", arguments.scans

    def trial(server: Server, _: Path) -> str:
        pids = family_of(server.pid)
        pauses = sorted(scan(command, pids[i % len(pids)]) for i in range(scans))
        return (f"{scans} scans of {len(pids)} processes; "
                f"pause: median {pauses[scans // 2]:.1f} ms, longest {pauses[-1]:.1f} ms")

    return 0 if all([soak(name, arguments.build, trial) for name in arguments.servers]) else 1


if __name__ == "__main__":
    sys.exit(main())
