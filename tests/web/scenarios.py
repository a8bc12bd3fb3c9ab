"""scenarios.py NAME: uses the HTML report as a reader would, in the current directory."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from browser import SHIFT, Page, browser

HOST = os.environ["HOSTS"] + "/web_host"
SVG = "{http://www.w3.org/2000/svg}"
VIEWS = ["peak", "live", "total", "temporary"]
HOSTILE = os.fsdecode(
    b"</script><!--\"'\n\x1b[1m\xff\xef\xbf\xbf&]]>{{data}}<img src=x onerror=alert(1)>")
SELECTED = "[sumOf(weights.sites.filter(state.selection.includes))]"
PRINTED = "</script><!--\"'\\x0a\\x1b[1m\\xff"


def heapsieve(*arguments: str) -> str:
    return subprocess.run([os.environ["HEAPSIEVE"], *arguments], check=True,
                          stdout=subprocess.PIPE).stdout.decode()


def record(interval: str = "exact", host: str = HOST, name: str = "first") -> None:
    heapsieve("run", "-o", "p/", "--interval", interval, "--seed", "1", "--", host, name)
    heapsieve("report", "p", "-o", "p.html")
    heapsieve("report", "p", "-o", "p.svg", "--view", "live")


def report(*flags: str) -> Any:
    return json.loads(heapsieve("report", "p", "--format", "json", *flags))


def expect(actual: object, wanted: object) -> None:
    assert actual == wanted, f"{actual!r} is not {wanted!r}"


def rows(page: Page) -> dict[str, str]:
    """The bytes of each of the host's functions in the table, in its order."""
    names, sizes = page.texts("#sites td .name"), page.texts("#sites td:nth-child(3)")
    own = ("remember", "load_config", "format_reply", "serve", "back_up")
    return {name: size for name, size in zip(names, sizes) if name in own}


def expect_sums(page: Page, sums: str, wanted: list[Any]) -> None:
    """The page's Sums have the figures that the JSON gives, which has rounded them."""
    members = {"bytes": "bytes", "bytes_low": "low", "bytes_high": "high", "count": "count",
               "samples": "samples", "count_low": "blocks.low", "count_high": "blocks.high"}
    assert wanted
    fields = [field for field in members if field in wanted[0]]
    actual = page.value(f"{sums}.map((s) => [{', '.join('s.' + members[f] for f in fields)}])")
    expected = [[figures[field] for field in fields] for figures in wanted]
    expect(len(actual), len(expected))
    for ours, theirs in zip(sorted(actual), sorted(expected)):
        assert all(abs(a - b) <= 0.51 + b * 1e-6 for a, b in zip(ours, theirs)), (ours, theirs)


def words() -> None:
    """test_web.c has written what the command says."""
    cases = [line.split("\t") for line in Path("words").read_text(encoding="utf-8").splitlines()]
    heapsieve("report", os.environ["SOURCE"] + "/tests/fixtures/ls.v1.heap", "-o", "p.html")
    with browser() as page:
        page.open("p.html")
        said = page.value(f"[{', '.join(call for call, _ in cases)}]")
    expect(len(said), len(cases))
    expect([(case, ours) for case, ours in zip(cases, said) if ours != case[1]][:5], [])


def histograms() -> None:
    record("16K")
    stats = json.loads(heapsieve("stats", "p", "--format", "json"))["processes"]
    with browser() as page:
        page.open("p.html")
        for process in stats:
            pid = process["process"]["pid"]
            page.value(f"change({{process: processes.findIndex((p) => p.pid === {pid})}})")
            expect_sums(page, "histogramsOf(null).sizes.flat()", process["sizes"])
            if process["lifetimes"]:
                expect_sums(page, "histogramsOf(null).lifetimes.flat()", process["lifetimes"])
    assert any(process["lifetimes"] for process in stats)


def figures() -> None:
    record("256K")
    whole = report()
    with browser() as page:
        page.open("p.html")
        page.click("#groupings [value=stack]")
        for view in VIEWS:
            page.click(f"#views [value={view}]")
            expect_sums(page, "[weights.whole]", [whole["totals"][view]])
            expect_sums(page, "table.rows", [s[view] for s in whole["sites"] if s[view]["bytes"]])
        text = heapsieve("report", "p")
        for view in ("peak", "live", "total"):
            figure, error = page.texts(f"#total-{view} b, #total-{view} span")
            assert re.search(f"{view} +{figure} +{re.escape(error)} ", text), (figure, error, text)
        page.click("#epochs button")
        expect_sums(page, "[weights.whole]", [report("--epoch", "first")["totals"]["live"]])
        sizes = sum(size["bytes"] for site in whole["sites"] for size in site["sizes"])
        assert abs(page.value("histogramsOf(null).sizes.reduce((n, s) => n + s.bytes, 0)") - sizes) < 9

        # What was counted for whole processes is not the total of some stacks.
        heapsieve("report", "p", "--focus", "serve", "-o", "serve.html")
        page.open("serve.html")
        expect_sums(page, "[totalOf('total', processes)]",
                    [report("--focus", "serve")["totals"]["total"]])
        assert page.text("#total-total span").startswith("±")


