"""`wb.select` and `wb.estimate` with `adaptive=True`, and their commands."""

import io
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from pytest import approx

import workbench as wb
from workbench.frames import PAIR
from workbench.messages import collect_notes

SAMPLE = wb.load("sample")
LLM, HUMAN = (SAMPLE.labels.filter(judge=name) for name in ("sim-llm-generous", "sim-person-1"))
RUNS = SAMPLE.runs.join(HUMAN, on=PAIR, how="semi", maintain_order="left")
FEW = HUMAN.sample(60, seed=0)
MEASURES = ["nDCG@10", "nDCG", "nDCG(dcg='exp-log2')@3", "DCG@5", "P@5", "P(rel=1)", "RBP(p=0.7)", "AP", "AP@4", "RR"]
MEASURES += ["AP(rel=2)", "RR(rel=3)@5"]


def select(measure="nDCG@10", labels=LLM, runs=RUNS, budget=20, **options):
    return wb.select(runs, labels, measure, budget=budget, adaptive=True, **options)


def estimate(measure="nDCG@10", labels=LLM, runs=RUNS, human=FEW, **options):
    return wb.estimate(runs, labels, measure, human=human, adaptive=True, **options)


def board(labels, measure="nDCG@10", runs=RUNS):
    return wb.leaderboard(wb.evaluate(runs, labels, measure), resamples=0)


def regraded(labels, grade, scale=None):
    return labels.with_columns(grade=grade, scale=pl.lit(scale, pl.String)).drop("relevant_from")


@pytest.mark.parametrize("grades", [[0, 1, 2, 3], [-2, 0, 1.5, 4], [0, 0, 1, 1]])
def test_with_every_label_it_is_the_persons_leaderboard(grades):
    human = regraded(HUMAN, pl.col("grade").replace_strict(range(4), list(map(float, grades)), return_dtype=pl.Float64))
    llm = LLM.sample(fraction=0.8, seed=0).drop("relevant_from")
    # One run lacks a topic, and the scores tie.
    runs = RUNS.remove(system="bm25", query_id=RUNS["query_id"][0]).with_columns(pl.col("score").round(1))
    measures = MEASURES if max(grades) > 2 else MEASURES[:-2]
    both = estimate(measures, llm, runs, human).join(board(human, measures, runs), on=["system", "measure"])
    assert both.height == 6 * len(measures) and both["value"].to_list() == approx(
        both["value_right"].to_list(), abs=1e-12
    )
    assert both["rank"].equals(both["rank_low"]) and both["rank"].equals(both["rank_high"])
    assert estimate("AP", llm, runs, human, differences=True)["decided"].all()


@pytest.mark.parametrize("measure", ["nDCG@10", "DCG@5", "P@5", "RBP", "AP", "RR"])
def test_rounds_near_the_truth_and_agree_with_themselves(measure):
    human, truth = HUMAN.clear(), board(HUMAN, measure).select("system", truth="value")
    errors = []
    for budget in (10, 60, 60):
        chosen = select(measure, human=human, budget=budget, passages=SAMPLE.passages)
        assert chosen.n_unique() == budget and chosen.join(human, on=PAIR).is_empty()
        human = pl.concat([human, HUMAN.join(chosen, on=PAIR, how="semi")])
        systems, pairs = (estimate(measure, human=human, differences=wanted) for wanted in (False, True))
        errors.append(systems.join(truth, on="system").select((pl.col("value") - pl.col("truth")).abs().mean()).item())
        assert systems["value"].is_sorted(descending=True)
        assert systems.select(pl.col("rank").is_between("rank_low", "rank_high").all()).item()
        value = dict(systems.select("system", "value").rows())
        assert pairs["difference"].to_list() == approx([value[a] - value[b] for a, b, *_ in pairs.rows()], abs=1e-9)
        assert pairs.select("system_a", "system_b").rows() == list(combinations(systems["system"], 2))
        assert (pairs.filter("decided", pl.col("difference") > 0)["probability"] >= 0.975).all()
    assert errors[-1] < errors[0] and pairs["decided"].sum() >= 10


def test_a_table_keeps_the_rank_intervals():
    lines = wb.table(estimate(["AP", "RR"], human=HUMAN)).markdown().splitlines()
    assert lines[0] == "| System | Measure | Value | Rank |" and lines[2].endswith(r"| 1 \[1, 1\] |")


def test_with_no_labels_the_order_is_the_llms():
    with pytest.warns(wb.DataWarning, match="no human labels yet"):
        assert estimate(human=HUMAN.clear())["system"].equals(board(LLM)["system"])


def test_only_the_inputs_and_the_seed_decide():
    def shuffled(frame):
        return frame.sample(fraction=1, shuffle=True, seed=1)

    once = select(human=FEW, passages=SAMPLE.passages)
    again = select("nDCG@10", shuffled(LLM), shuffled(RUNS), human=shuffled(FEW), passages=shuffled(SAMPLE.passages))
    assert once.equals(again) and once.equals(select(human=FEW, passages=SAMPLE.passages, budget=40)[:20])
    assert not once.equals(select(human=FEW, passages=SAMPLE.passages, seed=1))


