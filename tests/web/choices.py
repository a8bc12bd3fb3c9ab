"""Tries each choice that the page offers, on a tree of processes and in one browser. It works in the
current directory."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from browser import Page, browser
from scenarios import SVG, click_box, expect, heapsieve

HOST = os.environ["HOSTS"] + "/web_tree"
REHASH = "company::product::query_engine::execution::operators::HashTable::rehash"
AMOUNT = r"(\d[\d.]* \w+|\d[\d.]*[KMG]) *(±[\d.]+%|up to \d[\d.]*(?: \w+|[KMG]))?"
START = ("change({view: 'peak', process: ALL, thread: ALL, stretch: null, search: '', whole: false,"
         " inverted: false, grouping: 'line', selection: null}); document.activeElement.blur()")


def record(name: str, interval: str, *command: str) -> subprocess.Popen[bytes]:
    flags = ["-o", f"{name}/", "--interval", interval, "--seed", "1", "--mmap", "1"]
    return subprocess.Popen([os.environ["HEAPSIEVE"], "run", *flags, "--", *command],
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def text_of(*arguments: str) -> str:
    return heapsieve("report", *arguments, "--top", "all")


def choose(page: Page, select: str, value: int) -> None:
    page.value(f"Object.assign($('{select}'), {{value: {value}}}).dispatchEvent(new Event('change'))")


def profiles_of(page: Page, directory: str) -> dict[int, str]:
    """The target that stands for each choice of process."""
    targets = {-1: directory}
    for path in Path(directory).glob("*.heap"):
        name, pid = path.name.split(".")[1:3]
        index = page.value(f"processes.findIndex((p) => p.pid === {pid} && p.name === '{name}')")
        targets[index] = str(path)
    expect(len(targets), page.value("processes.length") + 1)
    return targets


def squeezed(text: str) -> str:
    """The text writes "6.3K" in a narrow cell, where the page has "6.3 KiB"."""
    return re.sub(r" |iB", "", text)


def expect_rows(page: Page, text: str, cells: str, where: object) -> None:
    """Each row of the text's table is one of the page's: its share, figures and name."""
    ours = page.value(f"table.rows.map((r) => [{cells}].join(''))")
    theirs = re.findall(r"^ *<?\d+% (?!from |in ).*", text, re.M)
    expect((where, sorted(map(squeezed, ours))), (where, sorted(map(squeezed, theirs))))


def expect_sites(page: Page, target: str, view: str) -> None:
    text = text_of(target, "--view", view)
    page.value("change({grouping: 'line'})")
    expect_rows(page, text, "sayPercent(r.bytes, weights.whole.bytes), sayEstimate(r), "
                "sayErrorCell(r), sayCount(r.count, r.low === r.high ? 3 : 2), lineNameOf(r.line), "
                "placeOf(r.line)", (target, view))
    for advice in ("Few samples.", "The heap was about as large"):
        expect((target, view, advice in page.text("#advice")), (target, view, advice in text))
    text = text_of(target, "--view", view, "--by", "function")
    page.value("change({grouping: 'function'})")
    expect_rows(page, re.sub(r"^( *<?\d+% .{18}| +\. {9})", "", text, flags=re.M),
                "sayPercent(r.bytes, weights.whole.bytes), sayEstimate(r), sayErrorCell(r), "
                "nameOf(r.fn)", (target, view))


def expect_threads(page: Page, target: str, view: str) -> None:
    text = text_of(target, "--view", view, "--by", "thread")
    theirs = {name: squeezed(size + error)
              for size, error, name in re.findall(rf"^ *<?\d+% +{AMOUNT} +(\S+)$", text, re.M)}
    ours = {}
    for thread in page.value("[...$('thread').options].slice(1).map((o) => +o.value)"):
        choose(page, "thread", thread)
        figure = page.text("#flame-figure")
        expect(" ".join(page.texts(f"#total-{view} b, #total-{view} span")).strip(), figure)
        if page.value("weights.sites.length"):
            name = page.value(f"profile.threads[{thread}]")
            ours[name] = squeezed(re.sub(r"\(could be |\)", "", figure))
    choose(page, "thread", -1)
    expect((target, view, ours), (target, view, theirs))


def expect_totals(page: Page, target: str) -> None:
    text = squeezed(text_of(target))
    for view in ("peak", "live", "total"):
        figure, error, remark = page.texts(f"#total-{view} :is(b, span, p)")
        said = view + figure + (error if view != "total" or "sample" in remark else "")
        assert squeezed(said + (remark if view == "peak" else "")) in text, (said, remark, text)


def the_page_agrees_with_the_text(page: Page, directory: str) -> None:
    for process, target in profiles_of(page, directory).items():
        choose(page, "process", process)
        expect_totals(page, target)
        for view in page.value("Object.keys(VIEWS)"):
            page.value(f"chooseView('{view}')")
            expect_sites(page, target, view)
            expect_threads(page, target, view)


def a_process_has_its_own_facts_clock_and_suspects(page: Page) -> None:
    for process, target in profiles_of(page, "exact").items():
        choose(page, "process", process)
        found = json.loads(heapsieve("leaks", target, "--format", "json"))
        expect(len(page.texts("#leaks .row")), min(len(found["groups"]), 50))
        answer = page.texts("#leaks p")[0].split(" Marked")[0]
        assert answer in " ".join(heapsieve("leaks", target).split()), (target, answer)
        if process >= 0:
            pid, end, duration = page.text("#facts").split(" · ")[:3]
            expect(text_of(target).splitlines()[0],
                   f"{page.text('h1')} ({pid}, {end} after {duration})")
            expect(page.value("timeline.curve.fromNs"), 0)
            expect("drip" in page.text("#leaks"), "worker" in Path(target).name)


def a_stretch_gives_the_view_back(page: Page) -> None:
    def drag() -> None:
        page.drag(page.locate("#timeline", 0.2), page.locate("#timeline", 0.9))

    def epoch() -> None:
        page.click("#epochs button")

    ends: list[Callable[[], None]] = [
        lambda: page.press("Escape"), lambda: page.click("#stretch"),
        lambda: page.click("#timeline"), lambda: choose(page, "process", -1)]
    page.press("3")
    for begin, end in [*((drag, end) for end in ends), (epoch, epoch)]:
        drag()
        begin()
        expect(page.text("#views [aria-pressed=true]"), "Live")
        end()
        expect(page.text("#views [aria-pressed=true]"), "Total")


def a_line_in_two_programs_is_one_row(page: Page) -> None:
    sizes = zip(page.texts("#sites td .name"), page.texts("#sites td:nth-child(3)"))
    expect([size for name, size in sizes if name == REHASH], ["5.00 MiB"])


def a_long_name_keeps_its_function_and_line(page: Page) -> None:
    page.press("2", "s")
    page.value("selectFunction(functions.indexOf('plan'))")
    for panel, wanted in (("#sites", 2), ("#callees", 1), ("#details ol", 2)):
        fits = page.value(f"""[...document.querySelectorAll('{panel} .scopes')].slice(0, 1)
            .flatMap((s) => [s.nextSibling, s.closest('.where')?.querySelector('.place')])
            .filter((e) => e).map((e) => e.scrollWidth <= e.clientWidth &&
                e.getBoundingClientRect().right <=
                    e.closest('td, li, button').getBoundingClientRect().right)""")
        expect((panel, fits), (panel, [True] * wanted))


def a_search_finds_what_focus_does(page: Page) -> None:
    line = Path(os.environ["SOURCE"], "tests/hosts/web_tree.cpp").read_text().split("xmalloc(8192)")[0]
    place = f"web_tree.cpp:{len(line.splitlines())}"
    folder = Path(HOST).parent.name
    for search, like in (("xmalloc", "xmalloc"), (place, "rehash"), (" plan ", "plan"),
                         (place[:-1], "nothing"), (folder, folder), (f"{folder}/", f"{folder}/"),
                         ("worker", "worker")):
        page.press("/", *search)
        peak = json.loads(heapsieve("report", "exact", "--focus", like, "--format", "json"))["sites"]
        wanted = sum(site["peak"]["bytes"] for site in peak)
        expect((search, page.value("table.rows.reduce((n, r) => n + r.bytes, 0)")), (search, wanted))
        expect(page.text("#matched").startswith("Matches hold"), wanted > 0)
        page.press("Escape")


def a_function_is_not_its_own_caller(page: Page) -> None:
    for name, callers in (("descend", ["plan", "512 KiB"]), ("fan_out", ["main", "32.0 KiB"])):
        for rows in ("function", "line"):
            page.click(f"#groupings [value={rows}]")
            key = page.value(f"table.rows.find((r) => nameOf(r.fn) === '{name}').selection.key")
            page.click(f"#sites [data-key='{key}']")
            expect(page.texts("#callers .row > :nth-child(odd)"), callers)


def a_box_has_its_own_details(page: Page) -> None:
    page.press("2")
    click_box(page, "plan")
    click_box(page, REHASH)
    expect(page.texts("#details b, #callers .name"), ["2.00 MiB", "plan"])
    expect(page.text("#box-only button"), "Show all its stacks: 5.00 MiB")
    page.click("#box-only button")
    expect(page.texts("#details b, #callers .name, #box-only"), ["5.00 MiB", "work", "plan"])


def focus_and_selection_stay(page: Page) -> None:
    def chosen() -> list[str]:
        return page.texts("#sites :focus .name, #sites [aria-selected=true]:not(:focus) .name, "
                          "#details h2")

    page.press("s", "ArrowDown")
    for keys in ("3", "w", "w", "4", "2"):
        page.press(keys)
        expect(page.text("#details h2"), REHASH)
        assert keys == "4" or chosen() == [REHASH] * 2, (keys, chosen())
    page.click("#sites th:last-child button")
    page.press("3")
    expect((page.text("#sites :focus"), chosen()), ("Where", [REHASH] * 2))
    page.press("?", "1", "w", "i", "/", "Escape")
    expect(page.value("[$('keys').open, state.view, state.whole, state.inverted]"),
           [False, "total", False, False])
    expect(chosen(), [REHASH] * 2)

    page.click("#sites th:nth-child(3) button")
    page.click("#groupings [value=stack]")
    assert page.value("table.rows.length > 2 * MOST_ROWS_AT_ONCE")
    for key, index in (("End", -1), ("3", -1), ("ArrowUp", -2), ("Home", 0)):
        page.press("s", key)
        expect(page.value("[document.activeElement.dataset.key, state.selection.key]"),
               [page.value(f"table.rows.at({index}).selection.key")] * 2)


def the_zoom_stays(page: Page) -> None:
    click_box(page, "plan")
    for keys in ("w", "w", "43", "?i", "End"):
        page.press(*([keys] if keys == "End" else keys))
        expect((keys, page.value("flame.zoom.name"), page.text("#details h2")),
               (keys, "plan", "plan"))
        page.value("$('keys').close()")
    page.press("f", "ArrowDown", "End", "w")
    expect(page.value("flame.cursor.name"), "descend")


def each_short_epoch_can_be_chosen(page: Page) -> None:
    for i, name in enumerate(("flags", "config", "plugins", "ready", "open")):
        page.click(f"#epochs button:nth-child({i + 1})")
        expect(page.text("#flame-title"), f"Allocated in epoch {name} and still live")


def a_stretch_of_freed_blocks_says_so(page: Page) -> None:
    choose(page, "process", page.value("profile.first"))
    x, y = page.locate("#timeline", 0)
    start, end = (x + page.value(f"timeline.x(timeline.curve.peak.ns + {ns})") for ns in (-5e7, 5e7))
    page.drag((start, y), (end, y))
    expect(page.text("#flame-figure"), "0 B")
    assert "was freed later" in page.text("#advice"), page.text("#advice")


def image_text(*arguments: str) -> str:
    heapsieve(*arguments, "-o", "image.svg")
    return " ".join(str(text.text) for text in ElementTree.parse("image.svg").iter(SVG + "text"))


def all_give_the_same_advice(page: Page) -> None:
    advice = text_of("stripped", "--view", "live").splitlines()[-3:-1]
    expect([line[:7] for line in advice], ["Few sam", "To name"])
    page.press("2")
    expect(page.texts("#advice p"), advice)
    assert " ".join(advice) in image_text("report", "stripped", "--view", "live")


def images_give_counts_and_errors() -> None:
    counted = re.findall(r"total +(\S+ \S+ counted)", text_of("sampled"))[0]
    assert counted in image_text("report", "sampled", "--view", "total")
    image = image_text("diff", "stripped", "sampled", "--view", "peak")
    assert re.search(r"bytes, [^:]+: [-+][\d.]+ \w+ \(.*?\) ±\d", image), image
    assert re.search(r" burst\(\) \+32\.0 MiB ±\d", image), image


PYTHON_PROGRAM = """import json
def parse():
    return json.loads("[" + "[1000]," * 40000 + "0]")
