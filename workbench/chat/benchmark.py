"""A chat benchmark's folder in a project: where it is, and what it holds."""

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from workbench.chat.formats import judgments
from workbench.chat.formats.fastchat import (
    ERROR,
    ChatQuestion,
    answer_files,
    answer_frame,
    question_frame,
    read_questions,
)
from workbench.collection.criteria import CRITERION, NO_CRITERION
from workbench.collection.loading import Collection, collect_items
from workbench.frames import Scale, distinct_values, item_key, judge_names
from workbench.items import PICKING, drop_outdated
from workbench.messages import InputError, count, listing, note
from workbench.project import ANNOTATIONS, DATA, places_of, project_root
from workbench.reading.files import data_files, other_encoding
from workbench.reading.formats.annotation_log import read_log
from workbench.saving import StrPath

QUESTIONS, ANSWERS, REFERENCES, JUDGMENTS = "question.jsonl", "model_answer", "reference_answer", "model_judgment"
_NOT_IN_A_BENCHMARK = ("line", "time", "seconds", "adjudicated", "source", "system", "criterion", "relevant_from")
_GUIDELINES = {
    False: "Rate the last answer, from 1 (useless) to 10 (flawless). Any earlier turn is context.\n"
    "0 is for an answer that is empty or in the wrong language.",
    True: "Which of the last two answers is better? Any earlier turn is context.\n"
    "The sides are shuffled from one dialogue to the next.",
}


@dataclass(frozen=True, repr=False, eq=False)
class Benchmark:
    """What `load` found. A part that the folder lacks is an empty frame."""

    name: str
    path: Path
    questions: pl.DataFrame
    """`query_id, category, turn, question`."""
    answers: pl.DataFrame
    """`system, query_id, turn, answer`."""
    references: pl.DataFrame
    """The reference answers, in the same columns."""
    ratings: pl.DataFrame
    """Labels on 0-10, with `category` and the answer's `length` in characters. `doc_id` is the system."""
    votes: pl.DataFrame
    """Labels on A/B/tie, for pairs of systems."""

    def require(self, *, ratings: int = 0, answers: int = 0) -> None:
        """Stop with one sentence, unless the benchmark has at least so many ratings and answers.

        >>> load("sample").require(ratings=1, answers=1)
        """
        needs = (ratings, self.ratings, "rating", "judge"), (answers, self.answers, "answer", "answer")
        for minimum, frame, noun, verb in needs:
            if frame.height < minimum:
                has = f"{self.name} has {frame.height or 'none'}; `workbench chat {verb}` makes them"
                raise InputError(f"This needs at least {count(minimum, noun)}, and {has}.")

    def __repr__(self) -> str:
        parts = [
            f"{self.name}: {count(self.questions['query_id'].n_unique(), 'question')} in "
            f"{count(self.questions['category'].n_unique(), 'category')}",
            f"  answers: {listing(distinct_values(self.answers, 'system')) or 'none'}",
        ]
        for name, labels in (("ratings", self.ratings), ("votes", self.votes)):
            by = f"{labels.height:,} by {listing(judge_names(labels))}" if labels.height else "none"
            parts.append(f"  {name}: {by}")
        return "\n".join(parts)


def load(benchmark: StrPath = "sample", *, encoding: str | None = None) -> Benchmark:
    """Load a chat benchmark by its name under `data/`, or by its folder, with what people have graded of it.

    Returns a `Benchmark`, whose `questions`, `answers`, `references`, `ratings` and `votes` are frames.

    >>> load("sample").questions.columns
    ['query_id', 'category', 'turn', 'question']
    """
    with other_encoding(encoding):
        folder = find_folder(benchmark)
        # The plain name belongs to the collection that such a folder lies in, as with the sample.
        name = f"{folder.parent.name}-chat" if folder.name == "chat" else folder.name
        questions, answers, references = read_texts(folder / QUESTIONS)
        ratings, votes = judgments.read_both(data_files(folder / JUDGMENTS) if (folder / JUDGMENTS).is_dir() else [])
        ratings = _with_logs(ratings, name, judgments.RATING_SCALE)
        votes = _with_logs(votes, f"{name}-pairs", judgments.VOTE_SCALE)
        ratings, votes = (
            judgments.with_categories(
                drop_rewritten(labels, questions, answers, references), folder / QUESTIONS, questions
            )
            for labels in (ratings, votes)
        )
        lengths = answers.select("query_id", "turn", doc_id="system", length=pl.col("answer").str.len_chars().cast(int))
        ratings = ratings.join(lengths, on=["query_id", "turn", "doc_id"], how="left", maintain_order="left")
        ratings = ratings.with_columns(pl.col("automatic").fill_null(False))
        return Benchmark(name, folder, questions, answers, references, ratings, judgments.align_sides(votes))


def read_texts(questions: Path) -> list[pl.DataFrame]:
    """The questions in this file, and the answers and the references beside it."""
    answer_frames = (answer_frame(answer_files(questions.with_name(name))) for name in (ANSWERS, REFERENCES))
    return [question_frame(read_questions(questions)), *answer_frames]


