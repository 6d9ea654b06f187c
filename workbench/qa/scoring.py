"""Exact match and token F1 of short answers, by MLQA's rules, or by SQuAD's for the languages that only XQuAD has."""

import hashlib
import re
import string
import unicodedata
from collections import Counter

import polars as pl

from workbench.analysis.leaderboards.scoring import keep_even_samples
from workbench.frames import PAIR, as_labels, conform, judge_names
from workbench.items import Population
from workbench.messages import InputError, listing, note
from workbench.qa.squad import ANSWERS, XQUAD_ONLY, check_language

SETTING = ["split", "context_language", "question_language"]

_ARTICLE_WORDS = {
    "en": "a an the",
    "es": "un una unos unas el la los las",
    "de": "ein eine einen einem eines einer der die das den dem des",
    "vi": "của là cái chiếc những",
}
_ARTICLES = {language: re.compile(rf"\b({words.replace(' ', '|')})\b") for language, words in _ARTICLE_WORDS.items()}
# The official script drops the Arabic article even inside a word, and published scores include that.
_ARTICLES["ar"] = re.compile("ال")


def tokens(text: str, language: str) -> list[str]:
    """
    >>> tokens("The U.S. Navy!", "en"), tokens("北京 2008年", "zh")
    (['us', 'navy'], ['北', '京', '2008', '年'])
    """
    normalised = "".join(c for c in text.lower() if c not in string.punctuation)
    if language in XQUAD_ONLY:  # SQuAD's script knows only ASCII's punctuation, and the English articles.
        return _ARTICLES["en"].sub(" ", normalised).split()
    normalised = "".join(c for c in normalised if unicodedata.category(c)[0] != "P")
    if language in _ARTICLES:
        normalised = _ARTICLES[language].sub(" ", normalised)
    return (re.sub("([\u4e00-\u9fa5])", r" \1 ", normalised) if language == "zh" else normalised).split()


def _compare(prediction: str | None, gold: list[str], language: str) -> tuple[float, float]:
    if prediction is None:
        return 0.0, 0.0
    predicted_tokens = tokens(prediction, language)
    gold_tokens = [tokens(answer, language) for answer in gold]
    if gold == [""]:
        return float(not predicted_tokens), float(not predicted_tokens)
    overlaps = [
        ((Counter(predicted_tokens) & Counter(reference)).total(), len(predicted_tokens) + len(reference))
        for reference in gold_tokens
    ]
    return float(predicted_tokens in gold_tokens), max(
        (2 * overlap / size for overlap, size in overlaps if overlap), default=0.0
    )


def matched(answers: pl.DataFrame) -> pl.DataFrame:
    """The answers with `exact_match` and `f1` from 0 to 1, and the `doc_id` that their labels go by.

    That id ends in a checksum of the prediction, so a label never passes to a system's later answer.
    """
    answers = conform(answers, ANSWERS, "answers")
    for language in answers["context_language"].unique():
        check_language(language)
    values = [_compare(*row) for row in answers.select("prediction", "gold", "context_language").rows()]
    checksums = [hashlib.sha256((text or "").encode()).hexdigest()[:6] for text in answers["prediction"]]
    doc_id = pl.format(
        "{}/{}-{}/{}", "system", "context_language", "question_language", pl.Series(checksums, dtype=pl.String)
    )
    numbers = pl.DataFrame(values, {"exact_match": float, "f1": float}, orient="row")
    return answers.with_columns(*numbers, doc_id=doc_id)


def scores(
    answers: pl.DataFrame, labels: pl.DataFrame | None = None, *, population: Population = "pool"
) -> pl.DataFrame:
    """Each answer's `exact_match` and `f1`, in percent, with its `split` and languages. A missing one scores 0.

    With `labels` on 0-1, the measure is each `judge`'s `accuracy` instead, or the criterion, on the answers it graded.
    As in `wb.scores`, a judge whose answers were chosen is left out, unless `population` is `graded`.
    The two measures are SQuAD's (Rajpurkar et al., 2016), normalised as in MLQA (Lewis et al., 2020).

    >>> wb.qa.scores(wb.qa.load("sample"))["measure"].unique(maintain_order=True).to_list()
    ['exact_match', 'f1']
    """
    rows = matched(answers)
    key = ["system", *SETTING, "query_id"]
    if labels is None:
        long = rows.select(*key, "exact_match", "f1").unpivot(index=key, variable_name="measure")
    elif population == "pool" and "unasked" in labels.get_column("status", default=[]):
        raise InputError(
            "The judge stopped early, so its answers are no random sample. Judge again with a larger budget, or pass "
            'population="graded" for those answers alone.'
        )
    else:
        graded = keep_even_samples(as_labels(labels), population)
        graded = graded.select("judge", *PAIR, measure=pl.coalesce("^criterion$", pl.lit("accuracy")), value="grade")
        graded = graded.join(rows, on=PAIR, maintain_order="left")
        if partial := judge_names(graded.filter(pl.len().over("judge", "measure") < len(rows))):
            note(
                f"Only some answers have a grade from {listing(partial)}. That accuracy holds if they are a random "
                "sample, which those of a run that its budget cut short are not."
            )
        long = graded.select("judge", *key, "measure", "value")
    return long.with_columns(pl.col("value") * 100, maximum=100.0)


def match_labels(answers: pl.DataFrame, f1_from: float) -> pl.DataFrame:
    """Exact match as a judge, and F1 at a threshold as another."""
    if not 0 < f1_from <= 1:
        raise InputError(f"f1_from is a share above 0 and up to 1, not {f1_from}.")
    rows = matched(answers)
    judges = {"exact_match": pl.col("exact_match"), f"f1>={f1_from:g}": (pl.col("f1") >= f1_from).cast(float)}
    return pl.concat(
        rows.select(pl.lit(name).alias("judge"), *PAIR, grade=grade, scale=pl.lit("0-1"))
        for name, grade in judges.items()
    )


def english_gap(scores: pl.DataFrame) -> pl.DataFrame:
    """Each score less the same system's on that question in English, for `wb.leaderboard` to average.

    Pairing by question keeps the difference in language apart from a difference in which questions were translated.

    >>> gaps = wb.qa.english_gap(wb.qa.scores(wb.qa.load("sample")))
    >>> gaps.filter(context_language="en", question_language="en").height
    0
    """
    scores = conform(scores, pl.Schema(dict.fromkeys(("context_language", "question_language"), str)), "scores")
    english = (pl.col("context_language") == "en") & (pl.col("question_language") == "en")
    key = [name for name in scores.columns if name not in ("context_language", "question_language", "value")]
    paired = scores.filter(~english).join(
        scores.filter(english).select(*key, english="value"), on=key, nulls_equal=True, maintain_order="left"
    )
    if paired.is_empty():
        raise InputError(
            "A gap from English needs one system's answers to the same questions in English and another language."
        )
    return paired.with_columns(pl.col("value") - pl.col("english")).drop("english")
