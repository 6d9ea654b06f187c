"""A small clean file for each of this benchmark's readers. The tests in tests/reading run on them."""

from dataclasses import replace

from tests.reading.forms import DOCS, Sample, document, labels, lines, table
from workbench.search import rre
from workbench.search.corpus import read_corpus
from workbench.search.engines.embedded import read_version


def corpus(path):
    return list(read_corpus(path, "sku", fields=["name"]).items())


def ratings(path):
    return [(query.query_id, rre.grades_of(query, path)) for query in rre.read_ratings(path).queries]


GROUP = {"name": "Café", "template": "t.json", "relevant_documents": {"fir": {"gain": 3}}}
GROUP["queries"] = [{"placeholders": {"$query": "a"}}, {"placeholders": {"$q": "b"}, "relevant_documents": {2: ["x"]}}]
RATINGS = {"index": "trees", "id_field": "id", "topics": [{"description": "T", "query_groups": [GROUP]}]}

SAMPLES = [
    table("corpus.tsv", corpus, ("sku", "name"), *((d, f"a {d} tree") for d in DOCS)),
    lines("corpus.jsonl", corpus, *({"sku": i, "name": d} for i, d in enumerate(DOCS))),
    lines("corpus.bulk", corpus, {"index": {"_id": "1"}}, {"name": "é"}, {"create": {}}, {"sku": 2}, per_line=False),
    document("ratings.json", ratings, RATINGS),
    document("rated.json", labels, RATINGS),
    Sample(
        "tantivy.toml",
        lambda path: replace(read_version(path), source=""),
        'format = 1\n[fields."é"]\nboost = 2\nngram = 3\nstopwords = ["a"]\n',
    ),
]
