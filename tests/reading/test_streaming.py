"""A large input, read in batches, gives what it gives when read whole: the same rows, notes and errors."""

import csv
import gzip
import io
import json
import random
import threading

import polars as pl
import psutil
import pytest

import workbench as wb
from workbench.messages import collect_notes
from workbench.reading import runs as runs_module
from workbench.reading import streaming

MEASURES = ["nDCG@10", "AP", "P", "Bpref"]
LABELS = pl.DataFrame(
    [("j", f"t{topic}", f"d{doc}", (topic + doc) % 4) for topic in range(1, 14) for doc in range(0, 150, 7)],
    ["judge", "query_id", "doc_id", "grade"],
    orient="row",
)


@pytest.fixture
def both_ways(monkeypatch):
    """The outcome of some work, which must be the same in small batches; and whether it did without a whole read."""

    def outcome(work):
        with collect_notes() as notes:
            try:
                return work(), notes
            except wb.InputError as error:
                return str(error), notes

    def compare(work):
        right, whole_reads, open_table = outcome(work), [], runs_module.open_table
        with monkeypatch.context() as patch:
            small_batches(patch)
            patch.setattr(runs_module, "open_table", lambda *given: whole_reads.append(given) or open_table(*given))
            assert outcome(work) == right
        return right[0], not whole_reads

    return compare


def small_batches(patch):
    patch.setattr(runs_module, "LARGE_FILE", 1000)
    patch.setattr(streaming, "BATCH_ROWS", 300)
    patch.setattr(streaming, "HEAD_BYTES", 2000)
    patch.setattr(streaming, "_BUCKETS", 5)


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("seed", range(12))
def test_a_run_with_quoted_or_raw_texts(tmp_path, both_ways, seed, separator):
    """Even seeds are quoted as pandas does it. Odd ones are raw, with whatever quotes the text has."""
    chance, stream = random.Random(seed), io.StringIO()
    rare = chance.sample(['12"', '"quoted"', "\n", separator, "\r\n", "", " ", "\r"], 2)
    weights = [chance.choice([30, 3000]), 1, 1]
    rows = [(*row, "".join(chance.choices(["tree é", *rare], weights, k=2))) for row in run_rows()]
    rows.insert(0, ("qid", "docno", "rank", "score", "passage"))
    if seed % 2:
        stream.writelines(separator.join(map(str, row)) + "\n" for row in rows)
    else:
        csv.writer(stream, delimiter=separator).writerows(rows)
    path = tmp_path / "run.tsv"
    path.write_bytes(stream.getvalue().encode(["utf-8", "utf-8-sig", "utf-8", "cp1252", "utf-16"][seed % 5]))
    both_ways(lambda: wb.evaluate(path, LABELS, MEASURES).rows())


