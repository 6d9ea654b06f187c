import random
from pathlib import Path

import ir_measures
import polars as pl
import pytest

import workbench as wb
from tests.annotation.made_up import Hand
from workbench.analysis.agreement.consensus import overlay


@pytest.fixture
def log(trees):
    """`rater` changes d1, and grades a pair that nobody else has."""
    items = pl.DataFrame({"query_id": "t0", "doc_id": ["d1", "d4"]})
    hand = Hand(wb.rejudge("trees", items, annotator="rater"))
    hand.grade(0, 3), hand.grade(1, 2), hand.write("note", 1, note='=1+1\t"so"\nsecond line')
    return hand.widget.path


@pytest.mark.parametrize("seed", range(5))
def test_overlay_is_a_dictionary_update(seed):
    chance = random.Random(seed)
    rows = [(j, "t1", str(d), chance.randrange(4)) for j in "abcx" for d in chance.sample(range(20), 10)]
    chance.shuffle(rows)
    expected = {d: (grade, j) for layer in "cba" for j, _, d, grade in rows if j == layer}
    laid = overlay(pl.DataFrame(rows, ["judge", "query_id", "doc_id", "grade"], orient="row"), ["a", "b"], over="c")
    assert sorted(laid.rows()) == sorted(("a+b+c", "t1", d, *rest) for d, rest in expected.items())


def test_overlay_keeps_origins_twice_over_and_one_threshold(log):
    labels = wb.load("trees").labels.with_columns(relevant_from=pl.when(judge="model").then(2.0))
    once = overlay(labels, "rater", over="model", name="mixed")
    assert once["relevant_from"].to_list() == [2] * 13
    twice = overlay(pl.concat([labels, once], how="diagonal"), "mixed", over="strict")
    assert dict(twice["origin"].value_counts().rows()) == {"rater": 2, "model": 11}


def test_overlay_refuses_different_scales(trees):
    Hand(wb.rejudge("trees", annotator="rater", scale="1-10")).grade(0, 10)
    with pytest.raises(wb.InputError, match="different scales"):
        overlay(wb.load("trees").labels, "rater", over="model")


def test_qrels_alone(cli, log):
    assert cli("export", log).out == cli("export", "trees", "--judge", "rater").out == "t0 0 d1 3\nt0 0 d4 2\n"


def test_qrels_over_another_judge_number_their_origins_and_still_read_as_qrels(cli, log, trees, tmp_path):
    outcome = cli("export", log, "--over", trees / "strict.qrels", "--output", "mixed.qrels")
    assert "0 is strict, 1 is rater" in outcome.err
    lines = (tmp_path / "mixed.qrels").read_text().splitlines()
    assert (lines[:3], lines[-1], len(lines)) == (["t0 0 d0 0", "t0 1 d1 3", "t0 0 d2 2"], "t0 1 d4 2", 13)
    theirs = [(q.query_id, q.doc_id, q.relevance) for q in ir_measures.read_trec_qrels("mixed.qrels")]
    assert wb.read_labels("mixed.qrels").select("query_id", "doc_id", "grade").rows() == theirs


def test_a_tsv_reads_back_with_its_origins_and_holds_no_formula(cli, log):
    assert cli("export", "trees", "--judge", "rater", "--over", "model", "--output", "mixed.tsv").code == 0
    back, columns = wb.read_labels("mixed.tsv"), ["judge", "query_id", "doc_id", "grade", "origin"]
    assert back.select(columns).equals(overlay(wb.load("trees").labels, "rater", over="model").select(columns))
    assert back["note"].drop_nulls().to_list() == ['=1+1\t"so"\nsecond line']
    assert "\t\"'=1+1" in Path("mixed.tsv").read_text()


def test_a_csv_is_written_where_the_name_ends_so_and_no_other_table_gets_qrels(cli, log):
    assert cli("export", log, "--output", "me.csv").code == 0
    assert pl.read_csv("me.csv").select("judge", "doc_id", "grade").rows() == [("rater", "d1", 3), ("rater", "d4", 2)]
    assert cli("export", log, "--output", "me.xlsx").code == 2


@pytest.mark.parametrize("grades", [(0, 1), (0, 2), (1, 10)])
def test_a_file_on_another_scale_is_not_laid_under(cli, log, write, grades):
    under = write("under.qrels", *(f"t0 0 d{n} {grade}" for n, grade in enumerate(grades)))
    outcome = cli("export", log, "--over", under)
    assert (outcome.code, outcome.out) == (2, "")
    assert "different scales" in outcome.err and f" to {grades[1]}" in outcome.err
    assert cli("export", log, "--over", under, "--scale", "0-3").code == 0


def test_a_file_in_a_collection_is_on_that_collections_scale(cli, trees):
    Hand(widget := wb.rejudge("trees", annotator="rater", scale="0-10")).grade(0, 2)
    assert "strict has 0-3" in cli("export", widget.path, "--over", trees / "strict.qrels").err


def test_an_export_never_replaces_a_log_or_an_input(cli, log, trees):
    for source, target in [(trees / "strict.qrels", log), ("trees", trees / "strict.qrels")]:
        before = target.read_bytes()
        outcome = cli("export", source, "--judge", "strict", "--output", target)
        assert (outcome.code, target.read_bytes()) == (2, before)
        assert "Write to another file" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Pick one with --judge"),
        (["--over", "model"], "whose labels go on top"),
        (["--judge", "rater", "--over", "modle"], "no judge 'modle'"),
        (["--judge", "rater", "--over", "rater"], "a different one"),
    ],
)
def test_an_unclear_export_says_what_it_needs(cli, log, arguments, message):
    outcome = cli("export", "trees", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_file_beneath_is_never_mixed_with_a_judge_of_the_same_name(cli, write):
    mine, namesake = write("a/mine.txt", "t1 0 elm 3"), write("a/qrels.txt", "t1 0 fir 1")
    under = write("b/qrels.txt", "t1 0 elm 0", "t1 0 oak 2")
    assert cli("export", mine, namesake, "--over", under).out.splitlines() == ["t1 1 elm 3", "t1 0 oak 2"]
    refused = cli("export", namesake, "--over", under)
    assert refused.code == 2 and "both called qrels" in refused.err
