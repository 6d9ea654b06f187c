"""No command destroys good output."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import workbench as wb
from workbench.saving import check_output, lock_for_update, save_together, write_text

FIXTURES = Path(__file__).parent / "fixtures"
EVAL = ["eval", "data/sample/llm/author-model.txt", "data/sample/runs"]


def python(code, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-c", f"import os, sys\nfrom workbench.saving import *\n{code}", *arguments], **options
    )


def test_processes_that_add_to_one_file_lose_nothing(write):
    path = write("all.txt")
    code = """for i in range(40):
        with lock_for_update(sys.argv[1]):
            write_text(sys.argv[1], open(sys.argv[1]).read() + f"{sys.argv[2]}{i}\\n")"""
    assert [process.wait() for process in [python(code, path, name) for name in "abc"]] == [0, 0, 0]
    assert sorted(path.read_text().split()) == sorted(f"{name}{i}" for name in "abc" for i in range(40))


@pytest.mark.parametrize(
    ("name", "place", "what"),
    [
        ("annotation-log-v1.jsonl", "mine.csv", "an annotation log"),
        ("llm-cache-v1.db", "mine.csv", "a cache"),
        ("v1.campaign.toml", "mine.csv", "a campaign"),
        ("saved-judge-v1.jsonl", "mine.csv", "a saved judge"),
        ("saved-judge-v2.jsonl", "llm/mine.csv", "a saved judge"),
        ("plan-v1.tsv", "human_annotations/trees/ann.csv", "among people's labels"),
        ("plan-v1.tsv", "human_annotations/trees/round-1/ann.csv", "among people's labels"),
    ],
)
def test_no_writer_replaces_what_cannot_be_made_again(name, place, what, tmp_path):
    (path := tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(FIXTURES / name, path)
    frame = pl.DataFrame({"query_id": ["t1"], "doc_id": "elm"})
    for attempt in (
        check_output,
        lambda path: wb.write_qrels({"t1": {"elm": 1}}, path),
        lambda path: wb.write_run(wb.read_runs({"t1": {"elm": 1.5}}), path),
        lambda path: wb.write_plan(frame, path),
        lambda path: wb.save(wb.table(frame), path),
    ):
        with pytest.raises(wb.InputError, match=f" is {what}"):
            attempt(path)
    assert path.read_bytes() == (FIXTURES / name).read_bytes()


def test_files_change_together_or_not_at_all(write, tmp_path):
    page, figure = write("index.html", "old"), write("figures/a.svg", "old")
    with pytest.raises(KeyboardInterrupt), save_together(last=page):
        write_text(figure, "new")
        raise KeyboardInterrupt
    assert {file: file.read_text() for file in tmp_path.rglob("*") if file.is_file()} == {
        page: "old\n",
        figure: "old\n",
    }
    with save_together(last=page):
        write_text(page, "new")
        write_text(figure, "new")
    assert page.read_text() == figure.read_text() == "new"


def test_what_a_killed_process_left_is_cleared_and_a_live_one_s_is_not(tmp_path):
    code = "with save_together():\n write_text(sys.argv[1], 'half')\n print(flush=True)\n sys.stdin.read()"
    with python(code, tmp_path / "a.txt", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_text(tmp_path / "b.txt", "b")
        assert len(list(tmp_path.iterdir())) == 2
        process.kill()
    write_text(tmp_path / "c.txt", "c")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["b.txt", "c.txt"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("more", [[], ["--by", "query", "--format", "json"]])
def test_a_full_stdout_is_one_message(more, project):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "workbench", *EVAL, *more], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (2, "error: the output cannot be written: No space left on device.\n")


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [
        ([*EVAL, "--resamples", 10**9], "1,000,000 resamples"),
        ([*EVAL, "-m", f"P@{10**20}"], "999,999,999"),
        ([*EVAL, "--scale", f"0-{10**9}"], "1,001 grades"),
        (["pool", *EVAL[1:], "--depth", 10**20], "999,999,999"),
    ],
)
def test_a_limit_is_named(arguments, limit, project, cli):
    done = cli(*arguments)
    assert done.code == 2 and f"limit is {limit}" in done.err


@pytest.mark.parametrize("command", [["export", EVAL[1]], ["select", *EVAL[1:], "--budget", 50]])
def test_an_output_never_replaces_a_persons_table(command, project, cli):
    theirs = project / "human_annotations/sample/sim-person-1.tsv"
    before = theirs.read_bytes()
    done = cli(*command, "--output", theirs)
    assert done.code == 2 and "among people's labels" in done.err and theirs.read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="needs named pipes")
def test_a_read_only_file_or_a_pipe_is_not_replaced(write, tmp_path):
    kept, pipe = write("kept.txt", "mine"), tmp_path / "pipe"
    kept.chmod(0o444)
    os.mkfifo(pipe)
    for path, cause in ((kept, "read-only"), (pipe, "a pipe")):
        for attempt in (check_output, lambda path: write_text(path, "new")):
            with pytest.raises(wb.InputError, match=cause):
                attempt(path)
    assert kept.read_text() == "mine\n" and pipe.is_fifo()


def test_a_colleague_can_take_the_lock_next(tmp_path):
    with lock_for_update(tmp_path / "all.txt"):
        assert (tmp_path / ".all.txt.lock").stat().st_mode & 0o666 == 0o666


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["=A1"])])
def test_no_kind_of_text_column_holds_a_formula(dtype, tmp_path):
    table = wb.table(pl.DataFrame({"system": pl.Series(["=A1"], dtype=dtype)}))
    assert wb.save(table, tmp_path / "a.csv").read_text() == "system\n'=A1\n"
