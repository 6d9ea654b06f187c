"""Ratings files, the embedded engine, the command, and the way to judging and back."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import workbench as wb
from tests.search.made_up import CORPUS, make_suite, query, ratings
from workbench.search import Found, Hit
from workbench.search.rre import read_ratings

FIXTURES = Path(__file__).parent / "fixtures"
SAMPLE = Path(__file__).parents[2] / "data/sample/search/ratings.json"


@pytest.mark.parametrize("folder, queries, rated", [("solr", 5, 8), ("elasticsearch", 6, 9), ("generic-search", 5, 8)])
def test_rre_s_ratings_load(folder, queries, rated, datasets):
    path = datasets / "rre" / folder / "ratings/ratings_example.json"
    labels = wb.read_labels(path)
    assert (labels["query_id"].n_unique(), labels.height) == (queries, rated)
    assert set(labels["query_id"]) == {one.query_id for one in read_ratings(path).queries}


def test_quepid_s_export_runs(datasets):
    class First:
        def search(self, asked, depth):
            return Found([Hit(best[asked.text])])

    path = datasets / "exports/quepid/Notebook_Computers_rre.json"
    best = dict(wb.read_labels(path).sort("grade").select("query_id", "doc_id").rows())
    results = wb.search.run(path, engine={"mine": First()}, measures="P@1")
    assert results.scores.select("query_id", "value").rows() == [("laptop", 1), ("notebook", 1)]


def test_ids_stay_when_queries_are_added_or_moved(write):
    def ids(*queries):
        tree = {"topics": [{"description": "T", "query_groups": [{"name": "G", "queries": queries}]}]}
        return [one.query_id for one in read_ratings(write("r.json", json.dumps(tree))).queries]

    filtered = {"placeholders": {"$query": "oak", "$size": 4}}
    assert ids(filtered) == ["T/G/oak [size=4]"]
    assert ids(query("Oak"), query("oak"), filtered) == ["T/G/Oak", "T/G/oak", "T/G/oak [size=4]"]


def test_a_version_is_a_system_on_the_leaderboard(cli):
    results = wb.search.run(SAMPLE, measures="nDCG@10")
    again = wb.evaluate(results.runs, wb.read_labels(SAMPLE))
    key = ["system", "query_id"]
    assert again.sort(key)["value"].to_list() == pytest.approx(results.scores.sort(key)["value"].to_list())
    board = json.loads(cli("search", SAMPLE, "-m", "nDCG@10", "--leaderboard", "--format", "json").out)
    assert [row["system"] for row in board] == ["v3-stopwords", "v2-stemmed", "v1-plain"]
    assert all(row["low"] < row["value"] < row["high"] for row in board)


def test_the_gate_names_the_queries_that_fell(write, cli):
    backwards = ["search", make_suite(write), "-m", "AP", "--version", "v2", "--version", "v1", "--fail-on-drop"]
    done = cli(*backwards)
    fell = [line for line in done.err.splitlines() if line.startswith("fell")]
    assert (done.code, fell) == (1, ["fell: Wood/Trees/trees: AP 1.0000 in v2, 0.0000 in v1"])
    assert "0.7500 (-0.2500)" in done.out
    assert cli(*backwards, "--tolerance", 1).code == 0
    assert cli("search", backwards[1], "--version", "v1", "--fail-on-drop").code == 2


def test_the_columns_and_the_levels(write, cli):
    lines = cli("search", make_suite(write), "-m", "AP", "--level", "topic", "--format", "tsv").out.splitlines()
    assert lines[0].split("\t")[:7] == ["corpus", "topic", "query_group", "query", "system", "measure", "value"]
    assert [line.split("\t")[1] for line in lines[1:]] == ["", "", "Wood", "Wood"]


def test_the_engine_s_order_stands_whatever_its_scores(write):
    class Tied:
        def search(self, asked, depth):
            return Found([Hit("a", score=1), Hit("b", score=1), Hit("c", score=9)])

    path = write("r.json", json.dumps({"queries": [query("q", {"1": ["a"]}), query("unrated")]}))
    assert wb.search.run(path, engine={"v": Tied()}, measures="RR").scores["value"].to_list() == [1, None]


def test_half_an_emoji_stops_nothing(write):
    write("c.json", json.dumps([{"id": 1, "text": "oak \ud83c"}]))
    path = write("r.json", json.dumps({"corpora_file": "c.json", "queries": [query("oak \ud83c")]}))
    assert wb.search.run(path).unrated.rows() == [("oak ?", "1", "oak ?", "oak ?")]


def test_two_files_with_the_same_queries_stay_apart(write):
    first = make_suite(write)
    write("suite/ratings/again.json", json.dumps(ratings()))
    assert wb.search.run(first.parent).queries["query_id"].n_unique() == 8


@pytest.mark.parametrize(
    "template, found",
    [
        ({"q": "$query", "fq": "height:10"}, ["yew"]),
        ({"q": "$query old", "q.op": "AND"}, ["yew"]),
        ({"query": {"match": {"name": {"query": "tall $query", "operator": "and"}}}}, ["elm"]),
        ({"query": {"multi_match": {"query": "$query", "fields": ["name^2"]}}, "size": 1}, ["elm", "yew"]),
    ],
)
def test_templates_that_tantivy_honours(template, found, write):
    path = make_suite(write)
    write("suite/templates/v1/words.json", json.dumps(template))
    runs = wb.search.run(path).runs.filter(query_id="Wood/Trees/tree")
    assert runs.filter(system="v1")["doc_id"].to_list() == found
    assert runs.filter(system="v2")["doc_id"].to_list() == ["elm", "yew"]


def test_a_stored_version_file_and_its_boosts(write):
    documents = [{"id": "in-body", "title": "x", "body": "café"}, {"id": "in-title", "title": "Cafés", "body": "x"}]
    write("c.jsonl", *map(json.dumps, documents))
    shutil.copy(FIXTURES / "tantivy-v1.toml", write("configuration_sets/v1/tantivy.toml"))
    path = write("r.json", json.dumps({"corpora_file": "c.jsonl", "queries": [query("the café")]}))
    assert wb.search.run(path).runs["doc_id"].to_list() == ["in-title", "in-body"]


@pytest.mark.parametrize(
    "file, text, message",
    [
        ("templates/words.json", '{"q": "$query", "defType": "edismax"}', "words.json: .*defType.*--engine solr"),
        ("templates/words.json", '{"q": "name:$query~2"}', "words.json: .*--engine solr"),
        ("templates/words.json", '{"q": "$query", "fq": "height:[1 TO 5]"}', "--engine solr"),
        ("templates/words.json", '{"query": {"fuzzy": {"name": "$query"}}}', "fuzzy.*--engine opensearch"),
        ("templates/words.json", '{"q": "$query", "fq": "hight:1"}', "words.json: There is no field 'hight'"),
        ("templates/words.json", '{"q":\n"$query",}', "words.json, line 2: not valid JSON"),
        ("configuration_sets/v3/index-shape.json", "{}", "v3: has no tantivy.toml.*--engine opensearch"),
        ("configuration_sets/v1/tantivy.toml", "[fields.name]\nstemer = 'english'", "tantivy.toml: .*'stemer'"),
        ("configuration_sets/v1/tantivy.toml", "[fields.name]\nstemmer = 'elvish'", "tantivy.toml: .*elvish"),
        ("configuration_sets/v1/tantivy.toml", "[fields.title]", "no document has title"),
        ("configuration_sets/v1/tantivy.toml", "format = 2", "format 2"),
        ("corpora/trees.json", '{"id": 1}\n{"id": "1"}', "trees.json, line 2: an earlier document has the id 1"),
        ("corpora/trees.json", '[{"name": "elm"}]', "record 1: the document has no id"),
        ("corpora/trees.json", '{"index": {}}\n{"id": 1}\n{"delete": {}}', "line 3: expected an index or create"),
        ("ratings/trees.json", '{"queries": [{"query": "elm"}]}', "no placeholders and no template"),
        ("ratings/trees.json", json.dumps(CORPUS), "not a ratings file"),
        ("ratings/trees.json", json.dumps({"queries": [query("a", {"elm": {"gain": "high"}})]}), "'high' of elm"),
        ("ratings/trees.json", json.dumps({"queries": [query("a", {"1": ["elm"], "2": ["elm"]})]}), "two grades"),
        ("ratings/trees.json", json.dumps({"queries": [query("a", ["elm"])]}), "query 1: relevant_documents"),
        ("ratings/trees.json", json.dumps({"queries": [query("a", template="no.json")]}), "names no.json"),
    ],
)
def test_bad_input_is_refused_by_name(file, text, message, write):
    path = make_suite(write)
    write(f"suite/{file}", text)
    with pytest.raises(wb.InputError, match=message):
        wb.search.run(path)


def test_unrated_hits_go_to_a_judge_and_come_back_as_ratings(project, cli):
    path = project / "data/sample/search/ratings.json"
    assert cli("search", path, "--output", "data/found").code == 0
    found, results = wb.load("found"), wb.search.run(path)
    assert found.systems == results.versions and "left out" not in found.files["kind"]
    assert wb.unjudged(found.runs, found.labels).height == results.unrated.height > 0
    assert f"{results.unrated.height} items" in repr(wb.rejudge(found, annotator="me", unjudged=10))
    wb.judge(found.runs, found, model="m", base_url=wb.simulated_llm(), progress=False, save=True)
    fuller = path.with_name("fuller.json")
    assert cli("search", path, "--add-labels", "data/found/llm/m.jsonl", "--write-ratings", fuller).code == 0
    after = wb.search.run(fuller)
    assert after.unrated.is_empty()
    assert results.labels.join(after.labels, on=results.labels.columns, how="anti").is_empty()
    after.save("data/found")
    assert "m" in wb.load("found").judges


def test_a_new_label_holds_for_its_query_alone_and_changes_no_rating(write):
    path = make_suite(write)
    timber = read_ratings(path).queries[2].query_id
    rows = [("Wood/Trees/tree", "fir", 1), ("Wood/Trees/tree", "elm", 0), (timber, "fir", 3), (timber, "yew", 0.5)]
    labels = pl.DataFrame(rows, {"query_id": str, "doc_id": str, "grade": float}, orient="row")
    with pytest.warns(wb.DataWarning, match="Kept 1 rating"):
        wb.search.write_ratings(path, labels.with_columns(judge=pl.lit("j")), path)
    expected = ratings()
    trees, timber = expected["topics"][0]["query_groups"]
    trees["queries"][0]["relevant_documents"] = trees["relevant_documents"] | {"fir": {"gain": 1}}
    timber["queries"][0]["relevant_documents"] = {"3": ["007", "fir"], "0.5": ["yew"]}
    assert json.loads(path.read_text()) == expected


def test_a_saved_failure_cannot_be_scored_as_no_hits(write, tmp_path):
    class Flaky:
        def search(self, asked, depth):
            return Found([Hit("a", "text")]) if asked.text == "good" else 1 / 0

    path = write("r.json", json.dumps({"queries": [query(text, {"1": ["a"]}) for text in ("good", "bad")]}))
    results = wb.search.run(path, engine={"v": Flaky()})
    saved = wb.load(results.save(tmp_path / "out"))
    assert wb.evaluate(saved.runs, saved.labels).select("query_id", "value").rows() == [("good", 1)]
    with pytest.raises(wb.InputError, match="holds other files"):
        results.save(tmp_path)
    earlier = shutil.copytree(FIXTURES / "saved-v1", tmp_path / "earlier")
    assert wb.load(earlier).runs.equals(saved.runs) and results.save(earlier) == earlier


def test_a_corpus_from_a_spreadsheet_scores_as_the_json_one(write):
    path = make_suite(write)
    clean = wb.search.run(path).scores
    rows = [
        f'{d["id"]};"{d["name"].replace(chr(34), "")}";"{d.get("code", "").replace(chr(34), chr(34) * 2)}"'
        for d in CORPUS
    ]
    write("suite/corpora/trees.json", "Trees in stock", "", "ID;Name; Code", *rows, encoding="utf-16", end="\r\n")
    assert wb.search.run(path).scores.equals(clean)


def test_the_command_adds_one_judge_s_labels_of_several(write, cli, tmp_path):
    labels = write("labels.csv", "judge,qid,doc,grade", "ann,Wood/Trees/tree,fir,1", "bo,Wood/Trees/tree,fir,2")
    adding = ["search", make_suite(write), "--add-labels", labels, "--write-ratings", tmp_path / "new.json"]
    assert "--judge" in cli(*adding).err
    assert cli(*adding, "--judge", "bo").code == 0
    assert wb.read_labels(tmp_path / "new.json").filter(doc_id="fir")["grade"].to_list() == [2]


def test_a_run_whose_searches_all_fail_keeps_the_saved_one(write, tmp_path):
    class Down:
        def search(self, asked, depth):
            raise ConnectionError

    path = make_suite(write)
    folder = wb.search.run(path).save(tmp_path / "out")
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    failed = wb.search.run(path, engine={"v": Down()})
    with pytest.warns(wb.DataWarning, match="is kept"):
        failed.save(folder)
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == before
