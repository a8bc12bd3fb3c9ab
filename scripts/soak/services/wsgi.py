"""For gunicorn: serves a page, and keeps LEAK_BYTES at each request for /leak."""

import os
from collections.abc import Callable

kept: list[bytes] = []


def remember() -> None:
    kept.append(b"x" * int(os.environ["LEAK_BYTES"]))


def application(request: dict[str, str],
                start: Callable[[str, list[tuple[str, str]]], object]) -> list[bytes]:
    if request["PATH_INFO"] == "/leak":
        remember()
    page = b"".join(b"%d" % (i % 10) for i in range(100)) * 200
    start("200 OK", [("Content-Length", str(len(page)))])
    return [page]
