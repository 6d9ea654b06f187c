"""The exploring widgets, clicked through in JupyterLab."""

import json
import re

import polars as pl
import pytest
from playwright.sync_api import expect

import workbench as wb


def test_from_the_leaderboard_down_to_two_rankings_on_a_slow_machine_and_across_a_reload(lab):
    sample = wb.load(lab.root / "data/sample")

    def order(judge, measure, *topics):
        scores = wb.evaluate(sample.runs, sample.labels.filter(judge=judge), measure).filter(True, *topics)
        return wb.leaderboard(scores)["system"].to_list()

    page = lab.run("import workbench as wb", 'wb.explore_leaderboard(wb.load("sample"))')
    names = page.locator("button[name=system]")
    expect(names).to_have_text(order("author-model", "nDCG@10"))
    page.get_by_label("Judge", exact=True).select_option(label="sim-llm-keywords")
    expect(names).to_have_text(order("sim-llm-keywords", "nDCG@10"))
    page.get_by_label("Measure").focus()
    for measure in ("AP", "P@10", "RR"):
        page.keyboard.press("ArrowDown")
        expect(page.get_by_text(f"{measure} under sim-llm-keywords")).to_be_visible()
    page.get_by_label("Topics", exact=True).select_option(index=[14, 15, 16])
    expect(page.get_by_text("over 3 topics")).to_be_visible()
    systems = order("sim-llm-keywords", "RR", pl.col("query_id").is_in(["q15", "q16", "q17"]))

    page.evaluate("() => jupyterapp.commands.execute('docmanager:save')")
    throttle = page.context.new_cdp_session(page)
    page.reload(wait_until="commit")
    throttle.send("Emulation.setCPUThrottlingRate", {"rate": 3})
    expect(names).to_have_text(systems)
    throttle.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    expect(page.get_by_label("Measure")).to_have_value("RR")
    names.nth(1).click()
    expect(page.get_by_text(f"{systems[1]} has rank")).to_be_in_viewport()
    page.locator("button[name=topic]", has_text="q16").click()
    ranking, other = (sample.runs.filter(system=s, query_id="q16")["doc_id"].to_list() for s in systems[1::-1])
    expect(page.locator(".wb-text small")).to_have_text(ranking)
    grade = sample.labels.filter(judge="sim-llm-keywords", query_id="q16", doc_id=ranking[0])["grade"][0]
    expect(page.locator(".wb-grade").first).to_have_text(f"{grade:g}")
    page.get_by_label("Beside").select_option(systems[0])
    expect(page.locator(".wb-text small")).to_have_text(ranking + other)

    page.get_by_label("Judge", exact=True).select_option(label="sim-person-3")
    expect(page.get_by_text("sim-person-3 has no labels for these topics.")).to_be_visible()
    page.get_by_role("button", name="All topics").click()
    expect(page.get_by_text("over 14 topics")).to_be_visible()


def test_a_confusion_cell_lists_its_passages_as_typed_and_goes_to_rejudging(lab):
    text, folder = "<img src=x onerror=alert(1)> **bold** $x^2$", lab.root / "data/markup"
    folder.mkdir()
    rows = [f"t1\telm\t{text}\t1\t0\t1", "t1\tfir\tplain\t1\t1\t2", "t1\toak\tother\t0\t0\t0"]
    (folder / "sheet.tsv").write_text("\n".join(["qid\tdocno\tpassage\t<b>$a$</b>\tbo\tcy", *rows]))
    (folder / "topics.tsv").write_text("t1\ttall trees")
    page = lab.run("import workbench as wb", 'wb.explore_confusion(wb.load("markup", scale="0-2"))')
    cells = page.locator("button[name=cell]")
    expect(cells).to_have_text(["1", "0", "1", "1"])
    expect(page.locator(".wb-cells th[scope=row]").first).to_have_text("<b>$a$</b>")
    cells.nth(2).click()
    expect(page.locator(".wb-text")).to_have_text([f"{text} elm"])

    page.get_by_label("Columns").select_option(label="cy")
    expect(cells).to_have_count(9)
    cells.nth(5).click()
    expect(page.locator(".wb-text")).to_have_text(["plain fir"])
    page.get_by_role("button", name="Rejudge these").click()
    expect(page.get_by_role("alert")).to_have_text("Type your name first. Your grades go by it.")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.get_by_label("Your name").fill("me")
    cells.nth(4).click()
    expect(page.locator(".wb-text")).to_have_text([f"{text} elm"])
    page.get_by_role("button", name="Rejudge these").click()
    expect(page.locator(".wbr-root")).to_contain_text(text)
    expect(page.locator(".wb-grade")).to_have_count(0)
    page.keyboard.press("2")
    expect(page.locator(".wbr-root")).to_contain_text("1 of 1 saved")
    assert wb.read_labels(lab.root / "human_annotations/markup/me.jsonl")["grade"].to_list() == [2]
    cells.nth(5).click()
    expect(page.locator(".wb-text")).to_have_text(["plain fir"])
    expect(page.locator(".wbr-root")).to_have_count(0)


