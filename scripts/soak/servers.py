"""Real servers on loopback, with clients that check every reply."""

import argparse
import contextlib
import http.client
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event

from .programs import Failure

HOST = "127.0.0.1"
NOBODY = 65534  # the servers refuse to run as root
CLIENTS = 2
PAGE = b"0123456789" * 2000
LEAKS, LEAK_BYTES = 128, 256 * 1024
SERVICES = Path(__file__).resolve().parent / "services"


@dataclass(frozen=True)
class Server:
    pid: int
    load: Callable[[Event], int]  # makes requests until the event is set, and counts them
    # Within this, the server holds LEAKS * LEAK_BYTES more, which `culprit` has allocated.
    leak: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    culprit: str = ""


@dataclass(frozen=True)
class Place:
    unpacked: Path
    home: Path
    port: int
    environment: dict[str, str] = field(default_factory=dict)

    def unpack(self, program: str, *packages: str) -> Path:
        """Debian's packages would start services, so they are not installed."""
        if not (self.unpacked / program).exists():
            subprocess.run(["apt-get", "download", *packages], cwd=self.home, check=True,
                           capture_output=True)
            for package in self.home.glob("*.deb"):
                subprocess.run(["dpkg-deb", "-x", package, self.unpacked], check=True)
        # Another user may not be able to reach the build directory.
        subprocess.run(["cp", "-a", self.unpacked / "usr", self.home], check=True)
        return self.home / program

    def start(self, *command: str | Path) -> subprocess.Popen[bytes]:
        user = None if os.geteuid() else NOBODY
        with (self.home / "log").open("ab") as log:
            return subprocess.Popen(command, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log,
                                    stderr=log, user=user, group=user,
                                    env={"LC_ALL": "C", **self.environment})

    def await_port(self, process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            with contextlib.suppress(ConnectionRefusedError):
                socket.create_connection((HOST, self.port)).close()
                return
            time.sleep(0.02)
        raise Failure("the server did not start")

    @contextlib.contextmanager
    def serve(self, stop: signal.Signals, *command: str | Path) -> Iterator[int]:
        process = self.start(*command)
        try:
            self.await_port(process)
            yield process.pid
        finally:
            process.send_signal(stop)
            status = process.wait()
        if status:
            raise Failure(f"the server ended with status {status}")


@contextlib.contextmanager
def memcached(place: Place) -> Iterator[Server]:
    def requests(value: bytes, is_done: Callable[[int], bool]) -> int:
        with socket.create_connection((HOST, place.port), 60) as link, link.makefile("rb") as replies:
            count = 0
            while not is_done(count):
                key = b"%d-%d" % (len(value), count % 1000)
                link.sendall(b"set %s 0 0 %d\r\n%s\r\nget %s\r\n" % (key, len(value), value, key))
                expected = b"STORED\r\nVALUE %s 0 %d\r\n%s\r\nEND\r\n" % (key, len(value), value)
                if replies.read(len(expected)) != expected:
                    raise Failure("a reply was wrong")
                count += 1
            return 2 * count

    program = place.unpack("usr/bin/memcached", "memcached")
    with place.serve(signal.SIGINT, program, "-l", HOST, "-p", str(place.port), "-U", "0") as pid:
        requests(PAGE, lambda count: count == 1000)  # so that it is large enough to be cloned
        yield Server(pid, lambda done: requests(PAGE[:300], lambda _: done.is_set()))


@contextlib.contextmanager
def redis(place: Place) -> Iterator[Server]:
    def requests(exchange: Callable[[int], tuple[bytes, bytes]], is_done: Callable[[int], bool]) -> int:
        with socket.create_connection((HOST, place.port), 60) as link, link.makefile("rb") as replies:
            count = 0
            while not is_done(count):
                request, expected = exchange(count)
                link.sendall(request)
                if replies.read(len(expected)) != expected:
                    raise Failure("a reply was wrong")
                count += 1
            return count

    def echo(count: int) -> tuple[bytes, bytes]:
        return (b"MULTI\r\nSET %d %08x\r\nGET %d\r\nEXEC\r\n" % (count % 1000, count, count % 1000),
                b"+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n+OK\r\n$8\r\n%08x\r\n" % count)

    def grow(count: int) -> tuple[bytes, bytes]:
        return b"SETRANGE leak-%d %d x\r\n" % (count, LEAK_BYTES - 1), b":%d\r\n" % LEAK_BYTES

    program = place.home / "redis-server"  # one binary acts by its name
    program.symlink_to("/usr/bin/redis-check-rdb")
    with place.serve(signal.SIGTERM, program, "--bind", HOST, "--port", str(place.port),
                     "--save", "") as pid:
        yield Server(pid, lambda done: requests(echo, lambda _: done.is_set()),
                     lambda: contextlib.nullcontext(requests(grow, lambda count: count == LEAKS)),
                     "setrangeCommand")


def fetch(port: int, path: str, times: int) -> int:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, 60)) as link:
        for _ in range(times):
            link.request("GET", path)
            if link.getresponse().read() != PAGE:
                raise Failure("a reply was wrong")
    return times


