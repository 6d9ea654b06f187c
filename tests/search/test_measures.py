"""RRE's measures, and the roll-up by level."""

import json
import random

import polars as pl
import pytest
from pytest import approx

import workbench as wb
from tests.search.made_up import query
from workbench.search import Found, Hit
from workbench.search.scores import RreMeasure


@pytest.mark.parametrize("definitions, values", [("trec", [0.6885, 1, 0.2]), ("rre", [0.58, 0.33, 0.67])])
def test_the_two_definitions_of_one_ranking(definitions, values, write):
    class Fixed:
        def search(self, asked, depth):
            return Found([Hit(doc) for doc in "axb"])

    path = write("r.json", json.dumps({"queries": [query("q", {"a": {"gain": 1}, "b": {"rating": 3}})]}))
    results = wb.search.run(path, engine={"v": Fixed()}, measures=["nDCG@10", "RR", "P@10"], definitions=definitions)
    assert results.scores["value"].to_list() == approx(values, abs=5e-5)


@pytest.mark.parametrize(
    "name, value",
    [
        ("P", 2 / 8),
        ("P@2", 1 / 2),
        ("R", 2 / 4),
        ("R@1", 1 / 4),
        ("AP", (1 + 2 / 3) / 4),
        ("F1", 1 / 3),
        ("F2", 5 / 12),
        ("F0.5", 5 / 18),
        ("F@2", 1 / 3),
        ("ERR@3", 0 + 3 / 8 / 2 + 5 / 8 * 7 / 8 / 3),
    ],
)
def test_by_the_formulas_where_grade_0_is_relevant_too(name, value):
    assert RreMeasure.parse(name)(list("axb"), 8, {"a": 0, "b": 3, "c": 1, "d": 1}) == approx(value)


def test_a_measure_that_rre_lacks():
    with pytest.raises(wb.InputError, match="RRE has no measure 'Bpref'"):
        RreMeasure.parse("Bpref")


@pytest.mark.parametrize("seed", range(3))
def test_a_level_is_the_mean_of_its_queries_and_change_is_paired(seed):
    rng, tree = random.Random(seed), ["corpus", "topic", "query_group", "query"]
    places = [("c", rng.choice("st"), rng.choice("ghi"), f"q{number}") for number in range(15)]
    values = {(p, version): rng.choice([None, *[rng.random()] * 4]) for version in ("v9", "v10") for p in places}
    rows = [(*p, p[-1], version, "AP", value, value is None) for (p, version), value in values.items()]
    scores = pl.DataFrame(rows, [*tree, "query_id", "system", "measure", "value", "failed"], orient="row")

    def mean(numbers):
        return approx(sum(numbers) / len(numbers)) if numbers else None

    table = wb.search.levels(scores)
    assert table.height == 2 * len({p[:depth] for p in places for depth in range(1, 5)})
    for row in table.iter_rows(named=True):
        beneath = [p for p in places if all(row[level] in (None, name) for level, name in zip(tree, p, strict=True))]
        own = [values[p, row["system"]] for p in beneath]
        pairs = [(values[p, "v9"], values[p, "v10"]) for p in beneath if row["system"] == "v10"]
        assert (row["value"], row["failed"]) == (mean([v for v in own if v is not None]), own.count(None))
        assert row["change"] == mean([b - a for a, b in pairs if None not in (a, b)])
