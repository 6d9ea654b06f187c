"""Grading a table as Quati's script does: from its history, and into its output."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.judging.grading import Grading
from workbench.llm.client import Client, Report, say
from workbench.llm.verdicts import Verdict
from workbench.messages import InputError, count, note
from workbench.quati import script
from workbench.quati.history import read_history, reuse
from workbench.reading.table import Table
from workbench.saving import check_output


def open_client(grading: Grading, model: str, output: Path | None, cache: Path | None, **options: Any) -> Client:
    """If the cache is a history of the script's, its grades are reused, and the client gets a cache beside it."""
    if output and (output.is_dir() or (cache and output.resolve() == cache.resolve())):
        raise InputError(f"{output} is a folder or the history, so the output cannot go there.")
    if cache and (earlier := read_history(cache.expanduser())):
        reuse(grading, earlier, model, str(cache))
        cache = cache.with_name(f"{cache.name}.sqlite")
        note(f"The history is left as it is. New replies go to {cache}.")
    return Client(model, cache=cache, **options)


def grade_table(table: Table, grading: Grading, client: Client, output: Path | None) -> Report[Verdict]:
    """Write the table's rows with their grades, to `output` or else to stdout."""
    if output:
        check_output(output)
    report = grading.run(client)
    header = [*table.header, *script.OUTPUT_COLUMNS, *grading.extra_schema()]
    graded = sum(bool(result.values) for result in report.results)
    if output and graded < len(report.results) and graded < (earlier := script.grades_in(output)):
        note(
            f"{output} is kept, as it has {count(earlier, 'grade')} and this run only {graded:,}. Run again to finish."
        )
    elif not report.results or any(result.values or result.status == "failed" for result in report.results):
        if output:
            script.write_output(output, header, _rows(table, grading, report))
        else:
            script.write_rows(sys.stdout, header, _rows(table, grading, report))
    failed = [row for row, result in enumerate(report.results) if result.status == "failed"]
    for row in failed[:5]:
        say(f"{table.at(table.lines[row])}: {report.results[row].error}.")
    report.conclude("pair")
    return report


def _rows(table: Table, grading: Grading, report: Report[Verdict]) -> Iterator[list[object]]:
    for cells, result in zip(table.cells.iter_rows(), report.results, strict=True):
        grade, reasoning, extra = grading.outcome(result)
        if grade is None:
            reply = "" if result.text is None else f". Reply: {result.text}"
            reasoning = f"{result.status.upper()}: {result.error}{reply}"
        into, out = result.usage.prompt_tokens, result.usage.completion_tokens
        usage = {"prompt_tokens": into, "completion_tokens": out, "total_tokens": into + (out or 0)} if into else None
        extra = [[_plain(value) for value in cell] if isinstance(cell, list) else cell for cell in extra]
        yield [
            *cells,
            _plain(grade),
            reasoning,
            usage,
            result.cost,
            result.usage.duration or None,
            result.saved_cost,
            *extra,
        ]


def _plain(grade: float | None) -> float | None:
    return int(grade) if grade is not None and grade.is_integer() else grade
