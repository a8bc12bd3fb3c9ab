"""The programs that are measured, each in three sizes."""

import getpass
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "workloads"
SIZES = ("tiny", "short", "full")


@dataclass(frozen=True)
class Workload:
    label: str
    command: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)
    stdin: str = ""
    server: str = ""  # which, if it is one
    requests: int = 0  # of each kind, to that server
    farewell: str = ""  # a message that is no error
    repeats: int = 1  # a round is the median of this many runs
    allocates: bool = True
    times_itself: bool = False  # prints nanoseconds, and nothing else
    is_loop: bool = False  # does little but allocate


def program(build: Path, name: str, *arguments: int, times_itself: bool = False) -> Workload:
    words = [str(argument) for argument in arguments]
    command = (str(build / "bench" / name), *words)
    return Workload(" ".join([name, *words]), command, times_itself=times_itself, is_loop=True)


def python(size: str) -> Workload:
    arguments = {"tiny": ("2", "5000"), "short": ("2", "40000"), "full": ("6", "40000")}[size]
    # What PATH finds may be a version manager's shell script.
    interpreter = shutil.which("python3", path="/usr/bin") or "python3"
    return Workload("python3 records.py " + " ".join(arguments),
                    (interpreter, str(SOURCES / "records.py"), *arguments),
                    {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"})


def default_python(size: str) -> Workload:
    workload = python(size)
    return replace(workload, label=workload.label + ", in its pools",
                   environment={"PYTHONHASHSEED": "0"})


def sqlite_orders(rows: int) -> Workload:
    script = (SOURCES / "orders.sql").read_text()
    if "300000" not in script:
        raise ValueError("orders.sql no longer names its 300000 rows")
    return Workload(f"sqlite3 orders.sql, {rows:,} rows", ("sqlite3", ":memory:"),
                    stdin=script.replace("300000", str(rows)))


def sqlite(size: str) -> Workload:
    return sqlite_orders({"tiny": 10_000, "short": 100_000, "full": 300_000}[size])


def compiler(size: str) -> Workload:
    """Runs the compiler proper, without g++, since heaptrack does not follow children."""
    def ask(option: str) -> str:
        return subprocess.check_output(["g++", option], text=True).strip()

    option, source = {"tiny": ("-fsyntax-only", "pairs.cpp"),
                      "short": ("-fsyntax-only", "headers.cpp"),
                      "full": ("-O1", "headers.cpp")}[size]
    return Workload(f"cc1plus {option} {source}",
                    (ask("-print-prog-name=cc1plus"), "-quiet", "-imultiarch",
                     ask("-print-multiarch"), "-D_GNU_SOURCE", option, str(SOURCES / source),
                     "-o", "/dev/null"))


def lua(size: str) -> Workload:
    trees = {"tiny": "40", "short": "300", "full": "800"}[size]
    return Workload(f"lua5.4 trees.lua {trees}", ("lua5.4", str(SOURCES / "trees.lua"), trees))


def redis(size: str) -> Workload:
    requests = {"tiny": 16_000, "short": 150_000, "full": 500_000}[size]
    return Workload(f"redis-server, {requests:,} each of SET and LPUSH",
                    ("./redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "",
                     "--logfile", "redis.log"), server="redis", requests=requests)


def clang_tidy(size: str) -> Workload:
    checks, source = {"tiny": ("bugprone-s*", "pairs.cpp"), "short": ("bugprone-*", "pairs.cpp"),
                      "full": ("bugprone-*", "headers.cpp")}[size]
    return Workload(f"clang-tidy {checks} {source}",
                    ("clang-tidy", "--quiet", f"--config={{Checks: '-*,{checks}'}}",
                     str(SOURCES / source), "--", "-std=c++17", "-fno-caret-diagnostics"))


def memcached(binary: Path, size: str) -> Workload:
    requests = {"tiny": 16_000, "short": 100_000, "full": 500_000}[size]
    return Workload(f"memcached, 4 threads, {requests:,} each of set and get",
                    (str(binary), "--threads=4", "--memory-limit=1024", "--enable-shutdown",
                     "--unix-socket=memcached.sock", f"--user={getpass.getuser()}"),
                    server="memcached", requests=requests, farewell="Exiting normally\n")


REAL: dict[str, Callable[[str], Workload]] = {
    "python": python, "sqlite": sqlite, "compiler": compiler, "lua": lua, "redis": redis,
}
