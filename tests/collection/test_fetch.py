import hashlib
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from pytest import approx

import workbench as wb
from workbench.benchmarks import BENCHMARKS
from workbench.collection import fetching as fetch

QRELS = b"t1 0 elm 1\n"


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A server on loopback with one published file, and a catalogue that pins it."""
    file = tmp_path / "site/lab/trees/abc/raw qrels/a.txt"
    file.parent.mkdir(parents=True)
    file.write_bytes(QRELS)
    entry = [
        "data/trees/a.txt",
        "trees/a.txt",
        "lab/trees",
        "abc",
        "raw qrels/a.txt",
        hashlib.sha256(QRELS).hexdigest(),
    ]
    (tmp_path / "trees.tsv").write_text("target\tmirror\trepository\tcommit\tpath\tsha256\n" + "\t".join(entry))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(fetch, "UPSTREAM", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(fetch, "CATALOGUE", tmp_path)
        monkeypatch.delenv("WORKBENCH_MIRROR", raising=False)
        yield file
        server.shutdown()


def test_a_download_is_made_once_and_an_edit_is_kept(upstream, project, cli):
    assert cli("fetch", "trees").code == 0
    assert wb.load("trees").labels.height == 1
    upstream.unlink()
    (project / "data/trees/a.txt").write_text("mine")
    again = cli("fetch", "trees")
    assert (again.code, (project / "data/trees/a.txt").read_text()) == (0, "mine") and "was kept" in again.err


@pytest.mark.parametrize(
    ("harm", "cause"), [(Path.unlink, "404 Client Error"), (lambda f: f.write_text("other"), "SHA-256")]
)
def test_a_failed_download_leaves_no_file(harm, cause, upstream, project, cli):
    harm(upstream)
    failed = cli("fetch", "trees")
    assert failed.code == 2 and cause in failed.err
    assert [file.name for file in (project / "data/trees").iterdir()] == [".gitignore"]


@pytest.mark.parametrize(
    ("name", "judges", "runs", "other", "kappa"),
    [
        ("quati", 5, 6, "annotator_01_240_annotations_with_questions", 0.3070),
        ("llmjudge", 34, 0, "RMITIR-llama70B", 0.2657),
        ("trec-dl-2019", 4, 3, "gpt-4o.umbrela", 0.3626),
        ("trec-dl-2021", 7, 0, "gpt-4o.umbrela", 0.3712),
    ],
)
def test_the_public_collections(name, judges, runs, other, kappa, datasets, project, cli, monkeypatch):
    if name == "quati" and "workbench.quati" not in BENCHMARKS:
        pytest.skip("needs the benchmark quati")
    monkeypatch.setenv("WORKBENCH_MIRROR", str(datasets))
    assert cli("fetch", name).code == 0
    found = wb.load(name)
    assert (len(found.judges), len(found.systems)) == (judges, runs) and "left out" not in found.files["kind"]
    pairs = wb.agreement(found.labels, against=found.reference, resamples=0)
    assert pairs.filter(judge_b=other)["kappa"][0] == approx(kappa, abs=5e-5)

    if not shutil.which("git"):
        pytest.skip("needs git")
    (found.annotations / "mine.jsonl").touch()
    subprocess.run(["git", "init", "-q"], check=True)
    tracked = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True).split()
    assert [file for file in tracked if f"/{name}/" in file] == [f"human_annotations/{name}/mine.jsonl"]


def test_a_misprint_is_corrected_also_in_a_file_that_was_fetched_before(upstream, project, tmp_path, recwarn):
    wb.fetch("trees")
    header, entry = (tmp_path / "trees.tsv").read_text().splitlines()
    (tmp_path / "trees.tsv").write_text(f"{header}\tmisprint\tcorrection\n{entry}\telm\toak")
    for _ in range(2):
        assert wb.fetch("trees")[0].read_text() == "t1 0 oak 1\n" and not recwarn


def test_the_topic_that_trec_dl_2019_has_garbled(datasets, project, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MIRROR", str(datasets))
    wb.fetch("trec-dl-2019")
    assert "cerebral" in wb.load("trec-dl-2019").queries.filter(query_id="527433")["query"].item()
