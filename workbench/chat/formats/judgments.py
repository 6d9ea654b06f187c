"""FastChat's judgments, and people's votes on pairs, as labels."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import ConfigDict, Field, RootModel, field_validator

from workbench.chat.formats.fastchat import OnQuestion, RecordLine, Texts, question_frame, read_lines, read_questions
from workbench.frames import Scale
from workbench.messages import InputError, count, listing, note
from workbench.reading.content import Content
from workbench.reading.detect import expand
from workbench.reading.files import other_encoding, read_bytes
from workbench.reading.formats import is_binary
from workbench.reading.labels import read_labels
from workbench.reading.validation import Number, Whole, must_be, read_document, validate
from workbench.saving import StrPath

RATING_SCALE = Scale.parse("0-10")
VOTE_SCALE = Scale.parse("A/B/tie")
A, B, TIE = VOTE_SCALE.values
FAILED = -1
NO_ANSWER = "No answer"
WRONG_LANGUAGE = "Incorrect language"

_ITEM = {"judge": str, "query_id": str, "turn": int}
_GRADE = {"grade": float, "reasoning": str}
RATINGS = pl.Schema(_ITEM | {"doc_id": str} | _GRADE | {"automatic": bool, "text_hash": str})
VOTES = pl.Schema(
    _ITEM | {"system_a": str, "system_b": str} | _GRADE | {"game_1": float, "game_2": float, "text_hash": str}
)
_WINNERS = {"model_1": A, "model_2": B, "tie": TIE, "error": None}
_VOTES = {"model_a": A, "model_b": B, "tie": TIE, "tie (bothbad)": TIE}

Row = dict[str, Any]
_Winner = Annotated[Literal["model_1", "model_2", "tie", "error"], must_be("one of model_1, model_2, tie, error")]


class _Judgment(OnQuestion):
    model_config = ConfigDict(str_strip_whitespace=True)

    judge: Annotated[str | Texts, must_be("a name, or a list that starts with one")]
    turn: Annotated[Whole, Field(gt=0, lt=1000), must_be("a whole number, counted from 1")] = 1
    tstamp: Number = 0
    text_hash: str | None = None

    @field_validator("turn", "score", mode="before", check_fields=False)
    @classmethod
    def _unquote(cls, value: Any) -> Any:
        return float(value) if re.fullmatch(r"\s*-?\d{1,9}(\.\d+)?\s*", str(value)) else value

    def row(self, **label: Any) -> Row:
        judge = self.judge if isinstance(self.judge, str) else self.judge[0]
        return dict(self) | {"judge": judge, "query_id": self.query_id} | label


class _Rating(_Judgment):
    model: str
    score: Number
    judgment: str | None = None


class _Games(_Judgment):
    model_1: str
    model_2: str
    g1_winner: _Winner
    g2_winner: _Winner
    g1_judgment: str | None = None


class _Raters(RootModel[dict[str, dict[str, Any]]]):
    root: Annotated[dict[str, dict[str, Any]], Field(min_length=1), must_be("an object of raters, each with votes")]


def read_judgments(
    *sources: StrPath | Iterable[StrPath], questions: StrPath | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """Labels from FastChat judgment files, or folders of them: all single, or all pairwise.

    Single judgments are ratings on 0-10, whose `doc_id` is the system. Pairwise ones are votes on A/B/tie.
    A failed judgment has a null `grade`. `questions` is the benchmark's question.jsonl, and adds `category`.

    >>> wb.chat.read_judgments("data/sample/chat/model_judgment/author-model_single.jsonl").height
    48
    """
    with other_encoding(encoding):
        ratings, votes = read_both(expand(sources))
        if ratings.height and votes.height:
            raise InputError("These files hold both single and pairwise judgments. Name those of one kind.")
        if not (ratings.height or votes.height):
            raise InputError("There are no judgments in these files.")
        labels = ratings if ratings.height else align_sides(votes)
        return labels if questions is None else with_categories(labels, questions)


def read_both(paths: Iterable[Path]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The ratings and the votes in some files. A table of battles has votes, in any format."""
    rows: list[Row] = []
    lines = []
    for path in paths:
        content = Content(path, read_bytes(path))
        if is_binary(content) or re.search(r'(?i)"winner"\s*:|\A[^{]*\bwinner\b', content.opening):
            rows += ({"turn": 1} | row for row in read_labels(path).drop("doc_id").to_dicts())
        else:
            lines += read_lines(path)
    rows += (row for _, row in keep_latest(lines).values())
    ratings = pl.DataFrame([row for row in rows if "doc_id" in row], RATINGS)
    votes = pl.DataFrame([row for row in rows if "doc_id" not in row], VOTES)
    return with_scale(ratings, RATING_SCALE), with_scale(votes, VOTE_SCALE)


