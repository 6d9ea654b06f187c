"""The widget's promises, each in JupyterLab and in the page that `workbench rejudge` serves."""

import random
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

import nbformat
import psutil
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.annotation.made_up import RUBRIC, log_lines, make_answers, make_collection
from tests.widgets.driving import Server, obeying_permissions, serve, wait_until
from workbench.reading.formats.annotation_log import read_log

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="limits another process as only Linux can")

# Notes which item is on screen as each key goes down, before the widget hears of it.
WATCH = """() => {
    window.onScreen = [];
    const look = (event) => onScreen.push([document.querySelector(".wbr-text")?.textContent, event.key]);
    window.addEventListener("keydown", look, true);
}"""
RENAME = """(name) => {
    for (const {sharedModel: cell} of jupyterapp.shell.currentWidget.model.cells) {
        cell.setSource(cell.getSource().replace('annotator = "me"', `annotator = "${name}"`));
    }
    return jupyterapp.commands.execute("notebook:run-all-cells");
}"""
LOSE_THE_MODEL_ONCE = """addEventListener("DOMContentLoaded", () => {
    if (sessionStorage.lost) return;
    const output = document.querySelector('script[type="application/vnd.voila.cell-output+json"]');
    output.textContent = output.textContent.replace('"model_id": "', '"model_id": "lost');
    sessionStorage.lost = true;
});"""
HOSTILE = '<script>window.ran = 1</script><img src="x.png" onerror="window.ran = 1"> **bold** $x^2$ &amp; Leaves'


