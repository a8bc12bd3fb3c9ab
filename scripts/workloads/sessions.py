"""A WSGI application that keeps something of every request. The line ending in "# leak" is it."""

import json
from collections.abc import Callable

SESSIONS: list[object] = []


def remember(text: str) -> None:
    SESSIONS.append(json.loads(text))  # leak


def application(environ: dict[str, object],
                start_response: Callable[[str, list[tuple[str, str]]], object]) -> list[bytes]:
    text = json.dumps([{"path": environ["PATH_INFO"], "item": f"item {i}"} for i in range(100)])
    remember(text)
    start_response("200 OK", [("Content-Type", "application/json")])
    return [text.encode()]
