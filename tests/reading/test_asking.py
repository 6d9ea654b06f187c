"""Where a file could be read in two ways the user is asked or told, and following the advice gives the right result."""

import bz2
import json
import lzma
import re
import shlex

import polars as pl
import pytest
from xopen import xopen

import workbench as wb
from workbench.messages import collect_notes

QRELS = ["t1 0 elm 2", "t1 0 fir 0", "t1 0 oak 1"]
GRADES = {"elm": 2, "fir": 0, "oak": 1}


def noted(read, *arguments, **options):
    with collect_notes() as notes:
        return read(*arguments, **options), " ".join(notes)


def grades(labels):
    return dict(labels.select("doc_id", "grade").rows())


@pytest.mark.parametrize(
    ("lines", "name", "which"),
    [
        (["qid,doc,my place", "t1,elm,1", "t1,fir,2"], "my place", 1),
        (["qid,doc,bm25", "t1,elm,7.5", "t1,fir,2"], "bm25", 0),
        (["qid,doc,a score,b_score", "t1,elm,7.5,0", "t1,fir,2,1"], "", 0),
        (["t1 Q0 elm 1 0.1 s", "t1 Q0 fir 2 0.4 s"], "", 0),
    ],
)
def test_following_a_command_s_advice(lines, name, which, write, cli):
    command = ["eval", write("qrels.txt", *QRELS), write("run.csv", *lines), "-m", "RR", "--format", "json"]
    flag = re.findall(r"(--run-column .*?), or wb.read_runs", cli(*command).err)[which]
    done = cli(*command, *(word.replace("NAME", name) for word in shlex.split(flag)))
    assert json.loads(done.out)[0]["value"] == 1 and "--run-column" not in done.err


def test_the_person_s_columns_have_their_own_flag(write, cli):
    qrels, run = write("q.txt", *QRELS), write("r.txt", "t1 Q0 elm 1 2 s")
    assert (
        "--human-column doc_id=sku"
        in cli("estimate", qrels, run, "--human", write("h.csv", "qid,sku,grade", "t1,elm,1", "t1,oak,0")).err
    )


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("result_status", 1, 0),
        ("status", "ok", "ERROR"),
        ("error", None, "Timed out"),
        ("llm_error", "", "x"),
    ],
)
def test_a_row_that_is_marked_as_failed_is_no_label(column, good, bad, write):
    rows = [{"qid": "t1", "doc": doc, "label": 0, column: mark} for doc, mark in (("elm", good), ("fir", bad))]
    labels, said = noted(wb.read_labels, write("a.jsonl", *map(json.dumps, rows)))
    assert grades(labels) == {"elm": 0} and "1 row marked as failed: line 2" in said


@pytest.mark.parametrize(
    ("read", "lines", "cause"),
    [
        (wb.read_labels, ["t1\twhy elms\t1", "t2\twhy oaks\t2"], "'why elms' does not look like an id"),
        (wb.read_labels, ["t1\telm\t-1.5", "t1\toak\t-2.5"], "nothing would be relevant"),
        (wb.read_labels, ["t1 0 7", "t2 0 9"], "every document would be 0"),
        (wb.read_labels, ["1\t5001\t7002", "2\t5003\t7004"], "past 100"),
        (wb.read_labels, ["map\t301\t0.5", "P_5\t301\t1"], "trec_eval output"),
        (wb.read_runs, ["301\tnDCG@10\t0.5", "all\tnDCG@10\t0.5"], "ir_measures output"),
        (wb.read_runs, ["t1\tOf elms\t0.9", "t1\tOf oaks\t0.5"], "does not look like an id"),
        (wb.read_runs, ["t1,x,elm,0.5,0.3,y", "t1,x,oak,0.4,0.2,y"], "6 fields and no header"),
        (wb.read_labels, ['{"ann": {"t1": {"elm": 1}}}'], "which keys are topics, documents or judges"),
        (wb.read_labels, ['{"t1": {"elm": {"ann": 1}}}'], "which keys are topics, documents or judges"),
    ],
)
def test_an_absurd_reading_is_refused(read, lines, cause, write):
    with pytest.raises(wb.InputError, match=f"a.txt.*{cause}"):
        read(write("a.txt", *lines))


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_pandas_json_in_each_orient(orient, tmp_path):
    frame = pl.DataFrame({"qid": "t1", "docno": list(GRADES), "label": list(GRADES.values())}).to_pandas()
    frame.to_json(tmp_path / "a.json", orient=orient)
    assert wb.read_labels(tmp_path / "a.json").rows() == [("a", "t1", doc, grade) for doc, grade in GRADES.items()]