def test_pairs_that_no_llm_graded_are_candidates():
    new = RUNS.filter(system="bm25").with_columns(system=pl.lit("new"), doc_id="new-" + pl.col("doc_id"))
    options = {"runs": pl.concat([RUNS, new]), "human": HUMAN}
    chosen = select(budget=40, **options)
    assert chosen["doc_id"].str.starts_with("new-").all()
    before = estimate(**options).filter(system="new")
    graded = chosen.with_columns(judge=pl.lit("sim-person-1"), grade=0.0)
    options["human"] = pl.concat([HUMAN, graded], how="diagonal")
    after = estimate(**options).filter(system="new")
    assert before["rank_low"][0] <= 3 and before["rank_high"][0] == 7
    assert after.select("rank_low", "rank_high").row(0) == (7, 7) and after["value"][0] < 0.1


def test_an_aim_narrows_the_comparisons_and_the_pairs():
    aim = {"baseline": "bm25", "system": "trigrams"}
    assert set(estimate(differences=True, **aim).row(0)[:2]) == {"bm25", "trigrams"}
    assert estimate(differences=True, baseline="bm25").height == 5
    assert estimate(differences=True, top=2).height == 9
    theirs = RUNS.filter(pl.col("system").is_in(list(aim.values())), pl.col("rank") <= 3)
    aimed, whole = (select("DCG@3", **options).join(theirs, on=PAIR, how="semi").height for options in (aim, {}))
    assert aimed == 20 > whole


def test_twins_are_a_decided_tie():
    runs = pl.concat([RUNS, RUNS.filter(system="bm25").with_columns(system=pl.lit("twin"))])
    twins = estimate(runs=runs, differences=True, baseline="bm25", system="twin")
    assert twins.select("difference", "probability", "decided").row(0) == (approx(0, abs=1e-12), 0.5, True)
    assert estimate(runs=runs).filter(pl.col("system").is_in(["bm25", "twin"]))["rank"].n_unique() == 1
    with pytest.warns(wb.DataWarning, match="decided .twin against bm25., so you can stop"):
        select(runs=runs, baseline="bm25", system="twin")


def test_further_llms_and_probabilities_help():
    def error(labels, **options):
        found = estimate("DCG@10", labels, human=HUMAN.sample(120, seed=0), **options)
        return found.join(board(HUMAN, "DCG@10"), on="system").select(
            (pl.col("value") - pl.col("value_right")).abs().mean()
        )[0, 0]

    useless = LLM.with_columns(pl.col("grade").shuffle(0))
    oracle = HUMAN.with_columns(judge=pl.lit("oracle"))
    sure = HUMAN.select(*PAIR, *((pl.col("grade") == grade).cast(pl.Float64).alias(f"p_{grade}") for grade in range(4)))
    assert error(pl.concat([useless, oracle]), predictors=["oracle"]) < error(useless) / 1.5
    assert error(useless.join(sure, on=PAIR)) < error(useless) / 1.5


@pytest.mark.parametrize(
    "llm",
    [
        regraded(LLM, pl.lit(0.0)),
        regraded(LLM, (pl.col("grade") > 1).cast(pl.Float64), "0-1"),
        regraded(LLM, pl.col("grade") * 30 + pl.Series(np.random.default_rng(0).random(LLM.height))),
        LLM.filter(query_id=FEW["query_id"][0]),
    ],
    ids=["constant", "binary", "continuous", "one topic"],
)
@pytest.mark.parametrize("runs", [RUNS, RUNS.filter(system="bm25")], ids=["six runs", "one run"])
def test_odd_inputs_give_numbers(llm, runs):
    passages = SAMPLE.passages[:9].with_columns(passage=pl.Series([None, "", "…", "同じ文", "同じ文", *"abab"]))
    assert select(labels=llm, runs=runs, budget=5, passages=passages).n_unique() == 5
    found = estimate(labels=llm, runs=runs, passages=passages)
    assert found.height == runs["system"].n_unique() and found["value"].is_between(0, 1).all()
    assert estimate(labels=llm, runs=runs, differences=True).height == found.height * (found.height - 1) // 2


def test_a_pair_with_no_text_is_chosen_last():
    best = select(passages=SAMPLE.passages)["doc_id"].implode()
    chosen = select(passages=SAMPLE.passages.filter(~pl.col("doc_id").is_in(best)))
    assert chosen.height == 20 and not chosen["doc_id"].is_in(best).any()
    one = SAMPLE.passages.filter(doc_id=LLM["doc_id"][0])
    chosen = select(passages=one)
    assert chosen.n_unique() == 20 and chosen["doc_id"][0] == one["doc_id"][0]


