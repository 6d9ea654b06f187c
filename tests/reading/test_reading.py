"""An ordinary file, however it was saved, gives the clean file's result. A bad one gets its line and cause."""

import gzip
import json
import random

import pandas as pd
import polars as pl
import pytest

import workbench as wb
from tests.made import random_labels

ROWS = [("t1", "élan", 2.0), ("t1", "007", 0.0), ("02", "oak", 1.5)]
CSV = "query_id,doc_id,grade\nt1,élan,2\nt1,007,0\n02,oak,1.5\n"
QRELS = "t1 0 élan 2\nt1 0 007 0\n02 0 oak 1.5\n"
TSV = CSV.replace(",", "\t")
RECORDS = [{"qid": query, "docno": doc, "label": grade} for query, doc, grade in ROWS]
SAVED = {
    "qrels": QRELS,
    "qrels with tabs, gaps and a comment": "# mine\n t1\t0  élan 2 \n\nt1 Q0 007 0\n02 0 oak 1.5",
    "qrels with a header": "topic iteration docno rel\n" + QRELS,
    "csv": CSV,
    "tsv": TSV,
    "no header": CSV.partition("\n")[2],
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": QRELS.replace("\n", "\r"),
    "decimal comma": CSV.replace(",", ";").replace(".", ","),
    "title": "Grades for the query set\n\n" + CSV,
    "sep line": "sep=,\n" + CSV,
    "blank rows": CSV.replace("\nt1,007", "\n,,\n  \nt1,007") + "\n\n",
    "header in words": CSV.replace("query_id,doc_id,grade", " Query ID,Document-Id ,RELEVANCE"),
    "all quoted": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in CSV.splitlines()),
    "quoted line break": 'qid,doc,text,grade\nt1,élan,"a, ""b""\nc",2\nt1,007,,0\n02,oak,x,1.5\n',
    "quoted line break in a tsv": 'qid\tdoc\ttext\tgrade\nt1\télan\t"a\nc"\t2\nt1\t007\t\t0\n02\toak\tx\t1.5\n',
    "header repeated": CSV.replace("02,", "query_id,doc_id,grade\n02,"),
    "pandas index": ",query_id,doc_id,grade\n0,t1,élan,2.0\n1,t1,007,0.0\n2,02,oak,1.5\n",
    "Quati's two scores": "query_id\tpassage_id\tscore\tscore\tsaved_cost\n"
    "t1\télan\t9.1\t2\t0\nt1\t007\t8\t0\t0\n02\toak\t7\t1.5\t0\n",
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json list": json.dumps(RECORDS, indent=1),
    "nested json": json.dumps({"t1": {"élan": 2, "007": 0}, "02": {"oak": 1.5}}),
}


def rows(*sources, **options):
    return wb.read_labels(*sources, **options).select("query_id", "doc_id", "grade").rows()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "gzip"])
@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(form, encoding, tmp_path):
    file = tmp_path / "labels.dat"
    file.write_bytes(gzip.compress(SAVED[form].encode()) if encoding == "gzip" else SAVED[form].encode(encoding))
    assert rows(file) == ROWS


def test_frames_parquet_and_workbooks(tmp_path):
    frame = pl.DataFrame(RECORDS)
    frame.write_parquet(tmp_path / "a")
    frame.write_excel(tmp_path / "b.xlsx", position="B3")
    indexed = pd.DataFrame(RECORDS).set_index("qid")
    for source in (frame, frame.lazy(), pd.DataFrame(RECORDS), indexed, tmp_path / "a", tmp_path / "b.xlsx"):
        assert rows(source) == ROWS
    assert rows(pd.DataFrame({"qid": [1.0, 2.0], "docno": [10, 11], "rel": [True, False]})) == [
        ("1", "10", 1),
        ("2", "11", 0),
    ]


def test_a_workbook_keeps_every_digit_of_a_score(tmp_path):
    pl.DataFrame({"qid": "t1", "docno": ["a", "b"], "score": [2e-12, 1e-12]}).write_excel(tmp_path / "run.xlsx")
    assert wb.read_runs(tmp_path / "run.xlsx")["score"].to_list() == [2e-12, 1e-12]


def test_a_column_per_judge(write):
    sheet = write("sheet.tsv", "query_id\tdoc_id\ttitle\tann\tbo", "1\t0\tElm\t2\t", "1\t11\tFir\t0\t1")
    assert wb.read_labels(sheet).rows() == [("ann", "1", "0", 2), ("ann", "1", "11", 0), ("bo", "1", "11", 1)]
    numeric = write("numeric.tsv", "query_id\tdoc_id\tann\tbo", "1\t10\t2\t3", "1\t11\t0\t1")
    assert wb.read_labels(numeric)["grade"].to_list() == [2, 0, 3, 1]
    assert wb.read_labels(sheet, columns={"grade": "bo"}).rows() == [("sheet", "1", "11", 1)]