def test_the_keyboard_stays_on_next_from_page_to_page(lab):
    page = lab.run("import polars as pl\nimport workbench as wb", 'wb.browse(pl.DataFrame({"n": range(60)}))')
    page.get_by_role("button", name="Next").focus()
    for rows in ("26 to 50 of 60", "51 to 60 of 60"):
        page.keyboard.press("Enter")
        expect(page.get_by_text(rows)).to_be_visible()


@pytest.mark.whole_product
def test_in_a_narrow_window_the_search_tree_s_scores_stay_under_their_heading(lab):
    lab.page.set_viewport_size({"width": 600, "height": 800})
    shown = lab.run(
        "import workbench as wb\nclass Empty:\n    def search(self, query, depth): return wb.search.Found([])",
        'engines = {f"version-{n}": Empty() for n in range(8)}',
        'wb.explore_search(wb.search.run("../data/sample/search/ratings.json", engine=engines))',
    )
    headings, scores = shown.locator("th.wb-version"), shown.locator(".wb-row").first.locator(".wb-version")
    expect(headings).to_have_count(8)
    assert [one.bounding_box()["x"] for one in headings.all()] == [one.bounding_box()["x"] for one in scores.all()]


def shown(view, part):
    return dict(view._screen.parts)[part]


@pytest.fixture
def sample(project):
    return wb.load("sample")


def test_a_cell_is_paged_to_its_end_with_the_reasoning(sample):
    view = wb.explore_confusion(sample, "author-model", "sim-llm-generous")
    assert "There is reasoning from sim-llm-keywords." in shown(view, "passages")
    view.choose("cell", "0.0 0.0")
    assert view.selection.height == 157 and view.figure.data[0].text[0] == "157"
    view.choose("page", "6")
    assert "151 to 157 of 157" in shown(view, "passages") and shown(view, "passages").count("Simulated: the") == 7
    view.choose("columns", "sim-llm-keywords")
    given = sample.labels.filter(judge="sim-llm-keywords").select("query_id", "doc_id", "reasoning")
    assert set(view.selection.select("query_id", "doc_id", "reasoning_b").rows()) == set(given.rows())


