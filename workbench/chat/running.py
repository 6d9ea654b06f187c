"""`wb.chat.answer` and `wb.chat.judge`: running a benchmark's two steps on its files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from workbench.chat import layout
from workbench.chat.answering import Answering
from workbench.chat.benchmark import ANSWERS
from workbench.chat.formats.fastchat import answer_files, file_stem, read_answers
from workbench.chat.judging import Judging
from workbench.chat.local import LocalModel
from workbench.chat.matches import Match, make_matches
from workbench.chat.rules import automatic_zero, language_of
from workbench.llm.client import Client, say
from workbench.messages import InputError, choose, count, note
from workbench.reading.files import other_encoding
from workbench.saving import StrPath, check_output


def answer(
    benchmark: StrPath | None = None,
    *,
    model: str | None = None,
    model_path: str | None = None,
    name: str | None = None,
    questions: StrPath | None = None,
    question_begin: int | None = None,
    question_end: int | None = None,
    first_n: int | None = None,
    output: StrPath | None = None,
    num_choices: int = 1,
    max_tokens: int = 1024,
    system_prompt: str | None = None,
    strict: bool = True,
    batch_size: int = 8,
    revision: str | None = None,
    seed: int = 0,
    timeout: float = 300.0,
    dry_run: bool = False,
    encoding: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Have an API `model`, or the Hugging Face one at `model_path`, answer the questions that its file lacks.

    Returns `system, query_id, turn, answer, status, error` for each turn of the chosen questions. The status is
    `answered`, `cached`, `failed`, `pending` or `unasked`. A dry run returns one row of calls, tokens and cost.
    docs/chat.md explains the arguments. `options` are the client's, as in `wb.judge`: `base_url`, `budget` and so on.

    >>> wb.chat.answer("sample", model="any-model", first_n=2, dry_run=True)["calls"].item()
    4
    """
    name = name or model or model_path
    if not (name and (model or model_path) and file_stem(name)):
        raise InputError("Name the model with --model, or a Hugging Face model with --model-path.")
    if model_path and (options.get("base_url") or options.get("batch") or dry_run or options.get("budget") is not None):
        raise InputError("--model-path runs the model here, so it takes no --base-url, --batch, --budget or --dry-run.")
    if min(num_choices, max_tokens, batch_size) < 1:
        raise InputError("num_choices, max_tokens and batch_size must be 1 or more.")
    if name == model_path and Path(name).is_dir():
        name = Path(name).resolve().name
    with other_encoding(encoding):
        folder, _, chosen = layout.find_questions(benchmark, questions, question_begin, question_end, first_n)
        path = Path(
            output or folder / ANSWERS / f"{file_stem(name, answer_files(folder / ANSWERS))}.jsonl"
        ).expanduser()
        answering = Answering(path, name, num_choices, max_tokens, strict, system_prompt)
        if output:
            answering.refuse_other_models(chosen)
        todo = answering.todo(chosen)
        if kept := len(chosen) - len(todo):
            say(f"{path} already answers {kept:,} of {count(len(chosen), 'question')}.")
        if todo and not dry_run:
            check_output(path)
        if not model_path:
            client = Client(str(model), timeout=timeout, **options)
            if dry_run:
                return answering.estimate(client, todo)
            if todo:
                answering.conclude(answering.run_on(client, chosen))
        elif todo:
            local = LocalModel(model_path, batch_size=batch_size, revision=revision, seed=seed)
            answering.conclude(answering.run_here(local, todo))
        return answering.frame(chosen)


def judge(
    benchmark: StrPath | None = None,
    *,
    model: str,
    mode: str = "single",
    systems: Sequence[str] = (),
    baseline: str | None = None,
    questions: StrPath | None = None,
    question_begin: int | None = None,
    question_end: int | None = None,
    first_n: int | None = None,
    answers: StrPath | None = None,
    prompts: StrPath | None = None,
    references: StrPath | None = None,
    reference_categories: Sequence[str] = (),
    language_check: bool = True,
    output: StrPath | None = None,
    overwrite: bool = False,
    max_tokens: int = 2048,
    timeout: float = 300.0,
    dry_run: bool = False,
    encoding: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Have `model` rate each answer, or choose between pairs in both orders, where its files lack a judgment.

    Returns the chosen judgments as labels, as `wb.chat.read_judgments` does, with a `status` and an `error` as in
    `wb.chat.answer`. A dry run returns one row of calls, tokens and cost. The method is that of MT-bench (Zheng et
    al., 2023). docs/chat.md explains the arguments. `options` are the client's, as in `wb.judge`.

    >>> wb.chat.judge("sample", model="any-model", systems=["careful"], prompts="en", dry_run=True)["items"].item()
    16
    """
    with other_encoding(encoding):
        folder, every, chosen = layout.find_questions(benchmark, questions, question_begin, question_end, first_n)
        pfmt, language = layout.is_pfmt(folder, every), language_of(every)
        if not (files := answer_files(Path(answers or folder / ANSWERS))):
            raise InputError(f"{answers or folder / ANSWERS} holds no answers. `workbench chat answer` makes them.")
        sides = layout.find_sides(mode, list(files), [systems] if isinstance(systems, str) else systems, baseline)
        categories = list(dict.fromkeys(question.category for question in every))
        checked = [choose(name, categories, "category") for name in reference_categories]
        matches = make_matches(
            chosen,
            {system: read_answers(files[system]) for system in sorted({system for side in sides for system in side})},
            sides,
            layout.find_prompts(prompts, folder, language),
            layout.find_references(references, folder, model),
            checked or (["math"] if pfmt else ["math", "reasoning", "coding"]),
        )
        if not matches:
            raise InputError("None of these questions has been answered, so there is nothing to judge.")

        def zero(match: Match) -> str | None:
            if mode != "single":
                return None
            answer, japanese = match.answers[0][-1], language == "ja"
            return automatic_zero(answer, match.question, match.turn, check_language=language_check, japanese=japanese)

        client = Client(model, timeout=timeout, **options)
        file_of = (lambda _: Path(output).expanduser()) if output else layout.find_output(folder, model, pfmt=pfmt)
        judging = Judging(matches, model, file_of, zero, max_tokens=max_tokens, overwrite=overwrite)
        if judging.kept:
            say(f"Already judged: {judging.kept:,} of {len(matches):,}.")
        if judging.zeros:
            note(f"Scored 0 with no call, as empty or in the wrong language: {count(len(judging.zeros), 'answer')}.")
        return judging.estimate(client) if dry_run else judging.run(client)