def test_the_user_names_columns_where_it_is_ambiguous(write):
    with pytest.raises(wb.InputError, match=r"(?s)could be the grade: label and rating.*--column grade="):
        wb.read_labels(file := write("a.csv", "qid,docno,label,rating", "t1,elm,1,2"))
    assert rows(file, columns={"grade": "rating"}) == [("t1", "elm", 2)]
    with pytest.raises(wb.InputError, match="found no query_id column. The columns are frage, sku and wert"):
        wb.read_labels(file := write("b.csv", "frage,sku,wert", "t1,elm,1"))
    assert rows(file, columns={"query_id": "frage", "doc_id": "sku", "grade": "wert"}) == [("t1", "elm", 1)]


def test_judges_are_named_by_their_field_else_their_file(write):
    files = [write(name, QRELS) for name in ("a/gpt-4.1.txt", "a/same.qrels", "b/same.txt")]
    files.append(write("long.csv", "annotator,qid,docno,rel", "ann,t1,elm,1"))
    assert wb.read_labels(files)["judge"].unique(maintain_order=True).to_list() == [
        "gpt-4.1",
        "a/same",
        "b/same",
        "ann",
    ]


def test_grades_as_words(write):
    file = write("a.csv", "qid,docno,label", "t1,elm,Good", "t1,fir,bad", "t1,oak,good")
    assert wb.read_labels(file, scale="0=Bad,2=Good")["grade"].to_list() == [2, 0, 2]
    with pytest.warns(wb.DataWarning, match="read as unordered: bad/Good"):
        assert wb.read_labels(file).select("grade", "scale").row(0) == (1, "bad/Good")
    with pytest.raises(wb.InputError, match="line 2: the grade 'Good' is not a number"):
        wb.read_labels(file, scale="0-3")


def test_what_is_set_aside_is_said(write):
    file = write("a.csv", "qid,docno,rel", "t1,elm,5", "t1,fir,", "t1,oak,3", "t1,yew,oops")
    with pytest.warns(wb.DataWarning) as notes:
        assert rows(file, scale="0-3") == [("t1", "oak", 3)]
    gap, outside = (str(note.message) for note in notes)
    assert gap.endswith("a.csv: left out 1 row with no grade: line 3.")
    assert outside.endswith("a.csv: set aside 2 grades outside the scale 0-3: line 2 (5) and line 5 (oops).")


