import json
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

import workbench.cli
from tests.widgets.driving import serve
from workbench.cli import COMMANDS
from workbench.project import init_project

QRELS, RUNS = "data/sample/llm/author-model.txt", "data/sample/runs"


@pytest.mark.parametrize(
    ("arguments", "columns", "rows"),
    [
        (
            ["agree", "data/sample", "--against", "author-model"],
            "judge_a judge_b n kappa kappa_low kappa_high kappa_linear kappa_quadratic alpha_ordinal spearman pearson",
            5,
        ),
        (["agree", "data/sample/llm", "--by", "query", "--scale", "0-3"], "judge_a judge_b query_id n kappa", 60),
        (["pool", QRELS], "query_id judged relevant", 20),
        (["pool", QRELS, RUNS], "query_id judged relevant grade_0 grade_1 grade_2 grade_3 pooled unjudged", 20),
        (["eval", QRELS, RUNS, "-m", "map", "-m", "P@5"], "system measure value low high", 12),
        (["eval", QRELS, RUNS, "--by", "query"], "system query_id measure value", 120),
        (["eval", "data/sample/llm", RUNS], "judge system measure value low high", 18),
    ],
)
def test_the_columns_that_programs_rely_on(arguments, columns, rows, project, cli):
    names = columns.split()
    records = json.loads(cli(*arguments, "--format", "json").out)
    assert (list(records[0])[: len(names)], len(records)) == (names, rows)
    tsv, table, latex = (cli(*arguments, "--format", name).out.splitlines() for name in ("tsv", "table", "latex"))
    assert tsv[0].split("\t")[: len(names)] == table[0].split()[: len(names)] == names
    assert (len(tsv), len(table), sum(line.endswith(r"\\") for line in latex)) == (rows + 1, rows + 2, rows + 1)


def test_undefined_is_null_with_its_reason(cli, write):
    done = cli("agree", write("a.txt", "t1 0 elm 0"), write("b.txt", "t1 0 elm 0"), "--format", "json")
    assert json.loads(done.out)[0]["kappa"] is None
    assert "a with b: both judges used one and the same grade" in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["agree", "nowhere.txt"], "nowhere.txt: there is no such file"),
        (["agree", QRELS], "needs two judges"),
        (["agree", "data/sample", "--against", "author"], "no judge 'author'. The choices are: author-model"),
        (["agree", "data/sample/llm", "--column", "grade"], "ROLE=NAME"),
        (["eval", f"{RUNS}/bm25.txt", QRELS], "a run, where labels were expected"),
        (["eval", QRELS, QRELS], "TREC qrels, where a run was expected"),
        (["eval", QRELS, RUNS, "-m", "best"], "no measure 'best'"),
        (["fetch", "llmjudje"], "The choices are: llmjudge"),
        (["lab", "data"], "workbench init"),
    ],
)
def test_bad_input_exits_2(arguments, cause, project, cli):
    done = cli(*arguments)
    assert (done.code, done.out) == (2, "") and cause in done.err


def test_init_keeps_what_is_there(project, cli):
    (project / "notebooks/01-tour.ipynb").write_text("mine")
    (project / QRELS).unlink()
    assert "Wrote 1 file." in cli("init", project).err
    assert (project / "notebooks/01-tour.ipynb").read_text() == "mine"


def test_init_copies_what_was_shipped_not_what_a_clone_has_become(tmp_path, write, monkeypatch):
    for name in ("notebooks/01.ipynb", "data/sample/a.tsv", "data/sample-rag/a.csv", "human_annotations/sample/a.tsv"):
        clone = write(f"clone/{name}", "shipped").parents[name.count("/")]
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "a"],
    ):
        subprocess.run(["git", *command], cwd=clone, check=True, capture_output=True)
    write("clone/notebooks/01.ipynb", "edited")
    write("clone/human_annotations/sample/me.jsonl", "mine")
    monkeypatch.setattr("workbench.project.starter_root", lambda: clone)
    assert len(init_project(tmp_path / "new")) == 5
    assert (tmp_path / "new/notebooks/01.ipynb").read_text() == "shipped\n"


