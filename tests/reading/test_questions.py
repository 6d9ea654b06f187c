"""Where a table has two readings the user is asked, and pasting the words of a choice gives the right result."""

import ast
import json
import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import workbench as wb
from workbench.messages import collect_notes

CASES = Path(__file__).parent / "cases"
PAIRS = [(f"q{i // 4}", f"d{i}") for i in range(8)]
KNOWN, GIVEN = [2, 0, 1, 0, 2, 1, 0, 1], [2, 0, 2, 0, 1, 1, 0, 1]


def choice(message, start):
    """The words of the choice whose line starts so."""
    (found,) = [part for part in str(message).split("\n- ")[1:] if part.startswith(start)]
    return found


def by_flags(file, picks, cli, tmp_path):
    """With a second file beside it, which has none of the columns that get named."""
    (other := tmp_path / "other.csv").write_text("query_id,doc_id,grade\nq1,d1,1\n")
    command = ["export", file, other, "--format", "csv"]
    for pick in picks:
        command += shlex.split(re.search(r": (--.*), or wb", choice(cli(*command).err, pick))[1])
    exported = pl.read_csv(cli(*command).out.encode(), infer_schema=False)
    return wb.read_labels(exported.filter(pl.col("judge") != "other"))


def by_arguments(file, picks, cli, tmp_path):
    arguments = {}
    for pick in picks:
        with pytest.raises(wb.InputError) as asked:
            wb.read_labels(file, **arguments)
        name, value = re.search(r"wb.read_labels\(\.\.\., (\w+)=(.*)\)\.$", choice(asked.value, pick)).groups()
        arguments[name] = ast.literal_eval(value)
    return wb.read_labels(file, **arguments)


def by_settings(file, picks, cli, tmp_path):
    """Each answer goes at the end of the file, unless it says under which section."""
    folder, settings = tmp_path / "c", ""
    (folder / "llm").mkdir(parents=True)
    (folder / "other.txt").write_text("q1 0 d1 1\n")
    shutil.copy(file, folder / "llm")
    for pick in picks:
        with collect_notes() as notes:
            wb.load(folder)
        (asked,) = [note for note in notes if note.startswith("Left out")]
        assert "--" not in asked and "wb." not in asked
        under, lines = re.search(r"(?s)(?:under (\S+) )?in collection.toml:\n(.*)", choice(asked, pick)).groups()
        settings = settings.replace(f"{under}\n", f"{under}\n{lines}") if under else settings + lines
        (folder / "collection.toml").write_text(settings)
    return wb.load(folder).labels.filter(pl.col("judge") != "other")


WAYS = pytest.mark.parametrize("answer", [by_flags, by_arguments, by_settings])


@WAYS
@pytest.mark.parametrize(
    ("file", "picks", "labels", "kappa"),
    [
        ("figure-eight-gold/f100.csv", ["relevance ("], 16, 0.25),
        ("mturk-rejected/batch.csv", ["no grade"], 13, 0.375),
        ("prodigy-accept-reject/db-out.jsonl", ["answer", "no grade"], 15, 0.416667),
        ("qualtrics-header-rows/survey.csv", ["Q1 ("], 16, 0.619048),
        ("raters-in-rows/ratings.csv", [], 16, 0.619048),
        ("phoenix-not-parsable/evals.csv", ["no grade"], 6, 0.666667),
        ("promptfoo-fail-rows/results.csv", ["a verdict"], 7, 0.72),
        ("deepeval-below-threshold/metrics.jsonl", ["a verdict"], 7, None),
        ("promptfoo-two-providers/results.csv", ["column5.Score and column11.Score are judges"], 16, None),
        ("inspect-samples/samples.csv", ["score_model_graded_qa ("], 8, None),
        ("langfuse-categorical/scores.csv", ["stringValue ("], 8, None),
    ],
)
def test_exports_of_other_tools(file, picks, labels, kappa, answer, cli, tmp_path):
    file = CASES / file
    found = answer(file, picks, cli, tmp_path)
    assert found.height == labels
    if kappa:
        human = [wb.read_labels(path) for path in file.parent.glob("human.csv")]
        both = pl.concat([found, *human], how="diagonal")
        assert wb.agreement(both, resamples=0)["kappa"].item() == approx(kappa, abs=1e-6)


