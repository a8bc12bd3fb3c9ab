"""Compares what `run --scan` calls lost with what Memcheck does, on the named programs or all.
Exits with 1 if they disagree, and 2 if a run fails."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.output import paragraph, progress, table
from bench.process import BadRun

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "PYTHONMALLOC": "malloc",
               "PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0"}
OTHER_ALLOCATORS = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
                    "mimalloc": "libmimalloc.so.2"}
FILES = {
    "words": "".join(f"{number * 7919 % 1000} word{number}\n" for number in range(500)),
    "f.c": "int f(int x) { return x * 2; }\n",
    "f.s": ".globl _start\n_start: call f\nf: ret\n",
    "Makefile": "all: $(addsuffix .x,a b c)\n%.x: ; echo $@\n",
}


@dataclass(frozen=True)
class Program:
    command: str
    preparation: str = "true"


PROGRAMS = {
    "sort": Program("sort --parallel=1 -k2 words"),
    "ls": Program("ls -l /usr/include"),
    "du": Program("du -s /usr/include/linux"),
    "tsort": Program("tsort words"),
    "pr": Program("pr -2 words"),
    "expr": Program("expr 6 + 7"),
    "find": Program("find /usr/include/linux -name 'a*.h'"),
    "grep": Program("grep -E 'word(1|2)+$' words"),
    "diff": Program("diff words words.2", "sed '$d' words >words.2"),
    "sed": Program("sed -E 's/([0-9]+) (.*)/\\2 \\1/' words"),
    "mawk": Program("mawk '{ seen[$1]++ } END { print length(seen) }' words"),
    "tar": Program("tar cf out.tar words f.c"),
    "git": Program("git diff --no-index words f.c"),
    "bash": Program("bash -c 'declare -A a; for i in {1..50}; do a[$i]=$i; done; echo ${a[7]}'"),
    "make": Program("make -n"),
    "perl": Program("perl -e 'for (1..100) { my $x = {}; $x->{x} = $x }'"),
    "as": Program("as f.s -o f.o"),
    "ld": Program("ld f.o -o f", "as f.s -o f.o"),
    "objdump": Program("objdump -d f.o", "as f.s -o f.o"),
    "cc1": Program("./cc1 -quiet -O2 f.c -o out.s", 'ln -s "$(gcc -print-prog-name=cc1)" cc1'),
    "sqlite3": Program("sqlite3 :memory: 'create table t(x); insert into t values (1); select * from t'"),
    "python3": Program("python3 -S -c 'import ctypes; ctypes.CDLL(None).malloc(1234)'"),
    "jq": Program("jq -n '[range(100)] | add'"),
    "C++": Program("./leaks", f"g++ -O1 {shlex.quote(str(WORKLOADS))}/leaks.cpp -o leaks"),
    "Rust": Program("./leaks", f"rustc {shlex.quote(str(WORKLOADS))}/leaks.rs -o leaks"),
}


@dataclass(frozen=True)
class Blocks:
    bytes: int
    count: int

    def __add__(self, other: "Blocks") -> "Blocks":
        return Blocks(self.bytes + other.bytes, self.count + other.count)

    def __str__(self) -> str:
        return f"{self.bytes:,} in {self.count:,}" if self.count else "0"


def run(command: list[str], directory: str) -> str:
    return subprocess.run(command, cwd=directory, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=300, check=False).stderr


def by_memcheck(command: list[str], directory: str) -> tuple[Blocks, Blocks]:
    """The clean-ups that only Memcheck would run are turned off."""
    errors = run(["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", "--log-file=log",
                  "--leak-check=full", "--show-leak-kinds=none", "--default-suppressions=no",
                  *command], directory)
    log = Path(directory, "log").read_text(encoding="utf-8")
    if "All heap blocks were freed" in log:
        return Blocks(0, 0), Blocks(0, 0)
    found = re.findall(r"(?:definitely|indirectly) lost: (\d+) bytes in (\d+)", log.replace(",", ""))
    if len(found) != 2:
        raise BadRun(f"Memcheck gave no summary of {command[0]}: {errors}{log}")
    direct, indirect = (Blocks(int(size), int(count)) for size, count in found)
    return direct, indirect


def by_scan(heapsieve: str, command: list[str], directory: str,
            allocator: str = "") -> tuple[Blocks, Blocks]:
    Path(directory, "x.heap").unlink(missing_ok=True)
    errors = run(["env", f"LD_PRELOAD={allocator}", heapsieve, "run", "--scan", "--interval", "exact",
                  "-o", "x.heap", "--", *command], directory)
    result = subprocess.run([heapsieve, "scan", "x.heap", "--format", "json"], cwd=directory,
                            capture_output=True, text=True, check=False)
    if not result.stdout:
        raise BadRun(f"{command[0]} was not scanned: {errors}{result.stderr}")
    lost = json.loads(result.stdout)["lost"]
    return Blocks(**lost["direct"]), Blocks(**lost["indirect"])


def compare(heapsieve: str, name: str) -> tuple[list[str], bool]:
    progress(name)
    command = shlex.split(PROGRAMS[name].command)
    with tempfile.TemporaryDirectory(prefix="heapsieve-memcheck-") as directory:
        for file, text in FILES.items():
            Path(directory, file).write_text(text, encoding="utf-8")
        subprocess.run(PROGRAMS[name].preparation, shell=True, cwd=directory, check=True)
        theirs, ours = by_memcheck(command, directory), by_scan(heapsieve, command, directory)
        others = {allocator: by_scan(heapsieve, command, directory, library)
                  for allocator, library in OTHER_ALLOCATORS.items()}
    truth = theirs[0] + theirs[1]
    faults = [f"**{allocator}: {direct + indirect}**"
              for allocator, (direct, indirect) in {"glibc": ours, **others}.items()
              if direct + indirect != truth]
    return [name, *map(str, theirs + ours), "; ".join(faults) or "all"], not faults


def main() -> int:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PROGRAMS):
        print(f"usage: memcheck HEAPSIEVE [{'|'.join(PROGRAMS)}]...", file=sys.stderr)
        return 2
    names = sys.argv[2:] or [name for name in PROGRAMS if name != "Rust" or shutil.which("rustc")]
    if not sys.argv[2:] and "Rust" not in names:
        paragraph("`rustc` is not installed, so Rust is left out.")
    try:
        results = [compare(str(Path(sys.argv[1]).resolve()), name) for name in names]
    except (BadRun, OSError, subprocess.SubprocessError) as error:
        print(f"memcheck: {error}", file=sys.stderr)
        return 2
    table(["Program", "Memcheck: definitely", "indirectly", "Scan: directly", "indirectly",
           "Allocators with the same sum"],
          [row for row, _ in results])
    return 0 if all(agrees for _, agrees in results) else 1


if __name__ == "__main__":
    sys.exit(main())