def test_what_is_left_out_is_said():
    deep = pl.DataFrame({"doc_id": [f"deep{n}" for n in range(120)], "score": -np.arange(120.0)})
    deep = deep.with_columns(system=pl.lit("deep"), query_id=pl.lit(RUNS["query_id"][0]))
    human = pl.concat([HUMAN, HUMAN[:2].with_columns(query_id=pl.lit("elsewhere"))])
    with collect_notes() as notes:
        chosen = select("AP", runs=pl.concat([RUNS, deep], how="diagonal"), human=human, budget=500)
        assert chosen.height == 100 and select(human=HUMAN).is_empty()
    for said in ("Ignored 2 human labels", "never labelled 20 retrieved pairs", "so you can stop"):
        assert said in " ".join(notes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: select("Bpref"), "Bpref cannot be judged adaptively"),
        (lambda: select(budget=0), "1 or more, not 0"),
        (lambda: select(top=0), "top must be"),
        (lambda: select(top=2, baseline="bm25"), "not at both"),
        (lambda: select(system="bm25"), "Name another system"),
        (lambda: select(baseline="bm52"), "no system 'bm52'. The choices are: bm25"),
        (lambda: select(labels=SAMPLE.labels), "Name one with judge="),
        (lambda: select(human=SAMPLE.labels), "Name one with person="),
        (lambda: select(passages=SAMPLE.queries), "passages lack doc_id and passage"),
        (lambda: select(human=FEW.with_columns(query_id="x" + pl.col("query_id"))), "none of the LLM's topics"),
        (lambda: select(labels=pl.concat([LLM, HUMAN]), human=FEW, predictors=["sim-person-1"]), "own labels"),
        (lambda: estimate(new_topics=True), "only of these topics"),
        (lambda: wb.select(RUNS, LLM, budget=9, human=FEW), "Only adaptive judging takes human"),
        (lambda: wb.estimate(RUNS, LLM, human=FEW, top=3), "Only adaptive judging takes top"),
        (lambda: wb.replay(RUNS, LLM, human=HUMAN, budgets=[999]), "from 1 to the person's 339"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(wb.InputError, match=message):
        call()


def test_the_commands_give_what_the_functions_do(project, cli):
    llm, passages = "data/sample/llm/sim-llm-generous.txt", "data/sample/passages.tsv"
    common = [llm, "data/sample/runs", "-m", "nDCG@10", "--adaptive", "--seed", 3, "--passages", passages]
    options = {"labels": wb.read_labels(llm), "runs": SAMPLE.runs, "seed": 3, "passages": SAMPLE.passages}
    assert cli("select", *common, "--budget", 30, "--output", "next.tsv").code == 0
    chosen = wb.rejudge("sample", "next.tsv", annotator="me").items.select(*PAIR, "picked")
    assert chosen.equals(select(budget=30, **options))
    wb.write_qrels(FEW, "me.txt")
    common += ["--human", "me.txt"]
    assert cli("select", *common, "--budget", 5, "--output", "me.txt").code == 2
    for flags, columns in [
        ([], "system measure value rank rank_low rank_high"),
        (["--differences"], "system_a system_b measure difference probability decided"),
    ]:
        table = pl.read_csv(io.StringIO(cli("estimate", *common, *flags, "--format", "tsv").out), separator="\t")
        assert table.columns == columns.split()
        assert table.equals(estimate(human=wb.read_labels("me.txt"), differences=bool(flags), **options))


@pytest.mark.parametrize("lines", [[], ["query_id\tdoc_id\tgrade"]])
def test_the_first_round_may_have_a_blank_file(project, cli, write, lines):
    common = ["data/sample/llm/author-model.txt", "data/sample/runs", "--adaptive", "--human", write("me.tsv", *lines)]
    assert "Wrote 3 pairs" in cli("select", *common, "--budget", 3, "--output", "next.tsv").err
    outcome = cli("estimate", *common)
    assert "no human labels yet" in outcome.err and "sim-reranker" in outcome.out


def test_a_replay_ends_at_the_truth():
    table = wb.replay(RUNS, LLM, human=HUMAN, budgets=[50, 339])
    alone = wb.compare_leaderboards(wb.evaluate(RUNS, pl.concat([LLM, HUMAN]), "nDCG@10"))["tau"][0]
    assert table.filter(method="LLM alone")["tau"].to_list() == approx([alone] * 2)
    assert table.row(-1) == ("adaptive", 339, approx(1), approx(0, abs=1e-11), 1, 0)
    assert [curve.name for curve in wb.plot.replay(table).data] == ["LLM alone", "fixed plan", "adaptive"]


def test_on_trec_dl_2019_a_shuffled_judge_decides_less_and_no_worse(datasets):
    dl = wb.load(datasets / "trec-dl-2019")
    llm, options = dl.labels.filter(judge="gpt-4o.umbrela"), {"human": dl.labels.filter(judge="nist")}
    real, shuffled = (
        wb.replay(dl.runs, labels, budgets=[93, 278, 555, 926], passages=dl.passages, **options).filter(
            method="adaptive"
        )
        for labels in (llm, llm.with_columns(pl.col("grade").shuffle(0)))
    )
    assert real["tau"][0] >= 0.9159 and real["tau"][-1] > 0.955 and real["error"][-1] < 0.012
    assert (shuffled["decided"] < real["decided"]).all() and real["decided"][-1] > 0.9
    assert max(real["wrong"].max(), shuffled["wrong"].max()) < 0.02
