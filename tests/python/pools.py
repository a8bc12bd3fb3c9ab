"""Fills Python's pools in the way that the argument names, and exits without freeing them."""

import importlib
import os
import subprocess
import sys
import time


def kept(count: int) -> "list[bytes]":
    return [bytes(367) for _ in range(count)]


def freed(count: int) -> "list[bytes]":
    return [bytes(367) for _ in range(count)]


def remember() -> None:
    held.append(bytes(367))


def heapsieve(command: str, *arguments: str) -> bytes:
    return subprocess.check_output(["env", "-u", "LD_PRELOAD", os.environ["HEAPSIEVE"], command,
                                    str(os.getpid()), *arguments])


def look_up(ending: str) -> None:
    getattr(ending, "up" + ending)


def names() -> None:
    for _ in range(500_000):
        look_up("per")


def intervals() -> None:
    """Each batch is freed under the interval after its own."""
    batch = []
    for interval in ("16K", "exact", "16K"):
        heapsieve("control", "interval", interval)
        held.append(kept(20_000))
        batch = freed(20_000)
    batch.clear()


def subinterpreters() -> None:
    module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = importlib.import_module(module)
    held.extend(interpreters.create() for _ in range(2))
    for other in held:
        interpreters.run_string(other, "x = [bytes(367) for _ in range(100_000)]")
    interpreters.run_string(held[0], "del x")


def breakdown() -> None:
    held.append(kept(100_000))
    freed(100_000)
    with open("stats.json", "wb") as file:
        file.write(heapsieve("stats", "--format=json"))


def leak() -> None:
    for _ in range(100):
        freed(500)
        for _ in range(500):
            remember()
        time.sleep(0.02)


held: "list[object]" = []
globals()[sys.argv[1]]()
os._exit(0)