@pytest.mark.parametrize(
    ("rule", "grade"), [("first", 1), ("last", 0), ("min", 0), ("max", 3), ("mean", 1.6), ("majority", 2)]
)
def test_rules_for_conflicts(rule, grade, write):
    file = write("a.txt", *(f"t1 0 elm {g}" for g in (1, 2, 3, 2, 0)), "t1 0 fir 1")
    assert rows(file, duplicates=rule) == [("t1", "elm", grade), ("t1", "fir", 1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"query_id,doc_id,grade\n", "holds no grades"),
        (b"t1 0 elm 1\n\nt1 0 fir\n", "line 3: expected the fields of TREC qrels"),
        (b"t1 0 elm 1\nt1 0 fir 1 t1 0 oak 2\n", "line 2: expected"),
        (b"t1 0 elm 1\nt1 0 fir high\n", "line 2: the grade 'high' is not a number"),
        (b"t1 0 elm inf\n", "line 1: the grade 'inf'"),
        (b"qid,docno,rel\nt1,elm,1,5\n", "line 2: 4 fields, where the table has 3"),
        (b'qid,docno,rel\nt1,"elm,1\nt1,fir,2\n', "line 2: a quote is not closed"),
        (b"qid,docno,rel\nt1,,1\nt1,elm,1\n", "line 2: the doc_id is empty"),
        (b'{"qid": 1, "docno": 2, "rel": 1}\n{"qid": 1,\n', "line 2: not valid JSON"),
        (b'{"qid": 1, "docno": 2, "label": ["a", "b"]}', "record 1: the grade .* is not a number, or not just one"),
        (b"[" * 100_000, "nested too deeply"),
        (b"t1 Q0 elm 1 2.0 s\n", "a run, where labels"),
        (gzip.compress(QRELS.encode())[:-9], "gzip data is damaged"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", "not a readable workbook"),
        (bytes(range(256)) + bytes(40), "binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_file_line_and_cause(content, message, tmp_path):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(wb.InputError, match=rf"bad\.txt.*{message}"):
        wb.read_labels(tmp_path / "bad.txt")


@pytest.mark.parametrize("form", SAVED)
def test_damaged_files_give_labels_or_a_message(form, tmp_path):
    rng, file = random.Random(form), tmp_path / "damaged"
    for _ in range(12):
        data = bytearray(SAVED[form].encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 6)] = rng.choice([b"", *(bytes([c]) for c in b'"\t\n,; {[\0\xe9-')])
        file.write_bytes(data)
        for read in (wb.read_labels, wb.read_runs):
            try:
                assert not any(column.has_nulls() for column in read(file).select("query_id", "^grade|score$"))
            except wb.InputError as error:
                assert "damaged" in str(error)


@pytest.mark.parametrize(
    "lines",
    [
        ["t1 Q0 elm 1 0.5 tag", "t1 Q0 fir 2 0.9 tag and more words"],
        ["t1 Q0 elm 1 0.5", "t1 Q0 fir 2 0.9"],
        ["qid;docno;rank;score", "t1;elm;1;0,5", "t1;fir;2;0,9"],
        ["query_id,doc_id,position", "t1,elm,2", "t1,fir,1"],
        ["t1\tfir\t1", "t1\telm\t2"],
        ["t1\tfir\t2", "t1\telm\t1"],
        ['{"t1": {"elm": 0.5, "fir": 0.9}}'],
    ],
)
def test_runs_in_any_shape(lines, write):
    assert wb.read_runs(write("bm25.run", *lines)).drop("score").rows() == [
        ("bm25", "t1", "fir", 1),
        ("bm25", "t1", "elm", 2),
    ]


def test_one_table_of_several_systems(write):
    file = write("runs.csv", "run,qid,docno,score", "a,t1,elm,1", "b,t1,elm,1", "a,t1,fir,2")
    assert wb.read_runs(file).select("system", "doc_id", "rank").rows() == [
        ("a", "fir", 1),
        ("a", "elm", 2),
        ("b", "elm", 1),
    ]
    with pytest.raises(wb.InputError, match="line 2: the score .* is not a number"):
        wb.read_runs(write("nan.txt", "t1 Q0 elm 1 2 s", "t1 Q0 fir 2 nan s"))


def test_a_query_is_matched_only_by_all_of_its_passages(write):
    qrels = write("qrels.txt", "1 0 a 1", "1 0 b 1", "2 0 b 1", "2 0 c 1")
    sheet = write("ann.csv", "query,docid,rating", "trees,a,2", "trees,b,0", "rocks,c,1", "rocks,z,1")
    with pytest.warns(wb.DataWarning, match=r"Found no topic for 1 query \('rocks'\)"):
        assert wb.read_labels(sheet, qrels).filter(judge="ann")["query_id"].to_list() == ["1", "1", "rocks", "rocks"]


def test_label_studio_annotators_and_skipped_tasks(write):
    def annotation(who, rating, **more):
        return {"completed_by": who, "result": [{"from_name": "stars", "value": {"rating": rating}}], **more}

    given = [annotation(1, 3), annotation({"email": "bo@example.org"}, 2), annotation(2, 1, was_cancelled=True)]
    file = write(
        "export.json", json.dumps([{"id": 9, "data": {"qid": "t1", "docno": "elm", "score": 7}, "annotations": given}])
    )
    assert wb.read_labels(file).rows() == [("annotator-1", "t1", "elm", 3), ("bo@example.org", "t1", "elm", 2)]


@pytest.mark.parametrize("name", ["j1.txt", "j1.txt.gz"])
def test_qrels_come_back_as_written(name, tmp_path):
    labels = random_labels(0).with_columns(pl.col("grade") / 2)
    assert wb.read_labels(wb.write_qrels(labels, tmp_path / name, judge="j1")).equals(labels.filter(judge="j1"))


def test_what_qrels_cannot_hold_leaves_the_file_alone(write):
    file, labels = write("kept.txt", "t1 0 elm 1"), random_labels(0)
    for bad, cause in (
        (labels, "one judge"),
        (labels.head(1).with_columns(query_id=pl.lit("red shoes")), "one word"),
    ):
        with pytest.raises(wb.InputError, match=cause):
            wb.write_qrels(bad, file)
    assert file.read_text() == "t1 0 elm 1\n"


@pytest.mark.parametrize(
    ("name", "lines", "judges", "systems"),
    [
        ("colbert.tsv", ["1037798\t7822415\t1\t25.5", "1037798\t7822416\t2\t24.1"], [], ["colbert"]),
        ("covid.txt", ["1 4.5 005b2j4b 2", "1 4 00fmeepz 1"], ["covid"], []),
        ("whole.txt", ["t1 Q0 elm 1 2 run", "t1 Q0 fir 2 1 run"], [], ["whole"]),
        ("sheet.csv", ["qid,docid,rank,ann,bo", "1,a,1,2,3", "1,b,2,0,0"], ["ann", "bo"], []),
        ("cohere.csv", ["qid,docid,rank,relevance_score", "1,a,1,0.98", "1,b,2,0.31"], [], ["cohere"]),
        ("runs/y.csv", ["qid,docid,rank,score,label", "1,a,1,9.1,2", "1,b,2,3.2,0"], [], ["y"]),
        ("runs/x.csv", ["qid,docid,bm25_score", "1,a,9.1", "1,b,3.2"], [], ["x"]),
        ("two.csv", ["qid,docid,human,model", "1,a,0,1", "1,b,2,2"], ["human", "model"], []),
        ("two.csv", ["qid,docid,human,llm", "1,a,0,1", "1,b,2,2"], ["human", "llm"], []),
        ("ids.csv", ["qid,docid,label,judge", "1,a,0,1", "1,a,2,2"], ["1", "2"], []),
        ("turk.csv", ["qid,docid,grade,WorkerId", "1,a,0,A7", "1,b,2,B2"], ["A7", "B2"], []),
        ("all.csv", ["qid,docid,score,method", "1,a,0.5,bm25", "1,b,0.7,dense"], [], ["bm25", "dense"]),
        ("yes.csv", ["qid,docid,ann,bo", "1,a,yes,True", "1,b,no,False"], ["ann", "bo"], []),
        ("texts.csv", ["query,passage,label", "trees,An elm.,1"], ["texts"], []),
    ],
)
def test_what_a_file_in_a_folder_is_taken_for(name, lines, judges, systems, write, tmp_path):
    write(f"c/{name}", *lines)
    found = wb.load(tmp_path / "c")
    assert (found.judges, found.systems) == (judges, systems)


def test_four_bare_numbers_are_not_guessed_at(write):
    with pytest.raises(wb.InputError, match="4 fields and no header"):
        wb.read_labels(write("a.tsv", "1037798\t7822415\t2\t3", "1037798\t7822416\t0\t1"))


def test_a_wide_sheet_of_the_scales_names(write):
    labels = wb.read_labels(write("a.csv", "qid,docid,title,ann,bo", "1,a,Elm,Good,bad"), scale="0=Bad,1=Good")
    assert labels.select("judge", "grade").rows() == [("ann", 1), ("bo", 0)]


@pytest.mark.parametrize("columns", [None, {"grade": "grade"}])
def test_two_columns_of_one_name_are_never_read_as_one(columns, write):
    with pytest.raises(wb.InputError, match="2 columns could be the grade: column3.grade and column4.grade"):
        wb.read_labels(write("a.csv", ",,Ann,Bo", "qid,docid,grade,grade", "1,a,0,1"), columns=columns)


def test_a_column_that_tells_repeats_apart_is_pointed_out(write):
    with pytest.warns(wb.DataWarning, match="--column judge=who"):
        wb.read_labels(
            write("a.csv", "qid,docid,grade,who", "1,a,1,ann", "1,a,1,bo", "1,b,0,ann", "1,b,0,bo"),
            columns={"grade": "grade"},
        )
    with pytest.raises(wb.InputError, match="--run-column system=setup"):
        wb.read_runs(write("b.csv", "qid,docid,score,setup", "1,a,0.5,x", "1,a,0.7,y"))


def test_ranks_are_not_taken_for_scores(write):
    assert wb.read_runs(write("a.tsv", "1\ta\t1", "1\tb\t2", "1\tc\t4"))["doc_id"].to_list() == ["a", "b", "c"]
    with pytest.warns(wb.DataWarning, match="If they are distances"):
        wb.read_runs(write("b.csv", "qid,docid,rank,score", "1,a,1,0.1", "1,b,2,0.9"))


def test_a_query_in_merged_cells_holds_for_its_rows(tmp_path):
    pl.DataFrame({"qid": ["t1", None, "t2"], "docno": list("abc"), "rel": 1}).write_excel(tmp_path / "a.xlsx")
    assert wb.read_labels(tmp_path / "a.xlsx")["query_id"].to_list() == ["t1", "t1", "t2"]


def test_a_folder_of_labels_may_hold_runs_and_texts_too(project, cli):
    (project / "data/sample/collection.toml").unlink()
    assert wb.read_labels("data/sample/llm", "data/sample/runs")["judge"].n_unique() == 3
    assert "sim-person-3" in cli("agree", "sample").out


@pytest.mark.parametrize("lines", [["x^2,d1,1", "x^2,d2,0"], ["x^2 0 d1 1", "x^2 0 d2 0"]])
def test_text_that_opens_like_zlib(lines, write):
    assert wb.read_labels(write("a.txt", *lines))["query_id"].to_list() == ["x^2", "x^2"]


def test_a_dead_link_among_runs_is_named(tmp_path):
    (tmp_path / "gone.txt").symlink_to(tmp_path / "nowhere")
    with pytest.raises(wb.InputError, match="gone.txt: cannot be read"):
        wb.read_runs(tmp_path)