@dataclass
class Desk:
    """A collection of its own, and the widget on it in one of the two hosts."""

    page: object
    root: Path
    name: str
    lab: object = None
    server: Server = None

    @property
    def log(self):
        return self.root / "human_annotations" / self.name / "rater.jsonl"

    def make(self, *arguments, **options):
        make_collection(self.root, self.name, *arguments, **options)

    def call(self, options=""):
        plan = str(self.root / f"{self.name}.tsv")
        return f"import workbench as wb\nwb.rejudge({self.name!r}, {plan!r}, annotator='rater', {options})"

    def open(self):
        """In the served page nothing is clicked: the keys must work as they are."""
        if self.lab:
            self.lab.run(self.call())
        else:
            self.page.goto(f"{self.server.url}/?token={self.server.token}")
        expect(self.part("text")).to_be_in_viewport()
        self.part("query").click(trial=not self.lab)
        return self.page

    def leave(self):
        """So that the next `open` has a new page and kernel, as it always has in the served page."""
        if self.lab:
            self.lab.close()

    def part(self, name):
        return self.page.locator(f".wbr-{name}")

    def expect_at(self, number, saved):
        expect(self.part("progress")).to_contain_text(f"{saved} of ")
        expect(self.part("text")).to_contain_text(f"Passage {number} ")
        expect(self.part("status")).not_to_have_text("Saving…")

    def grades(self):
        return dict(read_log(self.log).select("doc_id", "grade").rows())

    def kernel(self):
        return max(self.server.kernels(), key=psutil.Process.create_time)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One `workbench rejudge` for all tests. Each page load reads the collection anew."""
    root = tmp_path_factory.mktemp("served")
    make_collection(root, "trees")
    arguments = [
        "workbench",
        "rejudge",
        "trees",
        "--annotator",
        "rater",
        "--plan",
        "trees.tsv",
        "--no-browser",
    ]
    with serve(arguments, root, tmp_path_factory.mktemp("jupyter")) as server:
        yield server, root


@pytest.fixture
def in_lab(lab):
    return Desk(lab.page, lab.root, f"trees-{secrets.token_hex(4)}", lab, lab.server)


@pytest.fixture
def in_voila(page, served, tmp_path):
    server, root = served
    for used in ("data", "human_annotations"):
        if (root / used).exists():
            (root / used).rename(tmp_path / used)
    return Desk(page, root, "trees", None, server)


@pytest.fixture(params=["in_lab", "in_voila"])
def desk(request):
    return request.getfixturevalue(request.param)


def test_200_grades_20_ms_apart_land_on_what_was_on_screen(desk):
    desk.make(210)
    page = desk.open()
    # The kernel answers in order, so once kappa is on show the cards ahead have come too.
    page.keyboard.press("k")
    expect(desk.part("kappa")).to_contain_text("No item shared")
    page.keyboard.press("k")
    kernel = desk.kernel()
    page.evaluate(WATCH)
    typed = "0000" + "".join(random.Random(3).choices("0123", k=196))
    page.keyboard.type(typed, delay=20)
    desk.expect_at(200, saved=200)

    seen = [(f"d{text.split()[1]}", float(key)) for text, key in page.evaluate("onScreen")]
    assert seen == [(f"d{n}", float(key)) for n, key in enumerate(typed)]
    assert [(line["doc_id"], line["grade"]) for line in log_lines(desk.log)] == seen
    assert page.locator(".jp-Dialog").count() == 0
    assert desk.kernel() == kernel


def test_a_killed_kernel_loses_nothing_and_takes_no_more(desk):
    desk.make()
    page = desk.open()
    page.keyboard.type("20")
    for key in ("ArrowLeft", "ArrowLeft", "1"):
        page.keyboard.press(key)
    desk.expect_at(2, saved=2)

    desk.kernel().kill()
    page.keyboard.press("3")
    expect(desk.part("alert")).to_contain_text("The kernel has stopped")
    expect(desk.part("alert")).to_contain_text("Disconnected")
    desk.expect_at(2, saved=2)
    desk.part("grade").first.dispatch_event("click")
    desk.part("root").dispatch_event("keydown", {"key": "2", "code": "Digit2"})
    desk.expect_at(2, saved=2)
    expect(desk.part("grade").first).to_have_attribute("aria-disabled", "true")
    assert desk.grades() == {"d0": 1, "d1": 0}

    # As if the kill had come in the middle of a write.
    whole = desk.log.read_text()
    desk.log.write_text(whole + whole[:70])
    desk.leave()
    desk.open()
    expect(desk.part("notes")).to_contain_text("rater.jsonl, line 4: half-written")
    desk.expect_at(2, saved=2)
    page.keyboard.press("3")
    desk.expect_at(3, saved=3)
    assert desk.grades() == {"d0": 1, "d1": 0, "d2": 3}
    assert desk.log.read_text().startswith(f"{whole}{whole[:70]}\n")


@linux_only
def test_a_read_only_folder_or_a_full_disk_shows_an_error_and_does_not_advance(desk):
    if obeying_permissions() is None:
        pytest.skip("root may write anywhere, and setpriv cannot take that right away here")
    desk.make()
    desk.log.parent.mkdir(parents=True)
    desk.log.parent.chmod(0o555)
    page = desk.open()
    expect(desk.part("alert")).to_contain_text("is read-only")
    page.keyboard.press("2")
    expect(desk.part("alert")).to_contain_text("Permission denied")
    desk.expect_at(0, saved=0)
    assert not desk.log.exists()

    desk.log.parent.chmod(0o755)
    page.keyboard.press("2")
    desk.expect_at(1, saved=1)
    before, kernel = desk.log.read_bytes(), desk.kernel()

    # As on a full disk, the system takes part of the line and refuses the rest.
    limits = kernel.rlimit(psutil.RLIMIT_FSIZE)
    kernel.rlimit(psutil.RLIMIT_FSIZE, (len(before) + 30, limits[1]))
    page.keyboard.type("123")
    expect(desk.part("alert")).to_contain_text("Not saved.")
    desk.expect_at(1, saved=1)
    assert desk.log.read_bytes() == before

    # While the kernel cannot answer, a key shows whether the widget would move on unconfirmed.
    page.keyboard.press("k")
    expect(desk.part("kappa")).to_contain_text("strict")
    kernel.suspend()
    page.keyboard.press("1")
    assert "Passage 1 " in desk.part("text").inner_text()
    kernel.rlimit(psutil.RLIMIT_FSIZE, limits)
    kernel.resume()
    desk.expect_at(2, saved=2)
    expect(desk.part("alert")).to_be_hidden()
    assert desk.grades() == {"d0": 2, "d1": 1}


def test_two_widgets_on_one_file_lose_nothing(desk):
    desk.make()
    if desk.lab:
        desk.lab.run(desk.call(), desk.call())
        first, second = (desk.part("root").nth(n) for n in (0, 1))
    else:
        first = desk.open().locator(".wbr-root")
        other = desk.page.context.new_page()
        other.goto(f"{desk.server.url}/?token={desk.server.token}")
        second = other.locator(".wbr-root")
    for widget in (first, second):
        expect(widget).to_contain_text("Passage 0 ")
    for _ in range(6):
        second.press("ArrowRight")
    for key in "0123":
        first.press(key)
        second.press(key)
    wait_until(lambda: desk.log.exists() and desk.log.read_text().count("\n") == 8, "all are written")
    assert desk.grades() == {f"d{start + n}": n for start in (0, 6) for n in range(4)}

    # The first learns what the second has done, and steps over it.
    first.press("1")
    expect(first).to_contain_text("9 of 12 saved")
    first.press("1")
    expect(first).to_contain_text("Passage 10 ")

    # Both are at one item now, and the second to grade it is told.
    first.press("2")
    expect(first).to_contain_text("11 of 12 saved")
    expect(first.locator(".wbr-notes")).to_be_hidden()
    second.press("0")
    expect(second.locator(".wbr-notes")).to_contain_text("Item 11 was already graded 2 Useful in another tab")
    second.press("u")
    wait_until(lambda: desk.grades()["d10"] == 2, "the first grade is back")


def test_an_ordinary_slip_gives_no_wrong_label(desk):
    desk.make()
    page = desk.open()
    desk.part("grade").nth(2).dblclick()
    desk.expect_at(1, saved=1)
    page.keyboard.press("Control+Shift+Z")

    # A note outlasts a click beside it, and a click that moves on.
    page.keyboard.type("n1 is unsure")
    desk.part("query").click()
    wait_until(lambda: log_lines(desk.log)[-1]["note"] == "1 is unsure", "the note is saved")
    page.keyboard.type(", 2 also")
    desk.part("root").get_by_role("button", name="Skip").click()
    desk.expect_at(2, saved=1)
    page.keyboard.type("3nthen 0")
    desk.part("grade").nth(1).click()
    desk.expect_at(4, saved=3)
    page.keyboard.type("nnever mind")
    page.keyboard.press("Escape")
    page.keyboard.press("0")
    desk.expect_at(5, saved=4)
    assert desk.grades() == {"d0": 2, "d2": 3, "d3": 1, "d4": 0}
    notes = {line["doc_id"]: line["note"] for line in log_lines(desk.log) if line["note"]}
    assert notes == {"d1": "1 is unsure, 2 also", "d3": "then 0"}

    # At the end of the queue, a note is on the last item.
    page.keyboard.type("1111111nsure 0\n")
    desk.expect_at(11, saved=11)
    assert [log_lines(desk.log)[-1][name] for name in ("doc_id", "grade", "note")] == ["d11", 1, "sure 0"]


def test_text_stays_text_and_nothing_comes_from_the_network(desk):
    desk.make(
        passages=[HOSTILE, "تحتفظ الأشجار بأوراقها", "常緑樹は冬も葉を落とさない。"],
        query="leaf أشجار 葉 leaves <b>",
    )
    desk.leave()
    requests = []
    desk.page.on("request", lambda request: requests.append(request.url))
    page = desk.open()
    assert desk.part("text").text_content() == HOSTILE
    assert desk.part("query").text_content().endswith("<b>")
    assert desk.part("text").locator(":not(mark)").count() == 0
    for word, direction in (("Leaves", "ltr"), ("الأشجار", "rtl"), ("葉", "ltr")):
        expect(desk.part("text").locator("mark")).to_have_text(word)
        expect(desk.part("text")).to_have_css("direction", direction)
        page.keyboard.press("1")
    expect(desk.part("end")).to_contain_text("All done")
    assert page.evaluate("window.ran") is None
    assert any("anywidget" in url for url in requests)
    assert [url for url in requests if not url.startswith((desk.server.url, "blob:", "data:"))] == []


def test_keys_and_buttons_go_back_skip_undo_and_note(in_lab):
    desk = in_lab
    desk.make(4)
    page = desk.open()
    expect(desk.part("guidelines")).to_contain_text("Give 3 only if")
    expect(desk.part("judges")).to_contain_text("Hidden until you have graded")

    page.get_by_role("button", name="Useful").click()
    expect(desk.part("judges")).to_contain_text("Reason 0.")
    page.keyboard.press("s")
    desk.expect_at(2, saved=1)
    page.keyboard.type("n0 0 is text here\n3")
    desk.expect_at(3, saved=2)
    page.keyboard.press("u")
    desk.expect_at(2, saved=1)
    expect(desk.part("note")).to_have_text("Note: 0 0 is text here")
    page.keyboard.down("1")
    page.keyboard.down("1")  # Held, so it repeats.
    page.keyboard.up("1")
    desk.expect_at(3, saved=2)

    for button, number, saved in (("Undo", 2, 1), ("Back", 1, 1), ("Skip", 2, 1), ("Perfect", 3, 2)):
        desk.part("root").get_by_role("button", name=button).click()
        desk.expect_at(number, saved)
    page.keyboard.press("0")
    expect(desk.part("end")).to_contain_text("1 item skipped")
    page.keyboard.press("ArrowRight")
    desk.expect_at(1, saved=3)
    page.keyboard.type("1k")
    expect(desk.part("end")).to_contain_text("All done")

    labels = read_log(desk.log).sort("doc_id")
    assert labels.select("grade", "blind", "note").rows() == [
        (2, True, None),
        (1, True, None),
        (3, False, "0 0 is text here"),
        (0, True, None),
    ]
    assert labels["seconds"].min() > 0
    both = wb.read_labels(desk.log, desk.root / "data" / desk.name / "strict.qrels")
    kappa = wb.agreement(both, resamples=0)["kappa"].item()
    expect(desk.part("kappa").locator(".wbr-verdict", has_text="strict")).to_contain_text(f"{kappa:.2f} on 4 items")


def test_other_scales_items_and_modes(in_lab):
    desk = in_lab
    desk.make()
    start = f"import polars as pl, workbench as wb\nc = wb.load({desk.name!r})"
    pair = {"query_id": "81", "turn": 2, "system_a": "elm", "system_b": "fir"}
    pair |= {"question": "Why?", "answer_a": "So.", "answer_b": "No."}
    page = desk.lab.run(
        start,
        f"items = pl.DataFrame([{pair}, {pair | {'system_b': 'oak'}}])\n"
        "votes = items.with_columns(judge=pl.lit('model'), grade=0, reasoning=pl.lit('Shown first: elm.'))\n"
        "wb.rejudge(c, items, annotator='pairs', scale='A/B/tie', labels=votes)",
        "wb.rejudge(c, annotator='ten', scale='1-10')",
        "wb.rejudge(c, annotator='percent', scale='0-100')",
        "wb.rejudge(c, annotator='final', adjudicate=True)",
        "wb.rejudge(c, annotator='eleven', scale='0-10')",
    )
    pairs, ten, percent, final, eleven = (desk.part("root").nth(n) for n in range(5))
    expect(pairs.locator(".wbr-half")).to_have_text(["Answer ASo.", "Answer BNo."])
    expect(pairs).not_to_contain_text("elm")
    expect(final.locator(".wbr-judges")).to_contain_text("Reason 5.")
    for widget, keys in ((pairs, "t"), (ten, "0"), (percent, "777\n85\n"), (final, "2")):
        widget.locator(".wbr-query").click()
        page.keyboard.type(keys)
        expect(widget.locator(".wbr-progress")).to_contain_text("1 of")

    expect(pairs).to_contain_text("Just graded")
    expect(pairs).not_to_contain_text("elm")
    pairs.press("ArrowLeft")
    expect(pairs).to_contain_text("Shown first: elm.")

    eleven.locator(".wbr-query").click()
    page.keyboard.type("1")
    expect(eleven.locator(".wbr-entry")).to_contain_text("Enter for 1, or 0 for 10")
    page.keyboard.type("0" + "1\n" + "0" + "15" + "x")
    expect(eleven.locator(".wbr-progress")).to_contain_text("4 of")
    assert [line["grade"] for line in log_lines(desk.log.with_name("eleven.jsonl"))] == [10, 1, 0, 10]

    def line(name, *columns):
        (only,) = log_lines(desk.log.with_name(f"{name}.jsonl"))
        return tuple(only[column] for column in columns)

    assert line("pairs", "grade", "turn", "system_a", "system_b") == (2, 2, "elm", "fir")
    assert line("ten", "grade", "scale") == (10, "1-10")
    assert line("percent", "grade") == (85,)
    assert line("final", "doc_id", "grade", "blind", "adjudicated") == ("d5", 2, False, True)

    desk.lab.theme("Dark")
    expect(final).to_have_css("background-color", "rgb(27, 30, 35)")


def test_keys_go_down_a_card_of_criteria_while_its_passages_scroll(in_lab):
    desk = in_lab
    make_answers(desk.root, desk.name, questions=2)
    page = desk.lab.run(f"import workbench as wb\nwb.rejudge({desk.name!r}, annotator='rater', criteria={RUBRIC})")
    current = page.locator(".wbr-row[data-current=true] .wbr-name")

    def expect_at(item, criterion, saved):
        expect(desk.part("card")).to_contain_text(f"Item {item}")
        expect(current).to_have_text(criterion)
        expect(desk.part("progress")).to_have_text(f"{saved} of 4 saved")

    desk.part("query").click()
    expect(desk.part("listed")).to_have_count(8)
    expect(desk.part("listed").last).not_to_be_in_viewport()
    page.keyboard.type(" " * 12)
    for part in (desk.part("listed").last, desk.part("query"), desk.part("texts").locator(".wbr-text")):
        expect(part).to_be_in_viewport()
    page.keyboard.type("41")  # The first row has no grade 4.
    expect_at(1, "clear", saved=0)
    expect(desk.part("listed").last).to_be_in_viewport()
    assert not {"elm", "fir"} & set(desk.part("root").inner_text().split())
    page.keyboard.type("nlong\n4")
    expect_at(2, "grounded", saved=1)
    page.keyboard.press("u")
    expect_at(1, "clear", saved=0)
    expect(desk.part("note")).to_have_text("Note: long")
    page.keyboard.type("5s")
    expect_at(3, "grounded", saved=1)
    desk.part("row").last.get_by_role("button", name="2").click()
    expect_at(3, "grounded", saved=1)
    page.keyboard.press("ArrowDown")
    page.keyboard.type("30")
    expect_at(4, "grounded", saved=2)
    labels = read_log(desk.log)
    assert labels.select("criterion", "grade", "note", "blind").rows() == [
        ("grounded", 1, None, True),
        ("clear", 5, "long", False),
        ("clear", 3, None, True),
        ("grounded", 0, None, True),
    ]


def test_an_answers_parts_are_rows_of_its_card(in_lab):
    desk = in_lab
    make_answers(desk.root, desk.name, questions=1, parts=12)
    rubric = {"grounded": RUBRIC["grounded"]}
    page = desk.lab.run(f"import workbench as wb\nwb.rejudge({desk.name!r}, annotator='rater', criteria={rubric})")
    answer = desk.part("texts").locator(".wbr-text").inner_text()
    expect(desk.part("part")).to_have_text(["The whole answer", *(f"Claim {k} of {answer}" for k in range(12))])
    desk.part("query").click()
    page.keyboard.type("1" * 12)
    expect(desk.part("part").last).to_be_in_viewport()
    expect(desk.part("query")).to_be_in_viewport()
    page.keyboard.press("0")
    expect(desk.part("progress")).to_have_text("1 of 2 saved")
    assert read_log(desk.log).select("part", "grade").rows()[-2:] == [("c10", 1), ("c11", 0)]


def test_an_open_note_outlasts_a_reload(in_voila):
    desk = in_voila
    desk.make()
    page = desk.open()
    page.on("dialog", lambda dialog: dialog.accept())
    page.keyboard.type("nhalf a thought")
    page.reload()
    expect(desk.part("note")).to_have_text("Note: half a thought")


@linux_only
@pytest.mark.parametrize("waits", [False, True])
def test_closing_the_page_asks_first_while_a_grade_is_unsaved(in_voila, waits):
    desk = in_voila
    desk.make()
    page = desk.open()
    kernel = desk.kernel()
    kernel.suspend()
    try:
        page.keyboard.type("12")
        expect(desk.part("alert" if waits else "status")).to_contain_text("may not have" if waits else "Saving…")
        with page.expect_event("dialog") as asked:
            page.close(run_before_unload=True)
        asked.value.dismiss()
    finally:
        kernel.resume()
    desk.expect_at(2, saved=2)
    assert desk.grades() == {"d0": 1, "d1": 2}
    with page.expect_event("close"):  # With nothing left to save, it asks nothing.
        page.close(run_before_unload=True)


def test_widgets_whose_kernel_is_shut_down_say_so_unasked(in_lab):
    desk = in_lab
    desk.make()
    page = desk.lab.run(desk.call(), f"wb.explore_campaign(wb.create_campaign({desk.name!r}, 'c', annotators='ann'))")
    desk.expect_at(0, saved=0)
    expect(page.locator(".wbc-gone")).to_be_hidden()
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    expect(desk.part("alert")).to_contain_text("The kernel has stopped")
    expect(page.locator(".wbc-gone")).to_be_visible()
    desk.leave()


@linux_only
def test_a_kernel_that_goes_silent_is_waited_for(in_voila):
    desk = in_voila
    desk.make()
    page = desk.open()
    kernel = desk.kernel()
    kernel.suspend()
    page.keyboard.type("12")
    expect(desk.part("alert")).to_contain_text("The last 2 changes may not have been saved")
    page.keyboard.press("3")
    desk.expect_at(0, saved=0)
    kernel.resume()
    desk.expect_at(2, saved=2)
    page.keyboard.press("0")
    desk.expect_at(3, saved=3)
    assert [line["grade"] for line in log_lines(desk.log)] == [1, 2, 0]


def test_the_page_is_on_loopback_and_needs_its_token(in_voila):
    server = in_voila.server
    listening = [c.laddr.ip for c in server.process.net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]
    for query in ("", "?token=wrong"):
        response = in_voila.page.request.get(f"{server.url}/{query}", max_redirects=0)
        assert (response.status, response.headers["location"][:6]) == (302, "/login")


def test_reloads_leave_one_kernel_and_an_old_address_says_what_to_do(in_voila):
    desk = in_voila
    desk.make()
    page = desk.open()
    page.reload(wait_until="commit")  # Left before it has loaded.
    for _ in range(2):
        page.reload()
        desk.expect_at(0, saved=0)
    wait_until(lambda: len(desk.server.kernels()) == 1, "the other kernels have ended")
    page.keyboard.press("1")
    desk.expect_at(1, saved=1)

    page.context.clear_cookies()
    page.goto(f"{desk.server.url}/?token=earlier")
    expect(page.locator("body")).to_contain_text("Open the address that the command printed last")


def test_a_page_whose_widget_is_not_found_loads_again(in_voila):
    desk = in_voila
    desk.make()
    desk.page.add_init_script(LOSE_THE_MODEL_ONCE)
    desk.open().keyboard.press("1")
    desk.expect_at(1, saved=1)
    assert desk.page.evaluate("performance.getEntriesByType('navigation')[0].type") == "reload"


def test_the_notebook_takes_grades_and_no_name_that_leaves_the_folder(lab):
    cells = nbformat.read(lab.root / "notebooks/05-rejudge.ipynb", 4).cells
    page = lab.run(*(cell.source for cell in cells if cell.cell_type == "code"))
    expect(page.locator(".wbc")).to_contain_text("240 of 240 items have all their grades")
    own = page.locator(".wbr-root").first
    own.locator(".wbr-query").click()
    page.keyboard.type("0123")
    expect(own.locator(".wbr-progress")).to_contain_text("4 of")
    expect(own.locator(".wbr-kappa")).to_contain_text("on 4 items")
    (lab.root / "human_annotations" / "sample" / "me.jsonl").unlink()

    page.evaluate(RENAME, "../../escaped")
    expect(page.locator(".jp-OutputArea", has_text="cannot be an annotator's name")).to_be_visible()
    assert list(lab.root.rglob("escaped*")) == []