def test_lab_serves_the_project(project, tmp_path):
    with serve(["workbench", "lab", "--no-browser", "--port=28888"], project / "notebooks", tmp_path) as server:
        listing = json.load(urlopen(f"{server.url}/api/contents/notebooks?token={server.token}"))
    assert "01-tour.ipynb" in [entry["name"] for entry in listing["content"]]


def test_every_command_and_public_name_is_there(cli):
    modules = {file.stem for file in Path(workbench.cli.__file__).parent.glob("commands/[a-z]*.py")}
    assert modules <= {dotted.partition(":")[0].rpartition(".")[2] for _, dotted in COMMANDS.values()}
    assert all(cli(name, "--help").out.startswith(f"Usage: workbench {name}") for name in COMMANDS)
    assert all(getattr(workbench, name) for name in workbench.__all__)
    assert callable(workbench.agreement) and callable(workbench.leaderboard)


@pytest.mark.parametrize(("command", "unneeded"), [(None, {"polars", "numpy"}), ("eval", set())])
def test_nothing_heavy_is_imported_before_it_is_needed(command, unneeded):
    code = f"import sys, workbench.cli as c; c.build_app({command!r}); print(*{{m.split('.')[0] for m in sys.modules}})"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "typer" in loaded and not loaded & {
        *unneeded,
        "plotly",
        "scipy",
        "sklearn",
        "openai",
        "ipywidgets",
        "pandas",
    }


def test_eval_finds_the_ids_of_one_word_queries(cli, write):
    labels = write("a.csv", "query,doc_id,grade", "laptop,a,0", "laptop,b,1")
    done = cli("eval", labels, write("r.txt", "1 Q0 a 1 2 s", "1 Q0 b 2 1 s"), "-m", "RR", "--format", "json")
    assert json.loads(done.out)[0]["value"] == 0.5


def test_a_short_line_is_not_made_up_for_by_a_long_one(cli, write):
    done = cli("eval", write("q.txt", "1 0 a 1"), write("r.txt", "1 Q0 a 1 3 7", "1 Q0 b 2.5 7", "1 Q0 c 3 1 7 x"))
    assert done.code == 2 and "r.txt, line 2" in done.err


def test_the_flag_that_a_message_names_is_the_one_that_helps(write, cli):
    qrels, run = write("q.txt", "t1 0 elm 1"), write("run.csv", "qid,docno,bm25", "t1,elm,1.5")
    assert "--run-column score=bm25" in cli("eval", qrels, run).err
    assert cli("eval", qrels, run, "--run-column", "score=bm25").code == 0
    sheet = write("sheet.csv", "qid,sku,grade", "t1,elm,1", "t1,elm,2")
    assert cli("export", sheet, "--column", "doc_id=sku", "--duplicates", "last").out == "t1 0 elm 2\n"
    assert cli("estimate", qrels, run, "--run-column", "score=bm25", "-m", "DCG@1", "--human", sheet,
               "--human-column", "doc_id=sku", "--duplicates", "last").code == 0  # fmt: skip


def test_one_file_of_a_collection_has_its_threshold(project, cli):
    assert "relevant from grade 2, as declared" in cli("eval", QRELS, RUNS, "-m", "P@10").err
    assert (
        cli("pool", QRELS).out
        == cli("pool", QRELS, "--relevant-from", 2).out
        != cli("pool", QRELS, "--relevant-from", 1).out
    )


def test_a_plan_does_not_replace_an_input_and_a_replaced_file_keeps_its_permissions(project, cli):
    before = Path(QRELS).read_bytes()
    assert "is an input" in cli("select", QRELS, RUNS, "--budget", 40, "--output", QRELS).err
    assert Path(QRELS).read_bytes() == before
    Path("plan.tsv").touch(mode=0o600)
    assert cli("select", QRELS, RUNS, "--budget", 40, "--output", "plan.tsv").code == 0
    assert Path("plan.tsv").stat().st_mode & 0o777 == 0o600