def click_box(page: Page, name: str) -> None:
    x, y = page.locate("#flame", 0, 0)
    across, down = page.value("flame.boxes.map((box) => [box.branch.name, box.x + box.width / 2, "
                              f"boxTop(box) + 9]).find(([name]) => name === '{name}').slice(1)")
    page.drag((x + across, y + down), (x + across, y + down))


def mouse() -> None:
    record()
    with browser() as page:
        page.open("p.html")
        page.click("#views [value=live]")
        expect(list(rows(page).items()), [("remember", "4.00 MiB"), ("back_up", "512 KiB")])
        expect(page.texts("#callers .row > :nth-child(odd)"),
               ["serve", "3.00 MiB", "load_config", "1.00 MiB"])
        expect(page.texts("#sizes tr[title*=Selected] td:nth-child(odd)"),
               ["512 B to 1 KiB", "1.00 MiB", "8 KiB to 16 KiB", "3.00 MiB"])
        page.click("#sites th:nth-child(5) button")
        expect(list(rows(page)), ["back_up", "remember"])

        # Recursion counts once.
        page.click("#groupings [value=function]")
        expect(rows(page)["load_config"], "1.00 MiB")
        click_box(page, "load_config")
        expect(page.value("flame.zoom.path.map((b) => b.name)"), ["all", "main", "load_config"])
        expect(page.texts("#callees .row > :nth-child(odd)"), ["remember", "1.00 MiB"])
        page.click("#unzoom")
        page.click("#invert")
        click_box(page, "serve")
        expect(page.value("flame.zoom.path.map((b) => b.name)"), ["all", "remember", "serve"])

        # The host sleeps for 200 ms after its first epoch.
        x, y = page.locate("#timeline", 0)
        middle = x + page.value("timeline.x(timeline.epochs[0].toNs + 1e8)")
        page.drag((middle, y), (x + 1, y))
        expect(rows(page), {"remember": "1.00 MiB", "load_config": "1.00 MiB"})
        page.drag((middle, page.locate("#timeline")[1]), page.locate("#timeline", 0.999))
        expect(rows(page), {"remember": "3.00 MiB", "serve": "3.00 MiB", "back_up": "512 KiB"})
        page.click("#stretch")
        expect(rows(page)["remember"], "4.00 MiB")


def steps() -> None:
    """Alone or in a tree, the host's heap is 1 MiB or 101 MiB, and never anything between."""
    host = os.environ["HOSTS"] + "/stepping"
    heapsieve("run", "-o", "p/", "--interval", "exact", "--", "sh", "-c", f"{host}; true")
    heapsieve("report", "p", "-o", "p.html")
    with browser() as page:
        page.open("p.html")
        step = "processes.find((p) => p.name === 'stepping')"
        for choice in ("ALL", f"processes.indexOf({step})"):
            page.value(f"change({{process: {choice}}})")
            levels = page.value("timeline.curve.moments.map((m) => m.live.bytes >> 20)")
            expect(set(levels) - {0}, {1, 101})
        for offset_ns, amount in ((-1e8, "1.00 MiB live"), (1e8, "101 MiB live")):
            page.value(f"moveTimeCursor({step}.peakNs + {offset_ns})")
            expect(page.texts("#tooltip p")[1], amount)
        expect(page.value(f"momentAt({step}.peakNs - 1e8).highest"), 1 << 20)