def sheet(write, header, *columns, raters=1):
    rows = [",".join(map(str, [*PAIRS[i % 8], *(own[i] for own in columns)])) for i in range(8 * raters)]
    return write("sheet.csv", f"query_id,doc_id,{header}", *rows)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("grade,label", [KNOWN, GIVEN]),
        ("score,final_rating", [KNOWN, GIVEN]),
        ("rel,choice", [KNOWN, GIVEN]),
        ("label,gold", [GIVEN, KNOWN]),
        ("label,decision", [["RELEVANT"] * 8, ["yes", "no"] * 4]),
        ("value,text_value", [[0] * 8, ["poor", "fair"] * 4]),
        ("final_rating,fold", [KNOWN, [0, 1] * 4]),
        ("epoch,retries,total_time", [[1] * 8, [0] * 8, range(8)]),
        ("ann,bo,category", [KNOWN, GIVEN, ["tree", "bush"] * 4]),
    ],
)
def test_a_column_with_a_rival_is_not_taken(header, columns, write):
    with pytest.raises(wb.InputError, match="could be the grade") as asked:
        wb.read_labels(sheet(write, header, *columns))
    assert all(f"--column grade={name}," in str(asked.value) for name in header.split(",")[:2])


def test_a_grade_that_is_the_same_for_every_rater_of_an_item_has_a_rival(write):
    file = sheet(write, "worker,rel,said", ["a"] * 8 + ["b"] * 8, KNOWN * 2, KNOWN + GIVEN, raters=2)
    with pytest.raises(wb.InputError, match="rel and said"):
        wb.read_labels(file)


@pytest.mark.parametrize(
    ("header", "columns", "judges"),
    [
        ("grade,confidence,seconds,rank", [KNOWN, GIVEN, GIVEN, range(8)], ["sheet"]),
        ("grade,round", [KNOWN, [0, 1] * 4], ["sheet"]),
        ("label,score", [[["Poor", "Fair", "Good"][grade] for grade in KNOWN], KNOWN], ["sheet"]),
        ("esci_label,small_version", [list("EISIESIS"), [0, 1] * 4], ["esci_label"]),
        (
            "title,url,snippet,ann,bo",
            [range(8), range(8), [f"Text {i}" for i in range(8)], KNOWN, GIVEN],
            ["ann", "bo"],
        ),
        ("ann_rating,bo_rating", [KNOWN, GIVEN], ["ann_rating", "bo_rating"]),
        ("model_a,model_b", [KNOWN, GIVEN], ["model_a", "model_b"]),
    ],
)
def test_what_needs_no_question(header, columns, judges, write):
    labels = wb.read_labels(sheet(write, header, *columns))
    assert (labels["judge"].unique(maintain_order=True).to_list(), labels.height) == (judges, 8 * len(judges))


@pytest.mark.parametrize(
    ("column", "good", "doubtful"),
    [
        ("status", "ok", "failed"),
        ("Status", "PASS", "FAIL"),
        ("review_state", "Approved", "REJECTED"),
        ("success", "true", "false"),
        ("is_valid", "1", "0"),
        ("_tainted", "false", "true"),
        ("has_error", "no", "yes"),
    ],
)
def test_a_status_that_may_be_a_verdict_is_asked_about(column, good, doubtful, write):
    file = sheet(write, f"grade,{column}", KNOWN, [doubtful, *[good] * 7])
    with pytest.raises(wb.InputError, match=f"{column} is {doubtful} on line 2"):
        wb.read_labels(file)
    assert [wb.read_labels(file, leave_out={column: values}).height for values in ([], doubtful)] == [8, 7]
    with pytest.raises(wb.InputError, match="no column stauts"):
        wb.read_labels(file, leave_out={column: [], "stauts": "x"})


def test_an_error_and_a_reason_belong_to_the_judge_that_they_are_named_after(write):
    file = sheet(
        write, "llm_label,llm_reason,llm_error,human_label", KNOWN, ["So"] * 8, ["Timed out", *[""] * 7], GIVEN
    )
    found = wb.read_labels(file).group_by("judge", "reasoning", maintain_order=True).len()
    assert found.rows() == [("llm_label", "So", 7), ("human_label", None, 8)]


