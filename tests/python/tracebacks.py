"""Allocates blocks from many kinds of stack, and writes what Python says of each to expected.json.

The argument names a scenario. Each block is large enough to be sampled for certain.
"""

import atexit
import ctypes
import importlib
import json
import os
import random
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator

BLOCK_BYTES = 16 << 20
RELEASING, HOLDING = ctypes.CDLL(None), ctypes.PyDLL(None)  # the GIL, during a call
for libc in RELEASING, HOLDING:
    libc.malloc.restype = ctypes.c_void_p
    libc.free.argtypes = [ctypes.c_void_p]

expected: Counter[str] = Counter()
lock = threading.Lock()


def note_stack(block: int) -> int:
    stack = "".join(
        f"{getattr(frame.f_code, 'co_qualname', frame.f_code.co_name)} "
        f"{frame.f_code.co_filename}:{line}\n"
        for frame, line in traceback.walk_stack(sys._getframe(1)))
    with lock:
        expected[stack] += 1
    return block


def allocate(library: ctypes.CDLL = HOLDING) -> int:
    library.free(note_stack(library.malloc(BLOCK_BYTES)))
    return 0


def save() -> None:
    with open("expected.json", "w", encoding="ascii") as file:
        json.dump(expected, file)


def run(source: str, file: str) -> None:
    exec(compile(source, file, "exec"), {"allocate": allocate})


class Shape:
    def __init__(self) -> None:
        allocate()

    @property
    def area(self) -> int:
        return allocate()

    def __getitem__(self, index: int) -> int:
        return allocate()

    def __del__(self) -> None:
        allocate()


def calls() -> None:
    # Often enough for Python to specialize the calls, and for the native stacks to be in a memo.
    for _ in range(100):
        shape = Shape()
        allocate()
        allocate(RELEASING)
        _ = shape.area + shape[0]
        del shape
    try:
        raise ValueError([allocate() for _ in range(2)])
    except ValueError:
        allocate()


def callback() -> None:
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
        lambda one, other: allocate())
    RELEASING.qsort((ctypes.c_int * 2)(), 2, 4, compare)


def generators() -> None:
    import asyncio

    def inner() -> Iterator[int]:
        yield allocate()
        try:
            yield allocate()
        finally:
            allocate()

    def outer() -> Iterator[int]:
        yield from inner()

    async def leaf() -> None:
        await asyncio.sleep(0)
        allocate()

    async def branch() -> None:
        await asyncio.gather(leaf(), leaf())
        await leaf()

    for _ in range(30):
        for _ in outer():
            allocate()
    list(outer())
    asyncio.run(branch())


def threads() -> None:
    def work(depth: int) -> None:
        if depth:
            work(depth - 1)
        for _ in range(50):
            allocate(RELEASING)
            allocate()

    workers = [threading.Thread(target=work, args=(depth,)) for depth in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forked() -> None:
    import multiprocessing

    def work() -> None:
        allocate()
        save()

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    os._exit(0)


def reused() -> None:
    """Code objects of one size die in turn, and the next takes their addresses."""
    for i in range(200):
        gap = "\n" * (i % 7)
        run(f"def f{i % 5}():\n{gap}    allocate()\nf{i % 5}()\ndel f{i % 5}", f"made{i % 3}.py")


def names() -> None:
    for name, file in ("größe", "é.py"), ("размер", "文件.py"), ("f𠀀", "😀.py"):
        run(f"def {name}(): allocate()\n{name}()", file)


def lines() -> None:
    """Long and backward steps, in every form that a line table has."""
    choose = random.Random(1).choice
    forms = ["allocate()", "x = [\n\n1,\nallocate(),\n2]", "x = (" + "len(''), " * 60 + "allocate())",
             "for _ in 1, 2:\n" + "\n" * 200 + " allocate()", "max(0,\n" + "\n" * 300 + "allocate())",
             "try:\n 1 / allocate()\nexcept Exception:\n allocate()", "\n" * 5000, "pass"]
    run("\n".join(choose(forms) for _ in range(150)), "long.py")


def long_names() -> None:
    """One sample brings more names than the profile usually has room for."""
    source = "".join(f"def f{i}(): f{i + 1}()\n" for i in range(60))
    run(source + "def f60(): allocate()\nf0()", "x" * 1000)


def recursion() -> None:
    def descend(depth: int) -> int:
        return descend(depth - 1) if depth else allocate()

    descend(900)


def ending() -> None:
    """Daemon threads are still allocating without the GIL as the interpreter is finalized."""
    def churn() -> None:
        while True:
            RELEASING.free(RELEASING.malloc(BLOCK_BYTES // 8))

    for _ in range(3):
        threading.Thread(target=churn, daemon=True).start()
    time.sleep(0.02)
    atexit.register(save)
    atexit.register(allocate)


def subinterpreter() -> None:
    module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = importlib.import_module(module)
    other = interpreters.create()
    source = f"def inside():\n    bytes({3 * BLOCK_BYTES})\ninside()"
    interpreters.run_string(other, f"exec(compile({source!r}, 'other.py', 'exec'))")
    interpreters.destroy(other)
    allocate()


scenario: Callable[[], None] = globals()[sys.argv[1]]
scenario()
save()
