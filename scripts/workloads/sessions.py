"""A WSGI application that keeps something of every request. The line ending in "# leak" is it."""

import json
from collections.abc import Callable

SESSIONS: list[object] = []
CART = json.dumps([{"item": f"item {i}", "price": i / 4} for i in range(100)])


def remember(text: str) -> None:
    SESSIONS.append(json.loads(text))  # leak


def application(environ: dict[str, object],
                start_response: Callable[[str, list[tuple[str, str]]], object]) -> list[bytes]:
    remember(CART)
    start_response("200 OK", [("Content-Type", "application/json")])
    return [CART.encode()]
