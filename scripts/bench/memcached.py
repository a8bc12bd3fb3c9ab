"""Fetches memcached, and drives one that listens on memcached.sock in its working directory."""

import contextlib
import functools
import os
import random
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

CONNECTIONS, BATCH, KEYS, MOST_VALUE_BYTES = 8, 100, 100_000, 500
END = b"MN\r\n"  # the answer to mn, which does nothing


def binary(build: Path) -> Path:
    """Debian's package would start a service, so it is only unpacked."""
    unpacked = build / "bench/memcached"
    if not unpacked.exists():
        with tempfile.TemporaryDirectory(prefix="heapsieve-bench-") as directory:
            subprocess.run(["apt-get", "download", "memcached"], cwd=directory, check=True,
                           capture_output=True)
            subprocess.run(["dpkg-deb", "-x", *Path(directory).glob("*.deb"), unpacked], check=True)
    return unpacked / "usr/bin/memcached"


@functools.cache
def batches(requests: int) -> list[bytes]:
    chance = random.Random(0)

    def set_and_get() -> bytes:
        key, size = chance.randrange(KEYS), chance.randrange(1, MOST_VALUE_BYTES)
        return b"set k%d 0 0 %d noreply\r\n%b\r\nget k%d\r\n" % (key, size, b"x" * size, key)

    return [b"".join(set_and_get() for _ in range(BATCH)) + b"mn\r\n"
            for _ in range(requests // BATCH)]


@contextlib.contextmanager
def connected(server: "subprocess.Popen[bytes]", path: str, limit: float) -> Iterator[socket.socket]:
    deadline = time.monotonic() + limit
    with socket.socket(socket.AF_UNIX) as link:
        while link.connect_ex(path):
            if server.poll() is not None or time.monotonic() > deadline:
                raise ChildProcessError("memcached did not start")
            time.sleep(0.02)
        link.settimeout(limit)
        yield link


def hits_in_answer(link: socket.socket) -> int:
    answer = b""
    while not answer.endswith(END):
        if not (part := link.recv(1 << 16)):
            raise ChildProcessError("memcached closed a connection")
        answer += part
    return answer.count(b"VALUE ")


def send(links: list[socket.socket], work: list[bytes]) -> int:
    """Each connection has one batch in flight. Returns the hits."""
    hits = 0
    for i in range(len(work) + len(links)):
        link = links[i % len(links)]
        if i >= len(links):
            hits += hits_in_answer(link)
        if i < len(work):
            link.sendall(work[i])
    return hits


def shut_down(link: socket.socket, path: str) -> None:
    """The main thread would notice only at its next second, but a connection wakes it."""
    link.sendall(b"shutdown\r\n")
    with contextlib.suppress(ConnectionError), socket.socket(socket.AF_UNIX) as waker:
        time.sleep(0.02)
        waker.connect_ex(path)


def load(server: "subprocess.Popen[bytes]", directory: Path, requests: int, limit: float,
         processors: set[int]) -> float:
    """Sends the requests, shuts the server down and returns the seconds that they took."""
    path, work = str(directory / "memcached.sock"), batches(requests)
    with contextlib.ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, processors)
        links = [stack.enter_context(connected(server, path, limit)) for _ in range(CONNECTIONS)]
        start = time.monotonic()
        try:
            hits = send(links, work)
        except TimeoutError as error:
            raise subprocess.TimeoutExpired("memcached", limit) from error
        seconds = time.monotonic() - start
        if hits != len(work) * BATCH:
            raise ChildProcessError("memcached lost requests")
        shut_down(links[0], path)
    return seconds
