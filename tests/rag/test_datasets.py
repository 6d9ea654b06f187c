"""MTRAG and SummHay, from `fetch` to their reference values."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import workbench as wb


@pytest.fixture(scope="module")
def fetched(datasets, tmp_path_factory):
    root = tmp_path_factory.mktemp("rag")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_MIRROR", str(datasets))
        for name in ("mtrag", "summhay", "summhay"):
            wb.fetch(name, root)
    return {name: wb.load(root / "data" / name) for name in ("mtrag", "summhay")}


def matches(ours, path):
    right = pl.read_csv(path, separator="\t")
    assert_frame_equal(ours.select(right.columns), right, check_row_order=False, check_dtypes=False, abs_tol=1e-6)


def test_mtrags_raters(fetched, datasets):
    data = fetched["mtrag"]
    people = data.labels.filter(pl.col("judge").is_in(data.people))
    assert (len(data.people), data.llms, data.items.height) == (7, ["ragas"], 477)
    alphas = wb.reliability(people, resamples=0).pivot("statistic", index="criterion", values="value")
    sizes = people.group_by("criterion").agg(labels=pl.len(), items=pl.struct("query_id", "turn", "system").n_unique())
    matches(alphas.join(sizes, on="criterion"), datasets / "mtrag/reference/reliability.tsv")
    median = people.group_by("criterion", "query_id", "turn", "system").agg(pl.median("grade"), judge=pl.lit("median"))
    board = wb.leaderboard(wb.scores(median))
    matches(board.rename({"measure": "criterion"}), datasets / "mtrag/reference/scores.tsv")
    assert board["topics"].max() == 20
    ragas = pl.concat([median.with_columns(doc_id="system"), data.labels.filter(judge="ragas")], how="diagonal")
    row = wb.agreement(ragas).row(0, named=True)
    assert (row["criterion"], round(row["spearman"], 3), row["kappa"]) == ("faithfulness", 0.571, None)


def test_summhays_judges(fetched, datasets):
    data = fetched["summhay"]
    assert (data.reference, data.people, len(data.llms)) == ("human", ["human"], 6)
    pairs = wb.agreement(data.labels, against="human").rename({"judge_b": "judge"})
    matches(pairs, datasets / "summhay/reference/agreement.tsv")
    board = wb.leaderboard(wb.scores(data.labels), resamples=0)
    matches(board, datasets / "summhay/reference/coverage.tsv")
    assert board["rank"].count() == 0


def test_a_nugget_is_judged_with_its_summary(fetched):
    data = fetched["summhay"]
    nuggets = data.items.drop_nulls("part").head(3)
    labels = wb.judge(
        nuggets, data, model="simulated", base_url=wb.simulated_llm(), cache=data.path.parent / "c.sqlite"
    )
    assert labels["grade"].count() == 3 and all(
        '"answer"' in read and '"nugget"' in read for read in labels["text_hash"]
    )