def test_fractional_grades_are_counted_rounded_and_listed_as_given(write):
    rows = [f"t1,d{n},{judge},{grade}" for n in range(20) for judge, grade in (("ann", n // 10), ("mean", n / 20))]
    rows.append("t2,elm,apart,1")
    view = wb.explore_confusion(
        wb.load(write("mixed/labels.csv", "query_id,doc_id,judge,grade", *rows).parent), "ann", "mean"
    )
    assert "mean (rounded)" in shown(view, "matrix")
    assert re.findall(r">(\d+)</button>", shown(view, "matrix")) == ["10", "0", "0", "10"]
    view.choose("cell", "1.0 1.0")
    assert "d10 (no text)" in shown(view, "passages")
    assert view.selection["grade_b"].to_list() == [n / 20 for n in range(10, 20)]
    view.choose("columns", "ann")
    view.choose("cell", "0.0 1.0")
    assert view.selection.is_empty()
    view.choose("columns", "apart")
    assert "No item has labels from both ann and apart." in shown(view, "passages")


def test_the_pools_and_the_board_give_what_is_open(sample):
    missing = wb.unjudged(sample.runs, sample.labels.filter(judge="sim-person-3"), depth=20).filter(query_id="q02")
    pools = wb.explore_pools(sample)
    for choice in (("judge", "sim-person-3"), ("depth", "20"), ("topic", "q02")):
        pools.choose(*choice)
    assert pools.selection.drop("query", "passage").equals(missing)
    assert f"{missing.height} unjudged documents for q02" in shown(pools, "passages")
    bars, topics = pools.figure.data, pools.figure.layout.meta["workbench"]["columns"]
    assert bars[1].y[topics.index("q02")] == missing.height and list(bars[1].y) == sorted(bars[1].y, reverse=True)
    assert (
        bars[0].y[topics.index("q02")] == wb.pool(sample.runs, depth=20).filter(query_id="q02").height - missing.height
    )
    board = wb.explore_leaderboard(sample)
    heights = [board.selection.height]
    for choice in (("system", "bm25"), ("other", "trigrams"), ("topic", "q02")):
        board.choose(*choice)
        heights.append(board.selection.height)
    assert heights == [6, 20, 40, 20]


def test_two_systems_side_by_side_say_which_is_ahead_and_how_surely(write):
    labels = write("duel/labels.csv", "query_id,doc_id,grade", *(f"t{n},elm,1" for n in range(4)))
    for system, docs in {"a": "elm elm elm elm", "b": "elm oak oak oak", "c": "elm elm elm elm"}.items():
        write(f"duel/{system}.txt", *(f"t{n} Q0 {doc} 1 2.0 {system}" for n, doc in enumerate(docs.split())))
    board = wb.explore_leaderboard(wb.load(labels.parent), "RR")
    assert sorted(board.figure.data[0].x) == [0.25, 1, 1]
    board.choose("system", "b")
    board.choose("other", "a")
    assert [(dots.name, dots.x) for dots in board.figure.data] == [("b", (0, 0, 0, 1)), ("a", (1, 1, 1, 1))]
    # The gaps are 0, 1, 1 and 1, so t is 3 on 3 degrees of freedom.
    assert (
        "b has rank 3. It is 0.750 below a: higher on 0 topics and lower on 3. "
        "A paired t-test gives p = 0.058. Holm’s correction for all 3 pairs makes that p = 0.173."
    ) in shown(board, "topics")
    board.choose("system", "c")
    assert "It is level with a: higher on 0 topics and lower on 0." in shown(board, "topics")
    board.choose("topics", ["t1"])
    board.choose("other", "b")
    assert "It is 1.000 above b: higher on 1 topic and lower on 0. Click" in shown(board, "topics")


def test_the_board_says_when_its_judge_skipped_much_of_the_runs(write):
    write("gaps/run.txt", "t1 Q0 elm 1 2.0 a", "t1 Q0 fir 2 1.0 a")
    labels = write("gaps/labels.csv", "query_id,doc_id,judge,grade", "t1,elm,ann,1", "t1,fir,ann,1", "t1,fir,bo,1")
    board = wb.explore_leaderboard(wb.load(labels.parent), judge="ann")
    assert "labelled only" not in shown(board, "notes")
    board.choose("judge", "bo")
    assert "bo labelled 50% of the rankings" in shown(board, "notes")
    board.choose("judged_only", True)
    assert "labelled only" not in shown(board, "notes")


def test_the_board_takes_subtopic_qrels(write):
    pytest.importorskip("pyndeval")
    write("diverse/run.txt", "t1 Q0 elm 1 2.0 a", "t1 Q0 oak 2 1.0 a")
    qrels = write("diverse/qrels.txt", "t1 1 elm 1", "t1 2 elm 0", "t1 1 fir 0", "t1 2 fir 1")
    assert "labelled 50%" in shown(wb.explore_leaderboard(wb.load(qrels.parent), "alpha_nDCG@10"), "notes")


def test_a_grade_has_one_shade_though_a_judge_never_gave_the_top_one(write):
    rows = ["t1,elm,ann,2", "t1,fir,ann,3", "t1,elm,bo,2", "t1,fir,bo,0"]
    labels = write("shades/labels.csv", "query_id,doc_id,judge,grade", *rows)
    view = wb.explore_confusion(wb.load(labels.parent, scale="0-3"))
    view.choose("cell", "2.0 2.0")
    ann, bo = re.findall(r'class="wb-grade" style="(.*?)"', shown(view, "passages"))
    assert ann == bo


def test_pickers_narrow_a_frame_and_each_other():
    view = wb.browse(pl.DataFrame({"page": [1, 1, 2], "system": ["<a>", "b", "c"]}), ["page", "system"])
    view.choose("pick page", "1")
    assert view.selection["system"].to_list() == ["<a>", "b"]
    assert "&lt;a&gt;" in shown(view, "rows") and 'value="c"' not in shown(view, "controls")


def test_a_column_too_long_for_a_menu_is_searched():
    view = wb.browse(pl.DataFrame({"question": [f"Why (Oak) {n}?" for n in range(2000)]}), "question")
    assert "<option" not in shown(view, "controls")
    view.choose("pick question", "(oak) 199")
    assert view.selection["question"].to_list() == [f"Why (Oak) {n}?" for n in (199, *range(1990, 2000))]


def test_a_picker_keeps_its_choice_when_a_search_finds_nothing():
    view = wb.browse(pl.DataFrame({"question": range(400), "system": ["a", "b"] * 200}), ["system", "question"])
    view.choose("pick system", "a")
    view.choose("pick question", "399")
    assert view.selection.is_empty() and 'value="a" selected' in shown(view, "controls")


def test_the_matrix_opens_on_a_judge_with_the_reference_s_scale(write):
    write("scales/collection.toml", 'reference = "ann"', 'scale = "0-1"', "[judges.bo]", 'scale = "0-5"')
    rows = ["t1,elm,ann,1", "t1,fir,ann,0", "t1,elm,bo,5", "t1,fir,bo,2", "t1,elm,cy,0"]
    view = wb.explore_confusion(wb.load(write("scales/labels.csv", "query_id,doc_id,judge,grade", *rows).parent))
    assert view.chosen["columns"] == "cy"


def test_a_widget_on_trec_dl_opens_with_under_500_kb(datasets):
    data = wb.load(datasets / "trec-dl-2021")
    for view in (wb.explore_leaderboard(data), wb.explore_confusion(data), wb.explore_pools(data)):
        assert len(json.dumps(view._screen.get_state())) < 500_000


def test_enter_searches_and_a_widget_whose_kernel_is_gone_says_so(lab):
    frame = 'pl.DataFrame({"question": [f"oak {n}" for n in range(400)], "system": ["a", "b"] * 200})'
    page = lab.run(f'import polars as pl\nimport workbench as wb\nwb.browse({frame}, ["question", "system"])')
    page.locator(".wb-view input").fill("oak 39")
    page.keyboard.press("Enter")
    expect(page.locator(".wb-rows b")).to_have_text("11 rows")
    expect(page.locator(".wb-gone")).to_be_hidden()
    page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    expect(page.locator(".wb-gone")).to_contain_text("The kernel has stopped")
    expect(page.get_by_label("System", exact=True)).to_be_disabled()
    lab.close()


def test_a_note_is_one_quiet_line_and_bad_input_has_no_traceback(lab):
    start = "import warnings\nfrom workbench.messages import note\n"
    ignored = 'with warnings.catch_warnings(action="ignore"):\n    note("Unwanted.")'
    page = lab.run(start + 'note("Left out <b>oak</b>.")\n' * 2, 'note("Left out <b>oak</b>.")', ignored)
    outputs = page.locator(".jp-OutputArea-output")
    for _ in range(2):
        expect(outputs).to_have_text(["Note: Left out <b>oak</b>."])
        expect(outputs).to_have_attribute("data-mime-type", "text/html")
        lab._run_all()
    with pytest.raises(AssertionError, match="^There is no column 'b'. The choices are: a.$"):
        lab.run('import polars as pl\nimport workbench as wb\nwb.browse(pl.DataFrame({"a": [1]}), "b")')