def run_rows(seed=0):
    """Scores that often tie, and one topic that is longer than a block."""
    chance = random.Random(seed)
    return [
        (f"t{topic}", f"d{doc}", rank, round(9 - rank // 3 / 50, 2))
        for topic in range(12)
        for rank, doc in enumerate(chance.sample(range(900), 800 if topic == 3 else chance.randint(100, 200)), 1)
    ]


def trec(rows):
    return "".join(f"{topic} Q0 {doc} {rank} {score} tag\n" for topic, doc, rank, score in rows)


def table(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [("qid", "docno", "rank", "score"), *rows])


SAVED = {
    "TREC": trec,
    "TREC with CRLF": lambda rows: trec(rows).replace("\n", "\r\n"),
    "TREC with a BOM and no last line end": lambda rows: "\ufeff" + trec(rows).rstrip(),
    "TREC that turns irregular": lambda rows: trec(rows[:1500]) + "\n# more\n" + trec(rows[1500:]).replace(" ", "  "),
    "CSV": table,
    "CSV joined end to end": lambda rows: table(rows[:1500]) + table(rows[1500:]),
    "a title, semicolons and decimal commas": lambda rows: "Round two\n\n" + table(rows, ";").replace(".", ","),
    "scores with no header": lambda rows: "".join(f"{q}\t{d}\t{score + 0.001}\n" for q, d, _, score in rows),
    "JSON Lines": lambda rows: "".join(json.dumps({"qid": q, "doc": d, "score": s}) + "\n" for q, d, _, s in rows),
}


@pytest.mark.parametrize("order", ["by topic", "shuffled", "first line last"])
@pytest.mark.parametrize("how", SAVED)
def test_runs_score_alike(tmp_path, both_ways, how, order):
    rows, path = run_rows(), tmp_path / "run.txt"
    right = wb.evaluate(
        pl.DataFrame(rows, ["query_id", "doc_id", "rank", "score"], orient="row").with_columns(system=pl.lit("run")),
        LABELS,
        MEASURES,
    )
    if order == "shuffled":
        random.Random(1).shuffle(rows)
    path.write_bytes(SAVED[how]([*rows[1:], rows[0]] if order == "first line last" else rows).encode())
    assert both_ways(lambda: wb.evaluate(path, LABELS, MEASURES).rows()) == (right.rows(), True)


def test_gzip_and_a_gzip_that_is_cut_short(tmp_path, both_ways):
    path, data = tmp_path / "run.gz", gzip.compress(trec(run_rows()).encode())
    path.write_bytes(data)
    assert both_ways(lambda: wb.evaluate(path, LABELS, MEASURES).rows())[1]
    path.write_bytes(data[:-50])
    assert "cut short" in both_ways(lambda: wb.evaluate(path, LABELS))[0]


@pytest.mark.parametrize("shuffled", [False, True])
def test_systems_keep_their_order_in_frames_lazy_frames_and_parquet(tmp_path, both_ways, monkeypatch, shuffled):
    runs = pl.DataFrame(
        [(system, *row) for seed, system in enumerate("zyx") for row in run_rows(seed)],
        ["system", "query_id", "doc_id", "rank", "score"],
        orient="row",
    )
    runs = runs.sample(fraction=1, shuffle=True, seed=0) if shuffled else runs
    runs.write_parquet(path := tmp_path / "runs[1].parquet")
    right = wb.evaluate(runs, LABELS, MEASURES)
    assert right["system"].unique(maintain_order=True).equals(runs["system"].unique(maintain_order=True))
    for given in (runs, runs.lazy(), path):
        assert both_ways(lambda given=given: wb.evaluate(given, LABELS, MEASURES).rows()) == (right.rows(), True)


@pytest.mark.parametrize(
    ("save", "line", "cause"),
    [
        (trec, "t5 Q0 d1 1", "expected the fields of TREC run"),
        (trec, "t5 Q0 d1 1 high tag", "the score 'high' is not a number"),
        (table, "t5,d1,1,2.5,x", "5 fields, where the table has 4"),
        (table, ",d1,1,2.5", "the query_id is empty"),
        (table, 't5,"d1,1,2.5', "a quote is not closed"),
    ],
)
@pytest.mark.parametrize("at", [100, 260, 2000])
def test_a_bad_line_has_its_true_number(write, both_ways, save, line, cause, at):
    lines = save(run_rows()).splitlines()
    path = write("run.txt", *lines[: at - 1], line, *lines[at - 1 :])
    message, in_batches = both_ways(lambda: wb.evaluate(path, LABELS))
    assert f"run.txt, line {at}: {cause}" in message
    assert in_batches or '"' in line or at == 100


def test_repeats_far_apart_are_found_and_counted_once(write, both_ways):
    rows = run_rows()
    path = write("run.txt", trec([*rows, rows[5], (*rows[900][:3], 99)]).rstrip())
    assert both_ways(lambda: wb.evaluate(path, LABELS, MEASURES, duplicates="max").rows())[1]
    path = write("run.txt", trec([*rows, rows[5]]).rstrip())
    assert f"line {len(rows) + 1}: topic t0 lists" in both_ways(lambda: wb.evaluate(path, LABELS))[0]


@pytest.mark.parametrize("last", ["1.0 Q0 x 1 2 tag", "1.5 Q0 x 1 2 tag", "1.0 Q0 é 1 2 tag"])
def test_what_holds_for_a_whole_file_is_not_decided_by_block(tmp_path, both_ways, last):
    path = tmp_path / "run.txt"
    path.write_bytes((trec((f"{q[1:]}.0", *rest) for q, *rest in run_rows()) + last).encode("cp1252"))
    both_ways(lambda: wb.evaluate(path, LABELS.with_columns(pl.col("query_id").str.slice(1)), MEASURES).rows())


def test_whole_documents_are_not_cut(tmp_path, both_ways):
    path, nested = tmp_path / "run.json", {}
    for topic, doc, _, score in run_rows():
        nested.setdefault(topic, {})[doc] = score
    path.write_text(json.dumps(nested, indent=1))
    assert not both_ways(lambda: wb.evaluate(path, LABELS).rows())[1]


def test_no_room_for_a_shuffled_run_is_said(write, monkeypatch, tmp_path):
    rows = run_rows()
    path = write("run.txt", trec([*rows[1:], rows[0]]))
    small_batches(monkeypatch)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(wb.InputError, match="needs room in .*absent.*TMPDIR"):
        wb.evaluate(path, LABELS)


@pytest.mark.parametrize("how", ["TREC", "JSON Lines"])
def test_one_inch_mark_or_a_cut_last_line_needs_no_whole_read(tmp_path, both_ways, how):
    path, text = tmp_path / "run.txt", SAVED[how]([("t1", '12"', 1, 0.5), *run_rows()])
    for content in (text, text[:-12]):
        path.write_text(content)
        assert both_ways(lambda: wb.evaluate(path, LABELS, MEASURES).rows())[1]


def test_four_columns_with_no_header_and_one_long_topic(write, both_ways):
    path = write("run.tsv", *(f"t1\td{doc}\t{doc + 1}\t{1 / (doc + 1)}" for doc in range(3000)))
    rows, in_batches = both_ways(lambda: wb.evaluate(path, LABELS, "RR").rows())
    assert (rows[0][2:5], in_batches) == (("t1", "RR", 1), True)


@pytest.mark.parametrize("rule", ["error", "max"])
def test_two_systems_far_apart_in_an_unknown_column_are_pointed_out(write, monkeypatch, rule):
    path = write("run.csv", "variant,qid,doc,score", *(f"{v},{q},{d},{s}" for v in "ab" for q, d, _, s in run_rows()))
    small_batches(monkeypatch)
    with (pytest.raises if rule == "error" else pytest.warns)(
        (wb.InputError if rule == "error" else wb.DataWarning), match="system=variant"
    ):
        wb.evaluate(path, LABELS, duplicates=rule)


@pytest.mark.parametrize("bad", ["t0 Q0 x 1 2 tag", "t0 Q0 x"])
@pytest.mark.parametrize("at", [1, 1500])
def test_an_error_leaves_no_thread_or_file_open(write, monkeypatch, bad, at):
    lines = trec(run_rows()).splitlines()
    path = write("run.txt", "t0 Q0 x 1 2 tag", *lines[:at], bad, *lines[at:])
    small_batches(monkeypatch)
    before = threading.active_count(), len(psutil.Process().open_files())
    with pytest.raises(wb.InputError) as kept:
        wb.evaluate(path, LABELS)
    assert kept.tb and (threading.active_count(), len(psutil.Process().open_files())) == before
