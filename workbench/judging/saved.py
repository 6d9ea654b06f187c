"""A saved judge: `llm/NAME.jsonl` in a collection, with a line for each label.

The first line's `made_with` holds the prompt, model and settings. It is JSON within a string, so that any reader of
labels takes it for one more text. Files of the first release have only the model, in `llm`.
"""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from workbench.collection.loading import Collection
from workbench.judging.grading import Grading
from workbench.llm.client import Client
from workbench.llm.request import Request
from workbench.messages import InputError, count, listing
from workbench.reading.files import read_text
from workbench.saving import check_output, updating, write_text

VERSION = 1


def setup_of(grading: Grading, client: Client) -> str:
    """A hash that tells one judge from another: the same name with another model or prompt would mix two."""
    request = Request(grading.template("", ""), 0, n=grading.completions)
    return request.key(str(grading.prompt.scale), client.model, client.parameters)[:12]


def judge_file(collection: Collection | None, name: str, setup: str) -> Path:
    """Where to save, checked before any money is spent."""
    if collection is None:
        raise InputError("To save the labels, give the collection that they belong to.")
    path = _path(collection, name)
    saved = _read(path)
    _refuse_other_judge(saved, path, name, setup)
    if name in collection.judges and not saved and f"llm/{path.name}" not in collection.files["file"]:
        raise InputError(f"{collection.name} already has a judge {name!r}. Give this one a name of its own.")
    check_output(path)
    return path


def _refuse_other_judge(saved: list[dict[str, Any]], path: Path, name: str, setup: str) -> None:
    if any((row.get("judge"), row.get("setup")) != (name, setup) for row in saved):
        raise InputError(f"{path} holds labels from another model or prompt. Give this judge a name of its own.")


def save_labels(labels: pl.DataFrame, path: Path, name: str, grading: Grading, client: Client) -> None:
    """Add the graded pairs to the judge's file. An earlier row stays unless its grade has changed."""
    labels = labels.drop_nulls("grade").drop("error", "reply", "status")
    setup = setup_of(grading, client)
    labels = labels.with_columns(llm=pl.lit(client.model), setup=pl.lit(setup))
    with updating(path):
        saved = _read(path)
        _refuse_other_judge(saved, path, name, setup)  # Another run may have taken the name meanwhile.
        rows = {(row["query_id"], row["doc_id"]): row for row in saved}
        earlier = _made_with(saved, path)
        for row in labels.iter_rows(named=True):
            pair = (row["query_id"], row["doc_id"])
            if pair not in rows or rows[pair].get("grade") != row["grade"]:
                rows[pair] = row
        if rows:
            # A call that was served from the cache has not seen what the server refuses, or how long the model thinks.
            made_with = _describe(grading, client) if earlier is None else earlier
            next(iter(rows.values()))["made_with"] = json.dumps(made_with, ensure_ascii=False)
            write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values()))


def judge_setup(collection: Collection, judge: str) -> dict[str, Any] | None:
    """What made a saved judge: its `model`, `messages`, `temperature` and other settings. None if that is not known.

    In `messages`, each pair's texts stand as `{query}`, `{passage}` and so on.

    >>> wb.judge_setup(sample, "author-model") is None
    True
    """
    path = _path(collection, judge)
    try:
        rows = [row for row in _read(path) if row.get("judge") == judge and "setup" in row]
    except _NotOursError:
        return None
    return (_made_with(rows, path) or {"model": rows[0].get("llm")}) if rows else None


def provenance(collection: Collection, judge: str) -> str | None:
    """A sentence for a paper on the model, prompt and settings of a saved judge. None for any other judge."""
    if (made := judge_setup(collection, judge)) is None:
        return None
    if "messages" not in made:
        return f"The labels of {judge} are from {made['model']}."
    languages = {"en": "the built-in English prompt", "pt": "the built-in Portuguese prompt"}
    prompt = languages.get(made["built_in"], "a custom prompt, which is saved with the labels,")
    shots = f" and {count(made['examples'], 'example')}" if made["examples"] else ""
    settings = ["the model's own temperature" if made["temperature"] is None else f"temperature {made['temperature']}"]
    if made["completions"] > 1:
        settings.append(f"{made['completions']} completions a pair")
    settings += [f"{name} {value}" for name, value in made["parameters"].items() if value is not None]
    using = f"{prompt}{shots}".removesuffix(",")
    return (
        f"The labels of {judge} are from {made['model']}, which graded on the scale {made['scale']} with {using}, "
        f"using {listing(settings, 20)}."
    )


class _NotOursError(InputError):
    """The file is not JSON Lines, so no judge was saved to it."""


def _describe(grading: Grading, client: Client) -> dict[str, Any]:
    prompt, parameters = grading.prompt, dict(client.parameters)
    temperature = parameters.pop("temperature", None if "temperature" in client._refused else grading.temperature)
    return {
        "version": VERSION,
        "model": client.model,
        "built_in": prompt.built_in,
        "messages": grading.template(),
        "examples": sum(message["role"] == "assistant" for message in prompt.opening),
        "scale": str(prompt.scale),
        "result_regex": prompt.pattern and prompt.pattern.pattern,
        "temperature": temperature,
        "completions": grading.completions,
        "max_tokens": max(grading.max_tokens, client.account.raised_limit),
        "parameters": parameters,
    }


def _made_with(rows: list[dict[str, Any]], path: Path) -> dict[str, Any] | None:
    text = next((row["made_with"] for row in rows if row.get("made_with")), None)
    try:
        made = None if text is None else json.loads(text)
        newer = made is not None and made["version"] > VERSION
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{path}: made_with cannot be read. Remove that key to use the labels without it.") from None
    if newer:
        raise InputError(f"{path}: a newer release saved this judge. Upgrade to use its settings.")
    return made


def _path(collection: Collection, name: str) -> Path:
    return collection.path / "llm" / f"{re.sub(r'[^A-Za-z0-9.+-]+', '_', name).strip('._') or 'judge'}.jsonl"


def _read(path: Path) -> list[dict[str, Any]]:
    rows = []
    for number, line in enumerate(read_text(path).split("\n") if path.exists() else [], 1):
        try:
            rows += [dict(json.loads(line))] if line.strip() else []
        except (TypeError, ValueError):
            raise _NotOursError(f"{path}, line {number}: not a JSON object, so labels cannot be added.") from None
    return rows
