"""The parts of the model, each against another way to compute it."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

import workbench as wb
from workbench.analysis.correction import posterior
from workbench.analysis.correction.inputs import Judges
from workbench.analysis.correction.model import Model
from workbench.analysis.correction.standings import Standings
from workbench.analysis.measures.names import Measure

SAMPLE = wb.load("sample")


@pytest.fixture(scope="module")
def model():
    topics = SAMPLE.labels["query_id"].unique().sort()[:2].implode()
    llm = SAMPLE.labels.filter(pl.col("query_id").is_in(topics), judge="sim-llm-generous")
    return Model(SAMPLE.runs, Judges.of(llm, None), Measure.parse("nDCG@10"), SAMPLE.passages)


def drawn(model, labels, draws=200_000, **options):
    levels = np.full(model.pool.pairs.height, -1)
    levels[list(labels)] = list(labels.values())
    return np.vstack(model.draw(levels, 0, draws, **options))


def test_the_posterior_is_that_of_rejection_sampling(model, monkeypatch):
    monkeypatch.setattr(posterior, "_SWEEPS_BEFORE_LEARNING", 99)
    prior = drawn(model, {})
    # Each is a grade above the likeliest, so that the labels have something to teach.
    pairs = np.flatnonzero(np.abs(prior.mean(axis=1) - 1) < 0.5)[[0, 1, -1]]
    labels = dict(zip(pairs, (2, 3, 2), strict=True))
    exact = prior[:, (list(labels.values()) == prior[pairs].T).all(axis=1)]
    ours = drawn(model, labels)
    assert exact.shape[1] > 500 and np.median(exact.mean(axis=1) - prior.mean(axis=1)) > 0.3
    assert ours.mean(axis=1) == approx(exact.mean(axis=1), abs=0.13)
    assert ours.std(axis=1) == approx(exact.std(axis=1), abs=0.1)


def test_pairs_outside_the_joint_draw_keep_their_distribution(model):
    whole = drawn(model, {0: 3, 1: 0}, 20_000)
    cut = drawn(model, {0: 3, 1: 0}, 20_000, joint=3)
    assert cut.mean(axis=1) == approx(whole.mean(axis=1), abs=0.04)
    assert cut.std(axis=1) == approx(whole.std(axis=1), abs=0.04)


def test_cosines_are_those_of_tf_idf(model):
    pairs = model.pool.pairs[model.pool.topics[1]].join(SAMPLE.passages, on="doc_id", maintain_order="left")
    counts = CountVectorizer(token_pattern=r"\w+").fit_transform(pairs["passage"]).toarray()
    idf = np.log((1 + len(counts)) / (counts > 0).sum(axis=0))
    vectors, every = normalize((1 + np.log(counts.clip(1))) * (counts > 0) * idf), np.arange(len(counts))
    apart = every[:, None] != every
    assert model.texts.cosines(1, every, every)[apart] == approx((vectors @ vectors.T)[apart], abs=1e-6)


@pytest.mark.parametrize(("per_topic", "lead", "first"), [(1, 1.5, "b"), (1, 6, "a"), (50, 1.5, "a")])
def test_it_takes_more_to_overturn_the_llm_with_few_labels(per_topic, lead, first):
    difference = np.random.default_rng(0).normal(lead, 1, 500)
    scores = np.array([difference, 0 * difference, *(0 * difference - 20 - i for i in range(8))])
    by_llm = np.array([-1, 0, *(-20 - i for i in range(8))])
    standings = Standings(list("abcdefghij"), "DCG", scores, np.sign(by_llm[:, None] - by_llm), per_topic, 0.95)
    assert standings.board()["system"][0] == first and standings.board()["rank"].to_list() == list(range(1, 11))
    assert standings.value[1] == approx(0, abs=1e-12) and standings.decided[0, 1] == (lead == 6)