def items(benchmark: Benchmark | StrPath, *, pairs: bool = False) -> pl.DataFrame:
    """Each answered turn as an item, for `wb.judge`, `wb.try_prompts` and whatever else takes items.

    It has its dialogue so far in `question_1, answer_1, question_2` and so on, and that turn's `reference` answer.
    With `pairs`, an item is two systems' answers, in `answer_a_1, answer_b_1` and so on. It has the sides that the
    benchmark's votes have.

    >>> wb.chat.items("sample").columns[:6]
    ['query_id', 'turn', 'system', 'doc_id', 'question_1', 'answer_1']
    """
    bench = benchmark if isinstance(benchmark, Benchmark) else load(benchmark)
    keys = bench.answers.select("query_id", "turn", "system", doc_id="system")
    if pairs:
        keys = _pair_up(bench)
        keys = judgments.align_sides(pl.concat([bench.votes.select(keys.columns), keys])).unique(maintain_order=True)
    return with_dialogues(keys, bench.questions, bench.answers, bench.references)


def as_collection(benchmark: Benchmark | StrPath, *, pairs: bool = False) -> Collection:
    """The dialogues with their ratings, or with `pairs` their votes, for campaigns, explorers and `wb.judge`.

    `wb.load` and the commands know it as `chat:NAME`, or `chat-pairs:NAME`. Each pair's sides are shuffled once.

    >>> wb.chat.as_collection("sample").items.height
    48
    """
    bench = benchmark if isinstance(benchmark, Benchmark) else load(benchmark)
    if not pairs:
        return collect_items(bench.name, items(bench), bench.ratings, judgments.RATING_SCALE, _GUIDELINES[pairs])
    dialogues = with_dialogues(_shuffle_sides(_pair_up(bench)), bench.questions, bench.answers, bench.references)
    votes = _shuffle_sides(bench.votes)
    return collect_items(f"{bench.name}-pairs", dialogues, votes, judgments.VOTE_SCALE, _GUIDELINES[pairs])


pairs_collection = partial(as_collection, pairs=True)


def rejudge(
    benchmark: Benchmark | StrPath,
    items: pl.DataFrame | None = None,
    *,
    annotator: str,
    pairs: bool = False,
    sample: int | None = None,
    seed: int = 0,
    blind: bool = True,
    renew: bool = False,
    **options: Any,
) -> Any:
    """The widget of `wb.rejudge`, for dialogues. The next `wb.chat.load` has the annotator as one more judge.

    Args:
        items: rows of the benchmark's `ratings` or `votes`, graded in their order. By default every answer:
            the most disputed first, with every third drawn at random.
        pairs: vote on the judged pairs, or on all pairs if none is judged. Items that are pairs imply it.
        sample: grade only so many of the queue, drawn at random with `seed`.
        blind: hide the systems' names and the other judges until an item is graded.
        renew: make the default queue anew. Otherwise it stays as this annotator first opened it.
        options: others of `wb.rejudge`, such as `criteria` and `campaign`.

    >>> wb.chat.rejudge("sample", annotator="me", sample=5).items.height
    5
    """
    from workbench.annotation.queues import as_items
    from workbench.widgets.rejudging import session

    if items is not None:
        items = as_items(items)
        if "turn" not in items or (pairs and "system_a" not in items):
            raise InputError("The items must be rows of the benchmark's ratings, or for pairs, of its votes.")
        pairs = "system_a" in items
        items = items.select(*item_key(items), *PICKING.keys() & items.columns)
        items = _shuffle_sides(items) if pairs else items
    collection = as_collection(benchmark, pairs=pairs)
    return session.rejudge(
        collection, items, annotator=annotator, sample=sample, seed=seed, blind=blind, renew=renew, **options
    )


def _pair_up(bench: Benchmark) -> pl.DataFrame:
    """Each two systems that have answered a turn."""
    keys = bench.answers.select("query_id", "turn", system_a="system")
    both = keys.join(keys.rename({"system_a": "system_b"}), on=["query_id", "turn"], maintain_order="left_right")
    return both.filter(pl.col("system_a") < pl.col("system_b"))


def _shuffle_sides(votes: pl.DataFrame) -> pl.DataFrame:
    """Order each pair's sides by a hash of the question and the pair, so that they are the same every time."""
    is_swapped = [
        min(a, b, key=lambda system: hashlib.sha256(repr((query_id, *sorted((a, b)), system)).encode()).digest()) != a
        for query_id, a, b in votes.select("query_id", "system_a", "system_b").iter_rows()
    ]
    # A text hash depends on the sides that the judge saw, so drop it. Loading has already checked it.
    return judgments.swap_sides(votes.drop("text_hash", strict=False), pl.lit(pl.Series(is_swapped, dtype=pl.Boolean)))