def fetch_pages(port: int, done: Event) -> int:
    count = 0
    while not done.is_set():
        count += fetch(port, "/page", 50)
    return count


@contextlib.contextmanager
def service(source: str, culprit: str, command: list[str], place: Place) -> Iterator[Server]:
    """Each answers with PAGE, keeps LEAK_BYTES at /leak, and ends at SIGTERM."""
    shutil.copy(SERVICES / source, place.home)
    program = shutil.which(command[0], path=os.defpath) or command[0]
    with place.serve(signal.SIGTERM, program, *command[1:], source, HOST, str(place.port),
                     str(LEAK_BYTES)) as pid:
        yield Server(pid, partial(fetch_pages, place.port),
                     lambda: contextlib.nullcontext(fetch(place.port, "/leak", LEAKS)), culprit)
    if (place.home / "log").read_text():
        raise Failure("the server logged an error")


@contextlib.contextmanager
def gunicorn(place: Place) -> Iterator[Server]:
    shutil.copy(SERVICES / "wsgi.py", place.home)
    with place.serve(signal.SIGTERM, "/usr/bin/gunicorn", "--bind", f"{HOST}:{place.port}", "--workers",
                     "2", "--env", f"LEAK_BYTES={LEAK_BYTES}", "wsgi") as pid:
        yield Server(pid, partial(fetch_pages, place.port),
                     lambda: contextlib.nullcontext(fetch(place.port, "/leak", LEAKS)), "remember")
    if "ERROR" in (place.home / "log").read_text():
        raise Failure("the server logged an error")


