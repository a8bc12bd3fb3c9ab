"""Checks that the manual's relative links and anchors lead somewhere, and that the README lists
every page. Run it from the top of the tree."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

README = Path("README.md")


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page: Path) -> list[str]:
    return re.findall(r"\]\((?![a-z]+:)([^)]+)\)", prose_of(page))


def find_faults() -> Iterator[str]:
    pages = sorted(Path("docs").glob("*.md"))
    for page in [README, *pages]:
        for link in links_of(page):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists():
                yield f"{page}: {link} leads to no file"
            elif anchor and anchor not in anchors_of(target):
                yield f"{page}: {link} leads to no heading"
    listed = links_of(README)
    yield from (f"{README} does not list {page}" for page in pages if str(page) not in listed)


if __name__ == "__main__":
    sys.exit("\n".join(find_faults()) or None)