@pytest.mark.parametrize(
    "lines",
    [
        ['"t1" 0 "elm" 2', '"t1" 0 "oak" 1'],
        ['"t1"\t0\t"elm"\t2', '"t1"\t0\t"oak"\t1'],
        ['"1" "t1" 0 "elm" 2', '"2" "t1" 0 "oak" 1'],
        ['"V1" "V2" "V3" "V4"', '"1" "t1" 0 "elm" 2', '"2" "t1" 0 "oak" 1'],
        ['"qid" "docno" "note" "rel"', '"1" "t1" "elm" "a \\"tall\\" one" 2', '"7" "t1" "oak" NA 1'],
        ['"qid" "docno" "rel"', '"t1" "elm" 2', '"t1" "oak" 1'],
        ['"qid"\t"docno"\t"rel"', '"1"\t"t1"\t"elm"\t2', '"2"\t"t1"\t"oak"\t1'],
        ["qid docno rel", "1 t1 elm 2", "2 t1 oak 1"],
        ['"","qid","docno","rel"', '"1","t1","elm",2', '"2","t1","oak",1'],
    ],
)
def test_tables_from_r(lines, write):
    assert wb.read_labels(write("a.txt", *lines))[:, 1:4].rows() == [("t1", "elm", 2), ("t1", "oak", 1)]


@pytest.mark.parametrize(
    "lines",
    [["1:blue sky", "2:red wine"], ["1:3:blue sky", "2:1:red wine"], ['{"1": "blue sky", "2": "red wine"}']],
)
def test_topics_by_id(lines, write):
    assert wb.load(write("trees/topics.txt", *lines).parent).queries.rows() == [("1", "blue sky"), ("2", "red wine")]


@pytest.mark.parametrize("header", [[], ["doc_id\ttext"]])
@pytest.mark.parametrize("last", [[], ["ash"], ["ash\tOne\t"]])
def test_a_stray_quote_swallows_no_rows(header, last, write):
    texts = {"elm": '"Tall trees', "fir": "Needles", "oak": 'A plank of 12"'}
    file = write("trees/passages.tsv", *header, *(f"{doc}\t{text}" for doc, text in texts.items()), *last)
    assert dict(wb.load(file.parent).passages.rows()).items() >= texts.items()


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_packed_files_whatever_their_name(suffix, tmp_path):
    with xopen(path := tmp_path / f"a.txt.{suffix}", "w", threads=0) as file:
        file.write("\n".join(QRELS))
    assert wb.read_labels(path).rows()[0] == ("a", "t1", "elm", 2)
    path = path.rename(tmp_path / "b.csv")
    assert grades(wb.read_labels(path)) == GRADES
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(wb.InputError, match="b.csv: .* damaged or cut short"):
        wb.read_labels(path)


@pytest.mark.parametrize("pack", [bz2.compress, lambda data: lzma.compress(data, preset=0)])
def test_the_limit_on_unpacking_holds_for_each(pack, tmp_path):
    (path := tmp_path / "a").write_bytes(pack(b"\n" * (1 << 20)) * 100)
    with pytest.raises(wb.InputError, match="limit of 250 times its size"):
        wb.read_labels(path)


def test_ten_megabytes_on_one_line(tmp_path):
    topics = {f"t{topic}": {f"{'d' * 500}{doc}": 1 for doc in range(100)} for topic in range(200)}
    (path := tmp_path / "a.json").write_text(json.dumps(topics))
    assert path.stat().st_size > 10_000_000 and wb.read_labels(path).height == 20_000


@pytest.mark.parametrize("file", ["data/sample/llm/author-model.txt", "human_annotations/sample/sim-person-1.tsv"])
def test_one_file_of_a_collection_keeps_its_threshold(file, project, cli):
    def values(*more):
        return json.loads(cli("eval", file, "data/sample/runs", "--format", "json", "-m", *more).out)[0]["value"]

    assert values("AP") == values("AP(rel=2)") != values("AP(rel=1)")


def test_grades_below_the_threshold_are_pointed_out():
    scores, said = noted(wb.evaluate, {"t1": {"elm": 2.0}}, {"t1": {"elm": 0.8, "oak": 1}}, "AP")
    assert scores["value"].item() == 0 and "the threshold is grade 1" in said
    assert (
        wb.evaluate({"t1": {"elm": 2.0}}, {"t1": {"elm": 0.8}}, re.search(r"AP\(rel=.*\)", said)[0])["value"].item()
        == 1
    )


@pytest.mark.parametrize("status", ["parse_error", "rate_limited", "timed_out", "Error: 429"])
def test_a_status_of_failure_is_no_grade(status):
    rows = {"qid": ["t1"] * 3, "doc": ["elm", "fir", "oak"], "grade": [2, 0, 1], "status": ["ok", status, "no_error"]}
    assert grades(wb.read_labels(rows)) == {"elm": 2, "oak": 1}


@pytest.mark.parametrize(("mark", "good", "bad"), [("is_error", "False", "True"), ("parse_ok", "True", "False")])
def test_a_mark_of_failure_is_not_offered_as_a_judge(tmp_path, mark, good, bad):
    (tmp_path / "llm.csv").write_text(f"qid,doc,grade,{mark}\nt1,elm,2,{good}\nt1,fir,0,{bad}\n")
    labels, notes = noted(wb.read_labels, tmp_path / "llm.csv")
    assert grades(labels) == {"elm": 2}
    assert mark not in notes


