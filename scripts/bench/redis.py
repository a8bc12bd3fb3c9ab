"""Drives a Redis server that listens on redis.sock in its working directory."""

import shutil
import subprocess
import time
from pathlib import Path


def prepare(directory: Path) -> None:
    """Redis is one binary that acts by its name, and redis-tools has it under another."""
    binary = shutil.which("redis-check-rdb") or shutil.which("redis-server")
    if not binary:
        raise FileNotFoundError("redis-server is not installed")
    (directory / "redis-server").symlink_to(binary)


def load(server: "subprocess.Popen[bytes]", directory: Path, requests: int, limit: float,
         processors: set[int]) -> float:
    """Sends the requests, shuts the server down and returns the seconds that they took."""
    others = ",".join(map(str, processors))

    def client(name: str, *arguments: str, check: bool = True) -> bytes:
        return subprocess.run(["taskset", "--cpu-list", others, name, "-s", "redis.sock", *arguments],
                              cwd=directory, check=check, capture_output=True, timeout=limit).stdout

    deadline = time.monotonic() + limit
    while client("redis-cli", "ping", check=False).strip() != b"PONG":
        if server.poll() is not None or time.monotonic() > deadline:
            raise ChildProcessError("redis-server did not start")
        time.sleep(0.02)
    start = time.monotonic()
    client("redis-benchmark", "-q", "-t", "set,lpush", "-P", "16", "-r", "100000",
           "-n", str(requests))
    seconds = time.monotonic() - start
    if int(client("redis-cli", "llen", "mylist")) < requests:
        raise ChildProcessError("redis-server lost requests")
    client("redis-cli", "shutdown", "nosave")
    return seconds
