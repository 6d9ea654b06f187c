import json

import polars as pl
import pytest
from pytest import approx

import workbench as wb
from tests.annotation.made_up import Hand
from tests.llm.server import Server
from workbench.qa.scoring import tokens

PAIR = ["query_id", "doc_id"]


def squad(**gold):
    qas = [{"id": key, "question": "?", "answers": [{"text": text} for text in texts]} for key, texts in gold.items()]
    return json.dumps({"data": [{"paragraphs": [{"context": "…", "qas": qas}]}]})


def test_xquad_against_the_official_script(datasets, cli):
    folder = datasets / "xquad"
    reference = pl.read_csv(folder / "reference/scores.tsv", separator="\t")
    assert reference.height == 9
    for row in reference.iter_rows(named=True):
        done = cli("qa", folder / row["gold"], folder / row["predictions"], row["language"])
        assert json.loads(done.out) == approx({name: row[name] for name in ("exact_match", "f1")}, abs=1e-6)
        assert (f"{row['missing']} missing ids" in done.err) == (row["missing"] > 0)
    board = wb.leaderboard(wb.qa.scores(wb.qa.load(folder)), by="context_language").filter(measure="f1")
    assert sorted(board["value"]) == approx(sorted(reference["f1"]), abs=1e-6)


def test_fetch(datasets, project, cli, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MIRROR", str(datasets))
    assert 'wb.qa.load("xquad")' in cli("fetch", "xquad").err
    assert wb.qa.load("xquad", datasets / "xquad/predictions").height == 9 * 1190


@pytest.mark.parametrize(
    ("language", "text", "right"),
    [
        ("en", "An anthem, “the” $5 one", "anthem 5 one"),
        ("es", "¿Los lobos y la luna?", "lobos y luna"),
        ("de", "Der Diener des Königs", "diener königs"),
        ("vi", "những chiếc lá của cây", "lá cây"),
        ("ar", "الجمال", "جم"),
        ("hi", "the भारत।", "the भारत"),
        ("zh", "约308分，ok", "约 308 分 ok"),
    ],
)
def test_normalising(language, text, right):
    assert tokens(text, language) == right.split()


def test_best_gold_missing_and_unknown(cli, write):
    gold = write("d.json", squad(a=["red fox", "the quick red fox"], b=["The"], c=["x"]))
    done = cli("qa", gold, write("p.json", '{"a": "quick fox", "b": "", "z": "x"}', encoding="utf-16"), "en")
    assert json.loads(done.out) == approx({"exact_match": 100 / 3, "f1": 80 / 3})
    assert "1 missing id of 3" in done.err and "1 unknown id, ignored: z" in done.err


@pytest.mark.parametrize(
    ("gold", "predictions", "language", "cause"),
    [
        (squad(a=["x"]), "{}", "fr", "only for en, es, de, ar, hi, vi, zh, el"),
        (squad(a=[]), "{}", "en", "d.json, question a: answers is empty"),
        (squad(a=[None]), "{}", "en", "qa 1, answer 1: text must be text, but is missing"),
        (squad(a=["x"]), '{"a": ["x"]}', "en", "p.json: a must be text, but is a list"),
        (squad(a=["x"]), squad(a=["x"]), "en", "a dataset, where predictions"),
        ('{"a": "x"}', "{}", "en", "d.json: data must be a list"),
        (squad(a=["x"]), '{\n"a": x}', "en", "p.json, line 2: not valid JSON"),
    ],
)
def test_malformed_files(gold, predictions, language, cause, cli, write):
    done = cli("qa", write("d.json", gold), write("p.json", predictions), language)
    assert done.code == 2 and cause in done.err


def test_folders_are_scored_in_each_contexts_language(cli, write, tmp_path):
    for name, gold, given in [
        ("en-question-en", "the sun", "sun"),
        ("de-question-en", "die Sonne", "Sonne"),
        ("en-question-de", "die young", "young"),
    ]:
        write(f"d/test-context-{name}.json", squad(a=[gold], b=["x"]))
        write(f"d/dev-context-{name}.json", squad(other=["y"]))
        write(f"p/mbert/context-{name}_predictions.json", json.dumps({"a": given, "b": "x"}))
    rows = json.loads(cli("qa", tmp_path / "d", tmp_path / "p", "--format", "json").out)
    exact = {
        (r["system"], r["split"], r["context_language"], r["question_language"]): r["value"]
        for r in rows
        if r["measure"] == "exact_match"
    }
    assert exact == {
        ("mbert", "test", "en", "en"): 100,
        ("mbert", "test", "de", "en"): 100,
        ("mbert", "test", "en", "de"): 50,
    }
    gaps = wb.qa.english_gap(wb.qa.scores(wb.qa.load(tmp_path / "d", tmp_path / "p")))
    assert wb.leaderboard(gaps.filter(measure="exact_match"), by="question_language")["value"].to_list() == [0, -50]


def test_the_command_draws_the_matrix_and_the_gap(project, cli):
    assert cli("qa", "data/sample/qa", "data/sample/qa/predictions", "--figures", "out").code == 0
    stems = {file.stem for file in (project / "out").iterdir()}
    assert stems == {"test-english-gap", "test-matrix-sim-large", "test-matrix-sim-small"}


@pytest.fixture
def answers(project):
    return wb.qa.load("sample").filter(system="sim-large", context_language="en", question_language="en")


def test_an_llm_is_another_judge(answers):
    answers = answers.with_columns(
        prediction=pl.Series([None, " ", "thirty-two metres", *answers["gold"].list.first()[3:]])
    )
    with Server() as server:
        server.reply = lambda body: '{"reasoning": "the same", "grade": 1}'
        graded = wb.qa.judge(answers, model="m", base_url=server.url, api_key="none", progress=False)
    asked = [body["messages"][-1]["content"] for body in server.bodies]
    assert len(asked) == 8 and any("Right answers: 32 metres\n\nThe system's answer: thirty-two" in a for a in asked)
    labels = pl.concat([wb.qa.labels(answers), graded], how="diagonal")
    assert wb.confusion(labels, "exact_match", "m")["count"].to_list() == [0, 1, 0, 7]  # No judge gave the two zeros.
    assert wb.qa.side_by_side(answers, labels).filter(exact_match=0, m=1)["query_id"].to_list() == ["q03"]
    assert wb.leaderboard(wb.qa.scores(answers, graded))["value"].to_list() == [80]
    with pytest.warns(wb.DataWarning, match="Only some answers have a grade from m"):
        wb.qa.scores(answers, graded.tail(4))
    chosen = graded.tail(4).with_columns(judge=pl.lit("me"), picked=pl.lit("chosen"))
    with pytest.warns(wb.DataWarning, match="no scores under me"):
        assert set(wb.qa.scores(answers, pl.concat([graded, chosen], how="diagonal"))["judge"]) == {"m"}


def test_a_person_is_another_judge_of_that_very_answer(answers):
    hand = Hand(wb.qa.rejudge(answers, annotator="ann"))
    hand.grade(0, 1), hand.grade(1, 0)
    graded = wb.qa.labels(answers).filter(judge="ann")
    assert graded.select(PAIR).equals(hand.widget.items.select(PAIR).head(2)) and graded["grade"].to_list() == [1, 0]
    assert "ann" not in wb.qa.labels(answers.with_columns(pl.col("prediction") + "!"))["judge"]
    assert "ann" not in wb.load("sample").judges


def test_a_first_sitting_has_right_and_wrong_answers_and_so_a_kappa(project):
    answers = wb.qa.load("sample")
    hand = Hand(wb.qa.rejudge(answers, annotator="ann"))
    exact = hand.widget.items.join(wb.qa.labels(answers).filter(judge="exact_match"), on=PAIR, maintain_order="left")
    for place, grade in enumerate(exact["grade"][:30]):
        hand.grade(place, grade)
    row = wb.agreement(wb.qa.labels(answers), against="ann").row(0, named=True)
    assert (row["judge_b"], row["kappa"], row["population"]) == ("exact_match", 1, f"pool of {answers.height}")


def test_the_queue_is_of_the_answers_that_are_given(project):
    answers = wb.qa.load("sample")
    for part in (answers.filter(context_language="en"), answers.filter(context_language="de"), answers):
        assert wb.qa.rejudge(part, annotator="ann").items.height == part.height


def test_a_campaign_and_the_confusion_explorer_on_answers(project):
    campaign = wb.create_campaign("qa:sample", "round", annotators="ann", sample=8, stratify="exact_match")
    hand = Hand(wb.rejudge("qa:sample", annotator="ann", campaign="round"))
    assert "sim-" not in str(hand.card(0))
    for place in range(8):
        hand.grade(place, 1)
    assert (
        campaign.status()["done"][0]
        == wb.qa.labels(wb.qa.load("sample")).filter(judge="ann")["probability"].count()
        == 8
    )
    explorer = wb.explore_confusion(wb.load("qa:sample"), "exact_match", "ann")
    explorer.choose("cell", "0.0 1.0")
    assert explorer.selection["answer"].count() == 4


def test_answers_are_items_for_criteria_and_trials(answers):
    answers = answers.with_columns(prediction=pl.Series([None, *answers["prediction"][1:]]))
    rubric = {"right": {"scale": "0=no,1=yes"}}
    with Server() as server:
        server.reply = lambda body: '{"right": "yes"}'
        llm = {"model": "m", "base_url": server.url, "criteria": rubric}
        graded = wb.qa.judge(answers, **llm)
        assert graded.select("grade", "automatic", "system")[:2].rows() == [
            (0, True, "sim-large"),
            (1, False, "sim-large"),
        ]
        trials = wb.try_prompts(wb.qa.labels(answers), "en", items=wb.qa.items(answers), against="exact_match", **llm)
    assert len(server.bodies) == 9 and "sim-large" not in str(server.bodies) and trials["failures"].item() == 0
    assert "<gold_answers>" in server.bodies[0]["messages"][1]["content"] and trials["n"].item() >= 4


def test_prompts_and_examples_with_a_query_and_a_passage_are_sent_as_they_always_were(answers):
    row, example = answers.row(0, named=True), pl.DataFrame({"query": "Q", "passage": "P", "grade": 1})
    task = f"Text: {row['context']}\n\nQuestion: {row['question']}\n\nRight answers: {' | '.join(row['gold'])}"
    with Server() as server:
        server.reply = lambda body: '{"grade": 1}'
        for options in ({}, {"examples": example}, {"prompt": "{passage} for {query}"}):
            wb.qa.judge(answers[0], model="m", base_url=server.url, **options)
    plain, shots, own = ([message["content"] for message in body["messages"]] for body in server.bodies)
    assert task in plain[0] and shots[2] == plain[0] and "\n\nQ\n\nThe system's answer: P\n" in shots[0]
    assert own == [f"{row['prediction']} for {task}"]


def test_each_criterion_is_a_measure_of_its_own():
    answers = wb.qa.load("sample")
    items = wb.qa.labels(answers).filter(judge="exact_match")
    labels = pl.concat(items.with_columns(criterion=pl.lit(name), grade=grade) for grade, name in enumerate("ab"))
    assert dict(wb.qa.scores(answers, labels).group_by("measure").agg(pl.mean("value")).rows()) == {"a": 0, "b": 100}


def test_a_run_that_its_budget_cut_short_gives_no_accuracy():
    answers = wb.qa.load("sample")
    labels = wb.qa.judge(answers, model="simulated", base_url=wb.simulated_llm(), price=(1, 1), budget=0.02)
    with pytest.raises(wb.InputError, match="stopped early"):
        wb.qa.scores(answers, labels)
    assert 0 < wb.qa.scores(answers, labels, population="graded").height == labels["grade"].count() < answers.height
