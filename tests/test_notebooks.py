"""The notebooks on collections other than the sample, which nbval covers."""

import json
import shutil
from pathlib import Path

import nbformat
import plotly.io
import polars as pl
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import workbench as wb
from tests.annotation.made_up import Hand
from tests.paper.conftest import require
from workbench.collection.fetching import fetch

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
COMPARING = ("02-agreement", "04-leaderboard", "07-paper-figures")


@pytest.fixture
def run(project, monkeypatch):
    """Run a notebook's cells on a collection, or with other parameters. Returns what it printed and displayed."""
    shell = InteractiveShell.instance()
    # plotly picks its way to show figures when it is first imported, which may be before there is a shell.
    monkeypatch.setattr(plotly.io.renderers, "default", "plotly_mimetype")

    monkeypatch.chdir(project / "notebooks")

    def run_cells(name, collection=None, **parameters):
        first, *cells = [c for c in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells if c.cell_type == "code"]
        assert first.metadata.tags == ["parameters"] and not any('"sample"' in cell.source for cell in cells)
        parameters |= {"collection": collection} if collection else {}
        shell.reset()
        shell.run_cell(first.source).raise_error()
        assert parameters.keys() <= shell.user_ns.keys()
        shell.push({key: str(value) for key, value in parameters.items()})
        with capture_output() as captured:
            for cell in cells:
                shell.run_cell(cell.source).raise_error()
        return captured.stdout, captured.outputs

    yield run_cells
    InteractiveShell.clear_instance()


def variable(name):
    return InteractiveShell.instance().user_ns[name]


