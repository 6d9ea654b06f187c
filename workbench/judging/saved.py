"""A saved judge: `llm/NAME.jsonl` in a collection, with a line for each label.

The first line's `made_with` holds the prompt, model and settings. It is JSON within a string, so that any reader of
labels takes it for one more text. Files of the first release have only the model, in `llm`. Version 1 lacks `server`
and `criteria`, and always has a `temperature`.
"""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from workbench.collection.criteria import NO_CRITERION
from workbench.collection.loading import Collection
from workbench.frames import KEY_COLUMNS
from workbench.judging.grading import Grading
from workbench.judging.standin import PATH
from workbench.llm.client import Client, Report
from workbench.llm.request import Json, Request
from workbench.messages import InputError
from workbench.reading.files import read_text
from workbench.saving import check_output, lock_for_update, write_text

VERSION = 2
_KEY = (*KEY_COLUMNS, "criterion")
_UNKNOWN = "unknown"
_RENAME_ADVICE = "Give this judge a name of its own."


def identify(grading: Grading, client: Client) -> tuple[str, str]:
    """What tells one judge from another: a hash of its model, prompt and settings, and its server."""
    request = Request(grading.template(query="", passage=""), 0, n=grading.completions)
    setup = request.key(str(grading.scales[0]), client.model, client.parameters)[:12]
    # The stand-in gets another port each time that it starts.
    return setup, "simulated" if client.endpoint.url.endswith(PATH) else client.endpoint.url


def check_judge(collection: Collection | None, name: str, grading: Grading, client: Client) -> Path:
    """Where to save, checked before any money is spent."""
    if collection is None:
        raise InputError("To save the labels, give the collection that they belong to.")
    path = _path(collection, name)
    saved, _ = _read_for_judge(path, name, *identify(grading, client))
    if name in collection.judges and not saved and f"llm/{path.name}" not in collection.files["file"]:
        raise InputError(f"{collection.name} already has a judge {name!r}. {_RENAME_ADVICE}")
    check_output(path, own=True)
    return path


def save_labels(
    labels: pl.DataFrame, report: Report[Any], path: Path, name: str, grading: Grading, client: Client
) -> None:
    """Add the graded labels to the judge's file. An earlier row stays unless its grade or its texts have changed."""
    setup, server = identify(grading, client)
    labels = (
        labels.drop_nulls("grade")
        .drop("error", "reply", "status")
        .with_columns(llm=pl.lit(client.model), setup=pl.lit(setup))
    )
    with lock_for_update(path):
        saved, earlier = _read_for_judge(path, name, setup, server)  # Another run may have taken the name meanwhile.
        rows = {tuple(map(row.get, _KEY)): row for row in saved}
        for row in labels.iter_rows(named=True):
            old = rows.get(key := tuple(map(row.get, _KEY)), {})
            if (old.get("grade"), old.get("text_hash")) != (row["grade"], row.get("text_hash")):
                if "server" not in earlier and old.get("grade", row["grade"]) != row["grade"]:
                    raise InputError(f"{path} has other grades, from a server that it does not name. {_RENAME_ADVICE}")
                rows[key] = {column: value for column, value in row.items() if value is not None}
        if rows:
            made_with = _describe_settings(report, grading, client, earlier) | {"server": server}
            next(iter(rows.values()))["made_with"] = json.dumps(made_with, ensure_ascii=False)
            write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values()), own=True)


def judge_setup(collection: Collection, judge: str) -> Json | None:
    """What made a saved judge: its `model`, `server`, `messages` and settings. None if that is not known.

    In `messages`, each item's texts stand as `{query}`, `{passage}` and so on. The `temperature` is None if the model
    refused one. It is absent if it is not known for every reply, or if the provider may have ignored it.

    >>> wb.judge_setup(sample, "author-model") is None
    True
    """
    path = _path(collection, judge)
    try:
        rows = [row for row in _read(path) if row.get("judge") == judge and "setup" in row]
    except _NotJsonLinesError:
        return None
    return (_made_with(rows, path) or {"model": rows[0].get("llm")}) if rows else None


class _NotJsonLinesError(InputError):
    """The file is not JSON Lines, so no judge was saved to it."""


def _describe_settings(report: Report[Any], grading: Grading, client: Client, earlier: Json) -> Json:
    """The settings as the cache has them for these replies, as far as they hold for the `earlier` ones too."""
    prompt = grading.prompt
    may_ignore = client.endpoint.may_ignore
    parameters = {name: value for name, value in client.parameters.items() if not may_ignore(name)}
    usages = [result.usage for row, result in enumerate(report.results) if result.values and row not in grading.settled]
    requested = parameters.pop("temperature", grading.temperature)
    temperatures = {
        _UNKNOWN if usage.refused is None else None if "temperature" in usage.refused else requested for usage in usages
    }
    if earlier:
        temperatures.add(earlier.get("temperature", _UNKNOWN))
    is_known = len(temperatures) == 1 and _UNKNOWN not in temperatures and not may_ignore("temperature")
    return {
        "version": VERSION,
        "model": client.model,
        "built_in": prompt.built_in,
        "messages": grading.template(),
        "examples": sum(message["role"] == "assistant" for message in prompt.examples),
        "scale": str(grading.scales[0]) if NO_CRITERION in prompt.rubric else None,
        "criteria": {name: str(criterion.scale) for name, criterion in prompt.rubric.items() if name != NO_CRITERION},
        "result_regex": prompt.pattern and prompt.pattern.pattern,
        **({"temperature": temperatures.pop()} if is_known else {}),
        "completions": grading.completions,
        "max_tokens": max(grading.limit, earlier.get("max_tokens", 0), *(usage.raised or 0 for usage in usages)),
        "parameters": parameters,
    }


def _read_for_judge(path: Path, name: str, setup: str, server: str) -> tuple[list[Json], Json]:
    """The rows and the `made_with` of a file that this judge may add to."""
    rows = _read(path)
    made_with = _made_with(rows, path)
    if any((row.get("judge"), row.get("setup")) != (name, setup) for row in rows):
        raise InputError(f"{path} holds labels from another model or prompt. {_RENAME_ADVICE}")
    if made_with.get("server", server) != server:
        raise InputError(f"{path} holds labels from another server, {made_with['server']}. {_RENAME_ADVICE}")
    return rows, made_with


def _made_with(rows: list[Json], path: Path) -> Json:
    try:
        made_with = json.loads(next((row["made_with"] for row in rows if row.get("made_with")), "{}"))
        is_newer = made_with and made_with["version"] > VERSION
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{path}: made_with cannot be read. Remove that key to use the labels without it.") from None
    if is_newer:
        raise InputError(f"{path}: a newer release saved this judge. Upgrade to use its settings.")
    return made_with


def _path(collection: Collection, name: str) -> Path:
    return collection.path / "llm" / f"{re.sub(r'[^A-Za-z0-9.+-]+', '_', name).strip('._') or 'judge'}.jsonl"


def _read(path: Path) -> list[Json]:
    rows = []
    for number, line in enumerate(read_text(path).split("\n") if path.exists() else [], 1):
        try:
            rows += [dict(json.loads(line))] if line.strip() else []
        except (TypeError, ValueError):
            raise _NotJsonLinesError(f"{path}, line {number}: not a JSON object, so labels cannot be added.") from None
    return rows
