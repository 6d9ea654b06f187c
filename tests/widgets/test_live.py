"""Live judging: first through the messages that its page sends, then in a browser."""

import io
import shlex
import threading

import polars as pl
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.annotation.made_up import Hand, log_lines
from tests.widgets.driving import PATIENCE, serve, wait_until
from workbench.analysis.correction.model import Model
from workbench.frames import PAIR

OPTIONS = {"annotator": "me", "judge": "sim-llm-generous", "predictors": []}


def grade(widget, number, hand=None, start=0):
    """Answer as sim-person-1 did, or else 0, and ask for more as the page does."""
    answers = wb.load("sample").labels.filter(judge="sim-person-1")
    hand = hand or Hand(widget._card)
    for place in range(start, start + number):
        if place >= widget.items.height - 2:
            hand.send("more", total=widget.items.height)
        assert "problem" not in hand.grade(place, widget.items[place].join(answers, on=PAIR)["grade"].sum())
    return hand


def test_the_leaderboard_is_that_of_the_log_and_resumes(project):
    sample, widget = wb.load("sample"), wb.rejudge_live("sample", **OPTIONS)
    options = {"judge": "sim-llm-generous", "passages": sample.passages, "adaptive": True}
    first = wb.select(sample.runs, sample.labels, "nDCG@10", budget=8, **options)
    assert widget.items.select(*PAIR, "picked").equals(first)
    grade(widget, 31).write("undo", 30)
    human = wb.read_labels(widget.path)
    assert human.height == 30 and widget.items.n_unique(PAIR) == widget.items.height
    assert human["picked"].to_list() == ["chosen"] * 30
    assert widget.leaderboard().equals(wb.estimate(sample.runs, sample.labels, "nDCG@10", human=human, **options))

    # This collection was loaded before any grade was given.
    again = wb.rejudge_live(sample, **OPTIONS)
    assert again.differences().equals(widget.differences())
    assert Hand(again._card).opened["done"] == list(range(30))
    wait_until(lambda: [spent for spent, _ in again._panel.standings["curve"]] == list(range(0, 31, 5)), "it is drawn")
    assert again._panel.standings["curve"][-1][1] == (~again.differences()["decided"]).sum()


def test_grading_goes_on_while_the_model_is_stuck_or_broken(project, monkeypatch):
    widget, release = wb.rejudge_live("sample", **OPTIONS), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(Model, "fit", lambda *_, **__: release.wait(PATIENCE) and 1 / 0)
        hand = grade(widget, 70)
        assert len(log_lines(widget.path)) == 70 and widget._refitter.spent == 0
        release.set()
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            widget.leaderboard()
        wait_until(lambda: widget._panel.standings["problem"], "the panel says so")
    grade(widget, 1, hand, start=70)
    assert widget.leaderboard().height == 6 and widget._refitter.spent == 71


def test_the_queue_ends_when_every_pair_is_graded(project):
    sample = wb.load("sample")
    person = sample.labels.filter(judge="sim-person-1")
    unjudged = sample.runs.join(person, on=PAIR, how="anti").select(*PAIR, grade=0.0).unique()
    early = pl.concat([person[10:].select(*PAIR, "grade"), unjudged])
    early.write_csv(project / "human_annotations/sample/early.tsv", separator="\t")
    widget = wb.rejudge_live("sample", "AP", human="early", **OPTIONS)
    assert grade(widget, 10).send("more", total=10)["total"] == 10
    truth = wb.leaderboard(wb.evaluate(sample.runs, person, "AP"))
    assert widget.leaderboard()["value"].to_list() == pytest.approx(truth["value"].to_list())
    assert widget.differences()["decided"].all()


def test_pairs_without_text_are_not_offered(project):
    passages = project / "data/sample/passages.tsv"
    passages.write_text("".join(passages.read_text().splitlines(keepends=True)[:40]))
    with pytest.warns(wb.DataWarning, match="Not on offer, for want of text"):
        widget = wb.rejudge_live("sample", **OPTIONS)
    grade(widget, 20)
    assert widget.items.select(pl.col("doc_id").is_in(wb.load().passages["doc_id"].implode()).all()).item()
    passages.unlink()
    with pytest.raises(wb.InputError, match="nothing to read"):
        wb.rejudge_live("sample", **OPTIONS)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--adaptive", "--sample", 5], "--adaptive chooses the items"),
        (["--adaptive", "--baseline", "bm52"], "no system 'bm52'"),
        (["--adaptive", "--judge", "sim-person-1", "--human", "sim-person-1"], "both the LLM and the person"),
        (["--adaptive", "--human", "sim-person-1", "--scale", "0-1"], "the scale 0-1 lacks: 2 and 3"),
        (["--top", 3], "Only adaptive judging takes top"),
    ],
)
def test_bad_flags_stop_the_command(project, cli, flags, message):
    outcome = cli("rejudge", "sample", "--annotator", "me", "--no-browser", *flags)
    assert outcome.code == 2 and message in outcome.err


def press(page, places):
    for place in places:
        page.wait_for_selector(f'.wbr-card[data-place="{place}"]')
        page.keyboard.press(str(place % 4))


