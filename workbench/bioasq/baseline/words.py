"""A question's words and phrases: ranking a few texts by them, and answering by them without a model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from workbench.search.engine import Query
from workbench.search.engines.embedded import Field, Tantivy, Version

_COMMON = """a about after all also among an and any are as at be been before being between both but by can could
describe did do does during each for from had has have how however if in into is it its known list many may more most
much name no not of on only or other our over please should so some such than that the their them then there these they
this those through to under up use used using via was we were what when where whether which while who whose why will
with within without would"""
STOPWORDS = frozenset(_COMMON.split())
ENGLISH = Field(stopwords=sorted(STOPWORDS), stemmer="english", ascii_fold=True)

_WORD = r"\w+(?:[-'/.]\w+)*"


def keywords(text: str) -> list[str]:
    """
    >>> keywords("Is IL-6 raised in sepsis?")
    ['IL-6', 'raised', 'sepsis']
    """
    return list(dict.fromkeys(word for word in re.findall(_WORD, text) if word.lower() not in STOPWORDS))


def phrases(text: str, longest: int = 3) -> Iterator[str]:
    """Each run of up to `longest` words that crosses no punctuation and no stop word.

    >>> list(phrases("Is heart failure rare, or not?", 2))
    ['heart failure', 'failure rare', 'heart', 'failure', 'rare']
    """
    tokens = re.findall(rf"{_WORD}|\S", text)
    for size in range(longest, 0, -1):
        for start in range(len(tokens) - size + 1):
            words = tokens[start : start + size]
            if all(word[0].isalnum() and word.lower() not in STOPWORDS for word in words):
                yield " ".join(words)


def best_matches(texts: Sequence[str], question: str, most: int) -> list[int]:
    """The positions of the texts that match a question best, by BM25 among themselves."""
    if not texts:
        return []
    engine = Tantivy({str(i): {"text": text} for i, text in enumerate(texts)}, Version({"text": ENGLISH}))
    return [int(hit.doc_id) for hit in engine.search(Query(question), most).hits]


# Words that occur in most abstracts, and so are never an answer.
_EMPTY = """analysis associated based case cases conclusion conclusions data effect effects found identified important
include included includes including increased method methods new patient patients present recent reported result
results role show showed shown significant significantly studies study suggest three two well"""
_FILLERS = frozenset(_EMPTY.split())


def frequent_terms(question: str, snippets: Sequence[str], most: int) -> list[str]:
    """Phrases by the number of snippets that have them. A longer one wins a tie, and no two share a word.

    >>> frequent_terms("Which drug thins blood?", ["Warfarin thins blood.", "We gave warfarin.", "Or heparin."], 1)
    ['Warfarin']
    """
    question_words = {word.lower().removesuffix("s") for word in keywords(question)}
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for snippet in dict.fromkeys(snippets):
        snippet_phrases = {phrase.lower(): phrase for phrase in phrases(snippet)}
        for key, phrase in snippet_phrases.items():
            words = key.split()
            if len(key) > 1 and not any(word in _FILLERS or word.removesuffix("s") in question_words for word in words):
                spelling.setdefault(key, phrase)
                counts[key] += 1

    def sort_key(key: str) -> tuple[int, int]:
        # Words that are seen together only once are seldom a term.
        return -counts[key], len(key.split()) * (-1 if counts[key] > 1 else 1)

    answers: list[str] = []
    used: set[str] = set()
    for key in sorted(counts, key=sort_key):
        if len(answers) < most and used.isdisjoint(key.split()):
            answers.append(spelling[key])
            used.update(key.split())
    return answers
