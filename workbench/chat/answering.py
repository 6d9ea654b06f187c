"""Answering a chat benchmark turn by turn, into a FastChat answer file that a rerun adds to."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from tqdm.auto import tqdm

from workbench.chat.benchmark import ANSWERS, find_questions
from workbench.chat.formats import fastchat
from workbench.chat.formats.fastchat import ChatQuestion, answer_files, file_stem
from workbench.chat.local import LocalModel
from workbench.llm.client import Client, Report, say
from workbench.llm.prices import Account
from workbench.llm.request import STOPPED, Choice, Message, Request, Result, UnusableReply
from workbench.llm.verdicts import THOUGHT_ONLY, only_thought
from workbench.messages import InputError, collect_notes, count, listing, note
from workbench.reading.files import other_encoding
from workbench.saving import StrPath, check_output, lock_for_update

Ask = Callable[[Sequence[Request]], Sequence[Result[Choice]]]
# MT-bench's temperatures by category, and the markers by which pfmt-bench (Preferred Networks) detects a made-up turn.
_TEMPERATURES = {"extraction": 0.0, "math": 0.0, "coding": 0.0, "reasoning": 0.0, "stem": 0.1, "humanities": 0.1}
_NEXT_TURN = re.compile(r"\n\n### (?:ユーザー|アシスタント)")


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
    It takes each earlier answer in a dialogue to reach the token limit.

    Args:
        name: what the answers go by, as with `--model-id`. Their file has `_` for whatever Windows refuses in it.
        questions: their file, whose folder is then the benchmark's.
        question_begin, question_end, first_n: choose questions by their place in the file, from 0.
        num_choices: dialogues for each question. The first is judged.
        strict: blank an answer that runs on into the next turn. If False, it is cut there.
        batch_size, revision, seed: for `model_path`.
        options: the client's, as in `wb.judge`: `base_url`, `budget` and so on.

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
        folder, _, chosen = find_questions(benchmark, questions, question_begin, question_end, first_n)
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


def temperature(question: ChatQuestion) -> float:
    if question.required_temperature is not None:
        return question.required_temperature
    return _TEMPERATURES.get(question.category, 0.7)


def without_injection(answer: str, *, strict: bool) -> str:
    """An answer that runs on into a turn of its own making is blanked, or else cut at the marker.

    >>> without_injection("はい。\\n\\n### ユーザー:\\n次は?", strict=False)
    'はい。'
    """
    before_marker, *rest = _NEXT_TURN.split(answer, maxsplit=1)
    return "" if rest and strict else before_marker


@dataclass
class Answering:
    """`path` holds only whole dialogues, so one that stopped half-way is never judged."""

    path: Path
    model: str
    choices: int = 1
    max_tokens: int = 1024
    strict: bool = True
    system_prompt: str | None = None

    def __post_init__(self) -> None:
        self._stored = self._read()
        self._tally: Counter[str] = Counter()
        self._results: dict[str, Result[Choice]] = {}

    def refuse_other_models(self, questions: Sequence[ChatQuestion]) -> None:
        """Their answers would pass for this model's, and be saved again under its name."""
        models = {
            self._stored[question.query_id].record.get("model_id") for question in questions if self._kept(question)
        }
        if others := models - {None, self.model}:
            raise InputError(
                f"{self.path} holds answers of {listing(others)}. Name another file, or if that is this model, "
                "give that name with --model-id or name=."
            )

    def todo(self, questions: Sequence[ChatQuestion]) -> list[ChatQuestion]:
        return [question for question in questions if len(self._kept(question)) < self.choices]

    def run(self, questions: Sequence[ChatQuestion], ask: Ask) -> list[Result[Choice]]:
        """Answer these questions, and save the dialogues that end. Returns a result for each question."""
        dialogues = {q.query_id: self._kept(q) for q in questions}
        for choices in dialogues.values():
            choices += [()] * (self.choices - len(choices))
        results: dict[str, Result[Choice]] = {q.query_id: Result("cached") for q in questions}
        for turn in range(max((len(q.turns) for q in questions), default=0)):
            # Dialogues that are identical so far share one request, with a completion for each.
            pending = [
                (question, history, n)
                for question in questions
                if turn < len(question.turns) and not results[question.query_id].error
                for history, n in Counter(dialogues[question.query_id]).items()
                if len(history) == turn
            ]
            for (question, history, _), result in zip(
                pending, ask([self._request(*arguments) for arguments in pending]), strict=True
            ):
                choices = dialogues[question.query_id]
                for choice in result.values:
                    choices[choices.index(history)] = (*history, self._cleaned(choice))
                results[question.query_id] = _join_turns(results[question.query_id], result)
        if done := [question for question in questions if not results[question.query_id].error]:
            self._save({q.query_id: fastchat.answer_record(q, self.model, dialogues[q.query_id]) for q in done})
        self._results |= results
        return list(results.values())

    def run_on(self, client: Client, questions: Sequence[ChatQuestion]) -> Report[Choice]:
        """Answer those of these questions that lack an answer. Under a budget, whole dialogues come first."""
        client.count_earlier_spend(map(self._opening, questions))
        report: Report[Choice] = Report([], str(client.account))

        def ask(requests: Sequence[Request]) -> list[Result[Choice]]:
            nonlocal report
            if report.stopped:
                return [STOPPED] * len(requests)
            report = client.run(len(requests), requests.__getitem__, _answer)
            return report.results

        results: list[Result[Choice]] = []
        remaining = self.todo(questions)
        while remaining:
            out_of_budget = any(result.status == "unasked" for result in results)
            size = len(remaining) if out_of_budget or client.batch else self._affordable(client.account, remaining)
            results += self.run(remaining[:size], ask)
            remaining = remaining[size:]
        return replace(report, results=results)

    def run_here(self, local: LocalModel, questions: Sequence[ChatQuestion]) -> Report[Choice]:
        """Answer in batches of one temperature, each saved as it ends."""
        questions = sorted(questions, key=temperature)
        results = []
        for start in tqdm(range(0, len(questions), local.batch_size), desc=self.model, unit="batch", disable=None):
            results += self.run(questions[start : start + local.batch_size], local.ask)
        return Report(results, f"run on {local.model.device}")

    def frame(self, questions: Sequence[ChatQuestion]) -> pl.DataFrame:
        """Each turn with its stored answer, if it has one, and how its dialogue ended."""
        rows = []
        for question in questions:
            result = self._results.get(question.query_id, Result("cached"))
            dialogue = next(iter(self._kept(question)), [None] * len(question.turns))
            for turn, text in enumerate(dialogue[: len(question.turns)], 1):
                rows.append((self.path.stem, question.query_id, turn, text, result.status, result.error))
        return pl.DataFrame(rows, {**fastchat.ANSWERS, "status": str, "error": str}, orient="row")

    def estimate(self, client: Client, questions: Sequence[ChatQuestion]) -> pl.DataFrame:
        requests = [request for question in questions for request in self._foreseen(question)]
        return client.estimate(len(requests), requests.__getitem__, _answer)

    def conclude(self, report: Report[Choice]) -> None:
        """Tell what happened to the answers."""
        if cut := self._tally["cut"]:
            note(f"{count(cut, 'answer')} reached the limit of {self.max_tokens:,} tokens. --max-tokens raises it.")
        if ran_on := self._tally["ran on"]:
            fate = "blank. --disable-strict-injection-check keeps the part before" if self.strict else "cut there"
            note(f"{count(ran_on, 'answer')} ran on into the next turn. Such an answer is stored {fate}.")
        if any(result.values for result in report.results):
            say(f"Wrote {self.path}.")
        report.conclude("dialogue")

    def _foreseen(self, question: ChatQuestion) -> list[Request]:
        """Later turns hold answers that do not exist yet. Each is taken to reach the token limit."""
        missing = self.choices - len(self._kept(question))
        requests = [self._request(question, (), missing)]
        for turn in range(1, len(question.turns)):
            requests += [self._request(question, (f"{i:4}" * self.max_tokens,) * turn, 1) for i in range(missing)]
        return requests

    def _affordable(self, account: Account, questions: Sequence[ChatQuestion]) -> int:
        """How many of the first questions the budget covers to their last turn, and at least one."""
        max_cost = account.held
        for affordable, question in enumerate(questions):
            max_cost += sum(account.ceiling(request, request.n) for request in self._foreseen(question))
            if not account.allows(max_cost):
                return max(1, affordable)
        return len(questions)

    def _read(self) -> dict[str, fastchat.RecordLine]:
        return fastchat.read_answer_lines(self.path) if self.path.exists() else {}

    def _save(self, new: dict[str, fastchat.Fields]) -> None:
        # Read anew, since a run on other questions may have written to the file meanwhile.
        with lock_for_update(self.path), collect_notes():
            records = {query_id: line.record for query_id, line in self._read().items()} | new
            ordered = sorted(records.values(), key=lambda r: (isinstance(r["question_id"], str), r["question_id"]))
            fastchat.write_lines(self.path, ordered)
        self._stored |= {query_id: fastchat.RecordLine(record, str(self.path)) for query_id, record in new.items()}

    def _kept(self, question: ChatQuestion) -> list[tuple[str, ...]]:
        line = self._stored.get(question.query_id)
        stored = fastchat.choices(line) if line else []
        return [turns for turns in stored if len(turns) >= len(question.turns) and fastchat.ERROR not in turns]

    def _opening(self, question: ChatQuestion) -> Request:
        return Request(self._messages(question, ()), self.max_tokens, temperature(question))

    def _request(self, question: ChatQuestion, history: tuple[str, ...], n: int) -> Request:
        opening = self._opening(question)
        return replace(opening, messages=self._messages(question, history), n=n, opening=opening)

    def _messages(self, question: ChatQuestion, history: tuple[str, ...]) -> list[Message]:
        messages: list[Message] = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        for user_turn, answer in zip(question.turns, history, strict=False):
            messages += [{"role": "user", "content": user_turn}, {"role": "assistant", "content": answer}]
        messages.append({"role": "user", "content": question.turns[len(history)]})
        return messages

    def _cleaned(self, choice: Choice) -> str:
        text = without_injection(choice.text, strict=self.strict)
        self._tally.update({"cut": choice.cut, "ran on": text != choice.text})
        return text


def _join_turns(before: Result[Choice], result: Result[Choice]) -> Result[Choice]:
    """Merge a turn's result into its dialogue's. An error outranks `answered`, which outranks `cached`."""
    return before if before.error or (result.values and before.status == "answered") else result


def _answer(choice: Choice) -> Choice:
    """Any reply that the model began is an answer, even an empty one: the benchmark judges it."""
    if only_thought(choice):
        raise UnusableReply(THOUGHT_ONLY)
    return choice
