"""`wb.bioasq.run`: retrieval from `search` and answers from `llm`, joined into a submission."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from workbench.benchmarks import BENCHMARKS
from workbench.bioasq.baseline.answering import Asked, answer
from workbench.bioasq.questions import BioasqQuestion, read_questions
from workbench.llm.client import Client, say
from workbench.llm.endpoint import find_endpoint
from workbench.messages import InputError, count, listing, note
from workbench.reading.documents import read_json
from workbench.reading.files import other_encoding
from workbench.saving import StrPath, check_output, write_text
from workbench.threads import in_threads

Entry = dict[str, Any]
# What was found for a question, and why each kind of search failed if it did.
Retrieved = tuple[Entry, dict[str, str]]
_KINDS = ("documents", "snippets", "concepts", "triples", "exact_answer", "ideal_answer")


def run(
    questions: StrPath,
    output: StrPath,
    *,
    corpus: StrPath | None = None,
    given_snippets: bool = False,
    mesh: bool = False,
    sparql: str | None = None,
    eutils_url: str | None = None,
    mesh_url: str | None = None,
    concept_url: str | None = None,
    model: str | None = "",
    max_tokens: int = 1000,
    timeout: float = 120.0,
    encoding: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Write a baseline submission to `output`, and return `query_id, kind, status, error` for each question.

    The status is `answered`, `cached`, `failed` (in any part) or `unasked`. With `model=None`, or with no key, answers
    come from term frequency. docs/bioasq-baseline.md explains the arguments. `options` are the client's, as in
    `wb.judge`.

    >>> gold = "data/sample/bioasq/gold.json"
    >>> wb.bioasq.run(gold, "baseline.json", corpus=gold, model=None)["status"].unique().to_list()
    ['answered']
    """
    if "workbench.search" not in BENCHMARKS:
        raise InputError(
            "BioASQ's baseline runs on the engines of the search benchmark, which this installation lacks."
        )
    from workbench.bioasq.baseline import retrieval

    output = Path(output).expanduser()
    if sum(map(bool, (corpus, given_snippets, eutils_url))) > 1:
        raise InputError("The snippets have one source: give only one of --corpus, --given-snippets and --eutils-url.")
    check_output(output, [questions, corpus])
    if concept_url and "{}" not in concept_url:
        raise InputError("--concept-url needs {} where the MeSH id goes.")
    with other_encoding(encoding):
        parsed_questions = _read_answerable(questions)
    endpoint = find_endpoint(model or "", options.get("base_url"), options.get("api_key"))
    missing_key = endpoint.key_name if model is not None and endpoint.lacks_key else None
    client = None if model is None or missing_key else Client(model, timeout=timeout, **options)
    if missing_key:
        note(f"{missing_key} is not set, so answers come from term frequency, and yes/no is always yes.")

    addresses = {"eutils_url": eutils_url, "mesh_url": mesh_url, "sparql": sparql, "concept_url": concept_url}
    with (
        other_encoding(encoding),
        retrieval.open_sources(corpus, given_snippets, mesh, timeout, **addresses) as sources,
    ):
        retrieved = in_threads(lambda question: retrieval.retrieve(sources, question.body), parsed_questions, 3)

    entries, answerable = _entries(parsed_questions, retrieved, given_snippets)
    failures = _failures(parsed_questions, [failed for _, failed in retrieved])
    if not entries:
        raise InputError(f"Nothing was written. {failures[0]}")
    if given_snippets and not any(task.snippets for _, task in answerable):
        raise InputError(f"{questions}: no question comes with snippets.")
    if no_snippets := [entry["id"] for entry, task in answerable if not task.snippets]:
        note(f"No snippets to answer from for {count(len(no_snippets), 'question')}: {listing(no_snippets, 3)}.")

    report = answer(client, [task for _, task in answerable], max_tokens=max_tokens) if client else None
    for number, (entry, task) in enumerate(answerable):
        entry |= next(iter(report.results[number].values), {}) if report else retrieval.extract_answers(*task)
    is_partial = bool(failures or (report and not all(result.values for result in report.results)))
    _write(output, entries, missing_key, is_partial)
    for failure in failures:
        note(failure)
    outcomes: dict[str, tuple[str, str | None]] = {}
    if report:
        report.conclude("question")
        outcomes = {entry["id"]: (r.status, r.error) for (entry, _), r in zip(answerable, report.results, strict=True)}
    return _statuses(parsed_questions, retrieved, outcomes)


