"""Checks that includes between folders go one way, and that no modules form a cycle. A module is
x.c with x.h. Run it from the top of the tree."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Lowest first. A folder may include itself and earlier rows, but no other folder in its own row.
# A folder that is not listed is a fault, unless its parent is listed with a final slash.
LIBRARY = [
    "sampler/os", "sampler/format", "sampler/proc", "sampler", "sampler/record",
    "unwind/machine", "unwind/elf", "unwind/dwarf", "unwind/python", "unwind/cache",
    "unwind/libunwind", "unwind",
    "preload",  # heapsieve.h alone
    "preload/runtime", "preload/api", "preload/hooks", "preload/attach",
]
COMMAND = [
    "report/base",
    "report/parse",
    "report/process",
    "report/load",
    "report/symbolize report/run",
    "report/image",
    "report/trace report/heap",
    "report/model",
    "report/analyse report/snapshot",
    "report/leaks report/diff report/attach report/keep",
    "report/scan/",
    "report/render/",
    "report/top report/serve",
    "report/commands",
    "report",
]
# All that the command may use of the library. The unwinder may use "sampler" too, but not the profile.
SHARED = ["sampler/os", "sampler/format", "sampler/proc"]
TREES = ["sampler", "unwind", "preload", "report"]

ROWS = {folder: row for row, folders in enumerate(LIBRARY + COMMAND) for folder in folders.split()}

Includes = dict[Path, list[Path]]


def read_includes() -> Includes:
    def included_by(file: Path) -> list[Path]:
        names = re.findall(r'^\s*#\s*include "(.*)"', file.read_text(encoding="utf-8"), flags=re.M)
        return [Path(name) if "/" in name else file.parent / name for name in names]

    files = sorted(file for tree in TREES for file in Path(tree).rglob("*.[ch]"))
    return {file: included_by(file) for file in files}


def folder_of(file: Path) -> str:
    return next((f"{parent}/" for parent in file.parents if f"{parent}/" in ROWS), str(file.parent))


def may_include(user: str, used: str) -> bool:
    if used in LIBRARY and user not in LIBRARY:
        return used in SHARED
    if user.startswith("unwind") and used == "sampler/record":
        return False
    return user == used or (used in ROWS and ROWS[used] < ROWS[user])


def wrong_directions(includes: Includes) -> Iterator[str]:
    for file, headers in includes.items():
        folder = folder_of(file)
        if folder not in ROWS:
            yield f"{file}: {folder} is not in the table of scripts/layers.py"
            continue
        for header in headers:
            if not may_include(folder, folder_of(header)):
                yield f"{file}: {folder} may not include {header}"


def cycles(includes: Includes) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    for file, headers in includes.items():
        module = str(file.with_suffix(""))
        for used in sorted({str(header.with_suffix("")) for header in headers} - {module}):
            users.setdefault(used, []).append(module)
    while True:
        try:
            TopologicalSorter(users).prepare()
            return
        except CycleError as error:
            cycle: list[str] = error.args[1]
            yield "modules form a cycle: " + " -> ".join(cycle)
            users[cycle[1]].remove(cycle[0])


def find_faults() -> list[str]:
    includes = read_includes()
    return list(dict.fromkeys([*wrong_directions(includes), *cycles(includes)]))


if __name__ == "__main__":
    sys.exit("\n".join(find_faults()) or None)
