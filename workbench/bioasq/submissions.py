"""Submissions against a gold file, question by question."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from workbench.analysis.leaderboards.board import leaderboard
from workbench.bioasq import measures as formulas
from workbench.bioasq.questions import BioasqQuestion, document_id, read_questions
from workbench.messages import InputError, count, listing, note
from workbench.reading.detect import expand
from workbench.reading.files import name_files, other_encoding
from workbench.saving import StrPath


def scores(gold: StrPath, *submissions: StrPath, edition: int = 9, encoding: str | None = None) -> pl.DataFrame:
    """`system, kind, query_id, measure, value` for each kind of answer that a submission and the gold file both have.

    `wb.leaderboard(scores, by="kind")` gives the official evaluator's numbers. An unanswered question has a null value.
    So has one without concepts, for that kind. Lists are not cut, and flat and nested exact answers both work.
    The measures are those of Tsatsaronis et al. (2015), and each edition has its rules:

        1, 2      AP divides by the gold count. Only the first gold answer is strictly right.
        3, 4      AP divides by 10.
        5 to 7    From here on, only a submitted entry's first synonym counts.
        8         AP divides by the smaller of the two, so it can pass 1.
        9 and on  A question with an empty gold is passed over.

    The soft scores are those of CMU's team04 system. Two answers' similarity is 2|g ∩ a| / (|g| + |a|) over
    lower-cased words. Each gold answer's best match is summed, and divided by the number of answers (precision) or of
    gold answers (recall). One answer may serve several gold ones, so soft precision can pass 1.

    Args:
        submissions: files, or folders of them.
        edition: the challenge's number, which picks that year's rules.

    >>> wb.bioasq.scores("data/sample/bioasq/gold.json", "data/sample/bioasq/submissions")["system"].n_unique()
    2
    """
    with other_encoding(encoding):
        return score_questions(read_questions(gold), _read(submissions), edition)


def totals(values: pl.DataFrame, *, resamples: int, seed: int) -> pl.DataFrame:
    """The leaderboard of `scores` in their own order, with the `questions` in each value and those `unanswered`."""
    key = ["system", "kind", "measure"]
    board = leaderboard(values, by="kind", resamples=resamples, seed=seed)
    gaps = values.group_by(key, maintain_order=True).agg(unanswered=pl.col("value").null_count())
    rows = gaps.join(board, on=key, maintain_order="left")
    return rows.select(*key, "value", "low", "high", questions="topics", unanswered="unanswered")


def answers(gold: StrPath, *submissions: StrPath, encoding: str | None = None) -> pl.DataFrame:
    """Each exact answer beside the gold one: `system, query_id, kind, question, gold, prediction`.

    >>> wb.bioasq.answers("data/sample/bioasq/gold.json", "data/sample/bioasq/submissions").columns[-2:]
    ['gold', 'prediction']
    """
    with other_encoding(encoding):
        gold_questions = [q for q in read_questions(gold) if q.exact_answer]
        submitted = _read(submissions)
    rows = []
    for system, questions in submitted.items():
        predictions = {question.id: _format_answer(question) for question in questions}
        rows += [(system, q.id, q.type, q.body, _format_answer(q), predictions.get(q.id)) for q in gold_questions]
    texts = ("system", "query_id", "kind", "question")
    lists = ("gold", "prediction")
    schema = pl.Schema({**dict.fromkeys(texts, pl.String()), **dict.fromkeys(lists, pl.List(pl.String))})
    return pl.DataFrame(rows, schema, orient="row")


def _format_answer(question: BioasqQuestion) -> list[str]:
    return [" / ".join(entry) for entry in question.exact_answer]


def _read(submissions: tuple[StrPath, ...]) -> dict[str, list[BioasqQuestion]]:
    files = name_files(Path(file) for file in expand(submissions))
    if not files:
        raise InputError("Name at least one submission.")
    return {name: read_questions(path) for path, name in files.items()}


EDITIONS = (2, 3, 5, 8, 9)

_RANKED = ("documents", "snippets", "concepts", "triples")
_EXACT = {"yesno": formulas.yesno, "factoid": formulas.factoid, "list": formulas.list_measures}
_GMAP = f"geometric+{formulas.EPSILON:.5f}"
_AGGREGATIONS = {"gmap": _GMAP, "gmap_corrected": _GMAP, "macro_f1": "f1:yes,no", "f1_yes": "f1:yes", "f1_no": "f1:no"}
_COLUMNS = pl.Schema(
    {**dict.fromkeys(("system", "kind", "query_id", "measure", "category"), pl.String()), "value": pl.Float64()}
)


def rules_of(edition: int) -> int:
    """The edition whose rules a year used.

    >>> [rules_of(year) for year in (1, 4, 7, 8, 12)]
    [2, 3, 5, 8, 9]
    """
    if not 1 <= edition <= 100:
        raise InputError(f"An edition is the challenge's number, as in 9 for BioASQ 9, not {edition}.")
    return max((known for known in EDITIONS if known <= edition), default=2)


def score_questions(
    gold: Sequence[BioasqQuestion], submissions: Mapping[str, Sequence[BioasqQuestion]], edition: int
) -> pl.DataFrame:
    edition = rules_of(edition)
    rows = []
    for question in gold:
        if question.exact_answer and not question.type:
            raise InputError(
                f"The gold file, question {question.id}: type is missing, so its exact_answer cannot be scored."
            )
    for system, questions in submissions.items():
        answers = {question.id: question for question in questions}
        if system_rows := list(_rows(system, gold, answers, edition)):
            _note_gaps(system, gold, answers)
            rows += system_rows
        else:
            note(f"Left out {system}: it answers none of the gold file's questions, in any kind that the gold has.")
    if not rows:
        raise InputError("No submission answers any of the gold file's questions. Are they of the same batch?")
    aggregation = pl.col("measure").replace_strict(_AGGREGATIONS, default="mean")
    return pl.DataFrame(rows, _COLUMNS, orient="row").with_columns(aggregation=aggregation)


def _answer_of_kind(question: BioasqQuestion, kind: str) -> Sequence[object]:
    return getattr(question, kind) if kind in _RANKED else question.exact_answer


def _is_scored(question: BioasqQuestion, kind: str, edition: int) -> bool:
    """Edition 9 skips an empty gold. There, concepts count only with gold documents, and triples with snippets."""
    if kind in _EXACT:
        return question.type == kind and (edition < 9 or bool(question.exact_answer))
    required_gold = question.documents if kind in ("documents", "concepts") else question.snippets
    return (edition < 9 or bool(required_gold)) and (
        kind in ("documents", "snippets") or bool(_answer_of_kind(question, kind))
    )


def _rows(
    system: str, gold: Sequence[BioasqQuestion], answers: Mapping[str, BioasqQuestion], edition: int
) -> Iterator[tuple[object, ...]]:
    has_exact = any(question.exact_answer for question in answers.values())
    for kind in (*_RANKED, *_EXACT):
        scored_questions = [question for question in gold if _is_scored(question, kind, edition)]
        submitted = [answers[question.id] for question in scored_questions if question.id in answers]
        attempted = submitted and (
            has_exact if kind in _EXACT else any(_answer_of_kind(answer, kind) for answer in submitted)
        )
        if not attempted or not any(_answer_of_kind(question, kind) for question in scored_questions):
            continue
        if empty := [answer.id for answer in submitted if not _answer_of_kind(answer, kind)]:
            fate = "left out" if kind == "concepts" else "scored 0"
            note(f"{system}: {count(len(empty), 'question')} with no {kind} answer, {fate}: {listing(empty, 2)}.")
        if kind == "yesno":
            _note_unclear("The gold file", scored_questions)
            _note_unclear(system, submitted)
        for question in scored_questions:
            answer = answers.get(question.id)
            skipped = answer is None or (kind == "concepts" and not answer.concepts)
            category = formulas.verdict(question.exact_answer) if kind == "yesno" else None
            for measure, value in _score(kind, question, answer or question, edition).items():
                yield system, kind, question.id, measure, category, None if skipped else value


def _score(kind: str, gold: BioasqQuestion, given: BioasqQuestion, edition: int) -> dict[str, float]:
    if kind in _EXACT:
        return _EXACT[kind](gold.exact_answer, given.exact_answer, edition)
    if kind == "snippets":
        return formulas.snippets(gold.snippets, given.snippets, edition)
    values = formulas.items(getattr(gold, kind), getattr(given, kind), edition)
    if kind != "triples":
        return values
    # The evaluator goes over the questions twice. Its first pass deletes the wrong triples, and its second scores them.
    first_pass = _is_scored(gold, "documents", edition)
    remaining = [triple for triple in given.triples if triple in gold.triples or not first_pass]
    corrected = {f"{measure}_corrected": value for measure, value in values.items() if measure != "recall"}
    return formulas.items(gold.triples, remaining, edition) | corrected


def _note_unclear(source: str, questions: Sequence[BioasqQuestion]) -> None:
    unclear = (
        q
        for q in questions
        if q.exact_answer and formulas.verdict(q.exact_answer) != formulas.plain_verdict(q.exact_answer)
    )
    if readings := [f"{q.id} as {formulas.verdict(q.exact_answer)}" for q in unclear]:
        note(f"{source}: {count(len(readings), 'answer')} with yes or no amid other text, read {listing(readings, 3)}.")


def _note_gaps(system: str, gold: Sequence[BioasqQuestion], answers: Mapping[str, BioasqQuestion]) -> None:
    known = {question.id for question in gold}
    if absent := [question.id for question in gold if question.id not in answers]:
        note(f"{system}: {len(absent):,} of {len(gold):,} questions unanswered, and left out: {listing(absent, 2)}.")
    if unknown := [key for key in answers if key not in known]:
        note(f"{system}: {count(len(unknown), 'question')} not in the gold file, ignored: {listing(unknown, 2)}.")
    urls = {document_id(url): url for question in gold for url in question.documents}
    mismatched = (
        url for answer in answers.values() for url in answer.documents if urls.get(document_id(url), url) != url
    )
    if url := next(mismatched, None):
        note(f"{system}: writes {url} where the gold has {urls[document_id(url)]}. Officially, those do not match.")
