import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

from workbench.annotation.log import append, log_path
from workbench.messages import InputError, collect_notes
from workbench.reading.formats.annotation_log import is_log, read_log

FROZEN = Path(__file__).parent.parent / "fixtures" / "annotation-log-v1.jsonl"


def label(doc_id, grade, **more):
    return {"judge": "simulated", "query_id": "t1", "doc_id": doc_id, "grade": grade, **more}


def test_version_1_reads_as_it_always_did():
    labels = read_log(FROZEN)
    assert labels.drop("time").rows() == [
        ("simulated", "01", "elm", 1.0, "0-3", False, False, None, 2.0, 3),
        ("simulated", "01", "007", 0.0, "0-3", True, False, "木 is a tree", 1.75, 6),
    ]
    assert labels.columns == [
        *("judge", "query_id", "doc_id", "grade", "scale", "blind"),
        *("adjudicated", "note", "time", "seconds", "line"),
    ]
    assert labels["time"][0] == datetime(2026, 1, 5, 9, 0, 5, tzinfo=UTC)


def test_a_line_cut_at_any_byte_is_reported_and_the_next_one_is_whole(tmp_path):
    path = tmp_path / "log.jsonl"
    append(path, label("elm", 2, note="木"))
    whole = path.read_bytes()
    for cut in range(1, len(whole) - 1):
        path.write_bytes(whole[:cut])
        assert is_log(path.read_text())
        assert read_log(path).is_empty()
        append(path, label("fir", 0))
        assert is_log(path.read_text())
        with collect_notes() as notes:
            assert read_log(path).select("doc_id", "grade", "line").rows() == [("fir", 0.0, 2)]
        assert notes == [f"{path}, line 1: half-written or damaged, so skipped. The other lines are read."]


@pytest.mark.parametrize(
    "text",
    ["", "t1 0 elm 1\n", '{\n  "a": 1\n}', json.dumps({"passage": '{"workbench_log": 1}'}), "[]"],
)
def test_other_files_are_not_logs(text):
    assert not is_log(text)


@pytest.mark.parametrize(
    "change", [{"grade": "2"}, {"grade": True}, {"grade": float("nan")}, {"query_id": 1}, {"note": "\ud800"}]
)
def test_a_line_with_a_wrong_value_is_skipped(write, change):
    lines = [
        json.dumps({"workbench_log": 1, **label("elm", 1)}),
        json.dumps({"workbench_log": 1, **label("fir", 1), **change}),
    ]
    with collect_notes() as notes:
        assert read_log(write("log.jsonl", *lines, end="\r\n"))["doc_id"].to_list() == ["elm"]
    assert "line 2" in notes[0]


def test_a_later_version_is_refused(write):
    with pytest.raises(InputError, match=r"line 1: this is version 3 .* Upgrade"):
        read_log(write("log.jsonl", json.dumps({"workbench_log": 3})))


def test_pairs_of_answers_keep_their_own_key(tmp_path):
    pair = {"judge": "simulated", "query_id": "81", "system_a": "x", "system_b": "y", "scale": "A/B/tie"}
    append(tmp_path / "log.jsonl", pair | {"turn": 1, "grade": 0})
    append(tmp_path / "log.jsonl", pair | {"turn": 2, "grade": 2})
    labels = read_log(tmp_path / "log.jsonl")
    assert labels.columns[:6] == ["judge", "query_id", "turn", "system_a", "system_b", "grade"]
    assert labels.select("turn", "grade").rows() == [(1, 0.0), (2, 2.0)]
    assert labels.schema["turn"] == pl.Int64


def test_processes_that_append_at_once_lose_nothing(tmp_path):
    script = (
        "import sys, pathlib; from workbench.annotation.log import append\n"
        "print(flush=True); input()\n"
        "for n in range(100):\n"
        "    append(pathlib.Path(sys.argv[1]), dict(judge='s', query_id=sys.argv[2], doc_id=str(n), grade=1,"
        " note='x' * 9000))"
    )
    path = tmp_path / "new" / "log.jsonl"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", script, path, name], **pipes) for name in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0]
    assert read_log(path).height == len(path.read_text().splitlines()) == 200


def test_a_write_that_runs_out_of_room_leaves_the_file_as_it_was(tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "log.jsonl"
    append(path, label("elm", 2))
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            append(path, label("fir", 0))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "name",
    ["../up", "a/b", "a\\b", "/top", "C:x", "..", ".hidden", "", " ", "a\0", "a\n", "NUL", "x" * 300, None],
)
def test_a_name_that_is_not_a_plain_file_name_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot be an annotator's name"):
        log_path(tmp_path, name)


@pytest.mark.parametrize("name", ["rater-1", "first pass", "評価者", "مقيّم", "परीक्षक", "v1.2_b"])
def test_names_in_any_script_are_kept(tmp_path, name):
    assert log_path(tmp_path, name) == tmp_path / f"{name}.jsonl"


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "rater.jsonl").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="leads out of"):
        log_path(tmp_path / "logs", "rater")