def keyboard() -> None:
    record()
    with browser() as page:
        page.open("p.html", width=400, scheme="dark")
        assert page.value("document.documentElement.scrollWidth <= innerWidth")
        paper = "getComputedStyle(document.body).backgroundColor"
        dark = page.value(paper)
        page.press("t")
        assert page.value(paper) != dark

        page.press("3", "s", "ArrowDown")
        expect(page.text("#details h2"), "remember")
        page.press("f", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
        expect(page.value("flame.zoom.path.map((b) => b.name)"), ["all", "serve", "remember"])
        assert page.text("#tooltip").startswith("remember3.00 MiB")
        page.press("Backspace")
        expect(page.value("flame.zoom.name"), "serve")
        page.press("Escape", "w")
        assert "_start" in page.value("flame.boxes.map((box) => box.branch.name)")

        page.press("/", *"^load_con|back_up")
        expect(page.text("#matched"), "Matches hold 1.50 MiB, 12% of all")
        expect(rows(page), {"remember": "1.00 MiB", "back_up": "512 KiB"})
        page.press("(")
        expect(page.text("#matched"), "No match")
        page.press("Escape", "l")
        page.press("End", modifiers=SHIFT)
        assert page.text("#flame-title").endswith("and still live")
        expect(rows(page), {"remember": "4.00 MiB", "back_up": "512 KiB"})

        # The selects come before the search, and list the heaviest first.
        page.press("Escape", "2", "/")
        page.press("Tab", modifiers=SHIFT)
        page.press("ArrowDown")
        expect(page.text("#thread :checked"), "first · 3.0 MiB")
        expect(rows(page), {"remember": "3.00 MiB"})
        page.press("Tab", modifiers=SHIFT)
        page.press("End")
        expect(rows(page), {"back_up": "512 KiB"})
        expect(page.text("#total-live b"), "512 KiB")


def hostile() -> None:
    host = Path("a" + HOSTILE.replace(".", ""))
    host.parent.mkdir()
    subprocess.run(["objcopy", "--strip-debug", "--remove-section=.note.gnu.build-id",
                    "--redefine-sym", f"remember={HOSTILE.replace('=', ' ')}", HOST, host],
                   check=True)
    record(host=f"./{host}", name=HOSTILE)
    image = ElementTree.parse("p.svg")
    expect({element.tag.removeprefix(SVG) for element in image.iter()},
           {"svg", "g", "rect", "text", "title"})
    assert any(str(title.text).startswith(PRINTED) for title in image.iter(SVG + "title"))
    with browser() as page:
        page.open("p.svg")
        page.open("p.html")
        expect(page.value("[document.scripts.length, document.images.length]"), [2, 0])
        for selector in ("title", "h1", "#epochs", "#thread"):
            assert "</script><!--\"" in page.text(selector), page.text(selector)
        assert "\\x0a\\x1b[1m\\xff" in page.text("h1")
        assert page.value("document.querySelector('#sites .where').title").startswith(PRINTED)
        page.press("f", "ArrowDown", "ArrowDown")
        assert PRINTED in page.text("#tooltip")


def empty_and_old() -> None:
    """A run with no sample, written at its exit, and a saved profile with its leak suspects."""
    heapsieve("run", "-o", "p.heap", "--report", "html,svg", "--", "true")
    assert "nothing to draw" in Path("p.svg").read_text()
    fixture = os.environ["SOURCE"] + "/tests/fixtures/ls.v1.heap"
    heapsieve("report", fixture, "-o", "old.html")
    found = json.loads(heapsieve("leaks", fixture, "--format", "json"))["suspects"]
    with browser() as page:
        page.open("p.html")
        page.press(*"1234iwts", "f", "ArrowDown", "Enter", "l", "ArrowRight", "?", "Escape")
        expect(page.text("#row-count"), "0 lines")
        page.open("old.html")
        expect(page.texts(".notice"), json.loads(
            heapsieve("report", fixture, "--format", "json"))["notices"])
        expect(len(page.texts("#leaks .row")), min(len(found), 50))
        page.click("#leaks .row")
        expect_sums(page, SELECTED, found[:1])


def bounds() -> None:
    """With no live sample, the page, the image and the text give the same bound in words."""
    heapsieve("run", "-o", "p.heap", "--interval", "64M", "--seed", "1", "--", "ls")
    for output in ("p.html", "p.svg"):
        heapsieve("report", "p.heap", "-o", output, "--view", "live")
    with browser() as page:
        page.open("p.html")
        figure, bound = page.texts("#total-live b, #total-live span")
    assert figure == "0 B" and re.fullmatch(r"\(could be up to \d+ KiB\)", bound), (figure, bound)
    assert f"0 B {bound} at exit" in heapsieve("report", "p.heap")
    assert f"0 B {bound}" in Path("p.svg").read_text()


def suspects() -> None:
    heapsieve("run", "-o", "p/", "--interval", "exact", "--", HOST)
    heapsieve("report", "p", "-o", "p.html")
    found = json.loads(heapsieve("leaks", "p", "--format", "json"))["suspects"]
    pooled = [i for i, suspect in enumerate(found) if suspect["stacks"] > 1]
    assert pooled, found
    with browser() as page:
        page.open("p.html")
        expect(page.texts("#leaks .verdict")[pooled[0]], "growing")
        for i in pooled:
            page.click(f"#leaks button:nth-of-type({i + 1})")
            expect(page.text("#details h2"), "drip")
            expect_sums(page, SELECTED, [found[i]])


def counts() -> None:
    heapsieve("run", "-o", "calls/", "--interval", "4K", "--seed", "1", "--",
              os.environ["HOSTS"] + "/calls", "20000", "60000")
    heapsieve("report", "calls", "--measure", "count", "-o", "calls.html")
    text = heapsieve("report", "calls", "--measure", "count")
    line = next(line for line in text.splitlines() if "make_ints" in line)
    with browser() as page:
        page.open("calls.html")
        cells = page.value("[...tableBody.rows[0].cells].map((cell) => cell.textContent)")
        expect(" ".join(cells[:5]).split(), line.split()[:5])
        expect(page.value("flame.boxes.find((box) => box.branch.depth === 2).branch.name"),
               "make_ints")
        total = re.search(r"total +(\S+) (\S+)", text)
        assert total
        expect(page.text("#flame-figure"), f"{total[1]} blocks {total[2]}")
        expect(page.text("#total-total b"), f"{total[1]} blocks")
        page.click("#measures [value=bytes]")
        expect(page.value("nameOf(table.rows[0].fn)"), "make_buffers")


def still_image() -> None:
    record()
    boxes = {}
    for group in ElementTree.parse("p.svg").iter(SVG + "g"):
        name, tooltip = str(group[0].text).split("\n")
        place = {key: float(group[1].attrib[key]) for key in ("x", "y", "width")}
        boxes[name, tooltip.split(",")[0]] = place
    serve, config = boxes["serve", "3.00 MiB"], boxes["load_config", "1.00 MiB"]
    assert abs((serve["width"] + 1) - 3 * (config["width"] + 1)) < 0.5
    assert serve["x"] + serve["width"] < config["x"]
    expect(boxes["remember", "3.00 MiB"], {**serve, "y": serve["y"] + 18})


def use_holders(page: Page) -> None:
    def focused() -> str:
        return str(page.text("#holders :focus .name"))

    opened = ["sessions", "64 KiB block", "Session x8.13k"]
    expect(page.texts("#holders .name")[:3], opened)
    page.press("h", "ArrowDown", "ArrowRight")
    expect(focused(), opened[2])
    page.press("ArrowLeft", "ArrowLeft")
    expect((focused(), page.texts("#holders [aria-expanded=true] .name")), (opened[1], opened[:1]))
    assert opened[2] not in page.texts("#holders .name")
    page.press("End", "Enter", "ArrowDown")
    assert focused().startswith("</script><img"), focused()
    expect(page.value("document.activeElement.ariaLevel"), "2")
    page.click("#holders .row")
    assert opened[1] not in page.texts("#holders .name")


def scan() -> None:
    """test_web.c has written the pages of tests/scan/made_scan.h."""
    sites = json.loads(Path("sampled.json").read_text(encoding="utf-8"))["sites"]
    with browser() as page:
        page.open("sampled.html")
        expect(page.texts("#totals b"), ["6.00 MiB", "18.0 MiB", "8.00 MiB"])
        expect(page.value("flame.boxes.map((box) => box.branch.name)"),
               ["all", "main", "handle", "retry", "handle"])
        expect_sums(page, "weights.sites.map((s) => sumOf([s]))", [s["lost"] for s in sites[:2]])
        expect(page.texts("#lines .name"), ["handle"])
        page.press("2")
        expect_sums(page, "[sumOf(weights.sites)]", [sites[2]["reachable"]])
        assert "held by sessions +16 -> 64 KiB block -> Session x3" in page.text("#lines")
        assert "from open_session server.c:50" in page.text("#holders")
        page.value("$('process').focus()")
        page.press("End")
        expect((page.text("#total-lost b"), page.text("#facts")[:7]), ("3.00 MiB", "pid 101"))
        expect(page.value("weights.whole.bytes"), 8 << 20)

        page.open("bare.html")
        expect(page.value("$('flame-panel').hidden"), True)
        assert "not being profiled" in page.text("#next-step")
        use_holders(page)
        for place in ("#notices", "#holders", "#classes"):
            assert '</script><img src=x onerror=alert(1)>"\\x0a\\x1b[1m\\xff' in page.text(place)
        expect(page.texts("img"), [])


SCENARIOS: list[Callable[[], None]] = [counts, figures, mouse, keyboard, hostile, empty_and_old,
                                       suspects, still_image, words, histograms, bounds, steps, scan]

if __name__ == "__main__":
    {scenario.__name__: scenario for scenario in SCENARIOS}[sys.argv[1]]()