def with_scale(labels: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    return labels.with_columns(scale=pl.lit(str(scale)))


def with_categories(labels: pl.DataFrame, source: StrPath, questions: pl.DataFrame | None = None) -> pl.DataFrame:
    """The labels with each question's category, from the file `source`, or its `questions` if it has been read."""
    questions = question_frame(read_questions(source)) if questions is None else questions
    categories = questions.select("query_id", "category").unique(maintain_order=True)
    labels = labels.join(categories, on="query_id", how="left", maintain_order="left")
    if unknown := labels.filter(pl.col("category").is_null())["query_id"].unique(maintain_order=True).to_list():
        raise InputError(
            f"{source} lacks {count(len(unknown), 'judged question')} ({listing(unknown, 3)}). "
            "Do the judgments belong to another benchmark?"
        )
    return labels


def judgment_key(row: Row) -> tuple[Any, ...]:
    """A pair is the same pair in either order, since both orders are played."""
    systems = sorted(row[name] for name in ("doc_id", "system_a", "system_b") if name in row)
    return (row["judge"], row["query_id"], row["turn"], *systems)


def keep_latest(lines: Iterable[RecordLine]) -> dict[tuple[Any, ...], tuple[RecordLine, Row]]:
    """Each judgment once, as the original scripts append on a rerun: the latest that did not fail."""
    latest: dict[tuple[Any, ...], tuple[RecordLine, Row]] = {}
    repeats = []
    for line in lines:
        row = _read_row(line)
        key = judgment_key(row)
        if key in latest:
            repeats.append(line.place)
        rivals = [(line, row), latest.get(key, (line, row))]
        latest[key] = max(rivals, key=lambda rival: (rival[1]["grade"] is not None, rival[1]["tstamp"]))
    if repeats:
        note(
            f"Repeats of an earlier judgment: {len(repeats):,}, the first at {repeats[0]}. Each counts once, "
            "as the latest that did not fail."
        )
    return latest


def _read_row(line: RecordLine) -> Row:
    if "score" in line.record:
        rating = line.read(_Rating)
        grade = rating.score if 0 <= rating.score <= 10 else None
        if grade is None and rating.score != FAILED:
            # The original scripts store any number that a judge puts in brackets.
            note(f"{line.place}: the score {rating.score:g} is outside 0-10, so it counts as failed.")
        automatic = grade == 0 and rating.judgment in (NO_ANSWER, WRONG_LANGUAGE)
        return rating.row(doc_id=rating.model, grade=grade, reasoning=rating.judgment, automatic=automatic)
    if not {"g1_winner", "m1_score"} & line.record.keys():
        raise InputError(
            f"{line.place}: this is not a judgment: it has neither a score nor a g1_winner. Write other tools' "
            "battles, such as Arena-Hard's, as a table with question_id, model_a, model_b and winner."
        )
    games = line.read(_Games)
    if games.model_1 == games.model_2:
        raise InputError(f"{line.place}: {games.model_1} is paired with itself.")
    # The rule that joins two games: a win needs both, games that disagree are a tie, and a failure of one fails both.
    first = _WINNERS[games.g1_winner]
    second = _WINNERS[games.g2_winner]
    grade = None if None in (first, second) else first if first == second else TIE
    reasoning = games.g1_judgment and f"Shown first: {games.model_1}.\n{games.g1_judgment}"
    return games.row(
        system_a=games.model_1, system_b=games.model_2, grade=grade, reasoning=reasoning, game_1=first, game_2=second
    )


def swap_sides(votes: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    """The same votes, with the two systems changing sides in some rows. Game 1 always shows `system_a` first."""
    changes = {"system_a": pl.col("system_b"), "system_b": pl.col("system_a")}
    for name, source in (("grade", "grade"), ("game_1", "game_2"), ("game_2", "game_1")):
        if name in votes:
            changes[name] = pl.col(source).replace({A: B, B: A})
    return votes.with_columns(pl.when(where).then(new).otherwise(name).alias(name) for name, new in changes.items())


def align_sides(votes: pl.DataFrame) -> pl.DataFrame:
    """Every judge's vote on a pair with the sides of the first, so that agreement sees one item."""
    sides = ("system_a", "system_b")
    item = ["query_id", "turn", pl.min_horizontal(sides).alias("one"), pl.max_horizontal(sides).alias("other")]
    return swap_sides(votes, pl.col("system_a") != pl.first("system_a").over(item))


def read_votes(*sources: StrPath | Iterable[StrPath], encoding: str | None = None) -> pl.DataFrame:
    """Labels on A/B/tie from JSON of the form `{rater: {"question__modelA__modelB__turn": vote}}`.

    A vote is `model_a`, `model_b` or `tie`. A pair that was shown in both orders is two items.

    >>> _ = Path("votes.json").write_text('{"ann": {"81__elm__fir__1": "model_b"}}')
    >>> wb.chat.read_votes("votes.json").select("judge", "system_a", "system_b", "grade").rows()
    [('ann', 'elm', 'fir', 1.0)]
    """
    with other_encoding(encoding):
        rows: dict[tuple[Any, ...], float] = {}
        for path in expand(sources):
            raters = validate(_Raters, read_document(path), str(path)).root
            for rater, votes in raters.items():
                for item, vote in votes.items():
                    parts = re.split(r"\s*__\s*", item.strip())
                    place = f"{path}, rater {rater}, item {item}"
                    if len(parts) != 4 or not re.fullmatch("[1-9][0-9]?", parts[3]):
                        raise InputError(f"{place}: an item is written question__modelA__modelB__turn.")
                    if not isinstance(vote, str) or vote not in _VOTES:
                        raise InputError(f"{place}: the vote is {vote!r}, and must be model_a, model_b or tie.")
                    if (
                        rows.setdefault((rater.strip(), parts[0], int(parts[3]), *parts[1:3]), _VOTES[vote])
                        != _VOTES[vote]
                    ):
                        raise InputError(f"{place}: another file gives this rater a different vote.")
        schema = dict(list(VOTES.items())[:6])
        return with_scale(
            pl.DataFrame([(*key, grade) for key, grade in rows.items()], schema, orient="row"), VOTE_SCALE
        )