def test_served_alone(project, page, tmp_path):
    hostile = "<img/src=x/onerror=window.ran=1>"
    run = project / "data/sample/runs/odd.tsv"
    wb.load().runs.filter(system="bm25").with_columns(system=pl.lit(hostile)).write_csv(run, separator="\t")
    command = ["workbench", "rejudge", "sample", "--annotator", "me", "--adaptive", "--no-browser", "--port", 28866]
    with serve(command, project, tmp_path) as server:
        page.goto(f"{server.url}/?token={server.token}")
        expect(page.locator(".wbl-rows .wbl-name", has_text=hostile)).to_be_visible()
        card, panel = (page.locator(part).bounding_box() for part in (".wbr-root", ".wbl-root"))
        assert card["x"] + card["width"] <= panel["x"] and card["y"] == panel["y"]
        press(page, range(25))
        # Skipping never reaches an end either.
        for place in range(25, 40):
            page.wait_for_selector(f'.wbr-card[data-place="{place}"]')
            page.keyboard.press("s")
        expect(page.locator(".wbl-status")).to_have_text("A model's estimate, from 25 human labels.")
        shown = page.locator(".wbl-rows").inner_text()
        page.reload()
        expect(page.locator(".wbr-progress")).to_have_text("25 saved")
        expect(page.locator(".wbl-rows")).to_have_text(shown, use_inner_text=True)
        assert page.evaluate("window.ran") is None


def test_the_page_ends_the_job(project, page, tmp_path, cli):
    widget = wb.rejudge_live("sample", annotator="me", judge="sim-llm-generous", top=3)
    hand = Hand(widget._card)
    for start in range(0, 160, 40):
        grade(widget, 40, hand, start)
        pairs = widget.differences()
    widget.close()
    command = ["workbench", "rejudge", "sample", "--annotator", "me", "--adaptive", "--judge", "sim-llm-generous"]
    with serve([*command, "--top", 3, "--no-browser", "--port", 28867], project, tmp_path) as server:
        page.goto(f"{server.url}/?token={server.token}")
        expect(page.locator(".wbl-status")).to_have_text("A model's estimate, from 160 human labels.")
        still_open = (~pairs["decided"]).sum()
        expect(page.locator(".wbl-count")).to_contain_text(f"{still_open} of 12" if still_open else "All decided")
        expect(page.locator('.wbl-row[data-state="settled"]', has_text="bm25")).to_contain_text("not in the top 3")
        assert (
            page.locator(".wbl-measure").evaluate("one => one.scrollWidth <= one.clientWidth && one.innerText")
            == "nDCG@10"
        )
        shown = page.locator(".wbl-rows .wbl-value").all_inner_texts()
        page.get_by_role("button", name="Save…").click()
        estimate, impute = (shlex.split(text)[1:] for text in page.locator(".wbl-command code").all_inner_texts())
        files = {}
        for name in page.locator(".wbl-offers button").all_inner_texts():
            with page.expect_download() as started:
                page.get_by_role("button", name=name, exact=True).click()
            files[name] = tmp_path / started.value.suggested_filename
            started.value.save_as(files[name])

    def printed(*command):
        return pl.read_csv(io.StringIO(cli(*command, "--format", "tsv").out), separator="\t")

    board = printed(*estimate)
    assert [f"{value:.3f}" for value in board["value"]] == shown and board.equals(pl.read_csv(files["Table"]))
    assert printed(*estimate, "--differences").equals(pairs)
    scores = wb.evaluate(wb.load().runs, files["Imputed labels"], "nDCG@10")
    for_paper = printed(*impute)
    assert for_paper["low"].to_list() == pytest.approx(wb.leaderboard(scores)["low"].to_list())
    assert all(f"{low:.3f}" in files["LaTeX table"].read_text("utf-8") for low in for_paper["low"])
    assert wb.read_labels(files["My labels"])["picked"].to_list() == ["chosen"] * 160
    assert all(files[name].read_bytes().startswith(b"%PDF") for name in ("Figure of ranks", "Figure of scores"))
    dots = wb.plot.leaderboard(board).data[0]
    assert [x + reach for x, reach in zip(dots.x, dots.error_x.array, strict=True)] == board["rank_high"].to_list()


def test_in_jupyterlab_hiding_the_systems_leaves_the_keys_with_the_card(lab):
    page = lab.run("import workbench as wb\nwb.rejudge_live('sample', annotator='live', judge='sim-llm-generous')")
    expect(page.locator(".wbl-rows .wbl-row")).to_have_count(6)
    page.get_by_role("button", name="Hide systems").click()
    expect(page.locator(".wbl-root")).not_to_contain_text("bm25")
    press(page, range(12))
    expect(page.locator(".wbl-status")).to_have_text("A model's estimate, from 12 human labels.")
    expect(page.locator(".wbl-count")).to_contain_text("of 15 pairs of systems still open")
    log = lab.root / "human_annotations/sample/live.jsonl"
    assert [line["grade"] for line in log_lines(log)] == [0, 1, 2, 3] * 3
    log.unlink()