kept = parse()
"""


def python_is_shown_by_line(page: Page) -> None:
    expect(page.texts("#sites tbody tr:first-child .where > *")[:2], ["parse", " app.py:3 "])
    callee = page.text("#sites tbody tr:first-child .remark")
    assert callee.endswith("in loads (json)") and callee in text_of("python"), callee
    expect(page.texts("#callees .name")[0], "loads (json)")
    click_box(page, "parse")
    expect(page.value("labelOf(flame.zoom, 80)"), "parse  app.py:3")
    expect(page.value("paint.names[paint.of[flame.zoom.line]]"), "your Python")
    image = image_text("report", "python")
    assert all(label in image for label in ("<module>@app.py:4", "parse app.py:3", "your Python")), image
    assert "_find_and_load" not in Path("image.svg").read_text()
    assert "To name" not in image + page.text("#advice")


def a_pool_is_passed_over_as_in_text(page: Page) -> None:
    assert "taken for a pool allocator" in page.text("#notices")
    assert "grab" not in page.text("#sites")
    expect_sites(page, "pool", "peak")


ON_THE_EXACT_PAGE: list[Callable[[Page], None]] = [
    a_process_has_its_own_facts_clock_and_suspects, a_stretch_gives_the_view_back,
    a_line_in_two_programs_is_one_row, a_long_name_keeps_its_function_and_line,
    a_search_finds_what_focus_does, a_function_is_not_its_own_caller, a_box_has_its_own_details,
    focus_and_selection_stay, the_zoom_stays, each_short_epoch_can_be_chosen,
    a_stretch_of_freed_blocks_says_so]


def main() -> None:
    os.environ["COLUMNS"] = "250"
    subprocess.run(["objcopy", "--remove-section=.note.gnu.build-id", HOST, "worker"], check=True)
    subprocess.run(["objcopy", "--strip-all", HOST, "bare"], check=True)
    Path("app.py").write_text(PYTHON_PROGRAM)
    subprocess.run(["gcc", "-g", os.environ["SOURCE"] + "/tests/report/sources/pool.c", "-o", "pooled"],
                   check=True)
    runs = {"exact": record("exact", "exact", HOST, "./worker"),
            "sampled": record("sampled", "64K", HOST, "./worker"),
            "stripped": record("stripped", "1M", "./bare", "./worker"),
            "python": record("python", "64K", "/usr/bin/python3", "app.py"),
            "pool": record("pool", "exact", "./pooled")}
    for name, run in runs.items():
        expect(run.wait(), 0)
        heapsieve("report", name, "-o", f"{name}.html")
    images_give_counts_and_errors()
    with browser() as page:
        page.open("exact.html", width=1280)
        for check in ON_THE_EXACT_PAGE:
            check(page)
            page.value(START)
        the_page_agrees_with_the_text(page, "exact")
        page.open("sampled.html")
        the_page_agrees_with_the_text(page, "sampled")
        page.open("stripped.html")
        all_give_the_same_advice(page)
        page.open("python.html")
        python_is_shown_by_line(page)
        page.open("pool.html")
        a_pool_is_passed_over_as_in_text(page)


if __name__ == "__main__":
    main()