@contextlib.contextmanager
def nginx(place: Place) -> Iterator[Server]:
    @contextlib.contextmanager
    def leak() -> Iterator[None]:
        """A long header that never ends holds a large buffer."""
        with contextlib.ExitStack() as links:
            for _ in range(LEAKS):
                link = links.enter_context(socket.create_connection((HOST, place.port), 60))
                link.sendall(b"GET /page HTTP/1.1\r\nLong: " + PAGE)
            fetch(place.port, "/page", 50)
            yield

    program = place.unpack("usr/sbin/nginx", "nginx")
    (place.home / "page").write_bytes(PAGE)
    paths = "".join(f"{kind}_temp_path tmp;" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    (place.home / "nginx.conf").write_text(
        "daemon off; worker_processes 2; pid nginx.pid; events {}"
        f"http {{ access_log off; {paths} large_client_header_buffers 1 {LEAK_BYTES};"
        f"server {{ listen {HOST}:{place.port}; root .; }} }}")
    with place.serve(signal.SIGQUIT, program, "-p", place.home, "-c", "nginx.conf", "-e", "stderr") as pid:
        yield Server(pid, partial(fetch_pages, place.port), leak, "ngx_create_temp_buf")
    if (place.home / "log").read_text():
        raise Failure("the server logged an error")


@contextlib.contextmanager
def postgresql(place: Place) -> Iterator[Server]:
    programs = place.unpack("usr/lib/postgresql/15/bin", "postgresql-15", "postgresql-client-15")
    address = ["-h", HOST, "-p", str(place.port)]

    def run(program: str, *arguments: str) -> None:
        if place.start(programs / program, *arguments).wait():
            raise Failure(f"{program} failed")

    def connect() -> subprocess.Popen[str]:
        command: list[str | Path] = [programs / "psql", *address, "-U", "soak", "-XqAt", "-v",
                                     "ON_ERROR_STOP=1", "postgres"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    @contextlib.contextmanager
    def leak() -> Iterator[None]:
        """A new backend, which the server forks, prepares statements and never frees them."""
        with connect() as client:
            assert client.stdin and client.stdout
            for i in range(LEAKS):
                print(f"prepare leak{i} as select '{'x' * LEAK_BYTES}';", file=client.stdin)
            print("select 1;", file=client.stdin, flush=True)
            if client.stdout.readline() != "1\n":
                raise Failure("a reply was wrong")
            yield

    def load(done: Event) -> int:
        """The temporary table makes the backend large enough to be cloned."""
        with connect() as client:
            assert client.stdin and client.stdout
            print("create temp table big as select generate_series(1, 600000);", file=client.stdin)
            count = 0
            while not done.is_set():
                print(f"insert into rows values ({count}, md5('{count}')) returning id;",
                      file=client.stdin, flush=True)
                if client.stdout.readline() != f"{count}\n":
                    raise Failure("a reply was wrong")
                count += 1
        return count

    run("initdb", "-D", "data", "-U", "soak", "-A", "trust", "--no-sync")
    with place.serve(signal.SIGINT, programs / "postgres", "-D", "data", *address, "-k", "", "-F",
                     "-c", "temp_buffers=64MB") as pid:
        while place.start(programs / "pg_isready", *address, "-U", "soak", "-d", "postgres").wait() == 1:
            time.sleep(0.1)
        run("psql", *address, "-U", "soak", "-Xc", "create table rows (id int, sum text)", "postgres")
        yield Server(pid, load, leak, "PrepareQuery")
    if any(word in (place.home / "log").read_text() for word in ("ERROR", "PANIC", "terminated")):
        raise Failure("the server logged an error")


SERVERS: dict[str, Callable[[Place], contextlib.AbstractContextManager[Server]]] = {
    "memcached": memcached,
    "redis": redis,
    "nginx": nginx,
    "postgresql": postgresql,
    "gunicorn": gunicorn,
    "python": partial(service, "service.py", "PyByteArray_Resize", ["python3"]),
    "node": partial(service, "service.js", "BackingStore::Allocate", ["node"]),
    "java": partial(service, "Service.java", "Unsafe_AllocateMemory",
                    ["java", "-XX:-UsePerfData", "-Xmx256m", "-Dsun.net.httpserver.nodelay=true"]),
}

Trial = Callable[[Server, Path], str]  # gets the server's directory, and returns what it found


def family_of(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
    return [pid, *map(int, found.stdout.split())]


def under_load(trial: Trial, server: Server, home: Path) -> str:
    done = Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(server.load, done) for _ in range(CLIENTS)]
        try:
            time.sleep(0.2)
            summary = trial(server, home)
        finally:
            done.set()
        requests = [client.result() for client in clients]
    if not all(requests):
        raise Failure("a client made no request")
    return f"{sum(requests):,} requests, none failed; {summary}"


@contextlib.contextmanager
def place_for(name: str, build: Path) -> Iterator[Place]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        place = Place(build / "soak" / f"unpacked-{name}", Path(home), port)
        place.unpacked.mkdir(parents=True, exist_ok=True)
        if not os.geteuid():
            os.chown(home, NOBODY, NOBODY)
        yield place


def soak(name: str, build: Path, trial: Trial) -> bool:
    with place_for(name, build) as place:
        try:
            with SERVERS[name](place) as server:
                summary = under_load(trial, server, place.home)
        except (Failure, OSError, http.client.HTTPException, subprocess.SubprocessError) as failure:
            log = place.home / "log"
            print(f"{name:<12}FAILED: {failure}\n{log.read_text()[-2000:] if log.exists() else ''}",
                  flush=True)
            return False
    print(f"{name:<12}{summary}", flush=True)
    return True


def parse_arguments(parser: argparse.ArgumentParser, usual: Sequence[str]) -> argparse.Namespace:
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default="build",
                        help="the build directory")
    parser.add_argument("servers", nargs="*", metavar="SERVER", default=usual,
                        help=f"any of {', '.join(usual)} (default: all)")
    arguments = parser.parse_args()
    for name in set(arguments.servers) - set(usual):
        parser.error(f"{name} is not one of {', '.join(usual)}")
    return arguments
