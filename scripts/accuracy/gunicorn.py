"""Serves the leaking application with gunicorn, on a loopback port of our own, and sends requests.
As a program: python3 -m accuracy.gunicorn REQUESTS COMMAND..., where COMMAND ends in gunicorn."""

import http.client
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


def serve(command: Sequence[str], requests: int) -> None:
    """The socket listens before gunicorn starts, so the first request simply waits for it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        server = subprocess.Popen(
            [*command, "--bind", f"fd://{listener.fileno()}", "--log-level", "warning",
             "--pythonpath", str(WORKLOADS), "sessions:application"],
            pass_fds=[listener.fileno()], stdout=sys.stderr)
    try:
        for _ in range(requests):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
            connection.request("GET", "/cart")
            connection.getresponse().read()
            connection.close()
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    serve(sys.argv[2:], int(sys.argv[1]))