def test_topics_keyed_by_id_keep_their_description(tmp_path):
    (tmp_path / "qrels.txt").write_text("\n".join(QRELS))
    (tmp_path / "topics.json").write_text(json.dumps({"t1": {"title": "trees", "description": "D", "narrative": "N"}}))
    collection = wb.load(tmp_path)
    assert collection.queries.rows() == [("t1", "trees", "D", "N")]
    assert grades(collection.labels) == GRADES


@pytest.mark.parametrize(
    "results",
    [
        {"t1": {"map": 0.5, "ndcg_cut_10": 1.0}},
        {"bm25": {"ndcg@10": 0.5, "mrr": 0.3}, "dense": {"NDCG@10": 0.6, "Recall@100": 0.4}},
        {"ndcg@10": {"t1": 0.5, "t2": 1.0}},
    ],
)
@pytest.mark.parametrize("read", [wb.read_labels, wb.read_runs])
def test_results_in_json_are_neither_labels_nor_a_run(tmp_path, read, results):
    (tmp_path / "results.json").write_text(json.dumps(results))
    with pytest.raises(wb.InputError, match="neither labels nor a run"):
        read(tmp_path / "results.json")


@pytest.mark.parametrize("text", ["t1\telm@1\t2\nt1\telm@2\t0\n", '{"t1": {"elm@1": 2, "elm@2": 0}}'])
def test_an_id_with_an_at_sign_is_no_measure(tmp_path, text):
    (tmp_path / "qrels").write_text(text)
    assert grades(wb.read_labels(tmp_path / "qrels")) == {"elm@1": 2, "elm@2": 0}


@pytest.mark.parametrize("text", ['"qid","doc","rel"\n1,1e+05,2\n1,100001,0\n', "1 0 1e+05 2\n1 0 100001 0\n"])
def test_a_round_id_from_r_gets_a_note(tmp_path, text):
    (tmp_path / "grades.txt").write_text(text)
    labels, notes = noted(wb.read_labels, tmp_path / "grades.txt")
    assert grades(labels) == {"1e+05": 2, "100001": 0}
    assert "1e+05 will not match" in notes


@pytest.mark.parametrize("rows", ["", "t1,elm,oak,\n"])
def test_a_file_with_no_winner_is_refused(tmp_path, rows):
    (tmp_path / "pairs.csv").write_text(f"query_id,doc_a,doc_b,winner\n{rows}")
    with pytest.raises(wb.InputError, match="holds no grades"):
        wb.read_preferences(tmp_path / "pairs.csv")


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ({"score": [0, 1, 3], "error": ["Mistranslation", "Grammar", None]}, {}),
        ({"score": [0, 1, 1], "outcome": ["factual_error", "ok", "ok"]}, {}),
        (
            {"score": [0, 1, 1], "success": [0, 1, 1], "error": ["Lacks Oslo", None, None]},
            {"leave_out": {"success": []}},
        ),
    ],
)
def test_an_error_that_may_be_the_items_own_is_asked_about(rows, options):
    with pytest.raises(wb.InputError, match="a verdict, so keep these rows"):
        wb.read_labels(pl.DataFrame({"id": list("abc")} | rows), **options)


def test_a_known_grade_with_a_blank_is_still_asked_about():
    rows = [("q", f"d{i}", f"w{w}", i % 2 if i + w else None, (i + w) % 2) for i in range(8) for w in range(2)]
    with pytest.raises(wb.InputError, match="label and selected"):
        wb.read_labels(pl.DataFrame(rows, ["query_id", "doc_id", "worker", "label", "selected"], orient="row"))


def test_counters_are_no_rivals_of_a_grade_that_never_varies():
    rows = {"id": list("abcd"), "grade": 0, "prompt_tokens": [140, 141, 140, 141]}
    assert wb.read_labels(pl.DataFrame(rows))["grade"].to_list() == [0] * 4


def test_a_survey_in_words_and_one_with_an_age(write):
    words = write("words.csv", "respondent,Q1,Q2", "p0,Bad,Good", "p1,Good,Good")
    assert wb.read_labels(words, scale="0=Bad,1=Good").sort("judge", "query_id")["grade"].to_list() == [0, 1, 1, 1]
    with pytest.raises(wb.InputError, match="each row is a rater"):
        wb.read_labels(write("age.csv", "participant,age_group,elm,fir", "p0,1,0,1", "p1,2,1,1"))


def test_what_stands_beside_a_list_is_not_taken_for_its_rows(write):
    record = {"query_id": "q", "score": 0.7, "hits": [{"id": "a", "sim": 3}, {"id": "b", "sim": 1}]}
    run = write("run.json", json.dumps({"queries": [record]}))
    assert wb.read_runs(run).select("doc_id", "score").rows() == [("a", 3), ("b", 1)]
