"""A small clean file for each reader, with those that the benchmarks keep in their own folders."""

from importlib import import_module
from pathlib import Path

import workbench as wb
from tests.reading.forms import DOCS, Sample, document, labels, lines, runs, table, texts
from workbench.benchmarks import BENCHMARKS
from workbench.collection.settings import read_settings
from workbench.judging.prompts import _read_prompt, read_examples
from workbench.reading.formats.annotation_log import read_log
from workbench.reading.formats.plan import as_plan

FIXTURES = Path(__file__).parents[1] / "fixtures"
GRADED = [{"query_id": f"t{i // 2}", "doc_id": doc, "grade": i} for i, doc in enumerate(DOCS)]
SAID = {"role": "user", "content": "Café?"}
CHOICE = {"from_name": "grade", "value": {"choices": ["2"]}}
TASK = {"id": 1, "data": {"query": "é", "text": "b"}, "annotations": [{"completed_by": 1, "result": [CHOICE]}]}
RECORD = {"fields": {"query": "é"}, "metadata": {"doc_id": "b"}, "responses": {"q": [{"value": 2, "user_id": "u"}]}}
SETTINGS = """version = 1
description = "Café"
scale = "0-1"
names = ["No", "Yes"]
relevant_from = 1
[judges.gpt]
scale = "0-3"
[columns."a.csv"]
doc_id = "sku"
[files."b.csv"]
kind = "run"
encoding = "cp932"
"""

_SAMPLES = [
    Sample("prels.txt", labels, "".join(f"t1 {d} {i} 1 0.5\n" for i, d in enumerate(DOCS)), per_line=True),
    Sample("ranklib.txt", labels, "# qid:1: café\n" + "".join(f"{i} qid:1 # {d}\n" for i, d in enumerate(DOCS))),
    Sample("r.txt", labels, '"qid" "doc" "rel"\n' + "".join(f'"{i}" "t1" "{d}" {i}\n' for i, d in enumerate(DOCS, 1))),
    Sample("colon-topics.txt", texts, "".join(f"{i}:why {d}\n" for i, d in enumerate(DOCS)), per_line=True),
    Sample(
        "topics.sgml",
        texts,
        "".join(f"<top>\n<num> {i}\n<title> {d}\n<desc> Why?\n</top>\n" for i, d in enumerate(DOCS)),
    ),
    document("topics.json", texts, {"t1": "élm", "t2": "oak"}),
    document("argilla.json", labels, [RECORD]),
    lines("rankllm.jsonl", runs, *({"query": {"qid": d}, "candidates": [{"docid": d, "score": 1}]} for d in DOCS)),
    table(
        "preferences.tsv",
        lambda path: wb.read_preferences(path).rows(),
        ("query_id", "doc_a", "doc_b", "winner"),
        *(("t1", d, "ash", d) for d in DOCS),
    ),
    Sample("qrels.txt", labels, "".join(f"t{i // 2} 0 {d} {i}\n" for i, d in enumerate(DOCS)), per_line=True),
    Sample("run.txt", runs, "".join(f"t1 Q0 {d} {i} {9 - i}.5 tag\n" for i, d in enumerate(DOCS)), per_line=True),
    table(
        "labels.tsv", labels, ("query_id", "doc_id", "grade"), *(tuple(r.values()) for r in GRADED), ("t3", "é", 1.5)
    ),
    table("run.tsv", runs, ("query_id", "doc_id", "score"), *(("t1", d, i + 0.5) for i, d in enumerate(DOCS))),
    table("passages.tsv", texts, ("doc_id", "passage"), *((d, f"Of {d}; and more, too") for d in DOCS)),
    table("queries.tsv", texts, ("query_id", "query"), *((d, f"why {d}") for d in DOCS)),
    table(
        "plan.tsv",
        lambda path: as_plan(path).rows(),
        ("query_id", "doc_id", "probability", "plan_version", "measure", "budget", "seed"),
        *(("t1", d, 0.125, 1, "DCG@8", 5, 0) for d in DOCS),
    ),
    lines("labels.jsonl", labels, *GRADED),
    document("nested.json", labels, {"t1": {"élm": 1, "fir": 0}, "t2": {"oak": 2}}),
    document("studio.json", labels, [TASK]),
    document("prompt.json", _read_prompt, SAID),
    document("examples.json", read_examples, [[SAID, SAID]]),
    Sample(
        "log.jsonl",
        lambda path: read_log(path).drop("line").rows(),
        (FIXTURES / "annotation-log-v1.jsonl").read_text("utf-8"),
    ),
    Sample("collection.toml", lambda path: read_settings(path.parent), SETTINGS),
]
for package in BENCHMARKS:
    _SAMPLES += import_module(package.replace("workbench", "tests") + ".samples").SAMPLES
SAMPLES = {sample.name: sample for sample in _SAMPLES}


def present(*names):
    """Those of these samples whose benchmark is there."""
    return [name for name in names if name in SAMPLES]