def _read_answerable(path: StrPath) -> list[BioasqQuestion]:
    questions = read_questions(path)
    if lacking := [question.id for question in questions if not (question.type and question.body.strip())]:
        raise InputError(f"{path}, question {lacking[0]}: a question needs a type and a body.")
    return questions


def _entries(
    questions: list[BioasqQuestion], retrieved: list[Retrieved], given_snippets: bool
) -> tuple[list[Entry], list[tuple[Entry, Asked]]]:
    """The submission's entries so far, and those that can be answered, each with what to answer it from."""
    entries = []
    answerable = []
    for question, (ranked_lists, failed) in zip(questions, retrieved, strict=True):
        if ranked_lists or "documents" not in failed:
            entries.append({"id": question.id, "type": question.type, "body": question.body} | ranked_lists)
        if "documents" not in failed:
            texts = (
                [s.text for s in question.snippets] if given_snippets else [s["text"] for s in ranked_lists["snippets"]]
            )
            answerable.append((entries[-1], Asked(question.type, question.body, texts)))
    return entries, answerable


def _write(output: Path, entries: list[Entry], missing_key: str | None, is_partial: bool) -> None:
    """Write the submission, unless that would replace a better one."""
    try:
        earlier = {entry["id"]: entry for entry in read_json(output)["questions"]}
    except (InputError, LookupError, TypeError):
        earlier = {}
    answers = ((earlier.get(new["id"], {}).get("ideal_answer"), new.get("ideal_answer")) for new in entries)
    if missing_key and any(old != new for old, new in answers if None not in (old, new)):
        raise InputError(
            f"{output} is kept, as it has other answers, which may be a model's. Set {missing_key}, "
            "or replace them on purpose with --no-llm or model=None."
        )
    # The number of questions that have each kind of answer.
    before, now = (
        Counter(kind for entry in submission for kind in entry) for submission in (earlier.values(), entries)
    )
    if is_partial and any(before[kind] > now[kind] for kind in _KINDS):
        note(f"{output} is kept, as it holds more than this run found. Run again to finish.")
    else:
        write_text(output, json.dumps({"questions": entries}, indent=1) + "\n")
        say(f"Wrote {count(len(entries), 'question')} to {output}.")


def _statuses(
    questions: list[BioasqQuestion], retrieved: list[Retrieved], outcomes: dict[str, tuple[str, str | None]]
) -> pl.DataFrame:
    rows = []
    for question, (_, failed) in zip(questions, retrieved, strict=True):
        outcome = ("failed", "; ".join(failed.values())) if failed else outcomes.get(question.id, ("answered", None))
        rows.append((question.id, question.type, *outcome))
    return pl.DataFrame(rows, dict.fromkeys(["query_id", "kind", "status", "error"], str), orient="row")


def _failures(questions: list[BioasqQuestion], failed: list[dict[str, str]]) -> list[str]:
    lines = []
    for kind in dict.fromkeys(kind for by_kind in failed for kind in by_kind):
        errors = {
            question.id: by_kind[kind] for question, by_kind in zip(questions, failed, strict=True) if kind in by_kind
        }
        lines.append(
            f"The search for {kind} failed for {count(len(errors), 'question')} ({listing(errors, 3)}): "
            f"{next(iter(errors.values()))}."
        )
    return lines
