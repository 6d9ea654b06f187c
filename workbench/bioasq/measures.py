"""The measures of BioASQ's official evaluator: ranked lists in phase A, and exact answers in phase B."""

import re
from collections.abc import Hashable, Sequence
from itertools import accumulate

from workbench.bioasq.questions import Snippet, document_id

EPSILON = 0.00001


def with_f1(precision: float, recall: float, prefix: str = "") -> dict[str, float]:
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {f"{prefix}precision": precision, f"{prefix}recall": recall, f"{prefix}f1": f1}


def share(top: float, bottom: float) -> float:
    return top / bottom if bottom else 0.0


def _ap_divisor(gold: int, edition: int) -> int:
    return gold if edition == 2 else 10 if edition < 8 else min(10, gold)


def items(gold: Sequence[Hashable], given: Sequence[Hashable], edition: int) -> dict[str, float]:
    hits = [item in gold for item in given]
    true_positives = sum(hits)
    false_negatives = sum(item not in given for item in gold)
    precisions = (
        so_far / rank for rank, (hit, so_far) in enumerate(zip(hits, accumulate(hits), strict=True), 1) if hit
    )
    average_precision = share(sum(precisions), _ap_divisor(len(gold), edition))
    return with_f1(share(true_positives, len(given)), share(true_positives, true_positives + false_negatives)) | {
        "map": average_precision,
        "gmap": average_precision,
    }


def snippets(gold: Sequence[Snippet], given: Sequence[Snippet], edition: int) -> dict[str, float]:
    """By characters. The official `map` counts any snippet of a gold snippet's document, even with no overlap."""
    gold = _merge_snippets(gold)
    given = _merge_snippets(given)
    shared = sum(_overlap(s, g) for s in given for g in gold if document_id(s.document) == document_id(g.document))
    values = with_f1(share(shared, sum(map(_size, given))), share(shared, sum(map(_size, gold))))
    official = corrected = overlap = size = 0.0
    for snippet in given:
        overlaps = [_overlap(snippet, g) for g in gold if g.document == snippet.document]
        overlap = overlap + sum(overlaps)
        size = size + _size(snippet)
        official += share(overlap, size) if overlaps else 0.0
        corrected += share(overlap, size) if any(overlaps) else 0.0
    divisor = _ap_divisor(len(gold), edition)
    official = share(official, divisor)
    corrected = share(corrected, divisor)
    # With no gold to divide by, the evaluator adds 0 to GMAP's sum of logarithms, as if the answer were perfect.
    values |= {"map": official, "gmap": official if divisor else 1 - EPSILON}
    return values | {"map_corrected": corrected, "gmap_corrected": corrected}


def _size(snippet: Snippet) -> int:
    return snippet.end - snippet.begin + 1


def _sections(snippet: Snippet) -> tuple[str, str]:
    return snippet.begin_section, snippet.end_section


def _overlap(given: Snippet, gold: Snippet) -> int:
    same = _sections(given) == _sections(gold) or (given.begin_section, gold.begin_section) == ("0", "abstract")
    return max(min(given.end, gold.end) - max(given.begin, gold.begin) + 1, 0) if same else 0


def _merge_snippets(snippets: Sequence[Snippet]) -> list[Snippet]:
    """Snippets that overlap in one section become one, at the place of the first."""
    merged: list[Snippet] = []
    for new in snippets:
        overlapping = [
            i
            for i, old in enumerate(merged)
            if (old.document, _sections(old)) == (new.document, _sections(new)) and _overlap(new, old)
        ]
        parts = [new, *(merged.pop(i) for i in reversed(overlapping))]
        union = new.model_copy(update={"begin": min(p.begin for p in parts), "end": max(p.end for p in parts)})
        merged.insert(overlapping[0] if overlapping else len(merged), union)
    return merged


Answer = Sequence[Sequence[str]]


def verdict(answer: Answer) -> str | None:
    """As the evaluator reads it: yes if that occurs anywhere, else no if that does."""
    text = answer[0][0].lower() if answer and answer[0] else ""
    return next((word for word in ("yes", "no") if word in text), None)


def plain_verdict(answer: Answer) -> str | None:
    """Yes or no, if that is the answer's first word."""
    match = re.match(r"\W*(yes|no)\b", answer[0][0].lower()) if answer and answer[0] else None
    return match[1] if match else None


def yesno(gold: Answer, given: Answer, edition: int) -> dict[str, float]:
    """Whether the answer is right, under each measure. The leaderboard makes the F1s of that."""
    correct = float(verdict(given) is not None and verdict(given) == verdict(gold))
    strictly_correct = float(plain_verdict(given) is not None and plain_verdict(given) == verdict(gold))
    return dict.fromkeys(("accuracy", "macro_f1", "f1_yes", "f1_no"), correct) | {
        "accuracy_corrected": strictly_correct
    }


def _entries(gold: Answer, given: Answer, edition: int) -> tuple[list[set[str]], list[set[str]]]:
    """From edition 5 on, only a submitted entry's first synonym counts."""
    max_synonyms = None if edition < 5 else 1
    return [{s.lower() for s in entry} for entry in gold], [
        {s.lower() for s in entry[:max_synonyms]} for entry in given
    ]


def factoid(gold: Answer, given: Answer, edition: int) -> dict[str, float]:
    gold_entries, submitted = _entries(gold, given, edition)
    rank = next(
        (rank for rank, entry in enumerate(submitted, 1) if any(entry & gold_entry for gold_entry in gold_entries)), 0
    )
    # In edition 2, only the first gold answer is strictly right.
    strict = rank == 1 and (edition > 2 or bool(submitted[0] & gold_entries[0]))
    return {"strict_accuracy": float(strict), "lenient_accuracy": float(rank > 0), "mrr": share(1, rank)}


def list_measures(gold: Answer, given: Answer, edition: int) -> dict[str, float]:
    """Each gold entry can be found once. The soft scores give part credit for shared words."""
    gold_entries, submitted = _entries(gold, given, edition)
    soft = sum(
        max((_similarity(g, a) for g in gold_entry for entry in submitted for a in entry), default=0)
        for gold_entry in gold_entries
    )
    unmatched = list(gold_entries)
    for entry in submitted:
        if match := next((gold_entry for gold_entry in unmatched if gold_entry & entry), None):
            unmatched.remove(match)
    true_positives = len(gold_entries) - len(unmatched)
    false_negatives = sum(not any(gold_entry & entry for entry in submitted) for gold_entry in unmatched)
    strict = with_f1(share(true_positives, len(submitted)), share(true_positives, true_positives + false_negatives))
    return strict | with_f1(share(soft, len(submitted)), share(soft, len(gold_entries)), "soft_")


def _similarity(gold: str, given: str) -> float:
    a = set(gold.split())
    b = set(given.split())
    return share(2 * len(a & b), len(a) + len(b))
