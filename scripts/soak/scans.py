"""Scans real servers over and over while they are under load. No request may fail."""

import argparse
import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

HOST = "127.0.0.1"
NOBODY = 65534  # the servers refuse to run as root
CLIENTS = 2
PAGE = b"0123456789" * 2000


class Failure(Exception):
    """A server, a request or a scan went wrong."""


@dataclass(frozen=True)
class Server:
    pid: int
    load: Callable[[Event], int]  # makes requests until the event is set, and counts them


@dataclass(frozen=True)
class Place:
    unpacked: Path
    home: Path
    port: int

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
                                    stderr=log, user=user, group=user, env={"LC_ALL": "C"})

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
def nginx(place: Place) -> Iterator[Server]:
    def load(done: Event) -> int:
        count = 0
        while not done.is_set():
            with contextlib.closing(http.client.HTTPConnection(HOST, place.port, 60)) as link:
                for _ in range(50):
                    link.request("GET", "/page")
                    if link.getresponse().read() != PAGE:
                        raise Failure("a reply was wrong")
                    count += 1
        return count

    program = place.unpack("usr/sbin/nginx", "nginx")
    (place.home / "page").write_bytes(PAGE)
    paths = "".join(f"{kind}_temp_path tmp;" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    (place.home / "nginx.conf").write_text(
        "daemon off; worker_processes 2; pid nginx.pid; events {}"
        f"http {{ access_log off; {paths} server {{ listen {HOST}:{place.port}; root .; }} }}")
    with place.serve(signal.SIGQUIT, program, "-p", place.home, "-c", "nginx.conf", "-e", "stderr") as pid:
        yield Server(pid, load)
    if (place.home / "log").read_text():
        raise Failure("the server logged an error")


@contextlib.contextmanager
def postgresql(place: Place) -> Iterator[Server]:
    programs = place.unpack("usr/lib/postgresql/15/bin", "postgresql-15", "postgresql-client-15")
    address = ["-h", HOST, "-p", str(place.port)]

    def run(program: str, *arguments: str) -> None:
        if place.start(programs / program, *arguments).wait():
            raise Failure(f"{program} failed")

    def load(done: Event) -> int:
        """The temporary table makes the backend large enough to be cloned."""
        command: list[str | Path] = [programs / "psql", *address, "-U", "soak", "-XqAt", "-v",
                                     "ON_ERROR_STOP=1", "postgres"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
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
        yield Server(pid, load)
    if any(word in (place.home / "log").read_text() for word in ("ERROR", "PANIC", "terminated")):
        raise Failure("the server logged an error")


SERVERS = {"memcached": memcached, "nginx": nginx, "postgresql": postgresql}


def family_of(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
    return [pid, *map(int, found.stdout.split())]


def scan(command: Path, pid: int) -> float:
    """Returns the pause in milliseconds."""
    before = len(family_of(pid))
    result = subprocess.run([command, "scan", "--format", "json", str(pid)], text=True,
                            capture_output=True, check=False)
    if result.returncode or result.stderr or len(family_of(pid)) > before:
        raise Failure(f"the scan of {pid} failed, or left a child: {result.stderr}")
    return float(json.loads(result.stdout)["paused_seconds"]) * 1000


def scan_under_load(command: Path, server: Server, scans: int) -> str:
    done = Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(server.load, done) for _ in range(CLIENTS)]
        try:
            time.sleep(0.2)
            pids = family_of(server.pid)
            pauses = sorted(scan(command, pids[i % len(pids)]) for i in range(scans))
        finally:
            done.set()
        requests = [client.result() for client in clients]
    if not all(requests):
        raise Failure("a client made no request")
    return (f"{scans} scans of {len(pids)} processes, {sum(requests):,} requests, none failed; "
            f"pause: median {pauses[scans // 2]:.1f} ms, longest {pauses[-1]:.1f} ms")


def soak(name: str, build: Path, scans: int) -> bool:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        place = Place(build / "soak" / f"unpacked-{name}", Path(home), port)
        place.unpacked.mkdir(parents=True, exist_ok=True)
        if not os.geteuid():
            os.chown(home, NOBODY, NOBODY)
        try:
            with SERVERS[name](place) as server:
                summary = scan_under_load(build / "heapsieve", server, scans)
        except (Failure, OSError, http.client.HTTPException, subprocess.SubprocessError) as failure:
            log = place.home / "log"
            print(f"{name:<12}FAILED: {failure}\n{log.read_text()[-2000:] if log.exists() else ''}")
            return False
    print(f"{name:<12}{summary}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak-scans ARGS=", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build directory")
    parser.add_argument("--scans", type=int, default=100, help="of each server")
    parser.add_argument("servers", nargs="*", metavar="SERVER",
                        help=f"any of {', '.join(SERVERS)} (default: all)")
    arguments = parser.parse_args()
    for name in set(arguments.servers) - set(SERVERS):
        parser.error(f"{name} is not one of {', '.join(SERVERS)}")
    results = [soak(name, arguments.build.resolve(), arguments.scans)
               for name in arguments.servers or SERVERS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
