"""Markdown on stdout, progress on stderr."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    what: str
    target: str
    figure: str
    met: bool


def progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    progress("")
    print(text, end="\n\n", flush=True)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if not rows:
        return
    widths = [max(len(cell) for cell in column) for column in zip(header, *rows)]
    lines = [header, ["-" * width for width in widths], *rows]
    paragraph("\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines))


def verdict_table(verdicts: Sequence[Verdict]) -> None:
    paragraph("### Targets")
    table(["What", "Target", "Measured", "Verdict"],
          [[v.what, v.target, v.figure, "met" if v.met else "**missed**"] for v in verdicts])
    missed = sum(not verdict.met for verdict in verdicts)
    print(f"{len(verdicts) - missed} met, {missed} missed")
