"""Opens the index at $URL in Chromium, and clicks through to the page of the program $NAME."""

import os

from browser import Page, browser


def await_load(page: Page) -> None:
    while not page.is_loaded:
        page.receive()


def main() -> None:
    with browser() as page:
        page.url, page.is_loaded = os.environ["URL"], False
        page.call("Page.navigate", url=page.url)
        await_load(page)
        assert page.texts("h2 a") == [os.environ["NAME"]], page.texts("h2 a")
        page.url, page.is_loaded = page.value("document.querySelector('h2 a').href"), False
        page.click("h2 a")
        await_load(page)
        assert "hold_site" in page.text("#sites"), page.text("body")
        # Each of its two processes holds 8 MiB to the end, though one was read before the other.
        assert page.value("traceCurve().moments.at(-1).live.bytes") >= 16 << 20


if __name__ == "__main__":
    main()