@pytest.mark.parametrize(
    ("collection", "judge", "kappa"),
    [
        pytest.param("quati", "annotator_01_240_annotations_with_questions", 0.3070, marks=pytest.mark.whole_product),
        ("llmjudge", "RMITIR-llama70B", 0.2657),
        ("trec-dl-2019", "gpt-4o.umbrela", 0.3626),
    ],
)
def test_agreement_by_hand_is_the_published_one(collection, judge, kappa, datasets, project, run, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MIRROR", str(datasets))
    fetch(collection, project)
    run("01-tour", collection)
    assert variable("disputes")["disagreement"][0] > 0
    run("02-agreement", collection)
    pairs = dict(variable("pairs").select("judge_b", "kappa").rows())
    assert pairs[judge] == pytest.approx(kappa, abs=5e-5) and variable("judge") != "quati_1M_qrels"
    assert variable("kappa") == pytest.approx(pairs[variable("judge")])


def test_quati_s_depth(datasets, run):
    printed, _ = run("03-pools", datasets / "quati", judge="quati_10M_qrels")
    assert "97.78 documents per topic, on 50 topics" in printed and variable("topics")["judged"].mean() == 97.78


@pytest.mark.parametrize(("collection", "tau"), [("trec-dl-2019", 0.9159), ("trec-dl-2021", 0.9395)])
def test_the_leaderboards_of_trec_dl(collection, tau, datasets, run):
    run("04-leaderboard", datasets / collection)
    assert variable("alike").select("judge_b", "tau").row(0) == ("gpt-4o.umbrela", pytest.approx(tau, abs=5e-5))


@pytest.mark.whole_product
def test_the_paper_does_not_compare_quati_with_its_copy(datasets, project, run, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MIRROR", str(datasets))
    fetch("quati", project)
    monkeypatch.setenv("PATH", "")  # As without LaTeX. Another test compiles the paper.
    printed, _ = run("07-paper-figures", "quati")
    assert variable("judge") in variable("data").people and "paper.tex" in printed and ".pdf" not in printed
    assert "The shared items are 3% of the runs' top 10." in printed


@pytest.mark.whole_product
def test_a_campaign_and_a_trial_of_prompts_on_the_few_texts_of_quati(datasets, project, run, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MIRROR", str(datasets))
    fetch("quati", project)
    run("05-rejudge", "quati")
    assert variable("campaign").status()["done"].to_list() == [240] * 3
    run("06-llm-judge", "quati")
    assert variable("split").height == 4889 and sorted(variable("shots")["grade"]) == [0, 1, 2, 3]
    assert variable("trials")["n"].min() > 0 and variable("final")["prompts_tried"][0] == 4


def test_the_paper_compiles_and_fits(datasets, project, run):
    require(shutil.which("pdflatex"), "pdflatex")
    printed, _ = run("07-paper-figures", datasets / "trec-dl-2021")
    assert variable("alike")["tau"][0] == pytest.approx(0.9395, abs=5e-5)
    table = variable("results")
    assert len(table.rows) == 11 and "The baseline and the best 10 of the other 62" in table.caption
    assert all(row[1].mark == "↑" for row in table.rows[1:])
    assert "paper.pdf" in printed and "Overfull" not in (variable("paper") / "paper.log").read_text()


@pytest.mark.parametrize(
    ("name", "needs"), [("02-agreement", "2 judges"), ("03-pools", "1 run"), ("04-leaderboard", "2 runs")]
)
def test_what_is_missing_is_one_sentence(name, needs, run, write):
    with pytest.raises(wb.InputError, match=f"^This needs at least {needs}, and bare has (1|none).$"):
        run(name, write("bare/file.txt", "t1 0 elm 1").parent)


@pytest.mark.parametrize("name", ["05-rejudge", "06-llm-judge"])
def test_missing_texts_are_one_sentence_with_no_traceback(name, run, write):
    write("bare/run.txt", "t1 Q0 elm 1 2.0 a")
    write("bare/topics.tsv", "t1\ttall trees")
    with pytest.raises(wb.InputError, match="^This needs the texts of the passages, and bare has none.$") as stop:
        run(name, write("bare/qrels.txt", "t1 0 elm 1").parent)
    assert stop.value._render_traceback_() == [str(stop.value)]


@pytest.mark.parametrize("name", ["02-agreement", "03-pools", "05-rejudge"])
def test_a_mistyped_judge_is_one_sentence_with_no_traceback(name, run):
    with pytest.raises(wb.InputError, match="^sample has no judge 'sim-llm', only author-model, ") as stop:
        run(name, judge="sim-llm")
    assert stop.value._render_traceback_() == [str(stop.value)]


@pytest.mark.parametrize("wrong", [{"language": "fr"}, {"split": "train"}])
def test_the_qa_notebook_lists_the_splits_and_languages_there_are(wrong, run):
    with pytest.raises(wb.InputError, match="^No answers have this split and language. There are: .*test en"):
        run("10-mlqa", **wrong)


def test_grading_the_hits_of_a_fallen_query_changes_its_score_on_any_measure(project, run):
    pytest.importorskip("tantivy")
    run("12-search-suites", measure="ndcg@5")
    assert variable("tree").selection["measure"][0] == "nDCG@5" and not list(project.glob("output/search/*.json"))
    worst, queue = variable("fallen")["query_id"][0], variable("queue")
    assert queue["query_id"][0] == worst and variable("both")["change"].equals(variable("both")["change_now"])

    hand, places = Hand(wb.rejudge(variable("folder"), queue, annotator="me")), queue.filter(query_id=worst).height
    for place in range(places):
        hand.grade(place, 3)
    run("12-search-suites", measure="ndcg@5")
    before, now = variable("both").filter(query_id=worst).select("change", "change_now").row(0)
    assert before != now
    # The copy has these grades and no others, and scores as the notebook said it would.
    (copy,) = project.glob("output/search/*.json")
    assert wb.read_labels(copy).height == variable("results").labels.height + places
    adopted = wb.search.run(copy.replace(project / "data/sample/search/ratings.json"), measures="nDCG@5")
    assert adopted.scores.equals(variable("fuller").scores.filter(measure="nDCG@5"))


@pytest.fixture
def ragged(project):
    """ragged(kind) makes a small collection that is untidy in one way, from the sample's first topics."""
    sample = wb.load("sample")
    first = pl.col("query_id") <= "q06"
    runs, labels = sample.runs.filter(first), sample.labels.filter(first).select("judge", "query_id", "doc_id", "grade")
    person, llm = labels.filter(judge="author-model"), labels.filter(judge="sim-llm-generous")
    halves = person.with_columns(judge=pl.when(pl.col("query_id") <= "q04").then(pl.lit("ann")).otherwise(pl.lit("bo")))
    kinds = {
        "split": (halves, None, runs),
        "split-with-llm": (halves, llm, runs),
        "other-ids": (person, llm, runs.with_columns(query_id=pl.format("x{}y", "query_id"))),
        "cyrillic": (person, llm.with_columns(judge=pl.lit("Модель")), runs),
    }

    def make(kind):
        for name, frame in zip(("human/labels.csv", "llm/labels.csv", "runs/all.csv"), kinds[kind], strict=True):
            if frame is not None:
                (path := project / "data" / kind / name).parent.mkdir(parents=True)
                frame.write_csv(path)
        for name in ("topics.tsv", "passages.tsv"):
            shutil.copy(sample.path / name, project / "data" / kind)
        return kind

    return make


@pytest.mark.parametrize("name", ["01-tour", "02-agreement", "03-pools", "04-leaderboard"])
def test_annotators_who_split_the_topics_beside_an_llm(name, ragged, run):
    run(name, ragged("split-with-llm"))
    assert variable("judge" if name == "03-pools" else "reference") == "ann"


@pytest.mark.parametrize(
    ("kind", "name", "sentence"),
    [
        *(("split", name, "No other judge labelled any of the items of ann.$") for name in COMPARING),
        *(
            ("other-ids", name, "The runs and the labels share no topic.*xq01y")
            for name in ("03-pools", *COMPARING[1:])
        ),
        ("other-ids", "06-llm-judge", "other-ids has no query text for xq01y"),
    ],
)
def test_a_ragged_collection_stops_with_its_cause(kind, name, sentence, ragged, run):
    with pytest.raises(wb.InputError, match=f"^{sentence}"):
        run(name, ragged(kind))


@pytest.mark.parametrize("name", COMPARING)
def test_the_reference_is_not_set_beside_itself(name, run):
    with pytest.raises(wb.InputError, match="^author-model is the reference. Name another judge"):
        run(name, judge="author-model")


def test_a_name_that_pdflatex_cannot_set_is_one_sentence_with_the_log(ragged, run):
    require(shutil.which("pdflatex"), "pdflatex")
    with pytest.raises(wb.InputError, match=r"^pdflatex stopped at .*U\+041C.* Latin spelling .*paper.log\).$"):
        run("07-paper-figures", ragged("cyrillic"))
    assert (variable("paper") / "paper.log").is_file()


def test_agreement_on_a_rubric_is_on_one_criterion(run):
    run("02-agreement", "sample-rag", criterion="relevant")
    assert variable("kappa") == pytest.approx(variable("pairs").filter(judge_b=variable("judge"))["kappa"].item())


@pytest.mark.whole_product
@pytest.mark.parametrize(("context", "question"), [("de", "de"), ("es", "de")])
def test_predictions_with_no_english_beside_the_dataset_s_own(context, question, project, run):
    dataset, name = project / "data/sample/qa", f"test-context-{context}-question-{question}.json"
    (dataset / "mine").mkdir()
    shutil.copy(dataset / "predictions/sim-large" / name, dataset / "mine")
    run("10-mlqa", predictions="data/sample/qa/mine")
    assert variable("rows")["system"].to_list() == ["mine"] and variable("chosen").height == variable("loaded").height
    assert set(wb.qa.load("sample")["system"]) == {"sim-large", "sim-small"}


@pytest.mark.whole_product
def test_one_vote_makes_no_leaderboard_and_the_categories_follow_the_overall_score(project, run):
    for pairs in project.glob("data/sample/chat/model_judgment/*_pair.jsonl"):
        pairs.unlink()
    Hand(wb.chat.rejudge("sample", annotator="me", pairs=True)).grade(0, 0)
    printed, _ = run("09-chat")
    assert "Too few votes for a leaderboard: me." in printed
    assert wb.chat.leaderboard(wb.chat.scores(variable("votes")))["rating"].count() == 0
    table = variable("table")
    assert table.header[1] == "Overall" and table.data["Overall"].is_sorted(descending=True)


@pytest.mark.whole_product
def test_a_phase_a_submission_is_told_why_it_has_no_answers(project, run, write):
    questions = json.loads((project / "data/sample/bioasq/gold.json").read_text())["questions"]
    found = [{"id": question["id"], "documents": question.get("documents", [])} for question in questions]
    printed, _ = run("11-bioasq", submissions=write("found.json", json.dumps({"questions": found})))
    assert "No exact answers to show for found: " in printed


def test_the_tour_takes_grades_that_are_words(run, write):
    rows = "query_id,doc_id,judge,grade\nt1,elm,a,good\nt1,elm,b,bad\nt1,fir,a,bad\nt1,fir,b,bad\n"
    write("words/run.txt", "t1 Q0 elm 1 2.0 s")
    write("words/collection.toml", 'scale = "good/bad"', 'reference = "a"')
    run("01-tour", write("words/labels.csv", rows).parent)
    assert variable("disputes")["doc_id"].to_list() == ["elm", "fir"]


def test_one_csv_and_two_runs_reach_a_leaderboard(run, write):
    write("mine/a.txt", "t1 Q0 elm 1 2.0 a\nt2 Q0 fir 1 2.0 a")
    write("mine/b.txt", "t1 Q0 oak 1 2.0 b\nt2 Q0 fir 1 2.0 b")
    folder = write("mine/labels.csv", "query_id,doc_id,grade\nt1,elm,1\nt2,fir,1\n").parent
    with pytest.raises(wb.InputError, match="at least 2 judges"):
        run("04-leaderboard", folder)
    assert variable("board").select("system", "value").rows() == [("a", 1), ("b", 0.5)]


def test_correction_replays_trec_dl(datasets, run):
    printed, _ = run("08-correction", datasets / "trec-dl-2019")
    assert "gpt-4o.umbrela labelled 9,260 pairs" in printed and "Replaying the 9,260 labels of nist" in printed
    at_a_tenth = InteractiveShell.instance().user_ns["replays"].filter(labels=926)
    tau = dict(at_a_tenth.group_by("method").mean().select("method", "tau").rows())
    assert tau["LLM alone"] == pytest.approx(0.9159, abs=5e-5) and tau["adaptive"] > 0.955


def test_correction_needs_no_person_and_counts_every_grade(project, run):
    sample, bare = project / "data/sample", project / "data/bare"
    shutil.copytree(sample / "runs", bare / "runs")
    with pytest.raises(wb.InputError, match="This needs at least 1 LLM judge, and bare has none"):
        run("08-correction", "bare")
    shutil.copy(sample / "llm/sim-llm-generous.txt", bare)
    with pytest.raises(wb.InputError, match="^This needs the texts of the queries and passages, and bare has none"):
        run("08-correction", "bare")
    for name in ("topics.tsv", "passages.tsv"):
        shutil.copy(sample / name, bare)
    printed, _ = run("08-correction", "bare")
    assert "nothing to replay" in printed and (project / "output/correction/bare/leaderboard.csv").exists()

    for annotator, items in (("me", None), ("me-plan", "../output/correction/bare/plan.tsv")):
        hand = Hand(wb.rejudge("bare", items, annotator=annotator))
        for place in range(5):
            hand.grade(place, place % 4)
    printed, _ = run("08-correction", "bare")
    assert "me has graded 5 pairs" in printed and "graded 5 of the plan's 120" in printed


@pytest.mark.whole_product
def test_xquad_has_the_official_script_s_scores(datasets, run):
    run("10-mlqa", dataset=datasets / "xquad")
    official = pl.read_csv(datasets / "xquad/reference/scores.tsv", separator="\t").filter(language="en")
    for measure in ("exact_match", "f1"):
        values = variable("rows").filter(language="en")[measure]
        assert sorted(values) == pytest.approx(sorted(official[measure]), abs=1e-6)
    explorer = variable("explorer")
    explorer.choose("pick context_language", "zh")
    assert explorer.selection.height == 1190


@pytest.mark.whole_product
def test_bioasq_has_the_official_evaluator_s_scores(datasets, run, tmp_path):
    given = tmp_path / "given"
    given.mkdir()
    for name in ("11B2.phaseA.bm25-10docs.json", "11B2.phaseB.IISR-2.json"):
        (given / name).symlink_to(datasets / "bioasq/submissions" / name)
    run("11-bioasq", gold=datasets / "bioasq/gold/11B2_golden.json", submissions=given)
    official = {"documents": 0.250736, "yesno": 1, "factoid": 0.681818, "list": 0.438806}
    values = dict(variable("shown").select("kind", "value").rows())
    assert {kind: values[kind] for kind in official} == pytest.approx(official, abs=1e-6)
    explorer = variable("explorer")
    explorer.choose("pick kind", "factoid")
    assert explorer.selection["score"].mean() == pytest.approx(official["factoid"], abs=1e-6)


@pytest.mark.whole_product
def test_rre_s_example_with_its_one_version(datasets, run):
    run("12-search-suites", ratings=datasets / "rre/solr/ratings/ratings_example.json")
    results = variable("results")
    assert results.queries.height == 5
    assert results.scores.filter(measure="nDCG@10")["value"].to_list() == [1] * 5


@pytest.mark.whole_product
def test_rag_answers_on_mtrag(datasets, project, run, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MIRROR", str(datasets))
    fetch("mtrag", project)
    run("13-rag", "mtrag")
    assert variable("rates")["low"].count() == variable("gaps")["low"].count() == 3


def test_a_judge_on_another_scale_is_compared_on_binary_grades(datasets, run):
    printed, _ = run("02-agreement", datasets / "trec-dl-2019", judge="gpt-4o.binary")
    right = wb.agreement(variable("data").labels, against=variable("reference")).filter(judge_b="gpt-4o.binary")
    assert "the scales differ" in printed and variable("kappa") == pytest.approx(right["kappa_binary"].item())


@pytest.mark.parametrize("header", ["id,version,input,output,contexts", "id,version,question,response,source"])
def test_rag_answers_from_an_ordinary_table_say_each_next_step(header, project, run):
    (folder := project / "data/bot").mkdir()
    rows = [
        f"{i},{version},Which tree is number {i}?,Tree number {i} is an elm.,Elms are trees."
        for i in range(12)
        for version in "AB"
    ]
    (folder / "answers.csv").write_text("\n".join([header, *rows]))
    with pytest.raises(wb.InputError, match="Set `model`"):
        run("13-rag", "bot")
    wb.judge("bot", criteria=wb.rag.rubric(), model="simulated", base_url=wb.simulated_llm(), save=True)
    with pytest.raises(wb.InputError, match="Grade some above"):
        run("13-rag", "bot")
    hand = Hand(wb.rejudge("bot", criteria=wb.rag.rubric(), annotator="me", sample=150))
    for place in range(30):
        hand.grade(place, place % 2)
    printed, _ = run("13-rag", "bot")
    assert "the 30 grades of me" in printed and "No answer cites" in printed


def test_rag_answers_need_answers(run):
    with pytest.raises(wb.InputError, match="^sample has no table of answers"):
        run("13-rag", "sample")


def test_a_suite_is_found_by_its_path_in_the_project(run):
    assert wb.search.run("data/sample/search/ratings.json").versions[0] == "v1-plain"