def with_dialogues(
    keys: pl.DataFrame, questions: pl.DataFrame, answers: pl.DataFrame, references: pl.DataFrame
) -> pl.DataFrame:
    """The rows of `keys` whose systems have answered up to their turn, with the texts that `items` describes."""
    question_texts = {(query_id, turn): text for query_id, _, turn, text in questions.iter_rows()}
    answer_texts = {row[:3]: row[3] for row in answers.iter_rows() if row[3] != ERROR}
    reference_answers = {row[1:3]: row[3] for row in references.iter_rows()}
    sides = {"system_a": "_a", "system_b": "_b"} if "system_a" in keys else {"doc_id": ""}
    rows = []
    for item in keys.iter_rows(named=True):
        query_id = item["query_id"]
        texts = {}
        for turn in range(1, item["turn"] + 1):
            texts[f"question_{turn}"] = question_texts.get((query_id, turn))
            texts |= {
                f"answer{suffix}_{turn}": answer_texts.get((item[side], query_id, turn))
                for side, suffix in sides.items()
            }
        if None not in texts.values():
            rows.append(item | texts | {"reference": reference_answers.get((query_id, item["turn"]))})
    return pl.DataFrame(rows, dict.fromkeys(max(rows, key=len, default=keys.columns), str) | keys.schema)


def find_questions(
    benchmark: StrPath | None, path: StrPath | None, begin: int | None, end: int | None, first: int | None
) -> tuple[Path, list[ChatQuestion], list[ChatQuestion]]:
    """The benchmark's folder, all its questions, and the chosen ones."""
    folder = Path(path).resolve().parent if path and not benchmark else find_folder(benchmark)
    questions = read_questions(path or folder / QUESTIONS)
    if not (chosen := questions[begin:end][:first]):
        raise InputError(
            f"That range holds none of the {count(len(questions), 'question')}. --question-begin and --question-end "
            "are places in the file, counted from 0, and not ids."
        )
    return folder, questions, chosen


def labels_at(name: StrPath) -> tuple[list[pl.DataFrame], list[Path]]:
    """The ratings and the votes of the benchmark at a name or path, and its folder. Nothing if there is none."""
    if not any(_find_benchmark_folders(place) for place in places_of(name)):
        return [], []
    bench = load(name)
    return [bench.ratings, bench.votes], [bench.path]


def find_folder(benchmark: StrPath | None) -> Path:
    """The one folder with a question.jsonl at or under a name or a path. With none given, the project's only one."""
    data = project_root() / DATA
    if benchmark is None:
        folders = _find_benchmark_folders(data)
        folders = [folder for folder in folders if not folder.is_relative_to(data / "sample")]
        if len(folders) != 1:
            names = listing(folder.relative_to(data).as_posix() for folder in folders)
            raise InputError(
                f"Name the benchmark with --bench-name. Beside the sample, this project has {names or 'none'}."
            )
        return folders[0]
    for place in places_of(benchmark):
        if len(folders := _find_benchmark_folders(place)) > 1:
            names = listing(folder.relative_to(place).as_posix() for folder in folders)
            raise InputError(f"{place} holds several benchmarks: {names}. Name the folder of one.")
        if folders:
            return folders[0].resolve()
    raise InputError(
        f"There is no chat benchmark {str(benchmark)!r}: a folder with a {QUESTIONS}, by its path or its name under "
        f"{DATA}/. `workbench fetch pfmt` downloads one."
    )


def _find_benchmark_folders(folder: Path) -> list[Path]:
    for depth in ("", "*/", "*/*/"):
        if folders := sorted(path.parent for path in folder.glob(depth + QUESTIONS)):
            return folders
    return []


def drop_rewritten(labels: pl.DataFrame, *texts: pl.DataFrame) -> pl.DataFrame:
    """The labels whose dialogues still read as they did. `texts` are the questions, answers and references."""
    current = drop_outdated(labels, with_dialogues(labels.drop_nulls("text_hash").select(item_key(labels)), *texts))
    if outdated := labels.height - current.height:
        note(f"Left out {count(outdated, 'judgment')} of dialogues that have changed since. They need judging again.")
    return current


def _with_logs(labels: pl.DataFrame, name: str, scale: Scale) -> pl.DataFrame:
    """After a stop, wait briefly for replies that are already paid for. After an interrupt, wait for them all."""
    parts = [labels]
    key = item_key(labels)
    models = judge_names(labels)
    for path in sorted((project_root() / ANNOTATIONS / name).glob("[!.]*.jsonl")):
        if (log := read_log(path).filter(CRITERION == NO_CRITERION)).is_empty():
            continue
        if item_key(log) != key or (log["scale"] != str(scale)).any():
            raise InputError(f"{path}: a log in this folder must grade {listing(key)} on the scale {scale}.")
        if taken := set(models) & set(log["judge"]):
            raise InputError(f"{path}: {listing(sorted(taken))} is also the name of a judge in {JUDGMENTS}.")
        parts.append(log.rename({"note": "reasoning"}).drop(_NOT_IN_A_BENCHMARK, strict=False))
    return pl.concat(parts, how="diagonal")