@WAYS
@pytest.mark.parametrize(
    ("lines", "picks", "rows"),
    [
        (
            ["id,version,grounded,relevant", "1,v1,1,0"],
            ["relevant and grounded are criteria"],
            [("1", "v1", 0), ("1", "v1", 1)],
        ),
        (["id,model,grade", "1,x,1", "1,y,0"], ["model (x and y) is the system"], [("1", "x", 1), ("1", "y", 0)]),
        (["qid,my sku,grade", "t1,elm,1", "t1,oak,0"], ["my sku"], [("t1", "elm", 1), ("t1", "oak", 0)]),
        (["participant,age,Q1,Q2", "ann,31,1,2"], ["each row is a rater"], [("Q1", None, 1), ("Q2", None, 2)]),
        ([",u1,u2", "ann,1,2"], ["each row is a rater", "column1."], [("u1", None, 1), ("u2", None, 2)]),
        (
            [json.dumps({"n": 1, **{name: [{"qid": "t", "doc": "d", "rel": i}] for i, name in enumerate("ab")}})],
            ["b"],
            [("t", "d", 1)],
        ),
    ],
)
def test_other_questions(lines, picks, rows, answer, write, cli, tmp_path):
    found = answer(write("a.csv", *lines), picks, cli, tmp_path)
    assert found.select("query_id", "doc_id", "grade").rows() == rows


@pytest.mark.parametrize(
    ("lines", "pick", "part", "right"),
    [
        (["qid,doc,score", "t1,elm,92", "t1,fir,5"], "labels", "labels", ["elm", "elm", "fir"]),
        (["qid,doc,score", "t1,elm,1", "t1,fir,3"], "run", "runs", ["fir", "elm"]),
        (["t1\telm\t1", "t1\tfir\t2"], "run", "runs", ["elm", "fir"]),
        (['{"t1": {"elm": 1, "fir": 2}}'], "run", "runs", ["fir", "elm"]),
        (["x9\tOf elms", "x8\tOf oaks"], "passages", "passages", ["x9", "x8"]),
    ],
)
def test_what_a_file_holds_is_asked_and_not_guessed(lines, pick, part, right, write):
    folder = write("trees/a.txt", "t1 0 elm 1").parent
    write('trees/qrels/b [1] "é".csv', *lines)
    with pytest.warns(wb.DataWarning, match="Left out") as notes:
        wb.load(folder)
    write("trees/collection.toml", choice(notes[0].message, pick).partition("collection.toml:")[2])
    assert getattr(wb.load(folder), part)["doc_id"].to_list() == right


def test_our_folders_say_what_a_file_holds(write):
    for name in ("runs/a.csv", "llm/b.csv", "human_annotations/c.csv"):
        folder = write(f"trees/{name}", "qid,doc,score", "t1,elm,0.5").parent.parent
    found = wb.load(folder)
    assert (found.systems, found.llms, found.people, found.reference) == (["a"], ["b"], ["c"], "c")


def test_distances_in_runs_are_asked_about(write):
    folder = write("c/runs/dense.csv", "qid,doc,l2", "t1,fir,0.9", "t1,elm,0.1").parent.parent
    write("c/qrels.txt", "t1 0 elm 1")
    with pytest.warns(wb.DataWarning, match="Left out") as notes:
        wb.load(folder)
    write("c/collection.toml", choice(notes[0].message, "l2 (0.9 and 0.1) is the rank").partition("toml:")[2])
    assert wb.load(folder).runs["doc_id"].to_list() == ["elm", "fir"]


def test_a_name_that_happens_to_be_a_number_is_no_rival_of_the_raters(write):
    names = ["3310", *(f"Lamp {i}" for i in range(7))]
    labels = wb.read_labels(sheet(write, "name,ann_rating,bo_rating", names, KNOWN, GIVEN))
    assert labels["judge"].unique(maintain_order=True).to_list() == ["ann_rating", "bo_rating"]
