"""Published collections against their reference values."""

from functools import cache

import polars as pl
import pytest
from pytest import approx

import workbench as wb
from workbench.analysis.measures.names import Measure

load = cache(wb.load)


def reference(path):
    return pl.read_csv(path, separator="\t")


@pytest.mark.parametrize("with_topic_list", [True, False])
def test_quati_kappas(datasets, with_topic_list):
    folder = datasets / "quati"
    files = (folder / "human_annotations", folder / "qrels/quati_10M_qrels.txt")
    labels = wb.load(folder).labels if with_topic_list else wb.read_labels(*files)
    pairs = wb.agreement(labels.filter(pl.col("judge") != "quati_1M_qrels"))
    assert pairs["n"].to_list() == [240] * 6
    assert pairs["kappa"].to_list() == approx([0.4369, 0.4294, 0.3070, 0.4105, 0.2501, 0.3052], abs=5e-5)


def test_quati_pools_and_runs(datasets):
    quati = load(datasets / "quati")
    depths = wb.pool_depth(quati.labels).group_by("judge").agg(pl.col("judged").mean())
    assert [depths.filter(judge=f"quati_{size}_qrels")["judged"][0] for size in ("10M", "1M")] == approx([97.78, 38.66])
    assert (len(quati.systems), quati.queries.height, quati.passages.height, len(quati.people)) == (6, 200, 239, 3)
    assert 'O que são os celulares "mid-range"?' in quati.queries["query"]


def test_exports(datasets):
    folder = datasets / "exports"

    def sizes(name):
        return dict(wb.read_labels(folder / name).group_by("judge").len().rows())

    assert sizes("doccano") == {"annotator-a": 100, "annotator-b": 100}
    assert sizes("quepid/Broad_Query_Set_rated.csv") == {"Broad_Query_Set_rated": 3668}
    raters = ["agent_1_rating", "agent_2_rating", "agent_3_rating", "final_rating"]
    assert sizes("quepid/Broad_Query_Set_individual_ratings.csv") == dict.fromkeys(raters, 3188)
    assert sizes("beir-scifact/qrels/test.tsv") == {"test": 339}
    assert wb.grade_mix(wb.read_labels(folder / "doccano/annotator-a.jsonl"))["count"].to_list() == [57, 23, 15, 5]


def test_label_studio_asks_for_the_field(datasets):
    file, field = datasets / "exports/label-studio/labeled_results.json", "turn1_response_address_intent"
    with pytest.raises(wb.InputError, match=f"--column grade=answer.{field},"):
        wb.read_labels(file)
    labels = wb.read_labels(file, columns={"grade": field})
    names = [wb.Scale.parse(scale).name(grade) for scale, grade in labels.select("scale", "grade").rows()]
    assert names == ["Partially Addressed", "Fully Addressed", "Partially Addressed"]


@pytest.mark.parametrize("scale", [None, "0-3"])
def test_llmjudge(datasets, scale):
    right = {judge: rest for judge, *rest in reference(datasets / "llmjudge/reference/agreement.tsv").rows()}
    with pytest.warns(wb.DataWarning) as notes:
        llmjudge = wb.load(datasets / "llmjudge", scale=scale)
    if scale:
        right |= {"RMITIR-llama70B": [4421, 0.265718, 0.488416], "h2oloo-zeroshot2": [4422, 0.259097, 0.390333]}
        said = " ".join(str(note.message) for note in notes)
        assert "llama70B.txt: set aside 2 grades outside the scale 0-3: line 2449 (5) and line 3825 (5)" in said
    pairs = wb.agreement(llmjudge.labels, against=llmjudge.reference, resamples=0)
    assert pairs.height == len(right) == 33
    for judge, *ours in pairs.select("judge_b", "n", "kappa", "alpha_ordinal").rows():
        assert ours == approx(right[judge], abs=1e-6), judge


def means(folder, **options):
    collection, right = load(folder), reference(folder / "reference/means.tsv")
    labels = collection.labels.filter(pl.col("judge").is_in(["nist", "gpt-4o.umbrela"]))
    scores = wb.evaluate(collection.runs, labels, right["measure"].unique().to_list(), **options)
    ours = wb.leaderboard(scores, resamples=0).select("judge", "system", "measure", "value")
    return scores, *({row[:3]: row[3] for row in frame.rows()} for frame in (ours, right))


@pytest.mark.parametrize(("year", "values", "tau"), [(2019, 444, 0.9159), (2021, 756, 0.9395)])
def test_trec_dl(datasets, year, values, tau):
    scores, ours, right = means(datasets / f"trec-dl-{year}")
    assert len(right) == values and ours == approx(right, abs=1e-6)
    assert wb.compare_leaderboards(scores.filter(measure="nDCG@10"))["tau"][0] == approx(tau, abs=5e-5)


def test_trec_dl_2021_with_64_bit_scores(datasets):
    _, ours, right = means(datasets / "trec-dl-2021", precision="float64")
    changed = reference(datasets / "trec-dl-2021/reference/means-float64-differences.tsv")
    assert ours == approx(right | {row[:3]: row[3] for row in changed.rows()}, abs=1e-6)


def test_trec_dl_folders_load_as_they_are(datasets):
    old, new = load(datasets / "trec-dl-2019"), load(datasets / "trec-dl-2021")
    assert (old.reference, len(old.judges), len(old.systems), old.passages.height) == ("nist", 20, 37, 9139)
    assert (new.queries.height, new.passages.height) == (53, 10824)
    assert new.passages["passage"].str.contains("\t").sum() == 2
    assert {"agreement/froebe-qrels", "main/froebe-qrels"} <= set(old.judges)
    left_out = dict(old.files.filter(kind="left out").select("file", "detail").rows())
    assert left_out.keys() == {"llm/llama3.2.umbrela.txt", "reference/means.tsv"}
    assert "8,245 items" in left_out["llm/llama3.2.umbrela.txt"]


@pytest.mark.parametrize(
    ("output", "qrels", "run", "depth", "level"),
    [
        ("aq", "test", "test", 1000, 1),
        ("aqc", "test", "trunc", 1000, 1),
        ("aqcM", "test", "trunc", 100, 1),
        ("aql", "rel_level", "test", 1000, 2),
    ],
)
def test_trec_evals_own_files(datasets, output, qrels, run, depth, level):
    folder, right = datasets / "trec-eval/test", {}
    shared = ("map", "gm_map", "Rprec", "bpref", "recip_rank", "ndcg", "set_P", "set_recall", "set_F", "rbp")
    for name, topic, value in map(str.split, (folder / f"out.test.{output}").read_text().splitlines()):
        if name in shared or name.startswith(("P_", "recall_", "ndcg_cut_", "map_cut_", "success_")):
            right[str(Measure.parse("RBP(p=0.9,graded=true)" if name == "rbp" else name)), topic] = float(value)
    labels = wb.read_labels(folder / f"qrels.{qrels}").with_columns(relevant_from=level)
    runs = wb.read_runs(folder / f"results.{run}").filter(pl.col("rank") <= depth)
    scores = wb.evaluate(runs, labels, [measure for measure, _ in right], precision="float64")
    both = pl.concat([scores, wb.leaderboard(scores).with_columns(query_id=pl.lit("all"))], how="diagonal")
    ours = {(measure, topic): value for measure, topic, value in both.select("measure", "query_id", "value").rows()}
    assert len(right) == 193
    assert {key: ours[key] for key in right} == approx(right, abs=5.1e-5)
