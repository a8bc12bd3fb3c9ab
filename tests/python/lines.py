"""Keeps objects of many kinds, each made on its own line, and exits without freeing them.

With `truth`, it prints tracemalloc's bytes for each of those lines. Any other argument says what
to do first.
"""

import json
import os
import sys
import threading
import tracemalloc

COUNT = 4000


class Point:
    __slots__ = ("x", "y")


def build(kept: "list[object]") -> None:
    kept.append([str(i) * 9 for i in range(COUNT)])
    kept.append([bytes(600 + i % 50) for i in range(COUNT)])
    kept.append([{"key": None, "other": None} for _ in range(COUNT)])
    kept.append([Point() for _ in range(COUNT * 3)])
    kept.append([list(iter(range(i % 100))) for i in range(COUNT)])
    kept.append([tuple(x for x in range(i % 90)) for i in range(COUNT // 2)])
    kept.append([1 << (100 + i % 500) for i in range(COUNT * 2)])


def main(mode: str) -> None:
    kept: "list[object]" = []
    if mode in ("truth", "stopped"):
        tracemalloc.start()
    if mode == "stopped":
        tracemalloc.stop()
    if mode == "forked" and os.fork():
        os._exit(os.wait()[1] != 0)
    if mode == "threaded":
        thread = threading.Thread(target=build, args=(kept,))
        thread.start()
        thread.join()
    else:
        build(kept)
    if mode == "truth":
        first = build.__code__.co_firstlineno
        print(json.dumps({line.traceback[0].lineno: line.size
                          for line in tracemalloc.take_snapshot().statistics("lineno")
                          if line.traceback[0].filename == __file__
                          and first < line.traceback[0].lineno <= first + 7}), flush=True)
    os._exit(0)


main(sys.argv[1])
