import itertools
import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import workbench as wb
from workbench.analysis.leaderboards.bradley_terry import POINTS, PRIOR


def board(labels, **options):
    return wb.chat.leaderboard(wb.chat.scores(labels), **options)


def made_votes(seed, questions=40):
    rng = np.random.default_rng(seed)
    strength = dict(zip("abcde", rng.normal(size=5), strict=True))
    rows = [
        ("j", str(q), 1, a, b, 2.0 if rng.random() < 0.2 else float(rng.logistic() > strength[a] - strength[b]))
        for q in range(questions)
        for a, b in itertools.combinations(strength, 2)
        if rng.random() < 0.7
    ]
    return pl.DataFrame(rows, ["judge", "query_id", "turn", "system_a", "system_b", "grade"], orient="row")


@pytest.mark.parametrize("seed", range(4))
def test_bradley_terry_equals_logistic_regression(seed):
    from sklearn.linear_model import LogisticRegression

    votes = made_votes(seed)
    x = np.array([[(s == a) - (s == b) for s in "abcde"] for a, b in votes.select("system_a", "system_b").rows()])
    won = votes["grade"].replace({0: 1.0, 1: 0.0, 2: 0.5}).to_numpy()
    peer = LogisticRegression(C=1 / PRIOR, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    peer.fit(np.vstack([x, x]), [1] * len(x) + [0] * len(x), np.concatenate([won, 1 - won]))
    ours = board(votes, resamples=200).sort("system")
    assert ours["rating"].to_list() == pytest.approx(1000 + POINTS * peer.coef_[0], abs=1e-3)
    assert (
        ours.select((pl.col("rating_low") < pl.col("rating")) & (pl.col("rating") < pl.col("rating_high")))
        .to_series()
        .all()
    )


def test_intervals_resample_whole_dialogues():
    """A second turn that repeats the first adds no evidence."""
    votes = made_votes(0)
    ratings = votes.unique(["query_id", "system_a"], keep="first", maintain_order=True).rename({"system_a": "doc_id"})
    for labels, ends in (
        (votes, ["low", "high", "rating_low", "rating_high"]),
        (ratings.drop("system_b"), ["low", "high"]),
    ):
        twice = pl.concat([labels, labels.with_columns(turn=pl.col("turn") + 1)])
        assert board(twice).select(ends).to_numpy() == pytest.approx(board(labels).select(ends).to_numpy(), rel=1e-3)


def test_systems_that_never_met_have_no_ratings():
    votes = made_votes(0).filter(pl.concat_str("system_a", "system_b").is_in(["ab", "cd"]))
    with pytest.warns(wb.DataWarning, match="never met"):
        result = board(votes)
    assert result["rating"].null_count() == result["value"].count() == 4


def test_a_group_in_which_every_game_failed():
    votes = made_votes(0)
    failed = votes.with_columns(turn=pl.col("turn") + 1, grade=pl.lit(None, float))
    second = board(pl.concat([votes, failed]), by="turn").filter(turn=2)
    assert second["value"].null_count() == 5 and second["failed"].sum() == 2 * votes.height


def pair(judge, one, two, first, second, **more):
    record = {"question_id": 1, "model_1": one, "model_2": two, "judge": [judge, "pair-v2"], "turn": 1}
    return json.dumps(record | {"g1_winner": first, "g2_winner": second} | more)


def test_a_pair_is_one_item_in_either_order(write):
    lines = [pair("j", "a", "b", "model_1", "model_1"), pair("k", "b", "a", "model_2", "model_2")]
    lines += [pair("l", "b", "a", "model_1", "model_2"), pair("m", "b", "a", "tie", "model_1")]
    votes = wb.chat.read_judgments(write("pair.jsonl", *lines))
    assert votes.select("system_a", "grade").rows() == [("a", 0), ("a", 0), ("a", 2), ("a", 2)]
    bias = wb.chat.position_bias(votes).select("consistent", "always_first", "always_second", "one_tie", "first_rate")
    assert bias.rows() == [(1, 0, 0, 0, 0.5), (1, 0, 0, 0, 0.5), (0, 1, 0, 0, 1), (0, 0, 0, 1, 0)]


def test_a_repeated_judgment_counts_once(write):
    lines = [pair("j", "a", "b", "model_1", "model_1", tstamp=2), pair("j", "a", "b", "tie", "tie", tstamp=1)]
    with pytest.warns(wb.DataWarning, match="Repeats of an earlier judgment: 2"):
        votes = wb.chat.read_judgments(write("p.jsonl", *lines, pair("j", "b", "a", "error", "tie", tstamp=3)))
    assert votes["grade"].to_list() == [0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (pair("j", "a", "b", "A", "tie"), "line 1: g1_winner cannot be"),
        ('{"question_id": 1, "model": "a", "judge": ["j"], "score": "seven"}', 'line 1: score cannot be "seven"'),
        ('{"question_id": 1, "turns": ["x"]}', "line 1: this is not a judgment"),
        ('{"question_id": 99, "model": "a", "judge": ["j"], "score": 7}', "lacks 1 judged question (99)"),
    ],
)
def test_bad_judgments(line, cause, write, cli):
    questions = write("q.jsonl", '{"question_id": 1, "category": "a", "turns": ["x"]}')
    done = cli("chat", "leaderboard", write("j.jsonl", line), "--questions", questions)
    assert done.code == 2 and cause in done.err


def test_length_bias_equals_scipy_and_leaves_out_automatic_zeros():
    ratings = wb.chat.load("sample").ratings
    result = wb.chat.length_bias(ratings)
    assert result["n"].sum() == ratings.height - 3
    for judge, system, spearman in result.select("judge", "system", "spearman").rows():
        own = ratings.filter(pl.col("length") > 0, judge=judge, doc_id=system).drop_nulls("grade")
        assert spearman == pytest.approx(spearmanr(own["length"], own["grade"]).statistic)


def test_the_radar_draws_each_value_at_its_category():
    ratings = wb.chat.load("sample").ratings.with_columns(doc_id=pl.col("doc_id").replace("brief", "<b>x"))
    result = board(ratings, by="category")
    figure = wb.plot.radar(result, judge="author-model")
    trace = next(trace for trace in figure.data if trace.name == "&lt;b&gt;x")
    drawn = dict(zip(figure.layout.polar.angularaxis.ticktext, trace.r, strict=False))
    assert drawn == {"writing": 6.5, "math": 7, "extraction": 6.25, "reasoning": 7} and trace.r[0] == trace.r[-1]
    with pytest.raises(wb.InputError, match="one judge"):
        wb.plot.radar(result)


def test_bradley_terry_intervals_cover_the_truth():
    """60 simulated benchmarks of 40 dialogues, whose two turns always agree."""
    rng, strength, covered = np.random.default_rng(0), {"a": 0.6, "b": 0.1, "c": -0.7}, []
    for _ in range(60):
        rows = [
            ("j", str(q), turn, a, b, grade)
            for q in range(40)
            for a, b in itertools.combinations(strength, 2)
            for grade in [float(rng.logistic() > strength[a] - strength[b])]
            for turn in (1, 2)
        ]
        votes = pl.DataFrame(rows, ["judge", "query_id", "turn", "system_a", "system_b", "grade"], orient="row")
        ends = board(votes, resamples=300).select("system", "rating_low", "rating_high").rows()
        covered += [low <= 1000 + POINTS * strength[system] <= high for system, low, high in ends]
    assert 0.9 <= np.mean(covered) < 1
